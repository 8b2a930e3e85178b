"""What came of the edits, counted by kind of edit."""

import threading
from collections import Counter, defaultdict
from enum import StrEnum


class Count(StrEnum):
    EDITS = "edits"
    REFUSED = "refused by go"
    PROPOSED = "proposed"
    SAVED = "saved"
    LEFT_TO_GO = "left to go"  # a saved error that only the confirmation found
    OTHER_BUILD = "in other builds"
    FALSE_CLEAN = "false cleans"
    FALSE_ALARM = "false alarms"
    UNKNOWN = "unknown"
    ERROR = "errors"


class Tally:
    """Edits and refusals count edits. The other columns count the relay's answers."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._by_kind: dict[str, Counter[Count]] = defaultdict(Counter)
        self.total: Counter[Count] = Counter()

    def add(self, kind: str, count: Count) -> None:
        with self._lock:
            self._by_kind[kind][count] += 1
            self.total[count] += 1

    def summary(self) -> str:
        return ", ".join(f"{count} {self.total[count]}" for count in Count)

    def table(self) -> str:
        with self._lock:
            rows = [*sorted(self._by_kind.items()), ("total", self.total)]
        width = max(len(kind) for kind, _ in rows)
        lines = ["  ".join([" " * width, *Count])]
        for kind, counts in rows:
            cells = [str(counts[count]).rjust(len(count)) for count in Count]
            lines.append("  ".join([kind.ljust(width), *cells]))
        return "\n".join(lines)
