"""Which files each package's tests have opened, from the log that go has them keep for its cache.

That tells whose tests a changed data file reaches. It also tells where go's cache is wrong: it does
not follow a file outside the module, nor what a program that a test starts reads.
"""

import contextlib
import hashlib
import json
import os
import sys
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

from relay.base.files import replace_file
from relay.base.repository import checkout_of
from relay.floor import access_log, state
from relay.floor.revision import cache_for
from relay.floor.toolbox import Toolbox
from relay.go import paths

# go starts each test program through this, in its package's folder.
_LOGGING = """pwd -P > "$0.$$.folder"
exec "$@" "-test.testlogfile=$0.$$.log"
"""
_TEST_DATA = ("testdata", "fixtures")


@dataclass(frozen=True)
class FileUse:
    """Of one passing run."""

    # Of the code, the flags, and the files and variables below as they were.
    digest: str
    # Named from the root; of the repository alone. A folder that was listed is among the opened.
    opened: list[str]
    looked_at: list[str]
    variables: list[str]
    starts_programs: bool
    # Whether one of them may get at the project's code. Any but git and the test program may.
    may_read_code: bool
    # A test that was skipped may run next time, for a reason that the log does not show.
    has_skips: bool
    # A digest of all files that are no sources, as the run found them.
    data: str

    @property
    def is_complete(self) -> bool:
        """Whether the log shows all that the tests use once they have begun."""
        return not (self.starts_programs or self.has_skips)


