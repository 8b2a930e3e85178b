"""What the relay needs from go.mod and go.work, as `go mod edit` and `go work edit` print it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple


class Replacement(NamedTuple):
    """A `replace` directive that points at a folder."""

    module: str
    version: str  # empty where it applies to all
    folder: str


@dataclass(frozen=True)
class ModFile:
    """A go.mod or a go.work. One that go refuses has nothing in it."""

    module: str = ""
    required: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    used: tuple[str, ...] = ()
    replacements: tuple[Replacement, ...] = ()
    parses: bool = True

    @classmethod
    def from_json(cls, printed: Mapping[str, Any]) -> "ModFile":
        def entries(directive: str) -> list[Any]:
            return printed.get(directive) or []

        return cls(
            module=printed.get("Module", {}).get("Path", ""),
            required=tuple(entry["Path"] for entry in entries("Require")),
            ignored=tuple(entry["Path"] for entry in entries("Ignore")),
            used=tuple(entry["DiskPath"] for entry in entries("Use")),
            replacements=tuple(
                Replacement(old["Path"], old.get("Version", ""), new["Path"])
                for old, new in ((entry["Old"], entry["New"]) for entry in entries("Replace"))
                if "Version" not in new
            ),
        )
