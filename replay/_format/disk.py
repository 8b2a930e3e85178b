"""The fingerprint of a workspace: a hash of each file that a server could have read."""

import os
import re
from _blake2 import blake2b  # hashlib's own, without loading OpenSSL
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import translate
from functools import cached_property
from itertools import islice

from replay._format.messages import Message, dig
from replay._format.placeholders import Placeholders, temp_folder
from replay._format.transcript import as_utf8
from replay._uri_text import percent_decode

MOST_FILES = 2000
_MOST_BYTES = 1024**2  # of one file; of a longer one, the start is hashed
_BINARY = "binary"  # such a file must exist, but builds rewrite too many of them to compare bytes

_SKIPPED_FOLDERS = (
    *(".*", "node_modules", "__pycache__", "*.egg-info", "*_cache", "*-cache"),
    *("build", "dist", "obj", "target"),
)
_SKIPPED_FILES = (
    *("*.log", "*.log.*", "log.txt", "*.cache", "*.tmp", "*.pid", "*.lock", "*.tsbuildinfo"),
    *("*.pyc", "*.elc", "*.o", "*.class", "*.idx", "*.db", "*.sqlite*"),
    *("*~", "#*#", ".#*", "*.sw?", ".DS_Store", "Thumbs.db"),
    *(".git", ".env", ".env.*", ".coverage*", ".*cache"),
    *("*.jsonl", "*.jsonl.partial", "*.shared.json", "replay.toml"),
)
# A package of sources may have such a name too, so its files count if the rest has their like.
_SCRATCH_FOLDERS = {"cache", "caches", "log", "logs", "tmp", "temp"}
_DATA_SUFFIXES = {"", ".json", ".txt", ".xml"}
_MARKS_OF_TOOLS = {"CACHEDIR.TAG", "pyvenv.cfg"}


def _any_of(globs: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(translate(glob.strip("/")) for glob in globs) or "(?!)")


def _rank(path: str) -> tuple[int, list[str]]:
    """The order of the walk: level by level, and by name."""
    return path.count("/"), path.split("/")


def reported_files(message: Message) -> list[str]:
    """The files under the root that a client's notification says have changed on disk."""
    changes = dig(message, "params", "changes")
    if message.get("method") != "workspace/didChangeWatchedFiles" or not isinstance(changes, list):
        return []
    uris = (percent_decode(str(dig(change, "uri"))) for change in changes)
    found = (re.fullmatch(r"file://\$\{(?:REAL_)?ROOT\}/(.+)", uri) for uri in uris)
    return [one[1] for one in found if one]


class Disk:
    """The files under a root, by their paths from it, less those that the globs `exclude`."""

    def __init__(self, root: str, exclude: Iterable[str], variables: Mapping[str, str]) -> None:
        self._root = root
        self._placeholders = Placeholders(root, variables)
        self._excluded = _any_of(glob.removeprefix("./") for glob in exclude)
        self._skipped_folders = _any_of(_SKIPPED_FOLDERS)
        self._skipped_files = _any_of(_SKIPPED_FILES)

    @cached_property
    def fingerprint(self) -> Message:
        """The `disk` of a header. It is taken once: later the test may have changed the files."""
        paths = list(islice(self._walk(), MOST_FILES + 1))
        files = {path: found for path in paths[:MOST_FILES] if (found := self._hash(path))}
        return {"files": files, **({"more": True} if len(paths) > MOST_FILES else {})}

    def hashes(self, paths: Iterable[str]) -> dict[str, str]:
        """Of those that count, as they are now. That of a missing file is empty."""
        return {path: self._hash(path) for path in sorted(paths) if self._counts(path)}

    def differences(self, recorded: Message) -> list[str]:
        """How the fingerprint departs from a recorded one."""
        was = {path: one for path, one in recorded["files"].items() if self._counts(path)}
        return differences({**recorded, "files": was}, self.fingerprint)

    def _is_excluded(self, path: str) -> bool:
        """A glob stands for a name at any depth, or for a path from the root."""
        return bool(self._excluded.match(path) or self._excluded.match(path.rpartition("/")[2]))

    def _counts(self, path: str) -> bool:
        *folders, name = parts = path.split("/")
        return not (
            self._skipped_files.match(name)
            or any(map(self._skipped_folders.match, folders))
            or any(self._is_excluded("/".join(parts[: end + 1])) for end in range(len(parts)))
        )

    def _walk(self) -> Iterator[str]:
        """Level by level, so that a large root is cut short at its deepest files."""
        todo, seen, suffixes = deque([""]), set(), set()
        undecided = []  # files of scratch folders, whose like may yet come
        while todo:
            folder = todo.popleft()
            place = os.path.realpath(os.path.join(self._root, folder))
            if place in seen:  # links may go in a circle
                continue
            seen.add(place)
            _, folders, files = next(os.walk(place), (place, [], []))  # empty if unreadable
            if folder and _MARKS_OF_TOOLS & {*files}:
                continue
            is_scratch = bool(_SCRATCH_FOLDERS & {*folder.split("/")})
            for name in sorted(files):
                suffix = os.path.splitext(name)[1]
                if self._skipped_files.match(name) or self._is_excluded(folder + name):
                    continue
                if not is_scratch:
                    suffixes.add(suffix)
                if not is_scratch or suffix in suffixes - _DATA_SUFFIXES:
                    yield folder + name
                elif suffix not in _DATA_SUFFIXES:
                    undecided.append((folder + name, suffix))
            for name in sorted(folders):
                if not (self._skipped_folders.match(name) or self._is_excluded(folder + name)):
                    todo.append(f"{folder}{name}/")
        yield from (path for path, suffix in undecided if suffix in suffixes)

    def _hash(self, path: str) -> str:
        """Line endings and a BOM make no difference, nor do this machine's folders.

        Text that only looks like a folder here may look like none elsewhere, so a file with such
        text has a second hash, of its text as it is. Either one may match.
        """
        place = os.path.join(self._root, path)
        try:
            if not os.path.isfile(place):  # reading a pipe would never end
                return ""
            with open(place, "rb") as file:  # nor would a file of /proc, whose size is 0
                data = as_utf8(file.read(min(os.fstat(file.fileno()).st_size, 2 * _MOST_BYTES)))
        except (OSError, ValueError):
            return ""
        if b"\0" in data[:8000]:
            return _BINARY
        text = data.replace(b"\r\n", b"\n")[:_MOST_BYTES].decode(errors="replace")
        hidden = self._placeholders.hide(text)
        texts = [hidden] if hidden == text or temp_folder() in text else [hidden, text]
        return " ".join(blake2b(one.encode(), digest_size=4).hexdigest() for one in texts)


def is_same(was: str, now: str) -> bool:
    """Whether two hashes are of the same file."""
    return was == now or not {*was.split()}.isdisjoint(now.split())


def change_of(path: str, was: str, now: str) -> str:
    if not was:
        return f"{path} is new"
    return f"{path} has changed" if now else f"{path} is missing"


def differences(old: Message, new: Message) -> list[str]:
    """A line for each file in which two fingerprints differ, as far as both reach."""
    was, now = old["files"], new["files"]
    ends = [max(map(_rank, one["files"])) for one in (old, new) if one.get("more") and one["files"]]
    return [
        change_of(path, was.get(path, ""), now.get(path, ""))
        for path in sorted(was.keys() | now.keys())
        if not is_same(was.get(path, ""), now.get(path, ""))
        and (not ends or _rank(path) <= min(ends))
    ]
