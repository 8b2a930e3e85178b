"""A file and a workspace ten times the size: does the relay slow down more than gopls does?"""

from pathlib import Path

import psutil

from tools.benchmarks import workspaces
from tools.benchmarks.clients import Bare, Relay, environment, resident_mb
from tools.benchmarks.edits import Subject
from tools.benchmarks.report import Row, at_most, p50, race

FILE = "mod/modfile/rule.go"
_FILLER = """
func filler{0}(words []string) (n int) {{
\tfor i, word := range words {{
\t\tif strings.HasPrefix(word, "{0}") {{
\t\t\tn += i
\t\t}}
\t}}
\treturn n
}}
"""

Times = dict[str, list[float]]


def run(quick: bool) -> list[Row]:
    rounds, factor = (3, 2) if quick else (40, 10)
    with workspaces.large() as root:
        subject = Subject.read(root, FILE)
        usual, _ = _measure(root, subject, rounds)
        count = subject.text.count("\n") * (factor - 1) // _FILLER.count("\n")
        filled = subject.text + "".join(map(_FILLER.format, range(count)))
        (root / FILE).write_text(filled, encoding="utf-8")
        long_file, _ = _measure(root, Subject(FILE, filled), rounds)
    with workspaces.large(copies=factor) as root:
        many_files, memory = _measure(root, subject, rounds)
    rows = [at_most("validate / bare client", usual["relay"], usual["bare"], None)]
    for name, grown in [("file", long_file), ("workspace", many_files)]:
        ours, base = (p50(grown[side]) / p50(usual[side]) for side in ("relay", "bare"))
        rows += [
            at_most(f"the same, {name} x{factor}", grown["relay"], grown["bare"], None),
            Row(
                f"growth with the {name} / gopls's own",
                f"{ours:.2f}x",
                f"{base:.2f}x",
                f"{ours / base:.2f}x",
                target="at most 1.15x",
                met=ours / base <= 1.15,
            ),
        ]
    name = f"peak memory of the relay and go_extract, workspace x{factor}"
    return [*rows, Row(name, f"{memory:.0f} MB", target="under 100 MB", met=memory < 100)]


def _measure(root: Path, subject: Subject, rounds: int) -> tuple[Times, float]:
    env = environment(GO_AI_NATIVE_READY_TIMEOUT="900", GO_AI_NATIVE_OP_TIMEOUT="900")
    with Relay(root, env) as relay:
        relay.expect("pass", file=FILE)  # fills gopls's cache on disk, so that only one pays for it
        with Bare(root, env) as bare:
            bare.sweep(FILE, subject.text)
            contestants = {
                "relay": lambda: relay.expect("pass", file=FILE, content=subject.body_edit()),
                "bare": lambda: bare.pull(FILE, subject.body_edit()),
            }
            return race(contestants, rounds), _peak_mb(relay.child.process.pid)


def _peak_mb(pid: int) -> float:
    """The sum of the relay's peak and go_extract's, whether or not they came at the same time."""
    children = psutil.Process(pid).children()
    (helper,) = (child for child in children if "go_extract" in child.exe())
    return resident_mb(pid, "VmHWM") + resident_mb(helper.pid, "VmHWM")
