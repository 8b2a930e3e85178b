"""The sessions behind `relay serve`: one on the given root, or one on each of an MCP host's.

MCP has no pins, so it uses the resident relay's session wherever that suits its environment.
"""

# pathlib's tests raise on a name that is too long, or in a folder that is closed to us.
# ruff: noqa: PTH112, PTH113, PTH117
import contextlib
import os
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from relay.agents.checkouts import Sessions
from relay.agents.resident import ask
from relay.agents.resident.jobs import Forwarded, Job, StartGopls
from relay.agents.resident.session import Declined
from relay.agents.roots import in_go_project, is_too_wide, shared_root
from relay.base.budget import Cancel
from relay.base.errors import RelayError
from relay.base.model import Result
from relay.base.query import Query


class Roots:
    """`given` is the user's --root, which no host overrides."""

    def __init__(self, given: Path | None, cwd: Path, env: Mapping[str, str]) -> None:
        self.is_fixed = given is not None
        self.home = given or cwd
        self._env = env
        self._lock = threading.Lock()
        self._roots = [self.home]
        self._oracles: dict[Path, Sessions] = {}
        self._warming: dict[Path | None, threading.Thread] = {}

    def oracle(self, root: Path) -> Sessions:
        with self._lock:
            if root not in self._oracles:
                self._oracles[root] = Sessions(root, self._env)
            return self._oracles[root]

    def is_worth_loading(self, root: Path) -> bool:
        """Before any query: a host may well start its servers in `/` or the home folder."""
        return self.is_fixed or in_go_project(root)

    def adopt(self, offered: Sequence[Path]) -> None:
        """Serve these folders from now on; with none, the working directory again."""
        roots = [root.resolve() for root in offered if os.path.isdir(root)]
        with self._lock:
            self._roots = roots or [self.home]
            left = [self._oracles.pop(r) for r in list(self._oracles) if r not in self._roots]
        first = next(filter(self.is_worth_loading, self._roots), None)

        def change_over() -> None:
            for oracle in left:
                oracle.close()
            if first:
                self.warm(first)

        changing = threading.Thread(target=change_over, daemon=True)
        changing.start()
        self._warming = {first: changing}

    def warm(self, root: Path) -> None:
        with contextlib.suppress(RelayError):  # each call will report it
            try:
                self._of_resident(root, StartGopls(), Cancel())
            except Declined:
                self.oracle(root).home.start()

    def call(self, query: Query, cancel: Cancel) -> Result:
        root = choose(self._roots, query.writes[0].file)
        if not self.is_worth_loading(root) and is_too_wide(str(root)):
            raise RelayError(
                "workspace-unloadable",
                f"the server's folder is {root}, which is no Go project; "
                "add --root and the project's folder to its args, or open that folder in the host",
            )
        try:
            # It yields, so as to take the session from no other client.
            return self._of_resident(root, Forwarded(query, root, yields=True), cancel)
        except Declined:
            if warming := self._warming.get(root):
                warming.join()  # so that gopls hears the same, whichever thread was quicker
            return self.oracle(root).call(query, cancel)

    def _of_resident(self, root: Path, job: Job[Result], cancel: Cancel) -> Result:
        shared = Path(shared_root(str(root)))
        return ask.of_resident(self._env, shared, job, cancel)

    def close(self) -> None:
        for oracle in list(self._oracles.values()):
            oracle.close()


def choose(roots: Sequence[Path], file: str) -> Path:
    """The root that a call is about: the one that holds its file, or else the file's folder."""
    if len(roots) == 1 or "\0" in file:
        return roots[0]
    if os.path.isabs(file):
        holders = [root for root in roots if Path(os.path.realpath(file)).is_relative_to(root)]
        return min(holders, key=lambda root: len(root.parts), default=roots[0])
    likely = [root for root in roots if in_go_project(root)]
    holders = (
        [root for root in roots if os.path.isfile(root / file)]
        or [root for root in likely or roots if os.path.isdir((root / file).parent)]
        or likely
        or list(roots)
    )
    if len(holders) > 1:
        # To pick one could clear an edit against the wrong project.
        raise RelayError(
            "protocol",
            f"{file[:200]} could be in {' or '.join(map(str, holders))}; give its absolute path",
        )
    return holders[0]
