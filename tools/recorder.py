"""`tools/record`: run the scenarios on the real servers, and bring `transcripts/` up to date."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import click

import replay

REPOSITORY = Path(__file__).parents[1]


def drift(fresh: Path, kept: Path, *, complete: bool) -> Iterator[tuple[Path, list[str]]]:
    """Each transcript that differs in meaning between two folders, with how.

    Where `fresh` is `complete`, a kept transcript that it lacks has lost its scenario.
    """
    recorded = {path.relative_to(fresh) for path in fresh.rglob("*.jsonl")}
    for name in sorted(recorded):
        if not (kept / name).is_file():
            yield name, ["it is new"]
            continue
        try:
            differences = replay.diff_transcripts(kept / name, fresh / name)
        except replay.ReplayError as error:
            differences = [str(error)]
        if differences:
            yield name, differences
    if complete:
        for name in sorted({path.relative_to(kept) for path in kept.rglob("*.jsonl")} - recorded):
            yield name, ["no scenario records it"]


@click.command()
@click.argument("names", nargs=-1)
@click.option("--check", is_flag=True, help="Write nothing; exit 1 if a recording has drifted.")
def main(names: tuple[str, ...], check: bool) -> None:
    """Record all scenarios, or those whose test or file name contains one of NAMES.

    A transcript that means the same as its new recording is left as it is.
    """
    kept = REPOSITORY / "transcripts"
    with tempfile.TemporaryDirectory() as folder:
        fresh = Path(folder)
        command = [sys.executable, "-m", "pytest", "-n", "auto", "--backend=record"]
        command += [f"--transcripts={fresh}", "-k", " or ".join(names)]
        if subprocess.run(command, cwd=REPOSITORY, check=False).returncode:
            raise click.ClickException("a scenario failed, or none has that name; nothing written")
        drifted = list(drift(fresh, kept, complete=not names))
        for name, differences in drifted:
            click.echo("\n  ".join([f"transcripts/{name.as_posix()}:", *differences[:3]]))
            if check:
                continue
            if (fresh / name).is_file():
                (kept / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(fresh / name, kept / name)
            else:
                (kept / name).unlink()
    if check and drifted:
        raise click.ClickException(f"{len(drifted)} transcripts have drifted; run tools/record")
    click.echo(f"{len(drifted)} transcripts changed" if drifted else "no drift")


if __name__ == "__main__":
    main()
