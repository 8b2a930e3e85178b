"""The end of a turn: what it leaves, and whether the agent is sent back for that."""

import time
from dataclasses import dataclass, field

from relay.agents.hook.report import Answer, Report
from relay.agents.turn import triage, words
from relay.agents.turn.account import Account
from relay.base.budget import Budget
from relay.base.errors import RelayError
from relay.base.model import Diagnostic
from relay.base.settings import Settings
from relay.go.paths import folder_of

MOST_STOPS_REFUSED = 3


@dataclass
class Leftovers:
    errors: dict[triage.Key, Diagnostic] = field(default_factory=dict)
    # The new ones of vet that the model has not heard.
    warnings: list[Diagnostic] = field(default_factory=list)
    # Why something was not checked.
    unchecked: list[str] = field(default_factory=list)


def leftovers(account: Account) -> Leftovers:
    """gopls answers first, and go has the last word."""
    memory, seat, began = account.turn.memory, account.seat, time.monotonic()
    budget = Settings.read(seat.env).budget("stop", seat.cancel)
    left = Leftovers()
    try:
        now = account.standing()
        left.errors = account.own(now)
        left.unchecked = [skip.reason for skip in now.skipped if skip.vital]
    except RelayError as error:
        left.unchecked = [error.detail]
    by_gopls = set(left.errors)
    # An agent that is sent back anyway waits only for the packages that gopls blames.
    if blamed := {folder_of(d.file) for d in left.errors.values() if d.source == "compiler"}:
        _ask_go(account, left, budget, blamed)
    may_refuse = set(left.errors) not in memory.stops and len(memory.stops) < MOST_STOPS_REFUSED
    if not (left.errors and may_refuse):
        _ask_go(account, left, budget, set())
    account.go.note(began, overruled=bool(by_gopls) != bool(left.errors))
    return left


def _ask_go(account: Account, left: Leftovers, budget: Budget, only: set[str]) -> None:
    try:
        word = account.go.wait(budget, only)
    except RelayError as error:
        left.unchecked.append(error.detail)
        return
    left.errors = {
        key: d
        for key, d in left.errors.items()
        if not (d.source == "compiler" and folder_of(d.file) in word.accepted)
    }
    if only:
        return
    left.errors |= triage.keyed(triage.beyond(word.problems, left.errors.values(), errors=True))
    warnings = triage.beyond(word.problems, (), errors=False)
    left.warnings = [d for d in warnings if triage.gist(d) not in account.turn.memory.notes]
    left.unchecked += (skip.reason for skip in word.skipped)


def refusal(account: Account, left: Leftovers) -> Answer:
    memory, errors = account.turn.memory, list(left.errors.values())
    memory.stops.append(set(left.errors))
    headline = "this turn leaves {} that it did not start with"
    reports = words.errors(headline, errors, account.mended) + words.errors(headline, left.warnings)
    shown = {d.identity for report in reports for d in report.problems}
    memory.told |= {key for key, d in left.errors.items() if d.identity in shown}
    memory.notes |= {triage.gist(d) for d in (*errors, *left.warnings)}
    return Answer(reports, "Repair these before you finish, or say why they stay.", refuses=True)


def notice(left: Leftovers) -> Answer:
    """For the user, of a turn that ends."""
    said = []
    if problems := [*left.errors.values(), *left.warnings]:
        said.append(f"this turn leaves {words.count(problems)}; see `relay validate`")
    if left.unchecked:
        reasons = "; ".join(dict.fromkeys(left.unchecked))
        said.append(f"this turn ends not fully checked: {reasons}")
    return Answer([Report("notice", text) for text in said])
