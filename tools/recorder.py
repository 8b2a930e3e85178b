"""`tools/record`: run the scenarios on the real servers, and bring `transcripts/` up to date."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

import click
import pytest

import replay
from replay._format.revise import store
from tools import tape, toolchain

REPOSITORY = Path(__file__).parents[1]
_MORE_TRIES = 4
_MOST_BY_CHANCE = 10


def drift(fresh: Path, kept: Path, *, complete: bool) -> Iterator[tuple[Path, list[str]]]:
    """Each transcript that differs in meaning between two folders, with how.

    Where `fresh` is `complete`, a kept transcript that it lacks has lost its scenario.
    """
    recorded = _recordings(fresh)
    for name in sorted(recorded):
        if not (kept / name).is_file():
            yield name, ["it is new"]
            continue
        if differences := _differences(kept / name, fresh / name):
            yield name, differences
    if complete:
        for name in sorted(_recordings(kept) - recorded):
            yield name, ["no scenario records it"]


def lasting(drifted: Collection[Path], kept: Path, again: Callable[[set[Path]], Path]) -> set[Path]:
    """Those of the drifted transcripts that no further recording reproduces.

    gopls has races of its own, so a scenario can have more than one true recording. `again`
    records the given ones, and returns the folder that they are in.
    """
    left, known = set(drifted), _recordings(kept)
    for _ in range(_MORE_TRIES):
        doubtful = left & known
        if not 0 < len(doubtful) <= _MOST_BY_CHANCE:
            break
        fresh = again(doubtful)
        left -= {n for n in doubtful & _recordings(fresh) if not _differences(kept / n, fresh / n)}
    return left


def revised_tape(fresh: Path, kept: Path, *, complete: bool) -> str:
    """The text of a kept tape with the fresh answers. Where `fresh` is `complete`, no others stay.

    go reports the packages of one run in any order, so an answer with the same lines is the same.
    """

    def meaning(line: str) -> list[str]:
        return sorted(line.replace('": "', "\\n").split("\\n"))

    new, old = tape.lines_of(fresh), tape.lines_of(kept)
    for line in fresh.read_text(encoding="utf-8").split("\n") if new else ():
        if line and meaning(line) != meaning(new[json.loads(line)["digest"]]):
            raise click.ClickException(
                f"`{json.loads(line)['ask']}` got two answers; its digest in tools/tape.py "
                "must cover what they depend on"
            )
    lines = {} if complete else dict(old)
    for digest, line in new.items():
        is_same = digest in old and meaning(old[digest]) == meaning(line)
        lines[digest] = old[digest] if is_same else line
    return "".join(f"{line}\n" for line in sorted(lines.values()))


def _record(fresh: Path, *selection: str) -> dict[Path, str]:
    """Run tests under the recorder. Returns the test that made each transcript.

    A scenario builds the pinned tools that it finds missing.
    """
    makers = fresh.with_suffix(".makers")
    makers.write_bytes(b"")
    fresh.mkdir(exist_ok=True)
    command = [sys.executable, "-m", "pytest", "--backend=record"]
    command += [f"--transcripts={fresh}", f"--makers={makers}", *selection]
    env = {**os.environ, toolchain.ON_DEMAND: "1"}
    status = subprocess.run(command, cwd=REPOSITORY, env=env, check=False).returncode
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
        raise click.ClickException("a test failed, so nothing of this run was written")
    lines = (line.split("\t") for line in makers.read_text(encoding="utf-8").splitlines())
    return {Path(name): test for name, test in lines}


def _recordings(folder: Path) -> set[Path]:
    return {path.relative_to(folder) for path in folder.rglob("*.jsonl")}


def _differences(old: Path, new: Path) -> list[str]:
    try:
        return replay.diff_transcripts(old, new)
    except replay.ReplayError as error:
        return [str(error)]


@click.command()
@click.argument("names", nargs=-1)
@click.option("--check", is_flag=True, help="Write nothing; exit 1 if a recording has drifted.")
def main(names: tuple[str, ...], check: bool) -> None:
    """Record all scenarios, or those whose test or file name contains one of NAMES.

    A transcript that means the same as its new recording is left as it is, and so are the
    unchanged lines of the others.
    """
    if not names:  # side by side, scenarios would each build the same tool
        toolchain.install()
    kept = REPOSITORY / "transcripts"
    with tempfile.TemporaryDirectory() as folder:
        fresh = Path(folder, "first")
        selection = ["-n", "auto", *(["-k", " or ".join(names)] if names else [])]
        makers = _record(fresh, *selection)

        def again(transcripts: set[Path]) -> Path:
            other = Path(tempfile.mkdtemp(dir=folder))
            _record(other, *{makers[name] for name in transcripts})
            return other

        drifted = dict(drift(fresh, kept, complete=not names))
        repeatable = drifted.keys() & makers
        for name in repeatable - lasting(repeatable, kept, again):
            del drifted[name]
        for name, differences in drifted.items():
            click.echo("\n  ".join([f"transcripts/{name.as_posix()}:", *differences[:3]]))
            if check:
                continue
            if (fresh / name).is_file():
                store(fresh / name, kept / name)
            else:
                (kept / name).unlink()
        # The other tests come last, since some inject faults into the scenarios' transcripts.
        _record(fresh, "--others", *selection)
        if not any(fresh.iterdir()):
            raise click.ClickException("no test that has a recording has such a name")
        for name in (Path(f"{program}.tape") for program in tape.PROGRAMS):
            text = revised_tape(fresh / name, kept / name, complete=not names)
            if not (kept / name).exists() or text.encode() != (kept / name).read_bytes():
                click.echo(f"transcripts/{name}: other answers")
                drifted[name] = []
                if not check:
                    (kept / name).write_bytes(text.encode())
    if check and drifted:
        raise click.ClickException(f"{len(drifted)} transcripts have drifted; run tools/record")
    click.echo(f"{len(drifted)} transcripts changed" if drifted else "no drift")


if __name__ == "__main__":
    main()
