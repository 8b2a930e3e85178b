"""An edit outside bodies is answered from the files that it reaches, as a sweep would answer it."""

import itertools
import logging

import pytest

from relay.bench.session.chains import CHAINS
from tests.support.scenarios import on_both_channels, places, write_files

BARN = "package barn\n\nfunc Hay() int { return 1 }\n"
GATE = 'package gate\n\nimport "m/barn"\n\nvar N = barn.Hay()\n'
TAG = "//go:build e2e\n\n"


@pytest.fixture
def farm(agent_at, tmp_path):
    def make(files):
        write_files(
            root := tmp_path.resolve() / "farm", {"go.mod": "module m\n\ngo 1.24\n"} | files
        )
        agent = agent_at(root)
        assert agent.validate(".")["verdict"] == "pass"
        return agent

    return make


@pytest.fixture
def steps(caplog):
    """`steps(word)`: how often the relay has begun a step with it."""
    caplog.set_level(logging.DEBUG, "relay")
    return lambda word: sum(message.startswith(word) for message in caplog.messages)


@on_both_channels  # of which the older always sweeps
def test_each_way_of_breaking_code_from_afar(farm):
    files = {}
    for n, chain in enumerate(CHAINS):
        heads = [
            f'import s# "{chain.imports}"' if chain.imports else "",
            f'import {"." if chain.is_dotted else "it"} "m/a#"',
            'import it "m/b#"',
        ]
        for name, head, piece in zip("abc", heads, chain, strict=False):
            code = piece.replace("$", "" if "." in head.split() else "it.")
            files[f"{name}{n}/x.go"] = f"package {name}\n\n{head}\n\n{code}\n".replace("#", str(n))
    agent = farm(files)
    for n, chain in enumerate(CHAINS):
        old, new = (text.replace("#", str(n)) for text in (chain.old, chain.new))
        result = agent.validate(f"a{n}/x.go", old, new)
        assert {d["file"] for d in result["elsewhere"]} == {f"{'cb'[chain.is_dotted]}{n}/x.go"}


def test_new_names_and_saved_files_take_no_sweep(farm, steps):
    agent = farm({"barn/b.go": BARN, "gate/g.go": GATE})
    sweeps = steps("sweeping")
    for code in ("func Oats() {}", "type Cow struct{}\n\nfunc (Cow) Moo() {}", "const Legs = 4"):
        text = f"{agent.read('barn/b.go')}\n{code}\n"
        assert agent.validate("barn/b.go", content=text)["verdict"] == "pass"
        agent.write("barn/b.go", text)
    agent.write("barn/b.go", BARN.replace("Hay", "Straw"))
    assert places(agent.validate(".")) == ["gate/g.go:5"]
    agent.write("barn/hay.go", BARN)
    assert agent.validate(".")["verdict"] == "pass"
    (agent.root / "barn/hay.go").unlink()
    assert places(agent.validate(".")) == ["gate/g.go:5"]
    assert steps("sweeping") == sweeps


def test_a_saved_body_that_only_a_test_gives_another_meaning(farm):
    test = "package barn\n\nfunc min(a, b string) string { return a }\n"
    agent = farm({"barn/b.go": BARN, "barn/b_test.go": test})
    agent.write("barn/b.go", BARN.replace("1", "min(1, 2)"))
    assert set(places(agent.validate("."))) == {"barn/b.go:3"}


def test_a_new_finding_of_vet_in_a_file_that_is_reached(farm):
    log = 'package barn\n\nimport "fmt"\n\nfunc Say(s string, a ...any) { fmt.Print(s); _ = a }\n'
    agent = farm({"barn/b.go": log, "barn/c.go": 'package barn\n\nfunc _() { Say("%d", "x") }\n'})
    result = agent.validate("barn/b.go", "fmt.Print(s); _ = a", "fmt.Printf(s, a...)")
    assert [(d["file"], d["code"]) for d in result["elsewhere"]] == [("barn/c.go", "printf")]


@on_both_channels
def test_gopls_judges_a_tagged_file_with_the_files_that_its_tag_chooses(farm, steps):
    agent = farm(
        {
            "barn/doc.go": "package barn\n",
            "barn/b.go": "//go:build !e2e\n\n" + BARN,
            "barn/e.go": TAG + BARN.replace("int { return 1", 'string { return ""'),
            "gate/doc.go": "package gate\n",
            "gate/g.go": TAG + GATE.replace("N =", "N string ="),
        }
    )
    assert agent.validate("gate/g.go", "var N", "var M")["verdict"] == "pass"
    assert places(agent.validate("gate/g.go", "N string", "N int")) == ["7"]
    assert places(agent.validate("barn/e.go", "Hay", "Straw")) == ["gate/g.go:7"]
    both = [{"file": "barn/doc.go", "content": "package barn\n\nvar _ int = Hay()\n"}]
    assert places(agent.validate("gate/g.go", "N ", "M ", others=both)) == ["barn/doc.go:3"]
    assert agent.validate(".")["verdict"] == "pass"
    assert steps("asking go,") == 0


