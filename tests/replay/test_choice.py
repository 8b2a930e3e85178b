"""A launch finds its recording by what its client says."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import unquote

import pytest

import replay
from replay._format.transcript import launch_path
from replay._play.shelf import cards_of
from replay._play.shim import install
from tests.replay import stories
from tests.replay.stories import BROKEN, COUNT, EDITED, MAIN, answer_to


@pytest.fixture
def among(tmp_path):
    """A shim over these samples, as launches 1, 2... `shared` makes it that of `replay run`."""

    def write(*samples, shared=False):
        first, rules = tmp_path / "t.jsonl", replay.Rules()
        files = [launch_path(first, number + 1) for number in range(len(samples))]
        for sample, file in zip(samples, files, strict=True):
            shutil.copy(stories.sample(sample), file)
        cards = cards_of(files, rules) if shared else None
        options = {"root": None, "record": None, "strict": False, "pace": None}
        return install(tmp_path / "bin" / "gopls", first, rules=rules, shared=cards, **options)

    return write


def other_hover(lines):
    answer_to(lines, "textDocument/hover")["message"]["result"]["contents"]["value"] = "other"


STORIES = {
    one.__name__: one for one in (stories.hover_and_edit, stories.break_and_fix, stories.tour)
}


@pytest.mark.parametrize("name", STORIES)
def test_one_test_alone_sees_what_its_own_recording_shows(among, connect, serve, name):
    shim = among("version_then_session", *STORIES)
    assert STORIES[name](connect(shim.path)) == STORIES[name](serve(name))
    assert (shim.problems(), shim.notes(), len(shim.unused())) == ([], [], 3)


def test_tests_side_by_side(among, connect):
    shim = among(*STORIES)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda story: story(connect(shim.path)), [*STORIES.values()] * 2))
    assert (shim.launches(), shim.problems(), shim.unused()) == (6, [], [])


def test_arguments_come_first(among):
    shim = among("tour", "version_then_session")
    assert b"gopls v0.20.0" in subprocess.check_output([shim.path, "version"], input=b"")


@pytest.mark.parametrize("shared", [False, True])
def test_what_no_recording_has_is_never_answered(among, connect, shared):
    shim = among(*STORIES, shared=shared)
    editor = connect(shim.path).begin()
    editor.open(MAIN.replace("hello", "bye"))
    assert "error" in editor.hover()
    assert editor.end()[0] == 1 and '+const Greeting = "bye"' in shim.problems()[0]


def test_the_number_decides_between_recordings_that_disagree(among, connect, tmp_path):
    shim = among("hover_and_edit", stories.spoiled("hover_and_edit", tmp_path, other_hover))
    seen = [stories.hover_and_edit(connect(shim.path))["before"] for _ in range(2)]
    assert "hello" in seen[0] and seen[1] == "other"
    assert shim.problems() == []
    assert shim.notes()[1].startswith("launch 2: t.2.jsonl and t.jsonl both fit, and disagree")


def test_a_recording_that_was_ruled_out_is_no_rival(among, connect, tmp_path):
    def other_client(lines):
        other_hover(lines)
        lines[1]["message"]["params"]["capabilities"] = {}

    shim = among(stories.spoiled("hover_and_edit", tmp_path, other_client), "hover_and_edit")
    assert "hello" in stories.hover_and_edit(connect(shim.path))["before"]
    assert shim.notes() == []


def test_a_client_that_waits_for_what_only_another_recording_says(among, connect, tmp_path):
    def silent(lines):
        lines[:] = [line for line in lines if "$/progress" not in str(line)]

    shim = among(stories.spoiled("tour", tmp_path, silent), "hover_and_edit")
    assert stories.hover_and_edit(connect(shim.path))["status"] == 0


def test_tests_that_share_a_server_may_come_in_any_order(among, connect):
    shim = among("break_and_fix", "hover_and_edit", shared=True)
    editor = connect(shim.path).begin()
    editor.open(EDITED)
    assert "héllo" in editor.hover_text()
    editor.change(MAIN)
    assert '"hello"' in editor.hover_text()
    editor.open(COUNT, (editor.root / "count+é.go").as_uri())
    for text, found in [(BROKEN, ["undefined: missing"]), (MAIN, [])] * 2:
        editor.change(text)
        assert editor.diagnose() == found
    assert editor.end()[0] == 0 and shim.problems() == []


def test_a_shared_server_names_a_document_by_the_clients_version_even_0(among, connect):
    editor = connect(among("break_and_fix", "hover_and_edit", shared=True).path).begin()
    editor.open(EDITED)
    editor.open(COUNT, (editor.root / "count+é.go").as_uri())
    editor.version = -1
    editor.change(BROKEN)
    assert editor.diagnose() == ["undefined: missing"]
    assert editor.published[unquote(editor.uri)]["version"] == editor.version == 0


def test_a_transcript_that_changes_under_its_shim_is_read_again(among, connect, tmp_path):
    shim = among("tour", "tour")
    shutil.copy(stories.sample("hover_and_edit"), tmp_path / "t.2.jsonl")
    assert stories.hover_and_edit(connect(shim.path))["status"] == 0


@pytest.mark.parametrize(("on_disk", "answered"), [(COUNT, True), (COUNT + "\n", False)])
def test_a_saved_document_that_another_test_left_open(among, connect, root, on_disk, answered):
    stories.make_module(root)
    (root / "count+é.go").write_bytes(on_disk.encode())
    editor = connect(among("standard_library", "break_and_fix", shared=True).path).begin()
    editor.open(BROKEN)
    command = {"command": "gopls.diagnose_files", "arguments": [{"Files": [editor.uri]}]}
    assert ("error" not in editor.ask("workspace/executeCommand", command)) == answered
    assert ("undefined: missing" in str(editor.published)) == answered


def test_a_request_about_a_document_needs_it_open_though_it_is_saved(among, connect, root):
    stories.make_module(root)
    assert "error" in connect(among("hover_and_edit", shared=True).path).begin().hover()
