"""Asking go about a turn: ahead while the model thinks, at its next event, and at the stop."""

import contextlib
import threading
import time
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from relay.agents.resident import place
from relay.agents.resident.session import Declined, Seat
from relay.agents.turn.store import Store, Turn, differing
from relay.agents.usage import log
from relay.base.budget import Budget, Cancel
from relay.base.errors import CancelledError, RelayError
from relay.base.model import Overlays
from relay.base.settings import Settings
from relay.oracle.confirmation import Confirmation, Effort, Request

_LOOK_SECONDS = 0.25


@dataclass(frozen=True)
class Confirming:
    seat: Seat
    store: Store
    turn: Turn

    def wait(self, budget: Budget, only: Collection[str] = ()) -> Confirmation:
        """What is new since the turn began, as far as go gets within the budget."""
        with self.seat.session.used(self.seat.env, yields=False) as oracle:
            return oracle.confirm(Request(self._earlier, only=only), budget)

    def known(self) -> Confirmation:
        """The same, from what has been worked out ahead and still holds."""
        with self.seat.session.used(self.seat.env, yields=False) as oracle:
            nothing = Budget.start("", 0.0, self.seat.cancel)
            return oracle.confirm(Request(self._earlier, Effort.KNOWN), nothing)

    def work_ahead(self) -> None:
        """Start once edits pause, and give up at the next one. Only a resident relay does."""
        self.seat.later(self.work)

    def note(self, began: float, *, overruled: bool) -> None:
        entry = {"op": "confirm", "transport": "hook", "overruled": int(overruled)}
        log.note(entry, time.monotonic() - began, self.seat.env)

    def work(self, seat: Seat) -> None:
        """The work ahead itself, for a job that no client waits for."""
        if (pause := Settings.read(seat.env).work_ahead) is None:
            return
        # Whoever needs the answer meets the same failure, and says it.
        with contextlib.suppress(RelayError, CancelledError, Declined, OSError):
            # It is no user of the session, which others may take over meanwhile.
            with seat.session.used(seat.env, yields=True) as oracle:
                cancel = oracle.begin_work_ahead()
            _rest(pause, cancel)
            with _the_machine(seat.env, cancel):
                endless = Budget.start("", threading.TIMEOUT_MAX / 1e4, cancel)
                oracle.confirm(Request(self._earlier, Effort.AHEAD), endless)

    def _earlier(self) -> Overlays:
        """A file that is no source has no copy. That it was there is all that a build can tell."""
        store, turn = self.store, self.turn
        now, others = store.look(turn.seen)
        texts = {file: store.text(turn.start, file) for file in differing(turn.start, now)}
        were = store.load(store.path(turn.name, "others")) or frozenset()
        return texts | dict.fromkeys(were - others, "") | dict.fromkeys(others - were)


def _rest(seconds: float, cancel: Cancel) -> None:
    Budget.start("", seconds, cancel).wait(threading.Event())
    if cancel.requested:
        raise CancelledError


@contextlib.contextmanager
def _the_machine(env: Mapping[str, str], cancel: Cancel) -> Iterator[None]:
    """The resident relays of all projects take turns."""
    from filelock import FileLock, Timeout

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
