"""The `fix` of an error: the right name, the right import, or nothing."""

import pytest

from relay.agents import text
from tests.support.scenarios import fingerprint, on_both_channels, write_files

CART, CHECKOUT, STOCK = "cart/cart.go", "checkout/checkout.go", "stock/stock.go"
SHOP = "example.com/shop"
TOTAL = "`cart.Total`, of type func(items []cart.Item) money.Cents"


def error(result):
    (found,) = [d for d in result["diagnostics"] if "not used" not in d["message"]]
    return found


def fix(agent, *edit, **params):
    return error(agent.validate(*edit, **params))["fix"]


@on_both_channels
def test_a_misremembered_name_gets_the_real_one_tried(agent):
    before = fingerprint(agent.root)
    found = error(agent.validate(CHECKOUT, "cart.Total", "cart.GetTotal"))
    assert (found["fix"], found["tried"]) == (f"write {TOTAL} (tried)", True)
    signature = "func(items []cart.Item) money.Cents"
    assert found["candidates"] == [{"name": "cart.Total", "type_text": signature}]
    for file, old, new, meant in [
        (CHECKOUT, "cart.Total", "cart.total", "cart.Total"),
        (CHECKOUT, "item.Count", "item.Cuont", "Count"),
        (CHECKOUT, "store.Take", "store.TakeItem", "Take"),
        (CHECKOUT, "Total(items)", "Total(itemList)", "items"),
        (CHECKOUT, "store.Take", "stor.Take", "store"),
        (CART, "items, subtotal", "items, subTotal", "subtotal"),
        (CART, "Price money.Cents", "Price money.Cent", "money.Cents"),
        (STOCK, "return ErrSoldOut", "return ErrOut", "ErrSoldOut"),
        ("cart/sample.go", "Price:", "UnitPrice:", "Price"),
    ]:
        found = error(agent.validate(file, old, new))
        assert (found["candidates"][0]["name"], found["tried"]) == (meant, True)
    assert fingerprint(agent.root) == before
    assert agent.validate(CHECKOUT)["verdict"] == "pass"


def test_a_name_of_another_package(agent):
    assert (
        fix(agent, CHECKOUT, "cart.Total", "money.Total")
        == f"write {TOTAL.replace('cart.I', 'I')} (tried)"
    )
    own = error(agent.validate(CART, "money.Sum(items, subtotal)", "cart.Total(items)"))
    assert (own["candidates"][0]["name"], own["tried"]) == ("Total", True)
    bare = error(agent.validate(CHECKOUT, "cart.Total", "Total"))
    assert (bare["candidates"][0]["name"], bare["tried"]) == ("cart.Total", True)
    content = f'package till\n\nimport "{SHOP}/stock"\n\nvar _ = stock.Line(1)\n'
    assert fix(agent, "till/till.go", content=content) == (
        "write `receipt.Line`, of type func(paid money.Cents) string, "
        f'with import "{SHOP}/receipt", '
        f'and drop import "{SHOP}/stock" (tried)'
    )


def test_a_repair_that_fails_its_trial_is_a_guess_or_gives_way(agent):
    found = error(agent.validate(CHECKOUT, "cart.Total(items)", "cart.Totals(store)"))
    assert found["fix"] == f"perhaps {TOTAL}" and "tried" not in found
    more = "package cart\n\nvar Limits string\n\nvar MaxLimit int\n\nvar _ int = Limit\n"
    found = error(agent.validate("cart/limit.go", content=more))
    assert (
        found["fix"] == "write `MaxLimit`, of type int (tried); also near: `Limits`, of type string"
    )


def test_a_repair_that_breaks_another_package_is_a_guess(agent):
    edits = [
        {"old": "// Line is", "new": "type Titles int\n\n// Line is"},
        {"old": "paid money.Cents", "new": "paid Title, _ ...money.Cents"},
    ]
    found = error(
        agent.call("validate", {"file": "receipt/receipt.go", "edits": edits, "impact": False})
    )
    assert found["fix"] == "perhaps `Titles`, of type int"


