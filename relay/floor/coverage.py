"""The coverage threshold, from Go's cover profiles. No I/O."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from relay.base.model import Finding
from relay.floor.results import Step
from relay.go import paths

_BLOCK = re.compile(r"(?m)^(.+):(\d+)\.(\d+),\S+ (\d+) (\d+)$")
_MOST_FILES_LISTED = 10


def judge(step: Step, profiles: Iterable[str], folders: Mapping[str, str], least: float) -> None:
    """`folders` maps the import path of each package to its folder."""
    sizes: dict[tuple[str, int, int], int] = {}
    run = set()
    # Every test binary lists every block; one that any of them ran is covered.
    for path, line, column, statements, count in (b for p in profiles for b in _BLOCK.findall(p)):
        file = paths.inside(
            folders.get(paths.folder_of(path), paths.folder_of(path)), paths.base_name(path)
        )
        sizes[file, int(line), int(column)] = int(statements)
        if int(count):
            run.add((file, int(line), int(column)))
    if not (total := sum(sizes.values())):
        step.errors.append("go test measured no statement; see the tests step")
        return
    missed = sorted(block for block, size in sizes.items() if size and block not in run)
    by_file: Counter[str] = Counter()
    for block in missed:
        by_file[block[0]] += sizes[block]
    covered = total - by_file.total()
    measured = f"the tests run {covered} of {total} statements ({1000 * covered // total / 10:g}%)"
    if 100 * covered >= least * total:
        step.notes.append(measured)
        return
    worst = by_file.most_common(_MOST_FILES_LISTED)
    first = {file: line for file, line, _ in reversed(missed)}
    step.violations.append(
        Finding(
            "coverage",
            worst[0][0],
            first[worst[0][0]],
            f"{measured}, under the threshold of {least:g}%",
            "code that no test runs can break unseen",
            "test the code from this line on, or delete it",
            detail="\n".join(f"{file}:{first[file]}: {count} not run" for file, count in worst),
        )
    )
