"""One JSON object per line, within the limits that both line transports share."""

import json
from collections.abc import Iterator
from typing import IO, Any

import orjson

from relay.base.errors import RelayError
from relay.base.limits import DEEPEST_NESTING, LARGEST_INPUT, OVER_THE_LIMIT
from relay.base.schema import too_deep

_BOM = b"\xef\xbb\xbf"


def read_lines(stream: IO[bytes]) -> Iterator[bytes]:
    """The lines that are not blank. One over the limit is cut just past it, never held whole."""
    while line := stream.readline(LARGEST_INPUT + 3):
        rest = line
        while rest and not rest.endswith(b"\n"):
            rest = stream.readline(1 << 20)
        line = line.removeprefix(_BOM)
        if len(line) > LARGEST_INPUT or line.strip():
            yield line.rstrip(b"\r\n")


def parse(line: bytes) -> dict[str, Any]:
    if len(line) > LARGEST_INPUT:
        raise RelayError(
            "protocol", f"the line is {OVER_THE_LIMIT}; send edits in place of content"
        )
    try:
        frame = orjson.loads(line)
    except orjson.JSONDecodeError as error:
        if "depth" in error.msg or "recursion" in error.msg:
            raise too_deep() from None
        raise RelayError(
            "protocol",
            f"the line is not JSON in UTF-8 ({error.msg}, at {error.pos}); send one object a line",
        ) from None
    if not isinstance(frame, dict):
        raise RelayError("protocol", "the line is not a JSON object; send one object a line")
    return frame


def check_nesting(frame: object) -> None:
    level: list[Any] = [frame]
    for _ in range(DEEPEST_NESTING):
        inner = (value.values() if isinstance(value, dict) else value for value in level)
        level = [item for items in inner for item in items if isinstance(item, dict | list)]
        if not level:
            return
    raise too_deep()


def encode(frame: object) -> bytes:
    try:
        return orjson.dumps(frame, option=orjson.OPT_APPEND_NEWLINE)
    except TypeError:  # a file name that is not UTF-8; an escape can carry it
        return json.dumps(frame).encode() + b"\n"
