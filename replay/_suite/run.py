"""`replay run`: a test command, with its servers replayed or recorded."""

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from replay._format.files import absolute
from replay._format.shell import command_line
from replay._format.streams import say
from replay._play.shelf import plan
from replay._play.textdiff import listed
from replay._suite.command import execute
from replay._suite.doubles import Double, install_doubles, never_started
from replay._suite.prune import prunable, refuse_a_part
from replay._suite.report import tell, tell_files
from replay._suite.settings import Settings, read_settings, write_settings
from replay._suite.shared_parts import write_transcripts

_PRUNE = "after a whole run, --prune deletes them"


def run(
    command: Sequence[str],
    folder: Path,
    given: Settings,
    *,
    mode: str,
    strict: bool,
    keep_failed: bool,
    prune: bool,
    verbose: bool,
) -> int:
    """Return the command's status, or 1 if it passed and the replay did not."""
    if prune:
        refuse_a_part(command)
    folder, names = Path(absolute(folder)), list(given.servers)
    saved = read_settings(folder)
    settings = saved.merged(given)
    scratch = Path(tempfile.mkdtemp(prefix="replay-"))
    worth_a_look = False
    try:
        doubles = install_doubles(
            command, folder, scratch, settings, names, mode=mode, strict=strict, prune=prune
        )
        status, stopped = execute(command, scratch / "bin", settings.servers)
        tell(idle := never_started(doubles, names))
        doubles = [one for one in doubles if one.shim.launches()]
        fits = [_report(one, failed=status != 0, verbose=verbose) for one in doubles]
        passed = status == 0 and all(fits) and not (idle or stopped)
        if prune and not passed:
            say("the run failed, so nothing was pruned")
        for double, fit in zip(doubles, fits, strict=True):
            if not double.drafts:
                if passed:
                    _mind_the_unused(double, command, prune=prune)
            elif fit and not stopped and (status == 0 or keep_failed):
                _keep(double, command, mode, prune=prune and passed)
                only_this = {double.name: settings.servers[double.name]}  # another may be a typo
                saved = saved.merged(replace(given, servers=only_this))
                write_settings(folder, saved)
            else:
                worth_a_look = True
                show = command_line("replay", "show", double.drafts.parent)
                say(
                    f"{double.name}: the run failed, so {folder} is as it was (--keep-failed keeps "
                    f"such a run). To see it: {show}"
                )
        worth_a_look |= not all(fits)
        return status or int(not passed)
    finally:
        if not worth_a_look:
            shutil.rmtree(scratch, ignore_errors=True)


def _report(double: Double, *, failed: bool, verbose: bool) -> bool:
    """Say what went wrong on our side, or what may explain a `failed` command. True if nothing."""
    shim = double.shim
    problems = shim.problems()
    tell(shim.causes(), apart=True)
    if double.drafts:
        tell(shim.remarks())
        return not problems
    if failed and not problems and (awaited := shim.awaited()):
        head = "no mismatch, but these recordings still waited for the client:"
        tell(["\n".join([head, *listed(awaited)])])
    if failed or problems or verbose:
        tell([*shim.races(), *shim.remarks(), *shim.comparisons()[:1]])
        if shim.mismatches():
            say("`--record new` adds what is missing, and `--record all` records everything again")
        elif problems and shim.unused():
            say("if no test needs the unused ones any more, --prune deletes them")
        say(f"{double.name}: launches {shim.launches()}, mismatches {len(problems)}")
    return not problems


def _mind_the_unused(double: Double, command: Sequence[str], *, prune: bool) -> None:
    paths = double.shim.unused()
    unused = [card for card in double.old if Path(card.path) in paths]
    doomed = prunable(unused, double.shim.tests(), command) if prune else []
    if doomed:
        write_transcripts({}, [Path(card.path) for card in doomed], double.first)
    tell_files("deleted", [card.path for card in doomed])
    left = [card.path for card in unused if card not in doomed]
    tell_files("kept, as their modules did not run" if prune else f"unused ({_PRUNE})", left)


def _keep(double: Double, command: Sequence[str], mode: str, *, prune: bool) -> None:
    kept = plan(double.fresh(), double.old, double.first, mode=mode, whole=prune or None)
    doomed = prunable(kept.left, double.shim.tests(), command) if prune else []
    write_transcripts(kept.new, [*kept.stale, *(Path(card.path) for card in doomed)], double.first)
    launches, folder = double.shim.launches(), double.first.parent
    tell([f"{double.name}: launches {launches}, recorded {len(kept.new)} in {folder}"])
    tell_files("deleted", [card.path for card in doomed])
    left = [card.path for card in kept.left if card not in doomed]
    tell_files(f"not recorded again, and kept ({_PRUNE})", left)
    tell_files(
        "kept whole, since other tests may share their servers (after a whole run, --prune "
        "shortens them)",
        [card.path for card in kept.longer],
    )
