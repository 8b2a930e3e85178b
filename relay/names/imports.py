"""The text of a file with one import more or one less."""

import functools
import re

from relay.go.source import Source


@functools.lru_cache(maxsize=1 << 14)
def usual_name(path: str) -> str:
    """What a package at this path is most likely called."""
    last = re.sub(r"/v([2-9]|\d\d)$|\.v\d+$", "", path).rpartition("/")[2]
    return re.sub(r"^go-|[-.]go$|\W", "", last)


def with_import(text: str, source: Source, path: str, alias: str) -> str:
    """Every line stays where it is, so that errors before and after can be told apart."""
    at = source.details.clause[1]
    return f'{text[:at]}; import {alias} "{path}"{text[at:]}'


def without_import(text: str, source: Source, index: int) -> str:
    """Less the import with that index. The offsets of those before it still hold."""
    start, end = source.details.import_spans[index]
    is_alone = text[:start].rstrip(" \t").endswith("import")
    return text[:start] + ("()" if is_alone else "") + text[end:]
