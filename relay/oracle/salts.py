"""Keeping gopls from answering out of its cache about a text that it has seen before.

The key under which gopls keeps a package's results can lack a package that is three or more imports
away. So once such a package has changed, a text that gopls already knows is shown to it with a
comment at its end, which gives it a new key. A new text needs none. One file of each package that
the change may not have reached (`far_users.py`) is kept open for that purpose.

gopls also checks an open file on its own account, as soon as it hears of it. What it then stores
under the new key is right only if it has already heard of the change below. So it is told of
overlays from the bottom up. Changes on disk come all at once, so each retires the old comments.
"""

import hashlib
from collections import Counter
from collections.abc import Collection

from relay.base.model import Overlays
from relay.go.layout import Build
from relay.go.paths import folder_of
from relay.go.source import NOTHING, Declaration, Source
from relay.go.tree import Tree
from relay.oracle.far_users import far_users

_MOST_TEXTS_KEPT = 4096


class Salts:
    """Belongs to one session."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        # The files whose declarations have changed at some time, on disk or in an overlay.
        self._reshaped: set[str] = set()
        self._times_saved = Counter[str]()  # with another shape
        self._just_saved: set[str] = set()
        # (file, digest of a text) -> what its distant packages were when gopls first saw it
        self._first: dict[tuple[str, bytes], str] = {}
        self._is_complete = True
        self._far_users: set[str] = set()
        # The pairs of shapes between which a file has changed, and those yet to be followed.
        self._followed: set[tuple[str, str, str]] = set()
        self._unfollowed: list[tuple[str, Source, Source]] = []

    def disk_changed(self, files: Collection[str]) -> None:
        for file in (file for file in files if file.endswith(".go")):
            self._just_saved.add(file)
            was = self._tree.former.get(file)
            if was is None or was.shape != self._shape(file, {}):
                self._reshaped.add(file)
                self._times_saved[file] += 1
                self._followed = {change for change in self._followed if change[0] == file}
                self._unfollowed.append((file, was or NOTHING, self._tree.source(file) or NOTHING))

    def files_to_open(self, overlays: Overlays, builds: Collection[Build]) -> list[str]:
        """Those that need a comment though no query names them."""
        tree = self._tree
        changes, self._unfollowed = self._unfollowed, []
        for file in overlays:
            saved, shown = tree.source(file), tree.source(file, overlays)
            changes.append((file, saved or NOTHING, shown or NOTHING))
        for file, old, new in changes:
            is_code = file.endswith(".go") and not file.endswith("_test.go")
            change = (file, old.shape, new.shape)
            if is_code and old.shape != new.shape and change not in self._followed:
                self._followed.add(change)
                for build in tree.layout.affected_by([file]):
                    state = tree.state(build, overlays)
                    self._far_users |= far_users(state, folder_of(file), _differing(old, new))
        graphs = list(map(tree.index(overlays).graph, builds))
        return sorted(f for f in self._far_users if any(f in graph.headers for graph in graphs))

    def comments(self, overlays: Overlays) -> dict[str, str]:
        """What to add to these files, which gopls is about to be shown."""
        self._reshaped.update(f for f in overlays if self._shape(f, overlays) != self._shape(f, {}))
        if len(self._first) > _MOST_TEXTS_KEPT:
            self._first, self._is_complete = {}, False
        found = {}
        for file in overlays:
            source, saved = self._tree.source(file, overlays), self._tree.source(file) or NOTHING
            if source and source.is_whole:
                now = self._distant(file, overlays)
                is_new = source.digest != saved.digest or file in self._just_saved
                first = now if is_new and self._is_complete else ""
                if self._first.setdefault((file, source.digest), first) != now:
                    found[file] = f"\n// {now}\n"
        self._just_saved.clear()
        return found

    def to_show_first(self, overlays: Overlays) -> list[str]:
        """The changed files far below these, each after all that it is built from."""
        tree = self._tree

        def height(file: str) -> int:
            graphs = map(tree.index(overlays).graph, tree.layout.affected_by([file]))
            return max((len(g.needs([folder_of(file)], tests=False)) for g in graphs), default=0)

        below = {each for file in overlays for each in self._far_below(file, overlays)}
        return sorted(sorted(below), key=height)

    def _distant(self, file: str, overlays: Overlays) -> str:
        """A digest of what has changed far below a file; empty if nothing has."""
        below = self._far_below(file, overlays)
        shapes = [(each, self._shape(each, overlays), self._times_saved[each]) for each in below]
        return hashlib.sha256(ascii(shapes).encode()).hexdigest()[:16] if shapes else ""

    def _far_below(self, file: str, overlays: Overlays) -> list[str]:
        if not (self._reshaped and (build := self._tree.layout.build_of(file))):
            return []
        folders = self._tree.index(overlays).graph(build).far_below(folder_of(file))
        return sorted(f for f in self._reshaped if folder_of(f) in folders and f[-8:] != "_test.go")

    def _shape(self, file: str, overlays: Overlays) -> str:
        return (self._tree.source(file, overlays) or NOTHING).shape


def _differing(old: Source, new: Source) -> list[Declaration]:
    """Where one import replaces another, the same words may mean something else."""
    if {*old.imports} - {*new.imports} and {*new.imports} - {*old.imports}:
        return [*old.details.declarations, *new.details.declarations]
    return old.lacking_in(new) + new.lacking_in(old)
