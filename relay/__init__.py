"""Judge a Go edit before it is written, by asking the project's own gopls about an overlay."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from relay.agents.library import Oracle
    from relay.base.budget import Cancel
    from relay.base.errors import CancelledError, RelayError

__all__ = ["Cancel", "CancelledError", "Oracle", "RelayError"]

# They are loaded on first use, since every run of the hook imports this package.
_HOMES = {
    "Cancel": "base.budget",
    "CancelledError": "base.errors",
    "Oracle": "agents.library",
    "RelayError": "base.errors",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'relay' has no attribute {name!r}")
    return getattr(import_module(f"relay.{_HOMES[name]}"), name)
