"""What is broken in the tree, and how much of that is the turn's doing."""

import contextlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import cast

from relay.agents.resident.session import Seat
from relay.agents.turn import triage
from relay.agents.turn.store import Store, Turn, differing
from relay.base.errors import RelayError
from relay.base.model import Diagnostic, Finding, Position, Skip, Verdict
from relay.base.query import Query, Write

_TRIES = 3
_THE_TREE = Query("validate", (Write("."),))


@dataclass(frozen=True)
class Account:
    seat: Seat
    store: Store
    turn: Turn

    def judge(self, query: Query) -> Verdict:
        """With no fixes."""
        return cast(Verdict, self.seat.ask("validate", replace(query, mend=frozenset()), "hook"))

    def mended(self, errors: Sequence[Diagnostic], query: Query = _THE_TREE) -> list[Diagnostic]:
        """Some errors of an earlier answer to that query, with their fixes."""
        found = {}
        if files := frozenset(d.file for d in errors if d.is_error and not (d.fix or d.is_syntax)):
            with contextlib.suppress(RelayError):
                verdict = cast(Verdict, self.seat.call(replace(query, mend=files)))
                found = {d.identity: d for d in verdict.problems}
        return [found.get(d.identity, d) for d in errors]

    def standing(self, *overlays: Write) -> Verdict:
        """All errors, with new findings and a workspace that does not load among them."""
        try:
            verdict = self.judge(Query("validate", (Write("."), *overlays)))
        except RelayError as error:
            if error.kind != "workspace-unloadable":
                raise
            top = Position(1, 0)
            fault = Diagnostic("go.mod", top, top, "error", "workspace", "", error.detail, "")
            return Verdict(".", [fault], [Skip("types", error.detail, vital=True)])
        findings = (as_error(finding) for finding in verdict.findings if not finding.baselined)
        return replace(verdict, problems=[*verdict.problems, *findings])

    def at_start(self) -> Sequence[Diagnostic]:
        """Where files have been written since, gopls is shown them as they were."""
        store, start = self.store, self.turn.start
        path = store.path(self.turn.name, "old")
        for _ in range(_TRIES):
            if (known := store.load(path)) is not None:
                return cast(Sequence[Diagnostic], known)
            now = store.state(start)
            written = differing(start, now)
            then = (
                Write(file, store.text(start, file), None, file not in start) for file in written
            )
            found = self.standing(*then).problems
            if store.state(now) == now:
                store.save(path, found)
                return found
        raise RelayError("timeout", "files keep changing on disk; wait until they are written")

    def own(self, now: Verdict) -> dict[triage.Key, Diagnostic]:
        is_new = is_on_new_line(lambda file: self.store.text(self.turn.start, file))
        old = self.at_start() if now.problems else []
        return triage.keyed(triage.new_since(old, now.problems, lambda d: not is_new(d)))


def is_on_new_line(
    earlier: Callable[[str], str | None], among: Collection[str] | None = None
) -> Callable[[Diagnostic], bool]:
    """Whether a problem stands on a line that the earlier text of its file lacks."""

    @cache
    def lines(file: str) -> set[str]:
        return {line[:200].strip() for line in (earlier(file) or "").split("\n")}

    def is_new(d: Diagnostic) -> bool:
        return (among is None or d.file in among) and d.source_line.strip() not in lines(d.file)

    return is_new


def as_error(found: Finding) -> Diagnostic:
    at, message = Position(found.line, 0), f"{found.rule}: {found.problem}"
    error = Diagnostic(
        found.file, at, at, "error", "discipline", found.rule, message, found.key.code
    )
    return replace(error, fix=found.fix)
