"""What is broken in the tree, and how much of that is the turn's doing."""

import contextlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import cast

from relay.agents.resident.session import Seat
from relay.agents.turn import triage
from relay.agents.turn.confirming import Confirming
from relay.agents.turn.store import Store, Turn, differing
from relay.base.errors import RelayError
from relay.base.model import Diagnostic, Finding, Position, Skip, Verdict
from relay.base.query import Query, Write
from relay.go.paths import is_module_file
from relay.oracle.attribution import new_since

_TRIES = 3
_THE_TREE = Query("validate", (Write("."),), confirm=False)


@dataclass(frozen=True)
class Account:
    seat: Seat
    store: Store
    turn: Turn

    @property
    def go(self) -> Confirming:
        return Confirming(self.seat, self.store, self.turn)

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
            verdict = self.judge(replace(_THE_TREE, writes=(Write("."), *overlays)))
        except RelayError as error:
            if error.kind != "workspace-unloadable":
                raise
            top = Position(1, 0)
            fault = Diagnostic("go.mod", top, top, "error", "workspace", "", error.detail, "")
            return Verdict(".", [fault], [Skip("types", error.detail, vital=True)])
        findings = (as_error(finding) for finding in verdict.findings if not finding.baselined)
        # That go has not been asked is no news here: it is asked ahead, and at the stop.
        skipped = [skip for skip in verdict.skipped if skip.vital or skip.check != "confirm"]
        return replace(verdict, problems=[*verdict.problems, *findings], skipped=skipped)

    def at_start(self) -> Sequence[Diagnostic]:
        """Where files have been written since, gopls is shown them as they were."""
        path = self.store.path(self.turn.name, "old")
        if (known := self.store.load(path)) is None:
            known = self._as_it_was(but=lambda _: False)
            self.store.save(path, known)
        return cast(Sequence[Diagnostic], known)

    def own(self, now: Verdict) -> dict[triage.Key, Diagnostic]:
        old = self._old(now) if now.problems or self._began_unparsed() else []
        is_new = is_on_new_line(lambda file: self.store.text(self.turn.start, file))
        new = new_since(old, now.problems)
        may_be_old = [d for d in triage.hidden_by(old, new) if not is_new(d)]
        return triage.keyed(d for d in new if d not in may_be_old)

    def _began_unparsed(self) -> bool:
        return any(map(triage.hides, self.store.load(self.store.path(self.turn.name, "old")) or ()))

    def _old(self, now: Verdict) -> Sequence[Diagnostic]:
        """The errors of the start. Once one that hid others is repaired, those take its place: what
        the start has with the repaired files alone, on lines that were there."""
        old = self.at_start()
        hiding = {d.file for d in now.problems if triage.hides(d)}
        cured = [d for d in old if triage.hides(d) and d.file not in hiding]
        if cured:
            files = {d.file for d in cured}
            is_load = any(d.source == "workspace" for d in cured)
            shown = self._as_it_was(but=lambda f: f in files or (is_load and is_module_file(f)))
            is_new = is_on_new_line(lambda file: self.store.text(self.turn.start, file))
            kept = [d for d in old if d not in cured]
            uncovered = triage.hidden_by(cured, new_since(kept, shown))
            old = [*kept, *(d for d in uncovered if not is_new(d))]
            self.store.save(self.store.path(self.turn.name, "old"), old)
        return old

    def _as_it_was(self, but: Callable[[str], bool]) -> Sequence[Diagnostic]:
        """The errors of the turn's start, with some files as they are now."""
        store, start = self.store, self.turn.start
        for _ in range(_TRIES):
            now = store.state(start)
            then = (
                Write(file, store.text(start, file), delete=file not in start)
                for file in differing(start, now)
                if not but(file)
            )
            found = self.standing(*then).problems
            if store.state(now) == now:
                return found
        raise RelayError("timeout", "files keep changing on disk; wait until they are written")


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
