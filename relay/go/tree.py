"""The one workspace: the project's files as they are on disk now, alone or under overlays."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from relay.base.errors import RelayError
from relay.base.model import Overlays
from relay.go import constraints
from relay.go.layout import Build, Layout
from relay.go.outline import imports_of
from relay.go.paths import Paths, folder_of, is_module_file
from relay.go.view import View
from relay.go.watcher import Happened, Watcher

_TEXTS_KEPT = 64


class Constrained(NamedTuple):
    expression: str
    imports: frozenset[str]


class Tree:
    def __init__(self, root: Path, env: Mapping[str, str], *, use_events: bool = True) -> None:
        self.paths = Paths(root)
        self._env = env
        self._texts: dict[str, str | None] = {}
        self._constraints: dict[str, Constrained] | None = None
        self._anchors: dict[Build, str | None] = {}
        self._watcher = Watcher(use_events=use_events)
        self._watcher.cover([str(self.paths.root)], [])
        self.layout = self._read_layout()

    def close(self) -> None:
        self._watcher.close()

    def poll(self) -> dict[str, Happened]:
        """Catch up with the disk, and say what changed."""
        changes = {self.paths.name(p): what for p, what in sorted(self._watcher.poll().items())}
        for file in changes:
            self._texts.pop(file, None)
            if self._constraints is not None and file.endswith(".go"):
                self._note_constraint(self._constraints, file)
        if any(map(is_module_file, changes)):
            self.layout = self._read_layout()
            self._anchors.clear()
        if changes:
            self._anchors = {b: f for b, f in self._anchors.items() if f and f not in changes}
        return changes

    def text(self, file: str, overlays: Overlays | None = None) -> str | None:
        """A file's normalised text; None if there is no such file."""
        if overlays and file in overlays:
            return overlays[file]
        if file in self._texts:
            text = self._texts.pop(file)
        else:
            path = self.paths.absolute(file)
            text = self.paths.read(file)
            if str(path) not in self._watcher.files:
                return text  # nothing would say when it changes
            if len(self._texts) >= _TEXTS_KEPT:
                del self._texts[next(iter(self._texts))]
        self._texts[file] = text
        return text

    def view(self, overlays: Overlays) -> View:
        return View(self.layout.under(overlays), overlays, self.text)

    def siblings(self, file: str, overlays: Overlays) -> list[str]:
        """The files of the same folder that a build may use, `file` too if it exists."""
        folder = folder_of(file)
        found = map(self.paths.name, self._watcher.files_in(str(self.paths.absolute(folder))))
        names = {*found, *(name for name in overlays if folder_of(name) == folder)}
        return sorted(
            name
            for name in names
            if overlays.get(name, "") is not None and not constraints.is_ignored_name(name)
        )

    def aliases(self, file: str) -> list[str]:
        """The other names under which a write to this file would show."""
        if not self._watcher.links:
            return []
        target = self.paths.absolute(file).resolve()
        links = [link for link in self._watcher.links if Path(link).resolve() == target]
        return sorted({self.paths.name(path) for path in [*links, str(target)]} - {file})

    def is_built(self, file: str) -> bool:
        """Whether `./...` of its module reaches the file. gopls publishes about no others."""
        module = self.layout.module_of(file)
        if module is None or constraints.is_ignored_name(file):
            return False
        parts = self.paths.absolute(file).relative_to(self.paths.absolute(module)).parts[:-1]
        return not any(p in ("testdata", "vendor", "node_modules") or p[0] in "._" for p in parts)

    def anchor(self, build: Build) -> str | None:
        """A file that is in this build on every platform: the way to name the build to gopls."""
        if build not in self._anchors:
            plain = (
                file
                for file in self._go_files()
                if self.layout.module_of(file) in build.modules
                and self.is_built(file)
                and not constraints.constraint(file, self._quiet_text(file))
            )
            self._anchors[build] = next(plain, None)
        return self._anchors[build]

    def constrained(self) -> Mapping[str, Constrained]:
        """Each Go file on disk that has a build constraint."""
        if self._constraints is None:
            self._constraints = {}
            for file in self._go_files():
                self._note_constraint(self._constraints, file)
        return self._constraints

    def _note_constraint(self, table: dict[str, Constrained], file: str) -> None:
        text = self._quiet_text(file)
        expression = constraints.constraint(file, text) if text else ""
        if expression and self.is_built(file):
            table[file] = Constrained(expression, imports_of(text))
        else:
            table.pop(file, None)

    def _quiet_text(self, file: str) -> str:
        """The text of a file that nobody asked about, so that its faults are not the query's."""
        try:
            return self.paths.read(file) or ""
        except RelayError:
            return ""

    def _go_files(self) -> Iterator[str]:
        return map(self.paths.name, sorted(p for p in self._watcher.files if p.endswith(".go")))

    def _read_layout(self) -> Layout:
        found = (self.paths.name(path) for path in self._watcher.files if path.endswith("go.mod"))
        modules = [f for f in found if is_module_file(f) and "testdata" not in f.split("/")]
        layout = Layout(self.paths, self._env, modules)
        folders = {
            folder for build in layout.builds for folder in build.modules + build.replacements
        }
        self._watcher.cover(
            sorted(str(self.paths.absolute(folder)) for folder in folders),
            [str(file) for file in layout.outer_files()],
        )
        return layout
