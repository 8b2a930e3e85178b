"""Which module a file is in, and which modules are built together."""

import functools
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from relay.base.model import Overlays
from relay.go import modfile, tool
from relay.go.paths import Paths, folder_of, inside, is_module_file
from relay.go.text import decode


@dataclass(frozen=True)
class Build:
    """What one `go` command sees: a module, or the modules of one go.work."""

    folder: str
    modules: tuple[str, ...]
    # Each module path that `replace` points at a folder, with that folder.
    replaced: tuple[tuple[str, str], ...]
    work_file: Path | None
    # Those folders, and where the links among them lead.
    replacements: tuple[str, ...]


class Layout:
    """A reading of go.mod and go.work files; replaced whenever one of them changes."""

    def __init__(
        self,
        paths: Paths,
        env: Mapping[str, str],
        module_files: Iterable[str],
        overlays: Mapping[Path, str | None] | None = None,
    ) -> None:
        self.paths = paths
        self._overlays = overlays or {}
        self._gowork = tool.setting("GOWORK", env)
        self._modules: dict[str, str | None] = {}
        self._builds: dict[str, Build] = {}
        self._places: dict[Build, dict[str, str]] = {}
        self._module_text = functools.cache(lambda m: self._read(paths.absolute(m) / "go.mod"))
        self._module_path = functools.cache(lambda m: modfile.module_path(self._module_text(m)))
        self._ignored = functools.cache(lambda m: modfile.named(self._module_text(m), "ignore"))
        self.folder_for = functools.lru_cache(1 << 14)(self._folder_for)
        self.is_listed = functools.lru_cache(1 << 14)(self._is_listed)
        self.home = self._work_build(paths.root)
        if (module := self.module_at(".")) and not (self.home and module in self.home.modules):
            self.home = self._build(module)
        found = [self._build(folder_of(file)) for file in sorted(module_files)]
        self.builds = list(dict.fromkeys([self.home, *found] if self.home else found))

    def module_of(self, file: str) -> str | None:
        return self.module_at(folder_of(file))

    def build_of(self, file: str) -> Build | None:
        module = self.module_of(file)
        return None if module is None else self._build(module)

    def affected_by(self, files: Iterable[str]) -> list[Build]:
        """The builds of these files, and those that `replace` a dependency with their modules."""
        modules = {self.module_of(file) for file in files}
        own = [self._build(module) for module in sorted(filter(None, modules))]
        users = [b for b in self.builds if not modules.isdisjoint(b.replacements + b.modules)]
        return list(dict.fromkeys(own + users))

    def under(self, overlays: Overlays) -> "Layout":
        """The layout with the go.mod and go.work files that are among these overlays."""
        texts = {self.paths.absolute(f): t for f, t in overlays.items() if is_module_file(f)}
        if not texts:
            return self
        modules = [inside(module, "go.mod") for build in self.builds for module in build.modules]
        return Layout(self.paths, {"GOWORK": self._gowork}, modules, texts)

    def builds_under(self, file: str, overlays: Overlays) -> list[Build]:
        """As `affected_by` for one file under some overlays, its own build first."""
        layout = self.under(overlays)
        path = self.paths.absolute(file)
        own, former = layout.affected_by([file]), self.affected_by([file])
        if path.name.startswith("go.work"):
            work = layout._work_build(path.parent)
            own = [work] if work else layout.builds
            former = [build for build in self.builds if build.work_file == path]
        # A new go.mod takes a folder out of its module, and an edit of go.work may drop a module.
        left = [inside(module, "go.mod") for build in former for module in build.modules]
        return list(dict.fromkeys(own + layout.affected_by(left)))

    def import_path(self, folder: str) -> str | None:
        module = self.module_at(folder)
        if module is None:
            return None
        parts = self.paths.absolute(folder).relative_to(self.paths.absolute(module)).parts
        return "/".join([self._module_path(module), *parts])

    def _folder_for(self, import_path: str, build: Build) -> str | None:
        """Where a build looks for a package, if that is in one of its local modules."""
        if build not in self._places:
            places = {self._module_path(module): module for module in build.modules}
            self._places[build] = dict(build.replaced) | places
        places, module, rest = self._places[build], import_path, "."
        while module and module not in places:
            module, _, name = module.rpartition("/")
            rest = inside(name, rest)
        if not module:
            return None
        folder = self.paths.name(self.paths.absolute(inside(places[module], rest)))
        return folder if self.module_at(folder) == places[module] else None

    def _is_listed(self, folder: str) -> bool:
        """Whether `./...` of its module walks into the folder, links aside."""
        module = self.module_at(folder)
        if module is None:
            return False
        parts = self.paths.absolute(folder).relative_to(self.paths.absolute(module)).parts
        path = "/".join([".", *parts, ""])
        rules = (f"{'' if r[:2] == './' else '/'}{r.strip('/')}/" for r in self._ignored(module))
        return not any(rule in path for rule in rules) and not any(
            part in ("testdata", "vendor", "node_modules") or part[0] in "._" for part in parts
        )

    def requirements(self) -> set[str]:
        texts = (self._module_text(module) for build in self.builds for module in build.modules)
        return {path for text in texts for path in modfile.named(text, "require")}

    def outer_files(self) -> list[Path]:
        """The places above the root, or behind a link, where a go.mod or go.work has a say."""
        files = [p / n for p in self.paths.root.parents for n in ("go.mod", "go.work")]
        files += (self.paths.absolute(f) / "go.mod" for b in self.builds for _, f in b.replaced)
        return files + [build.work_file for build in self.builds if build.work_file]

    def module_at(self, folder: str) -> str | None:
        if folder not in self._modules:
            found = self._nearest(self.paths.absolute(folder), "go.mod")
            self._modules[folder] = self.paths.name(found.parent) if found else None
        return self._modules[folder]

    def _build(self, module: str) -> Build:
        if module not in self._builds:
            top = self.paths.absolute(module)
            build = self._work_build(top)
            if build is None or module not in build.modules:
                build = self._assemble(top, [top], None)
            self._builds[module] = build
        return self._builds[module]

    def _work_build(self, folder: Path) -> Build | None:
        if self._gowork == "off":
            return None
        named = self._gowork not in ("", "auto")
        work = Path(self._gowork) if named else self._nearest(folder, "go.work")
        if work is None:
            return None
        used = [(work.parent / each).resolve() for each in modfile.used_folders(self._read(work))]
        return self._assemble(work.parent, used, work)

    def _assemble(self, top: Path, modules: list[Path], work: Path | None) -> Build:
        name = self.paths.name
        replaced = [
            # gopls reads a copy of go.work, in which links are resolved.
            (module, (os.path.realpath if file == work else os.path.normpath)(file.parent / folder))
            for file in filter(None, [*(each / "go.mod" for each in modules), work])
            for module, folder in modfile.replacements(self._read(file))
        ]
        folders = {name(each) for _, path in replaced for each in (path, os.path.realpath(path))}
        named = tuple((module, name(path)) for module, path in replaced)
        return Build(name(top), tuple(map(name, modules)), named, work, tuple(sorted(folders)))

    def _nearest(self, folder: Path, name: str) -> Path | None:
        for file in (each / name for each in (folder, *folder.parents)):
            # Path.is_file raises in a folder that is closed to us.
            if self._overlays.get(file, os.path.isfile(file) or None) is not None:  # noqa: PTH113
                return file
        return None

    def _read(self, file: Path) -> str:
        try:
            return self._overlays.get(file) or decode(file.read_bytes())
        except OSError:
            return ""
