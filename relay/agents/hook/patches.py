"""The text that the hunks of an `apply_patch` lead to. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from relay.base.errors import RelayError

_AT_END = "*** End of File"


@dataclass
class PatchHunk:
    landmarks: list[str] = field(default_factory=list)  # after each @@: lines to pass on the way
    old: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)
    at_end: bool = False


def _hunks(body: Sequence[str], file: str) -> list[PatchHunk]:
    hunks = [PatchHunk()]
    for line in body:
        hunk = hunks[-1]
        if line.startswith("@@"):
            if hunk.old or hunk.new:
                hunks.append(PatchHunk())
            hunks[-1].landmarks += [line[3:]] if line[2:].strip() else []
        elif line.rstrip() == _AT_END:
            hunk.at_end = True
        elif line[:1] not in ("", " ", "+", "-"):
            raise RelayError("protocol", f"the patch of {file} has a line in no known format")
        elif line or ((hunk.old or hunk.new or hunk.landmarks) and not hunk.at_end):
            hunk.old += [] if line[:1] == "+" else [line[1:]]
            hunk.new += [] if line[:1] == "-" else [line[1:]]
    return [hunk for hunk in hunks if hunk.old or hunk.new]


def apply(text: str, body: Sequence[str], file: str) -> str:
    """Each hunk goes at the first place after the one before; one of additions only, at the end."""
    lines = text.removesuffix("\n").split("\n") if text else []
    result: list[str] = []
    appended: list[str] = []
    copied = cursor = 0
    for number, hunk in enumerate(_hunks(body, file), 1):
        old, new = hunk.old, hunk.new
        try:
            for landmark in hunk.landmarks:
                cursor = _find(lines, [landmark], cursor) + 1
            if not old:
                appended += new
                continue
            try:
                start = _find(lines, old, cursor, hunk.at_end)
            except LookupError:
                if old[-1] or len(old) == 1:
                    raise
                # A blank line that closes a hunk may stand for the end of the file's last line.
                old, new = old[:-1], new[:-1] if new and not new[-1] else new
                start = _find(lines, old, cursor, hunk.at_end)
        except LookupError:
            raise RelayError(
                "protocol",
                f"hunk {number} of the patch does not fit {file}; copy its lines exactly",
            ) from None
        result += lines[copied:start] + new
        copied = cursor = start + len(old)
    return "".join(f"{line}\n" for line in result + lines[copied:] + appended)


def _find(lines: list[str], wanted: list[str], start: int, at_end: bool = False) -> int:
    """The tool takes an exact match over an earlier one that differs in its blanks."""
    start = max(start, len(lines) - len(wanted)) if at_end else start
    for loosen in (str, str.rstrip, str.strip):
        # One search of joined text, since comparing at every line is quadratic.
        text, part = (
            "".join(f"\n{loosen(line)}" for line in some) + "\n" for some in (lines[start:], wanted)
        )
        if (found := text.find(part)) >= 0:
            return start + text.count("\n", 0, found)
    raise LookupError
