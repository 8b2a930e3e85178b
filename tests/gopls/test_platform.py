"""Finding and leashing programs, the settings, and the Windows side's logic."""

import ctypes
import os
import subprocess
import sys
from pathlib import PurePosixPath, PureWindowsPath
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relay import RelayError
from relay.base import windows
from relay.base.budget import Budget
from relay.base.children import Child
from relay.base.settings import Settings
from relay.go import tool
from relay.gopls.locate import find_gopls
from relay.gopls.supervisor import backoff
from replay.uris import from_uri, to_uri

NAME = st.text("aZ é店%#?+:", min_size=1, max_size=8)


def program(folder, name="gopls"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).touch(0o755)
    return folder / name


def test_the_order_in_which_gopls_is_looked_for(tmp_path):
    named, on_path, in_gobin = (program(tmp_path / folder) for folder in "abc")
    env = {"GOBIN": str(in_gobin.parent)}
    assert find_gopls(env) == in_gobin
    env["PATH"] = str(on_path.parent)
    assert find_gopls(env) == on_path
    assert find_gopls(env | {"GO_AI_NATIVE_GOPLS": str(named)}) == named
    with pytest.raises(RelayError, match=r"gopls-missing.*not a file"):
        find_gopls(env | {"GO_AI_NATIVE_GOPLS": str(tmp_path)})


def test_a_go_that_is_too_old_or_misnamed_is_refused():
    tool.check_version("go1.24rc1")
    with pytest.raises(RelayError, match=r"workspace-unloadable: go1\.23 is too old"):
        tool.check_version("go1.23.9")
    with pytest.raises(RelayError, match=r"GO_AI_NATIVE_GO \(nowhere\)"):
        tool.require_go({"GO_AI_NATIVE_GO": "nowhere"})


def test_go_is_never_given_leave_to_rewrite_go_mod():
    assert tool.go_env({"GOFLAGS": "-trimpath -mod=mod"})["GOFLAGS"] == "-trimpath -mod=readonly"
    assert tool.go_env({"GOFLAGS": "-mod=vendor"})["GOFLAGS"] == "-mod=vendor"


def test_backoff_doubles_up_to_30_seconds():
    assert [backoff(crashes) for crashes in (1, 2, 3, 4, 7, 8, 5000)] == [0, 0.5, 1, 2, 16, 30, 30]


def test_settings_as_people_write_them():
    env = {"GO_AI_NATIVE_OP_TIMEOUT": " 2.5s ", "GO_AI_NATIVE_CHANNEL": "Push"}
    settings = Settings.read(env | {"GO_AI_NATIVE_TAGS": "a, b"})
    assert (settings.push_only, settings.tags) == (True, ("a", "b"))
    assert [settings.seconds[name] for name in ("ready", "op", "settle")] == [45, 2.5, 5]


@pytest.mark.parametrize("value", ["0", "-1", "nan", "inf", "soon"])
def test_a_budget_that_is_no_time_is_refused(value):
    with pytest.raises(RelayError, match="GO_AI_NATIVE_READY_TIMEOUT"):
        Settings.read({"GO_AI_NATIVE_READY_TIMEOUT": value})


def test_a_program_that_outlasts_its_budget_is_a_timeout(tmp_path):
    with pytest.raises(RelayError, match=r"timeout.*A_SETTING"):
        tool.run(["sleep", "600"], tmp_path, os.environ, Budget.start("A_SETTING", 0.05))


def test_stopping_a_child_ends_what_it_started():
    with Child(["sh", "-c", "sleep 600 & echo started; wait"]) as child:
        assert child.process.stdout.readline() == b"started\n"
        child.stop()
        assert child.process.stdout.read() == b""  # at the end only once nobody holds the pipe


def test_a_child_ends_when_its_parent_is_killed(tmp_path):
    os.mkfifo(held := tmp_path / "held")
    script = "import sys; from relay.base.children import Child; c = Child(sys.argv[1:]); input()"
    command = [sys.executable, "-c", script, "sh", "-c", 'sleep 600 > "$0" & wait', held]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as parent, held.open("rb") as pipe:
        parent.kill()
        assert pipe.read() == b""


@given(st.lists(NAME, min_size=1, max_size=3))
def test_uris_round_trip(parts):
    posix = PurePosixPath("/", *parts)
    assert from_uri(to_uri(posix), windows=False) == posix
    assert to_uri(posix).isascii()
    windows = PureWindowsPath("D:/" + "/".join(parts))
    assert from_uri(to_uri(windows), windows=True) == windows


def test_windows_drives_shares_and_programs():
    assert to_uri(PureWindowsPath(r"c:\My Go\é.go")) == "file:///C:/My%20Go/%C3%A9.go"
    assert str(from_uri("file:///c%3A/x/a.go", windows=True)) == r"C:\x\a.go"
    assert to_uri(PureWindowsPath(r"\\host\share\a.go")) == "file://host/share/a.go"
    assert str(from_uri("file://host/share/a.go", windows=True)) == r"\\host\share\a.go"
    assert tool.executable("gopls", "win32") == "gopls.exe"


JOB, PROCESS = 11, 22


def kernel(assigns):
    answers = {"CreateJobObjectW": JOB, "OpenProcess": PROCESS, "AssignProcessToJobObject": assigns}
    return mock.Mock(**{f"{name}.return_value": value for name, value in answers.items()})


def closed(kernel):
    return [call.args[0].value for call in kernel.CloseHandle.call_args_list]


def test_a_windows_job_kills_on_close_and_stays_open_until_released():
    system = kernel(assigns=1)
    release = windows.confine(4, system)
    _, kind, limits, size = system.SetInformationJobObject.call_args.args
    assert (kind, limits._obj.flags, windows.Limits.flags.offset) == (9, 0x2000, 16)
    assert size == {8: 144, 4: 112}[ctypes.sizeof(ctypes.c_void_p)]
    assert closed(system) == [PROCESS]
    release()
    assert closed(system) == [PROCESS, JOB]


def test_a_process_that_windows_will_not_confine_is_ended():
    system = kernel(assigns=0)
    with pytest.raises(OSError, match="job object"):
        windows.confine(4, system)
    assert system.TerminateProcess.call_args.args[0].value == PROCESS
    assert sorted(closed(system)) == [JOB, PROCESS]


def test_windows_is_asked_for_the_time_that_no_tool_sets_back():
    def fill(file, kind, times, size):
        times._obj.written, times._obj.changed = 1, 116_444_736_000_000_007
        return (file.value, kind, size) == (PROCESS, 0, 40)

    system = mock.Mock(**{"CreateFileW.return_value": PROCESS})
    system.GetFileInformationByHandleEx.side_effect = fill
    assert (windows.change_time("a.go", system), closed(system)) == (700, [PROCESS])
