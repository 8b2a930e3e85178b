"""The log in which go has a test program note the files and variables that it uses."""

import os
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Accesses:
    opened: set[Path] = field(default_factory=set)
    looked_at: set[Path] = field(default_factory=set)
    variables: set[str] = field(default_factory=set)
    # Those that it has started, as far as their files are still there.
    programs: set[Path] = field(default_factory=set)


def read(log: Path, here: Path) -> Accesses:
    """`here` is the folder in which the test program began.

    The start of a program is logged as the opening of its file, and then a look at the folder in
    which it is to run, if it is given one.
    """
    found, elsewhere, last_opened = Accesses(), set[Path](), ""
    for line in os.fsdecode(log.read_bytes()).split("\n"):
        verb, _, name = line.partition(" ")
        if verb == "chdir":
            here = Path(name)
        elif verb == "getenv":
            found.variables.add(name)
        elif verb == "open":
            found.opened.add(here / name)
        elif verb == "stat":
            found.looked_at.add(here / name)
            if last_opened:
                elsewhere.add(here / name / last_opened)
        last_opened = name if verb == "open" else ""
    found.programs = {p for p in found.opened | elsewhere if os.access(p, os.X_OK) and p.is_file()}
    return found
