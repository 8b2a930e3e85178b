"""The one workspace: the project's files as they are on disk now, alone or under overlays."""

import contextlib
import functools
import os
import time
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from cachetools import LRUCache

from relay.base import repository
from relay.base.errors import RelayError
from relay.base.limits import LARGEST_INPUT
from relay.base.model import Overlays, Position
from relay.go import embeds
from relay.go.graph import Graph, PackageIndex
from relay.go.layout import Build, Layout
from relay.go.paths import (
    BUILD_FILES,
    CGO_FILES,
    Paths,
    folder_of,
    inside,
    is_ignored_name,
    is_module_file,
)
from relay.go.reader import Reader
from relay.go.source import NOTHING, Header, Refusal, Source, digest_of
from relay.go.state import BuildState
from relay.go.target import Target
from relay.go.text import decode
from relay.go.watcher import TICK_NS, Happened, Watcher

_TEXTS_KEPT = 64
# So much text is held at a time, and is read of a file that is over the limit.
_BATCH = 1 << 18


class Tree:
    """Files are read when something is first asked of them, so gopls can start before that.

    A call that raises, because go or go_extract gave no answer, loses nothing: the next goes on.
    """

    def __init__(self, reader: Reader, *, use_events: bool = True) -> None:
        self.reader, self.toolchain = reader, reader.toolchain
        self.paths = Paths(self.toolchain.root)
        self.env, self.home = self.toolchain.env, self.toolchain.home
        self.is_read = False
        # It rises with each change of a vendored file, of which there are no facts.
        self.vendored = 0
        # What the files that the last poll found changed said before, where that is known.
        self.former: Mapping[str, Source | None] = {}
        self._texts = LRUCache[str, str | None](_TEXTS_KEPT)
        self._sources: dict[str, Source] = {}
        # What the next poll will report, and the files that the index lacks so far.
        self._changes: dict[str, Happened] = {}
        self._former: dict[str, Source | None] = {}
        self._unread: set[str] = set()
        # inode -> the time and the digest of the last file that was seen there
        self._inodes: dict[int, tuple[int, bytes | None]] = {}
        is_nested = functools.partial(repository.is_nested, root=str(self.paths.root))
        self._watcher = Watcher(use_events=use_events, leaves_out=is_nested)
        try:
            self._watcher.cover([str(self.paths.root)], [])
            self._read_layout()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._watcher.close()

    def poll(self) -> dict[str, Happened]:
        """Catch up with the disk, and say what changed."""
        for path, what in sorted(self._watcher.poll().items()):
            self._note(self.paths.name(path), what)
        if any(map(is_module_file, self._changes)):
            self.toolchain.forget()
            self._read_layout()
        if self._watcher.stirred or len(self._overlaid) > _TEXTS_KEPT:
            self._overlaid.clear()
            self._changes |= dict.fromkeys(self._match_embeds(), Happened.DISGUISED)
        if self.is_read:
            self._read_pending()
        changes, self._changes = self._changes, {}
        self.former, self._former = self._former, {}
        return changes

    def text(self, file: str, overlays: Overlays | None = None) -> str | None:
        """A file's normalised text; None if there is no such file."""
        if overlays and file in overlays:
            return overlays[file]
        if file in self._texts:
            return self._texts[file]
        text = self.paths.read(file)
        if str(self.paths.absolute(file)) in self._watcher.files:  # or nothing would say it changed
            self._texts[file] = text
        return text

    def source(self, file: str, overlays: Overlays | None = None) -> Source | None:
        """What a file says; None if there is no such file."""
        if overlays and file in overlays:
            return self._overlay(file, overlays[file])[0]
        self._read_pending()
        if file in self._sources:
            return self._sources[file]
        text = self.text(file)
        return None if text is None else self.reader.source(file, text)

    def state(self, build: Build, overlays: Overlays) -> BuildState:
        graph = self.index(overlays).graph(build)
        return BuildState(graph, lambda file: self.source(file, overlays) or NOTHING)

    def graph_for(
        self, index: PackageIndex, build: Build, target: Target, roots: Collection[str] = ()
    ) -> Graph:
        """Under any target. `roots` are folders that count though `./...` leaves them out."""
        if target == self.home:
            usual = index.graph(build)
            return usual if usual.listed.issuperset(roots) else Graph(index, build, roots=roots)

        def is_built(file: str, header: Header) -> bool:
            if not header.constraint:
                return header.active
            is_go = file.endswith(".go") and not is_ignored_name(file)
            return is_go and self.reader.satisfies(target, header.constraint)

        return Graph(index, build, is_built, roots)

    def is_steady(self, files: Iterable[str] | None = None) -> bool:
        """Whether these files, or all, are as the last poll found them."""
        paths = None if files is None else (str(self.paths.absolute(file)) for file in files)
        return self._watcher.is_steady(paths)

    def index(self, overlays: Overlays) -> PackageIndex:
        self._read_pending()
        headers = {file: self._overlay(file, text)[1] for file, text in overlays.items()}
        self._follow(headers.values())
        self._read_pending()
        index = self._index.revised(headers)
        if index is not self._index and index not in self._recent:
            self._recent.append(index)
        return next((same for same in self._recent if same == index), index)

    def siblings(self, file: str, overlays: Overlays) -> list[str]:
        """The files of the same folder that a build may use, `file` too if it exists."""
        folder = folder_of(file)
        found = map(self.paths.name, self._watcher.files_in(str(self.paths.absolute(folder))))
        names = {*found, *(name for name in overlays if folder_of(name) == folder)}
        present = (name for name in names if overlays.get(name, "") is not None)
        return sorted(name for name in present if not is_ignored_name(name))

    def aliases(self, file: str, overlays: Overlays) -> list[str]:
        """The other names under which a write to this file, or its deletion, would show."""
        index = self.index(overlays)
        if not (self._watcher.links or self._watcher.linked_folders()):
            return []
        imported = {f for b in self.layout.builds for f in index.graph(b).places.values()}
        linked = [f for f in self._watcher.linked_folders() if self.paths.name(f) in imported]
        path = self.paths.absolute(file)
        found = {path}
        if overlays[file] is not None or not path.is_symlink():
            target = os.path.realpath(path)
            links = (link for link in self._watcher.links if os.path.realpath(link) == target)
            found.update(map(Path, [target, *links]))
        else:  # a link goes, and with it those that lead through it
            found.update(Path(link) for link in self._watcher.links if _leads_through(link, path))
        found |= {Path(f, p.name) for f in linked for p in found if Path(f).resolve() == p.parent}
        return sorted(set(map(self.paths.name, found)) - {file})

    def is_listed(self, file: str) -> bool:
        """Whether `./...` of its module comes by the file. gopls publishes about no others."""
        folder = str(self.paths.absolute(folder_of(file)))
        return (
            self.layout.is_listed(folder_of(file))
            and not is_ignored_name(file)
            and (self._watcher.covers(folder) or os.path.realpath(folder) == folder)
        )

    def _note(self, file: str, what: Happened) -> None:
        if what is not Happened.CHANGED or file not in self._changes:
            self._changes[file] = what
        if file in self._sources or what is Happened.CREATED:
            self._former.setdefault(file, self._sources.pop(file, None))
        if "/vendor/" in f"/{file}":
            self.vendored += 1
        self._texts.pop(file, None)
        self._unread.add(file)

    def _read_layout(self) -> None:
        layout, home = self._find_modules(), self.toolchain.home
        if home != self.home:
            self._sources.clear()
            self._changes["go.mod"] = Happened.DISGUISED  # gopls must take the new toolchain too
        self.layout, self.home = layout, home
        folders = {f for build in layout.builds for f in build.modules + build.replacements}
        self._watcher.cover(
            sorted(str(self.paths.absolute(folder)) for folder in folders),
            [str(file) for file in layout.outer_files()],
        )
        self._index = PackageIndex(layout, {})
        self._overlaid: dict[str, tuple[str | None, Source | None, Header | None]] = {}
        self._recent: deque[PackageIndex] = deque(maxlen=4)
        self._imported: set[str] = set()
        self._embedding: set[str] = set()
        self._unread.update(map(self.paths.name, self._watcher.files))

    def _find_modules(self) -> Layout:
        """Those of a nested checkout count only where a build of the project's own uses them."""
        root, paths = str(self.paths.root), self.paths

        def found() -> list[str]:
            names = (paths.name(path) for path in self._watcher.files if path.endswith("go.mod"))
            return [f for f in names if is_module_file(f) and "testdata" not in f.split("/")]

        def is_nested(name: str) -> bool:
            return repository.nested_checkout(str(paths.absolute(name)), root) is not None

        own = [file for file in found() if not is_nested(file)]
        layout = Layout(paths, self.toolchain, own)
        if not layout.builds:  # all that it holds is other clones, or its submodules
            self._watcher.cover(
                [top for top in self._watcher.left_out if not repository.is_worktree(top)], []
            )
            return Layout(paths, self.toolchain, found())
        used = {f for build in layout.builds for f in build.modules + build.replacements}
        inner = [inside(folder, "go.mod") for folder in used if is_nested(folder)]
        inner = [file for file in inner if paths.absolute(file).is_file()]
        return Layout(paths, self.toolchain, own + inner) if inner else layout

    def _overlay(self, file: str, text: str | None) -> tuple[Source | None, Header | None]:
        if file not in self._overlaid or self._overlaid[file][0] != text:
            source = self._sources.get(file)
            if text is None:
                source = None
            elif source is None or source.digest != digest_of(text):
                source = self.reader.source(file, text)
            self._overlaid[file] = text, source, self._header(file, source)
        return self._overlaid[file][1:]

    def _read_pending(self) -> None:
        """Enter in the index the files that it lacks, and those that their imports lead to."""
        while self._unread:
            files = sorted(file for file in self._unread if file.endswith(BUILD_FILES))
            for texts in self._batches(file for file in files if file not in self._sources):
                self._sources |= self.reader.sources(texts)
            headers = {file: self._header(file, self._sources.get(file)) for file in files}
            self._changes |= dict.fromkeys(filter(self._is_disguised, files), Happened.DISGUISED)
            self._index = self._index.revised(headers)
            self._embedding |= {file for file, found in headers.items() if found and found.embeds}
            self._unread.clear()
            self._follow(headers.values())
        self.is_read = True

    def _batches(self, files: Iterable[str]) -> Iterator[dict[str, str]]:
        """The texts of those that exist and are not vendored."""
        texts, size = dict[str, str](), 0
        for file in files:
            is_there = str(self.paths.absolute(file)) in self._watcher.files
            if not is_there or "/vendor/" in f"/{folder_of(file)}/":
                continue
            try:
                text = self.paths.read(file)
            except RelayError as error:  # nobody asked, so it is no query's fault
                self._sources[file] = self._in_part(file, error.detail)
                continue
            if text is not None:
                texts[file], size = text, size + len(text)
            if size >= _BATCH:
                yield texts
                texts, size = {}, 0
        yield texts

    def _in_part(self, file: str, why: str) -> Source:
        """For a file that is too large or cannot be read: what its start says, if anything."""
        start, status = b"", self._watcher.files[str(self.paths.absolute(file))]
        with contextlib.suppress(OSError), self.paths.absolute(file).open("rb") as stream:
            start = stream.read(_BATCH)
        source = self.reader.source(file, decode(start))
        is_unreadable = status.size <= LARGEST_INPUT
        return replace(
            source,
            digest=digest_of(repr(status)),
            header=source.header._replace(extends_package=file.endswith("_test.go")),
            refusals=(Refusal(Position(1, 0), "Unreadable", why),) if is_unreadable else (),
            is_whole=False,
        )

    def _is_disguised(self, file: str) -> bool:
        """Whether gopls would take the file for one that it has read: it knows a file by inode and
        time alone, once that time is past."""
        if (status := self._watcher.files.get(str(self.paths.absolute(file)))) is None:
            return False
        digest = self._sources[file].digest if file in self._sources else None
        then = self._inodes.get(status.inode)
        self._inodes[status.inode] = status.modified, digest
        if then is None or then[0] != status.modified or time.time_ns() - then[0] <= TICK_NS:
            return False
        return then[1] != digest or (digest is None and file in self._changes)

    def _header(self, file: str, source: Source | None) -> Header | None:
        if source and file.endswith(CGO_FILES):
            return Header(native=source.digest.hex())
        if source is None or not file.endswith(".go"):
            return None
        header = _listed(source.header) if self.is_listed(file) else source.header
        return embeds.matched(header, self.paths.absolute(file).parent) if header.embeds else header

    def _follow(self, headers: Iterable[Header | None]) -> None:
        """Watch the folders that these files import, since go follows a link to one."""
        paths = set[str]().union(*(each.imports for each in headers if each)) - self._imported
        self._imported |= paths
        folders = {self.layout.folder_for(p, build) for p in paths for build in self.layout.builds}
        found = self._watcher.follow([str(self.paths.absolute(f)) for f in folders if f])
        self._unread.update(map(self.paths.name, found))

    def _match_embeds(self) -> Iterator[str]:
        """Yields the changed files that gopls knows only as imports: no reload tells it of them."""
        replaced = {folder for build in self.layout.builds for folder in build.replacements}
        for file in self._embedding:
            if old := self._index.header(file):
                new = embeds.matched(old, self.paths.absolute(file).parent)
                self._index = self._index.revised({file: new})
                if new != old and (not old.listed or self.layout.module_of(file) in replaced):
                    yield file


@functools.lru_cache(maxsize=4096)
def _listed(header: Header) -> Header:
    """Cached, so that equal headers stay one object."""
    return header._replace(listed=True)


def _leads_through(link: str, other: Path) -> bool:
    step, seen = Path(link), set[Path]()
    while step not in seen and step != other and step.is_symlink():
        seen.add(step)
        following = step.parent / step.readlink()
        step = Path(os.path.realpath(following.parent), following.name)
    return step == other
