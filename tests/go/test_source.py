"""The pure functions over Go text."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relay.go import modfile
from relay.go.constraints import Target, constraint, satisfied, solve
from relay.go.outline import imports_of, outline, same_outside_bodies
from relay.go.text import decode, difference, from_bytes, from_utf16, line_at, to_utf16

TEXT = st.text("ab\né😀店\u2028\f", max_size=30)
LINUX = Target("linux", "amd64")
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


@pytest.mark.parametrize(
    "statement",
    ['_ = "}"', "_ = '}'", "_ = `\n}\nfunc X() {\n`", "/*\n}\n*/", "// }", "type T struct{}"],
)
def test_an_edit_inside_a_body_leaves_the_outline(statement):
    assert same_outside_bodies(CART, CART.replace("\treturn item", f"{statement}\nreturn item"))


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
def test_any_other_edit_changes_it(old, new):
    assert not same_outside_bodies(CART, CART.replace(old, new))


@pytest.mark.parametrize(
    "declaration",
    [
        "var f = func() int { return 1 }",
        "var a [len([1]int{1})]int",
        "func f() [len([1]int{})]int { panic(0) }",
        "func logf(format string, args ...any) { _ = 1 }",
    ],
)
def test_a_block_that_other_files_depend_on_is_no_body(declaration):
    text = f"package p\n\n{declaration}\n"
    assert not same_outside_bodies(text, text.replace("1", "2"))


@given(
    st.lists(st.sampled_from([*"{}()\"'`\n/* ;", "func ", "f", "import ", "\n}\n"]), max_size=30)
)
def test_any_text_has_an_outline_or_none(parts):
    text = "".join(parts)
    found = outline(text)
    assert found is None or all(text.startswith("func", f.offset) for f in found.functions)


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
        ("a.go", "//go:build (linux\n", False),
        ("a.go", "//go:build " + "(" * 5000 + "\n", False),
        ("a.go", "package p\n//go:build e2e\n", True),
    ],
)
def test_which_files_a_build_has(file, header, built):
    assert satisfied(constraint(file, header + "\npackage p\n"), LINUX) is built


def test_the_nearest_build_that_has_a_file():
    assert solve("e2e && !slow", LINUX) == Target("linux", "amd64", frozenset({"e2e"}))
    assert solve("js", LINUX) == Target("js", "wasm", cgo=False)
    assert solve("!cgo", LINUX) == Target("linux", "amd64", cgo=False)
    assert solve("linux && windows", LINUX) is None


def test_go_mod_and_go_work_as_people_write_them():
    text = """// module wrong
        module "example.com/m" // right
        use ( // several
            ./a
            "./b c"
        )
        use ./d
        replace (
            x v1.0.0 => ../x
            y => z v1.0.0
        )
        replace w=>./w"""
    assert modfile.module_path(text) == "example.com/m"
    assert modfile.used_folders(text) == ["./a", "./b c", "./d"]
    assert modfile.replacements(text) == [("x", "../x"), ("w", "./w")]
    moved = modfile.with_folders(text, lambda folder: f"C:\\my é\\{folder}")
    assert modfile.used_folders(moved)[1] == "C:\\my é\\./b c"
    assert modfile.replacements(moved)[1][1] == "C:\\my é\\./w"
    assert (moved.count("\n"), "y => z v1.0.0" in moved) == (text.count("\n"), True)


@pytest.mark.parametrize(
    "text",
    [
        'package p\n\nimport (\n\t"a/b"\n\tvariant "c" // not "d"\n)\n\nvar s = "e"\n',
        '/*\nfunc in a comment, and "d"\n*/\npackage types\nimport `a/b`\nimport _ "c"\n',
        'package p; import "a/b"; import . "c"; func f() { _ = "e"',
    ],
)
def test_imports_are_read_from_the_head_of_a_file_alone(text):
    assert imports_of(text) == {"a/b", "c"}
