"""How long a request may wait, and how its caller ends the wait early."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from relay.base.errors import CancelledError, RelayError


class Cancel:
    """Lets one thread abandon the request that another is waiting on."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._wakers: list[Callable[[], object]] = []
        self.requested = False

    def request(self) -> None:
        with self._lock:
            self.requested = True
            wakers = list(self._wakers)
        for wake in wakers:
            wake()

    @contextlib.contextmanager
    def waking(self, wake: Callable[[], object]) -> Iterator[None]:
        """Call `wake` if the request is cancelled during the block, or already was."""
        with self._lock:
            self._wakers.append(wake)
            already = self.requested
        try:
            if already:
                wake()
            yield
        finally:
            with self._lock:
                self._wakers.remove(wake)


@dataclass(frozen=True)
class Budget:
    """A deadline, with the name of the setting that moves it."""

    setting: str
    seconds: float
    ends: float
    cancel: Cancel
    # The caller's own work, to be done while it would otherwise wait. Called before every wait.
    meanwhile: Callable[[], object] = lambda: None
    # The budget of the whole, where this one is for a step.
    outer: "Budget | None" = None

    @classmethod
    def start(cls, setting: str, seconds: float, cancel: Cancel | None = None) -> "Budget":
        return cls(setting, seconds, time.monotonic() + seconds, cancel or Cancel())

    def within(self, setting: str, seconds: float) -> "Budget":
        """A budget for one step, which never outlasts this one."""
        ends = time.monotonic() + seconds
        step = replace(self, setting=setting, seconds=seconds, ends=ends, outer=self)
        return step if ends < self.ends else self

    def left(self) -> float:
        return max(0.0, self.ends - time.monotonic())

    def failure(self, waiting_for: str) -> Exception:
        """Why a wait under this budget ended with nothing."""
        if self.cancel.requested:
            return CancelledError()
        return RelayError(
            "timeout",
            f"no answer from {waiting_for} within {self.seconds:g} s, so nothing was checked; "
            f"ask again, or raise {self.setting} (seconds)",
        )

    def wait(self, event: threading.Event) -> None:
        """Return once `event` is set, the time is up or the caller cancels (which sets it)."""
        with self.cancel.waking(event.set):
            event.wait(self.left())
