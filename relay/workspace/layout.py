"""Which module a file is in, and which modules are built together."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from relay import gotool
from relay.source import modfile
from relay.source.text import decode
from relay.workspace.paths import Paths, folder_of, inside


@dataclass(frozen=True)
class Build:
    """What one `go` command sees: a module, or the modules of one go.work."""

    folder: str
    modules: tuple[str, ...]
    replacements: tuple[str, ...]
    work_file: Path | None


class Layout:
    """A reading of go.mod and go.work files; replaced whenever one of them changes."""

    def __init__(
        self,
        paths: Paths,
        env: Mapping[str, str],
        module_files: Iterable[str],
        overlays: Mapping[Path, str | None] | None = None,
    ) -> None:
        self._paths = paths
        self._overlays = overlays or {}
        self._gowork = gotool.setting("GOWORK", env)
        self._modules: dict[str, str | None] = {}
        self._builds: dict[str, Build] = {}
        self.home = self._work_build(paths.root)
        if (module := self._module_at(".")) and not (self.home and module in self.home.modules):
            self.home = self._build(module)
        found = [self._build(folder_of(file)) for file in sorted(module_files)]
        self.builds = list(dict.fromkeys([self.home, *found] if self.home else found))

    def module_of(self, file: str) -> str | None:
        return self._module_at(folder_of(file))

    def build_of(self, file: str) -> Build | None:
        module = self.module_of(file)
        return None if module is None else self._build(module)

    def affected_by(self, files: Iterable[str]) -> list[Build]:
        """The builds of these files, and those that `replace` a dependency with their modules."""
        modules = {self.module_of(file) for file in files}
        own = [self._build(module) for module in sorted(filter(None, modules))]
        users = [b for b in self.builds if not modules.isdisjoint(b.replacements + b.modules)]
        return list(dict.fromkeys(own + users))

    def builds_under(self, file: str, overlays: Mapping[str, str | None]) -> list[Build]:
        """As `affected_by` for one file, its own build first, where go.mod or go.work files may
        themselves be among the overlays."""
        texts = {self._paths.absolute(name): text for name, text in overlays.items()}
        if not any(path.name in ("go.mod", "go.work") for path in texts):
            return self.affected_by([file])
        modules = [inside(module, "go.mod") for build in self.builds for module in build.modules]
        layout = Layout(self._paths, {"GOWORK": self._gowork}, modules, texts)
        path = self._paths.absolute(file)
        own, former = layout.affected_by([file]), self.affected_by([file])
        if path.name.startswith("go.work"):
            work = layout._work_build(path.parent)
            own = [work] if work else layout.builds
            former = [build for build in self.builds if build.work_file == path]
        # A new go.mod takes a folder out of its module, and an edit of go.work may drop a module.
        left = [inside(module, "go.mod") for build in former for module in build.modules]
        return list(dict.fromkeys(own + layout.affected_by(left)))

    def import_path(self, file: str) -> str | None:
        module = self.module_of(file)
        if module is None:
            return None
        top = self._paths.absolute(module)
        below = self._paths.absolute(file).parent.relative_to(top).parts
        return "/".join([modfile.module_path(self._read(top / "go.mod")), *below])

    def outer_files(self) -> list[Path]:
        """The places above the root where a go.mod or go.work would change what is built."""
        files = [p / n for p in self._paths.root.parents for n in ("go.mod", "go.work")]
        return files + [build.work_file for build in self.builds if build.work_file]

    def _module_at(self, folder: str) -> str | None:
        if folder not in self._modules:
            found = self._nearest(self._paths.absolute(folder), "go.mod")
            self._modules[folder] = self._paths.name(found.parent) if found else None
        return self._modules[folder]

    def _build(self, module: str) -> Build:
        if module not in self._builds:
            top = self._paths.absolute(module)
            build = self._work_build(top)
            if build is None or module not in build.modules:
                build = Build(module, (module,), self._replacements([top / "go.mod"]), None)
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
        return Build(
            self._paths.name(work.parent),
            tuple(self._paths.name(each) for each in used),
            self._replacements([work, *(each / "go.mod" for each in used)]),
            work,
        )

    def _replacements(self, files: list[Path]) -> tuple[str, ...]:
        return tuple(
            self._paths.name((file.parent / folder).resolve())
            for file in files
            for folder in modfile.replacement_folders(self._read(file))
        )

    def _nearest(self, folder: Path, name: str) -> Path | None:
        for file in (each / name for each in (folder, *folder.parents)):
            if self._overlays[file] is not None if file in self._overlays else _is_file(file):
                return file
        return None

    def _read(self, file: Path) -> str:
        try:
            return self._overlays.get(file) or decode(file.read_bytes())
        except OSError:
            return ""


def in_go_project(folder: Path) -> bool:
    return any(
        _is_file(p / name) for p in (folder, *folder.parents) for name in ("go.mod", "go.work")
    )


def _is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113  # Path.is_file raises in a folder that is closed to us
