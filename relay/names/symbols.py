"""What a Go file declares, read from its text. A file that does not parse gives what it can."""

import contextlib
import functools
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from relay.base.model import Entry
from relay.go.outline import COMMENT, LITERAL, UnbalancedError, block_end

Kind = Literal["func", "method", "field", "type", "var", "const"]

# As LSP's CompletionItemKind.
METHOD, FUNC, FIELD, VAR, TYPE, INTERFACE, PACKAGE, CONST, STRUCT = 2, 3, 5, 6, 7, 8, 9, 21, 22
_KINDS = {"func": FUNC, "method": METHOD, "field": FIELD, "type": TYPE, "var": VAR, "const": CONST}
_MARK = re.compile(rf"{COMMENT}|{LITERAL}|[(\[{{)\];\n]", re.DOTALL)
_NOISE = re.compile(rf"({LITERAL})|(?:\s|{COMMENT})+", re.DOTALL)
_KEYWORD = re.compile(r"(func|type|var|const)\b\s*")
_FUNCTION = re.compile(r"(?:\((?:\s*\w+\b)??[\s*]*(\w+)(?:\[[^\]]*\])?\s*\)\s*)?(\w+)")
_NAMES = re.compile(r"\w+(?:\s*,\s*\w+)*")
_COMPOSITE = re.compile(r"\b(struct|interface)\s*$")
_EMBEDDED = re.compile(rf"\*?((?:\w+\.)?\w+)(?:\[.*\])?(?: (?:{LITERAL}))?")
_NAMED = re.compile(r"(?:\[.*?\] )?(?:= )?\*?((?:\w+\.)?\w+)(?:\[.*\])?")
_TAG = re.compile(rf" (?:{LITERAL})$")
_LONGEST_VALUE = 60


class Span(NamedTuple):
    start: int
    end: int
    # Where its last block in braces opens, if it ends with one.
    block: int | None


class Symbol(NamedTuple):
    name: str
    kind: Kind
    # On one line: a signature, a type, or the start of a value.
    type_text: str
    span: Span
    owner: str = ""
    # Of a type: those whose members it may have, as they are written.
    bases: tuple[str, ...] = ()

    @property
    def entry(self) -> Entry:
        shapes = {"struct": STRUCT, "interface": INTERFACE} if self.kind == "type" else {}
        kind = shapes.get(self.type_text.rpartition(" ")[2], _KINDS[self.kind])
        return Entry(self.name, kind, self.type_text)


def is_exported(name: str) -> bool:
    return name[:1].isupper()


def in_brief(name: str, type_text: str) -> str:
    return name + (type_text[4:] if type_text.startswith("func(") else f" {type_text}".rstrip())


@functools.lru_cache(maxsize=512)
def symbols_of(text: str) -> tuple[Symbol, ...]:
    """Members too, each with its owner."""
    found: list[Symbol] = []
    with contextlib.suppress(UnbalancedError):
        for span in _statements(text, 0, len(text)):
            if keyword := _KEYWORD.match(text, span.start):
                found += _declared(text, keyword, span)
    return tuple(symbol for symbol in found if symbol.name != "_")


def comment_above(text: str, offset: int) -> str:
    """The doc comment of what starts on that line, without its markers and directives."""
    above = text[: text.rfind("\n", 0, offset) + 1]
    if above.rstrip(" \t").endswith("*/\n"):
        return above[above.rfind("/*") + 2 : -3].strip()
    lines = []
    for line in reversed(above.split("\n")[:-1]):
        if not line.lstrip().startswith("//"):
            break
        lines.append(line.lstrip()[2:])
    prose = (line.removeprefix(" ") for line in lines[::-1] if not re.match(r"[a-z]+:\w", line))
    return "\n".join(prose).strip()


def _declared(text: str, keyword: re.Match[str], span: Span) -> Iterator[Symbol]:
    if keyword[1] == "func":
        if named := _FUNCTION.match(text, keyword.end()):
            has_body = span.block and not _COMPOSITE.search(text, span.start, span.block)
            header = Span(span.start, span.block if span.block and has_body else span.end, None)
            signature = "func" + _one_line(text[named.end() : header.end])
            yield Symbol(
                named[2], "method" if named[1] else "func", signature, header, named[1] or ""
            )
        return
    is_group = text.startswith("(", keyword.end())
    specs = _statements(text, keyword.end() + 1, span.end - 1) if is_group else None
    repeated = ""
    for spec in specs or [span._replace(start=keyword.end())]:
        if not (names := _NAMES.match(text, spec.start, spec.end)):
            continue
        if keyword[1] == "type":
            yield from _type(text, names, spec)
            continue
        rest = _one_line(text[names.end() : min(spec.end, names.end() + 4 * _LONGEST_VALUE)])
        rest = rest or repeated  # a constant with no value has the type of the one before
        repeated = rest.partition("=")[0].strip()
        rest = repeated or (rest if len(rest) <= _LONGEST_VALUE else rest[:_LONGEST_VALUE] + "...")
        for name in re.findall(r"\w+", names[0]):
            yield Symbol(name, "var" if keyword[1] == "var" else "const", rest, spec)


def _type(text: str, named: re.Match[str], spec: Span) -> Iterator[Symbol]:
    name, shape = named[0], _one_line(text[named.end() : spec.block or spec.end])
    if not (spec.block and re.fullmatch(r"(\[.*\] )?(= )?(struct|interface)", shape)):
        shape = _one_line(text[named.end() : spec.end])
        base = _NAMED.fullmatch(shape)
        yield Symbol(name, "type", shape, spec, bases=(base[1],) if base else ())
        return
    bases, members = [], []
    is_struct = shape.endswith("struct")
    for part in _statements(text, spec.block + 1, spec.end - 1):
        line = _one_line(text[part.start : part.end])
        names = _NAMES.match(line)
        rest = _TAG.sub("", line[names.end() :] if names else "").strip()
        if embedded := _EMBEDDED.fullmatch(line):
            bases.append(embedded[1])
            field = embedded[1].rpartition(".")[2]
            members += [Symbol(field, "field", _TAG.sub("", line), part, name)] * is_struct
        elif names and is_struct:
            members += (Symbol(n, "field", rest, part, name) for n in re.findall(r"\w+", names[0]))
        elif names and rest.startswith("("):
            members.append(Symbol(names[0], "method", f"func{rest}", part, name))
    yield Symbol(name, "type", shape, spec, bases=tuple(bases))
    yield from members


def _statements(text: str, at: int, end: int) -> Iterator[Span]:
    """The parts that Go's semicolons separate, without the comments around them."""
    start, last, depth, block = None, at, 0, None
    while at <= end:
        mark = _MARK.search(text, at, end)
        stop, token = (mark.start(), mark[0]) if mark else (end, ";")
        if code := text[at:stop].strip():
            first = text.index(code, at)
            start, last, block = first if start is None else start, first + len(code), None
        at = stop + len(token)
        if token in (";", "\n"):
            closes = token == ";" or text[last - 1].isalnum() or text[last - 1] in "_)]}\"'`"
            if start is not None and closes and (depth <= 0 or not mark):
                yield Span(start, last, block)
                start, depth = None, 0
        elif token[0] != "/":
            at = block_end(text, at) if token == "{" else at
            depth += (token in ("(", "[")) - (token in (")", "]"))
            start, last = stop if start is None else start, at
            block = stop if token == "{" else None


def _one_line(code: str) -> str:
    line = _NOISE.sub(lambda found: found[1] or " ", code).strip()
    return line.replace("( ", "(").replace(", )", ")").replace("\n", " ")
