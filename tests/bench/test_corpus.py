"""The corpus as a scenario: gopls's answers and the toolchain's are both live, or both recorded."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from relay.bench import cases as running
from relay.bench.truth import Truth
from relay.go.tool import run_go
from tests.bench.corpora import CASES, DEPOT, KINDS, of_kind
from tests.support.marks import on_linux, posix_only


@pytest.fixture
def truths(request):
    """`truths(kind, cases, root)`: what `go build` and `go vet` say of each case."""
    backend = request.config.getoption("--backend")

    def of(kind, cases, root):
        recording = request.config.getoption("--transcripts") / "go" / f"corpus-{kind}.json"
        if backend == "replay":
            recorded = json.loads(recording.read_bytes())
            assert list(recorded) == [case.name for case in cases], "run: tools/record test_corpus"
            return [Truth.from_json(truth) for truth in recorded.values()]
        env = os.environ | {"GOPROXY": "off"}
        found = list(running.truths(cases, root, env))
        if backend == "record":
            rows = (
                f"{json.dumps(case.name)}: {json.dumps(truth.to_json())}"
                for case, truth in zip(cases, found, strict=True)
            )
            text = "{\n" + ",\n".join(rows) + "\n}\n"
            goroot = run_go(["env", "GOROOT"], root, env).stdout.strip()
            recording.parent.mkdir(parents=True, exist_ok=True)
            recording.write_text(text.replace(goroot, "$GOROOT"), encoding="utf-8")
        return found

    return of


MARKS = {
    "packages": posix_only("two of its names are one file on Windows"),
    "build-tags": on_linux,
}


@pytest.mark.parametrize("kind", [pytest.param(k, marks=MARKS.get(k, ())) for k in KINDS])
def test_corpus(kind, truths, agent_at, extractor, tmp_path, request):
    module, cases = of_kind(kind)
    root = shutil.copytree(module, tmp_path.resolve() / "module")
    variables = {} if module == DEPOT else {"GO_AI_NATIVE_EXTRACT": str(extractor())}
    agent = agent_at(root, GO_AI_NATIVE_SETTLE_TIMEOUT="30", **variables)
    has_go = request.config.getoption("--backend") != "replay"
    faults = {}
    for case, truth in zip(cases, truths(kind, cases, root), strict=True):
        result = agent.verdict(case.params)
        lacked_go = any("there is no go" in skip.reason for skip in result.skipped)
        if not has_go and lacked_go != case.asks_go:
            faults[case.name] = f"asks_go should be {lacked_go}"
        elif lacked_go and result.outcome == "pass":
            faults[case.name] = "it passes without the go that it needs"
        elif not lacked_go and not (entry := running.entry(case, truth, result))["pass"]:
            faults[case.name] = entry["detail"]
    assert faults == {}


def test_the_manual_lists_the_known_gaps_and_no_others():
    manual = (Path(__file__).parents[2] / "docs/differential.md").read_text("utf-8")
    section = manual.partition("## Known gaps")[2].partition("\n## ")[0]
    listed = dict(re.findall(r"(?m)^\| `([\w-]+)` \| `(\w+)` \|", section))
    assert listed == {case.name: case.gap for case in CASES if case.gap}
