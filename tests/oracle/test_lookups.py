"""`scope`, `complete` and `type`."""

import pytest

from relay import RelayError
from tests.support.scenarios import on_every_server

CHECKOUT = "checkout/checkout.go"


def names(entries):
    return [entry["name"] for entry in entries]


@on_every_server
def test_scope(agent, same_everywhere):
    package = agent.ask("scope", "cart/cart.go")
    assert names(package["symbols"]) == [
        "Item",
        "Sample",
        "Total",
        "firstLine",
        "subtotal",
        "money",
    ]
    assert package == same_everywhere
    assert agent.ask("scope", "cart/cart.go", position="1:0") == package
    in_the_loop = agent.ask("scope", CHECKOUT, at="return 0, ")
    assert {"err", "item", "items", "store", "Pay", "cart"} <= set(names(in_the_loop["symbols"]))


@on_every_server
def test_complete(agent, same_everywhere):
    result = agent.ask("complete", CHECKOUT, at="return cart.")
    assert names(result["entries"])[0] == "Total"
    assert result == same_everywhere
    assert agent.ask("complete", CHECKOUT, position={"line": 17, "character": 13}) == result
    assert names(agent.ask("complete", CHECKOUT, at="return cart.", prefix="S")["entries"]) == [
        "Sample"
    ]
    assert agent.ask("complete", CHECKOUT, at="return cart.", prefix="s")["entries"] == []
    cut = agent.ask("complete", CHECKOUT, at="return cart.", max=1)
    assert (names(cut["entries"]), cut["omitted"]) == (["Total"], 2)


@on_every_server
def test_type(agent, same_everywhere):
    result = agent.ask("type", CHECKOUT, position="17:14")
    assert result["documentation"] == "Total is the price of all the items."
    assert result == same_everywhere
    assert agent.ask("type", CHECKOUT, at="cart.Total") == result
    assert agent.ask("type", CHECKOUT, at="cart.Total(") == result
    assert agent.ask("type", CHECKOUT, position="3:0") == {"display": "", "documentation": ""}


def test_lookups_see_the_unwritten_change(agent):
    others = [
        {"file": "cart/tax.go", "content": "package cart\n\n// Tax is a_b *c*.\nconst Tax = 7\n"}
    ]
    change = {"with": others, "edits": [{"old": "cart.Total(items)", "new": "cart.Tax"}]}
    assert "Tax" in names(agent.ask("complete", CHECKOUT, at="return cart.", **change)["entries"])
    assert (
        agent.ask("type", CHECKOUT, at="cart.Tax", **change)["documentation"] == "Tax is a_b *c*."
    )
    assert "Tax" not in names(agent.ask("complete", CHECKOUT, at="return cart.")["entries"])


def test_a_position_past_the_line_end_is_clamped(agent):
    change = {"edits": [{"old": "cart.Total(items), nil", "new": "cart."}]}
    assert "Total" in names(agent.ask("complete", CHECKOUT, position="17:999", **change)["entries"])


def test_scope_keeps_an_own_name_that_shadows_a_builtin_and_stops_at_200(agent):
    text = "package many\n\nfunc max() {}\n" + "".join(f"\nvar v{n:03} int" for n in range(205))
    result = agent.ask("scope", "many/many.go", content=text)
    assert (names(result["symbols"])[:2], len(result["symbols"])) == (["max", "v000"], 200)
    assert result["omitted"] == 6


def test_a_lookup_in_a_file_of_no_build_is_refused_not_empty(agent):
    text = "//go:build integration\n\npackage cart\n\nvar x = Sample\n"
    for op in ("complete", "type", "scope"):
        with pytest.raises(RelayError, match="--tags"):
            agent.ask(op, "cart/slow.go", content=text, at="= Sample")
