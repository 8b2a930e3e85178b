"""The resident relay, the hook, setup and doctor, with the real go and gopls."""

import os
import select
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import platformdirs
import pytest

from relay.agents.resident import control
from tests.agents.user import BROKEN_CALLER, CART, CHECKOUT, HARMLESS, RENAME, User, advice, home_at
from tests.support.scenarios import RELAY, fingerprint, write_files
from tools import toolchain


def test_eight_clients_that_start_at_once_each_get_their_own_answers(warm_user):
    user, text = warm_user, warm_user.read(CART)

    def client(number):
        for turn in range(3):
            name = f"client{number}turn{turn}"
            draft = f"{text}\nvar _ = {name}\n"
            if number % 2:
                said = advice(user.hook(user.write(CART, draft)))
                assert "introduces 1 error" in said and f"undefined: {name}\n" in said
            else:
                result = user.json("validate", CART, "--content-from", "-", stdin=draft)
                assert [d["message"] for d in result["diagnostics"]] == [f"undefined: {name}"]

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(client, range(8)))
    assert user.resident()["queries"] == 24


def await_status(user, **wanted):
    deadline = time.monotonic() + 60
    while not wanted.items() <= (found := control.running(user.root, user.env)[0]).items():
        assert time.monotonic() < deadline, found


def test_a_client_that_is_killed_holds_up_no_other(warm_user):
    user = warm_user
    assert user.json("validate", CART)["verdict"] == "pass"
    gopls = user.resident()["gopls_pid"]
    os.kill(gopls, signal.SIGSTOP)
    try:
        command = [*RELAY, "validate", CART, "--edit", *RENAME]
        with subprocess.Popen(command, cwd=user.root, env=user.env) as client:
            await_status(user, clients=1)
            client.kill()
        await_status(user, clients=0, cancelled=1)
    finally:
        os.kill(gopls, signal.SIGCONT)
    assert user.json("validate", CHECKOUT)["verdict"] == "pass"


@pytest.mark.parametrize("victim", ["gopls_pid", "pid"])
def test_the_hook_goes_on_after_a_crash_and_no_gopls_is_left(warm_user, victim):
    user = warm_user
    assert user.hook(user.edit(CART, *HARMLESS)) is None
    before = user.resident()
    gopls = os.pidfd_open(before["gopls_pid"])
    os.kill(before[victim], signal.SIGKILL)
    ended = select.select([gopls], [], [], 60)[0]
    os.close(gopls)
    assert ended
    assert BROKEN_CALLER in advice(user.hook(user.edit(CART, *RENAME)))


def test_the_hook_judges_go_mod_and_the_deletion_of_a_package(user):
    before = fingerprint(user.root)
    assert f"{CHECKOUT}:7:" in advice(user.hook(user.patch("*** Delete File: stock/stock.go\n")))
    assert "introduces" in advice(
        user.hook(user.edit("go.mod", "example.com/shop", "example.com/x"))
    )
    assert fingerprint(user.root) == before


def troubles(user, **variables):
    variables |= home_at(user.root.parent / "home")
    variables |= {"XDG_CACHE_HOME": str(platformdirs.user_cache_path())}
    variables |= toolchain.floor_variables()
    checks = user.json("doctor", **variables)["checks"]
    return {c["name"]: f"{c['state']}: {c['detail']}" for c in checks if c["state"] != "ok"}


def test_doctor_on_a_sound_project_then_on_one_with_a_finding(relay_env, parcels):
    user, before = User(parcels, relay_env(parcels)), fingerprint(parcels)
    assert troubles(user) == {}
    assert fingerprint(parcels) == before
    ledger = "internal/cells/memoryledger/ledger.go"
    write_files(parcels, {ledger: user.read(ledger) + "\nfunc init() {}\n"})
    old = str(toolchain.find("gopls", toolchain.GOPLS_VERSIONS[0]))
    found = troubles(user, GO_AI_NATIVE_GOPLS=old, GO_AI_NATIVE_CHANNEL="")
    assert list(found) == ["channel", "policy"]
    assert found["channel"].startswith("warn: push") and "go install" in found["channel"]
    assert found["policy"].startswith("warn") and "relay freeze" in found["policy"]


def test_doctor_on_a_workspace_that_does_not_load(user):
    write_files(user.root, {"go.mod": "modul shop\n"})
    assert troubles(user)["workspace"].startswith("fail")
    (user.root / "go.mod").unlink()
    assert "go mod init" in troubles(user)["workspace"]


def test_a_turn_that_breaks_go_mod_or_another_platforms_file(session):
    write_files(session.root, {"cart/c_windows.go": "package cart\n\nvar W int = 1\n"})
    session.send("SessionStart")
    assert "cannot use" in session.change(("cart/c_windows.go", "= 1", '= "1"'))
    assert "build for windows" in session.send("Stop")["reason"]
    session.send("Stop", stop_hook_active=True)
    session.send("UserPromptSubmit")
    assert "go.mod" in session.change(("go.mod", "module", "modul"))
    assert session.send("Stop")["decision"] == "block"
    session.change(("go.mod", "modul", "module"))
    assert session.send("Stop", stop_hook_active=True) == {}