def test_each_of_several_slips_is_judged_for_itself(agent):
    edits = [
        {"old": "item.Count", "new": "item.Counts"},
        {"old": "cart.Total(items)", "new": "cart.Totals(store)"},
    ]
    found = agent.call("validate", {"file": CHECKOUT, "edits": edits})["diagnostics"]
    assert [d["fix"] for d in found] == ["write `Count`, of type int (tried)", f"perhaps {TOTAL}"]


def test_with_nothing_near_it_lists_what_there_is_or_says_nothing(agent):
    assert (
        fix(agent, CHECKOUT, "item.Count", "item.Weight") == "cart.Item has only Count, Name, Price"
    )
    assert fix(agent, CHECKOUT, "cart.Total", "cart.Xyzzy") == "cart has only Item, Sample, Total"
    assert fix(agent, CHECKOUT, "cart.Total", "xyzzy") == ""
    mismatch = agent.verdict({"file": CART, "edits": [{"old": "item.Price *", "new": '"1" *'}]})
    assert mismatch.outcome == "fail" and "fix:" not in text.render(mismatch)


def test_the_import_is_the_one_that_has_the_member(agent):
    files = {
        "codec/json/json.go": "package json\n\nvar API int\n",
        "till/a.go": f'package till\n\nimport (\n\tcash "{SHOP}/money"\n\t"text/template"\n)\n\n'
        "var _ cash.Cents\nvar _ template.Template\n",
    }
    write_files(agent.root, files)
    for use, spec in [
        ("json.API", f'"{SHOP}/codec/json"'),
        ("json.Valid", '"encoding/json"'),
        ("template.New", '"text/template"'),
        ("template.HTML(``)", '"html/template"'),
        ("cash.Cents(1)", f'cash "{SHOP}/money"'),
        ("shopStock.ErrSoldOut", f'shopStock "{SHOP}/stock"'),
        ("rand.IntN", '"math/rand/v2"'),
    ]:
        said = fix(agent, "till/b.go", content=f"package till\n\nvar _ = {use}\n")
        assert said.startswith(f"add import {spec} (tried)")


def test_no_import_is_offered_that_go_would_refuse(agent):
    write_files(agent.root, {"cart/internal/tax/tax.go": "package tax\n\nconst Rate = 7\n"})
    for use in ("tax.Rate", "checkout.Pay"):
        assert fix(agent, "stock/more.go", content=f"package stock\n\nvar _ = {use}\n") == ""


def test_a_refused_import_gets_its_own_way_out(agent):
    write_files(agent.root, {"cart/internal/tax/tax.go": "package tax\n\nconst Rate = 7\n"})
    for path, way in [
        (f"{SHOP}/cart/internal/tax", f"only {SHOP}/cart may import it"),
        ("internal/goos", "only the standard library may import it"),
        (f"{SHOP}/checkout", "need each other: move what both use"),
        (f"{SHOP}/reciept", f'write "{SHOP}/receipt" (tried)'),
        ("json", 'write "encoding/json" (tried)'),
        ("ex.test/else/where", "no required module has it: run `go get ex.test/else/where`"),
    ]:
        result = agent.validate("stock/more.go", content=f'package stock\n\nimport _ "{path}"\n')
        fixes = {d["fix"] for d in result["diagnostics"] + result["elsewhere"]} - {""}
        assert fixes and all(way in each for each in fixes)


def test_a_vendored_build_is_told_to_vendor(agent_at, tmp_path):
    files = {
        "go.mod": "module ex.test/m\n\ngo 1.24\n\nrequire ex.test/dep v1.0.0\n",
        "vendor/modules.txt": "# ex.test/dep v1.0.0\n## explicit; go 1.24\nex.test/dep\n",
        "vendor/ex.test/dep/d.go": "package dep\n\nvar Value int\n",
        "a.go": "package m\n",
    }
    write_files(root := tmp_path / "m", files)
    agent = agent_at(root)
    for path in ("ex.test/dep/inner", "ex.test/other"):
        said = fix(agent, "a.go", content=f'package m\n\nimport _ "{path}"\n')
        assert said.endswith("`go mod vendor`") and "go get" not in said
    said = fix(agent, "a.go", content="package m\n\nvar _ = dep.Value\n")
    assert said == 'add import "ex.test/dep" (tried)'


