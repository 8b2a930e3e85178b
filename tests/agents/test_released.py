"""Nothing that commit 602b719 stored is lost. It wrote the files in `released/`, but for
`baseline-1.json`, which is of a format that it read."""

import json
import os
import shutil
import subprocess
import sysconfig
import time
from pathlib import Path

import pytest

import relay
from relay.agents.usage import log
from relay.discipline.baseline import DEFAULT_FILE
from relay.discipline.project import Engine
from relay.floor import api
from relay.floor.results import Step
from tests.agents.user import BROKEN_CALLER, CART, RENAME
from tests.support.marks import with_resident
from tests.support.scenarios import check_result, request

RELEASED = Path(__file__).with_name("released")


def test_the_python_api_applies_the_discipline_and_returns_dicts(relay_env, tmp_path):
    root = shutil.copytree(RELEASED / "project", tmp_path.resolve() / "project")
    env = relay_env(root)
    params = {"file": "cells/clock/clock.go", "edits": [{"old": "time.Now()", "new": "time.Nw()"}]}
    with relay.Oracle(root, env) as oracle:
        result = check_result("validate", oracle.call("validate", params, relay.Cancel()))
        with pytest.raises(relay.RelayError) as refused:
            oracle.call("dance")
    assert (result["verdict"], refused.value.kind) == ("fail", "protocol")
    assert [finding["baselined"] for finding in result["conform_findings"]] == [True, True]


@with_resident
def test_the_hooks_and_servers_that_it_configured_still_run(warm_user):
    user, hosts = warm_user, RELEASED / "hosts"
    env = user.env | {"PATH": f"{sysconfig.get_path('scripts')}:{user.env['PATH']}"}

    def run(command, stdin, **how):
        done = subprocess.run(
            command, input=stdin, env=env, cwd=user.root, capture_output=True, text=True, **how
        )
        assert done.returncode == 0
        return done.stdout

    def commands(file):
        found = []
        json.loads((hosts / file).read_text(), object_hook=lambda o: found.append(o.get("command")))
        return list(filter(None, found))

    event = user.edit(CART, *RENAME) | {"session_id": "s"}
    for file in (".claude/settings.json", ".codex/hooks.json", ".github/hooks/relay.json"):
        (command,) = commands(file)
        assert BROKEN_CALLER in run(command, json.dumps(event), shell=True)
    before, after = commands(".cursor/hooks.json")
    event |= {"cursor_version": "3.0"}
    run(before, json.dumps(event | {"hook_event_name": "preToolUse"}), shell=True)
    said = run(after, json.dumps(event | {"hook_event_name": "postToolUse"}), shell=True)
    assert BROKEN_CALLER in said
    server = json.loads((hosts / ".mcp.json").read_text())["mcpServers"]["relay"]
    assert '"ready":true' in run([server["command"], *server["args"]], request(1, "init"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("baseline", ["baseline-1.json", f"project/{DEFAULT_FILE}"], ids=["1", "2"])
def test_its_policy_baseline_and_pin_open_whole(tmp_path, baseline, encoding):
    root = shutil.copytree(RELEASED / "project", tmp_path.resolve() / "project")
    shutil.copy(RELEASED / baseline, root / DEFAULT_FILE)
    for name in ("conform.toml", DEFAULT_FILE, api.PIN_FILE):
        (root / name).write_text((root / name).read_text("utf-8"), encoding)
    with Engine(root, os.environ) as engine:
        project, step = engine.project(), Step("api")
        findings = project.judge(project.sources(), project.read_baseline()).findings
        api.api(step, project)
    assert [finding.status for finding in findings] == ["frozen"] * 3
    assert step.status == "pass"


def test_its_usage_log_is_summed(toolless_user):
    folder = toolless_user.usage_folder
    folder.mkdir(parents=True)
    shutil.copy(RELEASED / "usage.jsonl", folder / f"{log.day(time.time())}.jsonl")
    sums = toolless_user.json("stats")
    assert [sums[key] for key in ("calls", "caught", "refused", "unreadable")] == [2, 1, 1, 0]
