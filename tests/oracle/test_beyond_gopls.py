"""Packages that the build uses and gopls does not check: go is asked, and its answers recorded."""

import pytest

from tests.support.marks import on_linux, with_links
from tests.support.scenarios import places, skipped, write_files

GO_MOD = "module m\n\ngo 1.24\n"
BARN = "package barn\n\nfunc Hay() int { return 1 }\n"
STRAW = ("barn/b.go", "func Hay", "func Straw")


def user(package, path, call):
    return f'package {package}\n\nimport it "{path}"\n\nfunc Use() int {{ return it.{call}() }}\n'


@pytest.fixture
def farm(agent_at, tmp_path):
    """`farm(files, links)`: an agent on a module with these files."""
    root = tmp_path.resolve() / "farm"

    def make(files, links=()):
        write_files(root, {"go.mod": GO_MOD, "barn/b.go": BARN} | files)
        for link, target in dict(links).items():
            (root / link).symlink_to(target)
        return agent_at(root, CGO_ENABLED="0")

    return make


@pytest.mark.parametrize("folder", ["_gen", "gate/testdata/fake"])
def test_a_caller_in_a_hidden_package_counts_once_it_is_imported(farm, folder):
    agent = farm({f"{folder}/g.go": user("gen", "m/barn", "Hay")})
    assert agent.validate(*STRAW)["verdict"] == "pass"
    agent.write("gate/g_test.go", user("gate", f"m/{folder}", "Use"))
    assert places(agent.validate(*STRAW)) == [f"{folder}/g.go:5"]
    assert agent.validate("barn/b.go", "return 1", "return 2")["verdict"] == "pass"


def test_a_caller_in_a_folder_that_go_mod_ignores(farm):
    files = {"web/w.go": user("web", "m/barn", "Hay"), "gate/g.go": user("gate", "m/web", "Use")}
    agent = farm(files | {"go.mod": GO_MOD.replace("1.24", "1.25") + "\nignore ./web\n"})
    assert places(agent.validate(*STRAW)) == ["web/w.go:5"]


def test_a_change_that_brings_a_broken_hidden_package_into_the_build(farm):
    agent = farm({"_gen/g.go": user("gen", "m/barn", "Gone")})
    result = agent.validate("gate/g.go", content=user("gate", "m/_gen", "Use"))
    assert (result["verdict"], places(result)) == ("fail", ["_gen/g.go:5"])


def test_a_constraint_that_empties_a_hidden_package(farm):
    agent = farm({"_gen/g.go": BARN, "gate/g.go": user("gate", "m/_gen", "Hay")})
    agent.call("init")
    assert places(agent.validate("_gen/g.go", content="//go:build e2e\n\n" + BARN)) == [
        "gate/g.go:3"
    ]


@with_links
@pytest.mark.parametrize("confirm", [False, True])
def test_an_edit_shows_through_a_linked_folder(farm, confirm):
    agent = farm({"well/w.go": user("well", "m/latest", "Hay")}, {"latest": "barn"})
    agent.call("init")
    assert places(agent.validate(*STRAW, confirm=confirm)) == ["well/w.go:5"]


@with_links
def test_a_module_that_is_replaced_through_a_link(farm):
    go_mod = GO_MOD + "\nrequire lib v0.0.0\n\nreplace lib => ./current\n"
    files = {"go.mod": go_mod, "v2/go.mod": "module lib\n\ngo 1.24\n", "v2/l.go": BARN}
    agent = farm(files | {"well/w.go": user("well", "lib", "Hay")}, {"current": "v2"})
    assert agent.validate("well/w.go")["verdict"] == "pass"
    assert places(agent.validate("v2/l.go", "func Hay", "func Straw")) == ["well/w.go:5"]
    agent.write("v2/l.go", BARN.replace("Hay", "Straw"))
    assert places(agent.validate("well/w.go")) == ["5"]


def test_a_replaced_module_that_uses_another_only_in_the_main_build(farm):
    uses = "\nrequire {0} v0.0.0\n\nreplace {0} => ./{0}\n"
    files = {"go.mod": GO_MOD + uses.format("a") + uses.format("b"), "b/b.go": BARN}
    files |= {f"{name}/go.mod": f"module {name}\n\ngo 1.24\n" for name in "ab"}
    agent = farm(files | {"a/a.go": user("a", "b", "Hay"), "well/w.go": user("well", "a", "Use")})
    assert places(agent.validate("b/b.go", "func Hay", "func Straw")) == ["a/a.go:5"]


