"""Checks JSON against lsprotocol's types.

lsprotocol's own converter coerces ("3" passes for an integer) and cannot say where a union
failed, so this walks the types itself.
"""

import enum
import types
import typing
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import attrs
from lsprotocol import types as lsp

from replay._format.messages import Json, canonical
from replay._format.rules import REDACTED
from replay._play.textdiff import clip

Flaw = tuple[tuple[str | int, ...], str]  # where, and what is wrong

_JSON_NAMES = (
    (type(None), "null"),
    (bool, "a boolean"),
    (int, "an integer"),
    (float, "a number"),
    (str, "a string"),
)


def is_standard(method: str) -> bool:
    return method in lsp.METHOD_TO_TYPES


def is_request_method(method: str) -> bool:
    return lsp.METHOD_TO_TYPES[method][1] is not None


def may_send(sender: str, method: str) -> bool:
    direction = lsp.message_direction(method)
    return direction == "both" or direction.startswith(sender)


def flaws_in(method: str, part: str, value: Json) -> list[Flaw]:
    """What is wrong with the "params" or the "result" of a standard method."""
    envelope: Any = lsp.METHOD_TO_TYPES[method][0 if part == "params" else 1]
    expected = _fields(envelope)[part]
    if part == "params" and value == {} and expected is type(None):
        return []
    return _check(value, expected, (part,))


@cache
def _fields(kind: type) -> dict[str, Any]:
    return typing.get_type_hints(kind, vars(lsp))


def _check(value: Json, kind: Any, path: tuple[str | int, ...]) -> list[Flaw]:
    if kind in (Any, object, lsp.LSPObject) or value == REDACTED:
        return []
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing.Union, types.UnionType):
        return _check_union(value, arguments, path)
    if not _fits(value, kind):
        return [(path, f"should be {_name(kind)}, not {_shown(value)}")]
    if attrs.has(kind):
        return _check_object(value, kind, path)
    if origin is None:
        return []
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return [f for key, item in items for f in _check(item, arguments[-1], (*path, key))]


def _check_union(value: Json, options: Sequence[Any], path: tuple[str | int, ...]) -> list[Flaw]:
    attempts = []
    for option in options:
        flaws = _check(value, option, path)
        if not flaws:
            return []
        if _fits(value, option):
            attempts.append(flaws)
    if attempts:  # the one that got furthest is the one that was meant
        return min(attempts, key=lambda flaws: (-min(len(f[0]) for f in flaws), len(flaws)))
    names = dict.fromkeys(map(_name, options))
    return [(path, f"should be {' or '.join(names)}, not {_shown(value)}")]


def _check_object(value: Json, kind: Any, path: tuple[str | int, ...]) -> list[Flaw]:
    flaws: list[Flaw] = []
    for field in attrs.fields(kind):
        first, *others = field.name.rstrip("_").split("_")
        key = first + "".join(word.title() for word in others)
        if key not in value:
            if field.default is attrs.NOTHING:
                flaws.append((path, f"lacks {key}, which {kind.__name__} requires"))
            continue
        found = _check(value[key], _fields(kind)[field.name], (*path, key))
        if not found and field.validator and type(value[key]) in (int, str):
            found = _outside_limits(value[key], field, (*path, key))
        flaws += found
    return flaws


def _outside_limits(value: Json, field: Any, path: tuple[str | int, ...]) -> list[Flaw]:
    try:
        field.validator(field, field, value)
    except TypeError:  # an integer where the field is a float
        return []
    except ValueError:
        allowed = getattr(field.validator, "options", None)
        wanted = " or ".join(map(canonical, allowed)) if allowed else "within its 32-bit range"
        return [] if value == REDACTED else [(path, f"should be {wanted}, not {_shown(value)}")]
    return []


def _fits(value: Json, kind: Any) -> bool:
    """Whether the value is of the right JSON type, whatever it holds."""
    origin = typing.get_origin(kind)
    if attrs.has(kind) or origin in (dict, Mapping):
        return isinstance(value, dict)
    if origin is not None:
        return isinstance(value, list)
    if isinstance(kind, type) and issubclass(kind, enum.Enum):
        return any(type(value) is type(one.value) and value == one.value for one in kind)
    return type(value) is kind or (kind is float and type(value) is int)


def _name(kind: Any) -> str:
    if origin := typing.get_origin(kind):
        return "an object" if origin in (dict, Mapping) else "an array"
    return dict(_JSON_NAMES).get(kind) or f"a {kind.__name__}"


def _shown(value: Json) -> str:
    """Text is left out: it may be a secret, and findings end up in logs."""
    if isinstance(value, (dict, list)):
        return "an object" if isinstance(value, dict) else "an array"
    return "a string" if isinstance(value, str) and len(value) > 12 else clip(canonical(value), 20)
