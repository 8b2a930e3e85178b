"""The state on disk, where all resident relays share it, and where it outlasts each of them."""

import contextlib
import functools
import pickle
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from relay.agents.hook import marks
from relay.agents.resident import place
from relay.agents.resident.session import SharedSession
from relay.agents.turn import authors
from relay.agents.turn.copies import MOST_BYTES, Copies, Index
from relay.agents.turn.snapshot import Snapshot
from relay.agents.turn.state import Agent, AgentId, Checkout, State
from relay.base.files import replace_file
from relay.base.model import Verdict

# It rises whenever a class that is stored changes. What another format has left counts as lost.
_FORMAT = 1
_KEPT_SECONDS = 2 * 86400
_POLL_SECONDS = 0.002
_OF_A_CHECKOUT = (".checkout", ".index", ".errors")


class Store:
    def __init__(self, env: Mapping[str, str]) -> None:
        self._env, self._folder = env, Path(marks.folder(env, create=True))
        self.copies = Copies(self._folder / "copies")

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Held to look, load and save; never while gopls or go is asked."""
        self._folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self._folder / "lock").acquire(poll_interval=_POLL_SECONDS):
            self.copies = Copies(self._folder / "copies")  # others may have added some meanwhile
            yield

    def agents(self, session: str) -> dict[AgentId, Agent]:
        return _load(Path(marks.session_file(session, self._env))) or {}

    def load(self, session: str, roots: Iterable[str] = ()) -> State:
        """A session's agents, with their checkouts and these."""
        agents = self.agents(session)
        wanted = {*roots, *(root for agent in agents.values() for root in agent.roots)}
        found = ((root, _load(self._path(root, "checkout"))) for root in wanted)
        return State(agents, {root: checkout for root, checkout in found if checkout})

    def save(self, session: str, old: State, new: State) -> None:
        for root, checkout in new.checkouts.items():
            if checkout is not old.checkouts.get(root):
                _save(self._path(root, "checkout"), checkout)
        path = Path(marks.session_file(session, self._env))
        if not new.agents:
            path.unlink(missing_ok=True)
        elif new.agents is not old.agents:
            main = new.agents.get(AgentId(session)) or next(iter(new.agents.values()))
            _save(path, dict(new.agents), headline=main.here)

    def look(
        self,
        root: str,
        session: SharedSession,
        *,
        thorough: bool = False,
        with_data: bool = False,
        named: Iterable[str] = (),
    ) -> Snapshot:
        """The checkout as it is now. The session's watcher can tell that no source has changed.

        `named` are the files that a tool is to write.
        """
        is_quiet = str(session.root) == root and session.is_quiet()
        last: Index = _load(path := self._path(root, "index")) or Index()
        vendored = last.vendored.union(file for file in named if "/vendor/" in f"/{file}")
        wanted = replace(last, has_data=last.has_data or with_data, vendored=vendored)
        if is_quiet and last.files.digests and wanted == last and not (thorough or last.has_data):
            return last.files
        index = self.copies.look(root, wanted, self._env, thorough=thorough)
        if index.files is not last.files or index != last:
            _save(path, index)
        return index.files

    def verdict(self, root: str, files: Snapshot) -> Verdict | None:
        found: Verdict | None = _load(self._path(root, f"{files.key:x}.errors"))
        return found

    def keep_verdict(self, root: str, files: Snapshot, verdict: Verdict) -> None:
        with contextlib.suppress(FileNotFoundError):
            _save(self._path(root, f"{files.key:x}.errors"), verdict)

    def tidy(self) -> None:
        """Forget the sessions that have long been quiet, and all that no other session needs."""
        for path in self._folder.iterdir():
            is_own = path.suffix in _OF_A_CHECKOUT or path.name in ("copies", "lock")
            with contextlib.suppress(OSError):
                if not is_own and path.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    shutil.rmtree(path) if path.is_dir() else path.unlink()
        is_crowded = sum(self.copies.sizes.values()) > MOST_BYTES // 2
        agents = functools.cache(self.agents)
        needed: set[str | None] = set()
        kept: set[str] = set()
        for path in self._folder.glob("*.checkout"):
            known: Checkout = _load(path) or Checkout(Snapshot())
            gone = [name for name in known.visits if name not in agents(name.session)]
            checkout = functools.reduce(authors.without, gone, known)
            is_idle = not checkout.log and all(v.position is None for v in checkout.visits.values())
            if not checkout.visits or (is_idle and is_crowded):
                continue
            if gone:
                _save(path, checkout)
            index: Index = _load(path.with_suffix(".index")) or Index()
            needed.update(checkout.files.digests.values(), index.files.digests.values())
            needed.update(digest for c in checkout.log for digest in (c.before, c.after))
            verdicts = "*" if checkout.log else f"{checkout.files.key:x}"
            kept.update(each.name for each in self._folder.glob(f"{path.stem}.{verdicts}.errors"))
            kept.update([path.name, path.with_suffix(".index").name])
        for path in self._folder.iterdir():
            if path.suffix in _OF_A_CHECKOUT and path.name not in kept:
                path.unlink(missing_ok=True)
        self.copies.keep_only(set(filter(None, needed)))

    def _path(self, root: str, kind: str) -> Path:
        return self._folder / f"{place.short_name(root)}.{kind}"


def _load(path: Path) -> Any:
    """None if it is gone, or damaged, or of another format."""
    with contextlib.suppress(Exception):
        version, value = pickle.loads(path.read_bytes().partition(b"\0")[2])
        return value if version == _FORMAT else None
    return None


def _save(path: Path, value: object, headline: str = "") -> None:
    """The hook's small client reads the headline alone."""
    replace_file(
        path, headline.encode(errors="surrogatepass") + b"\0" + pickle.dumps((_FORMAT, value))
    )
