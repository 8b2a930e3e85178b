"""The usage figures, and `relay stats`."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from relay.agents.usage import log
from tests.agents.user import CART, CHECKOUT, HARMLESS, RENAME
from tests.support.marks import with_resident
from tests.support.scenarios import request, write_files

DAY = 86400
CALL = {"op": "validate", "transport": "cli", "ms": 1.0}


def entries(user):
    files = log.day_files(user.usage_folder)
    return [json.loads(line) for file in files for line in file.read_bytes().splitlines()]


@with_resident
def test_stats_count_each_call_once_and_hold_no_source(warm_user):
    user = warm_user
    user.hook(user.edit(CART, *RENAME))
    user.run("validate", CART, "--edit", *HARMLESS)
    user.run("type", CHECKOUT, "--at", "secretName")
    user.run("serve", stdin=request(1, "scope", file=CART) + request(2, "secretOp"))
    assert [
        {k: v for k, v in e.items() if k not in ("v", "time", "ms")} for e in entries(user)
    ] == [
        {"op": "validate", "transport": "hook", "verdict": "fail", "caught": 1},
        {"op": "validate", "transport": "cli", "verdict": "pass", "caught": 0},
        {"op": "type", "transport": "cli", "refusal": "protocol"},
        {"op": "scope", "transport": "lines"},
        {"op": "unknown", "transport": "lines", "refusal": "protocol"},
    ]
    sums = user.json("stats")
    assert (sums["calls"], sums["caught"], sums["refusals"]) == (5, 1, {"protocol": 2})
    assert sums["verdicts"] == {"fail": 1, "pass": 1}
    assert "errors caught before a write: 1" in user.run("stats", "--format", "text").stdout


def test_an_error_already_on_disk_was_not_caught_before_a_write(user):
    write_files(user.root, {CART: user.read(CART) + "\nvar old = missing\n"})
    user.run("validate", CART)
    assert [(e["verdict"], e["caught"]) for e in entries(user)] == [("fail", 0)]


@pytest.mark.parametrize("ci", ["true", ""], ids=["alone", "resident"])
def test_they_can_be_turned_off_call_by_call(toolless_user, ci):
    for switch in ("off", "", "0"):
        toolless_user.run("validate", CART, CI=ci, GO_AI_NATIVE_USAGE=switch)
    assert [entry["refusal"] for entry in entries(toolless_user)] == ["gopls-missing"]


def test_a_state_folder_that_cannot_be_written_costs_no_answer(toolless_user):
    blocked = {"XDG_STATE_HOME": str(toolless_user.root / "go.mod")}
    assert toolless_user.json("validate", CART, **blocked)["error"]["kind"] == "gopls-missing"
    assert toolless_user.json("stats", **blocked)["calls"] == 0


def test_percentiles_days_and_damaged_lines(toolless_user):
    folder, now = toolless_user.usage_folder, time.time()
    log.append(folder, CALL | {"ms": 1000}, now - 5 * DAY)
    for ms in range(100, 0, -1):
        log.append(folder, CALL | {"ms": ms}, now)
    log.append(folder, CALL | {"ms": 0, "refusal": "timeout"}, now)
    today = log.day_files(folder)[-1]
    damage = b'\r\n{"v":2}\r\n{"v":1,"op":"type","transport":"cli","ms":"x"}\r\n{"v":1,"op'
    today.write_bytes(b"\xef\xbb\xbf" + today.read_bytes().replace(b"\n", b"\r\n") + damage)
    sums = toolless_user.json("stats", "--days", "3")
    assert [sums[key] for key in ("calls", "p50_ms", "p95_ms", "unreadable")] == [101, 50, 95, 3]
    assert toolless_user.json("stats")["calls"] == 102


def test_old_days_are_removed_and_other_files_are_not(tmp_path):
    write_files(tmp_path, {"1999-notes.jsonl": ""})
    for day in range(45):
        log.append(tmp_path, CALL, day * DAY)
    assert [file.stem for file in log.day_files(tmp_path)] == [
        log.day(day * DAY) for day in range(15, 45)
    ]
    assert (tmp_path / "1999-notes.jsonl").exists()


def test_a_full_day_takes_no_more_and_stats_say_so(toolless_user):
    folder, now = toolless_user.usage_folder, time.time()
    write_files(folder, {f"{log.day(now)}.jsonl": b" " * log.LARGEST_DAY})
    log.append(folder, CALL, now)
    sums = toolless_user.json("stats")
    assert (sums["calls"], sums["full_days"]) == (0, [log.day(now)])


def test_lines_written_at_once_do_not_mix(toolless_user):
    folder = toolless_user.usage_folder
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda ms: log.append(folder, CALL | {"ms": ms}, 0), range(400)))
    assert sorted(entry["ms"] for entry in entries(toolless_user)) == list(range(400))


def test_a_relative_state_folder_puts_nothing_in_the_tree(monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", "relative")
    assert log.folder().is_absolute()
