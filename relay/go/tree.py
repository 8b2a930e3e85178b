"""The one workspace: the project's files as they are on disk now, alone or under overlays."""

import contextlib
import os
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from relay.base.errors import RelayError
from relay.base.model import Overlays
from relay.go.account import Account
from relay.go.constraints import Target, is_ignored_name
from relay.go.heads import Head, checksum, matches, read_head
from relay.go.layout import Layout
from relay.go.paths import BUILD_FILES, Paths, folder_of, is_module_file
from relay.go.watcher import TICK_NS, Happened, Watcher

_TEXTS_KEPT = 64


class Tree:
    def __init__(
        self, root: Path, env: Mapping[str, str], home: Target, *, use_events: bool = True
    ) -> None:
        self.paths = Paths(root)
        self.home = home
        self.env = env
        self._texts: dict[str, str | None] = {}
        # What the files that the last poll found changed held before, where that is known.
        self.former: dict[str, str | None] = {}
        # inode -> the time and the checksum of the last file that was seen there
        self._inodes: dict[int, tuple[int, int | None]] = {}
        self._watcher = Watcher(use_events=use_events)
        self._watcher.cover([str(self.paths.root)], [])
        self._read_all()

    def close(self) -> None:
        self._watcher.close()

    def poll(self) -> dict[str, Happened]:
        """Catch up with the disk, and say what changed."""
        changes = {self.paths.name(p): what for p, what in sorted(self._watcher.poll().items())}
        self.former = {file: None for file, what in changes.items() if what is Happened.CREATED}
        self.former |= {file: self._sources.pop(file) for file in changes if file in self._sources}
        for file in changes:
            self._texts.pop(file, None)
        if self._watcher.stirred or len(self._overlaid) > _TEXTS_KEPT:
            self._overlaid.clear()
            changes |= dict.fromkeys(self._match_embeds(), Happened.DISGUISED)
        changes |= dict.fromkeys(self._read(changes), Happened.DISGUISED)
        if any(map(is_module_file, changes)):
            self._read_all()
        return changes

    def text(self, file: str, overlays: Overlays | None = None) -> str | None:
        """A file's normalised text; None if there is no such file."""
        if overlays and file in overlays:
            return overlays[file]
        if file in self._sources:
            return self._sources[file]
        if file in self._texts:
            text = self._texts.pop(file)
        else:
            text = self.paths.read(file)
            if str(self.paths.absolute(file)) not in self._watcher.files:
                return text  # nothing would say when it changes
            if len(self._texts) >= _TEXTS_KEPT:
                del self._texts[next(iter(self._texts))]
        self._texts[file] = text
        return text

    def is_steady(self, files: Iterable[str] | None = None) -> bool:
        """Whether these files, or all, are as the last poll found them."""
        paths = None if files is None else (str(self.paths.absolute(file)) for file in files)
        return self._watcher.is_steady(paths)

    def account(self, overlays: Overlays) -> Account:
        heads: dict[str, Head | None] = {}
        for file, text in overlays.items():
            if file not in self._overlaid or self._overlaid[file][0] != text:
                self._overlaid[file] = text, self._head(file, text)
            heads[file] = self._overlaid[file][1]
        self._follow(heads.values())
        account = self._account.revised(heads)
        if account is not self._account and account not in self._recent:
            self._recent.append(account)
        return next((same for same in self._recent if same == account), account)

    def siblings(self, file: str, overlays: Overlays) -> list[str]:
        """The files of the same folder that a build may use, `file` too if it exists."""
        folder = folder_of(file)
        found = map(self.paths.name, self._watcher.files_in(str(self.paths.absolute(folder))))
        names = {*found, *(name for name in overlays if folder_of(name) == folder)}
        present = (name for name in names if overlays.get(name, "") is not None)
        return sorted(name for name in present if not is_ignored_name(name))

    def aliases(self, file: str, overlays: Overlays) -> list[str]:
        """The other names under which a write to this file, or its deletion, would show."""
        account = self.account(overlays)
        if not (self._watcher.links or self._watcher.linked_folders()):
            return []
        imported = {f for b in self.layout.builds for f in account.graph(b).places.values()}
        linked = [f for f in self._watcher.linked_folders() if self.paths.name(f) in imported]
        path = self.paths.absolute(file)
        found = {path}
        if overlays[file] is not None or not path.is_symlink():
            target = path.resolve()
            found |= {target, *(p for p in map(Path, self._watcher.links) if p.resolve() == target)}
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

    def _read_all(self) -> None:
        found = (self.paths.name(path) for path in self._watcher.files if path.endswith("go.mod"))
        modules = [f for f in found if is_module_file(f) and "testdata" not in f.split("/")]
        self.layout = layout = Layout(self.paths, self.env, modules)
        folders = {f for build in layout.builds for f in build.modules + build.replacements}
        self._watcher.cover(
            sorted(str(self.paths.absolute(folder)) for folder in folders),
            [str(file) for file in layout.outer_files()],
        )
        self._account = Account(layout, {})
        self._sources: dict[str, str] = {}
        self._overlaid: dict[str, tuple[str | None, Head | None]] = {}
        self._recent: deque[Account] = deque(maxlen=4)
        self._imported: set[str] = set()
        self._embedding: set[str] = set()
        self._read(list(map(self.paths.name, self._watcher.files)))

    def _read(self, files: Iterable[str]) -> list[str]:
        """Enter files in the account. Returns those that gopls would take for ones it has read:
        it knows a file by inode and time alone, once that time is past."""
        heads, disguised = {}, []
        for file in (file for file in files if file.endswith(BUILD_FILES)):
            status, text = self._watcher.files.get(str(self.paths.absolute(file))), None
            if status and "/vendor/" not in f"/{folder_of(file)}/":
                with contextlib.suppress(RelayError):  # nobody asked, so it is no query's fault
                    text = self.paths.read(file)
            heads[file] = self._head(file, text)
            if text is not None and file.endswith(".go"):
                self._sources[file] = text
            if status:
                now = status.modified, None if text is None else checksum(text)
                then, self._inodes[status.inode] = self._inodes.get(status.inode), now
                same = then is not None and then[0] == now[0] < time.time_ns() - TICK_NS
                disguised += [file] if same and (text is None or then != now) else []
        self._account = self._account.revised(heads)
        self._embedding |= {file for file, head in heads.items() if head and head.embeds}
        self._follow(heads.values())
        return disguised

    def _head(self, file: str, text: str | None) -> Head | None:
        if text is None or not file.endswith((".go", ".c", ".h")):
            return None
        return read_head(self.paths.absolute(file), text, self.home, listed=self.is_listed(file))

    def _follow(self, heads: Iterable[Head | None]) -> None:
        """Watch the folders that these files import, since go follows a link to one."""
        paths = set[str]().union(*(head.imports for head in heads if head)) - self._imported
        self._imported |= paths
        folders = {self.layout.folder_for(p, build) for p in paths for build in self.layout.builds}
        if found := self._watcher.follow([str(self.paths.absolute(f)) for f in folders if f]):
            self._read(map(self.paths.name, found))

    def _match_embeds(self) -> Iterator[str]:
        """Yields the changed files that gopls knows only as imports: no reload tells it of them."""
        replaced = {folder for build in self.layout.builds for folder in build.replacements}
        for file in self._embedding:
            if head := self._account.head(file):
                folder = self.paths.absolute(file).parent
                found = frozenset((p, matches(folder, p)) for p, _ in head.embeds)
                self._account = self._account.revised({file: head._replace(embeds=found)})
                imported = not head.listed or self.layout.module_of(file) in replaced
                yield from [file] if imported and found != head.embeds else ()
