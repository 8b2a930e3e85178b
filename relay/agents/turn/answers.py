"""Finding out what the pure code asks. Each question is answered in the session of its root."""

import contextlib
import functools
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

from filelock import FileLock, Timeout

from relay.agents.hook.queries import query_for
from relay.agents.resident import place
from relay.agents.resident.jobs import Ask, RequestContext
from relay.agents.resident.session import Declined
from relay.agents.turn import floor, questions, triage
from relay.agents.turn.questions import LostError, Question, Undo
from relay.agents.turn.snapshot import NO_COPY, Snapshot, is_input
from relay.agents.turn.store import Store
from relay.base import repository
from relay.base.budget import Budget, Cancel
from relay.base.errors import CancelledError, RelayError
from relay.base.model import Diagnostic, Overlays, Position, Skip, Verdict
from relay.base.query import Query, Write
from relay.base.settings import Settings
from relay.go.source import Import
from relay.oracle.confirmation import Confirmation, ConfirmRequest, Effort

_TRIES = 3
_LOOK_SECONDS = 0.25
_THE_TREE = Query("validate", (Write("."),), confirm=False)


@dataclass(frozen=True)
class FindAnswer:
    question: Question[Any]
    began: float  # when the event came, by `time.monotonic`

    def run(self, context: RequestContext) -> Any:
        """The answer, or the error that it met."""
        try:
            return _Answerer(context, Store(context.env), self.began).answer(self.question)
        except (RelayError, LostError) as error:
            return error


@dataclass(frozen=True)
class StartLater:
    """Only a resident relay does it."""

    work: Question[None]

    def run(self, context: RequestContext) -> None:
        context.later(_Unheard(self.work))


@dataclass(frozen=True)
class _Unheard:
    work: Question[None]

    def run(self, context: RequestContext) -> None:
        # Whoever needs the answer meets the same failure, and says it.
        with contextlib.suppress(CancelledError, Declined, OSError):
            FindAnswer(self.work, began=0.0).run(context)


