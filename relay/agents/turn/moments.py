"""What the hook does at each moment of a turn. It runs where the session is."""

import contextlib
import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

from relay.agents.hook import marks, report
from relay.agents.hook.events import Event
from relay.agents.hook.queries import query_for
from relay.agents.hook.report import Answer, Report
from relay.agents.resident.launch import locked
from relay.agents.resident.session import Seat
from relay.agents.turn import stop, triage, words
from relay.agents.turn.account import Account, as_error, is_on_new_line
from relay.agents.turn.store import Batch, State, Store, Turn, differing
from relay.base.errors import RelayError
from relay.base.model import Diagnostic, Skip
from relay.base.query import Query, Write
from relay.go.paths import base_name, folder_of
from relay.oracle.confirmation import Confirmation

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
            start, others = store.look({})
            turn = Turn(start, start, memory=triage.Memory(turn.memory.notes if turn else set()))
            store.save(path, turn)
            store.save(store.path(turn.name, "others"), others)
            store.tidy()
            seat.later(lambda other: _Moment(other, store, turn).warm_up())
        moment = _Moment(seat, store, turn)
        try:
            if event.moment == "after":
                return moment.after()
            marks.leave(event.session, str(seat.session.root), seat.env)
            if event.moment == "stop" and wishes.send_back:
                return moment.lost() if is_lost else moment.stop(event, was_idle=was_idle)
            return words.introduction(wishes.send_back) if event.opens_session else Answer()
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
            if not self.at_start():
                self.go.work(self.seat)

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

    def after(self) -> Answer:
        """An answer that nobody waits for any more is dropped, and worked out afresh next time."""
        turn, earlier = self.turn, self.turn.seen
        has_changed = self._catch_up()
        if not has_changed and turn.unanswered is None and not self._has_word_from_go():
            return Answer()
        unheard, unvetted = copy.deepcopy(turn.memory), set(turn.unvetted)
        try:
            reports = self._news(earlier, has_changed=has_changed)
        except RelayError as error:
            outage = report.unanswered("the code is", error.detail, outage=True)
            reports = [outage] if turn.memory.is_first(error.kind) else []
        edited = self._edited(earlier)
        turn.unanswered = None
        if reports is None or (reports and not self.seat.is_awaited()):
            unheard.when |= turn.memory.when
            turn.memory, turn.unanswered, turn.unvetted = unheard, edited, unvetted | set(edited)
            return Answer()
        return Answer(reports)

    def _news(self, earlier: State, *, has_changed: bool) -> list[Report] | None:
        """None if the files have changed again meanwhile."""
        turn, memory = self.turn, self.turn.memory
        for _ in range(_MOST_LOOKS):  # past its deadline, the agent goes on writing
            now = self.standing()
            errors = self.own(now)
            if not self._catch_up():
                break
        else:  # what it has found may be repaired already
            return None
        is_written = is_on_new_line(
            lambda file: self.store.text(earlier, file), differing(earlier, turn.seen)
        )
        for key, d in errors.items():
            if key not in memory.when:
                is_early = is_written(d) and self._reshapes_a_call(d, earlier)
                memory.when[key] = "turn" if is_early else self._when(d, is_written=is_written(d))
        edited = self._edited(earlier)
        turn.unvetted.update(edited)
        extra, skipped = self._beyond_the_build({folder_of(d.file) for d in now.problems})
        if not errors:
            word = self._from_go()
            extra += word.problems
            skipped += (Skip("confirm", fault, vital=True) for fault in word.faults)
            if has_changed:
                self.go.work_ahead()
        extra = [d for d in extra if memory.is_first(triage.gist(d))]
        return words.news(memory, errors, edited, extra, [*now.skipped, *skipped], self.mended)

    def _edited(self, earlier: State) -> list[str]:
        files = differing(earlier, self.turn.seen)
        edited = [f for f in files if f.endswith(".go") and "testdata" not in f.split("/")]
        return edited or list(self.turn.unanswered or ())

    def _has_word_from_go(self) -> bool:
        turn = self.turn
        return turn.seen != turn.start and self.seat.session.confirmations != turn.confirmations

    def _from_go(self) -> Confirmation:
        if not self.seat.session.confirmations:
            return Confirmation()
        self.turn.confirmations = self.seat.session.confirmations
        return self.go.known()

    def _catch_up(self) -> bool:
        """Whether the tree has changed since it was last seen."""
        turn, earlier = self.turn, self.turn.seen
        is_quiet, turn.mark = self.seat.session.is_quiet_since(turn.mark)
        turn.seen = earlier if is_quiet else self.store.state(earlier)
        return turn.seen != earlier

    def stop(self, event: Event, *, was_idle: bool) -> Answer:
        """The agent is sent back while it makes headway, and only so often."""
        turn, stops = self.turn, self.turn.memory.stops
        turn.seen = self.store.state(turn.seen)
        if was_idle and turn.seen == turn.start:
            return Answer()
        left = stop.leftovers(self)
        errors = set(left.errors)
        if errors and stops[-1:] == [errors] and not event.is_repeat:
            self._go_on(event)  # the host runs the hook twice, from two of its files
            return Answer()
        has_news = left.warnings or (errors and errors not in stops)
        if has_news and len(stops) < stop.MOST_STOPS_REFUSED:
            self._go_on(event)
            return stop.refusal(self, left)
        if left.unchecked and not errors:
            self.go.work_ahead()  # on what there was no time for
        return stop.notice(left)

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

    def _beyond_the_build(self, faulty: set[str]) -> tuple[list[Diagnostic], list[Skip]]:
        """What only a question about one file shows: vet's warnings, and errors of other builds.

        vet says nothing of the `faulty` folders, so their files wait. Many files are left to go.
        """
        turn, found, skipped = self.turn, list[Diagnostic](), list[Skip]()
        sound = sorted(file for file in turn.unvetted if folder_of(file) not in faulty)
        turn.unvetted.difference_update(sound)
        is_written = is_on_new_line(lambda file: self.store.text(turn.start, file))
        for file in sound if len(sound) <= _MOST_FILES_VETTED else ():
            query = Query("validate", (Write(file),), impact=False, confirm=False)
            try:
                problems = self.judge(query).problems if file in turn.seen else ()
            except RelayError as error:
                skipped.append(Skip("vet", error.detail, vital=True))
                continue
            found += (
                d for d in problems if is_written(d) and self._when(d, is_written=True) == "now"
            )
        return found, skipped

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
