"""The protocol's JSON Schemas, and the checking of requests against them."""

import difflib
import functools
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator, ValidationError

from relay.base.errors import RelayError
from relay.base.limits import DEEPEST_NESTING

OPS = ("init", "update", "validate", "scope", "complete", "type", "shutdown")
# How decoding keeps a byte that is not UTF-8.
BAD_BYTE = re.compile("[\ud800-\udfff]")

Json = dict[str, Any]

# The names that agents' own editing tools have for the params of a change.
_EDIT = 'edits: [{"old": ..., "new": ...}]'
_MEANT = {
    **dict.fromkeys(["filepath", "path", "filename", "files", "folder", "package"], "file"),
    **dict.fromkeys(["contents", "text", "filetext", "code", "source", "newcontent"], "content"),
    **dict.fromkeys(["old", "oldstring", "oldstr", "oldtext", "search", "edit"], _EDIT),
    **dict.fromkeys(["new", "newstring", "newstr", "newtext", "replace", "patch", "diff"], _EDIT),
    **dict.fromkeys(["replaceall", "allowmultiple"], "all, inside an entry of edits"),
}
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
def _validator(name: str) -> Draft202012Validator:
    return Draft202012Validator(inlined("request", name))


def check(name: str, value: object, where: str) -> None:
    """Raise a `protocol` error that names the first fault of `value` against a definition."""
    for error in _validator(name).iter_errors(value):
        fault = f"{where}{error.json_path.removeprefix('$')} {_demand(error)}"
        if error.validator != "required" and isinstance(error.schema, Mapping):
            fault += f" ({error.schema['description']})" if "description" in error.schema else ""
        raise RelayError("protocol", f"{fault}; correct it and ask again")


def _demand(error: ValidationError) -> str:
    """The library's own message quotes the value, which may be a whole file."""
    wanted: Any = error.validator_value
    if error.validator == "type":
        types = wanted if isinstance(wanted, str) else " or ".join(wanted)
        return f"must be {types}, but is {_JSON_TYPES.get(type(error.instance))}"
    if error.validator == "required":
        given: Any = error.instance
        return f"must contain {', '.join(name for name in wanted if name not in given)}"
    said = error.message.removeprefix(f"{error.instance!r} ")[:200]
    return (
        f"{said}: the limit is {wanted}" if error.validator in ("maxLength", "maxItems") else said
    )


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


def refuse_unknown(op: str, params: Mapping[str, Any]) -> None:
    """Raise a `protocol` error for the first param, at any depth, that the op does not have."""
    _refuse_unknown(inlined("request", op), params, op)


def _refuse_unknown(definition: Mapping[str, Any], value: object, where: str) -> None:
    if isinstance(value, list):
        for item in value:
            _refuse_unknown(definition.get("items", {}), item, f"an entry of {where}")
    if not (isinstance(value, Mapping) and "properties" in definition):
        return
    known = definition["properties"]
    for key, item in value.items():
        if key in known:
            _refuse_unknown(known[key], item, key)
        elif item is not None:
            plain = str(key)[:80].lower().replace("_", "").replace("-", "")
            near = [name for name in known if plain.startswith(name)]
            near += difflib.get_close_matches(plain, known, 1)
            meant = near[0] if near and "old" in known else _MEANT.get(plain, "".join(near[:1]))
            remedy = f"write {meant}" if meant else "leave it out"
            raise RelayError(
                "protocol",
                f"{where} has no {str(key)[:80]!r}, so nothing was checked; {remedy}. "
                f"It takes: {', '.join(known)}",
            )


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
