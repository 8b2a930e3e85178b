"""Which errors of a checkout an agent's changes have caused.

The log is replayed in runs of changes: the agent's, then others', and so on. An error belongs to
the run after which it first stands. An agent that works alone makes one run, so its errors are
simply those that its turn did not start with.
"""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from relay.agents.turn import triage, undo
from relay.agents.turn.questions import Answers, Errors, Fixes, Imports, Undo
from relay.agents.turn.snapshot import Snapshot, is_input
from relay.agents.turn.state import Checkout, FileChange
from relay.base.model import Diagnostic, Verdict
from relay.go.paths import base_name, folder_of, is_module_file
from relay.oracle.attribution import new_since

Problems = Sequence[Diagnostic]


@dataclass(frozen=True)
class Work:
    """What one agent has done in one checkout, up to a look."""

    root: str
    checkout: Checkout
    look: int
    is_own: Callable[[FileChange], bool]
    facts: Answers

    @cached_property
    def files(self) -> Snapshot:
        later = [change for change in self.checkout.log if change.look > self.look]
        return self.checkout.files.revised(undone(later)) if later else self.checkout.files

    @cached_property
    def changes(self) -> list[FileChange]:
        return [c for c in self.checkout.log if c.look <= self.look and self.is_own(c)]

    @cached_property
    def undo(self) -> Undo:
        earlier = undo.without(self.changes, self.files, self.facts.text)
        return tuple((f, was) for f, was in earlier.items() if was != self.files.digests.get(f))

    @property
    def verdict(self) -> Verdict:
        """On the whole checkout, whoever broke it."""
        return self.facts.get(Errors(self.root, self.files, is_past=False))

    @cached_property
    def errors(self) -> dict[triage.Key, Diagnostic]:
        if not (self.verdict.problems and self._log):
            return {}
        files = self.files.revised(undone(self._log))
        previous = self._problems(files)
        own: Problems = []
        # Both keep what a syntax error hides, and what only the other side's changes took away.
        mine: Problems = []
        theirs = previous
        pending = self._log
        while pending:
            run = self._next_run(pending, is_hiding=any(map(triage.hides, theirs)))
            pending, is_own = pending[len(run) :], self.is_own(run[0])
            files = files.revised({change.file: change.after for change in run})
            found = self._problems(files)
            # A run that repairs a syntax error is not the cause of what that has hidden.
            uncovered = triage.hidden_by(previous, new_since([*mine, *theirs], found))
            caused = self._caused(uncovered, files, run[-1].look, theirs)
            if is_own:
                theirs = [*_still(theirs, found), *_less(uncovered, caused)]
                own = new_since(theirs, found)
                mine = [*own, *_hidden(mine, found)]
            else:
                mine = [*mine, *caused]
                others = new_since(mine, found)
                own, theirs = _less(found, others), [*others, *_hidden(theirs, found)]
            previous = found
        return triage.keyed(own)

    @cached_property
    def others_errors(self) -> Problems:
        return _less(self.verdict.problems, self.errors.values())

    @property
    def has_company(self) -> bool:
        """Whether others have changed the checkout's sources meanwhile."""
        return any(is_input(c.file) and not self.is_own(c) for c in self.checkout.log)

    @cached_property
    def is_on_own_line(self) -> Callable[[Diagnostic], bool]:
        return is_on_line_of(self.changes, self.facts)

    def is_on_others_line(self, d: Diagnostic) -> bool:
        return self._others_wrote(d) and not self.is_on_own_line(d)

    def with_fixes(self, errors: Problems) -> Problems:
        return self.facts.get(Fixes(self.root, tuple(errors))) if errors else errors

    def own_packages(self, file: str) -> set[str]:
        """The names that the project's own packages have in a file."""
        folders = self._folders
        names = {*map(base_name, folders), base_name(self.root.replace("\\", "/"))}
        if not (digest := self.files.digests.get(file)):
            return names
        ends = tuple(f"/{folder}" for folder in folders)
        imports = self.facts.get(Imports(self.root, file, digest))
        return names | {spec.alias for spec in imports if spec.path.endswith(ends)}

    @cached_property
    def _folders(self) -> set[str]:
        return {folder_of(file) for file in self.files.digests if is_input(file)}

    @cached_property
    def _log(self) -> list[FileChange]:
        """Of the build's inputs, from the agent's first change on. Within one look its own come
        last, so that an error which takes the changes of two agents goes to both."""
        inputs = [c for c in self.checkout.log if c.look <= self.look and is_input(c.file)]
        inputs.sort(key=lambda change: (change.look, self.is_own(change)))
        return list(itertools.dropwhile(lambda change: not self.is_own(change), inputs))

    def _next_run(self, changes: list[FileChange], *, is_hiding: bool) -> list[FileChange]:
        """While another's syntax error hides things, a run is one look: what its repair uncovers
        must be told from what the next edit breaks."""
        run = list(next(itertools.groupby(changes, self.is_own))[1])
        return [change for change in run if change.look == run[0].look] if is_hiding else run

    def _problems(self, files: Snapshot) -> Problems:
        if files == self.files:
            return self.verdict.problems
        return self.facts.get(Errors(self.root, files, is_past=True)).problems

    def _caused(self, found: Problems, files: Snapshot, look: int, theirs: Problems) -> Problems:
        """Those on a line that the agent wrote, and those that go when its changes are undone."""
        if not (doubtful := [d for d in found if not self.is_on_own_line(d)]):
            return found
        unparsed = {d.file for d in theirs if triage.hides(d)}
        is_unloaded = any(d.source == "workspace" for d in theirs)
        changes = (change for change in self.changes if change.look <= look)
        earlier = {
            file: was
            for file, was in undo.without(changes, files, self.facts.text).items()
            if not (file in unparsed or (is_unloaded and is_module_file(file)))
        }
        without = self._problems(files.revised(earlier))
        unseen = triage.hidden_by(without, (d for d in doubtful if not d.is_syntax))
        caused = _less(new_since(without, doubtful), unseen)
        return [*_less(found, doubtful), *caused]

    @cached_property
    def _others_wrote(self) -> Callable[[Diagnostic], bool]:
        return is_on_line_of([c for c in self._log if not self.is_own(c)], self.facts)