class Records:
    """Those of the working tree that still hold."""

    def __init__(self, tools: Toolbox, race: bool) -> None:
        self._tools, self._packages, self._race = tools, tools.packages, race
        self._paths, self._file = paths.Paths(tools.root), cache_for(tools.root, "records")
        self._stored: dict[str, FileUse] = {}
        with contextlib.suppress(OSError, ValueError, TypeError, AttributeError):
            self._stored = {f: FileUse(**r) for f, r in json.loads(self._file.read_bytes()).items()}
        self._valid = {
            folder: record
            for folder, record in self._stored.items()
            if folder in self._packages.tested and record.digest == self._digest(folder, record)
        }

    def readers(self, files: Collection[str], listings: Collection[str]) -> set[str]:
        """The packages whose tests have used one of the files, or opened one of the `listings`.

        A record that no longer holds may lack the folders that a walk would now go down into.
        """
        named = set(files)
        near = named.union(listings)
        above = named.union(parent.as_posix() for file in files for parent in Path(file).parents)
        return {
            folder
            for folder, record in self._stored.items()
            if not (near if folder in self._valid else above).isdisjoint(record.opened)
            or not named.isdisjoint(record.looked_at)
        }

    @cached_property
    def running_go(self) -> set[str]:
        """The packages whose tests may build any code of the project, and run it."""
        return self._packages.running_go(self._complete) | self._starting_tools

    def unsure_of_sources(self) -> set[str]:
        """The packages whose tests may read any Go file, be it another package's test."""
        unknown = self._packages.tested - self._valid.keys()
        return self._packages.reading_sources(unknown) | self._starting_tools

    def passed_with_present_data(self) -> set[str]:
        passed = {f for f, r in self._valid.items() if r.data == self._data and not r.has_skips}
        return passed - self.running_go

    @cached_property
    def _complete(self) -> set[str]:
        return {folder for folder, record in self._valid.items() if record.is_complete}

    @cached_property
    def _starting_tools(self) -> set[str]:
        packages = self._packages
        seen = {folder for folder, record in self._stored.items() if record.may_read_code}
        unknown = filter(packages.can_start_programs, packages.tested - self._stored.keys())
        return (seen & packages.tested).union(unknown)

    @cached_property
    def _data(self) -> str:
        return state.files_digest(self._tools, _is_data)

    def unsure(self, files: Collection[str]) -> set[str]:
        """The packages whose tests may read these files unseen: those with no complete record, and
        those that may read one before go's log begins."""
        packages = self._packages
        if not self._complete:
            return packages.tested
        found = (packages.tested - self._complete) | packages.reading_early
        # Another module may read a file for an initialiser, which then likely names it.
        names = {f'{paths.base_name(file)}"' for file in files}
        for file in (file for file in packages.headers if file.endswith(".go")):
            folder, text = paths.folder_of(file), self._tools.places().text(file)
            if any(name in text for name in names):
                found |= {folder} if file.endswith("_test.go") else packages.reach([folder])
        return found & packages.tested

    def trusts_cache(self, folder: str) -> bool:
        if folder not in self._packages.tested:
            return True
        record, module = self._valid.get(folder), self._tools.layout.module_at(folder)
        if record is None or not record.is_complete or folder in self._packages.reading_early:
            return False
        top = self._paths.absolute(module or ".")
        files = map(self._paths.absolute, [*record.opened, *record.looked_at])
        return all(file.is_relative_to(top) or file in top.parents for file in files)

    def logging_to(self, scratch: Path) -> list[str]:
        """The flags of `go test` that have each package leave its log there."""
        if sys.platform == "win32" or "-exec" in self._tools.env.get("GOFLAGS", ""):
            return []
        _ = self._data  # as it is before the run
        (script := scratch / "test").write_text(_LOGGING, "utf-8")
        return [f'-exec=/bin/sh "{script}"']

    def learn(self, scratch: Path, passed: Collection[str], skipping: Collection[str]) -> None:
        for path in scratch.glob("test.*.folder"):
            folder = self._paths.name(os.fsdecode(path.read_bytes()).removesuffix("\n"))
            log = path.with_suffix(".log")
            if folder in passed and folder in self._packages.tested and log.exists():
                used = access_log.read(log, self._paths.absolute(folder))
                self._stored[folder] = self._record(folder, used, has_skips=folder in skipping)
        kept = {
            f: asdict(record) for f, record in self._stored.items() if f in self._packages.tested
        }
        with contextlib.suppress(OSError):  # it only saves time
            self._file.parent.mkdir(parents=True, exist_ok=True)
            replace_file(self._file, json.dumps(kept).encode())

    def _record(self, folder: str, used: access_log.Accesses, *, has_skips: bool) -> FileUse:
        top = Path(checkout_of(str(self._tools.root)) or self._tools.root)

        def own(found: Iterable[Path]) -> list[str]:
            both = {p for path in found for p in (Path(os.path.normpath(path)), path.resolve())}
            return sorted({self._paths.name(path) for path in both if path.is_relative_to(top)})

        draft = FileUse(
            digest="",
            opened=own(used.opened),
            looked_at=own(used.looked_at),
            variables=sorted(used.variables),
            starts_programs=bool(used.programs) or self._may_start(folder, used.opened),
            may_read_code=any(program.name != "git" for program in used.programs),
            has_skips=has_skips,
            data=self._data,
        )
        return replace(draft, digest=self._digest(folder, draft))

    def _may_start(self, folder: str, opened: Collection[Path]) -> bool:
        """A program's file may be gone by now, as the test program's own is. os/exec opens the null
        device for each stream that a program is not given."""
        if any(path == Path(os.devnull) or path.suffix == ".test" for path in opened):
            return True
        return self._packages.can_start_programs(folder) and not all(map(Path.exists, opened))

    def _digest(self, folder: str, record: FileUse) -> str:
        """Which files a test opens may depend on those that it has read. Its own testdata counts
        in any case, since the log lacks what C code opens."""
        env, own = self._tools.env, self._paths.absolute(folder).glob("testdata/**/*")
        files = list(map(_status, [*map(self._paths.absolute, record.opened), *sorted(own)]))
        present = [self._paths.absolute(file).exists() for file in record.looked_at]
        settings = [env.get(name) for name in ("GOFLAGS", *record.variables)]
        parts = [self._packages.digests[folder], self._race, files, present, settings]
        return hashlib.sha256(ascii(parts).encode()).hexdigest()


def is_test_data(file: str) -> bool:
    return any(part in _TEST_DATA for part in file.split("/")[:-1])


def _is_data(file: str) -> bool:
    return is_test_data(file) or not file.endswith((".go", *paths.NATIVE_FILES))


def _status(path: Path) -> object:
    with contextlib.suppress(OSError):
        if path.is_dir():
            return sorted(entry.name for entry in path.iterdir())
        return path.stat().st_size, path.stat().st_mtime_ns
    return None
