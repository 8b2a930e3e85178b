"""The protocol's JSON Schemas, and the checking of requests against them."""

import functools
import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import fastjsonschema

from relay.base.errors import RelayError
from relay.base.limits import DEEPEST_NESTING

OPS = ("init", "update", "validate", "scope", "complete", "type", "shutdown")
# How decoding keeps a byte that is not UTF-8.
BAD_BYTE = re.compile("[\ud800-\udfff]")

Json = dict[str, Any]

_JSON_TYPES = {dict: "an object", list: "an array", str: "a string", bool: "a boolean"}
_JSON_TYPES |= {int: "a number", float: "a number", type(None): "null"}


@functools.cache
def definitions(document: str) -> Mapping[str, Any]:
    """The `$defs` of `request` or `response`: one for each op, and the parts that they share."""
    package = Path(__file__).parents[1]
    folder = package / "schemas"  # in a wheel; a checkout has them beside the package
    folder = folder if folder.is_dir() else package.parent / "schemas" / "protocol"
    defs: Mapping[str, Any] = json.loads((folder / f"{document}.json").read_bytes())["$defs"]
    return defs


def inlined(document: str, name: str) -> dict[str, Any]:
    """One definition, standing alone: each reference is replaced by what it refers to."""

    def resolve(node: Any) -> Any:
        if isinstance(node, list):
            return [resolve(item) for item in node]
        if not isinstance(node, dict):
            return node
        own = {key: resolve(value) for key, value in node.items() if key != "$ref"}
        return inlined(document, node["$ref"].rpartition("/")[2]) | own if "$ref" in node else own

    result: dict[str, Any] = resolve(definitions(document)[name])
    return result


@functools.cache
def _validator(name: str) -> Callable[[object], object]:
    # Compiled to Python, since a general validator would cost a tenth of a warm query.
    compiled: Callable[[object], object] = fastjsonschema.compile(
        inlined("request", name), use_default=False
    )
    return compiled


def check(name: str, value: object, where: str) -> None:
    """Raise a `protocol` error that names the first fault of `value` against a definition."""
    try:
        _validator(name)(value)
    except fastjsonschema.JsonSchemaValueException as error:
        fault = where + error.message.removeprefix("data")
        if error.rule == "type":
            fault += f", but is {_JSON_TYPES.get(type(error.value))}"
        if error.rule != "required" and "description" in error.definition:
            fault += f" ({error.definition['description']})"
        raise RelayError("protocol", f"{fault}; correct it and ask again") from None


def checked_params(op: str, params: object) -> Mapping[str, Any]:
    """The params of a known op, valid, and with each null left out as a field not given."""
    if op not in OPS:
        raise RelayError("protocol", f"unknown op {op[:80]!r}; the ops are {', '.join(OPS)}")
    given = _without_nulls({} if params is None else params, DEEPEST_NESTING - 1)
    if op == "update" and isinstance(params, Mapping) and "content" in params:
        given.setdefault("content", None)
    check(op, given, "params")
    result: Mapping[str, Any] = given
    return result


def _without_nulls(value: Any, levels: int) -> Any:
    if isinstance(value, str) and not value.isascii() and BAD_BYTE.search(value):
        raise RelayError("protocol", "a string in params is not valid UTF-8; send UTF-8")
    if not isinstance(value, Mapping | list):
        return value
    if levels == 0:
        raise too_deep()
    if isinstance(value, list):
        return [_without_nulls(item, levels - 1) for item in value]
    return {k: _without_nulls(item, levels - 1) for k, item in value.items() if item is not None}


def too_deep() -> RelayError:
    return RelayError(
        "protocol", f"the request nests deeper than the limit of {DEEPEST_NESTING}; flatten it"
    )
