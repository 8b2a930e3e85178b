"""What the user's go says of its own settings, and of go.mod and go.work."""

import json
import threading
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from subprocess import CompletedProcess
from typing import NamedTuple

from relay.base.children import scratch
from relay.base.errors import RelayError
from relay.base.settings import Settings
from relay.go import tool
from relay.go.modfile import ModFile
from relay.go.target import Target

_CONTEXT = (
    "{{with context}}{{.GOOS}}|{{.GOARCH}}|{{.CgoEnabled}}|{{join .BuildTags `,`}}|"
    "{{join .ToolTags `,`}}|{{join .ReleaseTags `,`}}|{{.GOROOT}}{{end}}"
)
_FILES_REMEMBERED = 1024


class Installation(NamedTuple):
    """The toolchain that go picks for the project, and the build that it makes by default."""

    goroot: Path
    home: Target


class Toolchain:
    """For the project at `root`. Each question is asked once, when its answer is first needed.

    It raises `workspace-unloadable` where go is missing, too old or refuses its settings.
    """

    def __init__(self, root: Path, env: Mapping[str, str]) -> None:
        self.root = root
        self.settings = Settings.read(env)
        self._given = env
        self._files: dict[tuple[str, str], ModFile] = {}
        self._lock = threading.Lock()

    @cached_property
    def env(self) -> Mapping[str, str]:
        """The environment, with the settings that the relay adds to as `go env -w` saved them."""
        saved = tool.go_settings(["GOFLAGS", "GOWORK"], self._given, self.settings.budget("ready"))
        return {**self._given, **{name: value for name, value in saved.items() if value}}

    @cached_property
    def installation(self) -> Installation:
        done = self._go(["list", "-m", "-f", _CONTEXT])
        if done.returncode or not done.stdout:  # a broken go.mod, which gopls will report
            done = self._go(["list", "-f", _CONTEXT, "unsafe"], GO111MODULE="off")
        fields = done.stdout.partition("\n")[0].split("|", 6)
        if len(fields) != 7:
            raise tool.refusal(done)
        system, architecture, cgo, tags, tool_tags, releases, goroot = fields
        tool.check_version(releases.rpartition(",")[2])
        home = Target(
            system=system,
            architecture=architecture,
            tags=frozenset(self.settings.tags or filter(None, tags.split(","))),
            cgo=cgo == "true",
            implied=tuple(filter(None, f"{tool_tags},{releases}".split(","))),
        )
        return Installation(Path(goroot), home)

    @property
    def home(self) -> Target:
        return self.installation.home

    def forget(self) -> None:
        """A go.mod or go.work has changed, and may name another toolchain."""
        vars(self).pop("installation", None)
        self._files = {key: found for key, found in self._files.items() if found.parses}

    def module_file(self, name: str, text: str) -> ModFile:
        """What go reads in this text, if it stands in a file called go.mod or go.work."""
        with self._lock:
            if (name, text) not in self._files:
                if len(self._files) >= _FILES_REMEMBERED:
                    self._files.clear()
                printed = self.edit(name, text, ["-json"]) if text else "{}"
                found = ModFile.from_json(json.loads(printed)) if printed else ModFile(parses=False)
                self._files[name, text] = found
            return self._files[name, text]

    def edit(self, name: str, text: str, flags: Sequence[str]) -> str:
        """What `go mod edit` or `go work edit` prints of a copy; nothing if it refuses it."""
        with scratch() as folder:
            (folder / name).write_bytes(text.encode("utf-8", "surrogateescape"))
            done = self._go([name.removeprefix("go."), "edit", *flags, str(folder / name)])
        return "" if done.returncode else done.stdout

    def _go(self, args: Sequence[str], **variables: str) -> CompletedProcess[str]:
        if not self.root.is_dir():
            raise RelayError("workspace-unloadable", f"{self.root} is not a folder; correct --root")
        env = {**self.env, **variables}
        return tool.run_go(args, self.root, env, self.settings.budget("ready"))
