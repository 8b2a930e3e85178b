"""A diff of two JSON values that names each field which differs."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import zip_longest

from replay._format.messages import Json, canonical
from replay._play.meaning import spelled
from replay._play.textdiff import shortened, unified

_ABSENT = object()
_MAX_ALIGNED_ITEMS = 1000  # aligning is quadratic; longer lists are compared by position


def json_diff(old: Json, new: Json, old_name: str, new_name: str) -> str:
    """`- field: old value` and `+ field: new value` lines; the fields suit `--ignore`."""
    return "\n".join([f"--- {old_name}", f"+++ {new_name}", *shortened(_changes(old, new, ""))])


def _changes(old: Json, new: Json, path: str) -> Iterator[str]:
    if old is not _ABSENT and new is not _ABSENT and spelled(old) == spelled(new):
        return
    prefix, label = (f"{path}.", f"{path}: ") if path else ("", "")
    if isinstance(old, dict) and isinstance(new, dict):
        for key in sorted({*old, *new}):
            yield from _changes(old.get(key, _ABSENT), new.get(key, _ABSENT), prefix + key)
    elif isinstance(old, list) and isinstance(new, list):
        for index, was, now in _aligned(old, new):
            yield from _changes(was, now, f"{prefix}{index}")
    elif isinstance(old, str) and isinstance(new, str) and "\n" in old and "\n" in new:
        yield f"  {label}".rstrip()
        yield from (f"    {line}" for line in unified(old, new, "", "").split("\n")[2:])
    else:
        for sign, value in (("-", old), ("+", new)):
            if value is not _ABSENT:
                yield f"{sign} {label}{canonical(value)}{_counted_from_one(path, value)}"


def _counted_from_one(path: str, value: Json) -> str:
    """LSP counts from 0; editors and `replay show` do not."""
    unit = {"line": "line", "character": "column"}.get(path.rpartition(".")[2])
    return f" ({unit} {value + 1})" if unit and type(value) is int else ""


def _aligned(old: list[Json], new: list[Json]) -> Iterator[tuple[int, Json, Json]]:
    """Items paired up so that one insertion does not make all later ones differ."""
    spans = [(0, len(old), 0, len(new))]
    if max(len(old), len(new)) <= _MAX_ALIGNED_ITEMS:
        matcher = SequenceMatcher(None, [*map(spelled, old)], [*map(spelled, new)])
        spans = [opcode[1:] for opcode in matcher.get_opcodes() if opcode[0] != "equal"]
    for old_start, old_end, new_start, new_end in spans:
        pairs = zip_longest(old[old_start:old_end], new[new_start:new_end], fillvalue=_ABSENT)
        for offset, (was, now) in enumerate(pairs):
            yield (old_start if now is _ABSENT else new_start) + offset, was, now
