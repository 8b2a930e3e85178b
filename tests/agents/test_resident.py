"""The resident relay, over its real socket."""

import contextlib
import json
import os
import shutil
import signal
import socket
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import relay
from relay import RelayError
from relay.agents.resident import ask as asking
from relay.agents.resident import client, place, pressure, wire
from relay.agents.resident.jobs import Ask
from tests.agents.user import CART, CHECKOUT, HARMLESS, RENAME
from tests.support.marks import with_resident
from tests.support.scenarios import places, write_files

BREAKING = ("validate", CART, "--edit", *RENAME)


@pytest.fixture
def host(toolless_user):
    """A resident relay lives and ends the same with no gopls, and then answers `gopls-missing`."""
    del toolless_user.env["CI"]
    return toolless_user


def ask(user, *flags, **how):
    assert user.json("validate", CART, *flags, **how)["error"]["kind"] == "gopls-missing"


def socket_of(user):
    return Path(place.socket_path(str(user.root), user.env, create=True))


@contextlib.contextmanager
def until_it_ends(user):
    """Leaves the block once the resident relay has ended, which hangs up on a silent client."""
    with contextlib.closing(client.connect(str(socket_of(user)))) as link:
        link.settimeout(60)
        yield
        with contextlib.suppress(ConnectionResetError):
            assert link.recv(1) == b""


@with_resident
def test_answers_are_the_same_with_and_without_a_resident_relay(warm_user):
    user = warm_user
    draft = user.read(CART).replace("item.Count)", "item.Size)")
    write_files(user.root.parent, {"draft.txt": draft})
    commands = [
        BREAKING,
        ("validate", CART, "--content-from", "-", "--format", "text"),
        ("validate", CART, "--content-from", "../draft.txt"),
        ("validate", CART, "--content-from", "absent.txt"),
        ("validate", "../outside.go"),
        ("validate", CART, "--no-such-flag"),
        ("type", CHECKOUT, "--at", "cart.Total"),
        ("complete", CHECKOUT, "--at", "return cart."),
        ("scope", CART),
    ]

    def outcomes(*flags):
        runs = [user.run(*flags, *command, stdin=draft) for command in commands]
        return [(done.returncode, done.stdout, done.stderr) for done in runs]

    alone = outcomes("--no-daemon")
    assert user.resident() is None
    assert [status for status, _, _ in alone] == [1, 1, 1, 2, 2, 2, 0, 0, 0]
    assert outcomes() == alone
    assert user.resident()["queries"] == 7


@with_resident
def test_a_resident_relay_sees_the_disk_and_keeps_its_gopls(warm_user):
    user = warm_user
    assert user.json("validate", CHECKOUT)["verdict"] == "pass"
    first = user.resident()
    write_files(user.root, {CART: user.read(CART).replace(*RENAME)})
    assert places(user.json("--root", user.root, "validate", CHECKOUT, cwd="/")) == ["17"]
    second = user.resident()
    assert (second["pid"], second["gopls_pid"]) == (first["pid"], first["gopls_pid"])
    assert second["queries"] == 2


@with_resident
def test_a_resident_relay_starts_another_gopls_for_another_environment(warm_user, tmp_path):
    user = warm_user
    goenv, gopls = tmp_path / "goenv", tmp_path / "gopls"
    gopls.symlink_to(user.env["GO_AI_NATIVE_GOPLS"])
    user.env |= {"GOENV": str(goenv), "GO_AI_NATIVE_GOPLS": str(gopls)}

    def gopls_pid(**variables):
        assert user.json("validate", CART, "--edit", *HARMLESS, **variables)["verdict"] == "pass"
        return user.resident()["gopls_pid"]

    pids = [gopls_pid()]
    assert gopls_pid(EDITOR="ed", PATH=f"{user.env['PATH']}:/nowhere") == pids[0]
    user.env["GOFLAGS"] = "-trimpath"
    pids.append(gopls_pid())
    goenv.write_text("GOPRIVATE=example.com\n")  # as by `go env -w`
    pids.append(gopls_pid())
    installed = gopls.readlink()
    gopls.unlink()
    shutil.copy(installed, gopls)  # as by `go install`
    pids.append(gopls_pid())
    assert len(set(pids)) == 4


