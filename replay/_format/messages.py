"""JSON-RPC messages: decoding within limits, encoding, and telling their kinds apart."""

import json
import os
from collections.abc import Callable
from typing import Any, TypeAlias

Json: TypeAlias = Any
Message = dict[str, Json]
StrPath = str | os.PathLike[str]

MAX_DEPTH = 256

PARSE_ERROR = -32700
METHOD_NOT_FOUND = -32601
INTERNAL_ERROR = -32603
REQUEST_FAILED = -32803


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a JSON value")


_parse = json.JSONDecoder(parse_constant=_refuse_constant).decode
_compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
#: Text that is equal for equal values, whatever the order of their keys.
canonical = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), sort_keys=True).encode


def decode_object(data: bytes, max_depth: int = MAX_DEPTH) -> Message:
    """Parse one JSON object; raise ValueError with the reason for anything else."""
    too_deep = f"nested deeper than the limit of {MAX_DEPTH} levels"
    try:
        value = _parse(data.decode())
    except json.JSONDecodeError as error:
        raise ValueError(f"not JSON at column {error.colno}: {error.msg}") from None
    except RecursionError:
        raise ValueError(too_deep) from None
    except UnicodeDecodeError as error:
        raise ValueError(f"not UTF-8 at byte {error.start + 1}") from None
    if not isinstance(value, dict):
        raise ValueError("not a JSON object")
    if data.count(b"{") + data.count(b"[") > max_depth and _depth(value) > max_depth:
        raise ValueError(too_deep)
    return value


def _depth(value: Json) -> int:
    depth, level = 0, [value]
    while level:
        depth += 1
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
    return depth


def encode(value: Json) -> bytes:
    """Compact UTF-8. A lone surrogate, which UTF-8 cannot hold, becomes its JSON escape."""
    return _compact(value).encode(errors="backslashreplace")


def pretty(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2, sort_keys=True)


def method_of(message: Message) -> str | None:
    """The method of a request or a notification; None for a response."""
    return str(message["method"]) if "method" in message else None


def is_request(message: Message) -> bool:
    return "method" in message and message.get("id") is not None


def id_of(message: Message) -> str:
    """A hashable form of the id, in which 1 and "1" differ."""
    return repr(message.get("id"))


def dig(value: Json, *keys: str | int) -> Json:
    """`value[key][key]...`, or None where a peer sent another shape."""
    try:
        for key in keys:
            if not isinstance(value, (dict, list)):
                return None
            value = value[key]  # type: ignore[index]
    except (LookupError, TypeError):
        return None
    return value


def error_response(request_id: Json, code: int, text: str) -> Message:
    return {"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": text}}


def map_strings(value: Json, change: Callable[[str], str]) -> Json:
    """A copy with `change` applied to each string, keys included: they can be URIs."""
    kind = type(value)
    if kind is str:
        return change(value)
    if kind is dict:
        return {change(key): map_strings(item, change) for key, item in value.items()}
    if kind is list:
        return [map_strings(item, change) for item in value]
    return value
