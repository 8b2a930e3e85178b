"""What the relay knows of one file, all of which comes from go_extract and go."""

from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relay.go.source import same_outside_bodies
from relay.go.text import decode, difference, from_bytes, from_utf16, line_at, to_utf16

TEXT = st.text("ab\né😀店\u2028\f", max_size=30)
CART = (Path(__file__).parents[1] / "fixtures/shop/cart/cart.go").read_text()


@given(st.text("aé😀店", max_size=12), st.integers(0, 15))
def test_columns_survive_each_encoding_and_are_clamped(line, character):
    clamped = min(character, len(line))
    assert from_utf16(line, to_utf16(line, character)) == clamped
    assert from_bytes(line, len(line[:character].encode())) == clamped


def test_an_astral_character_is_two_units():
    assert (to_utf16("a😀b", 2), from_utf16("a😀b", 3), from_utf16("a😀b", 99)) == (3, 2, 3)


@given(TEXT, TEXT)
def test_a_difference_turns_the_old_text_into_the_new(old, new):
    def offset(position):
        before = sum(len(line_at(old, line)) + 1 for line in range(1, position.line))
        return before + position.character

    start, end, inserted = difference(old, new)
    assert old[: offset(start)] + inserted + old[offset(end) :] == new


@given(TEXT)
def test_crlf_and_a_bom_read_as_the_clean_text(text):
    assert decode(("\ufeff" + text.replace("\n", "\r\n")).encode()) == text


@pytest.fixture
def in_bodies(reader):
    return lambda *texts: same_outside_bodies(*(reader.source("a.go", text) for text in texts))


@pytest.mark.parametrize(
    "statement",
    ['_ = "}"', "_ = '}'", "_ = `\n}\nfunc X() {\n`", "/*\n}\n*/", "// }", "type T struct{}"],
)
def test_an_edit_inside_a_body_leaves_the_shape(statement, in_bodies):
    assert in_bodies(CART, CART.replace("\treturn item", f"{statement}\nreturn item"))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Count int", "Count int8"),
        ("Count int", "Count int `json:'n'`"),
        ("func subtotal", "func subTotal"),
        ("func subtotal", "//go:noinline\nfunc subtotal"),
        ("(item Item) money.Cents", "(item Item) struct{ A int }"),
        ("package cart", "package basket"),
        ("package cart", "//go:build e2e\n\npackage cart"),
        ("shop/money", "shop/coins"),
        ("\treturn item", "}\n\nfunc Sneaky() {\n\treturn item"),
        ("\treturn item", "{\n\treturn item"),
        ("\treturn item", '"\n\treturn item'),
        ("\treturn item", "/*\n\treturn item"),
    ],
)
def test_any_other_edit_changes_it(old, new, in_bodies):
    assert not in_bodies(CART, CART.replace(old, new))


@pytest.mark.parametrize(
    "declaration",
    [
        "var f = func() int { return 1 }",
        "var a [len([1]int{1})]int",
        "func f() [len([1]int{})]int { panic(0) }",
        "func logf(format string, args ...any) { _ = 1 }",
    ],
)
def test_a_block_that_other_files_depend_on_is_no_body(declaration, in_bodies):
    text = f"package p\n\n{declaration}\n"
    assert not in_bodies(text, text.replace("1", "2"))


@pytest.mark.parametrize(
    ("file", "header", "built"),
    [
        ("windows.go", "", True),
        ("a_windows.go", "", False),
        ("a_linux_arm64_test.go", "", False),
        ("a_unix.go", "", True),
        ("a.go", "//go:build unix && go1.21\n", True),
        ("a.go", "//go:build linux || darwin && arm64\n", True),
        ("a.go", "//go:build (linux || darwin) && !amd64\n", False),
        ("a.go", "/* licence */\n\n//go:build e2e\n", False),
        ("a.go", "// +build darwin linux,amd64\n", True),
        ("a.go", "//go:build go1.999\n", False),
        ("a.go", "//go:build !go1.999\n", True),
        ("a.go", "//go:build amd64.v1 && !amd64.v3\n", True),
        ("a.go", "/*\n//go:build e2e\n*/\n", True),
        ("a.go", "// +build e2e\n// The doc comment.", True),
        ("_a.go", "", False),
        ("a.go", "package p\n//go:build e2e\n", True),
    ],
)
def test_which_files_a_build_has(file, header, built, reader):
    found = reader.source(file, header + "\npackage p\n").header
    assert found.active is built
    assert reader.satisfies(reader.toolchain.home, found.constraint) is (built or file == "_a.go")


