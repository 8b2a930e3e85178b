"""Agreement with `go build` and `go vet`, on seeded mutations of code from the Go installation."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from relay.bench import report
from relay.go.tool import run_go
from tools import toolchain
from tools.benchmarks.report import Row
from tools.benchmarks.workspaces import REPOSITORY

SEED = 2  # the relay was tuned on 1
MUTATIONS = 2000
# This measures answers, not time: go collects less garbage, and a busy machine causes no timeout.
_VARIABLES = {"GOGC": "800"} | {
    f"GO_AI_NATIVE_{budget}_TIMEOUT": "600" for budget in ("READY", "OP", "SETTLE", "CONFIRM")
}
_VENDORED = "cmd/vendor/golang.org/x/"
# Modules that are run side by side, as folders of GOROOT/src. These packages compile outside the
# standard library and are quick to build. The first two sets have tests; the others, chains of
# imports, generics and goroutines.
MODULES = {
    "containers": ["container/heap", "container/list", "container/ring", "go/build/constraint"],
    "formats": [
        *(f"encoding/{name}" for name in ("ascii85", "base32", "csv", "hex")),
        *(f"text/{name}" for name in ("scanner", "tabwriter")),
    ],
    "mod": [
        f"{_VENDORED}mod/{name}"
        for name in ("internal/lazyregexp", "semver", "module", "sumdb/dirhash", "sumdb/tlog")
    ],
    "tools": [
        *(f"{_VENDORED}sync/{name}" for name in ("errgroup", "semaphore")),
        *(f"{_VENDORED}tools/internal/{name}" for name in ("diff", "diff/lcs", "moreiters")),
    ],
}


@contextlib.contextmanager
def module_of(folders: Sequence[str]) -> Iterator[Path]:
    """Packages of the Go installation as one temporary module, importing each other's copies."""
    goroot = Path(run_go(["env", "GOROOT"], Path.cwd(), os.environ).stdout.strip())
    paths = {folder: folder.removeprefix("cmd/vendor/") for folder in folders}
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary).resolve()
        (root / "go.mod").write_text("module example.com/real\n\ngo 1.25\n", encoding="utf-8")
        for folder, path in paths.items():
            (root / path).mkdir(parents=True, exist_ok=True)
            for source in (goroot / "src" / folder).glob("*.go"):
                text = source.read_text("utf-8")
                for other in paths.values():
                    text = text.replace(f'\t"{other}"\n', f'\t"example.com/real/{other}"\n')
                if '\t"internal/' not in text or not source.name.endswith("_test.go"):
                    (root / path / source.name).write_text(text, encoding="utf-8")
        yield root


def run(quick: bool) -> list[Row]:
    """Also leaves each module's JSON report under target/differential/."""
    env = os.environ | {"GO_AI_NATIVE_GOPLS": str(toolchain.find("gopls"))} | _VARIABLES
    reports = REPOSITORY / "target" / "differential"
    shutil.rmtree(reports, ignore_errors=True)
    with contextlib.ExitStack() as stack:
        for name, folders in MODULES.items():
            root = stack.enter_context(module_of(folders))
            command = [sys.executable, "-m", "relay", "bench", "--confirm", f"--root={root}"]
            command += [f"--mutate={3 if quick else MUTATIONS // len(MODULES)}", f"--seed={SEED}"]
            command += [f"--report={reports / name}.json"]
            stack.enter_context(subprocess.Popen(command, env=env, stdout=sys.stderr))
    mutations = [
        entry
        for name in MODULES
        for entry in json.loads((reports / f"{name}.json").read_bytes())["mutations"]
    ]
    if len(mutations) < MUTATIONS and not quick:
        raise SystemExit(f"only {len(mutations)} mutations were judged; the cause is above")
    rows = []
    for mode, least in (("default", 0.999), ("confirm", 1.0)):
        counts = report.tally([entry[mode] for entry in mutations])
        outcomes, share = counts["outcomes"], counts["agreement"]
        measured = report.share(counts)
        missed = outcomes["false_clean"]
        rows += [
            Row(f"{mode}: agreement", measured, target=f"at least {least:.1%}", met=share >= least),
            Row(f"{mode}: false cleans", str(missed), target="none", met=not missed),
            Row(f"{mode}: unknown", str(outcomes["unknown"])),
        ]
        rows += (
            Row(f"{mode}: go says {said}, the relay {answered}", str(count))
            for said, cells in counts["matrix"].items()
            for answered, count in cells.items()
            if count
        )
    return rows
