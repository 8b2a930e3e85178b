"""The errors that reach a user."""

from typing import Literal

Kind = Literal["gopls-missing", "workspace-unloadable", "oracle-crashed", "protocol", "timeout"]


class RelayError(Exception):
    """A request that got no answer. `detail` names the cause and what to do."""

    def __init__(self, kind: Kind, detail: str) -> None:
        super().__init__(f"{kind}: {detail}")
        self.kind = kind
        self.detail = detail

    def __reduce__(self) -> tuple[type["RelayError"], tuple[Kind, str]]:
        return type(self), (self.kind, self.detail)

    def to_json(self) -> dict[str, str]:
        return {"kind": self.kind, "detail": self.detail}


class BusyError(RelayError):
    """A timeout of a gopls that is still at work."""


class UnreadError(RelayError):
    """go_extract gave no answer, so no Go text could be read."""


class CancelledError(Exception):
    """The caller gave up on a request before it was answered."""


class ProjectError(Exception):
    """Something in the project keeps a check from running. The message names it and the fix."""
