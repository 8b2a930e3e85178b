"""What an event says of who is where and who wrote what, and how turns and sessions end."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePath

from relay.agents.hook.events import Event
from relay.agents.turn import authors
from relay.agents.turn.snapshot import Snapshot, Versions
from relay.agents.turn.state import (
    NOBODY,
    Agent,
    AgentId,
    Certainty,
    Checkout,
    Phase,
    State,
    ToolCall,
    Visit,
)
from relay.agents.turn.triage import Memory


@dataclass(frozen=True)
class DiskScan:
    """Some checkouts as they are on disk."""

    time: float
    files: Mapping[str, Snapshot]
    births: Mapping[str, int] = field(default_factory=dict)

    def is_of(self, root: str, checkout: Checkout | None) -> bool:
        return checkout is not None and checkout.birth == self.births.get(root, 0)


@dataclass(frozen=True)
class Arrival:
    event: Event
    # Of each checkout that the agent is in, or that the event touches.
    look: DiskScan
    # The checkout of its working folder, and the others that the tool call names.
    here: str
    named: Collection[str] = ()
    # For a checkout that it is found in only after a call: the files that have been written since
    # its last event, as git's HEAD had them then.
    recent: Mapping[str, Versions] = field(default_factory=dict)
    # Whether the host has tools that can write, and of which it sends no event.
    has_unseen_tools: bool = False
    # Whether the host has stopped waiting, so that an announced call may have begun.
    is_late: bool = False

    @property
    def agent(self) -> AgentId:
        return AgentId(self.event.session, self.event.agent)


def observe(state: State, look: DiskScan) -> State:
    for root in (root for root in look.files if look.is_of(root, state.checkouts.get(root))):
        seen = authors.observe(state.checkouts[root], look.files[root], look.time)
        state = state.with_checkout(root, seen)
    return state


def record(state: State, arrival: Arrival) -> State:
    event, name, look = arrival.event, arrival.agent, arrival.look
    known = state.agents.get(name)
    agent = known or Agent(
        arrival.here,
        has_own_stop=event.moment == "start",
        is_lost=event.moment == "stop" and not name.subagent,
    )
    if event.moment == "stop" and not name.subagent:
        state = _meet_subagents(state, arrival)
    # A command starts in the folder of the last event, and may end in another.
    started = [agent.here] if event.moment == "after" and event.runs_command else []
    touched = {arrival.here, *started, *arrival.named}
    roots = [r for r in dict.fromkeys([*agent.roots, *sorted(touched)]) if r in look.files]
    is_lost = agent.is_lost or (
        agent.phase is not Phase.IDLE
        and any(root in roots and root not in state.checkouts for root in agent.roots)
    )
    earlier = {root: checkout.looks for root, checkout in state.checkouts.items()}
    for root in (root for root in roots if not look.is_of(root, state.checkouts.get(root))):
        earlier[root] = 0
        files = look.files[root].revised(arrival.recent.get(root, {}))
        state = state.with_checkout(root, Checkout(files, look.births.get(root, 0)))
    state = observe(state, look)
    if event.moment == "start" and not event.is_compaction:
        state = _interrupt(state, name, agent)
    for root in roots:
        visitor = _Visitor(arrival, agent, root, is_touched=root in touched)
        checkout = visitor.record(state.checkouts[root], earlier.get(root, 0))
        state = state.with_checkout(root, authors.pruned(checkout))
    here = arrival.here if arrival.here in roots else agent.here
    agent = replace(agent, here=here, roots=tuple(roots), time=look.time, is_lost=is_lost)
    state = state.with_agent(name, agent)
    if event.moment == "stop" and not name.subagent:
        for other in state.subagents(name):
            if not _is_running(other, state.agents[other], event):
                state = end_turn(state, other, {})
    return state


def _meet_subagents(state: State, arrival: Arrival) -> State:
    """The stop may be the first that is heard of one. It began after its parent's last event."""
    if (parent := state.agents.get(arrival.agent)) is None:
        return state
    for subagent in arrival.event.subagents or ():
        if (name := AgentId(arrival.agent.session, subagent)) not in state.agents:
            visits = {r: v for r, v in state.visits(arrival.agent).items() if r == parent.here}
            agent = Agent(parent.here, tuple(visits), Phase.PROMPTED, parent.time)
            state = state.with_agent(name, agent)
            for root, visit in visits.items():
                state = state.with_visit(root, name, Visit(visit.position))
    return state


