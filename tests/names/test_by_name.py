"""Lookups by name, which need neither gopls nor go."""

import pytest

from relay import RelayError
from relay.agents import text
from relay.base.query import Query
from tests.agents.user import User
from tests.support.scenarios import write_files

ORDER = """\ufeffpackage store

import (
\t"example.com/shop/cart"
\tshelves "example.com/shop/stock"
)

// Order is a sale.
//
//go:generate stringer
type Order[T any] struct {
\t// ID is its number.
\tID, Day int `json:"id"`
\t*cart.Item
\tshelves.Store
\tnote T
}

/* Cancel undoes it. */
func (o *Order[T]) Cancel(
\twhy string, // shown to the buyer
) error {
\treturn nil
}

type (
\tState uint8
\tCopy  Order[int]
\tSame = Order[int]
)

const (
\t// Open is the first.
\tOpen State = iota
\tPaid
)

var Latest = &Same{}
""".replace("\n", "\r\n")


@pytest.fixture
def ask(offline_agent):
    write_files(offline_agent.root, {"internal/store/order.go": ORDER})
    return lambda op, name, **params: offline_agent.call(op, {"name": name, **params})


def names(result):
    return [entry["name"] for entry in result.get("entries", result.get("symbols"))]


@pytest.mark.parametrize(
    "name",
    [
        "Order.Cancel",
        "store.Order.Cancel",
        "(*Order[T]).Cancel",
        "Cancel",
        "./internal/store.Order.Cancel",
        "example.com/shop/internal/store.Order.Cancel",
    ],
)
def test_a_declaration_with_its_docs_and_place(ask, name):
    assert ask("type", name) == {
        "display": "func (o *Order[T]) Cancel(\n\twhy string, // shown to the buyer\n) error",
        "documentation": "Cancel undoes it.",
        "file": "internal/store/order.go",
        "line": 20,
    }


def test_a_type_has_its_own_members_and_promoted_ones(ask):
    own, promoted = ["ID", "Day", "Item", "Store", "note"], ["Name", "Price", "Count", "Take"]
    for name in ("store.Order", "Same", "Latest"):
        assert names(ask("complete", name)) == [*own, "Cancel", *promoted]
    assert names(ask("scope", "Copy")) == own + promoted
    order = ask("type", "Order")
    assert order["documentation"] == "Order is a sale."
    assert "\nCancel(why string) error\n" in order["display"] and "//" not in order["display"]
    assert ask("type", "Order.Take")["file"] == "stock/stock.go"
    assert ask("type", "Order.Day")["documentation"] == "ID is its number."
    assert ask("type", "Paid")["display"] == "const Paid State"


def test_a_package_gives_its_api(ask):
    assert [(e["name"], e["type_text"]) for e in ask("scope", "cart")["symbols"]] == [
        ("Item", "struct"),
        ("Sample", '= []Item{{Name: "tea", Price: 350, Count: 2}}'),
        ("Total", "func(items []Item) money.Cents"),
    ]
    assert names(ask("scope", "store", prefix="O")) == ["Open", "Order"]
    cut = ask("complete", "internal/store", max=2)
    assert (names(cut), cut["omitted"]) == (["Copy", "Latest"], 5)
    package = ask("type", "money")
    assert package["documentation"] == "Package money counts in whole cents."
    assert package["display"] == 'package money // import "example.com/shop/money"\n\nCents Sum'


def test_a_name_with_several_meanings_or_none(ask, offline_agent):
    assert ask("type", "Take")["others"] == ["stock.Shelf.Take"]
    assert ask("type", "Order.Cancle") == {
        "display": "",
        "documentation": "",
        "others": ["Order.Cancel"],
    }
    assert ask("type", "money.Total")["others"][0] == "cart.Total"
    near = ask("complete", "reciept")
    assert (near["near"], names(near)[0]) == (True, "example.com/shop/receipt")
    nothing = offline_agent.oracle._core.call(Query.read("type", {"name": "Xyzzy.a.b.c.d"}))
    assert text.render(nothing) == "no such name"


def test_a_file_says_what_a_name_means_and_may_be_unwritten(ask):
    assert ask("type", "shelves.Store", file="internal/store/order.go")["line"] == 10
    new = {"file": "cart/tax.go", "content": "package cart\n\nconst Tax = 7\n"}
    assert ask("type", "Tax", **new) == ask("type", "cart.Tax", **{"with": [new]})
    assert ask("type", "Tax", **new)["display"] == "const Tax = 7"
    assert ask("type", "cart.Tax")["display"] == ""


def test_refusals(ask, offline_agent):
    with pytest.raises(RelayError, match="file or name"):
        offline_agent.call("type", {})
    with pytest.raises(RelayError, match="not both"):
        ask("type", "Order", file="cart/cart.go", at="Total")
    with pytest.raises(RelayError, match="500"):
        ask("type", "a." * 300)
    with pytest.raises(RelayError, match="source of net/http is not on this machine"):
        ask("type", "http.Client")


def test_the_command_names_the_place_from_its_own_folder(shop):
    done = User.without_tools(shop).run(
        "type", "--name", "Total", "--format=text", cwd=shop / "stock"
    )
    assert done.stdout.startswith(
        "../cart/cart.go:14\nfunc Total(items []Item) money.Cents\n\nTotal is"
    )
