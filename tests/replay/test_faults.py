import pytest

import replay
from replay._play.events import Send, Sleep
from replay._play.faults import Fault, Saboteur
from replay.framing import FramingError
from tests.replay.stories import ON_COUNT, ON_GREETING, run_replay, sample


@pytest.fixture
def faulty(serve):
    def start(spec):
        editor = serve("hover_and_edit", "--fault", spec).begin()
        editor.open()
        return editor

    return start


def test_crash_at_the_second_hover(faulty):
    editor = faulty("crash@textDocument/hover#2")
    assert "hello" in editor.hover_text()
    with pytest.raises(EOFError, match="injected crash"):
        editor.hover()
    assert editor.process.wait() == 2


def test_crash_at_a_message_number(serve):
    with pytest.raises(EOFError, match=r"injected crash \(crash@1\)"):
        serve("tour", "--fault", "crash@1").initialize()


def test_hang_answers_nothing_more(faulty):
    editor = faulty("hang@textDocument/hover")
    editor.start("textDocument/hover", editor.at(ON_GREETING))
    editor.start("shutdown")
    rest, _ = editor.process.communicate()
    assert b'"id"' not in rest


def test_delay_comes_before_the_answer():
    answer = Send({"id": 1, "result": None})
    sleep, sent = Saboteur(["delay=2.5@a"]).receive({"id": 1, "method": "a"}, lambda _: [answer])
    assert (type(sleep), sleep.seconds, sent.message) == (Sleep, 2.5, answer.message)


@pytest.mark.parametrize(
    ("kind", "reason"), [("truncate", "inside a frame"), ("garbage", "header")]
)
def test_a_broken_frame(faulty, kind, reason):
    with pytest.raises(FramingError, match=reason):
        faulty(f"{kind}@textDocument/hover").hover()


def test_error_spoils_one_answer(faulty):
    editor = faulty("error@textDocument/hover")
    assert editor.hover()["error"]["code"] == -32603
    assert "hello" in editor.hover_text()
    assert editor.end() == (0, "")


def test_late_comes_after_the_cancellation_and_before_the_next_answer(faulty):
    editor = faulty("late@textDocument/hover")
    first = editor.start("textDocument/hover", editor.at(ON_GREETING))
    editor.notify("$/cancelRequest", {"id": first})
    second = editor.hover(ON_COUNT)
    answers = [message for message in editor.received if "result" in message]
    assert [answer["id"] for answer in answers[-2:]] == [first, second["id"]]


def test_late_never_comes_without_another_request(faulty):
    editor = faulty("late@textDocument/hover")
    editor.start("textDocument/hover", editor.at(ON_GREETING))
    assert b'"result"' not in editor.process.communicate()[0]


def test_a_fault_that_needs_a_request_says_so(faulty):
    assert "needs a request" in faulty("error@textDocument/didOpen").end()[1]


@pytest.mark.parametrize(
    "spec",
    ["crash", "melt@1", "crash@0", "crash@a#x", "crash@#2", "delay@1", "delay=nan@1", "hang=1@1"],
)
def test_a_bad_spec_shows_the_form(spec):
    with pytest.raises(replay.ReplayError, match="write KIND@METHOD"):
        Fault(spec)


def test_a_fault_that_could_never_strike_is_refused(shim_for):
    with pytest.raises(replay.ReplayError, match=r"never sends hover; .* textDocument/hover"):
        shim_for("tour", faults=["crash@hover"])
    done = run_replay("serve", sample("tour"), "--fault", "crash@hover")
    assert done.returncode == 2 and "never sends hover" in done.stderr


@pytest.mark.parametrize("faults", ["error@1", ["error@1"], {1: "error@1"}, {0: ["error@1"]}])
def test_faults_in_each_spelling(connect, shim_for, faults):
    assert (
        "injected" in connect(shim_for("tour", faults=faults).path).initialize()["error"]["message"]
    )
