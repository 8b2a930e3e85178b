"""Which edits make the relay doubt a broken import that gopls reports in another package."""

import pytest

from relay.base.model import Position
from relay.oracle.diagnostics import error_at
from relay.oracle.imports import ImportGraph

DOC = "/*\nfunc in a comment\n*/\npackage a\n"
BROKEN = error_at("b/b.go", "package b\n", Position(1, 0), "compiler", "BrokenImport", "")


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
