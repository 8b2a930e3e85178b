"""`tools/bench`: run the named benchmarks, or all, and print their tables."""

import importlib
import pkgutil

import click

from tools import benchmarks
from tools.benchmarks.report import table


@click.command()
@click.argument("names", nargs=-1)
@click.option("--quick", is_flag=True, help="Fewer samples: shows that it runs, not how fast.")
def main(names: tuple[str, ...], quick: bool) -> None:
    """Run the benchmarks called NAMES, or all of them. Exits 1 if a target is missed."""
    modules = {
        found.name: importlib.import_module(f"{benchmarks.__name__}.{found.name}")
        for found in pkgutil.iter_modules(benchmarks.__path__)
        if not found.name.startswith("_")
    }
    known = [name for name, module in modules.items() if hasattr(module, "run")]
    if unknown := sorted(set(names) - set(known)):
        raise click.UsageError(f"no benchmark {unknown[0]}; there are: {', '.join(known)}")
    missed = False
    for name in names or known:
        rows = modules[name].run(quick)
        click.echo(f"\n## {name}\n\n{table(rows)}")
        missed |= any(row.met is False for row in rows)
    raise SystemExit(missed)


if __name__ == "__main__":
    main()
