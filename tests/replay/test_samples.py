"""The scenarios that `tools/record` turns into transcripts/samples."""

import subprocess
from urllib.parse import unquote

import pytest

from tests.replay import stories
from tools import toolchain


@pytest.fixture
def editor(double, tmp_path):
    root = stories.make_module(tmp_path / "my módule+1")
    server = double("samples", root, lambda: toolchain.find("gopls", "v0.20.0"))
    with stories.Editor([server], root, cwd=root) as editor:
        yield editor


def test_hover_and_edit(editor):
    seen = stories.hover_and_edit(editor)
    assert '= "hello"' in seen["before"]
    assert "${USER}" in seen["before"].replace("\\", "")
    assert '= "héllo 🌍"' in seen["after"]
    assert unquote(seen["defined in"]) == unquote((editor.root / "count+é.go").as_uri())
    assert seen["status"] == 0


def test_break_and_fix(editor):
    assert stories.break_and_fix(editor) == [[], ["undefined: missing"], []]


def test_standard_library(editor):
    editor.begin().open()
    assert editor.definition(stories.ON_PRINTLN).endswith("/src/fmt/print.go")
    assert editor.end()[0] == 0


def test_tour(editor):
    answers = stories.tour(editor)
    (pulled,) = answers["diagnostic"]["result"]["items"]
    assert "wrong type" in pulled["message"]
    assert answers["published"] == [pulled["message"]]
    assert len(answers["references"]["result"]) == 2


def test_cancelled(editor):
    editor.initialize()
    editor.notify("initialized", {})
    editor.open()
    # gopls is still waiting for its settings, so the cancellation overtakes the hover.
    abandoned = editor.start("textDocument/hover", editor.at(stories.ON_GREETING))
    editor.notify("$/cancelRequest", {"id": abandoned})
    assert editor.response(abandoned)["error"]["code"] == -32800
    assert "func count() int" in editor.hover_text(stories.ON_COUNT)
    assert editor.end()[0] == 0


def test_version_then_session(double, tmp_path):
    root = stories.make_module(tmp_path)
    server = double("samples", root, lambda: toolchain.find("gopls", "v0.20.0"))
    assert subprocess.check_output([server, "version"]).startswith(
        b"golang.org/x/tools/gopls v0.20.0"
    )
    with stories.Editor([server], root, cwd=root) as editor:
        editor.begin().open()
        assert '"hello"' in editor.hover_text()
        assert editor.end()[0] == 0
