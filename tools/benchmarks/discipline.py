"""What the discipline costs: added to a warm `validate`, and as `relay check` beside `go vet`."""

import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from relay.discipline.config import CONFIG_FILE
from tools.benchmarks import edits, workspaces
from tools.benchmarks.clients import RELAY, Relay, go
from tools.benchmarks.edits import Subject
from tools.benchmarks.report import Row, at_most, p50, spread, timed

EXAMPLE_FILES = (
    "internal/booking/booking.go",
    "internal/registry/registry.go",
    "internal/seams/parcel.go",
)
MOST_ADDED = 1.10
MOST_MEGABYTES = 300

# The relay's peak plus the extractor's, in kilobytes as Linux counts them.
_CHECK_AND_WEIGH = """import resource, sys
from relay.cli.main import cli
status = cli.main(["check"], standalone_mode=False)
print(sum(resource.getrusage(who).ru_maxrss
          for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)))
sys.exit(status)"""


def run(quick: bool) -> list[Row]:
    rounds = 3 if quick else 30
    with workspaces.copy_of("examples/parcels") as root:
        subjects = [Subject.read(root, file) for file in EXAMPLE_FILES]
        rows = [_enrichment("example", root, subjects, rounds)]
    with workspaces.large() as root:
        for verb in ("init", "freeze"):
            subprocess.run([*RELAY, verb], cwd=root, check=True, capture_output=True)
        rows.append(_enrichment("large", root, edits.sample(root, 2 if quick else 8), rounds))
        return rows + _check(root, quick)


def _enrichment(size: str, root: Path, subjects: Sequence[Subject], rounds: int) -> Row:
    """Two relays take the same kind of edit in turn; one's project has no conform.toml."""
    bare = shutil.copytree(root, root.with_name("bare"), ignore=shutil.ignore_patterns(CONFIG_FILE))
    with Relay(root) as enriched, Relay(bare) as plain:
        times = [_take_turns(subject, enriched, plain, rounds) for subject in subjects]
    ratio = p50([p50(ours) / p50(base) for ours, base in times])
    ours, base = ([time for pair in times for time in pair[side]] for side in (0, 1))
    name = f"{size}: warm validate with the discipline / without"
    target = f"at most {MOST_ADDED:.2f}x"
    return Row(name, spread(ours), spread(base), f"{ratio:.2f}x", target, ratio <= MOST_ADDED)


def _take_turns(
    subject: Subject, enriched: Relay, plain: Relay, rounds: int
) -> tuple[list[float], list[float]]:
    def validate(relay: Relay) -> None:
        result = relay.call("validate", file=subject.file, content=subject.body_edit())
        if result["verdict"] != "pass" or bool(result["facts"]) != (relay is enriched):
            raise RuntimeError(f"{subject.file}: {result}")

    pairs = [
        (timed(lambda: validate(enriched)), timed(lambda: validate(plain)))
        for _ in range(2 + rounds)
    ][2:]  # the first two warm up
    return [ours for ours, _ in pairs], [base for _, base in pairs]


def _check(root: Path, quick: bool) -> list[Row]:
    """`relay check` keeps no cache. go has the standard library cached, and not the module."""
    peaks = []

    def check() -> None:
        said = subprocess.check_output([sys.executable, "-c", _CHECK_AND_WEIGH], cwd=root)
        peaks.append(int(said.split()[-1]) / 1024)

    ours = [timed(check) for _ in range(1 if quick else 5)]
    packages = "./mod/semver" if quick else "./..."
    base = [timed(lambda: go(root, "vet", packages, succeeds=None))]
    peak, target = max(peaks), f"under {MOST_MEGABYTES} MB"
    return [
        at_most(
            f"large: `relay check` / cold `go vet {packages}`", ours, base, None if quick else 1
        ),
        Row(
            "large: peak memory of `relay check` with its extractor",
            f"{peak:.0f} MB",
            target=target,
            met=peak < MOST_MEGABYTES,
        ),
    ]
