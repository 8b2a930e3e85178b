"""Finding the user's tools, and running them on the project's packages."""

import contextlib
import copy
import os
import shutil
import subprocess
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from relay.base import git
from relay.base.budget import Budget, Cancel
from relay.base.errors import ProjectError
from relay.discipline.config import Config
from relay.discipline.view import View
from relay.floor import pins
from relay.floor.packages import Packages
from relay.floor.places import Places
from relay.go import listing, output, paths, tool
from relay.go.layout import Layout
from relay.go.paths import Paths
from relay.go.reader import Reader
from relay.go.target import Target

Run = subprocess.CompletedProcess[str]

# `go test` has its own timeout. This one only ends a tool that has hung.
_MOST_SECONDS = 6 * 3600.0


@dataclass(frozen=True)
class GoModule:
    places: Places
    packages: tuple[listing.Listed, ...]  # less the excluded
    whole: bool  # whether they are all of ./...

    @property
    def patterns(self) -> list[str]:
        return ["./..."] if self.whole else [package.path for package in self.packages]

    def part(self, folders: Collection[str]) -> "GoModule":
        own = tuple(package for package in self.packages if package.folder in folders)
        return GoModule(self.places, own, whole=False)

    @property
    def folders(self) -> list[str]:
        """For a tool that takes no import paths."""
        named = (f"./{paths.below(p.folder, self.places.folder)}" for p in self.packages)
        return ["./..."] if self.whole else list(named)


class ListingError(ProjectError):
    """`go list` failed; `problems` holds what it placed in a file, such as go.mod."""

    def __init__(self, message: str, places: Places, problems: list[output.Problem]) -> None:
        super().__init__(message)
        self.violations = [places.compile_error(problem) for problem in problems]


