"""How the tests of one package may depend on each other.

State lies in a variable of the package, or outside it: in another package, the environment or a
file. Two tests that share no such variable, and do not both go outside, cannot affect each other.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from relay.base.closure import closure
from relay.floor.nearest.code import Code, DeclarationUses, Name, is_stateless

Edges = Mapping[DeclarationUses, Collection[DeclarationUses]]

_WRITERS = frozenset({"Create", "Link", "Mkdir", "MkdirAll", "Rename", "Symlink", "WriteFile"})
_TIDIERS = frozenset({"CreateTemp", "MkdirTemp", "Remove", "RemoveAll", "TempDir", "TempFile"})


class Order:
    def __init__(self, code: Code, folder: str) -> None:
        self._tests, self._declarations = code.tests(folder), code.by_folder[folder]
        self._uses, self._users = _edges(self._declarations)

    def leaned_on(self, names: Collection[str]) -> set[str]:
        """These tests, and all earlier ones that may leave them some state, directly or not."""
        outside = {d for d in self._declarations if not all(map(is_stateless, d.imports))}
        # Any test may read what another package's variable is set to, such as time.Local.
        setters = (d for d in self._declarations if any(n.package != d.folder for n in d.assigns))
        # A parallel test goes on only once all the others have begun.
        late = [name for name in names if self._calls(name, {"Parallel"}, self._declarations)]
        return self._sharing(names, [*late, *reversed(self._tests)], outside, setters)

    def followers(self, names: Collection[str]) -> set[str]:
        """These tests, and the later ones that can see a variable which they may have changed."""
        return self._sharing(names, self._tests, outside=set(), always=())

    def leaves_files(self) -> bool:
        """Whether a test writes files and does not clear them away. Then a partial run may spoil
        the next run, and the user's tree."""
        own = {each for each in self._declarations if each.file.endswith("_test.go")}
        writers = [d for d in own if d.members & _WRITERS and d.imports & {"os", "io/ioutil"}]
        reaching = closure(writers, self._users.__getitem__)
        return any(
            not reaching.isdisjoint(test) and not self._calls(name, _TIDIERS, own)
            for name, test in self._tests.items()
        )

    def _calls(
        self, name: str, members: Collection[str], among: Collection[DeclarationUses]
    ) -> bool:
        reached = closure(self._tests.get(name, ()), self._uses.__getitem__).intersection(among)
        return any(not each.members.isdisjoint(members) for each in reached)

    def _sharing(
        self,
        names: Collection[str],
        order: Iterable[str],
        outside: set[DeclarationUses],
        always: Iterable[DeclarationUses],
    ) -> set[str]:
        # What the tests found so far can reach, and what can reach any state among that.
        found, reached = set(names), set[DeclarationUses]()
        sharing = closure(always, self._users.__getitem__)
        for name in order:
            if name in found or not sharing.isdisjoint(self._tests[name]):
                found.add(name)
                new = _grow(reached, self._tests[name], self._uses)
                _grow(sharing, (each for each in new if each.kind == "var"), self._users)
                if not outside.isdisjoint(new):
                    _grow(sharing, outside, self._users)
        return found


def _edges(declarations: Collection[DeclarationUses]) -> tuple[Edges, Edges]:
    """What each declaration uses, and what uses it. A type's methods count with it."""
    named: dict[Name, list[DeclarationUses]] = defaultdict(list)
    for each in declarations:
        for name in [each.receiver] if each.receiver else each.names:
            named[Name(each.folder, name)].append(each)
    uses: dict[DeclarationUses, list[DeclarationUses]] = defaultdict(list)
    users: dict[DeclarationUses, list[DeclarationUses]] = defaultdict(list)
    for user in declarations:
        for used in (each for name in user.uses for each in named.get(name, ())):
            uses[user].append(used)
            users[used].append(user)
    return uses, users


def _grow(
    known: set[DeclarationUses], start: Iterable[DeclarationUses], edges: Edges
) -> set[DeclarationUses]:
    """Add to `known` all that the edges lead to, and return what is new."""
    new = closure(set(start) - known, lambda each: set(edges[each]) - known)
    known |= new
    return new
