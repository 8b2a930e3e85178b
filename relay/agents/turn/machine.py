"""The hook's policy: one pure function from a state and a message to a state and an answer.

Each event of a host's makes two messages. `Arrival` records what has happened, and its state is
always kept. `Listening` works out the answer, and its state is kept only if that is delivered: so
a message counts as told once it has been heard, and a late one is worked out afresh next time.
"""

import contextlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from relay.agents.hook.events import AnnouncedWrite, Event
from relay.agents.hook.report import HookAnswer, Paragraph
from relay.agents.turn import arrivals, authors, messages, news, stop, writes
from relay.agents.turn.arrivals import Arrival, DiskScan
from relay.agents.turn.blame import Work, said_once
from relay.agents.turn.questions import Answers, LostError, Question, WarmUp, WorkAhead
from relay.agents.turn.snapshot import is_input
from relay.agents.turn.state import NOBODY, AgentId, FileChange, Phase, State
from relay.base.errors import RelayError

# The phase that an event's moment leads to, by the phase before; None stands for any other.
# A stop that is let through leads to IDLE, and one that is refused to SENT_BACK.
_PHASES: Mapping[str, Mapping[Phase | None, Phase]] = {
    "start": {
        Phase.SENT_BACK: Phase.REPROMPTED,
        Phase.REPROMPTED: Phase.REPROMPTED,
        None: Phase.PROMPTED,
    },
    "before": {None: Phase.ANNOUNCING},
    "after": {None: Phase.WORKING},
}


@dataclass(frozen=True)
class HookOptions:
    block: bool = False
    send_back: bool = True
    floor: bool = False
    root: str | None = None


@dataclass(frozen=True)
class Listening:
    """The host waits for the answer to an event that has arrived."""

    event: Event
    options: HookOptions
    # By root: the number of the look that the answer is about, and the count of go's results.
    looks: Mapping[str, int]
    confirmations: Mapping[str, int] = field(default_factory=dict)
    # By root: the announced writes that can affect a build.
    writes: Mapping[str, Sequence[AnnouncedWrite]] = field(default_factory=dict)

    @property
    def agent(self) -> AgentId:
        return AgentId(self.event.session, self.event.agent)


class Transition(NamedTuple):
    state: State
    answer: HookAnswer = HookAnswer()
    # To be done in the background.
    jobs: Sequence[Question[None]] = ()
    # For a stop that was checked: whether go overruled gopls.
    is_overruled: bool | None = None


def step(state: State, message: Arrival | DiskScan | Listening, facts: Answers) -> Transition:
    """Raises `Unanswered` for what it has to know first."""
    if isinstance(message, DiskScan):
        return Transition(arrivals.observe(state, message))
    if isinstance(message, Arrival):
        return Transition(_arrive(state, message))
    if message.agent not in state.agents:
        return Transition(state)
    return _ANSWERS[message.event.moment](state, message, facts)


def _arrive(state: State, arrival: Arrival) -> State:
    state, name = arrivals.record(state, arrival), arrival.agent
    phases = None if arrival.event.is_compaction else _PHASES.get(arrival.event.moment)
    agent = state.agents[name]
    if not phases:
        # Where no refusal comes back as a prompt, that was the user's, and began a new turn.
        event = arrival.event
        is_first = event.dialect == "claude" and event.moment == "stop" and not event.is_repeat
        has_old_stops = is_first and agent.phase is not Phase.SENT_BACK
        return state.with_agent(name, replace(agent, stops=())) if has_old_stops else state
    phase = phases.get(agent.phase, phases[None])
    stops = () if phase is Phase.PROMPTED else agent.stops
    return state.with_agent(name, replace(agent, phase=phase, stops=stops))


def _at_start(state: State, message: Listening, _: Answers) -> Transition:
    event, agent = message.event, state.agents[message.agent]
    answer = (
        messages.introduction(message.options.send_back) if event.opens_session else HookAnswer()
    )
    checkout = state.checkouts.get(agent.here)
    is_new = agent.phase is Phase.PROMPTED and not event.is_compaction
    return Transition(
        state, answer, [WarmUp(agent.here, checkout.files)] if checkout and is_new else []
    )


def _before_a_call(state: State, message: Listening, facts: Answers) -> Transition:
    name, event, visits = message.agent, message.event, state.visits(message.agent)
    for root, work in _works(state, message, facts, message.writes).items():
        try:
            visit, answer = writes.foresee(
                work, visits[root], event, message.writes[root], block=message.options.block
            )
        except LostError:
            continue
        state = state.with_visit(root, name, visit)
        if answer.refuses:
            for place, each in state.visits(name).items():
                calls = {key: call for key, call in each.calls.items() if key != event.call}
                state = state.with_visit(place, name, replace(each, calls=calls))
            return Transition(
                state, replace(answer, reports=_placed(state, name, root, answer.reports))
            )
    return Transition(state)


