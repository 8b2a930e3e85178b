"""What `replay record` adds to a request: the same client on gopls, with and without it."""

import random
from collections.abc import Callable

import replay
from tools import toolchain
from tools.benchmarks import workspaces
from tools.benchmarks.clients import Bare, environment
from tools.benchmarks.edits import Subject
from tools.benchmarks.report import Row, at_most, timed


def run(quick: bool) -> list[Row]:
    rounds = 20 if quick else 300
    with workspaces.large() as root:
        subject = Subject.read(root, "mod/zip/zip.go")
        gopls = [str(toolchain.find("gopls"))]
        shim = replay.write_shim(root.with_name("gopls"), root.with_name("t.jsonl"), record=gopls)

        def pull(client: Bare) -> None:
            client.pull(subject.file, subject.body_edit())

        def hover(client: Bare) -> None:
            client.ask("textDocument/hover", subject.file, subject.text, subject.line - 1, 6)

        proxied_env = environment(GO_AI_NATIVE_GOPLS=str(shim.path))
        with Bare(root, proxied_env) as proxied, Bare(root) as direct:
            for client in (proxied, direct):  # let the passes that gopls starts by itself end
                client.sweep(subject.file, subject.text)
            return [
                at_most(
                    f"{name}, through `replay record` / direct",
                    *_race(action, proxied, direct, rounds),
                    limit,
                )
                for name, action, limit in [
                    ("edit + diagnostics of x/mod/zip", pull, 1.05),
                    ("cached hover, the cheapest request", hover, None),
                ]
            ]


def _race(
    action: Callable[[Bare], None], proxied: Bare, direct: Bare, rounds: int
) -> tuple[list[float], list[float]]:
    """In shuffled turns: in strict ones, a server's garbage collection always hits the other."""
    samples: dict[Bare, list[float]] = {proxied: [], direct: []}
    turns = [proxied, direct] * rounds
    random.Random(0).shuffle(turns)
    for client in [proxied, direct] * 3 + turns:
        samples[client].append(timed(lambda: action(client)))  # noqa: B023
    return samples[proxied][3:], samples[direct][3:]