@with_resident
def test_a_command_in_a_subfolder_shares_the_resident_relay_and_keeps_its_own_paths(warm_user):
    user, inside = warm_user, {"cwd": warm_user.root / "cart"}
    write_files(user.root, {"stock/old.go": "package stock\n\nvar _ int = gone\n"})
    result = user.json("validate", "cart.go", "--edit", *RENAME, **inside)
    assert places(result) == ["../checkout/checkout.go:17"]
    assert result["broken"] == ["../stock/old.go"]
    assert user.json("validate", "./...", **inside)["verdict"] == "pass"
    assert user.json("validate", "no.go", **inside)["error"]["detail"].startswith("no.go does not")
    assert "outside the root" in user.json("validate", "../go.mod", **inside)["error"]["detail"]
    assert places(user.json("validate")) == ["stock/old.go:3"]
    running = user.json("status", "--all")["running"]
    assert [(each["root"], each["queries"]) for each in running] == [(str(user.root), 4)]
    assert user.json("status", **inside)["running"][0]["pid"] == running[0]["pid"]


def test_under_pressure_the_least_used_resident_relay_ends(host, tmp_path):
    ask(host)
    other = shutil.copytree(host.root, tmp_path / "other")
    with until_it_ends(host):
        ask(host, cwd=other, GO_AI_NATIVE_MEMORY="1MB")
    assert [each["root"] for each in host.json("status", "--all")["running"]] == [str(other)]


def test_only_as_many_end_as_it_takes_and_none_that_is_at_work():
    residents = [
        {"root": root, "quiet_seconds": quiet, "clients": clients, "memory_mb": 100}
        for root, quiet, clients in [("a", 5, 0), ("b", 90, 1), ("c", 50, 0), ("d", 20, 0)]
    ]
    assert pressure.to_end(residents, 150) == ["c", "d"]
    assert pressure.to_end(residents, 0) == []


def test_a_gopls_that_has_just_started_counts_at_the_size_of_the_one_that_ended(host, monkeypatch):
    socket_of(host)  # makes the folder of the lock
    running = {"main": {"gopls_mb": 500, "memory_mb": 500}}

    def statuses(*_):
        quiet = {"has_gopls": True, "clients": 0}
        return [{"root": root} | quiet | status for root, status in running.items()]

    def start(root):
        def admit(expected_mb):
            running[root] = {"gopls_mb": 0, "memory_mb": 0, "expected_mb": expected_mb}

        pressure.make_room(Path(root), host.env | {"GO_AI_NATIVE_MEMORY": "1000MB"}, admit)

    monkeypatch.setattr(pressure.control, "running", statuses)
    monkeypatch.setattr(pressure.control, "stop", lambda root, _: running.pop(str(root)))
    monkeypatch.setattr(pressure.repository, "share_a_repository", lambda *_: True)
    start("first")
    start("second")
    assert {root: each["expected_mb"] for root, each in running.items()} == {"second": 500}


@pytest.mark.parametrize("given", ["soon", "-1", "nan"])
def test_a_deadline_that_is_none_is_named(host, given):
    done = host.run("hook", f"--deadline={given}", stdin=json.dumps(host.edit(CART, *RENAME)))
    assert (done.returncode, done.stdout) == (0, "")
    assert f"the deadline is '{given}'; give seconds" in done.stderr


def test_only_its_user_can_reach_it(host):
    ask(host)
    path = Path(host.resident()["socket"])
    assert path == socket_of(host) and path.is_socket()
    assert [stat.S_IMODE(each.stat().st_mode) for each in (path, path.parent)] == [0o600, 0o700]


def test_a_folder_that_others_can_enter_is_not_used(host):
    folder = socket_of(host).parent
    folder.chmod(0o755)
    try:
        ask(host)
        assert not any(folder.iterdir())
        assert "mode 700; remove it" in host.run("status").stderr
    finally:
        folder.chmod(0o700)


@pytest.mark.parametrize(
    ("flags", "variables", "starts"),
    [
        ([], {"CI": "true"}, False),
        ([], {"CI": "False"}, True),
        ([], {"CI": "1", "GO_AI_NATIVE_DAEMON": "on"}, True),
        ([], {"GO_AI_NATIVE_DAEMON": "OFF"}, False),
        (["--no-daemon"], {}, False),
    ],
    ids=str,
)
def test_when_one_is_started(host, flags, variables, starts):
    ask(host, *flags, **variables)
    assert bool(host.resident()) is starts


def test_a_running_one_is_left_alone_where_it_is_turned_off(host):
    ask(host)
    ask(host, "--no-daemon")
    ask(host, CI="true")
    assert host.resident()["queries"] == 1