class Toolbox:
    """Safe for several threads. `cancel` ends every tool that is running."""

    def __init__(self, root: Path, reader: Reader, config: Config) -> None:
        self.root = root
        self.reader = reader
        self.config = config
        self.cancel = Cancel()
        self.tags = reader.toolchain.settings.tags
        self.only: Collection[str] | None = None  # the folders to check, if not all
        self.foreign: Collection[str] = ()  # folders whose code is not the project's
        # The folders that a change reaches. A module in a folder like _examples counts only then.
        self.reached: Collection[str] = ()
        self.is_copy = False
        self.began = time.time()
        self._listing = threading.Lock()
        self._listed: list[GoModule] = []
        # These two are of the working tree, in the toolbox of a copy too.
        self._reading = threading.Lock()
        self._packages: list[Packages] = []

    @cached_property
    def layout(self) -> Layout:
        return View.of(self.root, self.reader, {}).layout

    @property
    def packages(self) -> Packages:
        with self._reading:
            self._packages[:] = self._packages or [Packages(self.reader)]
            return self._packages[0]

    @cached_property
    def env(self) -> Mapping[str, str]:
        env = git.environment(self.reader.toolchain.root, self.reader.toolchain.env)
        return with_flags(env, f"-tags={','.join(self.tags)}") if self.tags else env

    @cached_property
    def go_temporary_folder(self) -> Path | None:
        """The one that the user has chosen for go, perhaps since no program may run from /tmp."""
        named = tool.go_settings(["GOTMPDIR"], self.env)["GOTMPDIR"]
        return Path(named) if named else None

    @property
    def home(self) -> Target:
        return self.reader.toolchain.home

    def places(self, folder: str = ".") -> Places:
        """For the output of a tool that runs in this folder."""
        return Places(self.root, self.reader, folder)

    def within(self, folders: Collection[str] | None) -> "Toolbox":
        other = copy.copy(self)
        other.only = folders
        return other

    def at(self, root: Path) -> "Toolbox":
        """For a copy of the tree."""
        other = Toolbox(root, self.reader, self.config)
        other.cancel, other.only, other.foreign = self.cancel, self.only, self.foreign
        other.reached = self.reached
        other.is_copy, other._reading, other._packages = True, self._reading, self._packages
        return other

    def find(self, name: str) -> Path:
        """GO_AI_NATIVE_<NAME>, else PATH, else where go installs programs."""
        named = self.env.get(variable := variable_for(name))
        for folders in [self.env.get("PATH", "")] if named or name == "go" else self._folders():
            if found := shutil.which(named or name, path=folders):
                return Path(found).absolute()
        cause = f"{variable} ({named}) is not an executable" if named else f"no {name} was found"
        recipe = pins.recipe([name])
        raise ProjectError(f"{cause}; {f'run: {recipe}' if recipe else tool.INSTALL_GO}")

    def run(
        self,
        name: str,
        args: Sequence[str],
        folder: str = ".",
        env: Mapping[str, str] | None = None,
    ) -> Run:
        with self._starting(name, folder, env or self.env) as (program, own):
            return tool.run([program, *args], self.root / folder, own, self.budget())

    def follow_go(
        self,
        args: Sequence[str],
        folder: str,
        env: Mapping[str, str],
        goes_on: Callable[[str], bool],
    ) -> Run | None:
        with self._starting("go", folder, env) as (program, own):
            return tool.follow([program, *args], self.root / folder, own, self.cancel, goes_on)

    @contextlib.contextmanager
    def _starting(
        self, name: str, folder: str, env: Mapping[str, str]
    ) -> Iterator[tuple[str, Mapping[str, str]]]:
        """The program, and its environment."""
        program = str(self.find(name))
        # With PWD left as it was, go would print paths through the links that it names.
        own = {**env, "PWD": str(self.root / folder)}
        if self._is_left_out_of_go_work(folder):
            own["GOWORK"] = "off"
        if name != "go" and "-trimpath" in own.get("GOFLAGS", ""):
            # A linter's cache would answer with the paths of another worktree.
            own = with_flags(own, "-trimpath=false")
        try:
            yield program, own
        except OSError as error:
            raise ProjectError(f"{program} did not start: {error}; install it again") from None

    def budget(self) -> Budget:
        return Budget.start("nothing: run the tool alone to see why", _MOST_SECONDS, self.cancel)

    def _is_left_out_of_go_work(self, folder: str) -> bool:
        path = self.root / folder
        is_named = self.env.get("GOWORK", "") not in ("", "auto", "off")
        if not (is_named or any((each / "go.work").is_file() for each in (path, *path.parents))):
            return False
        build = self.layout.build_of(paths.inside(folder, "-"))
        return build is not None and build.work_file is None

    def modules(self) -> list[GoModule]:
        """Each module in the root that has a package to check. Raises if there is no module."""
        with self._listing:
            self._listed[:] = self._listed or self._modules()
            modules = list(self._listed)
        if self.only is not None:
            modules = [module.part(self.only) for module in modules]
        return [module for module in modules if module.packages]

    def module_of(self, folder: str) -> GoModule | None:
        """One package that `modules` would have, without the wait for go's list of them."""
        module, path = self.layout.module_at(folder), self.layout.import_path(folder)
        parts = [] if folder == "." else folder.split("/")
        if module is None or path is None or any(is_skipped(p) or p[0] == "_" for p in parts):
            return None
        if self.leaves_out(f"{folder}/"):
            return None
        listed = listing.Listed(path, folder, files=(), has_code=True, needs=frozenset())
        return GoModule(self.places("." if module[:2] == ".." else module), (listed,), whole=False)

    @cached_property
    def files(self) -> list[str]:
        """Every file, less those in skipped folders and the excluded ones."""
        found = View.of(self.root, self.reader, {}).walk(".", is_skipped)
        return sorted(file for file in found if not self.leaves_out(file))

    def leaves_out(self, file: str) -> bool:
        """The policy excludes it, go.mod has go ignore its folder, or it is not the project's."""
        folder = paths.folder_of(file)
        is_ignored = self.layout.module_at(folder) and self.layout.is_excluded(folder)
        return bool(is_ignored) or folder in self.foreign or self.config.excludes(file)

    def _modules(self) -> list[GoModule]:
        folders = [
            paths.folder_of(file) for file in self.files if paths.base_name(file) == "go.mod"
        ]
        reached = set(map(self.layout.module_at, self.reached))
        folders = [f for f in folders if f in reached or not any(p[0] == "_" for p in f.split("/"))]
        if "." not in folders and any((p / "go.mod").is_file() for p in self.root.parents):
            inside = (file for file in self.files if file.endswith(".go"))
            if not all(any(paths.is_in(file, f) for f in folders) for file in inside):
                folders.insert(0, ".")
        if not folders:
            raise ProjectError(f"{self.root} has no go.mod; name a Go module with --root")
        return list(map(self._list, folders))

    def _list(self, folder: str) -> GoModule:
        places = self.places(folder)
        run = self.run("go", ["list", "-find", *listing.WITH_ERRORS, "./..."], folder)
        if run.returncode != 0:
            raise ListingError(failure("go list", run), places, output.parse(run.stderr)[0])
        listed = listing.read(run.stdout, Paths(self.root))
        kept = tuple(p for p in listed if not self.leaves_out(f"{p.folder}/"))
        # go says so, and still exits 0, of a folder that it cannot name or a module out of place.
        complaint = listing.complaint(run.stdout)
        if complaint and not any(
            f"{name}/" in complaint for name in ("node_modules", *self.foreign)
        ):
            said = f"go cannot list the packages of {folder}: {complaint}; repair that"
            if "malformed import path" in complaint:  # which fails `go build ./...`
                raise ListingError(said, places, [output.Problem("go.mod", 1, 0, complaint)])
            raise ProjectError(said)
        return GoModule(places, kept, whole=len(kept) == len(listed) and not complaint)

    def _folders(self) -> Iterator[str]:
        yield tool.go_env(self.env).get("PATH", "")
        settings = tool.go_settings(["GOBIN", "GOPATH"], self.env)
        yield settings["GOBIN"]
        goroot = self.reader.toolchain.installation.goroot
        for top in [*settings["GOPATH"].split(os.pathsep), str(goroot)]:
            yield str(Path(top, "bin")) if top else ""


def variable_for(program: str) -> str:
    return f"GO_AI_NATIVE_{program.upper().replace('-', '_')}"


def is_skipped(folder_name: str) -> bool:
    """Fewer than the rules skip: go builds a package named target, or one in `skip_dirs`."""
    return folder_name.startswith(".") or folder_name in ("vendor", "testdata", "node_modules")


def with_flags(env: Mapping[str, str], *flags: str) -> dict[str, str]:
    """A toolchain's environment with more GOFLAGS, which reach the tools that run go too."""
    return {**env, "GOFLAGS": " ".join([env.get("GOFLAGS", ""), *flags]).strip()}


def failure(what: str, run: Run) -> str:
    """For a tool that failed without naming a place."""
    said = " ".join((run.stderr.strip() or run.stdout.strip()).split())[-600:] or "no message"
    return f"{what} ended with status {run.returncode}: {said}; repair that, and run it again"
