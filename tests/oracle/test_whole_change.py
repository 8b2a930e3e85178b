"""A change is judged whole: several files, the code that uses them, and what was broken before."""

import pytest

from relay import RelayError
from tests.support.scenarios import Agent, on_both_channels, places, skipped

CART = "cart/cart.go"
CHECKOUT = "checkout/checkout.go"
PRICE = "item.Price * money.Cents(item.Count)"
WITH_TAX = ("Total(items []Item)", "Total(items []Item, tax int)")


@on_both_channels
def test_a_change_with_its_callers_passes(agent):
    caller = {"file": CHECKOUT, "edits": [{"old": "Total(items)", "new": "Total(items, 7)"}]}
    assert agent.validate(CART, *WITH_TAX, others=[caller])["verdict"] == "pass"
    assert places(agent.validate(CART, others=[caller])) == [f"{CHECKOUT}:17"]
    assert agent.validate(CHECKOUT)["verdict"] == "pass"


@on_both_channels
def test_impact_reaches_test_files_and_external_tests(agent):
    edits = [{"old": "subtotal", "new": "lineTotal", "all": True}]
    result = agent.call("validate", {"file": CART, "edits": edits})
    assert places(result) == ["cart/cart_test.go:6", "cart/sample.go:6"]
    result = agent.validate("money/money.go", ") String()", ") Text()")
    assert places(result) == ["money/money_test.go:10"]
    assert places(agent.validate("money/money_test.go", "(705)", '("705")')) == ["10"]


@on_both_channels
def test_impact_reaches_a_type_that_no_longer_fits_its_interface(agent):
    result = agent.validate("stock/stock.go", "(s Shelf) Take", "(s Shelf) Remove")
    assert places(result) == ["cmd/shop/main.go:14"]


def test_impact_through_generics(agent):
    result = agent.validate("money/money.go", "[T any]", "[T ~int]")
    assert places(result) == [f"{CART}:15"]


@on_both_channels
def test_without_impact_says_so(agent):
    result = agent.validate(CART, *WITH_TAX, impact=False)
    assert (result["verdict"], result["elsewhere"], skipped(result)) == ("pass", [], ["impact"])
    assert places(agent.validate(CART, *WITH_TAX)) == [f"{CHECKOUT}:17"]


@on_both_channels
def test_deletion(agent):
    result = agent.validate(CART, others=[{"file": "cart/sample.go", "delete": True}])
    assert set(places(result)) == {"cart/cart_test.go:6", "cmd/shop/main.go:14"}
    moved = {"file": "cart/example.go", "content": agent.read("cart/sample.go")}
    result = agent.validate(CART, others=[{"file": "cart/sample.go", "delete": True}, moved])
    assert result["verdict"] == "pass"


@on_both_channels
def test_deleting_a_whole_package_breaks_even_a_blank_import(agent):
    agent.write("plugin/plugin.go", "package plugin\n")
    agent.write("cmd/shop/plugins.go", 'package main\n\nimport _ "example.com/shop/plugin"\n')
    result = agent.validate(CART, others=[{"file": "plugin/plugin.go", "delete": True}])
    assert (result["verdict"], set(places(result))) == ("fail", {"cmd/shop/plugins.go:3"})


@on_both_channels
def test_old_problems_are_told_apart_when_lines_move(agent):
    agent.write(CART, agent.read(CART) + "\nvar _ int = missing\n")
    edits = [{"old": "// Item is", "new": "var _ string = missing\n\n// Item is"}]
    result = agent.call("validate", {"file": CART, "edits": edits})
    assert [(d["line"], d["introduced"]) for d in result["diagnostics"]] == [(6, True), (24, False)]


@on_both_channels
def test_an_old_error_elsewhere_does_not_fail_the_change_but_is_named(agent):
    agent.write(CHECKOUT, agent.read(CHECKOUT) + "\nvar _ int = missing\n")
    result = agent.validate(CART, PRICE, "0")
    assert (result["verdict"], result["elsewhere"]) == ("pass", [])
    assert CHECKOUT in result["skipped"][0]["reason"]
    assert places(agent.validate(CART, *WITH_TAX)) == [f"{CHECKOUT}:17"]


@on_both_channels
def test_one_error_is_reported_once(agent):
    twice = "package cart\n\nfunc Total() {}\n"
    for file in ("cart/a.go", "cart/z.go"):  # before and after the file that has the original
        result = agent.validate(file, content=twice)
        (found,) = [d for d in result["diagnostics"] if d["code"] == "DuplicateDecl"]
        assert [(place["file"], place["line"]) for place in found["related"]] == [(CART, 14)]
        assert "DuplicateDecl" not in [d["code"] for d in result["elsewhere"]]


