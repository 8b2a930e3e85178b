"""The standard library's JSON parser and writer, without the import of `json`.

`json` loads `re`, `enum` and `collections`, which takes longer than a whole replayed session.
So this calls the C functions that `json` itself calls, and leaves to `json` all that they refuse,
and any Python that lacks them.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ._types import Json


class _Strict:
    """The settings of a parser that takes JSON alone, in the form that the C scanner reads."""

    strict = True
    object_hook = object_pairs_hook = None
    parse_float = float
    parse_int = int

    @staticmethod
    def parse_constant(name: str) -> None:
        raise ValueError(f"{name} is not a JSON value")


def _parse_slowly(text: str) -> Json:
    import json

    try:
        return json.JSONDecoder(parse_constant=_Strict.parse_constant).decode(text)
    except json.JSONDecodeError as error:
        raise ValueError(f"not JSON at column {error.colno}: {error.msg}") from None


def _parser() -> Callable[[str], Json]:
    try:
        from _json import make_scanner

        scan = make_scanner(_Strict)  # type: ignore[arg-type]
    except (ImportError, AttributeError, TypeError):
        return _parse_slowly

    def parse(text: str) -> Json:
        try:
            value, end = scan(text, 0)
        except Exception:  # which one depends on whether `json` is loaded
            return _parse_slowly(text)
        return _parse_slowly(text) if text[end:].strip(" \t\r\n") else value

    return parse


def _refuse(value: object) -> None:
    raise TypeError(f"a {type(value).__name__} is not a JSON value")


def _writer(*, sort_keys: bool) -> Callable[[Json], str]:
    try:
        from _json import encode_basestring, make_encoder

        write = make_encoder(
            None, _refuse, encode_basestring, None, ":", ",", sort_keys, False, True
        )
    except (ImportError, TypeError):
        from json import JSONEncoder

        return JSONEncoder(ensure_ascii=False, separators=(",", ":"), sort_keys=sort_keys).encode
    return lambda value: "".join(write(value, 0))


#: The value of a JSON text; ValueError, with the reason, if it is none.
parse = _parser()
#: Compact JSON.
compact = _writer(sort_keys=False)
#: Text that is equal for equal values, whatever the order of their keys.
canonical = _writer(sort_keys=True)