def test_an_edit_of_imports_never_takes_gopls_back_to_the_old_ones(farm, steps):
    """Each change of imports costs a `go list`, and then the question which ones gopls has."""
    agent = farm({"barn/barn.go": BARN, "gate/gate.go": GATE})
    agent.write("gate/gate.go", GATE + "var _ int = 1.5\n")
    assert places(agent.validate(".")) == ["gate/gate.go:6"]
    asked = steps("asking gopls for the imports")
    result = agent.validate("gate/gate.go", '"m/barn"', '"m/barn"\nimport "strings"')
    assert [(d["line"], d["introduced"]) for d in result["diagnostics"]] == [(4, True), (7, False)]
    assert steps("asking gopls for the imports") == asked + 1

    agent.write("gate/gate.go", agent.read("gate/gate.go").replace('n"', 'n"\nimport "strings"'))
    assert agent.validate("gate/gate.go", "1.5", 'strings.Count("", "")')["verdict"] == "pass"
    assert steps("asking gopls for the imports") == asked + 1


def test_the_errors_from_before_an_edit_are_known_with_no_second_look(farm, steps):
    agent = farm({"barn/barn.go": BARN})
    agent.write("barn/barn.go", BARN + "var _ int = 1.5\n")
    assert places(agent.validate(".")) == ["barn/barn.go:4"]
    pulls = steps("pulling")
    result = agent.validate("barn/barn.go", "return 1", 'return ""')
    assert [(d["line"], d["introduced"]) for d in result["diagnostics"]] == [(3, True), (4, False)]
    assert steps("pulling") == pulls + 1


def test_a_preloaded_file_needs_no_pull_and_still_gets_its_warnings(farm, steps):
    text = 'package barn\n\nimport "fmt"\n\nvar _ = fmt.Sprintf("%d", "")\n'
    agent = farm({"barn/barn.go": text, "barn/other_plan9.go": "package barn\n"})
    for file in ("barn/other_plan9.go", "barn/absent.go", "barn/barn.go"):
        agent.oracle._core.preload(str(agent.root / file))
    assert (steps("preloading"), steps("pulling")) == (1, 1)
    assert places(agent.validate("barn/barn.go", impact=False, confirm=False)) == ["5"]
    assert steps("pulling") == 1


@pytest.mark.parametrize(("first", "second"), [("int", "string"), ("string", "int")])
def test_a_saved_type_reaches_four_imports_away_past_a_file_asked_about(farm, first, second):
    files = {"a/x.go": "package a\n\nvar V int\n"}
    for below, name in itertools.pairwise("abcde"):
        files[f"{name}/x.go"] = f'package {name}\n\nimport "m/{below}"\n\nvar V = {below}.V\n'
    agent = farm(files)
    for kind in (first, second):
        agent.write("a/x.go", f"package a\n\nvar V {kind} // saved\n")
        assert agent.validate("c/x.go")["verdict"] == "pass"
    assert agent.validate("a/x.go")["verdict"] == "pass"
    assert agent.validate("e/x.go", "var V", f"var _ {first} = V\nvar V")["verdict"] == "fail"
    assert agent.validate("e/x.go", "var V", f"var _ {second} = V\nvar V")["verdict"] == "pass"


@pytest.mark.parametrize(
    ("edited", "sound", "colliding", "others"),
    [
        (
            "barn/b.go",
            "package barn\n",
            "package barn\n\nconst Oats = 1\n",
            {
                "gate/a.go": 'package gate\n\nimport . "m/barn"\n\nvar N = Hay()\n',
                "gate/b.go": "package gate\n\nvar Oats int\n",
            },
        ),
        (
            "gate/a.go",
            "package gate\n",
            GATE,
            {"gate/a_test.go": "package gate\n\nvar barn int\n"},
        ),
    ],
    ids=["dot import", "import"],
)
def test_a_collision_goes_with_either_name(agent_at, tmp_path, edited, sound, colliding, others):
    files = {"go.mod": "module m\n\ngo 1.24\n", "barn/a.go": BARN, edited: colliding}
    write_files(root := tmp_path.resolve() / "farm", files | others)
    agent = agent_at(root)
    assert agent.validate(".")["verdict"] == "fail"
    agent.write(edited, sound)
    assert agent.validate(".")["verdict"] == "pass"
