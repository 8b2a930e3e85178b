"""What go says of the project with some texts written, and whether an answer goes against it."""

import os
import re
import shutil
from collections.abc import Hashable, Iterator, Mapping
from pathlib import Path

from relay.base.model import Overlays
from relay.base.schema import Json
from relay.bench.scratch import Scratch
from relay.bench.truth import Compiler, Complaint
from relay.go.paths import folder_of, is_in

# module -> its errors
Errors = dict[str, tuple[Complaint, ...]]


class Referee:
    """Runs `go vet ./...`, which type-checks tests too, in each module of a copy."""

    def __init__(self, root: Path, copy: Path, env: Mapping[str, str]) -> None:
        self._root, self._copy, self._env = root, copy / root.name, env
        self._known: dict[Hashable, tuple[Complaint, ...]] = {}

    def errors(self, texts: Overlays) -> Errors:
        self._write(texts)
        return {module: self._vet(module, "./...", {}) for module in self._modules()}

    def ruling(self, answer: Json, file: str, before: Overlays, after: Overlays) -> str:
        """`agree`, a kind of fault, or `open` where errors from before hide go's view."""
        now = self.errors(after)
        if not any(now.values()):
            stale = any("errors before" in skip["reason"] for skip in answer["skipped"])
            if not (stale or answer["verdict"] == "fail"):
                return "false_clean" if self._breaks_tagged(before, after) else "agree"
            return "agree" if any(self._errors_aside(after)) else "false_alarm"
        then = self.errors(before)
        own = any(self._copy / m / e.file == self._copy / file for m in now for e in now[m])
        if own or any(errors and not then.get(module) for module, errors in now.items()):
            return "false_clean" if answer["verdict"] == "pass" else "agree"
        return "open"

    def _breaks_tagged(self, before: Overlays, after: Overlays) -> bool:
        """Whether a change to a file under a tag breaks the build with that tag."""

        def is_broken(texts: Overlays) -> bool:
            self._write(texts)
            return any(self._vet(m, "./...", {"GOFLAGS": "-tags=extra"}) for m in self._modules())

        written = (text or "" for file, text in after.items() if text != before.get(file))
        is_tagged = any(text.startswith("//go:build extra") for text in written)
        return is_tagged and is_broken(after) and not is_broken(before)

    def _errors_aside(self, texts: Overlays) -> Iterator[Complaint]:
        """The relay also checks a file that `./...` leaves out, in a build that has it."""
        self._write(texts)
        for file in texts:
            module = max((m for m in self._modules() if is_in(file, m)), key=len)
            was = (self._root / file).read_text("utf-8") if (self._root / file).exists() else ""
            for tag in set(re.findall(r"//go:build (\w+)", was + (texts[file] or ""))) or {""}:
                build = {"GOOS": tag} if tag == "windows" else {"GOFLAGS": f"-tags={tag}"}
                folder = self._copy / folder_of(file)
                links = [p for p in self._copy.iterdir() if p.resolve() == folder]
                for path in {folder, *links} if any(folder.glob("*.go")) else ():
                    home = module if path == folder else "."
                    pattern = "./" + os.path.relpath(path, self._copy / home)
                    yield from self._vet(home, pattern, build)
                for each in self._modules() if tag else ():
                    yield from self._vet(each, "./...", build)

    def _write(self, texts: Overlays) -> None:
        shutil.rmtree(self._copy.parent, ignore_errors=True)
        shutil.copytree(
            self._root.parent,
            self._copy.parent,
            symlinks=True,
            ignore=shutil.ignore_patterns(".git"),
            copy_function=shutil.copyfile,
        )
        Scratch(self._copy, self._env).write(texts)

    def _modules(self) -> list[str]:
        found = (path.parent.relative_to(self._copy) for path in self._copy.rglob("go.mod"))
        return sorted(path.as_posix() for path in found if "testdata" not in path.parts)

    def _vet(self, module: str, pattern: str, build: Mapping[str, str]) -> tuple[Complaint, ...]:
        in_work = module in (".", "lib") and (self._copy / "go.work").exists()
        inputs = self._copy.parent if module == "." or in_work else self._copy / module
        key = hash((module, pattern, *build.items(), *_contents(inputs)))
        if key not in self._known:
            env = {**self._env, **build, "GOGC": "off", "GOWORK": "auto" if in_work else "off"}
            errors = Compiler(Scratch(self._copy / module, env)).judge([], [pattern]).errors
            empty = re.compile("no packages to vet|build constraints exclude all Go files")
            self._known[key] = tuple(e for e in errors if e.file or not empty.match(e.message))
        return self._known[key]


def _contents(top: Path) -> Iterator[object]:
    for path in sorted(top.rglob("*")):
        if path.is_symlink() or path.is_file():
            yield str(path), path.readlink() if path.is_symlink() else path.read_bytes()
