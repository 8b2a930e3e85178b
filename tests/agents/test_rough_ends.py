"""`-v`, a full stdout and a deleted folder, on every command."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from relay import RelayError
from tests.agents.test_help import VERBS, output
from tests.agents.user import CART, RENAME
from tests.support.marks import posix_only, with_resident
from tests.support.scenarios import RELAY, request

INITIALIZE = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "t", "version": "1"},
}


def test_every_verb_takes_v():
    assert [verb for verb in VERBS if "-v, --verbose" not in output(verb, "-h")] == []


@with_resident
def test_v_shows_the_steps_wherever_they_are_taken(warm_user):
    user, asked = warm_user, ("validate", CART, "--edit", *RENAME)
    runs = [
        user.run(*asked, "-v"),  # starts the resident relay
        user.run("-v", *asked),
        user.run(*asked, "--no-daemon", GO_AI_NATIVE_VERBOSE="on"),
        user.run("hook", "-v", stdin=json.dumps(user.edit(CART, *RENAME))),
        user.run("serve", "-v", stdin=request(1, "validate", file=CART)),
    ]
    assert [done.stderr.count(f" validate {CART}\n") for done in runs] == [1] * 5
    gopls = user.resident()["gopls_pid"]
    assert user.run(*asked).stderr == "" and user.resident()["gopls_pid"] == gopls


@pytest.mark.parametrize(
    ("args", "stdin"),
    [
        (["validate", CART], ""),
        (["validate", CART, "--no-daemon"], ""),
        (["serve"], request(1, "init")),
        (
            ["serve"],
            json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": INITIALIZE})
            + "\n",
        ),
        *(([verb], "") for verb in ("--help", "check", "stats", "status", "doctor")),
    ],
    ids=range(9),
)
def test_a_full_stdout_is_an_error_with_no_traceback(toolless_user, args, stdin):
    user = toolless_user
    del user.env["CI"]
    if args == ["validate", CART]:
        user.run(*args)  # so that the quick path answers
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [*RELAY, *args],
            input=stdin,
            stdout=full,
            stderr=subprocess.PIPE,
            cwd=user.root,
            env=user.env,
            text=True,
        )
    assert done.returncode == 2 and "Traceback" not in done.stderr
    assert done.stderr.endswith("No space left on device\n")


@pytest.mark.parametrize("args", [["validate", CART], ["serve"], ["check"], ["status"]], ids=str)
def test_a_deleted_working_folder_is_named(toolless_user, tmp_path, args):
    del toolless_user.env["CI"]
    script = ["/bin/sh", "-c", 'cd "$0" && /bin/rmdir "$0" && exec "$@"', tmp_path / "gone"]
    script[-1].mkdir()
    done = subprocess.run(
        [*script, *RELAY, *args], env=toolless_user.env, input="", capture_output=True, text=True
    )
    assert done.returncode == 2 and "the working folder has been deleted" in done.stderr


@posix_only("Windows deletes no folder that gopls runs in")
def test_a_root_deleted_under_a_session_is_named(agent):
    agent.validate(CART)
    shutil.rmtree(agent.root)
    with pytest.raises(RelayError, match=r"workspace-unloadable: .*my shöp 店 is not a folder"):
        agent.validate(CART, content="package cart\n")
