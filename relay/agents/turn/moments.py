"""What the hook does at each moment of a turn. It runs where the session is."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from relay.agents.hook import marks, report
from relay.agents.hook.events import Event
from relay.agents.hook.queries import query_for
from relay.agents.hook.report import Answer, Report
from relay.agents.resident.launch import locked
from relay.agents.resident.session import Seat
from relay.agents.turn import triage, words
from relay.agents.turn.account import Account, as_error, is_on_new_line
from relay.agents.turn.store import Store, Turn, differing
from relay.base.errors import RelayError
from relay.base.model import Diagnostic
from relay.base.query import Query, Write
from relay.go.paths import base_name, folder_of

_MOST_STOPS_REFUSED = 3
_MOST_FILES_VETTED = 3


@dataclass(frozen=True)
class Wishes:
    block: bool = False
    send_back: bool = True


def take(event: Event, wishes: Wishes, seat: Seat) -> Answer | None:
    """None for a tool's event in a session that has no turn."""
    store = Store(seat.session.root, seat.env)
    path = store.path(event.session, "turn")
    with locked(path.with_suffix(".lock")):
        turn: Turn | None = store.load(path)
        if turn is None and event.moment in ("before", "after"):
            return None
        is_lost = turn is None
        if turn is None or (event.moment == "start" and turn.is_idle):
            start = store.state({})
            turn = Turn(start, start, memory=triage.Memory(turn.memory.notes if turn else set()))
            store.save(path, turn)
            store.tidy()
            seat.later(lambda other: _Moment(other, store, turn).warm_up())
        moment = _Moment(seat, store, turn)
        try:
            if event.moment == "before":
                return moment.before(event, block=wishes.block)
            if event.moment == "after":
                return moment.after(event)
            marks.leave(event.session, str(seat.session.root), seat.env)
            if event.moment == "stop" and wishes.send_back:
                return moment.lost() if is_lost else moment.stop(event)
            turn.is_idle |= event.moment == "stop"
            return Answer()
        except FileNotFoundError:  # something has cleaned away a copy of the start
            return moment.lost() if event.moment == "stop" else None
        finally:
            store.save(path, turn)


