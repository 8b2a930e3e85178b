"""A git revision beside the working tree: what differs, and copies to run the tools in.

A copy takes each file that has not changed from the working tree itself. So it differs from that
tree by the change alone, whatever git would have done on checking it out.
"""

import contextlib
import hashlib
import itertools
import os
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import platformdirs

from relay.base import git
from relay.base.children import scratch
from relay.base.errors import ProjectError
from relay.base.repository import checkout_of, is_repository
from relay.go import paths
from relay.go.layout import Layout
from relay.go.toolchain import Toolchain

_NO_SOURCE = ("--exclude=.*/", "--exclude=node_modules/")
# Of each ignored file or folder that is copied for tests.
_MOST_FILES, _MOST_BYTES = 2000, 32 << 20
_ALTERNATES = "GIT_ALTERNATE_OBJECT_DIRECTORIES"


def cache() -> Path:
    return platformdirs.user_cache_path("gopls-relay").resolve() / "floor"


def cache_for(root: Path, purpose: str) -> Path:
    return cache() / purpose / hashlib.sha256(bytes(root)).hexdigest()[:16]


def with_snapshots(env: Mapping[str, str]) -> dict[str, str]:
    """The environment in which git knows the revisions that `snapshot` has made."""
    (folder := cache() / "objects").mkdir(parents=True, exist_ok=True)
    return {**env, _ALTERNATES: os.pathsep.join(filter(None, [env.get(_ALTERNATES), str(folder)]))}


def snapshot(root: Path, env: Mapping[str, str], earlier: Mapping[str, bytes | None]) -> str:
    """A revision that stands for the working tree, with some files as they were earlier.

    What git lacks goes to our cache.
    """
    user = git.Git.at(root, with_snapshots(env)).at_top()
    objects = user.text("rev-parse", "--path-format=absolute", "--git-path", "objects")
    places = {
        "GIT_OBJECT_DIRECTORY": str(cache() / "objects"),
        _ALTERNATES: user.env[_ALTERNATES] + os.pathsep + objects,
    }
    ignored = git.ignored(root, env, earlier)
    with scratch() as folder:
        own = replace(user, env={**user.env, **places}).with_index(folder / "index")
        own.run("read-tree", user.tree("HEAD") or "--empty")
        own.run("add", "--all", "--ignore-errors", may_fail=True)
        for file, data in earlier.items():
            name = (root / file).relative_to(own.folder).as_posix()
            # git has a submodule's commit, and none of its files.
            if file in ignored or checkout_of(str(root / file)) != checkout_of(str(root)):
                continue
            if data is None:
                own.run("update-index", "--force-remove", "--", name)
                continue
            blob = own.run("hash-object", "-w", f"--path={name}", "--stdin", given=data).decode()
            mode = "100755" if os.access(root / file, os.X_OK) else "100644"
            own.run("update-index", "--add", "--replace", "--cacheinfo", mode, blob.strip(), name)
        return own.text("write-tree")