@dataclass(frozen=True)
class _Answerer:
    context: RequestContext
    store: Store
    began: float

    @functools.singledispatchmethod
    def answer(self, question: Question[Any]) -> Any:
        raise NotImplementedError(question)

    @answer.register
    def _errors(self, question: questions.Errors) -> Verdict:
        """Where the disk has moved on, gopls is shown the files as they were."""
        root, files = question.root, question.files
        if question.is_past and (known := self.store.verdict(root, files)):
            return known
        now = self._look(root)
        for _ in range(_TRIES):
            differences = now.differences(files.digests)
            then = {f: d for f, d in differences.items() if is_input(f) and d != NO_COPY}
            verdict = self._standing(
                Write(file, digest and self.store.copies.text(digest), delete=digest is None)
                for file, digest in then.items()
            )
            earlier, now = now, self._look(root)
            if all(f in then or not is_input(f) for f in now.differences(earlier.digests)):
                self.store.keep_verdict(root, files, verdict)
                return verdict
        raise RelayError("timeout", "files keep changing on disk; wait until they are written")

    def _look(self, root: str) -> Snapshot:
        with self.store.locked():
            return self.store.look(root, self.context.session)

    def _standing(self, overlays: Iterator[Write]) -> Verdict:
        """With new findings, and a workspace that does not load, among the errors."""
        try:
            verdict = self._judge(replace(_THE_TREE, writes=(Write("."), *overlays)))
        except RelayError as error:
            if error.kind != "workspace-unloadable":
                raise
            top = Position(1, 0)
            fault = Diagnostic("go.mod", top, top, "error", "workspace", "", error.detail, "")
            return Verdict(".", [fault], [Skip("types", error.detail, vital=True)])
        findings = (triage.as_error(each) for each in verdict.findings if not each.baselined)
        # That go has not been asked is no news here: it is asked ahead, and at the stop.
        skipped = [skip for skip in verdict.skipped if skip.vital or skip.check != "confirm"]
        return Verdict(".", [*verdict.problems, *findings], skipped)

    def _judge(self, query: Query) -> Verdict:
        """With no fixes."""
        job = Ask("validate", replace(query, fixes_for=frozenset()), "hook")
        return cast(Verdict, job.run(self.context))

    @answer.register
    def _file_problems(self, question: questions.FileProblems) -> Sequence[Diagnostic]:
        if repository.nested_checkout(str(Path(question.root, question.file)), question.root):
            return []  # that checkout answers for it
        query = Query("validate", (Write(question.file),), impact=False, confirm=False)
        return self._judge(query).problems

    @answer.register
    def _proposal(self, question: questions.Proposal) -> Query | None:
        return query_for(question.writes, Path(question.root), dict(question.overlays))

    @answer.register
    def _judged(self, question: questions.Judged) -> Verdict:
        return self._judge(question.query)

    @answer.register
    def _fixes(self, question: questions.Fixes) -> list[Diagnostic]:
        errors, found = question.errors, {}
        if files := frozenset(d.file for d in errors if d.is_error and not (d.fix or d.is_syntax)):
            with contextlib.suppress(RelayError):
                verdict = self.context.call(replace(question.query or _THE_TREE, fixes_for=files))
                found = {d.identity: d for d in cast(Verdict, verdict).problems}
        return [found.get(d.identity, d) for d in errors]

    @answer.register
    def _imports(self, question: questions.Imports) -> Sequence[Import]:
        with self.context.session.used(self.context.env, yields=False) as oracle:
            return oracle.imports(question.file, self.store.copies.text(question.digest))

    @answer.register
    def _confirmed(self, question: questions.Confirmed) -> Confirmation:
        context = self.context
        if not (question.waits or context.session.confirmations):
            return Confirmation()
        earlier = self._overlays(question.undo)
        if question.waits:
            request = ConfirmRequest(lambda: earlier, only=question.only)
            budget = Settings.read(context.env).budget("stop", context.cancel)
            budget = replace(budget, ends=self.began + budget.seconds)
        else:
            request = ConfirmRequest(lambda: earlier, Effort.KNOWN)
            budget = Budget.start("", 0.0, context.cancel)
        with context.session.used(context.env, yields=False) as oracle:
            return oracle.confirm(request, budget)

    def _overlays(self, undo: Undo) -> Overlays:
        """Of a file that is no source, a build can tell only that it was there."""
        paths, found = self.context.session.root, dict[str, str | None]()
        for file, digest in undo:
            if digest is None:
                found[file] = None
            elif is_input(file) and digest != NO_COPY:
                found[file] = self.store.copies.text(digest)
            elif not (paths / file).exists():
                found[file] = ""
        return found

    @answer.register
    def _floor(self, question: questions.Floor) -> questions.Violations:
        copies = self.store.copies
        earlier = {f: d if d is None else copies.data(d) for f, d in question.undo if d != NO_COPY}
        return floor.run(Path(question.root), earlier, self.context, self.began)

    @answer.register
    def _warm_up(self, job: questions.WarmUp) -> None:
        if not self._errors(questions.Errors(job.root, job.files, is_past=False)).problems:
            self._work_ahead(questions.WorkAhead(job.root, ()))

    @answer.register
    def _work_ahead(self, job: questions.WorkAhead) -> None:
        """It starts once edits pause, and gives up at the next one."""
        context = self.context
        if (pause := Settings.read(context.env).work_ahead) is None:
            return
        earlier = self._overlays(job.undo)
        # It is no user of the session, which others may take over meanwhile.
        with context.session.used(context.env, yields=True) as oracle:
            cancel = oracle.begin_work_ahead()
        _rest(pause, cancel)
        with _the_machine(context.env, cancel):
            endless = Budget.start("", threading.TIMEOUT_MAX / 1e4, cancel)
            oracle.confirm(ConfirmRequest(lambda: earlier, Effort.AHEAD), endless)


def _rest(seconds: float, cancel: Cancel) -> None:
    Budget.start("", seconds, cancel).wait(threading.Event())
    if cancel.requested:
        raise CancelledError


@contextlib.contextmanager
def _the_machine(env: Mapping[str, str], cancel: Cancel) -> Iterator[None]:
    """The resident relays of all projects take turns."""
    lock = FileLock(Path(place.folder(env, create=True), "ahead.lock"))
    while not lock.is_locked:
        try:
            lock.acquire(blocking=False)
        except Timeout:
            _rest(_LOOK_SECONDS, cancel)
    try:
        yield
    finally:
        lock.release()
