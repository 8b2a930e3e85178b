"""A server's recordings in a folder that a whole suite shares, and how new ones join them."""

import contextlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from replay._format.errors import ReplayError
from replay._format.files import replace_file
from replay._format.profiles import profile_named
from replay._format.rules import Rules
from replay._format.transcript import (
    CLIENT,
    Entry,
    Transcript,
    encode_transcript,
    in_launch_order,
    launch_path,
    read_if_sound,
    read_transcript,
)
from replay._inspect.diff import compare
from replay._play.catalogue import Card, catalogue
from replay._play.launches import IN_SETUP
from replay._play.pairing import covers, is_part, is_twin, numbers_matter, pair_up
from replay._play.sameness import updated
from replay._record.inherited import hides_more

MODES = ("none", "once", "new", "all")

_LONGEST_NAME = 100


@dataclass
class Plan:
    """What keeping a run's drafts comes to."""

    new: dict[Path, Transcript] = field(default_factory=dict)
    stale: list[Path] = field(default_factory=list)  # renamed, or deleted
    left: list[Card] = field(default_factory=list)  # old ones that no draft stands for
    longer: list[Card] = field(default_factory=list)  # old ones of which a draft is only a part


def default_mode() -> str:
    return "once" if os.environ.get("CI", "").lower() in ("", "0", "false") else "none"


def cards_of(files: Sequence[Path], rules: Rules) -> list[Card]:
    return catalogue([(str(path), in_launch_order(path)[1]) for path in files], rules)


def beside(first: Path) -> list[Path]:
    """T.jsonl and each T.n.jsonl, also where numbers are missing."""
    files = sorted(first.parent.glob("*.jsonl"), key=in_launch_order)
    return [path for path in files if path == first or in_launch_order(path)[0] == first]


def finished(drafts: Sequence[Path], rules: Rules) -> list[Card]:
    """The drafts of a run that is over. Where one just stops, the client killed its server."""
    sound = {path: draft for path in drafts if (draft := read_if_sound(path)) and draft.entries}
    for path, draft in sound.items():
        if draft.cut_off:
            entries = profile_named(draft.header.get("profile")).settle(draft.entries)
            entries.append(Entry(CLIENT, "end", "kill", draft.entries[-1].ms))
            replace_file(path, encode_transcript(draft.header, entries))
    return cards_of(list(sound), rules)


def has_news(card: Card, old: Card) -> bool:
    """Whether a draft asks something that a recording lacks, or is told something else."""
    if not covers(old, card):
        return True
    if card.script != old.script or card.ending == old.ending:
        return False
    return bool(compare(read_transcript(old.path), read_transcript(card.path), Rules()))


def supersedes(card: Card, old: Card) -> bool:
    """Whether a draft has news, or is the same session less something that is now kept out."""
    if has_news(card, old):
        return True
    if card.setup == old.setup or is_part(card, old):
        return False
    return hides_more(read_transcript(card.path).header, read_transcript(old.path).header)


def _as_stored(draft: Card, path: Path) -> Transcript:
    """A draft as it is kept, in place of what `path` holds."""
    old, new = read_if_sound(path), read_transcript(draft.path)
    return updated(old, new) if old and old.entries else new


def plan(fresh: list[Card], old: list[Card], first: Path, *, mode: str, whole: bool | None) -> Plan:
    """Give each draft of a good run its file: that of its earlier self, else a new one.

    In the mode `new`, only drafts with news are kept. `whole` is as in `pair_up`.
    """
    looks_whole = len(fresh) >= len(old) if whole is None else whole
    unnamed = not any(card.test for card in [*fresh, *old])
    if mode != "new" and looks_whole and unnamed and numbers_matter(fresh):
        return in_order_of_launch(fresh, [Path(card.path) for card in old], first)
    pairs = pair_up(fresh, old, whole=whole)
    unpaired = [card for card in old if card not in pairs.values()]
    result, known, stays = Plan(), list(old), []
    for card in fresh:
        was = pairs.get(card.path)
        if mode == "new" and was and not (was.test or is_twin(was, card)):
            was = None  # only a guess, and `new` replaces nothing on a guess
        if was is None and (holder := _holder(card, known, unpaired, mode=mode, whole=whole)):
            stays.append(holder)
            if mode != "new":
                result.longer.append(holder)
            continue
        known.append(card)
        if was:
            stays.append(was)
        if was is None:
            result.new[_claim(_first_file(card, first))] = read_transcript(card.path)
        elif mode != "new" or supersedes(card, was):
            path = Path(was.path)
            kept = _as_stored(card, path)
            if card.test and not was.test:
                result.stale.append(path)
                path = _claim(_first_file(card, first))
            result.new[path] = kept
    result.left = [card for card in old if card not in stays]
    return result


def _holder(
    card: Card, known: list[Card], old: list[Card], *, mode: str, whole: bool | None
) -> Card | None:
    """A recording that makes a file for this draft needless."""
    if mode == "new":
        alike = [one for one in known if not card.test or card.test == one.test]
    elif whole:
        return None
    else:
        alike = [one for one in old if one.test == card.test and is_part(card, one)]
    return next((one for one in alike if not has_news(card, one)), None)


def in_order_of_launch(fresh: list[Card], old: list[Path], first: Path) -> Plan:
    """Where only their numbers tell recordings apart, launch n must be in file n."""
    paths = [launch_path(first, number) for number in range(1, len(fresh) + 1)]
    return Plan(
        new={path: _as_stored(card, path) for path, card in zip(paths, fresh, strict=True)},
        stale=[path for path in old if path not in paths],
    )


def _first_file(card: Card, first: Path) -> Path:
    """`gopls@test_hover.test_text.jsonl` for `tests/test_hover.py::test_text`."""
    module, _, test = card.test.removesuffix(IN_SETUP).rpartition(".py::")
    name = f"{module.rpartition('/')[2]}.{test}".replace("::", ".")
    name = re.sub(r"[^A-Za-z0-9_.]+", "-", name)[:_LONGEST_NAME].strip("-.")
    name = re.sub(r"\.(\d+)$", r"-\1", name)  # which would read as a launch's number
    return first.with_stem(f"{first.stem}@{name}") if name else first


def _claim(first: Path) -> Path:
    """A new file. It is created at once, since other workers may want one too."""
    try:
        first.parent.mkdir(parents=True, exist_ok=True)
        taken = {path.name.lower() for path in first.parent.iterdir()}  # as some systems see it
        for path in (launch_path(first, number) for number in count(1)):
            with contextlib.suppress(FileExistsError):
                if path.name.lower() not in taken:
                    path.touch(exist_ok=False)
                    break
    except OSError as error:
        raise ReplayError(f"cannot write {first}: {error.strerror}; choose another path") from None
    return path
