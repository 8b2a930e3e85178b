"""Small projects for the tests of the discipline."""

import json
import posixpath

from tests.support.scenarios import write_files

CELL = "cells/a/a.go"
DEVIATES = '//spec:deviates spec://p/D#x reason="agreed"\n'
LAYOUT = 'cells_dir = "cells"\nseams_pkg = "seams"\nregistry_pkg = "registry"\n'


def go(body):
    """A Go file whose body starts on line 2."""
    return f"package p\n{body}\n"


def make(root, files, top="", gate_cells=False):
    """Write a module with a conform.toml that lists its packages. Cells are exempt by default."""
    folders = sorted({posixpath.dirname(name) or "." for name in files if name.endswith(".go")})
    exempt = [f for f in folders if f.startswith("cells/") and not gate_cells]
    config = f"{top}\n[go]\n{LAYOUT}gated = {json.dumps([f for f in folders if f not in exempt])}\n"
    config += "".join(f'[[go.exempt]]\nunit = "{f}"\nreason = "small"\n' for f in exempt)
    for folder in ("cells", "seams", "registry"):
        (root / folder).mkdir(exist_ok=True)
    write_files(root, {"go.mod": "module m\n", "conform.toml": config, **files})


def report(conform, *args):
    result = conform("check", "--format", "json", *args)
    answer = json.loads(result.stdout)
    assert result.exit_code == {"pass": 0, "fail": 1, "unknown": 2}[answer["verdict"]]
    return answer


def statuses(answer):
    return [f"{f['file']}:{f['line']} {f['status']}" for f in answer["findings"]]
