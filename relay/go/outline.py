"""The top level of a Go file: all that another file can see of it.

Two texts with the same `skeleton` differ only inside function bodies, or in comments and spacing.
"""

import functools
import re
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

COMMENT = r"//[^\n]*+|/\*.*?\*/"
LITERAL = r""""(?:[^"\\\n]++|\\[^\n])*+"|`[^`]*+`|'(?:[^'\\\n]++|\\[^\n])*+'"""
_TOKEN = re.compile(rf"[ \t\r]*+(?:({COMMENT})|({LITERAL}|\w++|\.\.\.|/\*|.))", re.DOTALL)
_NEXT_BRACE = re.compile(rf"""(?:[^{{}}"'`/]++|{COMMENT}|{LITERAL}|/(?!\*))*+([{{}}])""", re.DOTALL)
_HEAD = re.compile(
    rf"""(?:{COMMENT}|{LITERAL}|(?!(?:func|type|var|const)\b)\w++|[^\w"'`/]++)*+""", re.DOTALL
)
_QUOTED = re.compile(rf"{COMMENT}|({LITERAL})", re.DOTALL)
_DOTTED = re.compile(rf"{COMMENT}|{LITERAL}|\.(?:\s++|{COMMENT})*+({LITERAL})", re.DOTALL)
_PACKAGE = re.compile(rf"(?:\s++|{COMMENT})*+package(?:\s++|{COMMENT})++(\w+)", re.DOTALL)
_NEVER_LAST = {"chan", "const", "func", "import", "interface", "map", "package", "struct"}
_NEVER_LAST |= {"type", "var"}
_CUT = "\n}\n"
_TEXTS_REMEMBERED = 16
_LONGEST_REMEMBERED = 1 << 20


class Function(NamedTuple):
    name: str  # empty for a method
    offset: int
    has_body: bool


class Outline(NamedTuple):
    skeleton: tuple[str, ...]
    package: str
    imports: tuple[str, ...]
    functions: tuple[Function, ...]


class UnbalancedError(Exception):
    pass


# For each of the latest texts, newest first: the outlines of its pieces.
_scans: deque[dict[str, Outline]] = deque(maxlen=_TEXTS_REMEMBERED)


@functools.lru_cache(maxsize=4)
def outline(text: str) -> Outline | None:
    """The outline, or None where a bracket, string or comment is left open.

    The text is scanned in pieces that end where declarations usually do. An edit leaves most
    pieces as they were, so their scans are remembered.
    """
    parts: list[tuple[int, Outline]] = []
    earlier, scans = tuple(_scans), {}
    start = reach = 0
    while start < len(text):
        cut = text.find(_CUT, start + reach)
        end = len(text) if cut < 0 else cut + len(_CUT)
        piece = text[start:end]
        part = _recall(piece, earlier) or _scan(piece)
        if part is not None:
            scans[piece] = part
            parts.append((start, part))
            start, reach = end, 0
        elif end == len(text):
            return None
        else:
            reach = 2 * len(piece)  # the cut fell inside something: doubling keeps this linear
    if len(text) <= _LONGEST_REMEMBERED:
        _scans.appendleft(scans)
    return Outline(
        skeleton=tuple(line for _, part in parts for line in part.skeleton),
        package=parts[0][1].package if parts else "",
        imports=tuple(path for _, part in parts for path in part.imports),
        functions=tuple(
            Function(name, start + offset, has_body)
            for start, part in parts
            for name, offset, has_body in part.functions
        ),
    )


def head(text: str) -> str:
    """The text up to its first declaration that is not an import."""
    return text[: _HEAD.match(text).end()]  # type: ignore[union-attr]  # it matches ""


def imports_of(text: str) -> frozenset[str]:
    """The import paths, at a cost that does not grow with the rest of the file."""
    return frozenset(quoted[1:-1] for quoted in _QUOTED.findall(head(text)) if quoted)


def dot_imports_of(text: str) -> frozenset[str]:
    found = _DOTTED.findall(head(text))
    return frozenset(quoted[1:-1] for quoted in found if quoted)


def package_of(text: str) -> str:
    """The name in the package clause; empty where the text does not start with one."""
    found = _PACKAGE.match(text)
    return found[1] if found else ""


def same_outside_bodies(old: str | None, new: str | None) -> bool:
    """Whether an edit stays inside function bodies. None is a file that does not exist."""
    if old is None or new is None:
        return False
    before, after = outline(old), outline(new)
    return before is not None and after is not None and before.skeleton == after.skeleton


def tokens_of(line: str) -> list[str]:
    """Of a line of a skeleton, those inside braces too, with `;` where a statement ends."""
    tokens: list[str] = []
    for comment, token in _TOKEN.findall(line):
        if token != "\n" and "\n" not in comment:
            tokens += [token] if token else []
        elif tokens and _ends_statement(tokens[-1]):
            tokens.append(";")
    return tokens


def _recall(piece: str, earlier: tuple[dict[str, Outline], ...]) -> Outline | None:
    for scans in earlier:
        if piece in scans:
            return scans[piece]
    return None


def _scan(text: str) -> Outline | None:
    skeleton: list[str] = []
    package = ""
    imports: list[str] = []
    functions = []
    try:
        for offset, tokens in _declarations(text):
            if tokens[0] == "package" and len(tokens) > 1:
                package = tokens[1]
            elif tokens[0] == "import":
                imports += (token[1:-1] for token in tokens if token[0] in '"`')
            elif tokens[0] == "func" and len(tokens) > 2:
                has_body = tokens[-1][0] == "{" and tokens[-2] not in ("struct", "interface")
                functions.append(Function("" if tokens[1] == "(" else tokens[1], offset, has_body))
                # vet judges the callers of a printf wrapper by its body, so that body is visible.
                if has_body and not re.search(r"\.\.\. (any|interface)\b", " ".join(tokens[:-1])):
                    tokens[-1] = "{}"
            skeleton.append(" ".join(tokens))
    except UnbalancedError:
        return None
    return Outline(tuple(skeleton), package, tuple(imports), tuple(functions))


def _declarations(text: str) -> Iterator[tuple[int, list[str]]]:
    """Each declaration's offset and tokens. A block in braces is one token; so is a directive."""
    tokens: list[str] = []
    start = depth = at = 0
    while match := _TOKEN.match(text, at):
        at = match.end()
        comment, token = match.groups()
        if comment:
            if comment.startswith(("//go:", "// +build", "//line ", "//export ")):
                yield match.start(1), [comment]
            if "\n" not in comment:
                continue
            token = "\n"
        if token == "\n":
            if not tokens or not _ends_statement(tokens[-1]):
                continue
            token = ";"
        elif token == "{":
            at = block_end(text, at)
            token = text[match.start(2) : at]
        depth += (token in ("(", "[")) - (token in (")", "]"))
        if depth < 0 or token in ("}", '"', "'", "`", "/*"):
            raise UnbalancedError
        if token != ";" or depth:
            start = start if tokens else match.start(2)
            tokens.append(token)
        elif tokens:
            yield start, tokens
            tokens = []
    if depth:
        raise UnbalancedError
    if tokens:
        yield start, tokens


def _ends_statement(token: str) -> bool:
    return token not in _NEVER_LAST and (token[-1].isalnum() or token[-1] in "_)]}\"'`")


def block_end(text: str, at: int) -> int:
    depth = 1
    while depth:
        match = _NEXT_BRACE.match(text, at)
        if match is None:
            raise UnbalancedError
        depth += 1 if match[1] == "{" else -1
        at = match.end()
    return at
