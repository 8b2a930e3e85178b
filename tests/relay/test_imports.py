"""Which edits make the relay doubt a broken import that gopls reports in another package."""

import pytest

from relay.queries.diagnostics import Diagnostic
from relay.queries.imports import ImportGraph
from relay.source.text import Position

DOC = "/*\nfunc in a comment\n*/\npackage a\n"
BROKEN = Diagnostic.at("b/b.go", "package b\n", Position(1, 0), "compiler", "BrokenImport", "")


@pytest.mark.parametrize(
    ("old", "new", "doubted"),
    [
        (DOC, DOC + 'import "os"\n', True),
        ("```go\npackage a\n```\n", "", True),
        (DOC, DOC + 'var s = "os"\n', False),
    ],
)
def test_only_a_change_of_the_import_graph_raises_doubt(old, new, doubted):
    graph = ImportGraph()
    graph.note({"a/a.go": (old, new)})
    assert graph.doubts([BROKEN]) == doubted