@on_both_channels
def test_a_new_vet_warning_in_a_sibling_is_reported_and_an_old_one_is_not(agent):
    logs = 'package cart\n\nimport "fmt"\n\nfunc log() {\n\tfmt.Printf("%d", Sample[0].Count)\n'
    agent.write("cart/log.go", logs + '\tfmt.Printf("%d", "old")\n}\n')
    edits = [{"old": "Count int", "new": "Count float64"}]
    fixed = {"file": CHECKOUT, "edits": [{"old": "item.Count", "new": "int(item.Count)"}]}
    result = agent.call("validate", {"file": CART, "edits": edits, "with": [fixed]})
    assert (result["verdict"], places(result)) == ("pass", ["cart/log.go:6"])


@on_both_channels
def test_an_import_cycle(agent):
    result = agent.validate(
        "money/money.go", 'import "fmt"', 'import "fmt"\nimport _ "example.com/shop/cart"'
    )
    assert result["verdict"] == "fail"
    afterwards = agent.validate(CART, *WITH_TAX)
    assert (places(afterwards), afterwards["skipped"]) == ([f"{CHECKOUT}:17"], [])


class TestWhatGoplsLetsPass:
    @on_both_channels
    def test_function_without_a_body(self, agent):
        result = agent.validate(
            CART, "func subtotal", "func later(n int) struct{}\n\nfunc subtotal"
        )
        assert [(d["code"], d["line"]) for d in result["diagnostics"]] == [("MissingBody", 18)]

    @on_both_channels
    def test_main_package_without_main(self, agent):
        result = agent.validate("cmd/shop/main.go", "func main", "func run")
        assert [(d["code"], d["introduced"]) for d in result["diagnostics"]] == [
            ("MissingMain", True)
        ]
        helper = agent.validate("cmd/shop/flags.go", content="package main\n\nvar quiet bool\n")
        assert helper["verdict"] == "pass"

    def test_a_file_on_disk_that_is_not_utf8(self, agent):
        agent.write("cart/old.go", "package cart\n\n// café\n".encode("latin-1"))
        result = agent.validate("cart/old.go")
        assert [(d["code"], d["line"]) for d in result["diagnostics"]] == [("InvalidEncoding", 3)]


@on_both_channels
def test_a_file_of_another_system_is_checked_for_that_system(agent):
    text = 'package cart\n\nimport "syscall"\n\nvar handle syscall.Handle = {}\n'
    assert agent.validate("cart/os_windows.go", content=text.format("0"))["verdict"] == "pass"
    result = agent.validate("cart/os_windows.go", content=text.format('""'))
    assert places(result) == ["5"]
    assert "[windows]" not in result["diagnostics"][0]["message"]


SLOW_TEST = "//go:build integration\n\npackage cart\n\nvar _ = Total(nil)\n"


def test_callers_in_other_builds_are_named_in_skipped(agent):
    agent.write("cart/slow_test.go", SLOW_TEST)
    (entry,) = agent.validate(CART, *WITH_TAX)["skipped"]
    assert " integration (cart/slow_test.go)" in entry["reason"]


@on_both_channels
def test_tags_bring_a_file_into_the_build(agent_at, shop):
    agent = agent_at(shop, GO_AI_NATIVE_TAGS="integration")
    agent.write("cart/slow_test.go", SLOW_TEST)
    result = agent.validate(CART, *WITH_TAX)
    assert (places(result), result["skipped"]) == (["cart/slow_test.go:5", f"{CHECKOUT}:17"], [])


@pytest.mark.parametrize(
    "file", ["cart/_draft.go", "cart/.draft.go", "cart/notes.txt", "cart/A.GO"]
)
def test_a_file_that_no_build_has_is_unknown(offline_agent, file):
    result = offline_agent.validate(file, content="package cart\n")
    assert (result["verdict"], result["degraded"], skipped(result)) == ("unknown", True, ["types"])


@pytest.mark.parametrize(
    ("file", "content", "verdict"),
    [
        ("go.mod", "module example.com/shop\n\ngo 1.17\n", "fail"),
        ("go.work", "go 1.24\n\nuse .\n", "pass"),
        ("cart/testdata/t.go", "package t\n\nvar _ int = nil\n", "fail"),
        ("cart/c.go", 'package cart\n\nimport "C"\n\nvar _ = C.absent\n', "fail"),
    ],
    ids=["go.mod", "go.work", "testdata", "cgo"],
)
def test_what_only_the_compiler_can_judge_needs_no_gopls(offline_agent, file, content, verdict):
    assert offline_agent.validate(file, content=content)["verdict"] == verdict


def test_with_no_go_nothing_is_judged(shop):
    with pytest.raises(RelayError, match=r"workspace-unloadable: go is not on PATH; install Go"):
        Agent(shop, {"PATH": ""}).validate("cart/cart.go")
