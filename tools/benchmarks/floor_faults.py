"""Faults to seed in a real checkout, and what go alone says of it."""

import json
import os
import random
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

KINDS = ("code", "data", "tagged", "module")
_COMPARISON = re.compile(r"(?m)^\s*(?:if|return) .* (==|!=) ")
_CONSTRAINT = re.compile(r"(?m)^//go:build (.*)")
_TYPE_ERROR = b'\nvar _ int = "seeded"\n'
_SYSTEMS = ("windows", "darwin")


@dataclass(frozen=True)
class Fault:
    kind: str
    file: str
    data: bytes
    line: int = 0  # of a fault in code


def choose(root: Path, tracked: list[str], kind: str, chance: random.Random) -> Fault:
    """One of that kind, or in code where the checkout has no file for it."""
    found = list(faults(root, tracked, kind))
    return chance.choice(found or list(faults(root, tracked, "code")))


def faults(root: Path, tracked: list[str], kind: str) -> Iterator[Fault]:
    inner = tuple(file.removesuffix("go.mod") for file in tracked if file.endswith("/go.mod"))
    for file in tracked:
        data = (root / file).read_bytes()
        text, is_inner = data.decode(errors="replace"), file.startswith(inner)
        if not file.endswith(".go"):
            if kind == "data" and "testdata/" in file:
                yield Fault(kind, file, data[: len(data) // 2])
        elif is_inner:
            if kind == "module":
                yield Fault(kind, file, data + _TYPE_ERROR)
        elif _CONSTRAINT.search(text) or file.removesuffix(".go").endswith(_SYSTEMS):
            if kind == "tagged":
                yield Fault(kind, file, data + _TYPE_ERROR)
        elif kind == "code" and not (file.endswith("_test.go") or file.startswith("_")):
            for start, end in (match.span(1) for match in _COMPARISON.finditer(text)):
                opposite = "==" if text[start:end] == "!=" else "!="
                faulty = text[:start] + opposite + text[end:]
                yield Fault(kind, file, faulty.encode(), line=text.count("\n", 0, start) + 1)


def complaints(root: Path, tracked: list[str], file: str) -> set[str]:
    """The tests that fail in any module, with go's cache off, and the builds that vet refuses:
    each module's own, and those of the file's package under what its constraint names."""
    found = set()
    for module in (Path(each).parent for each in tracked if Path(each).name == "go.mod"):
        tests = _go(root / module, "test", "-count=1", "-timeout=120s", "-json", "./...")
        events = (json.loads(line) for line in tests.stdout.splitlines() if line.startswith("{"))
        found |= {f"{e.get('Package')} {e.get('Test')}" for e in events if e["Action"] == "fail"}
        if _go(root / module, "vet", "./...").returncode:
            found.add(f"vet in {module}")
    if file.endswith(".go"):
        folder, constraint = (root / file).parent, _CONSTRAINT.search((root / file).read_text())
        tags = re.findall(r"(?<![!\w.])(?!go1\.)\w+", constraint[1]) if constraint else []
        free = ",".join(tag for tag in tags if tag not in ("linux", "ignore", *_SYSTEMS))
        for system in ("linux", *(name for name in _SYSTEMS if name in tags or name in file)):
            if _go(folder, "vet", f"-tags={free}", ".", GOOS=system).returncode:
                found.add(f"vet for {system} with [{free}]")
    return found


def _go(folder: Path, *args: str, **variables: str) -> subprocess.CompletedProcess[str]:
    env = os.environ | variables
    return subprocess.run(["go", *args], cwd=folder, env=env, capture_output=True, text=True)
