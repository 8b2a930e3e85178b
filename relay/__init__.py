"""Judge a Go edit before it is written, by asking the project's own gopls about an overlay."""

TYPE_CHECKING = False  # `typing` is too slow an import for the hook's path
if TYPE_CHECKING:
    from relay.agents.library import Oracle
    from relay.base.budget import Cancel
    from relay.base.errors import CancelledError, RelayError

__all__ = ["Cancel", "CancelledError", "Oracle", "RelayError"]

_HOMES = {
    "Cancel": "base.budget",
    "CancelledError": "base.errors",
    "Oracle": "agents.library",
    "RelayError": "base.errors",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'relay' has no attribute {name!r}")
    import importlib

    return getattr(importlib.import_module(f"relay.{_HOMES[name]}"), name)
