"""What needs the real toolchain: `confirm`, module files, and files that gopls does not check."""

import zipfile

import pytest

from relay import RelayError
from tests.support.scenarios import fingerprint, on_both_channels, places, skipped, write_files

CART = "cart/cart.go"
LIB = "package lib\n\nconst N = 1\n"


def test_confirm_agrees_with_gopls_and_reports_each_error_once(agent):
    before = fingerprint(agent.root)
    assert agent.validate(CART, "item.Price *", "2 *", confirm=True)["verdict"] == "pass"
    for old, new in [("item.Count)", "item.Cost)"), ("func Total", "func Sum")]:
        assert agent.validate(CART, old, new, confirm=True) == agent.validate(CART, old, new)
    assert fingerprint(agent.root) == before


def test_confirm_finds_what_only_the_compiler_knows(agent):
    text = "package cart\n\nconst size = 1 << 17\n\ntype block [size]byte\n\nvar _ = 0\n"
    agent.write("cart/block.go", text)
    change = ("cart/block.go", "var _ = 0", "var Blocks = make(chan block)")
    result = agent.validate(*change, confirm=True)
    assert result["verdict"] == "fail"
    assert "too large" in result["diagnostics"][0]["message"]


def test_an_edit_of_go_mod_is_always_confirmed(agent):
    before = fingerprint(agent.root)
    assert agent.validate("go.mod", "1.24", "1.22")["verdict"] == "pass"
    old_go = agent.validate("go.mod", "1.24", "1.17")
    assert (old_go["verdict"], old_go["elsewhere"][0]["file"]) == ("fail", "money/money.go")
    assert places(agent.validate("go.mod", "go 1.24", "og 1.24")) == ["3"]
    assert agent.validate("go.mod", "com/shop", "com/store")["verdict"] == "fail"
    assert fingerprint(agent.root) == before


def test_a_new_go_mod_takes_its_folder_out_of_the_module(agent):
    go_mod = "module example.com/apart\n\ngo 1.24\n"
    assert agent.validate("stock/go.mod", content=go_mod)["verdict"] == "fail"
    assert agent.validate("cmd/go.mod", content=go_mod)["verdict"] == "fail"
    agent.write("tools/lib.go", LIB)
    assert agent.validate("tools/go.mod", content=go_mod)["verdict"] == "pass"
    unwritten = agent.validate("later/go.mod", content=go_mod)
    assert unwritten["verdict"] == "unknown"
    assert "until the folder later exists" in unwritten["skipped"][0]["reason"]


def test_a_linked_name_that_is_lost_fails(agent):
    text = 'package cart\n\nimport _ "unsafe"\n\n//go:linkname hidden\n\nvar a int\n'
    agent.write("cart/link.go", text + "\nfunc hidden() {}\n")
    assert agent.validate("cart/link.go", "func hidden", "func shown")["verdict"] == "fail"


def test_an_edit_of_go_work_is_always_confirmed(agent):
    assert agent.validate("go.work", content="go 1.24\n\nuse .\n")["verdict"] == "pass"
    assert agent.validate("go.work", content="go 1.24\n\nuse ./missing\n")["verdict"] == "fail"
    assert places(agent.validate("go.work", content="go 1.24\n\nsue .\n")) == ["3"]
    assert agent.validate("go.work", content="go 1.24\n")["verdict"] == "fail"


def test_a_module_that_go_work_drops_must_still_build(agent):
    write_files(agent.root, {"lib/go.mod": "module example.com/lib\n\ngo 1.24\n"})
    write_files(agent.root, {"lib/lib.go": 'package lib\n\nimport _ "example.com/shop/cart"\n'})
    agent.write("go.work", "go 1.24\n\nuse .\nuse ./lib\n")
    assert agent.validate("go.work")["verdict"] == "pass"
    assert places(agent.validate("go.work", "use ./lib\n", "")) == ["lib/lib.go:3"]


@on_both_channels
def test_a_broken_go_work_is_named(agent):
    agent.write("go.work", "go 1.24\n\nuse .\nsue ./lib\n")
    with pytest.raises(RelayError, match=r"\sgo\.work:4: unknown directive"):
        agent.validate(CART)


