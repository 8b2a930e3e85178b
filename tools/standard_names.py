"""Writes the table of the standard library's names, from the API files of the Go on PATH.

Run as `python -m tools.standard_names` after a release of Go.
"""

import re
import subprocess
from collections import defaultdict
from pathlib import Path

TABLE = Path(__file__).parents[1] / "relay/names/standard.txt"
# What only some platforms have is left out, but for the one that most code is written for.
_FEATURE = re.compile(
    r"(?m)^pkg ([\w/]+)(?: \(linux-amd64[\w-]*\))?, (?:func|type|var|const) (\w+)"
)
_BUILT_IN = "Add Alignof Offsetof Pointer Sizeof Slice SliceData String StringData"


def names() -> dict[str, set[str]]:
    root = Path(subprocess.check_output(["go", "env", "GOROOT"], text=True).strip())
    found = defaultdict(set, {"unsafe": set(_BUILT_IN.split())})
    for file in (root / "api").glob("go1*.txt"):
        for path, name in _FEATURE.findall(file.read_text("utf-8")):
            found[path].add(name)
    return found


if __name__ == "__main__":
    lines = [" ".join([path, *sorted(exported)]) for path, exported in sorted(names().items())]
    header = "# Written by tools/standard_names.py: each package, then what it exports."
    TABLE.write_text("\n".join([header, *lines, ""]), encoding="utf-8")
