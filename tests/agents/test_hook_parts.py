"""From a host's event to the change that is judged, and the root under which it is."""

import difflib
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relay.agents.hook import events, patches, report
from relay.agents.hook.queries import query_for
from relay.agents.roots import is_test_data, project_of
from relay.cli.conform import root_above
from tests.support.scenarios import write_files


def change(root, tool, **tool_input):
    event = json.dumps({"tool_name": tool, "tool_input": tool_input}).encode()
    query = query_for(events.read(event, str(root)).writes, root)
    parts = [{k: v for k, v in vars(w).items() if v} for w in query.writes] if query else []
    return query and parts[0] | {"with": parts[1:]}


def patched(text, body):
    patch = f"*** Begin Patch\n*** Update File: a.go\n{body}*** End Patch"
    (write,) = events.Event({"tool_name": "apply_patch", "tool_input": patch}, "/").writes
    return patches.apply(text, write.hunks, "a.go")


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("@@\n-\tx\n+\ty\n", "a\n\ty\nb\n\tx\n"),
        ("@@ b\n-\tx\n+\ty\n", "a\n\tx\nb\n\ty\n"),
        ("@@\n-\tx\n+\ty\n*** End of File\n", "a\n\tx\nb\n\ty\n"),
        ("-a\n+c\n", "c\n\tx\nb\n\tx\n"),
        ("@@\n-    x\n+\ty\n", "a\n\ty\nb\n\tx\n"),
        ("@@\n+c\n", "a\n\tx\nb\n\tx\nc\n"),
        ("@@\r\n-a\r\n+c\r\n", "c\n\tx\nb\n\tx\n"),
        ("@@\n b\n-\tx\n+\ty\n\n", "a\n\tx\nb\n\ty\n"),
    ],
)
def test_where_a_hunk_goes(body, wanted):
    assert patched("a\n\tx\nb\n\tx\n", body) == wanted


@given(st.lists(st.integers(0, 30), min_size=1, unique=True), st.lists(st.integers(0, 30)))
def test_the_hunks_of_a_diff_lead_to_its_new_text(old, new):
    old, new = ([f"line {n}\n" for n in numbers] for numbers in (old, new))
    diff = list(difflib.unified_diff(old, new))[2:]
    body = "".join("@@\n" if line.startswith("@@") else line for line in diff)
    assert patched("".join(old), body) == "".join(new)


@pytest.fixture
def root(tmp_path):
    write_files(tmp_path, {"go.mod": "module m\n", "p/a.go": "package p\r\n// x x\r\n"})
    return tmp_path.resolve()


def test_replace_all_on_a_file_with_crlf(root):
    found = change(
        root, "Edit", file_path="p/a.go", old_string="x", new_string="y", replace_all=True
    )
    assert found == {"file": "p/a.go", "content": "package p\n// y y\n", "with": []}


def test_an_edit_of_nothing_creates_a_file(root):
    found = change(root, "Edit", file_path="q/b.go", old_string="", new_string="package q\n")
    assert found == {"file": "q/b.go", "content": "package q\n", "with": []}


def test_a_move_is_a_write_and_a_deletion(root):
    patch = "*** Update File: p/a.go\n*** Move to: q/a.go\n@@\n-package p\n+package q\n"
    assert change(root, "apply_patch", input=patch) == {
        "file": "q/a.go",
        "content": "package q\n// x x\n",
        "with": [{"file": "p/a.go", "delete": True}],
    }


def test_a_deletion_is_judged_from_a_file_that_stays(root):
    deleted = [{"file": "p/a.go", "delete": True}]
    assert change(root, "Delete", file_path="p/a.go") == {"file": "go.mod", "with": deleted}
    write_files(root, {"p/b.go": "package p\n"})
    assert change(root, "Delete", file_path="p/a.go") == {"file": "p/b.go", "with": deleted}
    assert change(root, "Delete", file_path="p/none.go") is None


def test_another_kind_of_file_counts_only_where_it_may_be_embedded(root):
    patch = "*** Add File: p/b.go\n+{}\n*** Add File: p/t.txt\n+t\n"
    assert change(root, "apply_patch", input=patch.format("package p"))["with"] == []
    found = change(root, "apply_patch", input=patch.format("//go:embed t.txt"))
    assert found["with"] == [{"file": "p/t.txt", "content": "t\n"}]


@pytest.mark.parametrize(
    ("files", "wanted"),
    [
        (["r/m/go.mod"], "r/m"),
        (["r/m/go.mod", "r/go.work"], "r"),
        (["r/m/go.mod", "r/.git/HEAD"], "r"),
        (["r/m/go.mod", "r/.git/HEAD", "r/m/conform.toml"], "r/m"),
        (["r/m/go.mod", "r/m/.git/HEAD", "r/conform.toml"], "r/m"),
        (["r/m/go.mod", ".git/HEAD"], "r/m"),  # the home folder's dotfiles
        (["r/.git/HEAD"], None),
        (["r/m/go.mod", "r/.git"], "r/m"),  # empty
    ],
)
def test_the_root_of_a_file(tmp_path, monkeypatch, files, wanted):
    home = tmp_path.resolve()
    monkeypatch.setenv("HOME", str(home))
    write_files(home, dict.fromkeys(files, ""))
    assert project_of(str(home / "r/m/new/a.go")) == (wanted and str(home / wanted))


@pytest.mark.parametrize("marker", [{"w/r/.git/HEAD": "ref: main"}, {"w/r/.git": "gitdir: ../x"}])
def test_the_empty_git_folders_of_a_sandbox_move_no_root(tmp_path, marker):
    top = tmp_path.resolve()
    write_files(top, {"w/r/m/go.mod": "", "w/r/conform.toml": "", "w/alone/go.mod": ""} | marker)
    for folder in ("w", "w/r/m"):
        (top / folder / ".git").mkdir()
    assert project_of(str(top / "w/alone/a.go")) == str(top / "w/alone")
    assert project_of(str(top / "w/r/m/a.go")) == str(top / "w/r")
    assert root_above(top / "w/r/m") == top / "w/r"


def test_a_project_that_lies_in_test_data_is_still_judged():
    assert is_test_data("/r/p/testdata/m/a.go", "/r")
    assert not is_test_data("/r/p/testdata/m/a.go", "/r/p/testdata/m")


def test_long_words_are_cut_below_what_hosts_take_and_keep_their_last_line():
    words = report.HookAnswer(
        [report.Paragraph("errors", "x" * 50_000)], "Nothing was written"
    ).for_model
    assert len(words) < 10_000 and "(cut; " in words and "Nothing was written" in words


@pytest.mark.parametrize(
    ("tool", "given", "read"),
    [
        ("Read", {"file_path": "a.go"}, ["a.go"]),
        ("view", {"path": "README.md"}, []),
        ("Bash", {"command": "sed -n 1,80p 'a.go'; cat b/b.go"}, ["a.go", "b/b.go"]),
        ("Edit", {"file_path": "a.go", "old_string": "a", "new_string": "b"}, []),
    ],
)
def test_the_go_files_that_a_call_has_read(tmp_path, tool, given, read):
    event = {"hook_event_name": "PostToolUse", "tool_name": tool, "tool_input": given}
    found = events.read(json.dumps(event).encode(), str(tmp_path)).files_read
    assert list(map(Path, found)) == [tmp_path / file for file in read]
