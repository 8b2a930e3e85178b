"""Build constraints: which builds a Go file belongs to, by its name and its `//go:build` line."""

import itertools
import platform
import posixpath
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from relay.go import tool

_UNIX = "aix android darwin dragonfly freebsd hurd illumos ios linux netbsd openbsd solaris"
_SYSTEMS = f"{_UNIX} js nacl plan9 wasip1 windows zos"
_ARCHITECTURES = """amd64 arm64 386 arm amd64p32 armbe arm64be loong64 mips mipsle mips64 mips64le
    mips64p32 mips64p32le ppc ppc64 ppc64le riscv riscv64 s390 s390x sparc sparc64 wasm"""
SYSTEMS = tuple(_SYSTEMS.split())
ARCHITECTURES = tuple(_ARCHITECTURES.split())
_IMPLIED = {"android": "linux", "illumos": "solaris", "ios": "darwin"}
# The usual architecture of each system that does not run on every common one.
_HOME_ARCHITECTURE = {"aix": "ppc64", "js": "wasm", "wasip1": "wasm", "plan9": "amd64"}
_MACHINES = {"x86_64": "amd64", "aarch64": "arm64", "i386": "386", "i686": "386", "armv7l": "arm"}
_HEADER = re.compile(r"(?:\s++|//[^\n]*+|/\*.*?\*/)*+", re.DOTALL)
_LONGEST_EXPRESSION = 200
_MOST_TAGS_TRIED = 8


@dataclass(frozen=True)
class Target:
    """One build configuration."""

    system: str
    architecture: str
    tags: frozenset[str] = frozenset()
    cgo: bool = True

    def has(self, tag: str) -> bool:
        return (
            tag in self.tags
            or tag in (self.system, self.architecture, _IMPLIED.get(self.system), "gc")
            or (tag == "unix" and self.system in _UNIX.split())
            or (tag == "cgo" and self.cgo)
            or tag.startswith("go1.")
        )


def home_target(env: Mapping[str, str], tags: Iterable[str]) -> Target:
    """The build that `go` makes here by default, worked out without running it."""
    system = "windows" if sys.platform == "win32" else sys.platform.rstrip("0123456789")
    machine = platform.machine().lower()
    flagged = re.search(r"-tags=(\S+)", tool.setting("GOFLAGS", env))
    cgo = tool.setting("CGO_ENABLED", env)
    compilers = (shutil.which(name, path=env.get("PATH", "")) for name in ("gcc", "clang"))
    return Target(
        system=tool.setting("GOOS", env) or system,
        architecture=tool.setting("GOARCH", env) or _MACHINES.get(machine, machine),
        tags=frozenset(tags) or frozenset(flagged[1].split(",") if flagged else ()),
        cgo=cgo == "1" if cgo else bool(env.get("CC")) or any(compilers),
    )


def constraint(file: str, text: str) -> str:
    """The file's whole constraint as one expression; empty where it is in every build."""
    words = posixpath.basename(file).partition(".")[0].removesuffix("_test").split("_")[1:]
    if len(words) > 1 and words[-2] in SYSTEMS and words[-1] in ARCHITECTURES:
        terms = words[-2:]
    else:
        terms = [word for word in words[-1:] if word in SYSTEMS or word in ARCHITECTURES]
    header = text[: _HEADER.match(text).end()]  # type: ignore[union-attr]  # it matches ""
    if line := re.search(r"(?m)^\s*?//go:build[ \t](.*)", header):
        terms.append(f"({line[1].strip()})")
    else:
        for line in re.finditer(r"(?m)^//[ \t]*\+build[ \t](.*)", header):
            terms.append(f"({' || '.join(line[1].split()).replace(',', ' && ')})")
    return " && ".join(terms)


def is_ignored_name(file: str) -> bool:
    """Whether `go` leaves the file out of every build, as it does `_x.go` and `.x.go`."""
    return posixpath.basename(file).startswith(("_", "."))


def satisfied(expression: str, target: Target) -> bool:
    """Whether the target builds a file with this constraint. A malformed one is in no build."""
    tokens = re.findall(r"[\w.]+|&&|\|\||\S", expression)[::-1]
    if not tokens:
        return True
    try:
        return len(tokens) <= _LONGEST_EXPRESSION and _either(tokens, target.has) and not tokens
    except IndexError:
        return False


def solve(expression: str, home: Target) -> Target | None:
    """The target nearest to `home` that satisfies the constraint, if there is one."""
    return next((t for t in _targets(expression, home) if satisfied(expression, t)), None)


def _targets(expression: str, home: Target) -> Iterator[Target]:
    named = list(dict.fromkeys(re.findall(r"[\w.]+", expression)))
    fixed = {*SYSTEMS, *ARCHITECTURES, "unix", "cgo", "gc", "gccgo", "ignore"}
    free = [tag for tag in named if tag not in fixed and not tag.startswith("go1.")]
    free = free[:_MOST_TAGS_TRIED]
    systems = [home.system, *(tag for tag in named if tag in SYSTEMS), "linux", "windows"]
    others = [tag for tag in named if tag in ARCHITECTURES]
    for system in dict.fromkeys(systems):
        usual = _HOME_ARCHITECTURE.get(system, home.architecture)
        for architecture in dict.fromkeys([usual, *others, "amd64", "arm64"]):
            native = (system, architecture) == (home.system, home.architecture)
            for cgo, count in itertools.product(
                [home.cgo, not home.cgo] if native else [False], range(len(free) + 1)
            ):
                for flipped in itertools.combinations(free, count):
                    tags = home.tags ^ frozenset(flipped)
                    yield replace(
                        home, system=system, architecture=architecture, tags=tags, cgo=cgo
                    )


def _either(tokens: list[str], has: Callable[[str], bool]) -> bool:
    """Evaluate an expression from the end of the reversed token list, consuming it."""
    alternatives = [_term(tokens, has)]
    while tokens and tokens[-1] in ("&&", "||"):
        if tokens.pop() == "&&":
            alternatives[-1] &= _term(tokens, has)
        else:
            alternatives.append(_term(tokens, has))
    return any(alternatives)


def _term(tokens: list[str], has: Callable[[str], bool]) -> bool:
    token = tokens.pop()
    if token == "!":
        return not _term(tokens, has)
    if token == "(":
        value = _either(tokens, has)
        return tokens.pop() == ")" and value
    return has(token)