def test_a_dependent_whose_go_mod_does_not_parse_is_never_a_bare_pass(farm):
    go_mod = GO_MOD + "\nrequire lib v0.0.0\n\nreplace lib => ./lib\n"
    files = {"go.mod": go_mod, "lib/go.mod": "module lib\n\ngo 1.24\n", "lib/l.go": BARN}
    agent = farm(files | {"well/w.go": user("well", "lib", "Hay")})
    assert agent.validate("lib/l.go", "func Hay", "func Straw")["verdict"] == "fail"
    agent.write("go.mod", go_mod + "=======\n")
    renamed = agent.validate("lib/l.go", "func Hay", "func Straw")
    assert (renamed["verdict"], skipped(renamed)) == ("unknown", ["confirm"])
    assert "go.mod:8" in renamed["skipped"][0]["reason"]
    inside = agent.validate("lib/l.go", "return 1", "return 2")
    assert (inside["verdict"], skipped(inside)) == ("pass", ["dependents"])
    agent.write("go.mod", go_mod)
    assert places(agent.validate("lib/l.go", "func Hay", "func Straw")) == ["well/w.go:5"]


def test_an_old_error_that_stops_go_before_the_file_is_unknown(farm):
    agent = farm({"_gen/g.go": user("gen", "m/barn", "Hay"), "barn/old.go": BARN})
    agent.call("init")
    result = agent.validate("_gen/g.go", "it.Hay", "it.Gone")
    assert (result["verdict"], skipped(result)) == ("unknown", ["confirm"])


def test_a_test_that_vet_cannot_read_yet_is_unknown(farm):
    agent = farm({})
    agent.call("init")
    result = agent.validate("_new/n_test.go", content="package n\n\nvar _ = gone\n")
    assert (result["verdict"], skipped(result)) == ("unknown", ["vet"])


def test_a_file_that_go_puts_in_no_package_is_unknown(farm):
    agent = farm({})
    result = agent.validate(
        "barn/next.go", content="//go:build go1.99\n\npackage barn\n\nvar _ = x\n"
    )
    assert (result["verdict"], skipped(result)) == ("unknown", ["types"])


@pytest.mark.parametrize("folder", ["barn", "alone"])
def test_a_magefile_needs_no_main(farm, folder):
    file = f"{folder}/magefile.go"
    agent = farm({file: "//go:build mage\n\npackage main\n\nfunc Build() int { return 1 }\n"})
    harmless = agent.validate(file, "func Build", "func Clean() {}\n\nfunc Build")
    assert (harmless["verdict"], harmless["skipped"]) == ("pass", [])
    assert places(agent.validate(file, "return 1", "return gone")) == ["5"]


def test_a_tagged_file_is_checked_with_the_others_of_its_tag(farm):
    tag = "//go:build e2e\n\n"
    agent = farm({"e2e/a.go": tag + BARN, "e2e/b.go": tag + "package barn\n\nvar N = Hay()\n"})
    assert agent.validate("e2e/b.go", "var N", "var M")["verdict"] == "pass"
    assert places(agent.validate("e2e/a.go", "func Hay", "func Straw")) == ["e2e/b.go:5"]


@on_linux
def test_under_a_go_work_a_file_of_another_system_does_not_hide_the_usual_build(farm):
    files = {"go.work": "go 1.24\n\nuse .\n", "barn/w_windows.go": "package barn\n"}
    agent = farm(
        files
        | {
            "gate/g_linux.go": user("gate", "m/barn", "Hay"),
            "gate/g.go": BARN.replace("barn", "gate"),
        }
    )
    agent.call("update", {"file": "barn/w_windows.go", "content": "package barn\n\nconst W = 1\n"})
    assert places(agent.validate(*STRAW)) == ["gate/g_linux.go:5"]
    agent.write("well/w.go", user("well", "m/barn", "Hay"))
    assert len(places(agent.validate(*STRAW))) == 2
    agent.call("update", {"file": "barn/w_windows.go", "content": None})
    assert len(places(agent.validate("barn/b.go", "func Hay", "func Oats"))) == 2


def test_a_tagged_program_keeps_its_main(farm):
    agent = farm({"tool/t.go": "//go:build tools\n\npackage main\n\nfunc main() {}\n"})
    result = agent.validate("tool/t.go", "func main", "func run")
    assert [found["code"] for found in result["diagnostics"]] == ["MissingMain"]


def test_what_is_broken_now_takes_in_hidden_packages(farm):
    agent = farm({"_gen/g.go": user("gen", "m/barn", "Gone"), "gate/g.go": BARN})
    assert places(agent.validate(".")) == ["_gen/g.go:5"]
    assert agent.validate(".", confirm=False)["verdict"] == "pass"
    agent.write("gate/g.go", user("gate", "m/_gen", "Use"))
    assert places(agent.validate(".", confirm=False)) == ["_gen/g.go:5"]
