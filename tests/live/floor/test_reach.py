"""`--since` fails a broken change, however it reaches the code that it breaks."""

import pytest

from tests.live.floor.projects import (
    BANK,
    FEE,
    HARMLESS,
    append,
    commit,
    edit,
    git,
    rules,
    trouble,
)
from tests.support.scenarios import write_files

USER = 'import "bank/fee"\n\nvar _ = fee.Rate\n'
RATE = {"fee/rate.go": "package fee\n\nconst Rate = 1\n"}


def reading(package, expression, imports='"os"'):
    """A test that wants the bytes of an expression to be "1"."""
    head = f'package {package}\n\nimport (\n\t{imports}\n\t"testing"\n)\n\n'
    check = f'\tif got, _ := {expression}; string(got) != "1" {{\n\t\tt.Fatal("off")\n\t}}\n'
    return f"{head}func TestIt(t *testing.T) {{\n{check}}}\n"


@pytest.mark.parametrize(
    ("file", "head"),
    [
        ("other/a_windows.go", "package other"),
        ("other/a_test.go", "//go:build e2e\n\npackage other"),
        ("_examples/a/main.go", "package a"),
    ],
)
def test_an_importer_in_another_build(floor, bank, file, head):
    write_files(bank, RATE | {file: f"{head}\n\n{USER}"})
    commit(bank)
    edit(bank, "fee/rate.go", "Rate", "Share")
    (found,) = floor(bank, "--since", "HEAD")["vet"]["violations"]
    assert found["file"] == file


def test_a_source_that_another_package_has_by_a_link(floor, bank):
    write_files(bank, RATE | {"twin/doc.go": "package fee\n"})
    (bank / "twin/rate.go").symlink_to("../fee/rate.go")
    commit(bank)
    edit(bank, "fee/rate.go", "const Rate = 1", "var Rate = Of(1)")
    assert trouble(floor(bank, "--since", "HEAD"))["vet"] == "twin/rate.go:3"


def test_ignored_code_is_the_project_s_only_if_it_is_imported(floor, bank):
    foreign = "package x\n\nfunc  unused() {}\n"
    write_files(bank, {".gitignore": "*.pb.go\nthird\nnode_modules\n", "third/x_test.go": foreign})
    write_files(
        bank, {"ui/node_modules/@a/b/x.go": foreign, "gen/a.pb.go": "package gen\n\nvar A int\n"}
    )
    write_files(bank, {"app/a.go": 'package app\n\nimport "bank/gen"\n\nvar B = gen.A\n'})
    commit(bank)
    edit(bank, "go.mod", "1.24", "1.24.0")
    assert rules(floor(bank, "--since", "HEAD")) == set()
    git(bank, "checkout", "go.mod")
    edit(bank, "gen/a.pb.go", "var A", "var C")
    assert trouble(floor(bank, "--since", "HEAD"))["vet"] == "app/a.go:5"


HELPER = 'package db\n\nimport "os"\n\nfunc Read() ([]byte, error) { return os.ReadFile("../data/" + "x"[:1]) }\n'  # noqa: E501
STARTER = 'package db\n\nimport "os/exec"\n\nvar Data, _ = exec.Command("sh", "s").Output()\n'
READERS = {
    "by a helper": {"db/db.go": HELPER, "a/a_test.go": reading("a", "db.Read()", '"bank/db"')},
    "by a program": {"a/a_test.go": reading("a", 'exec.Command("sh", "s").Output()', '"os/exec"')},
    "by a program that a helper starts before the tests": {
        "db/db.go": STARTER,
        "a/a_test.go": reading("a", "db.Data, 0", '"bank/db"'),
    },
    "after a change of folder before the tests": {
        "db/db.go": 'package db\n\nimport "os"\n\nvar _ = os.Chdir("../da" + "ta")\n',
        "a/a_test.go": reading("a", 'os.ReadFile("xy"[:1])', '_ "bank/db"\n\t"os"'),
    },
    "before the tests, by a name that is put together": {
        "a/a_test.go": reading("a", "data, 0")
        + '\nvar data, _ = os.ReadFile("../da" + "ta/xy"[:4])\n'
    },
    "before the tests": {
        "a/a_test.go": reading("a", "data, 0") + '\nvar data, _ = os.ReadFile("../data/x")\n'
    },
}


@pytest.mark.parametrize("how", READERS)
def test_data_that_a_test_reads_after_it_has_passed_before(floor, bank, how):
    write_files(bank, READERS[how] | {"data/x": "1", "a/s": "cat ../data/?"})
    commit(bank)
    for _ in range(2):
        assert floor(bank)["tests"]["status"] == "pass"
    write_files(bank, {"data/x": "2"})
    assert rules(floor(bank, "--since", "HEAD")) == {"tests"}


