"""What `go list` takes from one file."""

import os
import re
import zlib
from pathlib import Path
from typing import NamedTuple

from relay.go.constraints import Target, constraint, is_ignored_name, satisfied, solve
from relay.go.outline import dot_imports_of, head, imports_of, package_of

_EMBED = re.compile(r"(?m)^[ \t]*//go:embed[ \t](.*)")
_C_NAME = re.compile(r"(?:, *\w+ *:?= *)?\bC\.\w+\(?")
_LINE = re.compile(r"(?m)(?<=^//)line(?= .*:\d+\s*$)|(?<=/\*)line(?= [^*\n]*:\d+\*/)")


class Head(NamedTuple):
    package: str = ""
    imports: frozenset[str] = frozenset()
    constraint: str = ""
    # Whether it is a Go file of the build that go makes here, and whether `./...` comes by it.
    active: bool = False
    listed: bool = False
    # Whether it takes other -tags to build it.
    tagged_out: bool = False
    # A checksum of all that cgo reads in it.
    native: int = 0
    # Each //go:embed pattern, and whether it matches.
    embeds: frozenset[tuple[str, bool]] = frozenset()
    has_line_directive: bool = False
    # The imports whose names it uses with no qualifier.
    dotted: frozenset[str] = frozenset()


def read_head(path: Path, text: str, home: Target, *, listed: bool) -> Head:
    if path.suffix != ".go":
        return Head(native=checksum(text))
    imports, expression = imports_of(text), constraint(path.name, text)
    cgo, built = "C" in imports, satisfied(expression, home)
    other = None if built else solve(expression, home)
    return Head(
        package_of(text),
        imports,
        expression,
        built and (home.cgo or not cgo) and not is_ignored_name(path.name),
        listed,
        # go sets the tags with a dot by itself, such as amd64.v1.
        other is not None and any("." not in tag for tag in other.tags ^ home.tags),
        checksum(repr((head(text), sorted({*_C_NAME.findall(text)})))) if cgo else 0,
        embeds(path.parent, text),
        without_line_directives(text) != text,
        dot_imports_of(text),
    )


def checksum(text: str) -> int:
    return zlib.crc32(text.encode("utf-8", "surrogatepass"))


def without_line_directives(text: str) -> str:
    """The compiler reports errors behind `//line` in another file, and gopls drops some."""
    return _LINE.sub("LINE", text) if "//line " in text or "/*line " in text else text


def embeds(folder: Path, text: str) -> frozenset[tuple[str, bool]]:
    lines = _EMBED.findall(text) if "//go:embed" in text else ()
    words = (word for line in lines for word in re.findall(r'"[^"]*"|`[^`]*`|\S+', line))
    return frozenset((p, matches(folder, p)) for p in (word.strip('"`') for word in words))


def matches(folder: Path, pattern: str) -> bool:
    """Whether go finds something to embed, and nothing that it refuses."""
    hidden = () if pattern.startswith("all:") else (".", "_")

    def embeddable(path: Path) -> bool:
        if path.is_symlink() or (path / "go.mod").exists():
            return False
        inner = (p for p in path.glob("*") if not p.name.startswith(hidden))
        return os.path.isfile(path) or any(map(embeddable, inner))  # noqa: PTH113

    try:
        found = list(folder.glob(re.sub(r"\*+", "*", pattern.removeprefix("all:"))))
        return bool(found) and all(map(embeddable, found))
    except (OSError, ValueError, LookupError, NotImplementedError):  # empty, absolute or too long
        return False
