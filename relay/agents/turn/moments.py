"""What the hook does at each moment of a turn. It runs where the session is."""

import contextlib
import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property

from relay.agents.hook import deadline, marks, report
from relay.agents.hook.events import Event
from relay.agents.hook.queries import query_for
from relay.agents.hook.report import Answer, Report
from relay.agents.resident.launch import locked
from relay.agents.resident.session import Seat
from relay.agents.turn import triage, words
from relay.agents.turn.account import Account, as_error, is_on_new_line
from relay.agents.turn.store import Batch, Late, State, Store, Turn, differing
from relay.base.errors import RelayError
from relay.base.model import Diagnostic
from relay.base.query import Query, Write
from relay.go.paths import base_name, folder_of

_MOST_STOPS_REFUSED = 3
_MOST_FILES_VETTED = 3
_MOST_LOOKS = 2


@dataclass(frozen=True)
class Wishes:
    block: bool = False
    send_back: bool = True


def take(event: Event, wishes: Wishes, seat: Seat) -> Answer | None:
    """None for a tool's event in a session that has no turn."""
    store = Store(seat.session.root, seat.env)
    path = store.path(event.session, "turn")
    if event.moment == "before":
        known = store.load(path)
        return known and _Moment(seat, store, known).before(event, block=wishes.block)
    if event.moment == "after" and not _ends_its_batch(event, store):
        return Answer()
    with locked(path.with_suffix(".lock")):
        turn: Turn | None = store.load(path)
        if turn is None and event.moment == "after":
            return None
        is_lost = turn is None
        if event.moment != "after":
            with store.batch(event.session) as batch:
                was_idle = batch.is_idle or is_lost
                batch.is_idle = was_idle or event.moment == "stop"
                batch.refused = set() if was_idle else batch.refused
        if turn is None or (event.moment == "start" and was_idle):
            start = store.state({})
            turn = Turn(start, start, memory=triage.Memory(turn.memory.notes if turn else set()))
            store.save(path, turn)
            store.tidy()
            deadline.take_late(event.session, seat.env)
            seat.later(lambda other: _Moment(other, store, turn).warm_up())
        moment = _Moment(seat, store, turn)
        try:
            if event.moment == "after":
                return moment.after(event)
            marks.leave(event.session, str(seat.session.root), seat.env)
            if event.moment == "stop" and wishes.send_back:
                return moment.lost() if is_lost else moment.stop(event, was_idle=was_idle)
            return Answer()
        except FileNotFoundError:  # something has cleaned away a copy of the start
            return moment.lost() if event.moment == "stop" else None
        finally:
            store.save(path, turn)


def _ends_its_batch(event: Event, store: Store) -> bool:
    with store.batch(event.session) as batch:
        batch.is_idle = batch.is_announcing = False
        batch.announced = batch.announced - {event.call} if event.call in batch.announced else set()
        return not batch.announced


