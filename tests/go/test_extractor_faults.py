"""go_extract is supervised like gopls. Faults are injected into a recording of the real one."""

import os

import pytest

import replay
from relay import RelayError
from tests.conftest import TRANSCRIPTS
from tests.support import tapes
from tests.support.scenarios import Agent, write_files

RECORDING = TRANSCRIPTS / "go_extract/story_of_a_lookup.jsonl"
FILES = {"go.mod": "module m\n\ngo 1.24\n", "a.go": "package m\n\nfunc F() {}\n"}


def display(agent):
    return agent.call("type", {"name": "F"})["display"]


def test_story_of_a_lookup(double, tmp_path):
    write_files(tmp_path, FILES)
    program = double("go_extract", tmp_path, lambda: tapes.real("go_extract"))
    agent = Agent(tmp_path, os.environ | {"GO_AI_NATIVE_EXTRACT": str(program)})
    with agent.oracle:
        assert display(agent) == "func F()"


@pytest.fixture
def troubled(tmp_path):
    agents = []

    def make(faults, **variables):
        write_files(tmp_path, FILES)
        shim = replay.write_shim(tmp_path / ".bin/extract", RECORDING, faults=faults)
        env = tapes.without_gopls() | {"GO_AI_NATIVE_EXTRACT": str(shim.path)} | variables
        agents.append(Agent(tmp_path, env))
        return agents[-1], shim

    yield make
    for agent in agents:
        agent.oracle.close()


@pytest.mark.parametrize("fault", ["crash@read", "truncate@read", "garbage@read"])
def test_a_request_that_meets_a_crash_is_sent_again(troubled, fault):
    agent, shim = troubled({1: [fault]})
    assert display(agent) == "func F()"
    assert (shim.launches(), shim.problems()) == (2, [])


@pytest.mark.parametrize(
    ("faults", "said"),
    [
        ({1: ["crash@read"], 2: ["crash@read"]}, "ended with status 2"),
        ({1: ["error@initialize"]}, "answered initialize with"),
        ({1: ["hang@read"]}, "did not answer within 2 s"),
    ],
)
def test_with_no_answer_the_verdict_is_unknown_and_nothing_is_lost(troubled, faults, said):
    agent, _ = troubled(faults, GO_AI_NATIVE_OP_TIMEOUT="2" if "within" in said else "30")
    result = agent.validate("a.go", "F()", "F(int)")
    assert result["verdict"] == "unknown" and said in result["skipped"][0]["reason"]
    assert display(agent) == "func F()"


def test_one_that_keeps_crashing_is_not_started_for_every_query(troubled, monkeypatch):
    monkeypatch.setattr("go_extract._client.time.monotonic", lambda: 1.0)
    agent, shim = troubled({0: ["crash@initialize"]})
    for _ in range(5):
        with pytest.raises(RelayError, match=r"oracle-crashed.*ended with status 2"):
            display(agent)
    assert shim.launches() == 6