def test_go_s_cache_of_results_is_not_believed_about_a_file_outside_the_module(floor, tmp_path):
    files = {"go.mod": BANK["go.mod"], "a_test.go": reading("a", 'os.ReadFile("../" + "spec"[:4])')}
    write_files(root := tmp_path / "repository/service", files | {"../spec": "1"})
    commit(root.parent)
    for _ in range(3):
        assert floor(root)["tests"]["status"] == "pass"
    write_files(root, {"../spec": "2"})
    assert rules(floor(root)) == rules(floor(root, "--since", "HEAD")) == {"tests"}


def test_a_run_on_an_importer_does_not_blind_the_next_to_a_finding(floor, bank, tmp_path):
    say = f'package say\n\nimport "fmt"\n\n// {tmp_path}\nfunc Say() {{ fmt.Printf("%d", "x") }}\n'
    write_files(bank, {"say/a.go": say, "do/a.go": 'package do\n\nimport _ "bank/say"\n'})
    commit(bank)
    append(bank, "do/a.go", "// More.")
    assert rules(floor(bank, "--since", "HEAD")) == set()
    assert "vet/printf" in rules(floor(bank))


def test_a_module_that_go_work_leaves_out_is_checked_and_a_folder_that_go_ignores_is_not(
    floor, bank
):
    append(bank, "go.mod", "ignore ./templates")
    edit(bank, "go.mod", "1.24", "1.25")
    write_files(bank, {"go.work": "go 1.25\n\nuse .\n", "templates/t.go": "package {{.Name}}\n"})
    assert rules(floor(bank)) == set()
    write_files(
        bank, {"tools/go.mod": "module tools\n", "tools/a.go": 'package a\n\nvar A int = ""\n'}
    )
    assert trouble(floor(bank))["vet"] == "tools/a.go:3"


def test_findings_name_this_tree_under_trimpath_and_with_a_colon_in_its_path(
    floor, floor_env, tmp_path
):
    floor_env["GOFLAGS"] = "-trimpath"
    wrong = (
        f'\nimport "fmt"\n\n// {tmp_path}\nfunc Say() string {{ return fmt.Sprintf("%d", "x") }}\n'
    )
    for name in ("one", "12:30"):
        write_files(tmp_path / name, {"go.mod": BANK["go.mod"], "a.go": f"package a\n{wrong}"})
        assert trouble(floor(tmp_path / name)) == {"vet": "a.go:6", "staticcheck": "a.go:6"}


def crlf(root):
    git(root, "config", "core.autocrlf", "true")


def sparse(root):
    write_files(root, {"far/a_test.go": reading("far", '[]byte("1"), os.Args')})
    commit(root)
    git(root, "sparse-checkout", "set", "fee", "teller", "gold")


def submodule(root):
    (root / "gold").rename(origin := root.with_name("origin"))
    commit(origin)
    git(root, "rm", "-rq", "--cached", "gold")
    git(root, "-c", "protocol.file.allow=always", "submodule", "-q", "add", origin, "gold")
    git(root, "config", "-f", ".gitmodules", "submodule.gold.ignore", "all")
    git(root, "add", "--force", "gold")
    commit(root)


def in_a_hook_of_a_worktree(root):
    git(root, "worktree", "add", "-q", root.with_name("linked"))
    return root.with_name("linked"), {"GIT_DIR": str(root / ".git/worktrees/linked")}


@pytest.mark.parametrize(
    "setting", [lambda _: None, crlf, sparse, submodule, in_a_hook_of_a_worktree]
)
def test_one_verdict_under_any_settings_of_git(floor, floor_env, tmp_path, setting):
    golden = reading("gold", 'os.ReadFile("testdata/want")').replace('!= "1"', '!= Text()+"\\n"')
    files = {
        "gold/a.go": 'package gold\n\nfunc Text() string { return "1" }\n',
        "gold/a_test.go": golden + '\nfunc TestOld(t *testing.T) { t.Fatal("always") }\n',
        "gold/testdata/want": "1\n",
    }
    write_files(root := tmp_path / "bank", BANK | files)
    commit(root)
    root, variables = setting(root) or (root, {})
    floor_env |= variables
    edit(root, *HARMLESS)
    append(root, "gold/a.go", "// More.")
    steps = floor(root, "--since", "HEAD")
    assert rules(steps) == set() and steps["tests"]["old"] == 1
    edit(root, "gold/a.go", '"1"', '"2"')
    write_files(root, {"gold/testdata/want": "2\n"})
    assert rules(floor(root, "--since", "HEAD")) == {"regression"}
    edit(root, FEE, "share = 10", "share = missing")
    edit(root, "gold/a.go", '"2"', "2")
    assert trouble(floor(root, "--fast"))["vet"] == f"{FEE}:6 gold/a.go:3"


def test_a_module_in_a_folder_that_go_passes_by_counts_once_a_change_reaches_it(floor, bank):
    main = "_examples/one/main.go"
    files = {"_examples/one/go.mod": "module one\n\ngo 1.24\n", "_examples/two/go.mod": "broken"}
    write_files(bank, files | {main: "package main\n\nfunc main() {}\n"})
    commit(bank)
    append(bank, main, 'var _ int = "text"')
    assert trouble(floor(bank, "--since", "HEAD"))["vet"] == f"{main}:5"
