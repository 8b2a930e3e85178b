"""The patches of the `apply_patch` tool: reading one, and the text that its hunks lead to. Pure."""

from __future__ import annotations

from relay.agents.hook.events import Write
from relay.base.errors import RelayError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

_ADD, _UPDATE, _DELETE = "*** Add File:", "*** Update File:", "*** Delete File:"
_MOVE, _AT_END, _END = "*** Move to:", "*** End of File", "*** End Patch"


class Hunk:
    def __init__(self) -> None:
        self.landmarks: list[str] = []  # the text after each @@: lines to pass on the way here
        self.old: list[str] = []
        self.new: list[str] = []
        self.at_end = False


def read(patch: str, path_of: Callable[[str], str]) -> list[Write]:
    sections: list[tuple[str, str, list[str]]] = []
    for line in patch.replace("\r\n", "\n").split("\n"):
        if line.rstrip() == _END:
            break
        if kind := next((k for k in (_ADD, _UPDATE, _DELETE) if line.startswith(k)), None):
            sections.append((kind, path_of(line.removeprefix(kind).strip()), []))
        elif sections:
            sections[-1][2].append(line)
    writes = []
    for kind, file, body in sections:
        if kind == _ADD:
            writes.append(Write(file, content="".join(f"{x[1:]}\n" for x in body if x[:1] == "+")))
        elif kind == _DELETE:
            writes.append(Write(file, delete=True))
        elif body and body[0].startswith(_MOVE):
            target = path_of(body[0].removeprefix(_MOVE).strip())
            writes.append(Write(target, hunks=_hunks(body[1:]), moved_from=file))
            writes += [Write(file, delete=True)] if target != file else []
        else:
            writes.append(Write(file, hunks=_hunks(body)))
    return writes


def _hunks(body: Sequence[str]) -> list[Hunk] | None:
    """None where a line is not of this format."""
    hunks = [Hunk()]
    for line in body:
        hunk = hunks[-1]
        if line.startswith("@@"):
            if hunk.old or hunk.new:
                hunks.append(Hunk())
            hunks[-1].landmarks += [line[3:]] if line[2:].strip() else []
        elif line.rstrip() == _AT_END:
            hunk.at_end = True
        elif line[:1] not in ("", " ", "+", "-"):
            return None
        elif line or ((hunk.old or hunk.new or hunk.landmarks) and not hunk.at_end):
            hunk.old += [] if line[:1] == "+" else [line[1:]]
            hunk.new += [] if line[:1] == "-" else [line[1:]]
    return [hunk for hunk in hunks if hunk.old or hunk.new]


def apply(text: str, hunks: Sequence[Hunk], file: str) -> str:
    """Each hunk goes at the first place after the one before; one of additions only, at the end."""
    lines = text.removesuffix("\n").split("\n") if text else []
    result: list[str] = []
    appended: list[str] = []
    copied = cursor = 0
    for number, hunk in enumerate(hunks, 1):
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
