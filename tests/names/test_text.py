"""Reading declarations and imports, and the likeness of names."""

import pytest

from relay.names import imports
from relay.names.nearness import nearest
from relay.names.symbols import Tables

REAL = ["PerformRequest", "MIMEPOSTForm", "MIMEJSON", "Gray", "Green", "RepoOwner", "RepoName"]
REAL += ["DisplayURL", "NewReader", "New", "max_size", "größe", "StatusRequestEntityTooLarge"]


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
        ("StatusPayloadTooLarge", "StatusRequestEntityTooLarge"),
        ("Unrelated", None),
        ("x", None),
    ],
)
def test_the_nearest_name(written, meant):
    assert next(iter(nearest(written, REAL)), None) == meant


def test_only_declarations_count(reader):
    text = (
        "package p; var a, b = `\nfunc InString()\n`, '{' // type InComment int\n"
        "func F() struct{ x int } {\nvar inBody int\n}\nfunc NoBody() interface{}\n"
        "func (T) M() {}\nvar c = 1 +\n\t2\ntype I interface{ ~int | ~uint; io.Closer; N() }\n"
    )
    symbols = Tables(reader).of_text("p.go", text).symbols
    assert [(s.owner, s.name, s.type_text) for s in symbols][2:] == [
        ("", "F", "func() struct{ x int }"),
        ("", "NoBody", "func() interface{}"),
        ("T", "M", "func()"),
        ("", "c", "= 1 + 2"),
        ("", "I", "interface"),
        ("I", "N", "func()"),
    ]


@pytest.mark.parametrize(
    "block",
    ['import "a"\nimport x "b"', 'import (\n\t"a" // "c"\n\tx "b"\n)', 'import ("a"; x "b")'],
)
def test_imports_come_and_go_and_no_line_moves(block, reader):
    text = f"// package doc\npackage p\n\n{block}\n\nvar v = x.V\n"
    source = reader.source("p.go", text)
    assert source.imports == (("a", ""), ("b", "x"))
    edited = imports.with_import(imports.without_import(text, source, 1), source, "d/e", "f")
    assert reader.source("p.go", edited).imports == (("d/e", "f"), ("a", ""))
    assert edited.split("\n").index("var v = x.V") == text.split("\n").index("var v = x.V")