def undone(changes: Iterable[FileChange]) -> dict[str, str | None]:
    """Each file as it was before the first of them."""
    return {change.file: change.before for change in reversed(list(changes))}


def is_on_line_of(changes: Iterable[FileChange], facts: Answers) -> Callable[[Diagnostic], bool]:
    """Whether a problem stands on a line that these changes have written."""
    by_file = undo.spans(changes)

    @cache
    def written(file: str) -> set[str]:
        texts = ((facts.text(old), facts.text(new)) for old, new in by_file.get(file, ()))
        return set[str]().union(*(lines_of(new) - lines_of(old) for old, new in texts))

    return lambda d: d.source_line.strip() in written(d.file)


def lines_of(text: str) -> set[str]:
    """As a diagnostic quotes them."""
    return {line[:200].strip() for line in text.split("\n")}


def said_once(
    errors: Mapping[str, Mapping[triage.Key, Diagnostic]],
) -> dict[str, dict[triage.Key, Diagnostic]]:
    """By root. An error in a submodule shows there and in its parent; the parent's copy goes."""
    seen: set[object] = set()
    kept = {}
    for root in sorted(errors, key=len, reverse=True):
        places = {
            key: (f"{root}/{d.file}".replace("\\", "/"), d.start, d.message)
            for key, d in errors[root].items()
        }
        kept[root] = {key: errors[root][key] for key, place in places.items() if place not in seen}
        seen.update(places.values())
    return kept


def _less(problems: Iterable[Diagnostic], others: Iterable[Diagnostic]) -> list[Diagnostic]:
    left_out = set(others)
    return [d for d in problems if d not in left_out]


def _hidden(known: Problems, found: Problems) -> list[Diagnostic]:
    """The known errors that are not found, where a syntax error may be why."""
    return triage.hidden_by(found, (d for d in new_since(found, known) if not triage.hides(d)))


def _still(known: Problems, found: Problems) -> list[Diagnostic]:
    """Less the errors that hid others, and are repaired."""
    hiding = {d.file for d in found if triage.hides(d)}
    return [d for d in known if d.file in hiding or not triage.hides(d)]
