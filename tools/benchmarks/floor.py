"""`relay floor --fast` beside the full floor, each as a new process after a new edit."""

import subprocess
from pathlib import Path

from tools import toolchain
from tools.benchmarks import workspaces
from tools.benchmarks.clients import RELAY, environment
from tools.benchmarks.edits import Subject
from tools.benchmarks.report import Row, at_most, timed

# Every package imports the first; one imports the second.
FILES = {"a seam": "internal/seams/parcel.go", "the core": "internal/booking/booking.go"}


def run(quick: bool) -> list[Row]:
    linters = ("staticcheck", "exhaustive")
    env = environment(**{f"GO_AI_NATIVE_{t.upper()}": str(toolchain.find(t)) for t in linters})
    env["GO_AI_NATIVE_DAEMON"] = "on"
    with workspaces.copy_of("examples/parcels") as root:
        _commit(root)
        try:
            return [_row(what, root, file, env, 1 if quick else 8) for what, file in FILES.items()]
        finally:
            subprocess.run([*RELAY, "stop", "--root", root], env=env, capture_output=True)


def _row(what: str, root: Path, file: str, env: dict[str, str], rounds: int) -> Row:
    subject = Subject.read(root, file)

    def floor(*flags: str) -> float:
        (root / file).write_text(subject.body_edit(), encoding="utf-8")
        argv = [*RELAY, "floor", "--quiet", *flags]
        return timed(lambda: subprocess.check_output(argv, cwd=root, env=env))

    pairs = [(floor("--fast"), floor()) for _ in range(1 + rounds)][1:]  # the first warms up
    (root / file).write_text(subject.text, encoding="utf-8")
    fast, whole = zip(*pairs, strict=True)
    return at_most(f"example, an edit in {what}: `floor --fast` / `floor`", fast, whole, 0.2)


def _commit(root: Path) -> None:
    git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.com"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "start", "--no-gpg-sign"]):
        subprocess.run([*git, *command], cwd=root, check=True)
