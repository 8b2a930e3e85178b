"""The project's files as a query sees them: the disk, with overlays on top."""

import codecs
import os
import stat
import tempfile
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from relay.discipline import paths
from relay.discipline.errors import ProjectError
from relay.discipline.session import Overlays
from relay.source.text import decode, normalise

MAX_FILE_BYTES = 32 << 20

_Stamp = tuple[int, int, int, int]


class Listing(NamedTuple):
    files: frozenset[str] = frozenset()
    folders: frozenset[str] = frozenset()


class Disk:
    """Texts and listings, read once and kept until their stamp changes or `forget` names them."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._texts: dict[str, tuple[_Stamp, str]] = {}
        self._listings: dict[str, tuple[_Stamp, Listing]] = {}

    def forget(self, changed: Collection[str] | None) -> None:
        if changed is None:
            self._texts.clear()
            self._listings.clear()
        for path in changed or ():
            self._texts.pop(path, None)
            while path != ".":
                path = paths.parent(path)
                self._listings.pop(path, None)

    def text(self, path: str) -> str | None:
        if (status := self._stat(path)) is None:
            return None
        if not stat.S_ISREG(status.st_mode):
            raise ProjectError(f"{path} is not a regular file; replace it with one")
        _refuse_oversize(path, status.st_size)
        if path not in self._texts or self._texts[path][0] != _stamp(status):
            try:
                self._texts[path] = _stamp(status), _decode(path, (self.root / path).read_bytes())
            except OSError as error:
                raise _unreadable(path, error) from None
        return self._texts[path][1]

    def listing(self, folder: str) -> Listing:
        status = self._stat(folder)
        if status is None or not stat.S_ISDIR(status.st_mode):
            return Listing()
        if folder not in self._listings or self._listings[folder][0] != _stamp(status):
            try:
                entries = list(os.scandir(self.root / folder))
            except OSError as error:
                raise _unreadable(folder, error) from None
            # Like go, follow links to files but not to folders.
            files = frozenset(e.name for e in entries if e.is_file())
            folders = frozenset(e.name for e in entries if e.is_dir(follow_symlinks=False))
            self._listings[folder] = _stamp(status), Listing(files, folders)
        return self._listings[folder][1]

    def is_folder(self, path: str) -> bool:
        return (status := self._stat(path)) is not None and stat.S_ISDIR(status.st_mode)

    def _stat(self, path: str) -> os.stat_result | None:
        try:
            # A review takes about ten of these, and a Path would cost more than the call.
            return os.stat(os.path.join(self.root, path))  # noqa: PTH116, PTH118
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise _unreadable(path, error) from None


class Tree:
    """Texts come without a byte order mark or CRLF. What cannot be read raises `ProjectError`."""

    def __init__(self, disk: Disk, overlays: Overlays) -> None:
        self.root = disk.root
        self._disk = disk
        self._overlays = overlays

    def text(self, path: str) -> str | None:
        if path not in self._overlays:
            return self._disk.text(path)
        if (text := self._overlays[path]) is None:
            return None
        _refuse_oversize(path, len(text))
        return normalise(text)

    def listing(self, folder: str) -> Listing:
        files, folders = self._disk.listing(folder)
        for path, text in self._overlays.items():
            name, slash, _ = (paths.below(path, folder) or ".").partition("/")
            if slash and text is not None:
                folders |= {name}
            elif not slash and name != ".":
                files = files - {name} if text is None else files | {name}
        return Listing(files, folders)

    def is_folder(self, path: str) -> bool:
        return self._disk.is_folder(path) or any(self.listing(path))

    def files(self, folder: str) -> list[str]:
        """The files directly in a folder, sorted."""
        return [paths.join(folder, name) for name in sorted(self.listing(folder).files)]

    def refuse_misnamed(self, path: str) -> None:
        """Raise if an optional file is absent only for its letter case, or an added .txt."""
        for file in self.files(paths.parent(path)):
            if file != path and file.lower() in (path, f"{path}.txt"):
                raise ProjectError(f"{file} is not read under that name; rename it to {path}")

    def walk(self, folder: str, skips: Callable[[str], bool]) -> Iterator[str]:
        """The files below a folder, in no order, less the folders whose name `skips` accepts."""
        pending = [folder]
        while pending:
            folder = pending.pop()
            files, folders = self.listing(folder)
            yield from (paths.join(folder, name) for name in files)
            pending += (paths.join(folder, name) for name in folders if not skips(name))


def write_whole(path: Path, text: str) -> None:
    """Write a file so that a failure leaves the old one as it was."""
    try:
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".relay-") as scratch:
            draft = Path(scratch, "draft")
            draft.write_text(text, encoding="utf-8", errors="surrogateescape", newline="\n")
            draft.replace(target)
    except OSError as error:
        raise ProjectError(f"cannot write {path}: {error.strerror}; make it writable") from None


def _decode(path: str, data: bytes) -> str:
    if path.endswith(".go"):  # read as go reads it
        return decode(data)
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # as PowerShell saves
    text = normalise(data.decode("utf-16", "replace")) if is_wide else decode(data)
    return text.replace("\r", "\n")


def _stamp(status: os.stat_result) -> _Stamp:
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


def _refuse_oversize(path: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise ProjectError(
            f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MiB; split it, or exclude it"
        )


def _unreadable(path: str, error: OSError) -> ProjectError:
    return ProjectError(f"cannot read {path}: {error.strerror}; make it readable, or exclude it")
