"""From the writes of one tool call to the params of the `validate` that judges them together."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from relay.errors import RelayError
from relay.hook import patches
from relay.hook.events import Write
from relay.queries.change import apply_edits
from relay.source.text import normalise
from relay.workspace.paths import Paths
from relay.workspace.tree import read_source


def params_for(writes: Sequence[Write], root: Path) -> dict[str, Any] | None:
    """None where the writes change nothing. Raises `RelayError` where they cannot be followed."""
    paths = Paths(root)
    texts: dict[str, str | None] = {}

    def current(file: str) -> str | None:
        return texts[file] if file in texts else read_source(root / file, file)

    def follow(write: Write) -> None:
        file = paths.admit(write.file)
        source = paths.admit(write.moved_from) if write.moved_from else file
        old = current(source) if write.edit or write.hunks is not None else ""
        if old is None:
            raise RelayError("protocol", f"{source} does not exist; write the whole file")
        texts[file] = _new_text(write, old, file)

    for write in writes:
        if write.is_go:
            follow(write)
    # Other files bring in the compiler, which is slow, so they count only where they can matter.
    if any("//go:embed" in (text or "") for text in texts.values()):
        for write in writes:
            if not write.is_go and Path(write.file).is_relative_to(root):
                follow(write)

    written = [{"file": f, "content": text} for f, text in texts.items() if text is not None]
    gone = [f for f, text in texts.items() if text is None and (root / f).exists()]
    if not (written or gone):
        return None
    first, *others = written or [{"file": _survivor(gone, paths)}]
    deleted = [{"file": file, "delete": True} for file in gone]
    return {**first, "with": [*others, *deleted]}


def _new_text(write: Write, old: str, file: str) -> str | None:
    if write.delete:
        return None
    if write.content is not None:
        return normalise(write.content)
    if write.edit:
        try:
            return apply_edits(old, [write.edit], file)
        except RelayError as error:
            detail = error.detail.replace("edits[0].old", "the text to replace", 1)
            raise RelayError(error.kind, detail.replace("edits[0]", "the edit", 1)) from None
    if write.hunks is not None:
        return patches.apply(old, write.hunks, file)
    raise RelayError(
        "protocol", f"the tool's input does not say what {file} will hold; check it once written"
    )


def _survivor(gone: Sequence[str], paths: Paths) -> str:
    """A query is about a file that exists, so a deletion is judged from one that stays."""
    folder = paths.absolute(gone[0]).parent
    above = [each for each in (folder, *folder.parents) if each.is_relative_to(paths.root)]
    for path in [*sorted(folder.glob("[!._]*.go")), *(each / "go.mod" for each in above)]:
        if path.is_file() and paths.name(path) not in gone:
            return paths.name(path)
    raise RelayError("protocol", f"no go.mod is left above {gone[0]}; check what used it")
