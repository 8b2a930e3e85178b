"""A host's configuration files on disk. Each keeps its encoding, line ends, mode and links."""

import codecs
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from relay.agents.hosts.merge import Merge, Wish
from relay.base.errors import RelayError

LARGEST_FILE = 1 << 20

_MARKED = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


@dataclass(frozen=True)
class Plan:
    path: Path
    data: bytes
    outcome: str  # created, updated or unchanged


def plan(path: Path, merge: Merge, wish: Wish) -> Plan:
    """What the file should hold. Raises `RelayError` if what it holds now cannot be kept."""
    try:
        old = _read(path)
        encoding = _MARKED.get((old or b"")[:2], "utf-8")
        # A comment saved in a legacy code page stays as it is.
        errors = "surrogateescape" if encoding == "utf-8" else "strict"
        saved = (old or b"").decode(encoding, errors)
        text = saved.removeprefix("\ufeff").replace("\r\n", "\n")
        merged = merge(text, wish)
        if old is not None and merged == text:
            return Plan(path, old, "unchanged")
        mark = "\ufeff" if saved.startswith("\ufeff") else ""
        merged = merged.replace("\n", "\r\n" if "\r\n" in saved else "\n")
        data = (mark + merged).encode(encoding, errors)
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise RelayError(
            "protocol",
            f"{path} cannot be merged: {cause}. Nothing was written; correct it, or run setup "
            "without --write and add the entry yourself",
        ) from None
    return Plan(path, data, "created" if old is None else "updated")


def carry_out(planned: Plan) -> None:
    """A failure leaves the old file as it was."""
    if planned.outcome == "unchanged":
        return
    try:
        target = planned.path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".relay-") as scratch:
            draft = Path(scratch, target.name)
            draft.write_bytes(planned.data)
            if target.exists():
                shutil.copymode(target, draft)  # it may hold secrets
            draft.replace(target)
    except OSError as error:
        raise RelayError(
            "protocol", f"{planned.path} cannot be written ({error.strerror}); make it writable"
        ) from None


def state(path: Path, merge: Merge) -> Literal["absent", "works", "broken"]:
    """Whether the relay is in a file, and whether the program named there still exists."""
    if plan(path, merge, Wish("relay", repair=False)).outcome != "unchanged":
        return "absent"
    return "works" if plan(path, merge, Wish("relay")).outcome == "unchanged" else "broken"


def _read(path: Path) -> bytes | None:
    if not path.exists():
        if blocker := next((p for p in path.parents if p.exists() and not p.is_dir()), None):
            raise ValueError(f"{blocker.name} is not a folder")
        return None
    if not path.is_file():
        raise ValueError("it is not a regular file")
    if path.stat().st_size > LARGEST_FILE:
        raise ValueError("it is over the limit of 1 MB")
    return path.read_bytes()
