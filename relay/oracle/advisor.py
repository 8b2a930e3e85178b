"""The one way in which rules plug into the oracle."""

import posixpath
from collections.abc import Mapping, Sequence

from relay.base.model import Change, Entry, Overlays, Position, Scope, Verdict
from relay.go.tree import Tree


class Advisor:
    """This one adds nothing. A subclass never raises: what it cannot check goes in its result."""

    def __init__(self, tree: Tree, env: Mapping[str, str]) -> None:
        self.tree = tree

    def review(self, change: Change) -> Verdict:
        """What the rules say of a change. It may run while gopls is working."""
        return Verdict(change.file)

    def inspect(self, folder: str, overlays: Overlays) -> Verdict:
        """What the rules say of all that is in or below a folder."""
        return Verdict(folder)

    def advise(self, change: Change, verdict: Verdict) -> Sequence[str]:
        return ()

    def rank(self, change: Change, position: Position, entries: Sequence[Entry]) -> Sequence[Entry]:
        return entries

    def scope(self, change: Change) -> Scope:
        """The file's place in the project, with no entries."""
        folder = posixpath.dirname(change.file) or change.file
        return Scope((), 0, cell=folder, seam_file=folder)

    def close(self) -> None:
        """End whatever it started."""
