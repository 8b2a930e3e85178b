"""The connection to gopls: waits end with a budget, and its death becomes the relay's error."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from relay.base import load
from relay.base.budget import Budget
from relay.base.children import Child
from relay.base.errors import BusyError, RelayError
from replay.jsonrpc import Call, Client, RefusedError, UnknownMethodError

__all__ = ["Call", "Connection", "RefusedError", "UnknownMethodError"]

# A gopls that takes more than this share of a core, with its children, is at work.
_LEAST_SHARE = 0.03
_WATCHED_SECONDS = 0.5


class Connection(Client):
    def __init__(
        self,
        argv: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        handle: Callable[[str, Any], Any],
    ) -> None:
        super().__init__(Child(argv, cwd=cwd, env=env), handle)
        self.pid = self.child.process.pid

    def wait(self, call: Call, budget: Budget) -> Any:
        """The call's result. A step's budget is renewed for as long as gopls is at work. When the
        budget of the whole ends, such work goes on; otherwise open requests are cancelled."""
        budget.meanwhile()
        while not self.finished(call, budget.wait):
            is_busy = not budget.cancel.requested and self._is_busy(call, budget)
            if call.reply is not None:
                break
            if self.broken is not None:
                raise self._crash()
            if not is_busy or budget.cancel.requested:
                self.cancel_all()
                raise budget.failure(f"gopls ({call.what})")
            if budget.outer is None:
                raise BusyError(
                    "timeout",
                    f"gopls is still at work after {budget.seconds:g} s, so nothing was checked. "
                    f"That work is kept; ask again, or raise {budget.setting} (seconds)",
                )
            budget = budget.outer.within(budget.setting, budget.seconds)
        return call.result()

    def drain(self, budget: Budget) -> None:
        """Wait for the requests of a query that ran out of time."""
        for call in list(self._calls.values()):
            with contextlib.suppress(RefusedError):
                self.wait(call, budget)

    def _is_busy(self, call: Call, budget: Budget) -> bool:
        before = load.cpu_seconds(self.pid)
        self.finished(call, Budget.start(budget.setting, _WATCHED_SECONDS, budget.cancel).wait)
        return load.cpu_seconds(self.pid) - before > _WATCHED_SECONDS * _LEAST_SHARE

    def _crash(self) -> RelayError:
        cause = self.broken
        status = self.close(grace=0.0 if cause else 1.0)
        tail = self.last_words()
        said = f"Its last output: {tail}" if tail else "It wrote nothing to stderr."
        what = cause or f"ended with status {status}"
        return RelayError("oracle-crashed", f"gopls {what}; run `relay doctor`. {said}")
