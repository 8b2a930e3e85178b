"""A stand-in for go or for go_extract, which plays back what the real program once answered.

Neither program has a state: an answer depends on the request and on the files that it is about. So
all tests share one tape for each, with a line for each request, found by a digest of its inputs. A
new version of either changes that one file.

It starts hundreds of times in a run of the tests, so it imports only the standard library.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

PROGRAMS = ("go", "go_extract")
# The settings that go's answers depend on.
GO_SETTINGS = ("GOOS", "GOARCH", "CGO_ENABLED", "GOFLAGS", "GOWORK", "GO111MODULE", "GOEXPERIMENT")
_SCRATCH = re.compile(r"relay-\w{8}")
_MACHINE = ("GOROOT", "GOMODCACHE", "GOCACHE", "GOPATH", "HOME")


def write_stand_in(
    program: str, folder: Path, *, tapes: Path, root: Path, real: Path | None = None
) -> Path:
    """An executable in `folder`. With `real` it records that program, and else it plays back.

    `root` holds all the files that go will be asked about. `misses` lists what the tape lacked.
    """
    words = [sys.executable, "-IS", __file__, program, tapes, root, folder, real or ""]
    path = folder / f"taped-{program}"
    if sys.platform == "win32":
        path = path.with_suffix(".cmd")
        path.write_text(f"@{subprocess.list2cmdline(words)} %*\n", encoding="utf-8")
    else:
        path.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, words))} "$@"\n', encoding="utf-8")
        path.chmod(0o755)
    return path


def misses(folder: Path) -> list[str]:
    path = folder / "misses"
    return path.read_text(encoding="utf-8").splitlines() if path.exists() else []


def lines_of(tape: Path) -> dict[str, str]:
    """Each line of a tape, by its digest."""
    lines = tape.read_text(encoding="utf-8").split("\n") if tape.exists() else []
    return {json.loads(line)["digest"]: line for line in lines if line}


class _Tape:
    def __init__(self, path: Path, folder: Path, *, is_recording: bool) -> None:
        self._path, self._folder, self._is_recording = path, folder, is_recording
        self._data = b"" if is_recording else path.read_bytes()

    def answer(self, what: str, inputs: object, ask: Callable[[], Any]) -> Any:
        """`what` says for a reader what was asked. It exits where the tape has no answer."""
        digest = hashlib.sha256(json.dumps([what, inputs], sort_keys=True).encode()).hexdigest()[
            :16
        ]
        if self._is_recording:
            entry = {"ask": what, "digest": digest, "answer": ask()}
            _append(self._path, json.dumps(entry, ensure_ascii=False))
            return entry["answer"]
        if (at := self._data.find(f'"digest": "{digest}"'.encode())) < 0:
            _append(self._folder / "misses", what)
            sys.exit(f"{self._path.name} has no answer to {what}; run tools/record")
        return json.loads(b"{" + self._data[at : self._data.index(b"\n", at)])["answer"]


def _append(path: Path, line: str) -> None:
    """In one write, since tests that run side by side share the file."""
    with path.open("ab", buffering=0) as stream:
        stream.write(f"{line}\n".encode())


class _Go:
    """One run of go, with every path of this machine under a placeholder."""

    def __init__(self, root: str, real: str, args: list[str]) -> None:
        self._root, self._real, self._args = Path(root), real, args
        named = [*args, os.environ.get("GOWORK", ""), os.environ.get("TMPDIR", ""), str(Path.cwd())]
        paths = (Path(word.removeprefix("-overlay=")) for word in named)
        folders = (folder for path in paths for folder in (path, *path.parents))
        # The relay's temporary folders.
        scratches = dict.fromkeys(str(each) for each in folders if _SCRATCH.fullmatch(each.name))
        self._places = {f"${{TMP{index}}}": path for index, path in enumerate(scratches)}
        self._places["${ROOT}"] = root

    def play(self, tape: _Tape) -> int:
        command = self._portable(" ".join(self._args)).replace(os.devnull, "/dev/null")
        settings = {name: self._portable(os.environ.get(name, "")) for name in GO_SETTINGS}
        run = tape.answer(f"go {command}", [settings, *self._inputs()], self._ask)
        for stream in ("stdout", "stderr"):
            text = run[stream]
            for name, path in self._places.items():
                text = text.replace(name, Path(path).as_posix())  # which JSON needs no escapes for
            getattr(sys, stream).buffer.write(text.encode())
        status: int = run["status"]
        return status

    def _inputs(self) -> Iterator[object]:
        if (settings := os.environ.get("GOENV", "off")) != "off":
            yield self._portable(settings), self._text(Path(settings))
        if self._args[0] == "env":
            return
        if self._args[1:2] == ["edit"]:
            yield self._text(Path(self._args[-1]))
            return
        here = Path.cwd()
        if any("context" in word for word in self._args):
            files = (p / name for p in (here, *here.parents) for name in ("go.mod", "go.work"))
            yield [text for file in files if (text := self._text(file))]
            return
        yield self._portable(str(here))
        if (named := Path(os.environ.get("PWD", here))) != here and named.resolve() == here:
            yield self._portable(str(named))  # go prints paths through that link
        for top in self._places.values():
            for folder, inner, names in os.walk(top):
                inner[:] = sorted(name for name in inner if name != ".git")
                links = filter(Path.is_symlink, (Path(folder, name) for name in inner))
                yield from (self._portable(f"{link} {link.readlink()}") for link in links)
                for path in (Path(folder, name) for name in sorted(names)):
                    if self._is_input(path, Path(top)):
                        yield self._portable(str(path)), self._text(path)

    def _is_input(self, path: Path, top: Path) -> bool:
        """Tests keep other files beside their projects, and go some in its temporary folder."""
        if top != self._root:
            return not path.relative_to(top).parts[0].startswith("go-")
        modules = (p for p in path.parents if p.is_relative_to(top) and (p / "go.mod").exists())
        return path.suffix in (".go", ".work") or any(modules)

    def _text(self, path: Path) -> str:
        try:
            return self._portable(path.read_bytes().decode(errors="replace"))
        except OSError:
            return ""

    def _portable(self, text: str) -> str:
        for name, path in self._places.items():
            if name != "${ROOT}":
                text = text.replace(os.path.relpath(path), path)
            text = text.replace(json.dumps(path)[1:-1], name).replace(path, name)
            if name != "${ROOT}":
                text = text.replace(Path(path).name, name)
        return text.replace(os.sep, "/")

    def _ask(self) -> dict[str, object]:
        # Whatever a test has taken away, go gets this machine's caches and its C compiler.
        os.environ.pop("HOME", None)
        usual = {"HOME": str(Path.home()), "PATH": os.defpath}
        env = {"GOENV": "off", **os.environ, **usual}
        done = subprocess.run([self._real, *self._args], env=env, capture_output=True)
        command = [self._real, "env", "-json", *_MACHINE]
        machine = json.loads(subprocess.check_output(command, cwd=os.sep, env=usual)) | usual
        run: dict[str, object] = {"status": done.returncode}
        for stream, data in (("stdout", done.stdout), ("stderr", done.stderr)):
            text = self._portable(data.decode(errors="replace"))
            for name in _MACHINE:
                text = text.replace(machine[name], f"/${name}")
            run[stream] = text
        return run


def _receive(stream: IO[bytes]) -> Any:
    """The next message; None at the end of the input."""
    header = stream.readline()
    stream.readline()
    return json.loads(stream.read(int(header.partition(b":")[2]))) if header else None


def _send(stream: IO[bytes], message: object) -> None:
    body = json.dumps(message).encode()
    stream.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
    stream.flush()


def _serve_extractor(tape: _Tape, real: str, root: str) -> None:
    """Each file of a request has its own line, since tests put them together in many ways."""
    pipe = subprocess.PIPE
    child = subprocess.Popen([real], stdin=pipe, stdout=pipe) if real else None

    def answer(method: str, params: dict[str, Any], file: str) -> Any:
        def ask() -> Any:
            assert child and child.stdin and child.stdout
            _send(child.stdin, {"id": 1, "method": method, "params": params})
            return _receive(child.stdout)["result"]

        if not Path(file).is_relative_to(root):
            return tape.answer(f"{method} {file}".strip(), params, ask)
        # A dependency's file goes by its whole path.
        name = f"${{ROOT}}/{Path(file).relative_to(root).as_posix()}"
        inputs = json.dumps(params).replace(json.dumps(file), json.dumps(name))
        return tape.answer(f"{method} {name}", inputs, ask)

    while request := _receive(sys.stdin.buffer):
        method, params = request["method"], request["params"]
        if "files" in params:
            result = [
                answer(method, params | {"files": [f]}, f["file"])[0] for f in params["files"]
            ]
        else:
            result = answer(method, params, params.get("file", ""))
        _send(sys.stdout.buffer, {"jsonrpc": "2.0", "id": request["id"], "result": result})


def main() -> None:
    program, tapes, root, folder, real, *args = sys.argv[1:]
    tape = _Tape(Path(tapes, f"{program}.tape"), Path(folder), is_recording=bool(real))
    if program == "go":
        sys.exit(_Go(root, real, args).play(tape))
    _serve_extractor(tape, real, root)


if __name__ == "__main__":
    main()
