"""All that is known of the agents and their checkouts. No value here is ever changed in place."""

import enum
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from relay.agents.turn.snapshot import Snapshot, Versions
from relay.agents.turn.triage import Key, Memory
from relay.base.model import Overlays


class AgentId(NamedTuple):
    session: str
    subagent: str = ""

    @property
    def parent(self) -> "AgentId":
        """A main agent is its own."""
        return AgentId(self.session)


# Takes the place of an author whose turn has ended.
NOBODY = AgentId("")


class Certainty(enum.IntEnum):
    """How sure it is that an agent made a change. Only the surest claims count."""

    NONE = 0
    UNLIKELY = 1  # made after an interrupt, so by the user or by the command that was cut off
    POSSIBLE = 2  # the agent ran a command earlier, which may have left a process behind
    RUNNING = 3  # a command of the agent's was running
    NAMED = 4  # a tool call of the agent's named the file


@dataclass(frozen=True, slots=True)
class FileChange:
    file: str
    # Digests; None where the file does not exist.
    before: str | None
    after: str | None
    look: int  # the number of the look at the checkout that found it
    # The weaker ones are kept, since a stronger one may be withdrawn.
    claims: Mapping[AgentId, Certainty] = field(default_factory=dict)

    @property
    def certainty(self) -> Certainty:
        return max(self.claims.values(), default=Certainty.NONE)

    def is_by(self, agent: AgentId) -> bool:
        return self.claims.get(agent) is self.certainty and self.certainty >= Certainty.POSSIBLE

    def may_be_by(self, agent: AgentId) -> bool:
        """Enough to mention it, and not to block."""
        return self.claims.get(agent) is self.certainty and self.certainty is Certainty.UNLIKELY


@dataclass(frozen=True)
class ToolCall:
    """A tool call that has been announced, and is not known to have ended."""

    look: int
    time: float  # 0 once the agent has been interrupted
    files: frozenset[str] = frozenset()  # none for a command
    # What the files will hold, where that can be foreseen.
    outcome: Versions = field(default_factory=dict)
    # Whether the hook keeps silent until it has ended, since it is part of a batch.
    is_awaited: bool = False


@dataclass(frozen=True)
class Visit:
    """One agent in one checkout."""

    # The last look at one of its own events; None between its turns.
    position: int | None = None
    # How sure it is to have made what changes while it has no call under way.
    background: Certainty = Certainty.NONE
    calls: Mapping[str, ToolCall] = field(default_factory=dict)
    # What the announced writes of its batch lead to, and the errors for which --block refused one.
    overlays: Overlays = field(default_factory=dict)
    refused: frozenset[Key] = frozenset()
    memory: Memory = field(default_factory=Memory)
    # Its changes, as file and look, that it has had an answer to.
    answered: frozenset[tuple[str, int]] = frozenset()
    # The files that it has edited, and of which vet's warnings have yet to be asked for.
    unvetted: frozenset[str] = frozenset()
    confirmations: int = 0  # the count of go's results, when they were last looked at


@dataclass(frozen=True)
class Checkout:
    files: Snapshot
    # It differs for a worktree that has been removed, and made again in the same place.
    birth: int = 0
    looks: int = 0
    # Oldest first, back to the first that an agent has made or may yet claim.
    log: tuple[FileChange, ...] = ()
    visits: Mapping[AgentId, Visit] = field(default_factory=dict)

    def with_visit(self, agent: AgentId, visit: Visit | None) -> "Checkout":
        visits = {name: each for name, each in self.visits.items() if name != agent}
        return replace(self, visits=visits | {agent: visit} if visit else visits)


class Phase(enum.Enum):
    IDLE = enum.auto()
    PROMPTED = enum.auto()  # and it has called no tool yet
    ANNOUNCING = enum.auto()  # its last event came before a tool call
    WORKING = enum.auto()
    SENT_BACK = enum.auto()
    REPROMPTED = enum.auto()  # some hosts pass the refusal of a stop on as a prompt


@dataclass(frozen=True)
class Agent:
    # The checkout of its working folder, and all that it has a visit in.
    here: str
    roots: tuple[str, ...] = ()
    phase: Phase = Phase.IDLE
    time: float = 0.0  # of its last event
    # What was wrong at each stop of this turn that was refused.
    stops: tuple[frozenset[Hashable], ...] = ()
    # For a subagent: whether the host will say when it ends.
    has_own_stop: bool = False
    # Whether something has cleaned away what was known of its turn.
    is_lost: bool = False


@dataclass(frozen=True)
class State:
    """For one event it need hold only that session's agents, and the checkouts that they are in."""

    agents: Mapping[AgentId, Agent] = field(default_factory=dict)
    checkouts: Mapping[str, Checkout] = field(default_factory=dict)

    def with_agent(self, name: AgentId, agent: Agent | None) -> "State":
        agents = {other: each for other, each in self.agents.items() if other != name}
        return replace(self, agents=agents | {name: agent} if agent else agents)

    def with_checkout(self, root: str, checkout: Checkout) -> "State":
        return replace(self, checkouts={**self.checkouts, root: checkout})

    def with_visit(self, root: str, agent: AgentId, visit: Visit) -> "State":
        return self.with_checkout(root, self.checkouts[root].with_visit(agent, visit))

    def subagents(self, parent: AgentId) -> list[AgentId]:
        return [name for name in self.agents if name.parent == parent != name]

    def visits(self, agent: AgentId) -> dict[str, Visit]:
        known = (root for root in self.agents[agent].roots if root in self.checkouts)
        found = ((root, self.checkouts[root].visits.get(agent)) for root in known)
        return {root: visit for root, visit in found if visit}
