"""The log of a checkout's changes, and who made each.

A change gets its first authors from the calls that are under way when it is found. Hosts announce
few calls, so each agent also claims, at its own next event, what it may have done since the last.
"""

import itertools
from collections.abc import Callable, Collection
from dataclasses import replace

from relay.agents.turn.snapshot import Snapshot
from relay.agents.turn.state import NOBODY, AgentId, Certainty, Checkout, FileChange, ToolCall

# A call that was denied, or whose host has died, never ends. After so long it counts only for the
# very text that it announced. If it does end, its agent still claims all that changed meanwhile.
TRUSTED_SECONDS = 60.0


def observe(checkout: Checkout, files: Snapshot, time: float) -> Checkout:
    """Log what differs from the last look."""
    if not (differences := checkout.files.differences(files.digests)):
        return checkout
    calls = [(name, call) for name, each in checkout.visits.items() for call in each.calls.values()]
    look, log = checkout.looks + 1, list(checkout.log)
    for file, digest in differences.items():
        change = FileChange(file, checkout.files.digests.get(file), digest, look)
        for agent, call in calls:
            change = _claimed(change, agent, _certainty(call, change, time))
        log.append(change)
    return replace(checkout, files=files, looks=look, log=tuple(log))


def _certainty(call: ToolCall, change: FileChange, time: float) -> Certainty:
    if is_outcome(call, change.file, change.after):
        return Certainty.NAMED
    if time - call.time > TRUSTED_SECONDS:
        return Certainty.NONE
    if not call.files:
        return Certainty.RUNNING
    return Certainty.NAMED if change.file in call.files else Certainty.NONE


def is_outcome(call: ToolCall, file: str, digest: str | None) -> bool:
    return file in call.outcome and call.outcome[file] == digest


def claim(
    checkout: Checkout,
    agent: AgentId,
    certainty: Certainty,
    since: int,
    files: Collection[str] | None = None,
) -> Checkout:
    """The changes that were found after a look; with `files`, only those of these files."""

    def claimed(change: FileChange) -> FileChange:
        is_meant = change.look > since and (files is None or change.file in files)
        return _claimed(change, agent, certainty) if is_meant else change

    return _mapped(checkout, claimed) if certainty else checkout


def _claimed(change: FileChange, agent: AgentId, certainty: Certainty) -> FileChange:
    if certainty <= change.claims.get(agent, Certainty.NONE):
        return change
    return replace(change, claims={**change.claims, agent: certainty})


def withdraw(
    checkout: Checkout, agent: AgentId, since: int, files: Collection[str] | None = None
) -> Checkout:
    """Take back claims, as for `claim`. That on the very text which a call announced stays."""
    calls = checkout.visits[agent].calls.values()

    def withdrawn(change: FileChange) -> FileChange:
        is_meant = change.look > since and (files is None or change.file in files)
        if not is_meant or any(is_outcome(call, change.file, change.after) for call in calls):
            return change
        return replace(change, claims={a: c for a, c in change.claims.items() if a != agent})

    return _mapped(checkout, withdrawn)


def interrupt(checkout: Checkout, agent: AgentId) -> Checkout:
    """What changed since the agent's last event may be the user's, whatever call was under way."""
    visit = checkout.visits.get(agent)
    if visit is None or visit.position is None:
        return checkout
    # A command may yet end, if the prompt did not cut it off.
    commands = {key: replace(call, time=0.0) for key, call in visit.calls.items() if not call.files}
    checkout = withdraw(checkout, agent, visit.position)
    return checkout.with_visit(agent, replace(visit, calls=commands))


def hand_over(
    checkout: Checkout, agent: AgentId, heir: AgentId, chosen: Callable[[FileChange], bool]
) -> Checkout:
    def handed(change: FileChange) -> FileChange:
        if agent not in change.claims or not chosen(change):
            return change
        others = {name: each for name, each in change.claims.items() if name != agent}
        return _claimed(replace(change, claims=others), heir, change.claims[agent])

    return _mapped(checkout, handed)


def squashed(checkout: Checkout, agent: AgentId) -> Checkout:
    """Less the versions between the first and the last of each run of changes. Only for a checkout
    in which no other agent is at work, since one that is may yet claim some."""
    if any(v.position is not None for name, v in checkout.visits.items() if name != agent):
        return checkout
    log: list[FileChange] = []
    for _, run in itertools.groupby(checkout.log, lambda change: change.claims):
        merged: dict[str, FileChange] = {}
        for change in run:
            first = merged.pop(change.file, change)
            merged[change.file] = replace(change, before=first.before)
        log += merged.values()
    return replace(checkout, log=tuple(log))


def owns_changes(checkout: Checkout, agent: AgentId) -> bool:
    return any(change.is_by(agent) for change in checkout.log)


def pruned(checkout: Checkout) -> Checkout:
    """Less the oldest changes, as far as no agent answers for them or can still claim them."""
    looks = [c.look - 1 for c in checkout.log if c.claims.keys() - {NOBODY}][:1]
    for visit in checkout.visits.values():
        looks += (call.look for call in visit.calls.values())
        looks += [] if visit.position is None else [visit.position]
    settled = min(looks, default=checkout.looks)
    log = tuple(change for change in checkout.log if change.look > settled)
    return checkout if len(log) == len(checkout.log) else replace(checkout, log=log)


def without(checkout: Checkout, agent: AgentId) -> Checkout:
    """For an agent that is gone for good."""
    return pruned(hand_over(checkout, agent, NOBODY, lambda _: True).with_visit(agent, None))


def _mapped(checkout: Checkout, revise: Callable[[FileChange], FileChange]) -> Checkout:
    log = tuple(map(revise, checkout.log))
    return checkout if log == checkout.log else replace(checkout, log=log)
