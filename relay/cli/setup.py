"""`relay setup`."""

import os
import shutil
import sys
import sysconfig
from pathlib import Path

import click

from relay.agents.hosts import files
from relay.agents.hosts.merge import HOSTS, Wish
from relay.base.errors import RelayError
from relay.cli import caller
from relay.cli.common import root_option

_OTHER_NAMES = {"claudecode": "claude", "code": "vscode", "copilot": "vscode"}


class _HostName(click.Choice[str]):
    def normalize_choice(self, choice: object, ctx: click.Context | None) -> str:
        name = "".join(filter(str.isalnum, str(choice).lower()))
        return _OTHER_NAMES.get(name, name)


@click.command()
@click.argument("host", type=_HostName(list(HOSTS), case_sensitive=False))
@click.option("--write", is_flag=True, help="Merge it into the project's files, keeping the rest.")
@click.option(
    "--block/--no-block",
    default=None,
    help="Have the hook refuse a write that breaks the code [default: as it is, else advise].",
)
@click.option("--program", metavar="PATH", help="How the host finds relay [default: this one].")
@root_option
def setup(host: str, write: bool, block: bool | None, program: str | None, root: Path) -> None:
    """Print or write a host's MCP and hook configuration.

    The hosts are Claude Code, Codex, Cursor and VS Code.

    \b
    Examples:
      relay setup claude --write
      relay setup codex --write --block
      relay setup vscode
    """
    user = caller.current()
    wish = Wish(program or _this_program(), insist=bool(program), block=block)
    merges = HOSTS[host].files
    if not write:
        user.say("\n".join(f"# {name}\n{merge('', wish)}" for name, merge in merges.items()))
        user.say("Nothing was written; --write merges this into those files.", err=True)
        return
    plans = {name: files.plan(root / name, merge, wish) for name, merge in merges.items()}
    for name, plan in plans.items():
        files.carry_out(plan)
        user.say(f"{plan.outcome} {name}")
    is_news = any(plan.outcome != "unchanged" for plan in plans.values())
    if is_news and not program and wish.program != "relay":
        user.say("New entries name relay by its path here; for a team, add --program relay.")
    user.say(f"{HOSTS[host].next_step} `relay doctor` checks the tools.")


def _this_program() -> str:
    """The bare name, which suits a file that a team shares, where a host is sure to find it."""
    beside = [Path(sys.argv[0]).parent, sysconfig.get_path("scripts")]
    own = shutil.which("relay", path=os.pathsep.join(map(str, beside)))
    found = shutil.which("relay")
    if own is None:
        raise RelayError("protocol", "relay is not installed as a program; name it with --program")
    if found and Path(found).samefile(own):
        # A virtual environment is on this shell's PATH, but not on a host's.
        is_activated = (Path(found).parent.parent / "pyvenv.cfg").exists()
        if not is_activated:
            return "relay"
    return str(Path(own).parent.resolve() / Path(own).name)
