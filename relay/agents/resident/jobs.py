"""What a session can be asked to do, and the session as one client has it."""

import contextlib
import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn, Protocol, TypeVar

from relay.agents import checkouts, subfolder
from relay.agents.resident.session import Declined, SharedSession
from relay.agents.usage.log import measure
from relay.base.budget import Cancel
from relay.base.errors import CancelledError, RelayError
from relay.base.model import Result
from relay.base.query import Query

T = TypeVar("T")
Outcome = TypeVar("Outcome", covariant=True)


class Job(Protocol[Outcome]):
    """A frozen record of a request. Its fields travel to the process that has the session."""

    def run(self, context: "RequestContext") -> Outcome: ...


def _nowhere(root: Path, _: object) -> NoReturn:
    raise RelayError("protocol", f"{root} is another checkout; give it as --root")


@dataclass(frozen=True)
class RequestContext:
    """The session as one client has it."""

    session: SharedSession
    env: Mapping[str, str]
    cancel: Cancel = field(default_factory=Cancel)
    # Takes a job to be done after the answer, if the session outlives that.
    later: Callable[[Job[None]], object] = lambda _: None
    # Whether the client still waits. If so, it now does until the answer comes.
    is_awaited: Callable[[], bool] = lambda: True
    # Does a job in the session of another root.
    elsewhere: Callable[[Path, Job[Any]], Any] = _nowhere

    def at(self, root: Path, job: Job[T]) -> T:
        result: T = job.run(self) if root == self.session.root else self.elsewhere(root, job)
        return result

    def call(self, query: Query, folder: Path | None = None, *, yields: bool = False) -> Result:
        """Files go by their names in `folder`, which lies in the session's root."""
        root = self.session.root
        folder = folder or root
        if other := checkouts.detour(root, folder, query, functools.partial(self._uses, yields)):
            return self.at(other.project, Forwarded(other.query, other.folder, yields=yields))
        ask = functools.partial(self.session.call, env=self.env, cancel=self.cancel, yields=yields)
        return subfolder.call(ask, root, folder, query)

    def _uses(self, yields: bool, path: str) -> bool:
        with self.session.used(self.env, yields=yields) as oracle:
            return oracle.uses(path)


@dataclass(frozen=True)
class Ask:
    """A query that counts in the usage figures. `params` is a `Query`, or the protocol's."""

    op: str
    params: object
    transport: str
    folder: Path | None = None

    def run(self, context: RequestContext) -> Result:
        call = functools.partial(context.call, folder=self.folder)
        return measure(call, self.op, self.params, self.transport, context.env)


@dataclass(frozen=True)
class Forwarded:
    """A query that the MCP server, or the session of another checkout, has passed on."""

    query: Query
    folder: Path
    yields: bool

    def run(self, context: RequestContext) -> Result:
        return context.call(self.query, self.folder, yields=self.yields)


@dataclass(frozen=True)
class StartGopls:
    def run(self, context: RequestContext) -> None:
        context.session.await_room(context.env)
        with context.session.used(context.env, yields=True) as oracle:
            oracle.start()


@dataclass(frozen=True)
class Preload:
    """Only where gopls runs already. A query about such a file meets the same failure."""

    files: Sequence[str]

    def run(self, context: RequestContext) -> None:
        for file in self.files if context.session.gopls_pid else ():
            with (
                contextlib.suppress(RelayError, CancelledError, Declined),
                context.session.used(context.env, yields=True) as oracle,
            ):
                oracle.preload(file)