@pytest.mark.parametrize(
    ("file", "header"),
    [
        ("cart/slow_test.go", "//go:build integration\n\npackage cart"),
        ("cart/gen.go", "//go:build ignore\n\npackage tool"),
        ("cart/testdata/sample/a.go", "\n\npackage sample"),
        ("cart/native.go", '\npackage cart\nimport "C"'),
    ],
)
def test_a_file_outside_the_build_is_checked_under_its_own_constraints(agent, file, header):
    agent.write(file, f"{header}\n\nvar Count int = 1\n")
    assert agent.validate(file, "= 1", "= 2")["verdict"] == "pass"
    result = agent.validate(file, "= 1", '= ""')
    assert (result["verdict"], places(result)) == ("fail", ["5"])


def test_a_cgo_file_with_no_c_compiler_is_unknown(agent_at, shop):
    agent = agent_at(shop, CGO_ENABLED="0", CC="no-such-compiler")
    result = agent.validate("cart/native.go", content='package cart\n\nimport "C"\n\nvar N C.int\n')
    assert (result["verdict"], result["diagnostics"]) == ("unknown", [])


def test_a_file_that_no_build_can_have_is_unknown(agent):
    result = agent.validate("cart/a_linux.go", content="//go:build windows\n\npackage cart\n")
    assert result["verdict"] == "unknown"
    assert "types" in skipped(result)


def test_positions_ignore_line_directives_and_count_characters(agent):
    line = 'var _, _ int = len("é😀"), ""'
    text = f"//go:build e2e\n\npackage cart\n\n//line other.y:90\n{line}\n"
    (found,) = agent.validate("cart/e2e.go", content=text)["diagnostics"]
    assert (found["line"], found["character"]) == (6, line.index('""'))


@pytest.mark.parametrize("work", [False, True])
def test_go_never_rewrites_module_files(agent_at, shop, work):
    """With -mod=mod, go would add the missing `require`."""
    write_files(shop, {"lib/go.mod": "module example.com/lib\n\ngo 1.24\n", "lib/lib.go": LIB})
    write_files(shop, {"cart/lib.go": 'package cart\n\nimport _ "example.com/lib"\n'})
    with (shop / "go.mod").open("a") as file:
        file.write("\nreplace example.com/lib => ./lib\n")
    if work:
        write_files(shop, {"go.work": "go 1.24\n\nuse .\n"})
    before = fingerprint(shop)
    agent = agent_at(shop, GOFLAGS="-mod=mod")
    for confirm in (False, True):
        assert agent.validate("cart/lib.go", confirm=confirm)["verdict"] == "fail"
    agent.oracle.close()
    assert fingerprint(shop) == before


@on_both_channels
def test_go_never_adds_checksums_to_the_users_go_work_sum(agent_at, shop, tmp_path):
    """The module comes from a proxy that is a folder, and no go.sum knows it."""
    published = tmp_path / "proxy/example.com/lib/@v"
    go_mod = "module example.com/lib\n"
    write_files(published, {"v1.0.0.mod": go_mod, "v1.0.0.info": '{"Version":"v1.0.0"}'})
    with zipfile.ZipFile(published / "v1.0.0.zip", "w") as archive:
        archive.writestr("example.com/lib@v1.0.0/go.mod", go_mod)
        archive.writestr("example.com/lib@v1.0.0/lib.go", LIB)
    with (shop / "go.mod").open("a") as file:
        file.write("\nrequire example.com/lib v1.0.0\n")
    user = 'package cart\n\nimport "example.com/lib"\n\nvar _ = lib.N\n'
    write_files(shop, {"go.work": "go 1.24\n\nuse .\n", "cart/lib.go": user})
    before = fingerprint(shop)
    go = {"GOPROXY": (tmp_path / "proxy").as_uri(), "GOSUMDB": "off", "GOFLAGS": "-modcacherw"}
    agent = agent_at(shop, GOMODCACHE=str(tmp_path / "modules"), **go)
    for confirm in (False, True):
        assert agent.validate("cart/lib.go", confirm=confirm)["verdict"] == "pass"
        assert fingerprint(shop) == before
