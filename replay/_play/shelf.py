"""A server's recordings in a folder that a whole suite shares, and how new ones join them."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from replay._format.errors import ReplayError
from replay._format.revise import old_entries, store
from replay._format.rules import Rules
from replay._format.transcript import in_launch_order, launch_path
from replay._play.catalogue import Card, catalogue

MODES = ("none", "once", "new", "all")


def default_mode() -> str:
    return "once" if os.environ.get("CI", "").lower() in ("", "0", "false") else "none"


def cards_of(files: Sequence[Path], rules: Rules) -> list[Card]:
    return catalogue([(str(path), in_launch_order(path)[1]) for path in files], rules)


def beside(first: Path) -> list[Path]:
    """T.jsonl and each T.n.jsonl, also where numbers are missing."""
    files = sorted(first.parent.glob("*.jsonl"), key=in_launch_order)
    return [path for path in files if path == first or in_launch_order(path)[0] == first]


def shelve(
    drafts: Sequence[Path], old: list[Card], first: Path, rules: Rules, *, mode: str, whole: bool
) -> list[Path]:
    """Keep the drafts of a good run, and return the files that now hold them.

    In the mode `new`, only drafts that ask something new are added. Otherwise each takes the file
    of its earlier self. Only a run of the `whole` suite replaces or deletes a different recording.
    """
    fresh = cards_of([draft for draft in drafts if old_entries(draft)], rules)
    if mode == "new":
        fresh, homes = list(novel(fresh, old)), {}
    elif whole and _numbers_matter(fresh):
        homes = {card.path: str(launch_path(first, n)) for n, card in enumerate(fresh, 1)}
    else:
        homes = _earlier_selves(fresh, old, whole)
    kept, unclaimed = [], _unclaimed(first)
    for card in fresh:
        kept.append(Path(homes[card.path]) if card.path in homes else next(unclaimed))
        store(Path(card.path), kept[-1])
    if whole and fresh and mode != "new":
        for stale in {Path(card.path) for card in old} - {*kept}:
            stale.unlink()
    return kept


def _unclaimed(first: Path) -> Iterator[Path]:
    """New files. Each is created before it is given, since other workers may want one too."""
    try:
        first.parent.mkdir(parents=True, exist_ok=True)
        for number in count(1):
            with contextlib.suppress(FileExistsError):
                launch_path(first, number).touch(exist_ok=False)
                yield launch_path(first, number)
    except OSError as error:
        raise ReplayError(f"cannot write {first}: {error.strerror}; choose another path") from None


def novel(fresh: list[Card], old: list[Card]) -> Iterator[Card]:
    known = list(old)
    for card in fresh:
        same = (one for one in known if one.command[1:] == card.command[1:])
        if not any(all(key in one.calls for key in card.fingerprints()) for one in same):
            known.append(card)
            yield card


def _numbers_matter(cards: list[Card]) -> bool:
    """Whether two clients said the same, up to some point, and got different answers."""
    answers: dict[object, object] = {}
    for card in cards:
        so_far = hash(tuple(card.command))
        for word in card.calls.split():
            so_far = hash((so_far, word.partition(":")[0]))
            if answers.setdefault(so_far, word) != word:
                return True
    return False


def _earlier_selves(fresh: list[Card], old: list[Card], whole: bool) -> dict[str, str]:
    """The old file for each draft: that of the same calls, else the most similar one left."""
    homes: dict[str, str] = {}
    left = list(old)
    for card in fresh:
        if twin := next((one for one in left if one.script == card.script), None):
            homes[card.path] = twin.path
            left.remove(twin)
    for card in fresh:
        if whole and left and card.path not in homes:
            keys = set(card.fingerprints())
            left.sort(
                key=lambda one: (one.command != card.command, len(keys ^ {*one.fingerprints()}))
            )
            homes[card.path] = left.pop(0).path
    return homes
