"""The input and output around `machine.step`, for one event."""

import contextlib
import functools
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from relay.agents.hook import marks
from relay.agents.hook.events import AnnouncedWrite, Event
from relay.agents.hook.report import HookAnswer
from relay.agents.hosts import health
from relay.agents.resident.jobs import RequestContext
from relay.agents.turn import answers, places
from relay.agents.turn.arrivals import Arrival, DiskScan, names_in
from relay.agents.turn.machine import HookOptions, Listening, Transition, step
from relay.agents.turn.questions import Answers, Question, Unanswered
from relay.agents.turn.snapshot import Versions, is_input
from relay.agents.turn.state import AgentId, State, Visit
from relay.agents.turn.store import Store
from relay.agents.usage import log
from relay.base import git, repository

_MOST_LOOKS = 2
# Files are stamped by a clock that lags a little behind the one that events are.
_CLOCK_LAG = 0.02


@dataclass(frozen=True)
class TakeEvent:
    event: Event
    options: HookOptions
    # Those that it announces, by root.
    writes: Mapping[str, Sequence[AnnouncedWrite]]

    def run(self, context: RequestContext) -> HookAnswer | None:
        """None for a session that has no turn."""
        return _Runner(self, context).run()


class _Runner:
    def __init__(self, job: TakeEvent, context: RequestContext) -> None:
        event, self._context = job.event, context
        self._event, self._options, self._writes = event, job.options, job.writes
        self._name, self._began = AgentId(event.session, event.agent), time.monotonic()
        self._store = Store(context.env)
        self._answers: dict[Question[Any], Any] = {}
        self._facts = Answers(self._answers, functools.cache(self._store.copies.text))

    def run(self) -> HookAnswer | None:
        store, session = self._store, self._event.session
        with store.locked():
            if (state := self._record()) is None:
                return None
        for looks_left in reversed(range(_MOST_LOOKS)):
            message = self._listening(state)
            found = self._work_out(state, message)
            if self._event.moment != "after" or not found.answer.reports:
                break
            # An answer takes time, and must not speak of what has been repaired meanwhile.
            earlier, state = state, self._look_again(message.looks)
            if not looks_left or all(
                state.checkouts[root].files == earlier.checkouts[root].files
                for root in message.looks.keys() & state.checkouts.keys()
            ):
                break
        while True:  # other events may have changed the state meanwhile
            with store.locked(), contextlib.suppress(Unanswered):
                state = store.load(session)
                found = step(state, message, self._facts)
                has_deadline = self._event.moment in ("before", "after")
                if found.answer.reports and has_deadline and not self._context.is_awaited():
                    return HookAnswer()
                store.save(session, state, found.state)
                if self._event.moment in ("stop", "end"):
                    store.tidy()
                break
            self._work_out(state, message)
        self._follow_up(found)
        return found.answer

    def _record(self) -> State | None:
        event, store = self._event, self._store
        agents = store.agents(event.session)
        agent = agents.get(self._name) or agents.get(self._name.parent)
        is_main_stop = event.moment == "stop" and not event.agent
        if not (agent or event.moment == "start" or is_main_stop):
            return None
        if event.agent and event.moment in ("stop", "end") and self._name not in agents:
            return None  # it has ended already, or has done nothing
        if event.moment == "start":
            store.tidy()
        given, last = self._options.root, agent.here if agent else None
        here = marks.working_root(event, given, last) or str(self._context.session.root)
        named = {*self._writes, *places.named_roots(event, given, here, self._context.env)}
        # A prompt or a stop of a main agent may end its subagents.
        is_boundary = event.moment in ("start", "stop")
        family = [
            a for n, a in agents.items() if n == self._name or (is_boundary and not event.agent)
        ]
        roots = {here, *named, *(root for each in family for root in each.roots)}
        state = store.load(event.session, roots)
        has_acted = event.moment == "after" and (event.runs_command or event.files)
        entered = [r for r in {here, *named} if has_acted and not self._is_in(state, r)]
        recent = {root: self._recent(root, agent.time) for root in entered if agent}
        arrival = Arrival(
            event,
            self._look(roots, thorough=is_boundary),
            here,
            named,
            recent={root: found for root, found in recent.items() if found is not None},
            has_unseen_tools=event.moment == "start"
            and not health.sends_every_tool(event, Path(here), self._context.env),
            is_late=event.moment == "before" and not self._context.is_awaited(),
        )
        return self._apply(state, arrival)

    def _is_in(self, state: State, root: str) -> bool:
        checkout = state.checkouts.get(root)
        visits = checkout.visits if checkout and checkout.birth == _birth(root) else {}
        names = (self._name, self._name.parent)
        return any(visits.get(name, Visit()).position is not None for name in names)

    def _recent(self, root: str, since: float) -> Versions | None:
        """None where git cannot tell."""
        env, top = self._context.env, Path(root)
        if (revision := git.head_at(top, env, since)) is None:
            return None
        changed = git.changed_files(top, env, revision) or []

        def is_recent(file: str) -> bool:
            path = next(each for each in (top / file, *(top / file).parents) if each.exists())
            return path.stat().st_ctime > since - _CLOCK_LAG

        files = [file for file in changed if is_input(file) and is_recent(file)]
        return {
            file: None if data is None else self._store.copies.keep(file, data)
            for file, data in git.committed(top, env, files, revision).items()
        }

    def _look(self, roots: Collection[str], *, thorough: bool = False) -> DiskScan:
        look = functools.partial(self._store.look, thorough=thorough, with_data=self._options.floor)
        present = [root for root in roots if Path(root).is_dir()]
        files = {
            root: look(root, self._context.session, named=names_in(root, self._event.files))
            for root in present
        }
        return DiskScan(time.time(), files, {root: _birth(root) for root in present})

    def _look_again(self, roots: Collection[str]) -> State:
        with self._store.locked():
            return self._apply(self._store.load(self._event.session), self._look(roots))

    def _apply(self, state: State, message: Arrival | DiskScan) -> State:
        new = step(state, message, self._facts).state
        self._store.save(self._event.session, state, new)
        return new

    def _listening(self, state: State) -> Listening:
        roots = state.visits(self._name) if self._name in state.agents else {}
        session = self._context.session
        return Listening(
            self._event,
            self._options,
            looks={root: state.checkouts[root].looks for root in roots if Path(root).is_dir()},
            confirmations={str(session.root): session.confirmations},
            writes=self._writes,
        )

    def _work_out(self, state: State, message: Listening) -> Transition:
        while True:
            try:
                return step(state, message, self._facts)
            except Unanswered as lacking:
                question = lacking.question
            job = answers.FindAnswer(question, self._began)
            self._answers[question] = self._context.at(Path(question.root), job)

    def _follow_up(self, found: Transition) -> None:
        for job in found.jobs:
            self._context.at(Path(job.root), answers.StartLater(job))
        if found.is_overruled is not None:
            entry = {"op": "confirm", "transport": "hook", "overruled": int(found.is_overruled)}
            log.note(entry, time.monotonic() - self._began, self._context.env)


def _birth(root: str) -> int:
    top = repository.checkout_of(root)
    return Path(top, ".git").stat().st_mtime_ns if top and repository.is_worktree(top) else 0
