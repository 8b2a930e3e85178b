"""The bytes of an answer, beside those of grep and of `gopls mcp`."""

import contextlib
import itertools
import random
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import cast

import orjson

from relay.base.children import Child
from relay.base.errors import RelayError
from relay.base.model import Result, Verdict
from relay.base.query import Query, Write
from relay.base.schema import Json
from relay.go import tool
from relay.go.text import line_at
from relay.gopls.locate import RECIPE, find_gopls
from relay.names.packages import Found, PackageFinder
from relay.names.symbols import is_exported
from relay.oracle.core import Core

Render = Callable[[Result], str]
_SAMPLES, _FEWEST_CALLERS, _ALL = 5, 10, 100_000


def callers(core: Core, packages: PackageFinder, render: Render, seed: int) -> Iterator[Json]:
    """A new first parameter for functions that many places call."""
    texts = map(packages.text, packages.index.headers())
    calls = Counter(name for text in texts for name in re.findall(r"(\w+)\(", text))
    functions = [f for f in _exported(packages) if f.symbol.type_text.startswith("func(")]
    functions = [f for f in functions if calls[f.symbol.name] > _FEWEST_CALLERS]
    random.Random(seed).shuffle(functions)

    def measure(found: Found) -> Json | None:
        at = found.text.index("(", found.symbol.start) + 1
        write = Write(found.file, f"{found.text[:at]}added struct{{}}, {found.text[at:]}")
        verdict = cast(Verdict, core.call(Query("validate", (write,), most=_ALL)))
        places = {(d.file, d.start.line) for d in verdict.problems}
        grep = "".join(f"{f}:{n}:{line_at(packages.text(f), n)}\n" for f, n in places)
        if len(places) < _FEWEST_CALLERS:
            return None
        return _entry("callers / `grep -n`", found.symbol.name, render(verdict), grep)

    yield from itertools.islice(filter(None, map(measure, functions[: 4 * _SAMPLES])), _SAMPLES)


def lookups(core: Core, packages: PackageFinder, render: Render, seed: int) -> Iterator[Json]:
    """gopls gives a declaration and its docs only with the rest of its package's API."""
    found = _exported(packages)
    with _gopls_mcp(packages) as peer:
        for each in random.Random(seed).sample(found, min(len(found), _SAMPLES)):
            path = each.package.path
            theirs = peer("go_package_api", {"packagePaths": [path]})
            name = f"{path}.{each.symbol.name}"
            for kind, query in {
                "a declaration / `gopls mcp`": Query("type", (Write("."),), name=name),
                "a package / `gopls mcp`": Query("complete", (Write("."),), name=path, most=_ALL),
            }.items():
                yield _entry(kind, query.name, render(core.call(query)), theirs)


def _exported(packages: PackageFinder) -> list[Found]:
    found = (each for package in packages.own for each in package.declared())
    return [each for each in found if is_exported(each.symbol.name) and not each.symbol.owner]


def _entry(kind: str, name: str, ours: str, theirs: str) -> Json:
    return {"kind": kind, "name": name, "ours": len(ours.encode()), "theirs": len(theirs.encode())}


@contextlib.contextmanager
def _gopls_mcp(packages: PackageFinder) -> Iterator[Callable[[str, Json], str]]:
    env, ids = packages.tree.env, itertools.count(1)
    argv = [str(find_gopls(env)), "mcp"]
    with Child(argv, cwd=packages.tree.paths.root, env=tool.go_env(env)) as child:
        pipe, answers = child.process.stdin, child.process.stdout

        def send(method: str, **fields: object) -> None:
            assert pipe
            pipe.write(orjson.dumps({"jsonrpc": "2.0", "method": method, **fields}) + b"\n")
            pipe.flush()

        def request(method: str, params: Json) -> Json:
            send(method, id=next(ids), params=params)
            replies = (m for m in map(orjson.loads, answers or ()) if "result" in m or "error" in m)
            if not (result := next(replies, Json()).get("result")):
                raise RelayError("gopls-missing", f"`gopls mcp` refused {method}; run: {RECIPE}")
            return cast(Json, result)

        def call(name: str, arguments: Json) -> str:
            result = request("tools/call", {"name": name, "arguments": arguments})
            return "\n".join(part["text"] for part in result["content"])

        client = {"name": "bench", "version": "1"}
        request(
            "initialize",
            {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client},
        )
        send("notifications/initialized")
        yield call
