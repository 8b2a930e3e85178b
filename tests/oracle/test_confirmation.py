"""`validate` of the tree, a folder or a saved file: go has the last word."""

import pytest

from relay.base.logs import log
from tests.support.marks import on_linux
from tests.support.scenarios import places, skipped, write_files

MODULE = {
    "go.mod": "module m\n\ngo 1.24\n",
    "lib/lib.go": "package lib\n\nfunc Walk(int) {}\n",
    "app/app.go": 'package app\n\nimport "m/lib"\n\nfunc Run() { lib.Walk(1) }\n',
}
EXAMPLE = 'package main\n\nimport "m/lib"\n\nfunc main() { lib.Walk(1, 2) }\n'
EMBEDDING = 'package lib\n\nimport _ "embed"\n\n//go:embed {}\nvar text string\n'
# What only the compiler refuses: the files, and the place of the error.
UNSEEN = {
    "embed": ({"lib/x.go": "package lib\n\n//go:embed lib.go\nvar text string\n"}, "lib/x.go:3"),
    "directive": ({"lib/x.go": "package lib\n\n//go:noinline\nvar _ int\n"}, "lib/x.go:3"),
    "size": ({"lib/x.go": "package lib\n\nvar _ chan [1 << 20]byte\n"}, "lib/x.go:3"),
    "test": ({"lib/x_test.go": "package lib\n\n//go:noinline\nvar _ int\n"}, "lib/x_test.go:3"),
    "assembly": ({"lib/x.s": "NONSENSE\n"}, "lib/x.s:1"),
}


@pytest.fixture
def project(agent_at, tmp_path):
    def make(files=(), **variables):
        write_files(root := tmp_path.resolve() / "m", MODULE | dict(files))
        return agent_at(root, **variables)

    return make


@on_linux
@pytest.mark.parametrize("kind", UNSEEN)
def test_what_only_the_compiler_sees_fails_once_saved(project, kind):
    files, place = UNSEEN[kind]
    agent = project(files)
    file, _, line = place.partition(":")
    assert places(agent.validate(".")) == places(agent.validate("lib")) == [place]
    assert places(agent.validate(file)) == [line]
    quick = agent.validate(".", confirm=False)
    assert (quick["verdict"], skipped(quick)) == ("pass", ["confirm"])


def test_a_program_that_does_not_link(project):
    main = 'package main\n\nimport _ "unsafe"\n\nfunc main() { f() }\n'
    main += "\n//go:linkname f m/lib.absent\nfunc f()\n"
    agent = project({"cmd/a/main.go": main, "cmd/b/main.go": "package main\n\nfunc main() {}\n"})
    (error,) = agent.validate(".")["elsewhere"]
    assert error["file"] == "cmd/a/main.go" and "m/lib.absent" in error["message"]


def test_a_body_decides_whether_a_program_links(project):
    lib = 'package lib\n\nimport _ "unsafe"\n\nfunc Walk(int) {}\n'
    lib += "\n//go:linkname f m/no.F\nfunc f()\n"
    agent = project({"lib/lib.go": lib, "cmd/main.go": EXAMPLE.replace("1, 2", "1")})
    for body, found in [("{}", []), ("{ f() }", ["cmd/main.go:1"]), ("{ }", [])]:
        agent.write("lib/lib.go", lib.replace("{}", body))
        assert places(agent.validate(".")) == found


def test_which_files_a_pattern_matches_is_part_of_the_verdict(project):
    agent = project({"lib/x.go": EMBEDDING.format("*.txt"), "lib/a.txt": ""})
    assert agent.validate(".")["verdict"] == "pass"
    agent.write("lib/b.txt", "")
    assert places(agent.validate(".")) == ["lib/x.go:6"]
    (agent.root / "lib/b.txt").unlink()
    assert agent.validate(".")["verdict"] == "pass"


def test_an_error_that_quotes_a_fault_of_machines_is_an_error(project):
    text = 'package main\n\nfunc main() {}\n\nvar _ error = "dial tcp: no space left"\n'
    assert places(project({"_tool/main.go": text}).validate(".")) == ["_tool/main.go:5"]


def test_a_folder_whose_import_does_not_compile_is_unknown(project):
    result = project(UNSEEN["directive"][0]).validate("app")
    assert (result["verdict"], result["broken"]) == ("unknown", ["lib/x.go"])
    assert "lib does not build" in result["skipped"][0]["reason"]


def test_vets_warnings_are_given_also_for_a_package_that_was_vetted_as_an_import(project):
    agent = project({"lib/x.go": "package lib\n\nfunc _(n int) { n = n }\n"})
    assert places(agent.validate("app")) == []
    result = agent.validate(".")
    assert (result["verdict"], places(result)) == ("pass", ["lib/x.go:3"])


def test_only_what_has_changed_is_confirmed_again(project, caplog):
    def confirmed(old="", new=""):
        agent.write("lib/lib.go", agent.read("lib/lib.go").replace(old, new))
        caplog.clear()
        assert agent.validate(".")["verdict"] == "pass"
        lines = (line for line in caplog.messages if line.startswith("asking go to confirm"))
        return [line.split(" confirm ")[1].partition(" for ")[0] for line in lines]

    agent = project()
    caplog.set_level("DEBUG", log.name)
    assert confirmed() == ["app, lib"]
    assert confirmed() == []
    assert confirmed("{}", "{ _ = 1 }") == ["lib"]
    assert confirmed("(int)", "(int64)") == ["app, lib"]


def test_past_its_budget_the_tree_is_unknown(project):
    result = project(GO_AI_NATIVE_CONFIRM_TIMEOUT="0.000001").validate(".")
    assert (result["verdict"], skipped(result)) == ("unknown", ["confirm"])
    assert "raise GO_AI_NATIVE_CONFIRM_TIMEOUT" in result["skipped"][0]["reason"]


@on_linux
def test_another_platform_counts_and_is_named(project):
    twin = "package lib\n\nfunc twin() { Walk(1) }\n"
    agent = project({"lib/twin_windows.go": twin, "lib/e2e.go": "//go:build e2e\n\npackage lib\n"})
    assert agent.validate(".")["verdict"] == "pass"
    proposal = agent.validate("lib/lib.go", "(int)", "(int64)")
    assert "windows/amd64 (lib/twin_windows.go)" in proposal["skipped"][0]["reason"]
    agent.write("lib/twin_windows.go", twin.replace("1", ""))
    (error,) = agent.validate(".")["elsewhere"]
    assert (error["line"], error["within"], error["build"]) == (3, "twin", "windows/amd64")


@pytest.mark.parametrize(
    ("folder", "counts"), [("_examples/walk", True), ("lib/testdata/walk", False), ("web", False)]
)
def test_a_program_that_the_usual_pattern_leaves_out(project, folder, counts):
    go_mod = "module m\n\ngo 1.25\n\nignore ./web\n"
    agent = project({f"{folder}/main.go": EXAMPLE, "go.mod": go_mod})
    broken = [f"{folder}/main.go:5"]
    assert places(agent.validate(".")) == (broken if counts else [])
    assert places(agent.validate(folder)) == broken
    assert agent.validate(folder, confirm=False)["verdict"] == "unknown"
