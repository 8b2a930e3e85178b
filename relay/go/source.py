"""What one file says, as go_extract has read it. The relay keeps this, and not the file's text."""

import functools
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import orjson

from relay.base.model import Position
from relay.go.spool import Stored
from relay.go.target import Target

_PREDECLARED = """any append bool byte cap clear close comparable complex complex64 complex128 copy
    delete error false float32 float64 imag int int8 int16 int32 int64 iota len make max min new nil
    panic print println real recover rune string true uint uint8 uint16 uint32 uint64 uintptr"""
# For ranking and listing names. Verdicts go by `Source.shadows`, which comes from Go.
PREDECLARED = frozenset(_PREDECLARED.split())


class Header(NamedTuple):
    """What `go list` takes from one file."""

    package: str = ""
    imports: frozenset[str] = frozenset()
    # The imports whose names it uses with no qualifier.
    dotted: frozenset[str] = frozenset()
    # All that its name, its comments and its use of cgo ask for; empty where it is in every build.
    constraint: str = ""
    # The build that has it and is nearest to the usual one; None if there is none.
    target: Target | None = None
    # Whether it is a Go file of the usual build, and whether `./...` comes by it.
    active: bool = False
    listed: bool = False
    # Whether it takes other -tags to build it.
    tagged_out: bool = False
    # A digest of all that cgo reads in it.
    native: str = ""
    # Each //go:embed pattern, and whether it matches.
    embeds: frozenset[tuple[str, bool]] = frozenset()
    has_line_directive: bool = False
    # False where the file could not be read, or breaks off before its imports end.
    imports_known: bool = True
    # Whether it is a test file that may give the other files of its package a new meaning.
    extends_package: bool = False

    @property
    def uses_cgo(self) -> bool:
        return "C" in self.imports


class Import(NamedTuple):
    path: str
    alias: str


class Refusal(NamedTuple):
    """A reason for which go refuses the file, whatever the other files hold."""

    at: Position
    code: Literal["Syntax", "InvalidEncoding", "Unreadable"]
    message: str


class Declaration(NamedTuple):
    """A function, a method, or one spec of a type, var or const declaration."""

    kind: Literal["func", "type", "var", "const"]
    names: tuple[str, ...]
    receiver: str
    # Two declarations with one digest mean the same, as long as what they mention does.
    digest: str
    # Outside its body: `name`, `x.Name` for what may be imported, and `.name` for a private member.
    mentions: frozenset[str]
    is_alias: bool
    # Whether the type may have fields or methods of another.
    promotes: bool
    line: int
    body_line: int  # 0 where it has no body
    last_line: int

    @property
    def qualifiers(self) -> set[str]:
        return {name.partition(".")[0] for name in self.mentions if "." in name[1:]}


class Directive(NamedTuple):
    text: str
    place: str  # a digest of all that decides whether the compiler accepts it there


class Risk(NamedTuple):
    """A construct that only the compiler can judge."""

    kind: Literal[
        "large_array",
        "channel_of_named_type",
        "unnamed_interface",
        "generic_alias",
        "measured_constant",
        "embed_into_named_type",
        "unfinished_call",
    ]
    digest: str = ""
    mentions: str = ""  # the names in an array's type, between blanks


class TestFunction(NamedTuple):
    name: str
    kind: Literal["Test", "Benchmark", "Fuzz", "Example"]
    line: int
    takes: str = ""  # X for func(*testing.X); empty for any other signature


@dataclass(frozen=True)
class Details:
    """The facts that few queries need. A span is a pair of offsets."""

    clause: tuple[int, int]
    import_spans: tuple[tuple[int, int], ...]
    constraint_lines: tuple[int, ...]
    # The tags of the constraint that stand under no negation.
    wanted_tags: frozenset[str]
    generated: str  # the comment that says so
    declarations: tuple[Declaration, ...]
    # The types that a struct embeds or an alias stands for, in bodies too.
    embedded: frozenset[str]
    directives: tuple[Directive, ...]
    tests: tuple[TestFunction, ...]


