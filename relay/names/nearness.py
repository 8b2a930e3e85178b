"""How likely it is that one name was written for another."""

import functools
import re
from collections.abc import Iterable

from rapidfuzz.distance import OSA, LCSseq

# Below this, a name is not worth a mention.
NEAR = 0.5
_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[^\W_A-Z\d]+|\d+")
# Words that are added to a name, or left out of it, without changing what it means.
_LIGHT = frozenset(
    ["get", "new", "is", "has", "to", "with", "by", "from", "set", "make", "default"]
)


@functools.lru_cache(maxsize=1 << 14)
def words_of(name: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(name))


def nearness(written: str, real: str) -> float:
    """From 0 to 1."""
    one, other = (name.casefold().replace("_", "") for name in (written, real))
    if one == other:
        return 1.0 - 0.01 * min(5, OSA.distance(written, real))
    longest, slips = max(len(one), len(other)), OSA.distance(one, other, score_cutoff=3)
    spelling = 0.0
    if slips <= 3 and 3 * slips <= longest:
        spelling = 0.9 - 0.17 * (slips - 1) - 0.3 / longest
    keeps_case = written[:1].isupper() == real[:1].isupper()
    return max(spelling, _by_words(written, real)) - 0.02 * (not keeps_case)


def nearest(written: str, names: Iterable[str]) -> list[str]:
    """Those that are near, the nearest first."""
    scores = {name: nearness(written, name) for name in names}
    return sorted((n for n, score in scores.items() if score >= NEAR), key=lambda n: -scores[n])


def _by_words(written: str, real: str) -> float:
    one, other = ([_stem(word) for word in words_of(name)] for name in (written, real))
    if set(one).isdisjoint(other):
        short, long = sorted(("".join(one), "".join(other)), key=len)
        is_part = len(short) > 2 and (long.startswith(short) or long.endswith(short))
        return 0.4 + 0.4 * len(short) / len(long) if is_part else 0.0
    if sorted(one) == sorted(other):
        return 0.85
    shared = LCSseq.similarity(one, other)
    added, dropped = len(one) - shared, len(other) - shared
    letters = sum(map(len, set(one) & set(other))) / max(len(written), len(real))
    if set(one) & set(other) <= _LIGHT:
        letters -= 0.2
    elif set(one) ^ set(other) <= _LIGHT:
        letters += 0.2
    score = 0.7 - 0.16 * (added + dropped - 1) + 0.15 * letters
    # However many words differ, long names that share most of theirs are near.
    shares_most = shared > 1 and 2 * shared > max(len(one), len(other))
    return max(score, NEAR + 0.1 * letters) if shares_most else score


def _stem(word: str) -> str:
    return word.casefold().removesuffix("s") if len(word) > 3 else word.casefold()
