"""A query that names a file of another checkout is answered by a session on that checkout."""

import dataclasses
import os
import threading
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from relay.agents import roots, subfolder
from relay.base import repository
from relay.base.budget import Cancel
from relay.base.model import Result
from relay.base.query import Query
from relay.discipline.advisor import Discipline
from relay.oracle.core import Core


@dataclasses.dataclass(frozen=True)
class Detour:
    project: Path
    # The answer names files from here.
    folder: Path
    # With its files named by their absolute paths.
    query: Query


def detour(root: Path, folder: Path, query: Query, uses: Callable[[str], bool]) -> Detour | None:
    """For a query about a checkout inside `root`, or about another worktree of its repository.

    The query names files from `folder`. `uses` says whether a build of `root` has the module of a
    path, as it may have a submodule.
    """
    if not query.writes or "\0" in query.writes[0].file:
        return None
    path = os.path.realpath(folder / query.writes[0].file)
    if Path(path).is_relative_to(root):
        top = repository.nested_checkout(path, str(root))
        if top is None or uses(path) or not Path(top).is_relative_to(folder):
            return None
    else:
        top = repository.checkout_of(path)
        is_other = top != repository.checkout_of(str(root))
        if not (top and is_other and repository.share_a_repository(top, str(root))):
            return None
    project = Path(roots.project_of(path) or top)
    if not project.is_relative_to(top):
        project = Path(top)
    writes = tuple(dataclasses.replace(w, file=str(folder / w.file)) for w in query.writes)
    named_from = folder if project.is_relative_to(folder) else project
    return Detour(project, named_from, dataclasses.replace(query, writes=writes))


class Sessions:
    """A session on a root, and one on each other checkout that a query has named."""

    def __init__(self, root: Path, env: Mapping[str, str]) -> None:
        self.home, self._env = Core(root, env, Discipline), env
        self._others: dict[Path, Core] = {}
        self._lock = threading.Lock()

    def call(self, query: Query, cancel: Cancel | None = None) -> Result:
        root = self.home.root
        if query.op in ("init", "shutdown"):
            self._close_others()
        if not (other := detour(root, root, query, self.home.uses)):
            return self.home.call(query, cancel)
        with self._lock:
            if other.project not in self._others:
                self._others[other.project] = Core(other.project, self._env, Discipline)
            ask = partial(self._others[other.project].call, cancel=cancel)
        return subfolder.call(ask, other.project, other.folder, other.query)

    def close(self) -> None:
        self._close_others()
        self.home.close()

    def _close_others(self) -> None:
        with self._lock:
            others, self._others = self._others, {}
        for core in others.values():
            core.close()
