"""Judge a Go edit before it is written, by asking the project's own gopls about an overlay."""

TYPE_CHECKING = False  # `typing` is too slow an import for the hook's path
if TYPE_CHECKING:
    from relay.budget import Cancel
    from relay.errors import CancelledError, RelayError
    from relay.oracle import Oracle

__all__ = ["Cancel", "CancelledError", "Oracle", "RelayError"]

_HOMES = {
    "Cancel": "budget",
    "CancelledError": "errors",
    "Oracle": "oracle",
    "RelayError": "errors",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'relay' has no attribute {name!r}")
    import importlib

    return getattr(importlib.import_module(f"relay.{_HOMES[name]}"), name)
