"""The hook and a one-shot on a warm resident relay, as whole processes; then eight at once."""

import json
import secrets
import shutil
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.benchmarks import edits, workspaces
from tools.benchmarks.clients import go
from tools.benchmarks.edits import Subject
from tools.benchmarks.report import Row, at_most, p50, race, spread, timed
from tools.benchmarks.shell import Shell, shell_in

TARGET = 0.33
CLIENTS = 8


def run(quick: bool) -> list[Row]:
    with workspaces.large() as root, shell_in(root) as shell:
        subjects = edits.sample(root, 2 if quick else 8)
        written = shutil.copytree(root, root.with_name("written"))
        races = [_race(shell, subject, written, 2 if quick else 7) for subject in subjects]
        return [
            _row("warm hook, whole process", "hook", races, TARGET),
            _row("warm one-shot, whole process", "one-shot", races, TARGET),
            _row("hook on a file that is not Go", "other file", races, None),
            _alone(shell, subjects[0], 1 if quick else 5),
            _crowd(shell, subjects[:2], 2 if quick else 15),
        ]


def _race(shell: Shell, subject: Subject, written: Path, rounds: int) -> dict[str, list[float]]:
    def toolchain() -> None:
        (written / subject.file).write_text(subject.body_edit(), encoding="utf-8")
        go(written, "build", "-o", "/dev/null", subject.package)
        go(written, "vet", subject.package, succeeds=None)

    def hook(file: str) -> None:
        if said := shell.hook(file, subject.body_edit()):
            raise RuntimeError(f"{file}: the hook objects to a clean edit: {said}")

    times = race(
        {
            "hook": lambda: hook(subject.file),
            "one-shot": lambda: _expect_pass(shell, subject),
            "other file": lambda: hook("NOTES.md"),
            "toolchain": toolchain,
        },
        rounds,
    )
    (written / subject.file).write_text(subject.text, encoding="utf-8")
    return times


def _expect_pass(shell: Shell, subject: Subject, *flags: str) -> None:
    said = shell.validate(subject.file, subject.body_edit(), *flags)
    if json.loads(said).get("verdict") != "pass":
        raise RuntimeError(f"{subject.file}: expected pass, got {said}")


def _row(
    name: str, key: str, races: Sequence[Mapping[str, Sequence[float]]], limit: float | None
) -> Row:
    """The ratio is the median of each package's own; the times are those of all samples."""
    ratios = [p50(times[key]) / p50(times["toolchain"]) for times in races]
    judged = at_most(name, ratios, [1.0], limit)
    ours, base = (spread([t for times in races for t in times[k]]) for k in (key, "toolchain"))
    ratio = f"{judged.ratio} ({min(ratios):.2f} to {max(ratios):.2f} by package)"
    return Row(f"{name} / write + build + vet", ours, base, ratio, judged.target, judged.met)


def _alone(shell: Shell, subject: Subject, rounds: int) -> Row:
    warm = race({"warm": lambda: _expect_pass(shell, subject)}, rounds)["warm"]
    alone = [timed(lambda: _expect_pass(shell, subject, "--no-daemon")) for _ in range(rounds)]
    return at_most("warm one-shot / one with `--no-daemon`", warm, alone, None)


def _crowd(shell: Shell, subjects: Sequence[Subject], turns: int) -> Row:
    """Clients share files, and each edit has an error of its own. No answer may name another's."""
    mark = f"client{secrets.token_hex(4)}"

    def client(number: int) -> int:
        subject, wrong = subjects[number // 2 % len(subjects)], 0
        ask = shell.hook if number % 2 else shell.validate
        for turn in range(turns):
            name = f"{mark}_{number}_{turn}_"
            said = ask(subject.file, subject.body_edit(f"_ = {name}"))
            wrong += f"undefined: {name}" not in said or said.count(mark) != said.count(name)
        return wrong

    before, calls = shell.queries(), CLIENTS * turns
    with ThreadPoolExecutor(CLIENTS) as pool:
        crossed = sum(pool.map(client, range(CLIENTS)))
    served = shell.queries() - before
    return Row(
        f"{CLIENTS} clients at once",
        f"{crossed} crossed of {calls} answers, {served} from one resident relay",
        target="none crossed",
        met=not crossed and served == calls,
    )