MOCK = """// Code generated by moq; DO NOT EDIT.

package stock

type Mock struct{}

func (Mock) Take(string, int) error { return ErrSoldOut }

var _ Store = Mock{}
"""


def test_a_grown_interface_names_the_types_and_a_generated_file_is_left_alone(agent):
    uses = "package stock\n\n//go:generate moq -out mock.go\n\ntype Van struct{ Shelf }\n\n"
    uses += "var _, _, _ Store = Shelf{}, Van{}, Mock{}\n"
    write_files(agent.root, {"stock/mock.go": MOCK, "stock/uses.go": uses})
    grown = "\tTake(name string, count int) error\n\tLeft(name string) int\n\tClose()\n}"
    edits = [{"old": "\tTake(name string, count int) error\n}", "new": grown}]
    said = text.render(agent.verdict({"file": STOCK, "edits": edits}))
    again = (
        "stock/mock.go is generated by moq: do not edit it, but generate it again; "
        "stock/uses.go has a go:generate line"
    )
    methods = "Left(name string) int and Close()"
    assert said.count("does not implement") == 1
    assert f"fix: add {methods} to Shelf (stock/stock.go:17), Van (stock/uses.go:5)." in said
    assert f"Mock (stock/mock.go:5) lacks {methods}, but {again}" in said
    renamed = agent.call(
        "validate", {"file": STOCK, "edits": [{"old": "ErrSoldOut", "new": "ErrOut", "all": True}]}
    )
    assert [d["fix"] for d in renamed["elsewhere"] if d["file"] == "stock/mock.go"] == [again]


def test_one_cause_is_said_once_with_every_place(agent):
    call = 'package c{0}\n\nimport "{1}/cart"\n\nvar total = cart.Total(cart.Sample[:{0}])\n'
    files = {f"callers/c{n}/c.go": call.format(n, SHOP) for n in range(17)}
    write_files(agent.root, files)
    change = {
        "file": CART,
        "edits": [{"old": "Total(items []Item", "new": "Total(n int, items []Item"}],
    }
    said = text.render(agent.verdict(change))
    lines = {f"{file}:5": agent.read(file).split("\n")[4] for file in files}
    assert said.count("not enough arguments") == 1 and "more" not in said
    assert all(place in said for place in [*lines, f"{CHECKOUT}:17"])
    assert all(f"| {line}" in said for line in lines.values())
    few = agent.call("validate", change | {"max": 4})
    assert (few["verdict"], len(few["elsewhere"]), few["cut"]) == ("fail", 4, {"elsewhere": 14})
    assert text.render(agent.verdict(change | {"max": 4})).endswith(
        "14 more; raise max to see them"
    )


@pytest.mark.parametrize("ending", ["\n", "\r\n"], ids=["lf", "crlf"])
def test_a_file_behind_a_tag_gets_advice_too(agent, ending):
    content = "//go:build e2e\n\npackage cart\n\nvar _ = Totl(nil)\n".replace("\n", ending)
    found = error(agent.validate("cart/e2e.go", content=content))
    assert (found["candidates"][0]["name"], found["tried"]) == ("Total", True)


def test_complete_answers_with_what_is_near(agent):
    def complete(written, **params):
        edits = [{"old": "cart.Total(items)", "new": written}]
        result = agent.ask("complete", CHECKOUT, edits=edits, at=f"return {written}", **params)
        return result.get("near", False), [(e["name"], e["type_text"]) for e in result["entries"]]

    total = ("Total", "func(items []cart.Item) money.Cents")
    assert complete("cart.Toatl") == complete("cart.", prefix="GetTotal") == (True, [total])
    line = ("Line", f'func(paid money.Cents) string (from "{SHOP}/receipt")')
    assert complete("receipt.") == complete("receipt.Li") == (False, [line])
    assert complete("xyzzy.") == (False, [])
    assert [e["name"] for e in agent.ask("scope", CART, prefix="S")["symbols"]] == ["Sample"]


def test_an_import_that_the_change_removes_is_to_be_kept(agent):
    found = agent.validate(CHECKOUT, f'\t"{SHOP}/cart"\n', "")["diagnostics"][0]
    assert found["fix"] == f'keep import "{SHOP}/cart", which this change removes'