def test_status_and_stop_go_by_root(host):
    ask(host)
    write_files(inner := host.root / "testdata/case", {"go.mod": "module case\n"})
    host.run("validate", "go.mod", "--root", inner)
    both = host.json("status", "--all")["running"]
    assert [each["root"] for each in both] == [str(host.root), str(inner)]
    shown = host.run("status", "--format", "text")
    assert shown.returncode == 0 and f"pid {both[0]['pid']}," in shown.stdout
    with until_it_ends(host):
        assert host.run("stop").stdout == f"stopped the resident relay of {host.root}\n"
    shown = host.run("status", "--format", "text")
    assert shown.returncode == 1 and "the next query starts one" in shown.stdout
    assert host.run("stop", "--all").stdout.endswith(f"{inner}\n")
    assert {path.name for path in socket_of(host).parent.iterdir()} <= {"room.lock", "sockets.lock"}


def test_it_ends_when_idle(host):
    ask(host)
    with until_it_ends(host):
        ask(host, GO_AI_NATIVE_IDLE_TIMEOUT="0.05")
    assert not socket_of(host).exists()


def test_it_ends_with_its_root(host):
    ask(host)
    with until_it_ends(host):
        shutil.rmtree(host.root)
        host.run("status", "--all", cwd="/")  # any client makes it look, sooner than it would
    assert not socket_of(host).exists()


def test_the_socket_of_a_killed_one_is_taken_over(host):
    ask(host)
    killed = host.resident()["pid"]
    with until_it_ends(host):
        os.kill(killed, signal.SIGKILL)
    assert socket_of(host).is_socket() and host.resident() is None
    ask(host)
    assert host.resident()["pid"] != killed


def test_a_plain_file_in_the_place_of_the_socket_is_taken_over(host):
    socket_of(host).write_text("left by a backup")
    ask(host)
    assert host.resident()["queries"] == 1


def test_one_that_hangs_is_given_up_for_a_new_one(host, monkeypatch):
    with socket.socket(socket.AF_UNIX) as deaf:
        place.reach(deaf.bind, str(socket_of(host)))
        deaf.listen()
        monkeypatch.setattr(client, "LONGEST_SILENCE", 0.05)
        assert client.ask(str(host.root), {"kind": "query"}, host.env) is None
        ask(host)
    assert host.resident()["queries"] == 1


def test_simultaneous_starts_make_one(host):
    def query(_):
        with pytest.raises(RelayError, match="gopls-missing"):
            asking.run(host.env, host.root, Ask("validate", {"file": CART}, "cli"))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(query, range(8)))
    assert host.resident()["queries"] == 8


def test_another_installation_or_an_upgrade_replaces_it(host, tmp_path):
    copy, checkout = tmp_path / "installed", Path(relay.__file__).parents[1]
    for part in ("relay", "schemas"):
        shutil.copytree(checkout / part, copy / part)
    pids = []

    def note_pid(**variables):
        ask(host, **variables)
        pids.append(host.resident()["pid"])

    note_pid()
    note_pid(PYTHONPATH=str(copy))
    note_pid(PYTHONPATH=str(copy))
    with (copy / "relay/oracle/core.py").open("a") as file:
        file.write("# a later version\n")
    note_pid(PYTHONPATH=str(copy))
    assert pids[0] != pids[1] == pids[2] != pids[3]


def test_it_goes_on_after_a_client_that_hangs_up_or_sends_nonsense(host):
    ask(host)
    for data in (b"", b"GET / HTTP/1.1\r\n\r\n", (3).to_bytes(8) + b"abc", (99).to_bytes(8)):
        with contextlib.closing(client.connect(str(socket_of(host)))) as link:
            link.sendall(data)
    for message in (7, {"kind": "dance"}):
        with contextlib.closing(client.connect(str(socket_of(host)))) as link:
            wire.send(link, message)
            assert link.recv(1) == b""
    ask(host)
    found = host.resident()
    assert (found["queries"], Path(found["log"]).read_text()) == (2, "")


def test_a_warm_call_imports_neither_click_nor_the_core(host):
    ask(host)
    command = [sys.executable, "-X", "importtime", "-m", "relay", *BREAKING]
    done = subprocess.run(command, cwd=host.root, env=host.env, capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "gopls-missing" in done.stdout and "relay.agents.resident.client" in imported
    assert imported.isdisjoint({"click", "relay.oracle", "relay.cli.main", "orjson"})
