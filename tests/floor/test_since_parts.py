"""The parts of `--since` that need no tool. tests/live/floor has the whole."""

import itertools
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from relay.base.model import Finding
from relay.floor import age, api, gate, policy, waivers
from relay.floor.results import Step

CONFIG = 'max_file_lines = 300\n[go]\ncells_dir = "cells"\ngated = ["a"]\n'


def known(status):
    return json.dumps({"entries": [{"test": "p::TestA", "status": status}]})


@pytest.mark.parametrize(
    ("file", "then", "now", "said"),
    [
        ("conform.toml", CONFIG, f"# a comment\n{CONFIG}".replace("\n", "\r\n"), None),
        ("conform.toml", CONFIG, CONFIG.replace("300", "200").replace('"a"', '"a", "b"'), None),
        ("conform.toml", None, CONFIG, None),
        ("conform.toml", CONFIG, CONFIG.replace("300", "301"), "raises max_file_lines to 301"),
        ("conform.toml", CONFIG, CONFIG.replace('"cells"', '"x"'), "changes cells_dir"),
        ("conform.toml", CONFIG, CONFIG + 'skip_dirs = ["a"]', "adds a to skip_dirs"),
        ("conform.toml", CONFIG, CONFIG + 'roots = ["a"]', "takes . out of roots"),
        ("conform.toml", CONFIG, "[", "makes it unreadable"),
        ("specmap.toml", "", 'exempt = ["a"]', "adds a to exempt"),
        ("specmap.toml", "", None, "deletes it"),
        (api.PIN_FILE, None, "", None),
        (gate.BASELINE_FILE, known("flaky"), known("passing"), None),
        (gate.BASELINE_FILE, known("flaky"), None, None),
        (gate.BASELINE_FILE, known("passing"), known("flaky"), "records p::TestA as flaky"),
    ],
)
def test_only_a_looser_policy_is_a_violation(file, then, now, said):
    found = [how.partition(" (")[0] for how in policy.loosenings(file, then, now)]
    assert found == ([said] if said else [])


@pytest.mark.parametrize(
    ("pattern", "covers"),
    [
        ("skip", True),
        ("skip:a", True),
        ("skip:a/b_test.go", True),
        ("skip:*_test.go", True),
        ("skip:a/b", False),
        ("stub", False),
        ("skip:", False),
    ],
)
def test_what_an_acceptance_covers(pattern, covers):
    other = Finding("vet/printf", "a/b_test.go", 1, "problem", "why", "fix")
    step = Step("waivers", [waivers.violation("skip", "a/b_test.go", 1, "a new skip"), other])
    assert waivers.accept([step], [pattern]) == ([] if covers else [pattern])
    assert len(step.accepted) == covers and step.violations[-1] == other


def split(now, then, reader):
    """The places of the new, where each line that calls bad() is a violation."""

    def step(files):
        found = [
            Finding("lint", file, number, "bad is called", "why", "fix")
            for file, text in files.items()
            for number, line in enumerate(text.split("\n"), 1)
            if "bad(" in line
        ]
        return Step("lint", found)

    def in_package(files):
        return lambda file: f"package p; {files.get(file, '')}"

    age.split(current := step(now), step(then), in_package(now), in_package(then), reader)
    return [found.place for found in current.violations]


def function(name, *lines):
    return "\n".join([f"func {name}() {{", *lines, "}\n"])


@pytest.mark.parametrize(
    ("now", "new"),
    [
        ({"a.go": "\n\n" + function("A", "\tbad(1)")}, []),
        ({"a.go": function("Renamed", "bad(1)")}, []),
        ({"b.go": function("A", "bad(1)")}, []),
        ({"a.go": function("A", "bad(2)")}, []),
        ({"a.go": function("B", "bad(1)") + function("A", "bad(1)")}, ["a.go:2"]),
        ({"a.go": function("A", "bad(2)", "bad(1)")}, ["a.go:2"]),
        ({"a.go": function("A") + function("B", "bad(2)")}, ["a.go:4"]),
    ],
)
def test_a_violation_stays_old_through_an_edit_and_pays_for_no_other(now, new, reader):
    assert split(now, {"a.go": function("A", "bad(1)")}, reader) == new


@pytest.mark.parametrize("said", ["{}-{} lines are duplicate of `a.go:{}-{}`", "see a.go:{}:{}"])
def test_the_lines_that_a_message_names_may_move(said, reader):
    now, then = (
        Step("lint", [Finding("lint", "a.go", 1, said.format(*range(n, n + 4)), "why", "fix")])
        for n in (10, 20)
    )
    age.split(now, then, {}.get, {}.get, reader)
    assert (now.violations, len(now.old)) == ([], 1)


_CALLS = ["bad(1)", "bad(2)", "good()"]
_BODIES = st.lists(st.sampled_from(_CALLS), max_size=2)
_FILES = st.dictionaries(
    st.sampled_from(["a.go", "b.go"]),
    st.builds(lambda name, body: function(name, *body), st.sampled_from("AB"), _BODIES),
)


def test_every_text_that_the_next_test_can_draw_is_on_the_tape(reader):
    """So that the next one does not depend on what this version of hypothesis draws."""
    bodies = (body for size in range(3) for body in itertools.product(_CALLS, repeat=size))
    for body, name, file in itertools.product(bodies, "AB", ["a.go", "b.go"]):
        assert reader.source(file, f"package p; {function(name, *body)}").declares(name)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(now=_FILES, then=_FILES)
def test_each_old_violation_excuses_at_most_one(now, then, reader):
    grown = "".join(now.values()).count("bad(") - "".join(then.values()).count("bad(")
    assert len(split(now, then, reader)) >= grown and split(now, now, reader) == []
