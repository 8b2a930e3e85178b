"""Reading declarations and imports, and the likeness of names."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relay.names import imports
from relay.names.nearness import nearest
from relay.names.symbols import symbols_of

REAL = ["PerformRequest", "MIMEPOSTForm", "MIMEJSON", "Gray", "Green", "RepoOwner", "RepoName"]
REAL += ["DisplayURL", "NewReader", "New", "max_size", "größe"]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("performRequest", "PerformRequest"),
        ("MIMEPostForm", "MIMEPOSTForm"),
        ("Grey", "Gray"),
        ("Owner", "RepoOwner"),
        ("GetRepoName", "RepoName"),
        ("DisplayUrl", "DisplayURL"),
        ("URLDisplay", "DisplayURL"),
        ("NewRaeder", "NewReader"),
        ("maxSize", "max_size"),
        ("grösse", "größe"),
        ("Unrelated", None),
        ("x", None),
    ],
)
def test_the_nearest_name(written, meant):
    assert next(iter(nearest(written, REAL)), None) == meant


def test_only_declarations_count():
    text = (
        "package p; var a, b = `\nfunc InString()\n`, '{' // type InComment int\n"
        "func F() struct{ x int } {\nvar inBody int\n}\nfunc NoBody() interface{}\n"
        "func (T) M() {}\nvar c = 1 +\n\t2\ntype I interface{ ~int | ~uint; io.Closer; N() }\n"
        "func Open() {"
    )
    assert [(s.owner, s.name, s.type_text) for s in symbols_of(text)][2:] == [
        ("", "F", "func() struct{ x int }"),
        ("", "NoBody", "func() interface{}"),
        ("T", "M", "func()"),
        ("", "c", "= 1 + 2"),
        ("", "I", "interface"),
        ("I", "N", "func()"),
    ]


WORDS = 'func type var const struct a B ( ) { } [ ] , ; = * " ` // /* */'
PIECES = [*WORDS.split(), "\n"]


@given(st.lists(st.sampled_from(PIECES)))
def test_any_text_gives_names_that_it_holds(pieces):
    text = " ".join(pieces)
    assert all(symbol.name in text[slice(*symbol.span[:2])] for symbol in symbols_of(text))


@pytest.mark.parametrize(
    "block",
    ['import "a"\nimport x "b"', 'import (\n\t"a" // "c"\n\tx "b"\n)', 'import ("a"; x "b")'],
)
def test_imports_come_and_go_and_no_line_moves(block):
    text = f"// package doc\npackage p\n\n{block}\n\nvar v = x.V\n"
    assert [spec[:2] for spec in imports.imports_in(text)] == [("a", ""), ("b", "x")]
    edited = imports.with_import(
        imports.without_import(text, imports.imports_in(text)[1]), "d/e", "f"
    )
    assert [spec[:2] for spec in imports.imports_in(edited)] == [("d/e", "f"), ("a", "")]
    assert edited.split("\n").index("var v = x.V") == text.split("\n").index("var v = x.V")
