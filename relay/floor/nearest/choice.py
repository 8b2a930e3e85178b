"""Which tests a change reaches, and how near to it each one is."""

import functools
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from relay.floor import reach
from relay.floor.nearest.code import Code, DeclarationUses, Name, is_stateless
from relay.floor.nearest.impact import Users
from relay.floor.nearest.order import Order
from relay.floor.records import Records
from relay.floor.revision import Revision
from relay.floor.toolbox import Toolbox
from relay.go import paths
from relay.go.source import Source, same_outside_bodies
from relay.go.text import decode

# The ranks of tests. One that names a changed declaration has rank 1, and so on outwards.
FAILED, WRITTEN, FAR = -1, 0, 1000

# Code that uses these can run or read other code without naming it.
_INDIRECT_IMPORTS = frozenset({"os/exec", "plugin", "go/parser", "golang.org/x/tools/go/packages"})
_INDIRECT_MEMBERS = frozenset({"StartProcess", "ForkExec"})
_ITSELF = frozenset({Name("os", "Args"), Name("os", "Executable")})


class Chosen(NamedTuple):
    """The tests of one package."""

    order: Order
    every: list[str]  # in go's order
    ranks: dict[str, int]  # of those that are to run
    in_one_piece: bool


@dataclass
class Choice:
    packages: dict[str, Chosen] = field(default_factory=dict)
    # The packages that the change may keep from compiling.
    to_compile: set[str] = field(default_factory=set)


@dataclass
class ChangeUnderTest:
    """With no `revision`, nothing is known of what has changed."""

    tools: Toolbox
    revision: Revision | None
    # folder -> the tests that failed in the last run
    failed: Mapping[str, Collection[str]]

    @property
    def edited(self) -> set[str]:
        return set(map(paths.folder_of, self._go_files))

    @property
    def _go_files(self) -> list[str]:
        changed = self.revision.changed if self.revision else []
        return [f for f in changed if f.endswith(".go") and not paths.is_ignored_name(f)]

    def near(self) -> Choice:
        """A part of the choice that is quick to make, as it reads only the edited packages."""
        folders = self.edited | self.failed.keys()
        code = Code(self.tools.reader, self.tools.layout, folders)
        distances = _distances(code, self._differences(code))
        return Choice({folder: self._chosen(code, folder, distances) for folder in folders})

    def all(self, whole: Collection[str], unknown: Collection[str]) -> Choice:
        """Every test within reach, and all of the packages in `whole`. `unknown` is as for
        `reach.of`."""
        whole, packages = set(whole), self.tools.packages
        dependents = packages.reach(self.edited)
        if self.revision:
            revision, records = self.revision, Records(self.tools, race=False)
            found = reach.of(
                revision, revision.changed, unknown, self.tools, records, trusts_passes=True
            )
            whole |= packages.tested if found.whole is None else found.whole
            compiled = packages.folders if found.compiled is None else found.compiled
        else:
            found, compiled = reach.Reach(None, None), packages.folders
        folders = (whole & packages.tested) | dependents | self.failed.keys()
        code = Code(self.tools.reader, self.tools.layout, folders)
        differences = self._differences(code)
        distances = _distances(code, differences)
        whole |= packages.started_by(distances)
        whole.update(self._unsettled_by(differences))
        chosen = {f: self._chosen(code, f, distances, is_whole=f in whole) for f in folders}
        is_in_bodies = all(same_outside_bodies(each.old, each.new) for each in differences)
        if is_in_bodies and found.whole is not None:
            compiled = (compiled & found.whole) | self.edited
        return Choice(chosen, compiled)

    def _chosen(
        self,
        code: Code,
        folder: str,
        distances: Mapping[DeclarationUses, int],
        *,
        is_whole: bool = False,
    ) -> Chosen:
        tests, order = code.tests(folder), Order(code, folder)
        ranks = {
            name: min(found)
            for name, test in tests.items()
            if (found := [distances[each] for each in test if each in distances])
        }
        ranks |= {name: FAILED for name in self.failed.get(folder, ()) if name in tests}
        in_one_piece = bool(ranks or is_whole) and order.leaves_files()
        others = tests if is_whole or in_one_piece else order.followers(ranks)
        return Chosen(order, list(tests), dict.fromkeys(others, FAR) | ranks, in_one_piece)

    def _differences(self, code: Code) -> list["_Difference"]:
        found = []
        for file in self._go_files:
            assert self.revision
            was = self.revision.root / file
            old, before = code.read(file, decode(was.read_bytes())) if was.is_file() else (None, [])
            now = code.by_file.get(file, [])
            same = {each.digest for each in before} & {each.digest for each in now}
            changed = [each for each in (*before, *now) if each.digest not in same]
            found.append(_Difference(file, old, code.sources.get(file), changed))
        return [each for each in found if each.old or each.new]

    def _unsettled_by(self, differences: Collection["_Difference"]) -> Iterator[str]:
        """The packages for which a file has changed in a way that no declaration shows."""
        packages = self.tools.packages
        moved = {each.file: each.moved_imports for each in differences}
        imported = functools.cache(lambda folder: packages.imported_for_tests(folder, moved))
        for each in differences:
            own = paths.folder_of(each.file)
            # A package does its own work at the start, in each program that has it.
            starting = {path for path in moved[each.file] if not is_stateless(path)}
            for folder in {own} if each.file.endswith("_test.go") else packages.reach([own]):
                if each.is_opaque or (starting and starting - imported(folder)):
                    yield folder


class _Difference(NamedTuple):
    """Of one file. A side is None where the build lacks the file."""

    file: str
    old: Source | None
    new: Source | None
    declarations: list[DeclarationUses]  # those that only one side has

    @property
    def moved_imports(self) -> frozenset[str]:
        old, new = (side.header.imports if side else frozenset() for side in (self.old, self.new))
        return old ^ new

    @property
    def is_opaque(self) -> bool:
        sides = [side for side in (self.old, self.new) if side]
        old, new = (
            [each.text for each in side.details.directives] if side else []
            for side in (self.old, self.new)
        )
        tests = [[test.name for test in side.details.tests] for side in sides]
        kept = [[name for name in each if all(name in own for own in tests)] for each in tests]
        return (
            old != new
            or kept[0] != kept[-1]
            or len({(side.header.package, side.header.dotted) for side in sides}) > 1
            or any(not side.is_whole or side.header.uses_cgo for side in sides)
        )


def _distances(code: Code, differences: Collection[_Difference]) -> dict[DeclarationUses, int]:
    """Code that can get at other code without naming it counts as affected by any change."""
    changed = {each: WRITTEN for difference in differences for each in difference.declarations}
    blind = {
        paths.folder_of(file)
        for file, source in code.sources.items()
        if source.header.uses_cgo or source.linked_names or not source.is_whole
    }
    declarations = code.declarations
    if changed:
        changed = {d: FAR for d in declarations if d.folder in blind or _is_indirect(d)} | changed
    return Users(declarations).distances(changed)


def _is_indirect(declaration: DeclarationUses) -> bool:
    """A test may start its own program again, and assembly may call any function."""
    if declaration.is_bodiless or ("os/exec" in declaration.imports and declaration.uses & _ITSELF):
        return True
    return declaration.file.endswith("_test.go") and bool(
        declaration.imports & _INDIRECT_IMPORTS or declaration.members & _INDIRECT_MEMBERS
    )
