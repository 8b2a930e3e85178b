"""Which declarations can reach a changed one, and in how many steps. No I/O.

Code gets at a function, a variable or a constant only by naming it. It gets at a method without
naming it, through an interface or reflection, but only on a value that some code has made by naming
the type. So a declaration is affected if it names an affected one, and a type is affected if one of
its methods is. A variable is affected too once affected code assigns to it, since a later test may
read that.

Where it errs: state that one test leaves for another in some other way, such as in a file. What
runs before the tests, and code that the parser cannot follow, are the caller's to handle.
"""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from relay.base.closure import closure
from relay.floor.nearest.code import DeclarationUses, Name

# A step that only may be taken counts as so many calls.
_INDIRECT = 4


class Users:
    """Who refers to each name."""

    def __init__(self, declarations: Iterable[DeclarationUses]) -> None:
        self._of_name: dict[Name, list[DeclarationUses]] = defaultdict(list)
        self._of_member: dict[str, list[DeclarationUses]] = defaultdict(list)
        self._aliases: dict[Name, DeclarationUses] = {}
        self._variables: set[Name] = set()
        for declaration in declarations:
            if declaration.kind == "var":
                self._variables.update(Name(declaration.folder, name) for name in declaration.names)
            for name in declaration.uses:
                self._of_name[name].append(declaration)
            for member in declaration.members:
                self._of_member[member].append(declaration)
            if declaration.is_alias:
                self._aliases[Name(declaration.folder, declaration.names[0])] = declaration

    def distances(self, changed: Mapping[DeclarationUses, int]) -> dict[DeclarationUses, int]:
        """Of each affected declaration. A call of a method by its name only shortens a distance,
        since many types may have a method of that name."""
        return self._spread(changed, self._spread(changed, ()).keys())

    def _spread(
        self, changed: Mapping[DeclarationUses, int], affected: Collection[DeclarationUses]
    ) -> dict[DeclarationUses, int]:
        found: dict[DeclarationUses | Name, int] = {}
        order = itertools.count()
        pending: list[tuple[int, int, DeclarationUses | Name]] = sorted(
            (distance, next(order), each) for each, distance in changed.items()
        )
        while pending:
            distance, _, node = heapq.heappop(pending)
            if node not in found:
                found[node] = distance
                for steps, other in self._next(node, affected):
                    heapq.heappush(pending, (distance + steps, next(order), other))
        return {node: steps for node, steps in found.items() if isinstance(node, DeclarationUses)}

    def _next(
        self, node: DeclarationUses | Name, affected: Collection[DeclarationUses]
    ) -> Iterator[tuple[int, DeclarationUses | Name]]:
        if isinstance(node, Name):
            yield from ((1, user) for user in self._of_name[node])
            return
        if node.receiver:
            owners = self._spellings(Name(node.folder, node.receiver))
            yield from ((_INDIRECT, owner) for owner in owners)
            yield from ((1, user) for user in self._of_member[node.names[0]] if user in affected)
        else:
            yield from ((0, Name(node.folder, name)) for name in node.names if name != "_")
        for name in node.assigns:  # most are local variables
            if name in self._variables or name.package != node.folder:
                yield _INDIRECT, name

    def _spellings(self, receiver: Name) -> set[Name]:
        """A receiver may be an alias of the type that gets the method."""
        aliases = self._aliases
        return closure([receiver], lambda name: aliases[name].uses if name in aliases else ())
