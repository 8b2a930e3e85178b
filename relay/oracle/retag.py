"""Showing gopls a build with other tags, without a second gopls.

Tags only choose files. So the files that the other tags would add lose their constraint in an
overlay, and those that they would leave out count as deleted.
"""

import re
from dataclasses import replace

from relay.base.budget import Budget
from relay.base.model import Change, Overlays
from relay.go.constraints import Target, satisfied, solve
from relay.go.heads import Head
from relay.go.outline import head
from relay.go.tree import Tree
from relay.oracle import gaps
from relay.oracle.outside import Outside

_MOST_FILES = 200
_CONSTRAINT = re.compile(r"(?m)^\s*?//(?:go:build|[ \t]*\+build)[ \t].*")


def retagged(change: Change, tree: Tree, outside: Outside, budget: Budget) -> Change | None:
    """The change as the build of its tagged files has it. None where only the compiler can tell."""
    before, after = tree.account(change.before), tree.account(change.after)
    heads = {f: now for f in change.named if (now := after.head(f)) and now.tagged_out}
    targets = {solve(now.constraint, tree.home) for now in heads.values()}
    target = targets.pop() if len(targets) == 1 else None
    if target is None or replace(target, tags=tree.home.tags) != tree.home:
        return None
    for file, now in heads.items():
        was = before.head(file) or now
        if was.constraint != now.constraint or gaps.script_of(file, change.after, tree):
            return None
    builds = tree.layout.affected_by(change.named)
    modules = {module for build in builds for module in build.modules + build.replacements}

    def flipped(overlays: Overlays) -> dict[str, Head]:
        return {
            file: found
            for file, found in tree.account(overlays).heads().items()
            if found.constraint and _differs(found.constraint, tree.home, target)
            if tree.layout.module_of(file) in modules
        }

    def shown(overlays: Overlays) -> Overlays:
        files = {file: found for file, found in flipped(overlays).items() if found.listed}
        return dict(overlays) | {
            file: None if found.active else _unconstrained(tree.text(file, overlays) or "")
            for file, found in files.items()
        }

    flips = flipped(change.after)
    if len(flips) > _MOST_FILES or any(found.native for found in flips.values()):
        return None
    view = replace(change, before=shown(change.before), after=shown(change.after))
    account = tree.account(view.after)
    for graph in map(account.graph, builds):
        is_hidden = not account.heads(graph.unlisted).keys().isdisjoint(flips)
        if is_hidden or outside.may_differ(graph, target, budget):
            return None
    return view if all((account.head(file) or Head()).active for file in heads) else None


def _differs(expression: str, one: Target, other: Target) -> bool:
    return satisfied(expression, one) != satisfied(expression, other)


def _unconstrained(text: str) -> str:
    """Every other line stays where it is."""
    top = head(text)
    return _CONSTRAINT.sub(lambda line: "\n" * line[0].count("\n"), top) + text[len(top) :]
