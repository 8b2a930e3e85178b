"""A copy of a project that edits can be written to."""

import contextlib
import os
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from relay.base import children
from relay.base.errors import RelayError
from relay.base.model import Overlays
from relay.go.layout import Layout
from relay.go.paths import Paths
from relay.go.toolchain import Toolchain

_NOT_COPIED = (".git", ".hg", ".venv", "node_modules")


@dataclass(frozen=True)
class Scratch:
    root: Path
    # The environment in which go finds the copy, and not the original.
    env: Mapping[str, str]

    def write(self, texts: Overlays) -> None:
        for file, text in texts.items():
            _put(self.root / file, None if text is None else text.encode(errors="surrogateescape"))

    @contextlib.contextmanager
    def written(self, texts: Overlays) -> Iterator[None]:
        """Hold these texts on disk for the block."""
        paths = [self.root / file for file in texts]
        saved = {path: path.read_bytes() if path.exists() else None for path in paths}
        made = {folder for path in paths for folder in path.parents if not folder.exists()}
        try:
            self.write(texts)
            yield
        finally:
            for path, data in saved.items():
                _put(path, data)
            for folder in made:
                shutil.rmtree(folder, ignore_errors=True)


@contextlib.contextmanager
def copy_of(root: Path, env: Mapping[str, str]) -> Iterator[Scratch]:
    """Copy the module or workspace of `root`, and the folders that its `replace` lines name."""
    paths = Paths(root)
    toolchain = Toolchain(paths.root, env)
    build = Layout(paths, toolchain, []).home
    if build is None:
        raise RelayError(
            "workspace-unloadable",
            f"there is no go.mod or go.work in or above {root}; give the module's folder as --root",
        )
    folders = {paths.root, *map(paths.absolute, build.modules + build.replacements)}
    top = Path(os.path.commonpath([*folders, paths.absolute(build.folder)]))
    with children.scratch() as base:

        def moved(path: Path) -> Path:
            return base / "tree" / path.relative_to(top)

        def left_out(folder: str, names: list[str]) -> list[str]:
            return [name for name in names if not _is_copied(Path(folder, name), base)]

        try:
            for folder in sorted(folders):
                if folder.is_dir() and not moved(folder).exists():
                    # Links are copied as files, so that no write can reach the original.
                    shutil.copytree(
                        folder, moved(folder), ignore=left_out, copy_function=shutil.copyfile
                    )
            if work := build.work_file:
                for file in work.parent.glob(f"{work.name}*"):
                    shutil.copyfile(file, moved(file))
        except OSError as error:
            raise RelayError(
                "workspace-unloadable",
                f"{root} cannot be copied ({str(error)[:300]}); check its modes, and TMPDIR",
            ) from None
        work_file = str(moved(work)) if work else "off"
        yield Scratch(moved(paths.root), {**toolchain.env, "GOWORK": work_file})


def _is_copied(path: Path, destination: Path) -> bool:
    if path.name in _NOT_COPIED or path == destination:
        return False
    return path.is_file() or (path.is_dir() and not path.is_symlink())


def _put(path: Path, data: bytes | None) -> None:
    if data is None:
        path.unlink(missing_ok=True)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
