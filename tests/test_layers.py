"""Which code may import which."""

import ast
import graphlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

REPOSITORY = Path(__file__).parents[1]
CORE = ["oracle", "gopls", "go", "base"]
# From the top down. A package imports only from itself and from rows below its own.
ROWS = [
    ["relay.__main__", "relay.__init__"],
    ["relay.cli"],
    ["relay.agents"],
    ["relay.floor", "relay.bench"],
    ["relay.discipline"],
    ["relay.names"],
    *([f"relay.{name}"] for name in CORE),
    ["go_extract"],
    ["replay"],
]
# The quick client loads the rest only when it has to.
QUICK_CLIENT = ("relay.__init__", "relay.__main__", "relay.cli.quick")
# What is slow to import and seldom needed, or exists on one system only.
DEFERRED = ("relay.agents.mcp", "inotify_simple")

MODULES = {
    ".".join(path.relative_to(REPOSITORY).with_suffix("").parts): ast.parse(path.read_bytes())
    for package in ("relay", "replay", "go_extract")
    for path in (REPOSITORY / package).rglob("*.py")
}


def imported(tree):
    """Every module that a piece of code imports, wherever the statement stands."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level
            for name in (f"{node.module}.{alias.name}" for alias in node.names):
                yield name if {name, f"{name}.__init__"} & MODULES.keys() else node.module


def ours(tree):
    names = (name if name in MODULES else f"{name}.__init__" for name in imported(tree))
    return {name for name in names if name in MODULES}


def layer(module):
    return next(
        (depth, name)
        for depth, row in enumerate(ROWS)
        for name in row
        if f"{module}.".startswith(f"{name}.")
    )


def test_imports_point_down():
    wrong = [
        (module, target)
        for module, tree in MODULES.items()
        for target in ours(tree)
        if layer(target) != layer(module) and layer(target)[0] <= layer(module)[0]
    ]
    assert wrong == []


def test_no_imports_go_in_a_circle():
    graph = {module: ours(tree) for module, tree in MODULES.items()}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(MODULES)


def test_only_the_quick_client_imports_late():
    late = [
        (module, name)
        for module, tree in MODULES.items()
        if module.startswith("relay.") and not module.startswith(QUICK_CLIENT)
        for node in tree.body
        if not isinstance(node, ast.Import | ast.ImportFrom)
        for name in imported(node)
        if not name.startswith(DEFERRED)
    ]
    assert late == []


ALONE = """
import json, os, pathlib, sys
import relay
from relay.base.query import Query
from relay.oracle.core import Core

assert pathlib.Path(relay.__file__).parents[1] == pathlib.Path.cwd()
def ask(op, **params):
    return core.call(Query.read(op, {"file": "checkout/checkout.go", **params}))
with Core(pathlib.Path(sys.argv[1]), os.environ) as core:
    print(json.dumps([
        ask("validate", edits=[{"old": "cart.Total", "new": "cart.Sum"}]).outcome,
        ask("type", at="cart.Total").display,
        [entry.name for entry in ask("complete", at="return cart.", prefix="To").entries],
        "cart" in [entry.name for entry in ask("scope").entries],
    ]))
"""


def test_the_core_alone_answers_all_four_queries(relay_env, shop, tmp_path):
    alone = tmp_path / "alone"
    shutil.copytree(REPOSITORY / "schemas", alone / "schemas")
    for name in CORE:
        shutil.copytree(REPOSITORY / "relay" / name, alone / "relay" / name)
    (alone / "relay/__init__.py").touch()
    command = [sys.executable, "-c", ALONE, shop]
    done = subprocess.run(command, cwd=alone, env=relay_env(shop), capture_output=True, text=True)
    assert done.stderr == ""
    signature = "func cart.Total(items []cart.Item) money.Cents"
    assert json.loads(done.stdout) == ["fail", signature, ["Total"], True]
