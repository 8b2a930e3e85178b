"""The connection to gopls: waits end with a budget, and its death becomes the relay's error."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from relay.base.budget import Budget
from relay.base.children import Child
from relay.base.errors import RelayError
from replay.jsonrpc import Call, Client, RefusedError, UnknownMethodError

__all__ = ["Call", "Connection", "RefusedError", "UnknownMethodError"]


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
        """The call's result. When the budget ends, all open requests are cancelled for good."""
        budget.meanwhile()
        if self.finished(call, budget.wait):
            return call.result()
        if self.broken is not None:
            raise self._crash()
        self.cancel_all()
        raise budget.failure(f"gopls ({call.what})")

    def _crash(self) -> RelayError:
        cause = self.broken
        status = self.close(grace=0.0 if cause else 1.0)
        tail = self.last_words()
        said = f"Its last output: {tail}" if tail else "It wrote nothing to stderr."
        what = cause or f"ended with status {status}"
        return RelayError("oracle-crashed", f"gopls {what}; run `relay doctor`. {said}")
