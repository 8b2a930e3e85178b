"""A quick slice of `python -m tools.modules`: generated modules, a warm relay, and go."""

import sys
from random import Random

from tools.modules.edits import choose_edit
from tools.modules.generator import generate
from tools.modules.runner import Run
from tools.modules.spelling import spell_module
from tools.modules.tally import Count

ALWAYS_PASSES = """import sys
for _ in sys.stdin:
    print('{"ok": true, "result": {"verdict": "pass"}}', flush=True)"""


def test_a_warm_relay_gives_no_false_clean(tmp_path):
    run = Run(keep=tmp_path)
    run.play(seed=1, edits=60)

    total = run.tally.total
    report = f"{run.tally.table()}\nreproductions are in {tmp_path}"
    assert total[Count.FALSE_CLEAN] == 0, report
    assert total[Count.EDITS] == 60
    assert 15 < total[Count.REFUSED] < 45, report
    # A relay that passes nothing has no false clean either.
    assert total[Count.ERROR] == 0, report
    assert total[Count.FALSE_ALARM] + total[Count.UNKNOWN] < 6, report


def test_a_relay_that_passes_everything_is_caught(tmp_path):
    run = Run(relay=[sys.executable, "-c", ALWAYS_PASSES], keep=tmp_path)
    run.play(seed=1, edits=8)

    reproductions = list((tmp_path / "false-cleans").iterdir())
    assert len(reproductions) == run.tally.total[Count.FALSE_CLEAN]
    assert len(reproductions) >= run.tally.total[Count.REFUSED] > 0
    for folder in reproductions:
        assert (folder / "before/go.mod").is_file()
        assert (folder / "go.txt").read_text(encoding="utf-8") != "go accepts it\n"


def test_a_seed_decides_the_module_and_its_edits():
    def texts(seed):
        random = Random(seed)
        module = generate(random)
        return [spell_module(choose_edit(module, random).result) for _ in range(30)]

    assert texts(7) == texts(7)
    assert texts(7) != texts(8)
