"""The index of the disk, with events and without."""

import contextlib
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relay.go.events import remote_mounts
from relay.go.watcher import Happened, Watcher
from tests.support.scenarios import write_files

NAMES = st.sampled_from(["a.go", "b.go", "p", "q", "p/a.go", "q/a.go", "p/r", "p/r/a.go"])
STEPS = st.tuples(st.sampled_from(["write", "write", "remove", "rename"]), NAMES, NAMES)
on_linux = pytest.mark.parametrize("events", [True] if sys.platform == "linux" else [])


@contextlib.contextmanager
def watching(root, events):
    with contextlib.closing(Watcher(use_events=events)) as watcher:
        watcher.cover([str(root)], [])
        yield watcher


def contents(root):
    return {str(path): path.read_bytes() for path in root.rglob("*.go") if path.is_file()}


@pytest.mark.parametrize("events", [True, False])
@given(st.lists(st.lists(STEPS, max_size=4), max_size=5))
def test_every_completed_change_is_in_the_next_poll(events, batches):
    with tempfile.TemporaryDirectory() as folder, watching(root := Path(folder), events) as watcher:
        writes = 0
        for batch in batches:
            before = contents(root)
            for action, name, other in batch:
                writes += 1
                with contextlib.suppress(OSError):
                    if action == "write":
                        file = name if name.endswith(".go") else f"{name}/b.go"
                        write_files(root, {file: f"{writes:03}"})
                    elif action == "rename":
                        (root / name).rename(root / other)
                    elif (root / name).is_dir():
                        shutil.rmtree(root / name)
                    else:
                        (root / name).unlink()
            after, changes = contents(root), watcher.poll()
            assert set(watcher.files) == set(after)
            for path in before.keys() | after.keys():
                if before.get(path) != after.get(path):
                    assert (changes[path] is Happened.DELETED) == (path not in after)


@on_linux
def test_with_events_a_poll_looks_only_at_what_changed(tmp_path, monkeypatch, events):
    write_files(tmp_path, {f"p{n}/a.go": "" for n in range(50)})
    with watching(tmp_path, events) as watcher:
        write_files(tmp_path, {"p7/a.go": "new"})
        looked, lstat = [], os.lstat
        monkeypatch.setattr(os, "lstat", lambda path: looked.append(path) or lstat(path))
        assert watcher.poll() == {str(tmp_path / "p7/a.go"): Happened.CHANGED}
    assert set(looked) == {str(tmp_path), str(tmp_path / "p7/a.go")}


@on_linux
def test_a_write_behind_an_overflowed_queue_is_seen(tmp_path, events):
    write_files(tmp_path, {"a.go": "old", "x.log": "", "y.log": ""})
    room = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    with watching(tmp_path, events) as watcher:
        for number in range(room + 2):
            os.utime(tmp_path / ("x.log", "y.log")[number % 2])
        write_files(tmp_path, {"a.go": "newer"})
        assert watcher.poll() == {str(tmp_path / "a.go"): Happened.CHANGED}


@pytest.mark.parametrize("events", [True, False])
def test_a_root_that_is_replaced_whole(tmp_path, events):
    write_files(tmp_path, {"root/a.go": "", "other/b.go": ""})
    root = tmp_path / "root"
    with watching(root, events) as watcher:
        root.rename(tmp_path / "old")
        (tmp_path / "other").rename(root)
        assert watcher.poll() == {
            str(root / "a.go"): Happened.DELETED,
            str(root / "b.go"): Happened.CREATED,
        }


def test_a_file_that_comes_after_a_poll_makes_the_tree_unsteady(tmp_path):
    with contextlib.closing(Watcher()) as watcher:
        watcher.cover([str(tmp_path)], [])
        (tmp_path / "notes.txt").touch()
        assert watcher.is_steady(None)
        (tmp_path / "a.go").touch()
        assert not watcher.is_steady(None)


def test_mounts_that_raise_no_events():
    table = "/dev/vda / ext4 rw 0 0\nhost:/x /mnt/my\\040share nfs4 rw 0 0\nC: /mnt/c 9p rw 0 0\n"
    assert remote_mounts(table) == ("/mnt/my share/", "/mnt/c/")
