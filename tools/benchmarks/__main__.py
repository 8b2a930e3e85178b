"""`tools/bench`: run the named benchmarks, or all, and print their tables."""

import importlib
import pkgutil
from pathlib import Path

import click

from tools import benchmarks
from tools.benchmarks.report import table

_ON_CHECKOUTS = ("hunks", "repositories", "stops", "tests", "worktrees")


@click.command()
@click.argument("names", nargs=-1)
@click.option("--quick", is_flag=True, help="Fewer samples: shows that it runs, not how fast.")
@click.option(
    "--repository",
    "checkouts",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="A git checkout of a Go project, for the benchmarks that need one. Repeatable.",
)
@click.option(
    "--commits",
    type=click.IntRange(1),
    default=20,
    show_default=True,
    help="How many of each project's newest commits `hunks`, `stops` and `tests` replay.",
)
@click.option("--faults", type=click.IntRange(0), default=25, help="How many `tests` seeds.")
@click.option("--seed", default=1, help="For those faults.")
def main(
    names: tuple[str, ...],
    quick: bool,
    checkouts: tuple[Path, ...],
    commits: int,
    faults: int,
    seed: int,
) -> None:
    """Run the benchmarks called NAMES, or all that have what they need. Exits 1 if a target is
    missed."""
    modules = {
        found.name: importlib.import_module(f"{benchmarks.__name__}.{found.name}")
        for found in pkgutil.iter_modules(benchmarks.__path__)
        if not found.name.startswith("_")
    }
    known = [name for name, module in modules.items() if hasattr(module, "run")]
    if unknown := sorted(set(names) - set(known)):
        raise click.UsageError(f"no benchmark {unknown[0]}; there are: {', '.join(known)}")
    if not checkouts and (needy := [name for name in names if name in _ON_CHECKOUTS]):
        raise click.UsageError(f"`{needy[0]}` runs on real projects; give --repository PATH")
    missed = False
    for name in names or [name for name in known if checkouts or name not in _ON_CHECKOUTS]:
        options = {"count": commits} if name in ("hunks", "stops", "tests") else {}
        options |= {"faults": faults, "seed": seed} if name == "tests" else {}
        rows = modules[name].run(quick, *(checkouts if name in _ON_CHECKOUTS else ()), **options)
        click.echo(f"\n## {name}\n\n{table(rows)}")
        missed |= any(row.met is False for row in rows)
    raise SystemExit(missed)


if __name__ == "__main__":
    main()
