"""`replay run`: a test command, with doubles of its servers first on its PATH."""

import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from replay._format.errors import ReplayError
from replay._format.files import absolute
from replay._format.rules import Rules
from replay._format.shell import command_line
from replay._format.streams import say
from replay._format.transcript import in_launch_order
from replay._play.catalogue import Card
from replay._play.shelf import beside, cards_of, shelve
from replay._play.shim import Shim, install
from replay._play.textdiff import printable

_MOST_LISTED = 10


@dataclass(frozen=True)
class _Double:
    shim: Shim
    first: Path  # the transcript that a first launch gets
    old: list[Card]
    drafts: Path | None


def run(
    command: Sequence[str],
    folder: Path,
    servers: Sequence[str],
    *,
    mode: str,
    root: str | None,
    strict: bool,
    pace: str | None,
    keep_failed: bool,
    rules: Rules,
) -> int:
    """Return the command's status, or 1 if it passed and the replay did not."""
    folder, programs = Path(absolute(folder)), _programs(servers)
    cards = cards_of(sorted(folder.rglob("*.jsonl"), key=in_launch_order), rules)
    scratch = Path(tempfile.mkdtemp(prefix="replay-"))
    worth_a_look = False
    try:
        doubles = []
        for name, program in programs.items():
            first = folder / f"{name}.jsonl"
            old = [card for card in cards if _owner(card, list(programs)) == name]
            if not old and mode == "none":
                raise ReplayError(f"{folder} has no recording of {name}; run with --record once")
            drafts = scratch / "drafts" / first.name if mode in ("new", "all") or not old else None
            shim = install(
                scratch / "bin" / name,
                drafts or first,
                root=root,
                record=[program] if drafts else None,
                strict=strict,
                rules=rules,
                pace=pace,
                shared=old,
                on_path=True,
            )
            doubles.append(_Double(shim, first, old, drafts))
        status, stopped = _execute(command, scratch / "bin")
        good = not stopped and (status == 0 or keep_failed)
        verdicts = [_conclude(one, mode, rules, good=good) for one in doubles]
        passed = all(verdicts)
        launched = [one for one in doubles if one.shim.launches()]
        worth_a_look = any(not passed or (one.drafts and not good) for one in launched)
        return status or int(stopped or not passed)
    finally:
        if not worth_a_look:
            shutil.rmtree(scratch, ignore_errors=True)


def _programs(servers: Sequence[str]) -> dict[str, str]:
    """What to record under each name."""
    programs: dict[str, str] = {}
    for server in servers:
        name, _, program = server.partition("=")
        if Path(name).name != name or not name:
            raise ReplayError(f"--as {server}: give the name on PATH, as NAME or NAME=PROGRAM")
        if name in programs:
            raise ReplayError(f"--as {name} is given twice; give each server a name of its own")
        programs[name] = program or name
    return programs


def _owner(card: Card, names: list[str]) -> str | None:
    """The one server whose recording this is, and which may replace it.

    The file's name decides, else the recorded program. An imported log names none.
    """
    path = Path(card.path)
    program = card.command[:1] or (names if len(names) == 1 else [])
    hints = [path.stem, in_launch_order(path)[0].stem, *program]
    return next((hint for hint in hints if hint in names), None)


def _execute(command: Sequence[str], shims: Path) -> tuple[int, bool]:
    """The status as a shell gives it, and whether someone asked us to stop."""
    path = os.pathsep.join([str(shims), *os.get_exec_path()])
    program = shutil.which(command[0], path=path) or command[0]
    try:
        child = subprocess.Popen([program, *command[1:]], env={**os.environ, "PATH": path})
    except OSError as error:
        raise ReplayError(f"cannot run {command[0]}: {error.strerror}; check the command") from None
    signals = []

    def pass_on(number: int, _frame: object) -> None:
        signals.append(number)
        if number != signal.SIGINT or not os.isatty(0):  # a terminal tells the command itself
            child.terminate()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, pass_on)
    status = child.wait()
    return 128 - status if status < 0 else status, bool(signals)


def _conclude(double: _Double, mode: str, rules: Rules, *, good: bool) -> bool:
    """Keep what was recorded, and report. Return whether all is well on our side."""
    shim, name, launches = double.shim, double.first.stem, double.shim.launches()
    problems = shim.problems()
    if not launches:
        problems.append(f"the command never started {name} from PATH; check --as")
    _list(problems, "\n")
    _list(shim.notes())
    if not double.drafts:
        unused = [os.path.relpath(path) for path in shim.unused()]
        _list([f"unused: {path}" for path in unused])
        if shim.mismatches():
            say("`--record new` adds what is missing, and `--record all` records everything again")
        say(f"{name}: launches {launches}, mismatches {len(problems)}, unused {len(unused)}")
    elif good and not problems:
        drafts = beside(double.drafts)
        whole = len(drafts) >= len(double.old)
        kept = shelve(drafts, double.old, double.first, rules, mode=mode, whole=whole)
        say(f"{name}: launches {launches}, recorded {len(kept)} in {double.first.parent}")
    elif launches:
        say(
            f"{name}: the run failed, so {double.first.parent} is as it was (--keep-failed keeps "
            f"such a run). To see it: {command_line('replay', 'show', double.drafts.parent)}"
        )
    return not problems


def _list(texts: list[str], end: str = "") -> None:
    for text in texts[:_MOST_LISTED]:
        say(printable(text) + end)
    if len(texts) > _MOST_LISTED:
        say(f"and {len(texts) - _MOST_LISTED} more like these")
