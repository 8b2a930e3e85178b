"""`relay bench --session`, on the real toolchain."""

import json
import shlex
import subprocess
import sys

import pytest

from tests.support.scenarios import run_relay

# A relay that sees no change on disk.
BLIND = """import relay.go.tree, relay.__main__
relay.go.tree.Tree.poll = lambda _: {}
relay.__main__.main()"""


@pytest.fixture
def bench(relay_env, tmp_path):
    def run(*args):
        done = run_relay(relay_env(tmp_path), "bench", *args, "--report", tmp_path / "report.json")
        return done, json.loads((tmp_path / "report.json").read_bytes())

    return run


def test_a_warm_relay_agrees_with_go_under_both_watchers(bench):
    done, report = bench("--session", 80, "--seed", 4)
    assert (done.returncode, report["queries"]) == (0, 80), done.stdout
    assert all(outcomes["agree"] > 30 for outcomes in report["outcomes"].values())
    assert min(report["verdicts"]["pass"], report["verdicts"]["fail"]) > 10


def test_a_fault_is_found_and_shrunk_to_a_script_that_shows_it(bench, relay_env, tmp_path):
    against = shlex.join([sys.executable, "-c", BLIND])
    done, report = bench("--session", 8, "--seed", 2, "--against", against)
    fault = next(fault for fault in report["to_look_at"] if fault["script"])
    assert done.returncode == 1
    assert fault["script"] in done.stdout
    assert fault["script"].count("\nask ") <= 3
    env = relay_env(tmp_path, TMPDIR=str(tmp_path))
    answers = subprocess.check_output(["sh"], input=fault["script"], env=env, text=True)
    assert answers.splitlines()[-1].count(f'"verdict":"{fault["verdict"]}"') == 1