def _is_running(name: AgentId, subagent: Agent, stop: Event) -> bool:
    return subagent.has_own_stop if stop.subagents is None else name.subagent in stop.subagents


def _interrupt(state: State, name: AgentId, agent: Agent) -> State:
    """A prompt for an agent that is at work: the user has stopped it, and its subagents with it."""
    if agent.phase not in (Phase.ANNOUNCING, Phase.WORKING):
        return state
    for other in [name, *state.subagents(name)]:
        for root in state.visits(other):
            state = state.with_checkout(root, authors.interrupt(state.checkouts[root], other))
        if other != name:
            state = state.with_agent(other, replace(state.agents[other], has_own_stop=False))
    return state


@dataclass(frozen=True)
class _Visitor:
    """One agent's event, as it bears on one checkout."""

    arrival: Arrival
    agent: Agent  # as it was before
    root: str
    is_touched: bool

    def record(self, checkout: Checkout, earlier: int) -> Checkout:
        """`earlier` is the number of the look before this event's."""
        name = self.arrival.agent
        visit = checkout.visits.get(name) or Visit()
        position = visit.position
        if position is None and name.subagent and self.arrival.event.moment != "start":
            position = checkout.visits.get(name.parent, Visit()).position
        if position is None:
            checkout = self._claim_on_entering(checkout, earlier)
        else:
            checkout = self._claim(self._without_failed_writes(checkout, visit), visit, position)
        visit = replace(visit, position=checkout.looks, background=self._background(visit))
        return checkout.with_visit(name, self._with_calls(visit, checkout))

    def _without_failed_writes(self, checkout: Checkout, visit: Visit) -> Checkout:
        """What else has changed the file that such a write announced is not the agent's."""
        event, left = self.arrival.event, self._with_calls(visit, checkout).calls
        failed = set(names_in(self.root, event.failed)) - self._files
        for key, call in visit.calls.items():
            has_ended = event.moment == "after" and key in event.calls
            if (
                files := call.files & failed
                if has_ended or key in left
                else call.files - self._files
            ):
                checkout = authors.withdraw(checkout, self.arrival.agent, call.look, files)
        return checkout

    @property
    def _has_acted(self) -> bool:
        moment = self.arrival.event.moment
        return moment == "after" or (moment == "before" and self.arrival.is_late)

    @property
    def _runs_command(self) -> bool:
        return self.arrival.event.runs_command and self.is_touched

    @property
    def _files(self) -> frozenset[str]:
        return frozenset(names_in(self.root, self.arrival.event.files))

    def _claim(self, checkout: Checkout, visit: Visit, since: int) -> Checkout:
        event, name = self.arrival.event, self.arrival.agent
        if event.moment == "start" and not event.is_compaction:
            is_cut_off = self.agent.phase in (Phase.ANNOUNCING, Phase.WORKING) and self.is_touched
            certainty = Certainty.UNLIKELY if is_cut_off else Certainty.NONE
            return authors.claim(checkout, name, certainty, since)
        if self._has_acted:
            checkout = authors.claim(checkout, name, Certainty.NAMED, since, self._files)
        ended = [call for key, call in visit.calls.items() if key in event.calls and not call.files]
        if self._has_acted and (self._runs_command or ended):
            began = min([since, *(call.look for call in ended)])
            return authors.claim(checkout, name, Certainty.RUNNING, began)
        has_written = authors.owns_changes(checkout, name)
        if has_written and self._has_acted and event.runs_command:  # as a script may, from afar
            checkout = authors.claim(checkout, name, Certainty.POSSIBLE, since)
        # An agent that has moved on, or waits for its subagents, left no process that it knows of.
        is_elsewhere = not self.is_touched or bool(event.subagents and not name.subagent)
        if visit.background is Certainty.POSSIBLE and is_elsewhere:
            return checkout
        return authors.claim(checkout, name, visit.background, since)

    def _claim_on_entering(self, checkout: Checkout, earlier: int) -> Checkout:
        """What was there is old, but for what the call that brought the agent here has written."""
        name, recent = self.arrival.agent, self.arrival.recent.get(self.root)
        if not self._has_acted:
            return checkout
        checkout = authors.claim(checkout, name, Certainty.NAMED, earlier, self._files)
        if not self._runs_command:
            return checkout
        # Another agent's event may have found a write first.
        last = {c.file: c.look for c in checkout.log if recent and c.file in recent}
        since = min([earlier, *(look - 1 for look in last.values())])
        return authors.claim(checkout, name, Certainty.RUNNING, since, recent)

    def _background(self, visit: Visit) -> Certainty:
        event = self.arrival.event
        if self._runs_command and event.in_background:
            return Certainty.RUNNING
        may_write = event.runs_command or event.delegates or self.arrival.has_unseen_tools
        if may_write and self.is_touched:
            return max(visit.background, Certainty.POSSIBLE)
        return visit.background

    def _with_calls(self, visit: Visit, checkout: Checkout) -> Visit:
        event = self.arrival.event
        if event.moment == "before":
            if self.agent.phase is not Phase.ANNOUNCING:  # a new batch
                commands = {key: call for key, call in visit.calls.items() if not call.files}
                visit = replace(visit, calls=commands, overlays={})
            if not (self._files or self._runs_command):
                return visit
            call = ToolCall(checkout.looks, self.arrival.look.time, self._files)
            return replace(visit, calls={**visit.calls, event.call: call})
        if event.moment == "after":
            return replace(visit, calls=_still_under_way(visit.calls, event, checkout.files))
        return visit if event.moment == "start" else replace(visit, calls={})


