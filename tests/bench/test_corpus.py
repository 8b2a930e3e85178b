"""The corpus as a scenario: gopls's answers and the toolchain's are both live, or both recorded."""

import logging
import os
import re
import shutil
from pathlib import Path

import pytest

from relay.base.logs import log
from relay.bench import cases as running
from tests.bench.corpora import CASES, KINDS, of_kind
from tests.support.marks import on_linux, posix_only

MARKS = {
    "packages": posix_only("two of its names are one file on Windows"),
    "build-tags": on_linux,
}


@pytest.mark.parametrize("kind", [pytest.param(k, marks=MARKS.get(k, ())) for k in KINDS])
def test_corpus(kind, agent_at, tmp_path, caplog):
    module, cases = of_kind(kind)
    root = shutil.copytree(module, tmp_path.resolve() / "module")
    agent = agent_at(root, GO_AI_NATIVE_SETTLE_TIMEOUT="30")
    truths = list(running.truths(cases, root, os.environ | {"GOPROXY": "off"}))
    caplog.set_level(logging.DEBUG, log.name)
    faults = {}
    for case, truth in zip(cases, truths, strict=True):
        caplog.clear()
        entry = running.entry(case, truth, agent.verdict(case.params))
        if not entry["pass"]:
            faults[case.name] = entry["detail"]
        elif ("asking go, because" in caplog.text) != case.asks_go:
            faults[case.name] = f"asks_go should be {not case.asks_go}"
    assert faults == {}


def test_the_manual_lists_the_known_gaps_and_no_others():
    manual = (Path(__file__).parents[2] / "docs/differential.md").read_text("utf-8")
    section = manual.partition("## Known gaps")[2].partition("\n## ")[0]
    listed = dict(re.findall(r"(?m)^\| `([\w-]+)` \| `(\w+)` \|", section))
    assert listed == {case.name: case.gap for case in CASES if case.gap}