@pytest.mark.parametrize("line", ["(linux", "(" * 5000, "linux\n//go:build linux"], ids=len)
def test_a_malformed_constraint_is_refused(line, reader):
    (refusal,) = reader.source("a.go", f"//go:build {line}\n\npackage p\n").refusals
    assert "//go:build" in refusal.message


def test_the_nearest_build_that_has_a_file(reader):
    def nearest(constraint):
        return reader.source("a.go", f"//go:build {constraint}\n\npackage p\n").header.target

    home = reader.toolchain.home
    assert nearest("e2e && !slow") == replace(home, tags=frozenset({"e2e"}))
    assert nearest("js") == replace(home, system="js", architecture="wasm", cgo=False)
    assert nearest("!cgo") == replace(home, cgo=False)
    assert nearest("linux && windows") is nearest("go1.999") is None


def test_only_real_line_directives_are_disarmed(reader):
    kept = "package é\n//line up\n  //line a.y:1\n// line a.y:1\nvar _ = `\n//line a.y:1\n`\n"
    text = kept + "//line my a.y:3:1\nvar _ = f(/*line :2*/x)"
    assert reader.source("a.go", text).without_line_directives(text) == (
        kept + "//LINE my a.y:3:1\nvar _ = f(/*LINE :2*/x)"
    )


@pytest.mark.parametrize(
    ("code", "names"),
    [
        ("func (s *Set[K, V]) Add(k K) {}", [("Set", "Add")]),
        ("func ((*T)) M() {}", [("T", "M")]),
        ("func Map[T any](T) {}", [("", "Map")]),
        ("var a, b = f(1, 2), func() { c, d := 1, 2 }", [("", "a"), ("", "b")]),
        ("type (\n\tA struct {\n\t\tx, y int\n\t}\n\tB = A\n)", [("", "A"), ("", "B")]),
        ("const (\n\tA = `x\nB`\n\n\t// C\n\tD\n)", [("", "A"), ("", "D")]),
        ("const a = 100.\n\nfunc \U00011f04() {}", [("", "a"), ("", "\U00011f04")]),
    ],
)
def test_what_is_declared(code, names, reader):
    found = reader.source("a.go", f"package p\n\n{code}\n").details.declarations
    assert [(d.receiver, name) for d in found for name in d.names] == names


def test_go_mod_and_go_work_as_people_write_them(reader):
    replaced = "replace (\n x v1.0.0 => ../x\n y => z v1.0.0\n)\nreplace w => ./w\n"
    go_mod = f'// module wrong\nmodule "example.com/m" // right\nrequire y v1.0.0\n{replaced}'
    found = reader.toolchain.module_file("go.mod", go_mod)
    assert (found.module, found.required) == ("example.com/m", ("y",))
    assert found.replacements == (("x", "v1.0.0", "../x"), ("w", "", "./w"))
    go_work = f'use ( // several\n ./a\n "./b c"\n)\nuse ./d\n{replaced}'
    assert reader.toolchain.module_file("go.work", go_work).used == ("./a", "./b c", "./d")
    assert not reader.toolchain.module_file("go.mod", go_work).parses


@pytest.mark.parametrize(
    "text",
    [
        'package p\n\nimport (\n\t"a/b"\n\tvariant "c" // not "d"\n)\n\nvar s = "e"\n',
        '/*\nfunc in a comment, and "d"\n*/\npackage types\nimport `a/b`\nimport _ "c"\n',
        'package p; import "a/b"; import . "c"; func f() { _ = "e"',
    ],
)
def test_imports_are_read_from_the_header_of_a_file_alone(text, reader):
    assert reader.source("a.go", text).header.imports == {"a/b", "c"}
