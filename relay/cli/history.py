"""`relay bench --history`: the hook's own code, given to the replay of commits."""

import contextlib
import functools
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import click

from relay.agents.hook.answer import answer
from relay.agents.hook.events import Event
from relay.agents.resident.jobs import RequestContext
from relay.agents.resident.session import SharedSession
from relay.agents.turn.machine import HookOptions
from relay.agents.usage import log
from relay.base.schema import Json
from relay.base.settings import WORK_AHEAD
from relay.bench import history


def replay(root: Path, env: Mapping[str, str], count: int, seed: int) -> Iterator[Json]:
    entries = history.run(root, env, count, seed, functools.partial(_hook_in, env))
    for number, entry in enumerate(entries, 1):
        yield entry
        kinds = sorted({message["kind"] for message in entry["messages"]})
        click.echo(f"{number} {entry['commit'][:10]} {' '.join(kinds)}", err=True)


@contextlib.contextmanager
def _hook_in(env: Mapping[str, str], root: Path) -> Iterator[history.Hook]:
    """As in a resident relay whose gopls is warm before the first write."""
    with tempfile.TemporaryDirectory() as own, contextlib.closing(SharedSession(root)) as session:
        env = {**env, "XDG_RUNTIME_DIR": own, log.SWITCH: "off", WORK_AHEAD: "off"}
        env.setdefault("GO_AI_NATIVE_STOP_TIMEOUT", "3600")  # it judges answers, not their speed
        context = RequestContext(
            session, env, later=lambda job: job.run(RequestContext(session, env))
        )

        def hook(fields: Json) -> history.Heard:
            event, options = Event(fields, str(root)), HookOptions(root=str(root))
            found = answer(event, options, lambda _, job: job.run(context), env)
            shown = [d for each in found.reports for d in each.problems]
            return history.Heard([(r.kind, r.text) for r in found.reports], shown, found.refuses)

        yield hook