class _Moment(Account):
    def warm_up(self) -> None:
        with contextlib.suppress(RelayError, OSError):  # whoever needs it will meet the same
            self.at_start()

    def before(self, event: Event, *, block: bool) -> Answer:
        # A write that cannot be foreseen is judged on disk, like any other.
        with self.store.batch(event.session) as batch, contextlib.suppress(RelayError):
            if not batch.is_announcing:
                batch.announced, batch.overlays = set(), {}
            batch.is_idle, batch.is_announcing = False, True
            query = query_for(event.writes, self.seat.session.root, batch.overlays)
            if block and query and (refusal := self._refusal(query, batch)):
                return refusal
            # Claude Code has an event for the end of a batch, and Codex makes one call at a time.
            if event.dialect != "claude":
                batch.announced.add(event.call)
        return Answer()

    def after(self, event: Event) -> Answer:
        turn, earlier = self.turn, self.turn.seen
        if not (self._catch_up() or turn.late):
            return Answer()
        try:
            for _ in range(_MOST_LOOKS):  # past its deadline, the agent goes on writing
                now = self.standing()
                errors = self.own(now)
                if not self._catch_up():
                    break
        except RelayError as error:
            late = self._take_back(event)
            outage = report.unanswered("the code is", error.detail, outage=True)
            reports = [outage] if turn.memory.is_first(error.kind) else []
            reports += words.errors("earlier edits left {}", late.extra)
            return self._deliver(event, reports, late)
        changed = differing(earlier, turn.seen)
        edited = [file for file in changed if file.endswith(".go")]
        is_written = is_on_new_line(lambda file: self.store.text(earlier, file), changed)
        faulty = {d.file for d in now.problems}
        found = list(self._beyond_the_build(edited, is_written, faulty))
        late = self._take_back(event)
        memory, edited = turn.memory, edited or list(late.edited)
        for key, d in errors.items():
            if key not in memory.when:
                is_early = is_written(d) and self._reshapes_a_call(d, earlier)
                memory.when[key] = "turn" if is_early else self._when(d, is_written=is_written(d))
        extra = [*late.extra, *(d for key, d in found if memory.is_first(key))]
        unheard = Late(copy.deepcopy(memory), edited, extra)
        reports = words.news(memory, errors, edited, extra, now.skipped, self.mended)
        return self._deliver(event, reports, unheard)

    def _catch_up(self) -> bool:
        """Whether the tree has changed since it was last seen."""
        turn, earlier = self.turn, self.turn.seen
        is_quiet, turn.mark = self.seat.session.is_quiet_since(turn.mark)
        turn.seen = earlier if is_quiet else self.store.state(earlier)
        return turn.seen != earlier

    def _deliver(self, event: Event, reports: list[Report], unheard: Late) -> Answer:
        """Words that come too late are left for the next event to pick up at its own deadline."""
        if not reports or self.seat.is_awaited():
            return Answer(reports)
        self.turn.late = unheard
        late = Answer(reports, "This is about an earlier edit; later ones are being checked.")
        deadline.leave_late(event.session, late.for_model, self.seat.env)
        return Answer()

    def _take_back(self, event: Event) -> Late:
        """Forget having said what no event has picked up, so that it is said as things stand."""
        turn, late = self.turn, self.turn.late
        turn.late = None
        if not (late and deadline.take_late(event.session, self.seat.env)):
            return Late(copy.deepcopy(turn.memory), (), ())
        turn.memory = copy.deepcopy(late.memory)
        is_gone = is_on_new_line(lambda file: self.store.text(turn.seen, file))
        return late._replace(extra=[d for d in late.extra if not is_gone(d)])

    def stop(self, event: Event, *, was_idle: bool) -> Answer:
        """The agent is sent back while it makes headway, and only so often."""
        turn = self.turn
        turn.seen = self.store.state(turn.seen)
        if was_idle and turn.seen == turn.start:
            return Answer()
        missed, stops = self._take_back(event).extra, turn.memory.stops
        now = self.standing()
        errors = self.own(now) | triage.keyed(d for d in missed if d.is_error)
        warnings = words.errors("the last edit left {}", [d for d in missed if not d.is_error])
        if not errors:
            reasons = "; ".join(skip.reason for skip in now.skipped if skip.vital)
            said = [f"this turn ends not fully checked: {reasons}"] if reasons else []
            return _notice(*said, *(each.text for each in warnings))
        if stops[-1:] == [set(errors)] and not event.is_repeat:
            self._go_on(event)  # the host runs the hook twice, from two of its files
            return Answer()
        left = list(errors.values())
        if set(errors) in stops or len(stops) >= _MOST_STOPS_REFUSED:
            return _notice(f"this turn leaves {words.count(left)}; see `relay validate`")
        stops.append(set(errors))
        self._go_on(event)
        reports = words.errors("this turn leaves {} that it did not start with", left, self.mended)
        shown = {d.identity for d in reports[0].problems}
        turn.memory.told |= {key for key, d in errors.items() if d.identity in shown}
        closing = "Repair these before you finish, or say why they stay."
        return Answer([*reports, *warnings], closing, refuses=True)

    def _go_on(self, event: Event) -> None:
        with self.store.batch(event.session) as batch:
            batch.is_idle = False

    def lost(self) -> Answer:
        found = words.count(self.standing().problems) or "none"
        lost = "the start of this turn was lost, so new errors cannot be told from old"
        return _notice(f"{lost}; `relay validate` now finds {found}")

    def _refusal(self, query: Query, batch: Batch) -> Answer | None:
        """Only for what no other edit of the batch is likely to cure."""
        news = self.judge(query).news()
        texts = {write.file: write.content for write in query.writes if write.ways}
        is_written = is_on_new_line(
            lambda file: batch.overlays.get(file) or self.store.paths.read(file),
            [file for file, new in texts.items() if batch.overlays.get(file) != new],
        )
        sure = {
            key: d
            for key, d in triage.keyed([*news.problems, *map(as_error, news.findings)]).items()
            if d.is_error and self._when(d, is_written=is_written(d)) == "now"
            if key not in batch.refused
            if not triage.may_await_a_declaration(d, self._packages(d.file))
        }
        if not sure:
            batch.overlays = texts
            return None
        types = {key for key, d in sure.items() if not (d.is_syntax or d.source == "discipline")}
        batch.refused |= types
        again = ", or send it again if other edits cure this" if types == sure.keys() else ""
        reports = words.errors("this write introduces {}", self.mended(list(sure.values()), query))
        return Answer(reports, f"Nothing was written. Correct the edit{again}.", refuses=True)

    def _beyond_the_build(
        self, files: list[str], is_written: Callable[[Diagnostic], bool], faulty: set[str]
    ) -> Iterator[tuple[triage.Key, Diagnostic]]:
        """What only a question about one file shows: vet's warnings, and errors of other builds."""
        sound = [file for file in files if file in self.turn.seen and file not in faulty]
        for file in sound if len(sound) <= _MOST_FILES_VETTED else ():
            with contextlib.suppress(RelayError):
                found = self.judge(Query("validate", (Write(file),), impact=False)).problems
                for key, d in triage.keyed(filter(is_written, found)).items():
                    if self._when(d, is_written=True) == "now":
                        yield key, d

    def _when(self, d: Diagnostic, *, is_written: bool) -> triage.When:
        return triage.when_to_speak(d, is_written=is_written, packages=self._packages(d.file))

    def _reshapes_a_call(self, d: Diagnostic, earlier: State) -> bool:
        texts = (self.store.text(state, d.file) for state in (earlier, self.turn.seen))
        return triage.reshapes_a_call(d, self._packages(d.file), texts)

    @cached_property
    def _packages(self) -> Callable[[str], set[str]]:
        """The names that the project's own packages have in a file."""
        folders = set(map(folder_of, self.turn.seen))
        names = {*map(base_name, folders), self.seat.session.root.name}
        ends = tuple(f"/{folder}" for folder in folders)

        @cache
        def in_file(file: str) -> set[str]:
            imports = self.seat.imports(file, self.store.text(self.turn.seen, file) or "")
            return names | {spec.alias for spec in imports if spec.path.endswith(ends)}

        return in_file


def _notice(*texts: str) -> Answer:
    return Answer([Report("notice", text) for text in texts])
