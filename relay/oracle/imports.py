"""When gopls's word on a broken import can be believed.

gopls reloads a package when its own imports change, or those of a package that it imports. A
package whose import was broken has lost that link, so gopls may go on reporting the break after it
is repaired. Such a leftover would pass for an error that was there before, and hide a real one.
"""

from collections.abc import Iterable, Mapping

from relay.base.model import Diagnostic
from relay.go.constraints import constraint
from relay.go.outline import head, outline
from relay.go.paths import folder_of


def is_broken_import(found: Diagnostic) -> bool:
    return found.is_error and (found.code == "BrokenImport" or found.source == "go list")


class ImportGraph:
    """Follows the changes that alter the import graph since gopls last loaded all of it."""

    def __init__(self) -> None:
        # The folders that gopls reloaded for the latest such change; None while there was none.
        self._reloaded: set[str] | None = None

    def note(self, changes: Mapping[str, tuple[str | None, str | None]]) -> None:
        """Take in files with their old and new text."""
        moved = {folder_of(file) for file, texts in changes.items() if _alters(file, *texts)}
        if moved:
            self._reloaded = moved

    def loaded(self) -> None:
        self._reloaded = None

    def distrust(self) -> None:
        self._reloaded = set()

    def doubts(self, found: Iterable[Diagnostic]) -> bool:
        reloaded = self._reloaded
        return reloaded is not None and any(
            is_broken_import(d) and folder_of(d.file) not in reloaded for d in found
        )


def _alters(file: str, old: str | None, new: str | None) -> bool:
    """Whether an edit changes the file's existence, package, imports or build constraint."""
    if old == new:
        return False
    if old is None or new is None:
        return True
    headers = [head(old), head(new)]
    return headers[0] != headers[1] and _links(file, headers[0]) != _links(file, headers[1])


def _links(file: str, header: str) -> object:
    top = outline(header)
    if top is None or not top.package:
        return header
    return top.package, set(top.imports), constraint(file, header)
