"""A host's configuration files on disk. Each keeps its encoding, line ends, mode and links."""

import json
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from relay.agents.hosts import jsonc
from relay.agents.hosts.merge import Merge, SetupOptions
from relay.base.errors import RelayError
from relay.base.files import replace_file

LARGEST_FILE = 8 << 20


@dataclass(frozen=True)
class FileUpdate:
    path: Path
    data: bytes
    outcome: str  # created, updated, removed or unchanged


def plan(path: Path, merge: Merge, options: SetupOptions) -> FileUpdate:
    """What the file should hold. Raises `RelayError` if what it holds now cannot be kept."""
    try:
        old = _read(path)
        encoding = json.detect_encoding(old or b"")
        # A comment saved in a legacy code page stays as it is.
        saved = (old or b"").decode(encoding, "surrogateescape")
        text = saved.replace("\r\n", "\n")
        merged = merge(text, options)
        if merged == text:
            return FileUpdate(path, old or b"", "unchanged")
        if not merged.strip() and not path.is_symlink():
            return FileUpdate(path, b"", "removed")
        merged = merged or ("{}\n" if path.suffix == ".json" else "")
        merged = merged.replace("\n", "\r\n" if "\r\n" in saved else "\n")
        data = merged.encode(encoding, "surrogateescape")
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise RelayError(
            "protocol",
            f"{path} cannot be merged: {cause}. Nothing was written; correct it, or run setup "
            "without --write and add the entry yourself",
        ) from None
    return FileUpdate(path, data, "created" if old is None else "updated")


def carry_out(planned: FileUpdate) -> None:
    """A failure leaves the old file as it was."""
    if planned.outcome == "unchanged":
        return
    try:
        if planned.outcome == "removed":
            planned.path.unlink()
            return
        planned.path.resolve().parent.mkdir(parents=True, exist_ok=True)
        replace_file(planned.path, planned.data)
    except OSError as error:
        raise RelayError(
            "protocol", f"{planned.path} cannot be written ({error.strerror}); make it writable"
        ) from None


def setting(path: Path, *keys: str) -> Any:
    """What a file holds under these keys; None if nothing, or if it cannot be read."""
    try:
        data = _read(path) or b""
        text = data.decode(json.detect_encoding(data), "surrogateescape")
        document = tomllib.loads(text) if path.suffix == ".toml" else jsonc.load(text)
    except (OSError, ValueError, RecursionError):
        return None
    value = document if isinstance(document, dict) else None
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _read(path: Path) -> bytes | None:
    if not path.exists():
        if blocker := next((p for p in path.parents if p.exists() and not p.is_dir()), None):
            raise ValueError(f"{blocker.name} is not a folder")
        return None
    if not path.is_file():
        raise ValueError("it is not a regular file")
    if path.stat().st_size > LARGEST_FILE:
        raise ValueError("it is over the limit of 8 MB")
    return path.read_bytes()