class Revision:
    """Files are named from `root`, so those of the repository outside it start with `..`.

    The copies go in `folder`, which is the caller's to lock and to remove. Go's caches are keyed
    by path, so it should be the same one each time. Unless the copy `is_whole`, it has only the
    files that have changed, which is enough to read and too little to build.
    """

    def __init__(
        self, root: Path, env: Mapping[str, str], name: str, folder: Path, *, is_whole: bool = True
    ) -> None:
        self.name, self._root, self._folder = name, root, folder
        self._toolchain = Toolchain(root, env)
        user = git.Git.at(root, with_snapshots(env)).at_top()
        self._top, self._past = user.folder, git.Comparison(user, name, folder / "index")
        tracked, differing = self._names(self._past.tracked), self._names(self._past.differing)
        self._folders = set(map(paths.folder_of, tracked))
        self._module_files = [f for f in tracked if paths.base_name(f) in ("go.mod", "go.work")]
        # The submodules of which the revision's version is not to be had.
        self.unknown = self._names(self._past.unknown)
        # The files that a sparse checkout leaves out.
        self.absent = sorted(self._names(self._past.absent))
        self._carried = sorted(tracked - differing | self.unknown)
        self._is_whole = is_whole
        if not is_whole:
            self._carried = [f for f in self._carried if paths.base_name(f) == ".gitignore"]
        self.root = self.lay("then", ())
        others = self._past.untracked(*_NO_SOURCE)
        self.ignored = self._ignored_among(others, tracked)
        layout = Layout(paths.Paths(root), self._toolchain, self._module_files)
        self.changed = sorted(
            file
            for file in differing | self.unknown | (self._names(others) - self.ignored)
            # A test may read a file of another checkout, but no build has its code.
            if not (layout.is_foreign(file) and (_is_code(file) or is_repository(root / file)))
        )
        self.carry(f for f in self.ignored if f.endswith(paths.BUILD_FILES) or "vendor/" in f)

    def _ignored_among(self, others: set[str], tracked: set[str]) -> set[str]:
        """By the revision's own rules, so that the change cannot have a file ignored. A test file
        beside the project's code counts in any case."""
        own = replace(self._past.git, folder=self._within("then", self._top))
        where = self._past.git.text("rev-parse", "--absolute-git-dir")
        rules = [
            f"--git-dir={where}",
            "--work-tree=.",
            "check-ignore",
            "--no-index",
            "--stdin",
            "-z",
        ]
        asked = (file for file in others if not self._past.is_in_submodule(file))
        ignored = self._names(own.names(*rules, given=asked, may_fail=True))
        kept = (tracked | self._names(others)) - ignored
        folders = {paths.folder_of(file) for file in kept if file.endswith(".go")}
        return {
            f for f in ignored if not (f.endswith("_test.go") and paths.folder_of(f) in folders)
        }

    def listings(self, files: Iterable[str]) -> set[str]:
        """The folders whose listing a change of these files can show in: up to the first that is
        there both in the revision and now."""
        found = set()
        for file in files:
            for folder in map(Path.as_posix, Path(file).parents):
                found.add(folder)
                if folder in self._folders and (self._root / folder).is_dir():
                    break
        return found

    def carry(self, files: Iterable[str]) -> None:
        """Give every copy those of these files that git does not keep: the build needs them."""
        needed = sorted(self.ignored.intersection(files)) if self._is_whole else []
        self._carried += needed
        self._copy(needed, self.root)

    def lay(self, name: str, files: Iterable[str]) -> Path:
        """The root of a new copy of the revision, with these files as the working tree has them."""
        shutil.rmtree(self._folder / name, ignore_errors=True)
        root = self._within(name, self._root)
        root.mkdir(parents=True)
        self._past.write(self._past.differing, self._within(name, self._top))
        self._copy([*self._carried, *files], root)
        if self._is_whole:
            self._link_neighbours(name, root)
        return root

    def furnish(self, root: Path) -> None:
        """Give a copy what tests may need and git does not keep: ignored files, empty folders and
        a repository. Without them a test could fail there too, and a new failure seem old."""
        top = Path(os.path.normpath(root / os.path.relpath(self._top, self._root)))
        if (top / ".git").exists():
            return
        changed = {Path(os.path.normpath(self._root / file)) for file in self.changed}
        own = changed | {parent for path in changed for parent in path.parents}
        for here, _, _ in list(os.walk(top)):
            with contextlib.suppress(OSError):
                for path in (self._top / Path(here).relative_to(top)).iterdir():
                    is_missing = not os.path.lexists(Path(here, path.name)) and path not in own
                    if is_missing and path.name != ".git" and _is_small_data(path):
                        _copy_any(path, Path(here, path.name))
        with contextlib.suppress(git.GitError):
            git.share(self._past.git, self.name, top)

    def _within(self, name: str, path: Path) -> Path:
        """A copy repeats the whole path, so that there is room for what lies around it."""
        return self._folder / name / path.relative_to(path.anchor)

    def _link_neighbours(self, name: str, root: Path) -> None:
        """Give a copy the modules outside the repository that it names by a relative path."""
        top = self._top
        for file in self._module_files:
            text = paths.Paths(root).read(file) or ""
            found = self._toolchain.module_file(paths.base_name(file), text if ".." in text else "")
            folders = [*found.used, *(each.folder for each in found.replacements)]
            for named in (folder for folder in folders if folder.startswith("..")):
                real = Path(os.path.normpath((self._root / file).parent / named))
                link = self._within(name, real)
                if real.is_dir() and not real.is_relative_to(top) and not link.exists():
                    link.parent.mkdir(parents=True, exist_ok=True)
                    link.symlink_to(real, target_is_directory=True)

    def _copy(self, files: list[str], root: Path) -> None:
        try:
            for target in (root / file for file in files):
                if target.is_dir() and not target.is_symlink():
                    shutil.rmtree(target)
                elif os.path.lexists(target):
                    target.unlink()
            for file in files:
                source, target = self._root / file, root / file
                if source.is_symlink() or source.is_file():
                    target.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy(source, target, follow_symlinks=False)
                elif is_repository(source):
                    leave = shutil.ignore_patterns(".git")
                    shutil.copytree(source, target, symlinks=True, ignore=leave)
        except OSError as error:
            raise ProjectError(f"cannot copy the change to {root}: {error}; repair that") from None

    def _names(self, from_top: Iterable[str]) -> set[str]:
        own = paths.Paths(self._root)
        return {own.name(self._top / file) for file in from_top}


def head_of(root: Path, env: Mapping[str, str], folder: Path) -> Revision | None:
    """Enough of HEAD to read what has changed. None outside git, and before the first commit."""
    try:
        return Revision(root, env, "HEAD", folder, is_whole=False)
    except git.GitError:
        return None


def _is_small_data(path: Path) -> bool:
    """A folder with code is left out, since the copy would gain packages."""
    inner = (Path(here, name) for here, _, names in os.walk(path) for name in names)
    files = [path, *itertools.islice(inner, _MOST_FILES + 1)]
    has_code = any(_is_code(file.name) for file in files) or is_repository(path)
    size = sum(file.lstat().st_size for file in files)
    return not has_code and len(files) <= _MOST_FILES and size <= _MOST_BYTES


def _copy_any(source: Path, target: Path) -> None:
    if source.is_dir() and not source.is_symlink():
        shutil.copytree(source, target, symlinks=True)
    elif source.is_file() or source.is_symlink():
        shutil.copy(source, target, follow_symlinks=False)


def _is_code(file: str) -> bool:
    return file.endswith(paths.BUILD_FILES)
