"""The baseline of frozen findings. No I/O.

Each entry freezes one finding, so a second one of the same kind is new. Schema 2 names a finding
by its `Identity`. Schema 1 names it by a fingerprint that ends in a line number or an ordinal;
such entries are matched with the number taken as a hint.
"""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any

import orjson

from relay.base.errors import ProjectError
from relay.base.model import Finding, Identity
from relay.discipline.documents import Table, parse_json

DEFAULT_FILE = "go-ai-native-conform-baseline.json"

_FIX = "restore it from version control, or write it again with `relay freeze`"
_NUMBERED = re.compile(r"(.*[#|])([0-9]{1,9})", re.DOTALL)

# An entry, as its file spells it: an identity (schema 2) or a fingerprint (schema 1).
Entry = Identity | str


class Baseline:
    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.entries = list(entries)
        self._by_group: dict[Hashable, list[Any]] = defaultdict(list)
        for entry in self.entries:
            self._by_group[_group(entry)].append(entry)

    def apply(self, findings: Sequence[Finding]) -> tuple[list[Finding], Counter[Entry]]:
        """The findings with the frozen ones marked, and the entries that this used up."""
        is_old = bool(self.entries) and isinstance(self.entries[0], str)
        groups: dict[Hashable, dict[int, Any]] = defaultdict(dict)
        for index, finding in enumerate(findings):
            if finding.status == "new":
                name = finding.fingerprint if is_old else finding.key
                groups[_group(name)][index] = name
        pair = _pair_fingerprints if is_old else _pair_identities
        marked, used = list(findings), Counter[Entry]()
        for group, members in groups.items():
            for indexes, entry in pair(members, self._by_group.get(group, [])):
                used[entry] += 1
                for index in indexes:
                    marked[index] = replace(marked[index], status="frozen")
        return marked, used


def parse(file: str, text: str) -> Baseline:
    document = parse_json(file, text, _FIX)
    if not isinstance(document, dict):
        raise ProjectError(f"{file} is not an object with schema and findings; {_FIX}")
    top = Table(file, document, None)
    schema = top.get("schema")
    if schema not in (1, 2) or isinstance(schema, bool):
        raise top.error("schema", f"is {schema!r:.40}, and this relay reads 1 and 2; {_FIX}")
    if top.get("findings") is None:
        raise top.error("findings", f"is missing; {_FIX}")
    if schema == 1:
        return Baseline(dict.fromkeys(top.texts("findings")))
    return Baseline(
        Identity(entry.text("rule"), *(str(entry.get(key) or "") for key in Identity._fields[1:]))
        for entry in top.tables("findings", Identity._fields)
    )


def render(findings: Iterable[Finding]) -> str:
    """A baseline that freezes the findings, one a line so that its diffs read well."""
    lines = [
        "\n    " + orjson.dumps({k: v for k, v in key._asdict().items() if v}).decode()
        for key in sorted(f.key for f in findings if f.status != "acknowledged")
    ]
    return '{\n  "schema": 2,\n  "findings": [' + ",".join(lines) + "\n  ]\n}\n"


def describe(entry: Entry) -> str:
    return entry if isinstance(entry, str) else "|".join(filter(None, entry[:4]))


def place(entry: Entry) -> tuple[str, str]:
    """The file of an entry, or else the cell that it is about."""
    if not isinstance(entry, str):
        return (entry.file, "") if entry.file else ("", entry.subject)
    rule, second, *_ = [*entry.split("|"), ""]
    return ("", second) if rule == "go-conformance-assertion" else (second, "")


def _group(entry: Entry) -> Hashable:
    return _split(entry)[0] if isinstance(entry, str) else entry[:3]


def _split(fingerprint: str) -> tuple[str, int]:
    match = _NUMBERED.fullmatch(fingerprint)
    if match is None or fingerprint.startswith("go-conformance-assertion|"):
        return fingerprint, 0
    return match[1], int(match[2])


def _pair_identities(
    findings: dict[int, Identity], entries: Sequence[Identity]
) -> Iterator[tuple[list[int], Entry]]:
    """Pair the untouched first, then the lines edited in place, then those whose function moved."""
    waiting = dict(findings)
    for likeness in (attrgetter("within", "code"), attrgetter("within"), attrgetter("code")):
        spare: dict[Hashable, deque[Identity]] = defaultdict(deque)
        for entry in entries:
            spare[likeness(entry)].append(entry)
        for index, identity in list(waiting.items()):
            if alike := spare.get(likeness(identity)):
                del waiting[index]
                yield [index], alike.popleft()
        entries = [entry for alike in spare.values() for entry in alike]


def _pair_fingerprints(
    findings: dict[int, str], entries: Sequence[str]
) -> Iterator[tuple[list[int], Entry]]:
    """Pair by the shift of lines that explains the most entries, then by nearness."""
    lines: dict[int, list[int]] = defaultdict(list)  # findings on one line share a fingerprint
    for index, fingerprint in findings.items():
        lines[_split(fingerprint)[1]].append(index)
    spare = {_split(entry)[1]: entry for entry in entries}
    shift = 0
    if spare and not lines.keys() <= spare.keys():
        shifts = Counter(now - then for now in lines for then in list(spare)[:64])
        shift = max(shifts, key=lambda delta: (shifts[delta], -abs(delta)))
    for number in [number for number in spare if number + shift in lines]:
        yield lines.pop(number + shift), spare.pop(number)
    for number, entry in sorted(spare.items()):
        if lines:
            yield lines.pop(min(lines, key=lambda now: abs(now - number))), entry
