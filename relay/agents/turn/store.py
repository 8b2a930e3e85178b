"""Turns on disk, where they outlive the resident relay.

A state of the tree is the name of a copy for each input of the build. To note one takes no gopls,
and copies only the files that no turn has seen.
"""

import contextlib
import os
import pickle
import secrets
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from relay.agents.hook import marks
from relay.agents.resident import identity, place
from relay.agents.resident.launch import locked
from relay.agents.roots import is_source
from relay.agents.turn.triage import Key, Memory
from relay.base.limits import LARGEST_INPUT
from relay.go.paths import BUILD_FILES, Paths
from relay.go.text import decode

# file -> the name of its copy
State = Mapping[str, str]

_KEPT_SECONDS = 2 * 86400
# A copy is made before the turn that needs it is saved.
_GRACE_SECONDS = 3600


@dataclass
class Turn:
    start: State
    seen: State  # the tree at the last event
    name: str = field(default_factory=lambda: secrets.token_hex(8))
    mark: object = None  # the watcher's, from before `seen`
    memory: Memory = field(default_factory=Memory)
    # The files that it has edited, and of which vet's warnings have yet to be asked for.
    unvetted: set[str] = field(default_factory=set)
    # The edited files of an event whose answer came too late, which the next one answers for.
    unanswered: Sequence[str] | None = None
    confirmations: int = 0  # the session's count of go's results, when they were last looked at


@dataclass
class Batch:
    """The tool calls. Apart from the turn, so that none waits for an earlier one's judgement."""

    # Before the first tool call and after the stop, a prompt begins a new turn.
    is_idle: bool = True
    # The calls that have been announced and not made; and what they write.
    announced: set[str] = field(default_factory=set)
    overlays: dict[str, str | None] = field(default_factory=dict)
    is_announcing: bool = False
    refused: set[Key] = field(default_factory=set)


class Store:
    """The turns of one root."""

    def __init__(self, root: Path, env: Mapping[str, str]) -> None:
        self.paths = Paths(root)
        self._folder = Path(marks.folder(env, create=True), place.short_name(str(root)) + ".root")
        self._copies = self._folder / "copies"
        self._copies.mkdir(parents=True, exist_ok=True)

    def path(self, name: str, kind: str) -> Path:
        return self._folder / f"{place.short_name(name)}.{kind}"

    @contextlib.contextmanager
    def batch(self, session: str) -> Iterator[Batch]:
        path = self.path(session, "batch")
        with locked(path.with_suffix(".batchlock")):
            batch = self.load(path) or Batch()
            try:
                yield batch
            finally:
                self.save(path, batch)

    def load(self, path: Path) -> Any:
        """None if it is gone, or damaged, or another version's."""
        with contextlib.suppress(Exception):
            return pickle.loads(path.read_bytes())
        return None

    def save(self, path: Path, value: object) -> None:
        draft = path.with_suffix(f".{secrets.token_hex(4)}")
        draft.write_bytes(pickle.dumps(value))
        draft.replace(path)

    def state(self, known: State) -> State:
        """The tree as it is now. The copies of a `known` state are not looked for."""
        return self.look(known)[0]

    def look(self, known: State) -> tuple[State, frozenset[str]]:
        """As `state`, and the names of all other files, which a package may embed."""
        found, others = {}, []
        for folder, inner, names in os.walk(self.paths.root):
            # A package may embed or import what is in testdata.
            inner[:] = (name for name in inner if is_source(name) or name == "testdata")
            for path in (folder + os.sep + name for name in names):
                file = self.paths.name(path)
                if not file.endswith(BUILD_FILES):
                    others.append(file)
                    continue
                copy = place.short_name(f"{file}{identity.stamp(path)}")
                if known.get(file) == copy or self._keep(Path(path), self._copies / copy):
                    found[file] = copy
        return found, frozenset(others)

    def text(self, state: State, file: str) -> str | None:
        return decode((self._copies / state[file]).read_bytes()) if file in state else None

    def tidy(self) -> None:
        """Forget sessions and roots that have long been quiet, and copies that none needs."""
        turns = filter(None, map(self.load, self._folder.glob("*.turn")))
        needed = {copy for turn in turns for copy in (*turn.start.values(), *turn.seen.values())}
        now = time.time()
        for folder in (self._copies, self._folder, self._folder.parent):
            kept = _GRACE_SECONDS if folder == self._copies else _KEPT_SECONDS
            for path in (p for p in folder.iterdir() if p.name not in needed and p != self._copies):
                with contextlib.suppress(OSError):
                    if path.stat().st_mtime < now - kept:
                        shutil.rmtree(path) if path.is_dir() else path.unlink()

    def _keep(self, path: Path, copy: Path) -> bool:
        if not copy.exists():
            try:
                if not path.is_file() or path.stat().st_size > LARGEST_INPUT:
                    return False
                data = path.read_bytes()
            except OSError:
                return False
            draft = copy.with_suffix(f".{secrets.token_hex(4)}")
            draft.write_bytes(data)
            draft.replace(copy)
        return True


def differing(one: State, other: State) -> list[str]:
    return sorted({file for file, _ in one.items() ^ other.items()})
