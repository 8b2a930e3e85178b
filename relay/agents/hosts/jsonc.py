"""JSON as editors save it, with comments and trailing commas, changed in place. Pure.

Every character that a change does not concern stays as it is.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

DEEPEST_NESTING = 64

_TOKEN = re.compile(r'(\s+|//[^\n]*|/\*.*?\*/)|"(?:[^"\\\n]|\\.)*+"|[-+.\w]+|.', re.DOTALL)
_CLOSERS = {"{": "}", "[": "]"}

Place = Sequence[str | int]


@dataclass
class _Node:
    value: Any
    start: int
    end: int
    children: dict[str | int, "_Node"] = field(default_factory=dict)
    # Of an object or array: where its last value ends, and where the comma after that does.
    last_end: int | None = None
    comma_end: int | None = None
    # Of a member: where its name starts, and where the comma after it does.
    name_start: int = 0
    comma: int | None = None


def load(text: str) -> Any:
    """Raises `ValueError`, with the line."""
    return _parse(text).value


def put(text: str, place: Place, value: Any) -> str:
    """The text with `value` at `place`. Missing objects and arrays on the way there are made; an
    index that an array lacks appends to it."""
    node, rest = _parse(text), list(place)
    while rest and rest[0] in node.children:
        node = node.children[rest.pop(0)]
    is_new_member = bool(rest) and node.value is not None
    for step in reversed(rest[is_new_member:]):
        value = [value] if isinstance(step, int) else {step: value}
    unit = found[1] if (found := re.search(r'(?m)^([ \t]+)"', text)) else "  "
    margin = re.split(r"[^ \t]", text[text.rfind("\n", 0, node.start) + 1 :], maxsplit=1)[0]
    written = json.dumps(value, indent=unit, ensure_ascii=False)
    if not is_new_member:
        return text[: node.start] + written.replace("\n", f"\n{margin}") + text[node.end :]

    label = f"{json.dumps(rest[0])}: " if isinstance(rest[0], str) else ""
    member = f"\n{label}{written}".replace("\n", f"\n{margin}{unit}")
    head, tail = text[: node.end - 1].rstrip(" \t\n"), text[node.end - 1 :]
    if node.comma_end:
        member += ","
    elif node.last_end:
        head = f"{head[: node.last_end]},{head[node.last_end :]}"
    return f"{head}{member}\n{margin}{tail}"


def drop(text: str, place: Place) -> str:
    """The text without the member at `place`, its comma and the blanks before it."""
    holder = _parse(text)
    for step in place[:-1]:
        holder = holder.children[step]
    node, members = holder.children[place[-1]], list(holder.children.values())
    head = text[: node.name_start].rstrip(" \t")
    bare = head.rstrip()
    head = head if "//" in bare.rpartition("\n")[2] else bare  # a line comment needs its line end
    if node.comma is not None:
        return head + text[node.end : node.comma] + text[node.comma + 1 :]
    if members[1:] and (comma := members[-2].comma) is not None:
        head = head[:comma] + head[comma + 1 :]
    return head + text[node.end :]


def has_comments(text: str) -> bool:
    return any(found[1] and found[1].strip() for found in _TOKEN.finditer(text))


def _parse(text: str) -> _Node:
    tokens = _tokens(text)

    def fault(token: tuple[str, int], wanted: str) -> ValueError:
        line = text.count("\n", 0, token[1]) + 1
        return ValueError(f"line {line} has {token[0][:40] or 'nothing'} in place of {wanted}")

    def scalar(token: tuple[str, int]) -> Any:
        try:
            return json.loads(token[0])
        except ValueError:
            raise fault(token, "a value") from None

    def node_at(token: tuple[str, int], depth: int) -> _Node:
        word, start = token
        if word not in _CLOSERS:
            return _Node(scalar(token), start, start + len(word))
        if depth >= DEEPEST_NESTING:
            raise ValueError(f"it nests deeper than the limit of {DEEPEST_NESTING}")
        node = _Node(None, start, start)
        token = next(tokens)
        while token[0] != _CLOSERS[word]:
            key: str | int = len(node.children)
            name_start = token[1]
            if word == "{":
                if token[0][:1] != '"':
                    raise fault(token, "a name in double quotes")
                key = scalar(token)
                if (token := next(tokens))[0] != ":":
                    raise fault(token, "a colon")
                token = next(tokens)
            child = node.children[key] = node_at(token, depth + 1)
            child.name_start, node.last_end, node.comma_end = name_start, child.end, None
            if (token := next(tokens))[0] == ",":
                child.comma, node.comma_end, token = token[1], token[1] + 1, next(tokens)
            elif token[0] != _CLOSERS[word]:
                raise fault(token, f"a comma or {_CLOSERS[word]}")
        values = {key: child.value for key, child in node.children.items()}
        node.value, node.end = values if word == "{" else list(values.values()), token[1] + 1
        return node

    top = node_at(next(tokens), 0)
    if (token := next(tokens))[0]:
        raise fault(token, "the end of the file")
    return top


def is_blank(text: str) -> bool:
    """Whether it holds nothing but comments."""
    return not next(_tokens(text))[0]


def _tokens(text: str) -> Iterator[tuple[str, int]]:
    """Each token with its offset, then empty ones for ever."""
    yield from ((found[0], found.start()) for found in _TOKEN.finditer(text) if not found[1])
    while True:
        yield "", len(text)