class _Moment(Account):
    def warm_up(self) -> None:
        with contextlib.suppress(RelayError, OSError):  # whoever needs it will meet the same
            self.at_start()

    def before(self, event: Event, *, block: bool) -> Answer:
        turn = self.turn
        if not turn.is_announcing:
            turn.announced, turn.overlays = set(), {}
        turn.is_idle, turn.is_announcing = False, True
        # A write that cannot be foreseen is judged on disk, like any other.
        with contextlib.suppress(RelayError):
            query = query_for(event.writes, self.seat.session.root, turn.overlays)
            if block and query and (refusal := self._refusal(query)):
                return refusal
            # Claude Code has an event for the end of a batch, and Codex makes one call at a time.
            if event.dialect != "claude":
                turn.announced.add(event.call)
        return Answer()

    def after(self, event: Event) -> Answer:
        turn, memory = self.turn, self.turn.memory
        turn.is_idle = turn.is_announcing = False
        turn.announced = turn.announced - {event.call} if event.call in turn.announced else set()
        if turn.announced:
            return Answer()
        is_quiet, mark = self.seat.session.is_quiet_since(turn.mark)
        earlier, seen = turn.seen, turn.seen if is_quiet else self.store.state(turn.seen)
        turn.seen, turn.mark = seen, mark
        if not (changed := differing(earlier, seen)):
            return Answer()
        try:
            now = self.standing()
            errors = self.own(now)
        except RelayError as error:
            outage = report.unanswered("the code is", error.detail, outage=True)
            return Answer([outage] if memory.is_first(error.kind) else [])
        is_written = is_on_new_line(lambda file: self.store.text(earlier, file), changed)
        for key, d in errors.items():
            memory.when.setdefault(key, self._when(d, is_written=is_written(d)))
        edited = [file for file in changed if file.endswith(".go")]
        faulty = {d.file for d in now.problems}
        extra = list(self._beyond_the_build(edited, is_written, faulty))
        return Answer(words.news(memory, errors, edited, extra, now.skipped))

    def stop(self, event: Event) -> Answer:
        """The agent is sent back while it makes headway, and only so often."""
        turn, stops = self.turn, self.turn.memory.stops
        was_idle, turn.is_idle = turn.is_idle, True
        turn.seen = self.store.state(turn.seen)
        if was_idle and turn.seen == turn.start:
            return Answer()
        now = self.standing()
        if not (errors := self.own(now)):
            reasons = "; ".join(skip.reason for skip in now.skipped if skip.vital)
            return _notice(f"this turn ends not fully checked: {reasons}") if reasons else Answer()
        if stops[-1:] == [set(errors)] and not event.is_repeat:
            turn.is_idle = False  # the host runs the hook twice, from two of its files
            return Answer()
        left = list(errors.values())
        if set(errors) in stops or len(stops) >= _MOST_STOPS_REFUSED:
            return _notice(f"this turn leaves {words.count(left)}; see `relay validate`")
        stops.append(set(errors))
        turn.is_idle = False
        reports = words.errors("this turn leaves {} that it did not start with", left)
        turn.memory.told |= {key for key, d in errors.items() if d in reports[0].problems}
        closing = "Repair these before you finish, or say why they stay."
        return Answer(reports, closing, refuses=True)

    def lost(self) -> Answer:
        found = words.count(self.standing().problems) or "none"
        lost = "the start of this turn was lost, so new errors cannot be told from old"
        return _notice(f"{lost}; `relay validate` now finds {found}")

    def _refusal(self, query: Query) -> Answer | None:
        """Only for what no other edit of the batch is likely to cure."""
        turn, refused = self.turn, self.turn.memory.refused
        news = self.judge(query).news()
        texts = {write.file: write.content for write in query.writes if write.ways}
        is_written = is_on_new_line(
            lambda file: turn.overlays.get(file) or self.store.paths.read(file),
            [file for file, new in texts.items() if turn.overlays.get(file) != new],
        )
        sure = {
            key: d
            for key, d in triage.keyed([*news.problems, *map(as_error, news.findings)]).items()
            if d.is_error and self._when(d, is_written=is_written(d)) == "now"
            if key not in refused and not triage.may_await_a_declaration(d, self._packages)
        }
        if not sure:
            turn.overlays = texts
            return None
        types = {key for key, d in sure.items() if not (d.is_syntax or d.source == "discipline")}
        refused |= types
        again = ", or send it again if other edits cure this" if types == sure.keys() else ""
        reports = words.errors("this write introduces {}", list(sure.values()))
        return Answer(reports, f"Nothing was written. Correct the edit{again}.", refuses=True)

    def _beyond_the_build(
        self, files: list[str], is_written: Callable[[Diagnostic], bool], faulty: set[str]
    ) -> Iterator[Diagnostic]:
        """What only a question about one file shows: vet's warnings, and errors of other builds."""
        sound = [file for file in files if file in self.turn.seen and file not in faulty]
        for file in sound if len(sound) <= _MOST_FILES_VETTED else ():
            with contextlib.suppress(RelayError):
                found = self.judge(Query("validate", (Write(file),), impact=False)).problems
                for key, d in triage.keyed(filter(is_written, found)).items():
                    if self._when(d, is_written=True) == "now" and self.turn.memory.is_first(key):
                        yield d

    def _when(self, d: Diagnostic, *, is_written: bool) -> triage.When:
        return triage.when_to_speak(d, is_written=is_written, packages=self._packages)

    @cached_property
    def _packages(self) -> set[str]:
        folders = {base_name(folder_of(file)) for file in self.turn.seen}
        return {*folders, self.seat.session.root.name}


def _notice(text: str) -> Answer:
    return Answer([Report("notice", text)])