def _still_under_way(
    calls: Mapping[str, ToolCall], ended: Event, files: Snapshot
) -> dict[str, ToolCall]:
    """Calls are made in the order of their announcement. So an earlier write that has not been made
    by now has failed or was denied, of which some hosts say nothing."""
    left, is_earlier = {}, True
    for key, call in calls.items():
        if ended.ends_batch or key in ended.calls:
            is_earlier = False
            continue
        is_made = all(authors.is_outcome(call, f, files.digests.get(f)) for f in call.files)
        if not call.files or (call.is_awaited and (is_made or not is_earlier)):
            left[key] = call
    return left


def names_in(root: str, paths: Iterable[str]) -> list[str]:
    inside = (path for path in map(PurePath, paths) if path.is_relative_to(root))
    return [path.relative_to(root).as_posix() for path in inside]


def end_turn(state: State, name: AgentId, settled: Mapping[str, int]) -> State:
    """A subagent's changes fall to its parent. Another's become old, up to the `settled` looks."""
    agent, parent = state.agents[name], state.agents.get(name.parent)
    if name.subagent:
        for root in state.visits(name):
            checkout = state.checkouts[root]
            if parent and authors.owns_changes(checkout, name):
                checkout = authors.hand_over(checkout, name, name.parent, lambda c: c.is_by(name))
                visit = checkout.visits.get(name.parent) or Visit()
                checkout = checkout.with_visit(name.parent, visit)
                parent = replace(parent, roots=tuple(dict.fromkeys([*parent.roots, root])))
            state = state.with_checkout(root, authors.without(checkout, name))
        return state.with_agent(name, None).with_agent(name.parent, parent)
    roots = []
    idle: Visit | None
    for root, visit in state.visits(name).items():
        checkout = _settled(state.checkouts[root], name, settled.get(root, 0))
        if authors.owns_changes(checkout, name):
            memory = replace(visit.memory, excused=visit.memory.told)
            idle = Visit(memory=memory, answered=visit.answered)
        else:
            idle = Visit(memory=Memory(notes=visit.memory.notes)) if root == agent.here else None
        state = state.with_checkout(root, authors.pruned(checkout.with_visit(name, idle)))
        roots += [root] if idle else []
    return state.with_agent(name, Agent(agent.here, tuple(roots), time=agent.time))


def _settled(checkout: Checkout, name: AgentId, look: int) -> Checkout:
    return authors.hand_over(checkout, name, NOBODY, lambda c: c.look <= look or not c.is_by(name))


def end_session(state: State, name: AgentId) -> State:
    """One that ends in the middle of a turn is kept, since it may be resumed."""
    for subagent in state.subagents(name):
        state = end_turn(state, subagent, {})
    roots = list(state.visits(name))
    if any(authors.owns_changes(state.checkouts[root], name) for root in roots):
        for root in roots:
            state = state.with_checkout(root, authors.squashed(state.checkouts[root], name))
        return state
    for root in roots:
        state = state.with_checkout(root, authors.without(state.checkouts[root], name))
    return state.with_agent(name, None)