@dataclass(frozen=True, slots=True)
class Source:
    digest: bytes  # of the text
    header: Header = field(default_factory=Header)
    imports: tuple[Import, ...] = ()
    # A digest of all but its function bodies, comments and spacing.
    shape: str = ""
    refusals: tuple[Refusal, ...] = ()
    # Whether the facts are of the whole file: it could be read, and it parses.
    is_whole: bool = True
    # The predeclared names that it declares again.
    shadows: tuple[str, ...] = ()
    # The methods that a test file adds to types of other files, as receiver and name.
    extends: tuple[tuple[str, str], ...] = ()
    risks: tuple[Risk, ...] = ()
    # The offset of the word `line` in each //line directive.
    line_directives: tuple[int, ...] = ()
    # These two are most of it, and are loaded when they are asked for.
    stored_words: Stored | None = field(default=None, compare=False)
    stored_details: Stored | None = field(default=None, compare=False)

    @property
    def words(self) -> str:
        """Each identifier of its code and each `x.Name`, with a blank on both sides."""
        return f" {self.stored_words.load().decode()} " if self.stored_words else "  "

    def mentions(self, word: str) -> bool:
        return f" {word} " in self.words

    def members_used(self, qualifier: str) -> set[str]:
        """The exported names that its code takes from a package, or anything else, of that name."""
        prefix = f"{qualifier}."
        return {word.removeprefix(prefix) for word in self.words.split() if word.startswith(prefix)}

    @property
    def details(self) -> Details:
        return _loaded(self.stored_details)

    @property
    def needs_the_compiler(self) -> bool:
        """Whether it has something that a type checker does not judge."""
        details = self.details
        is_bodiless = any(d.kind == "func" and not d.body_line for d in details.declarations)
        return bool(details.directives or self.risks or is_bodiless)

    @property
    def linked_names(self) -> set[str]:
        """Those of its package that its //go:linkname directives are about."""
        directives = self.details.directives if "unsafe" in self.header.imports else ()
        words = (directive.text.split() for directive in directives)
        return {name for verb, *names in words if verb == "//go:linkname" for name in names[:1]}

    def has_risk(self, kind: str) -> bool:
        return any(risk.kind == kind for risk in self.risks)

    def function_at(self, line: int) -> str:
        """F or T.Method; empty outside any function."""
        functions = (d for d in self.details.declarations if d.kind == "func")
        found = next((d for d in functions if d.line <= line <= d.last_line), None)
        return f"{found.receiver}.{found.names[0]}".removeprefix(".") if found else ""

    def lacking_in(self, other: "Source") -> list[Declaration]:
        """Its declarations that the other does not have in just this form."""
        digests = {d.digest for d in other.details.declarations}
        return [d for d in self.details.declarations if d.digest not in digests]

    def declares(self, name: str) -> Declaration | None:
        """At the top level, methods aside."""
        declarations = self.details.declarations if self.mentions(name) else ()
        return next((d for d in declarations if name in d.names and not d.receiver), None)

    def without_line_directives(self, text: str) -> str:
        """The compiler reports errors behind `//line` in another file, and gopls drops some."""
        parts, start = [], 0
        for offset in self.line_directives:
            parts.append(text[start:offset])
            start = offset + len("line")
        return "LINE".join([*parts, text[start:]])


# What stands for a file that does not exist, where that makes no difference.
NOTHING = Source(b"")


def digest_of(text: str) -> bytes:
    return hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=12).digest()


def same_outside_bodies(old: Source | None, new: Source | None) -> bool:
    """Whether an edit of a Go file stays inside function bodies. None does not exist."""
    if old is None or new is None:
        return False
    return old.is_whole and new.is_whole and bool(old.shape) and old.shape == new.shape


def is_private(name: str) -> bool:
    """Python may not know the case of a new letter, so only ASCII counts."""
    return name[0].isascii() and not name[0].isupper()


@functools.lru_cache(maxsize=128)
def _loaded(stored: Stored | None) -> Details:
    found = orjson.loads(stored.load()) if stored else {}
    return Details(
        clause=tuple(found.get("clause", (0, 0))),
        import_spans=tuple(map(tuple, found.get("import_spans", ()))),
        constraint_lines=tuple(found.get("constraint_lines", ())),
        wanted_tags=frozenset(found.get("wanted_tags", ())),
        generated=found.get("generated", ""),
        declarations=tuple(map(_declaration, found.get("declarations", ()))),
        embedded=frozenset(found.get("embedded", ())),
        directives=tuple(Directive(**each) for each in found.get("directives", ())),
        tests=tuple(TestFunction(**each) for each in found.get("tests", ())),
    )


def _declaration(found: Mapping[str, Any]) -> Declaration:
    return Declaration(
        kind=found["kind"],
        names=tuple(found["names"]),
        receiver=found.get("receiver", ""),
        digest=found["digest"],
        mentions=frozenset(found.get("mentions", "").split()),
        is_alias=found.get("alias", False),
        promotes=found.get("promotes", False),
        line=found["line"],
        body_line=found.get("body", 0),
        last_line=found["end"],
    )
