"""The player's output depends on what the client says, not on when its replies fall."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import replay
from replay._format.placeholders import Placeholders
from replay._play.events import Exit, Note, Send
from replay._play.player import Player
from replay._play.script import Script
from tests.replay import stories


def output(name, order, lags):
    """Send the recorded calls in `order`, and each reply as many calls late as `lags` says."""
    transcript, placeholders = (
        replay.read_transcript(stories.sample(name)),
        Placeholders("/work", {}),
    )
    said = [placeholders.reveal(e.body) for e in transcript.entries if e.sender == "client"]
    calls = order([message for message in said if "method" in message])
    replies = {message["id"]: message for message in said if "method" not in message}
    player, events, owed, lags = Player(Script(transcript, replay.Rules())), [], [], list(lags)
    while calls:
        may_lag = calls[0]["method"] not in ("shutdown", "exit") and lags and lags.pop()
        for event in player.receive(owed.pop(0) if owed and not may_lag else calls.pop(0)):
            if isinstance(event, Note):
                continue
            assert isinstance(event, Send | Exit), event.text
            events.append(event.message if isinstance(event, Send) else event.status)
            if isinstance(event, Send) and {"method", "id"} <= event.message.keys():
                owed.append(replies[event.message["id"]])
    return events


@pytest.mark.parametrize("name", ["break_and_fix", "hover_and_edit", "cancelled"])
@given(st.lists(st.booleans(), max_size=20))
def test_replies_at_any_point(name, lags):
    assert output(name, list, lags) == output(name, list, [])


@given(st.permutations(range(3, 9)), st.lists(st.booleans(), max_size=20))
def test_requests_in_any_order_get_their_own_answers(positions, lags):
    def shuffled(calls):
        return [*calls[:3], *(calls[at] for at in positions), *calls[9:]]

    def by_id(events):
        return {event["id"]: event for event in events[:-1] if "method" not in event}

    events = output("tour", shuffled, lags)
    assert events == output("tour", shuffled, [])
    assert by_id(events) == by_id(output("tour", list, []))
