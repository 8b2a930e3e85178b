"""Warm queries: the relay beside a bare LSP client, and beside writing the file and running go."""

import shutil
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from tools.benchmarks import edits, workspaces
from tools.benchmarks.clients import Bare, Relay, go, resident_mb
from tools.benchmarks.edits import Subject
from tools.benchmarks.report import Row, at_most, faster, p50, race, spread

SMALL = ("cart/cart.go", "checkout/checkout.go", "receipt/receipt.go", "stock/stock.go")

# contestant -> its samples, one list for each subject
Samples = dict[str, list[list[float]]]


def run(quick: bool) -> list[Row]:
    rounds = 3 if quick else 25
    with workspaces.copy_of("tests/fixtures/shop") as root:
        subjects = [Subject.read(root, file) for file in SMALL]
        rows = _workspace("small", root, subjects, {"cart/cart.go": "Total"}, rounds)
    with workspaces.large() as root:
        subjects = edits.sample(root, 3 if quick else 12)
        return rows + _workspace("large", root, subjects, edits.LARGE_SIGNATURES, rounds)


def _workspace(
    size: str, root: Path, subjects: Sequence[Subject], signatures: Mapping[str, str], rounds: int
) -> list[Row]:
    written = shutil.copytree(root, root.with_name("written"))
    go(written, "build", "./...")
    times: Samples = defaultdict(list)
    with Relay(root) as relay, Bare(root) as bare, Bare(root, tuned=False) as stock:
        for client in (bare, stock):  # let the passes that gopls starts by itself end
            client.sweep(subjects[0].file, subjects[0].text)
        for subject in subjects:
            measured = _queries(subject, relay, bare, stock, rounds)
            for name, samples in (measured | _toolchain(subject, written, rounds // 3 + 1)).items():
                times[name].append(samples)
        rows = [
            _over_packages(at_most, f"{size}: {name}", times[ours], times[base], limit)
            for name, ours, base, limit in [
                ("validate without impact / bare client", "local", "bare pull", 1.15),
                ("complete / bare client", "complete", "bare complete", 1.15),
                ("type / bare client", "type", "bare hover", 1.15),
                ("validate, defaults / bare client, gopls as it comes", "validate", "stock", None),
            ]
        ] + [
            _over_packages(faster, f"{size}: {name}", times["validate"], times[base], least)
            for name, base, least in [
                ("validate, body edit / write + build + vet", "build and vet", 10),
                ("validate, body edit / write + build", "build", None),
            ]
        ]
        for file, function in signatures.items():
            subject = Subject.read(root, file)
            for breaks in (True, False):
                each = _signature(subject, function, relay, bare, written, rounds // 5, breaks)
                name = f"{size}: `{function}`, callers {'broken' if breaks else 'intact'}"
                least = 15 if size == "large" else None
                rows += [
                    faster(f"{name} / write + `go build ./...`", each["relay"], each["go"], least),
                    at_most("the same / bare client", each["relay"], each["bare"], None),
                ]
        memory = resident_mb(relay.child.process.pid, "VmHWM")
    return [
        *rows,
        Row(f"{size}: relay's peak memory", f"{memory:.0f} MB", "", "", "under 80 MB", memory < 80),
    ]


def _queries(
    subject: Subject, relay: Relay, bare: Bare, stock: Bare, rounds: int
) -> dict[str, list[float]]:
    file, line = subject.file, subject.line

    def named() -> str:
        return subject.body_edit("_ = min({}, 1)")

    def ask(op: str, column: int) -> None:
        result = relay.call(op, file=file, content=named(), position=f"{line}:{column}")
        assert result.get("entries") or result.get("display"), result

    return race(
        {
            "local": lambda: relay.expect("pass", file=file, content=named(), impact=False),
            "bare pull": lambda: bare.pull(file, named()),
            "stock": lambda: stock.pull(file, named()),
            "validate": lambda: relay.expect("pass", file=file, content=named()),
            "bare complete": lambda: bare.ask("textDocument/completion", file, named(), line, 5),
            "complete": lambda: ask("complete", 5),
            "bare hover": lambda: bare.ask("textDocument/hover", file, named(), line, 6),
            "type": lambda: ask("type", 6),
        },
        rounds,
    )


def _toolchain(subject: Subject, root: Path, rounds: int) -> dict[str, list[float]]:
    def build() -> None:
        (root / subject.file).write_text(subject.body_edit(), encoding="utf-8")
        go(root, "build", "-o", "/dev/null", subject.package)

    times = race(
        {"build": build, "vet": lambda: go(root, "vet", subject.package, succeeds=None)}, rounds
    )
    (root / subject.file).write_text(subject.text, encoding="utf-8")
    both = [build + vet for build, vet in zip(times["build"], times["vet"], strict=True)]
    return {"build": times["build"], "build and vet": both}


def _signature(
    subject: Subject,
    function: str,
    relay: Relay,
    bare: Bare,
    written: Path,
    rounds: int,
    breaks: bool,
) -> dict[str, list[float]]:
    """go stops at the first packages that break, but rebuilds all dependents where none does."""
    file, edit = subject.file, subject.signature_edit if breaks else subject.compatible_edit

    def build() -> None:
        (written / file).write_text(edit(function), encoding="utf-8")
        go(written, "build", "./...", succeeds=not breaks)

    def validate() -> None:
        relay.expect("fail" if breaks else "pass", file=file, content=edit(function))

    contestants = {"relay": validate, "bare": lambda: bare.sweep(file, edit(function)), "go": build}
    times = race(contestants, max(1, rounds))
    (written / file).write_text(subject.text, encoding="utf-8")
    return times


def _over_packages(
    compare: Callable[[str, Sequence[float], Sequence[float], float | None], Row],
    name: str,
    ours: Sequence[Sequence[float]],
    base: Sequence[Sequence[float]],
    target: float | None,
) -> Row:
    """The ratio is the median of each package's own; the times are those of all samples."""
    ratio = p50([p50(a) / p50(b) for a, b in zip(ours, base, strict=True)])
    row = compare(name, [ratio], [1.0], target)
    pooled = [spread([time for times in side for time in times]) for side in (ours, base)]
    return Row(name, pooled[0], pooled[1], row.ratio, row.target, row.met)