def _after_a_call(state: State, message: Listening, facts: Answers) -> Transition:
    name, visits = message.agent, state.visits(message.agent)
    if any(call.is_awaited for visit in visits.values() for call in visit.calls.values()):
        return Transition(state)
    works = {
        root: work
        for root, work in _works(state, message, facts, visits).items()
        if news.unanswered(work, visits[root])
        or (work.changes and message.confirmations.get(root, 0) > visits[root].confirmations)
        # Past the hook's deadline the agent goes on writing, and may have repaired what is found.
        if not any(c.look > work.look and _may_be_by(c, name) for c in work.checkout.log)
    }
    errors, found = {}, {}
    for root, work in works.items():
        try:
            errors[root] = work.errors
        except RelayError as error:
            found[root] = news.outage(work, visits[root], error)
        except LostError:
            continue  # the stop says so
    for root, own in said_once(errors).items():
        try:
            found[root] = news.news(works[root], visits[root], own)
        except RelayError as error:
            found[root] = news.outage(works[root], visits[root], error)
        except LostError:
            continue
    reports: list[Paragraph] = []
    for root, each in found.items():
        visit = replace(each.visit, confirmations=message.confirmations.get(root, 0))
        state = state.with_visit(root, name, visit)
        reports += _placed(state, name, root, each.reports)
    jobs: list[Question[None]] = [WorkAhead(r, works[r].undo) for r in found if found[r].builds]
    # A checkout that it has just entered gets its gopls while the model thinks.
    here = state.agents[name].here
    if message.event.moves and here in state.checkouts:
        jobs.append(WarmUp(here, state.checkouts[here].files))
    state, mentions = _mentions(state, message, facts)
    return Transition(state, HookAnswer([*reports, *mentions]), jobs)


def _may_be_by(change: FileChange, name: AgentId) -> bool:
    return is_input(change.file) and (change.is_by(name) or not change.claims)


def _mentions(state: State, message: Listening, facts: Answers) -> tuple[State, list[Paragraph]]:
    """Errors that came after an interrupt. They are said once, and block no one."""
    name, reports = message.agent, list[Paragraph]()
    for root, work in _works(state, message, facts, state.visits(name)).items():
        doubtful = replace(work, is_own=lambda change: change.may_be_by(name))
        if not doubtful.changes:
            continue
        try:
            errors = list(doubtful.errors.values())
        except (RelayError, LostError):
            errors = []
        headline = "{} came after the last interrupt, by a command that was cut off or by the user"
        reports += _placed(state, name, root, messages.errors(headline, errors))
        checkout = authors.hand_over(work.checkout, name, NOBODY, doubtful.is_own)
        state = state.with_checkout(root, checkout)
    return state, reports


def _at_stop(state: State, message: Listening, facts: Answers) -> Transition:
    name, options = message.agent, message.options
    agent, visits = state.agents[name], state.visits(name)
    if message.event.is_only_notice:  # if no other event follows, its parent's stop ends it
        return Transition(state.with_agent(name, replace(agent, has_own_stop=False)))
    works = _works(state, message, facts, visits)
    try:
        if agent.is_lost:
            raise LostError
        # To take back a change of its own may break what others have built on that.
        done = [w for w in works.values() if w.undo or (w.changes and w.has_company)]
        left = [stop.Leftovers(work, visits[work.root].memory) for work in done]
        left = stop.check(left, agent.stops, build=options.send_back, floor=options.floor)
    except LostError:
        answer = _lost(works.get(agent.here)) if options.send_back else HookAnswer()
        return Transition(arrivals.end_turn(state, name, message.looks), answer)
    is_overruled = any(each.is_overruled for each in left) if left and options.send_back else None
    is_echo = agent.phase is Phase.SENT_BACK and not message.event.is_repeat
    if is_echo and agent.stops[-1] == stop.faults(left):
        return Transition(state)  # the host runs the hook twice, from two of its files
    reports: list[Paragraph] = []
    if options.send_back and stop.is_refused(left, agent.stops):
        for each in left:
            root, (memory, said) = each.work.root, stop.refusal(each)
            state = state.with_visit(root, name, replace(visits[root], memory=memory))
            reports += _placed(state, name, root, said)
        agent = replace(agent, phase=Phase.SENT_BACK, stops=(*agent.stops, stop.faults(left)))
        closing = "Repair these before you finish, or say why they stay."
        answer = HookAnswer(reports, closing, refuses=True)
        return Transition(state.with_agent(name, agent), answer, (), is_overruled)
    # What a subagent leaves is its parent's, and is checked again at that one's stop.
    if not (name.subagent and name.parent in state.agents):
        for each in left:
            reports += _placed(state, name, each.work.root, stop.notices(each))
    if options.send_back:
        state, mentions = _mentions(state, message, facts)
        reports += (Paragraph("notice", each.text) for each in mentions)
    # What there was no time for goes on. What another's syntax error hides stays the agent's.
    jobs = [WorkAhead(e.work.root, e.work.undo) for e in left if e.unchecked and not e.errors]
    hidden = {each.work.root for each in left if each.is_hidden and each.work.has_company}
    settled = {root: look for root, look in message.looks.items() if root not in hidden}
    return Transition(
        arrivals.end_turn(state, name, settled), HookAnswer(reports), jobs, is_overruled
    )


def _at_end(state: State, message: Listening, _: Answers) -> Transition:
    return Transition(arrivals.end_session(state, message.agent))


def _lost(work: Work | None) -> HookAnswer:
    said = "the start of this turn was lost, so new errors cannot be told from old"
    with contextlib.suppress(RelayError, LostError):
        if work:
            said += (
                f"; `relay validate` now finds {messages.count(work.verdict.problems) or 'none'}"
            )
    return HookAnswer([Paragraph("notice", said)])


_ANSWERS = {
    "start": _at_start,
    "before": _before_a_call,
    "after": _after_a_call,
    "stop": _at_stop,
    "end": _at_end,
}


def _works(
    state: State, message: Listening, facts: Answers, roots: Collection[str]
) -> dict[str, Work]:
    name = message.agent
    return {
        root: Work(root, state.checkouts[root], message.looks[root], lambda c: c.is_by(name), facts)
        for root in state.visits(name)
        if root in roots and root in message.looks
    }


def _placed(
    state: State, name: AgentId, root: str, reports: Sequence[Paragraph]
) -> list[Paragraph]:
    """Files are named from their root, so any but the agent's own is said."""
    if root == state.agents[name].here:
        return list(reports)
    return [replace(each, text=f"in {root}, {each.text}") for each in reports]
