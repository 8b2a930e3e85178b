"""The core stories of `validate`. Every gopls version and channel must give the same answer."""

import pytest

from relay import RelayError
from tests.support.scenarios import fingerprint, on_every_server, places, skipped

pytestmark = on_every_server

CART = "cart/cart.go"
PRICE = "item.Price * money.Cents(item.Count)"


def test_init_tells_the_version_and_the_channel(agent, server):
    version, channel = server.split("/")
    result = agent.call("init")
    assert result == {
        "gopls_version": version,
        "gopls_path": agent.env["GO_AI_NATIVE_GOPLS"],
        "position_encoding": "utf-16",
        "pull_diagnostics": channel == "pull",
        "ready": True,
    }


def test_clean(agent, same_everywhere):
    on_disk = agent.validate(CART)
    assert on_disk["verdict"] == "pass"
    assert on_disk == agent.validate(CART, PRICE, PRICE + " + 0") == same_everywhere


def test_syntax_error(agent, same_everywhere):
    result = agent.validate(CART, PRICE, "item.Price * ")
    assert (result["verdict"], skipped(result)) == ("fail", ["types", "impact"])
    assert result == same_everywhere


def test_type_error(agent, same_everywhere):
    before = fingerprint(agent.root)
    result = agent.validate(CART, content=agent.read(CART).replace(PRICE, "item.Name"))
    assert (result["verdict"], places(result)) == ("fail", ["19"])
    assert result == same_everywhere
    assert fingerprint(agent.root) == before


def test_missing_import(agent, same_everywhere):
    result = agent.validate(CART, "item.Count)", "strings.Count(item.Name, `x`))")
    assert [d["fix"] for d in result["diagnostics"]] == ['add import "strings" (tried)']
    assert result == same_everywhere


def test_vet_finding(agent):
    result = agent.validate("receipt/receipt.go", "paid %s", "paid %s %d")
    (found,) = result["diagnostics"]
    assert (found["category"], found["code"], found["line"]) == ("warning", "printf", 12)
    assert found["introduced"]
    assert result["verdict"] == "pass"


def test_error_then_fix(agent):
    assert agent.validate(CART, PRICE, "item.Prize")["verdict"] == "fail"
    assert agent.validate(CART, PRICE, "item.Price")["verdict"] == "pass"
    assert agent.validate(CART, PRICE, "item.Prize")["verdict"] == "fail"
    assert agent.validate(CART)["verdict"] == "pass"


def test_new_file_in_a_new_package(agent, same_everywhere):
    text = 'package tax\n\nimport "example.com/shop/money"\n\nvar Flat money.Cents = {}\n'
    assert agent.validate("tax/tax.go", content=text.format("7"))["verdict"] == "pass"
    assert agent.validate("tax/tax.go", content=text.format('"7"')) == same_everywhere
    assert not (agent.root / "tax").exists()


def test_non_ascii_text_before_the_position(agent):
    line = '\t_ = "é😀店"; return item.Prize'
    (found,) = agent.validate(CART, f"\treturn {PRICE}", line)["diagnostics"]
    assert (found["character"], found["end_character"]) == (line.index("Prize"), len(line))
    text = agent.read(CART).replace(f"\treturn {PRICE}", line.replace("Prize", "Price"))
    at_item = agent.ask("type", CART, content=text, position=f"19:{line.index('item')}")
    assert at_item["display"] == "var item Item"


def test_broken_caller(agent, same_everywhere):
    result = agent.validate(CART, "Total(items []Item)", "Total(items []Item, tax int)")
    assert (result["verdict"], places(result)) == ("fail", ["checkout/checkout.go:17"])
    assert result == same_everywhere


def test_body_edit_that_breaks_another_file(agent):
    """The one way that a body can: the shortcut past the sweep relies on gopls showing it here."""
    assert agent.validate(CART)["verdict"] == "pass"
    result = agent.validate(CART, PRICE, "firstLine")
    (found,) = result["diagnostics"]
    assert (result["verdict"], found["code"], result["elsewhere"]) == (
        "fail",
        "InvalidInitCycle",
        [],
    )
    assert [(place["file"], place["line"]) for place in found["related"]] == [("cart/sample.go", 6)]
    assert agent.validate(CART, PRICE, "0")["skipped"] == []


def test_pinned_overlay(agent):
    def pin(content):
        return agent.call("update", {"file": CART, "content": content})["version"]

    renamed = agent.read(CART).replace("Total", "Sum")
    assert [pin("package cart\n"), pin(renamed)] == [1, 2]
    assert places(agent.validate("checkout/checkout.go")) == ["17"]
    assert places(agent.validate(CART)) == ["checkout/checkout.go:17"]
    assert pin(None) == 0
    assert agent.validate("checkout/checkout.go")["verdict"] == "pass"
    assert pin(renamed) == 1


@pytest.mark.parametrize("first", ["validate", "type"])
def test_broken_go_mod(agent, first):
    good = agent.read("go.mod")
    agent.write("go.mod", good.replace("module", "modul"))
    for op, params in [("init", {}), ("validate", {"file": CART})]:
        with pytest.raises(RelayError, match=r"go\.mod:1: unknown directive") as refusal:
            agent.call(op, params)
        assert refusal.value.kind == "workspace-unloadable"
    agent.write("go.mod", good)
    if first == "type":
        assert agent.ask("type", CART, at="return item")["display"] == "var item Item"
    assert agent.validate(CART)["verdict"] == "pass"
