"""`relay doctor`."""

import dataclasses
import os
from pathlib import Path

import click

from relay.agents import frames
from relay.agents.doctor import examine
from relay.agents.recording import recorded
from relay.cli import caller
from relay.cli.common import root_option, session_options, text_or_json_option
from relay.discipline.output import plain


@click.command()
@root_option
@session_options
@text_or_json_option
def doctor(root: Path, as_text: bool) -> None:
    """Check the tools and the project, and say how to repair them.

    It looks at go, gopls, the channel of diagnostics, the workspace, the extractor, the policy, the
    floor's tools, the resident relay and the hosts' configuration. Exits 1 if any of them fails.

    \b
    Example:
      relay doctor --root ~/src/shop
    """
    user = caller.current()
    checks = []
    with recorded(os.environ) as env:
        for check in examine(root, env):
            checks.append(check)
            if as_text:
                detail = plain(check.detail).replace("\n", "\n" + " " * 17)
                user.say(f"{check.state:<5} {check.name:<10} {detail}")
    healthy = all(check.state != "fail" for check in checks)
    if not as_text:
        listed = list(map(dataclasses.asdict, checks))
        user.write(frames.encode({"ok": healthy, "checks": listed}), False)
    raise SystemExit(0 if healthy else 1)
