"""Projects as people really lay them out, and files as people really save them."""

import pytest

from tests.support.marks import with_links
from tests.support.scenarios import fingerprint, on_both_channels, places, write_files

CART = "cart/cart.go"
LIB = "package lib\n\nfunc Add(a, b int) int { return a + b }\n"
APP = 'package app\n\nimport "example.com/lib"\n\nvar three = lib.Add(1, 2)\n'
THIRD_ARGUMENT = ("a, b int", "a, b, c int")
REPLACE = "require example.com/lib v0.0.0\n\nreplace example.com/lib => ../lib\n"


def go_mod(name, rest=""):
    return f"module example.com/{name}\n\ngo 1.24\n\n{rest}"


@pytest.fixture
def top(tmp_path):
    """Two modules side by side, where app uses lib."""
    top = tmp_path.resolve() / "two modules"
    write_files(top, {"lib/go.mod": go_mod("lib"), "lib/lib.go": LIB})
    write_files(top, {"app/go.mod": go_mod("app", REPLACE), "app/app.go": APP})
    return top


@on_both_channels
def test_go_work(agent_at, top):
    write_files(
        top, {"go.work": "go 1.24\n\nuse (\n\t./app\n\t./lib\n)\n", "app/go.mod": go_mod("app")}
    )
    agent = agent_at(top)
    assert places(agent.validate("lib/lib.go", *THIRD_ARGUMENT)) == ["app/app.go:5"]
    assert agent.validate("app/app.go")["verdict"] == "pass"
    write_files(top, {"go.work": "go 1.24\n\nuse ./app\n"})
    assert places(agent.validate("app/app.go")) == ["3"]


@on_both_channels
def test_a_root_above_modules_joined_by_replace(agent_at, top):
    agent = agent_at(top)
    assert agent.call("init")["ready"]
    assert places(agent.validate("app/app.go", "(1, 2)", "(1)")) == ["5"]
    assert places(agent.validate("lib/lib.go", *THIRD_ARGUMENT)) == ["app/app.go:5"]
    assert agent.validate("lib/lib.go", "a + b", "b + a")["verdict"] == "pass"
    assert agent.validate("stray.go", content="package stray\n")["verdict"] == "unknown"


def test_a_replacement_outside_the_root_is_watched(agent_at, top):
    agent = agent_at(top / "app", recorded_root=top)
    assert agent.validate("app.go")["verdict"] == "pass"
    write_files(top, {"lib/lib.go": LIB.replace(*THIRD_ARGUMENT)})
    assert places(agent.validate("app.go")) == ["5"]


@on_both_channels
def test_a_nested_module(agent):
    write_files(agent.root, {"tools/go.mod": go_mod("tools"), "tools/lib.go": LIB})
    assert agent.validate(CART)["verdict"] == "pass"
    assert places(agent.validate("tools/lib.go", "a + b", "a + c")) == ["3"]
    assert places(agent.validate(CART, "Total(items", "Sum(items")) == ["checkout/checkout.go:17"]
    assert agent.validate("tools/lib.go")["verdict"] == "pass"


@on_both_channels
def test_a_root_below_go_mod(agent_at, shop):
    agent = agent_at(shop / "cart", recorded_root=shop)
    assert places(agent.validate("cart.go", "Total(items", "Sum(items")) == [
        "../checkout/checkout.go:17"
    ]
    write_files(shop, {"money/money.go": "package money\n"})
    assert agent.validate("cart.go")["verdict"] == "fail"


def test_vendor(agent_at, top):
    app = top / "app"
    listing = "# example.com/lib v1.0.0\n## explicit; go 1.24\nexample.com/lib\n"
    write_files(app, {"go.mod": go_mod("app", "require example.com/lib v1.0.0\n")})
    write_files(app, {"vendor/modules.txt": listing, "vendor/example.com/lib/lib.go": LIB})
    agent = agent_at(app)
    assert agent.validate("app.go")["verdict"] == "pass"
    assert places(agent.validate("app.go", "(1, 2)", "(1)")) == ["5"]


@on_both_channels
def test_a_missing_dependency_while_offline(agent_at, top):
    write_files(top, {"app/go.mod": go_mod("app", "require example.com/lib v1.0.0\n")})
    before = fingerprint(top)
    result = agent_at(top / "app").validate("app.go", "(1, 2)", "(2, 1)")
    (found,) = result["diagnostics"]
    assert (result["verdict"], found["code"], found["introduced"]) == (
        "fail",
        "BrokenImport",
        False,
    )
    assert "go mod download" in found["fix"]
    assert fingerprint(top) == before


@with_links
def test_every_spelling_of_a_path_through_a_linked_root(agent_at, shop, tmp_path):
    link = tmp_path / "link"
    link.symlink_to(shop)
    agent = agent_at(link, recorded_root=shop)
    spellings = [CART, f"./{CART}", "money/../cart//cart.go", str(shop / CART), str(link / CART)]
    results = [agent.validate(file, "item.Count)", "item.Cost)") for file in spellings]
    assert places(results[0]) == ["19"]
    assert results == [results[0]] * len(spellings)


def test_awkward_file_names(agent):
    for name in ("a b.go", "größe.go", "50%25+#1.go"):
        assert places(
            agent.validate(f"cart/{name}", content='package cart\n\nvar _ int = ""\n')
        ) == ["3"]


@with_links
def test_a_linked_file_is_judged_in_each_package_that_has_it(agent):
    write_files(agent.root, {"a/same.go": "package p\n\nconst N = 1\n"})
    write_files(agent.root, {"b/use.go": "package p\n\nvar _ [N]int\n"})
    (agent.root / "b/same.go").symlink_to("../a/same.go")
    assert places(agent.validate("a/same.go", "N = 1", 'N = ""')) == ["b/use.go:3"]


def test_crlf_and_bom_give_the_same_result(agent):
    clean = agent.read(CART)
    wrong = ("item.Count)\n}", "item.Cost)\n}")
    expected = agent.validate(CART, *wrong)
    assert places(expected) == ["19"]
    for saved in (
        clean.replace("\n", "\r\n"),
        "\ufeff" + clean,
        "\ufeff" + clean.replace("\n", "\r\n"),
    ):
        assert agent.validate(CART, content=saved.replace("item.Count", "item.Cost")) == expected
        agent.write(CART, saved)
        assert agent.validate(CART, *wrong) == expected
        assert agent.validate(CART, *(part.replace("\n", "\r\n") for part in wrong)) == expected
    (found,) = agent.validate("cart/b.go", content='\ufeffpackage cart; var _ int = ""')[
        "diagnostics"
    ]
    assert (found["line"], found["character"]) == (1, 26)


@on_both_channels
def test_an_empty_file(agent):
    assert places(agent.validate("cart/empty.go", content="")) == ["1"]
    assert agent.validate(CART, content="")["verdict"] == "fail"
    assert agent.validate(CART)["verdict"] == "pass"
