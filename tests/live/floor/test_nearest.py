"""`relay test`, and the floor's start with the nearest tests.

A Go test that must not be waited for never ends, so nothing depends on the machine's speed.
"""

import functools
import json
import os
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

from relay.floor.gate import BASELINE_FILE
from tests.live.floor.projects import BUG, FEE, FEE_TEST, HARMLESS, TELLER, append, commit, edit
from tests.support.scenarios import RELAY, run_relay, write_files

FOREVER = "for {\n\t\ttime.Sleep(time.Hour)\n\t}"
FEE_IS_RIGHT = 'if Of(100) != 10 {\n\t\tt.Error("wrong fee")\n\t}'


def go_tests(package, *imports, more="", **bodies):
    paths = "".join(f'\t"{path}"\n' for path in sorted([*imports, "testing"]))
    functions = "".join(f"\nfunc {n}(t *testing.T) {{\n\t{b}\n}}\n" for n, b in bodies.items())
    return f"package {package}\n\nimport (\n{paths})\n{more}{functions}"


@pytest.fixture
def ran(floor_env, tmp_path):
    """`ran()`: the names of the tests that go has started since the last call, from its events."""
    log, wrapper = tmp_path / "events", tmp_path / "go"
    real = subprocess.check_output(["go", "env", "GOROOT"], text=True).strip() + "/bin/go"
    wrapper.write_text(
        f'#!/bin/bash\nset -o pipefail\n[ "$1" = test ] || exec {real} "$@"\n'
        f'{real} "$@" | tee -a {log}\n'
    )
    wrapper.chmod(0o755)
    floor_env["GO_AI_NATIVE_GO"] = str(wrapper)

    def names():
        events = map(json.loads, log.read_text().splitlines()) if log.exists() else ()
        found = [e["Test"] for e in events if e["Action"] == "run"]
        log.unlink(missing_ok=True)
        return found

    return names


@pytest.fixture(autouse=True)
def _no_history(floor_env, tmp_path):
    floor_env["XDG_CACHE_HOME"] = str(tmp_path / "cache")


@pytest.fixture
def relay_test(floor_env):
    def run(root, *args):
        done = run_relay(floor_env, "test", "--format=json", *args, cwd=root)
        answer = json.loads(done.stdout or pytest.fail(done.stderr))
        assert done.returncode == ["pass", "fail", "unknown"].index(answer["verdict"])
        return answer | answer["steps"][0]

    return run


def problems(answer):
    return [found["problem"] for found in answer["violations"]]


def test_a_failure_comes_with_its_place_and_a_command_that_shows_it(floor_env, bank):
    cases = 't.Run("a+b (1)", func(t *testing.T) {\n\t\t' + FEE_IS_RIGHT + "\n\t})"
    write_files(bank, {FEE_TEST: go_tests("fee", TestOf=cases)})
    commit(bank)
    edit(bank, *BUG)
    done = run_relay(floor_env, "test", cwd=bank / "teller")
    first, *_, command, blank, _, last = done.stdout.splitlines()
    assert first == "fee/fee_test.go:10: tests: TestOf/a+b_(1) failed: wrong fee"
    assert (done.returncode, blank, last[:10]) == (1, "", "test: fail")
    alone = subprocess.run(command.split("run: ", 1)[1], shell=True, cwd=bank, capture_output=True)
    assert b"wrong fee" in alone.stdout


def test_a_run_of_no_tests_says_so_first(floor_env, bank):
    def first_line(*args):
        done = run_relay(floor_env, "test", *args, cwd=bank)
        assert done.returncode == 0
        return done.stdout.splitlines()[0]

    assert first_line().startswith("no test ran: nothing differs from HEAD")
    assert first_line("./fee", "--run", "Nothing").startswith("no test ran: none of those")
    edit(bank, TELLER, "amount + fee.Of(amount)", "fee.Of(amount) + amount")
    assert first_line() == "no test ran: none reaches what differs from HEAD"
    skipping = 'package idle\n\nimport "testing"\n\nfunc TestIt(t *testing.T) { t.Skip() }\n'
    write_files(bank, {"idle/idle_test.go": skipping})
    assert first_line("./idle") == "no test ran: those that were chosen were skipped"


SHOP = """package fee

import "fmt"

type Rate struct{}

func (Rate) String() string { return fmt.Sprint(1) }

func Make() fmt.Stringer { return Rate{} }

const (
	Low = iota
	High
)

var table = map[string]int{"a": 2}

func Look() int { return table["a"] }

var registered int

func start() { registered = 3 }

func init() { start() }

func Apart() int { return 4 }
"""
USERS = {
    "fee/shop.go": SHOP,
    "fee/shop_test.go": go_tests(
        "fee",
        "fmt",
        TestPrinted="_ = fmt.Sprint(Make())",
        TestHigh="_ = High",
        TestLook="Look()",
        TestApart="Apart()",
    ),
    "teller/teller_test.go": go_tests("teller", TestCharge="Charge(1)", TestIdle="t.Log()"),
    "other/other_test.go": 'package other_test\n\nimport (\n\t"testing"\n\n\t. "bank/fee"\n)\n\n'
    "func TestDotted(t *testing.T) { Look() }\n",
}
EVERY = "TestOf TestPrinted TestHigh TestLook TestApart TestCharge TestIdle TestDotted"


@pytest.mark.parametrize(
    ("file", "old", "new", "reached"),
    [
        (*HARMLESS, "TestOf TestCharge"),
        ("fee/shop.go", "Sprint(1)", "Sprint(10)", "TestPrinted"),
        ("fee/shop.go", "Low = iota\n", "Low = iota\n\tMiddle\n", "TestHigh"),
        ("fee/shop.go", '"a": 2', '"a": 20', "TestLook TestDotted"),
        ("fee/shop.go", "func Apart", "// Apart is apart.\nfunc Apart", ""),
        ("fee/shop.go", "registered = 3", "registered = 30", EVERY),
        ("fee/shop.go", "func Apart", "var _ = Look()\n\nfunc Apart", EVERY),
        ("fee/shop.go", 'import "fmt"', 'import "fmt"\nimport _ "image/png"', EVERY),
        ("fee/shop.go", "func Apart", 'var _ = table["b"]\n\nfunc Apart', EVERY),
        (FEE_TEST, "got %d", "found %d", "TestOf"),
        (
            "teller/teller_test.go",
            "func TestIdle",
            "func TestMain(m *testing.M) { m.Run() }\n\nfunc TestIdle",
            "TestCharge TestIdle",
        ),
        ("go.mod", "go 1.24", "go 1.24.0", EVERY),
    ],
)
def test_which_tests_a_change_reaches(relay_test, ran, bank, file, old, new, reached):
    write_files(bank, USERS)
    commit(bank)
    edit(bank, file, old, new)
    answer = relay_test(bank)
    assert sorted(ran()) == sorted(reached.split())
    assert (answer["verdict"], answer["passed"], answer["left"]) == (
        "pass",
        len(reached.split()),
        0,
    )


def test_named_packages_run_whole_unless_since_is_given(relay_test, ran, bank):
    write_files(bank, USERS)
    commit(bank)
    edit(bank, *HARMLESS)
    relay_test(bank / "teller", ".")
    assert ran() == ["TestCharge", "TestIdle"]
    relay_test(bank, "./teller", "--since", "HEAD")
    assert ran() == ["TestCharge"]
    relay_test(bank, "./...", "--run", "Look|Idle")
    assert sorted(ran()) == ["TestIdle", "TestLook"]
    assert "./nowhere" in relay_test(bank, "./nowhere")["errors"][0].replace(str(bank), ".")


def test_outside_git_everything_runs(relay_test, bank):
    (bank / ".git").rename(bank / "_git")
    edit(bank, *BUG)
    assert problems(relay_test(bank)) == ["TestOf failed: got 5"]


def test_data_reaches_the_tests_that_read_it(relay_test, ran, bank):
    check = 'if text, _ := os.ReadFile("../rates.txt"); len(text) != 1 {\n\t\tt.Fail()\n\t}'
    test = go_tests("teller", "os", TestRates=check)
    write_files(bank, {"teller/teller_test.go": test, "rates.txt": "1", "README.md": "a"})
    commit(bank)
    relay_test(bank, "./...")
    ran()
    write_files(bank, {"README.md": "b"})
    assert (relay_test(bank)["verdict"], ran()) == ("pass", [])
    write_files(bank, {"rates.txt": "12"})
    assert problems(relay_test(bank)) == ["TestRates failed"]


def test_data_reaches_a_test_that_starts_a_program_until_it_has_passed_with_it(
    relay_test, ran, bank
):
    diff = 'exec.Command("git", "diff", "--no-index", "../got", "../want")'
    compare = f"if {diff}.Run() != nil {{\n\t\tt.Fail()\n\t}}"
    tests = {
        "a/a_test.go": go_tests("a", "os/exec", TestStarts=compare),
        "b/b_test.go": go_tests("b", "os/exec", TestOnlyLooks='exec.LookPath("go")'),
    }
    write_files(bank, tests | {"got": "1", "want": "1"})
    commit(bank)
    relay_test(bank, "./...")
    ran()
    write_files(bank, {"got": "2", "want": "2"})
    assert (relay_test(bank)["verdict"], ran()) == ("pass", ["TestStarts"])
    edit(bank, *HARMLESS)
    assert (relay_test(bank)["verdict"], ran()) == ("pass", ["TestOf"])
    write_files(bank, {"want": "1"})
    assert problems(relay_test(bank)) == ["TestStarts failed"]


def test_data_reaches_a_test_that_was_skipped(relay_test, floor_env, bank):
    gate = "if isOff {\n\t\tt.Skip()\n\t}\n\t"
    test = wants_one('os.ReadFile("../" + "data"[:4])', "os", before=gate)
    test += '\nvar isOff = os.Getenv("DB") == ""\n'
    write_files(bank, {"e2e/e_test.go": test, "data": "1"})
    commit(bank)
    write_files(bank, {"data": "2"})
    assert relay_test(bank)["skipped"] == 1
    floor_env["DB"] = "on"
    assert problems(relay_test(bank)) == ["TestE failed"]


def test_a_listing_is_reached_by_what_can_show_in_it(relay_test, ran, bank):
    check = 'if found, _ := filepath.Glob("../zz*"); found != nil {\n\t\tt.Fail()\n\t}'
    write_files(bank, {"a/a_test.go": go_tests("a", "path/filepath", TestLists=check)})
    commit(bank)
    relay_test(bank, "./...")
    ran()
    edit(bank, *HARMLESS)
    assert (relay_test(bank)["verdict"], ran()) == ("pass", ["TestOf"])
    write_files(bank, {"zz/deep/z.go": "package deep\n"})
    assert problems(relay_test(bank)) == ["TestLists failed"]


def test_a_walk_reaches_a_folder_that_has_come_since_its_last_run(relay_test, bank):
    check = 'if found, _ := filepath.Glob("../*/zz*"); found != nil {\n\t\tt.Fail()\n\t}'
    write_files(bank, {"a/a_test.go": go_tests("a", "path/filepath", TestWalks=check)})
    commit(bank)
    relay_test(bank, "./...")
    write_files(bank, {"later/a.go": "package later\n"})
    commit(bank)
    write_files(bank, {"later/zz.go": "package later\n"})
    assert problems(relay_test(bank)) == ["TestWalks failed"]


def test_a_program_reaches_the_tests_that_have_go_run_it(relay_test, floor, bank):
    main = 'package main\n\nimport "bank/fee"\n\nfunc main() { print(fee.Of(100)) }\n'
    run = 'out, _ := exec.Command("go", "run", "../cmd").CombinedOutput()'
    body = run + '\n\tif string(out) != "10" {\n\t\tt.Fail()\n\t}'
    write_files(
        bank, {"cmd/main.go": main, "e2e/e_test.go": go_tests("e2e", "os/exec", TestE=body)}
    )
    (bank / FEE_TEST).unlink()
    commit(bank)
    edit(bank, *BUG)
    assert problems(relay_test(bank)) == ["TestE failed"]
    assert problems(floor(bank, "--since", "HEAD")["tests"]) == ["TestE failed"]


RUN_TOOL = 'exec.Command("go", "run", "../cmd").CombinedOutput()'


def helper(code, *imports):
    return go_tests("help", *imports, more=f"\nvar _ testing.TB\n\n{code}\n")


def wants_one(expression, *imports, before=""):
    check = f'{before}if out, _ := {expression}; string(out) != "1" {{\n\t\tt.Fail()\n\t}}'
    return go_tests("e2e", *imports, TestE=check)


BUILDERS = {
    "in a helper's initialiser": {
        "help/h.go": helper(f"var Out, _ = {RUN_TOOL}", "os/exec"),
        "e2e/e_test.go": wants_one("help.Out, 0", "bank/help"),
    },
    "behind a helper's switch": {
        "help/h.go": helper('var IsOff = os.Getenv("E2E") == ""', "os"),
        "e2e/e_test.go": wants_one(
            RUN_TOOL, "bank/help", "os/exec", before="if help.IsOff {\n\t\tt.Skip()\n\t}\n\t"
        ),
    },
    "by a tool that only reads it": {
        "e2e/e_test.go": wants_one(
            'exec.Command("grep", "-rhoZ", "[12]", "../cmd").Output()', "os/exec"
        ).replace('"1"', '"1\\n"'),
    },
    "in a script that a helper starts elsewhere": {
        "tool": "#!/bin/sh\ngo run ./cmd\n",
        "help/h.go": helper(
            "func Run(name string) ([]byte, error) {\n\tc := exec.Command(name)\n"
            '\tc.Dir, c.Stdin = "..", os.Stdin\n\treturn c.CombinedOutput()\n}',
            "os",
            "os/exec",
        ),
        "e2e/e_test.go": wants_one('help.Run("./tool")', "bank/help"),
    },
}


@pytest.mark.parametrize("how", BUILDERS)
def test_a_test_that_has_passed_still_reaches_a_program_it_builds(relay_test, floor_env, bank, how):
    write_files(bank, {"cmd/main.go": "package main\n\nfunc main() { print(1) }\n", "tool": ""})
    write_files(bank, BUILDERS[how])
    (bank / "tool").chmod(0o755)
    commit(bank)
    assert relay_test(bank, "./...")["verdict"] == "pass"
    floor_env["E2E"] = "on"
    edit(bank, "cmd/main.go", "1", "2")
    assert problems(relay_test(bank)) == ["TestE failed"]


def test_a_pass_with_new_data_does_not_outlive_the_program_that_was_built(relay_test, bank):
    main = 'package main\n\nimport "os"\n\nfunc main() {\n\tb, _ := os.ReadFile("../n")\n'
    files = {"cmd/main.go": main + "\tprint(len(b) - 0)\n}\n", "n": "x"}
    write_files(bank, files | {"e2e/e_test.go": wants_one(RUN_TOOL, "os/exec")})
    commit(bank)
    write_files(bank, {"n": "xx"})
    edit(bank, "cmd/main.go", "- 0", "- 1")
    assert relay_test(bank)["verdict"] == "pass"
    write_files(bank, {"cmd/main.go": files["cmd/main.go"]})
    assert problems(relay_test(bank)) == ["TestE failed"]


def test_an_importer_with_no_tests_must_compile(relay_test, bank):
    for file in (FEE, FEE_TEST):
        write_files(bank, {file: (bank / file).read_text().replace("Of(", "For(")})
    assert [(v["file"], v["rule"]) for v in relay_test(bank)["violations"]] == [(TELLER, "build")]


def behind_a_test_that_never_ends(bank, file="fee/a_test.go"):
    """The change makes it hang, two calls away."""
    append(bank, FEE, "func isChanged() bool { return Of(100) != 10 }")
    slow = "for isChanged() {\n\t\ttime.Sleep(time.Hour)\n\t}"
    write_files(bank, {file: go_tests("fee", "time", TestSlow=slow)})
    commit(bank)
    edit(bank, *BUG)


def test_the_nearest_test_does_not_wait_for_a_farther_one(relay_test, ran, bank):
    behind_a_test_that_never_ends(bank)
    assert problems(relay_test(bank)) == ["TestOf failed: got 5"]
    assert ran() == ["TestOf"]


def test_what_failed_last_time_comes_first_even_once_it_is_committed(relay_test, bank):
    edit(bank, *BUG)
    assert relay_test(bank)["verdict"] == "fail"
    commit(bank)
    assert relay_test(bank)["verdict"] == "fail"
    edit(bank, FEE, "/ 20", "/ 10")
    commit(bank)
    assert [relay_test(bank)["passed"] for _ in range(2)] == [1, 0]


@pytest.mark.parametrize(
    ("imports", "more", "prepare", "is_ready"),
    [
        ((), "\nvar ready = map[int]bool{}\n", "clear(ready)\n\tready[1] = true", "ready[1]"),
        (("time",), "", "time.Local = time.UTC", "time.Local == time.UTC"),
        (("os",), "", 'os.Setenv("READY", "1")', 'os.Getenv("READY") != ""'),
    ],
)
def test_a_test_that_leans_on_an_earlier_one(relay_test, bank, imports, more, prepare, is_ready):
    lean = f'if !({is_ready}) || Of(100) != 10 {{\n\t\tt.Error("wrong fee")\n\t}}'
    write_files(bank, {FEE_TEST: go_tests("fee", *imports, more=more, TestA=prepare, TestB=lean)})
    commit(bank)
    edit(bank, *HARMLESS)
    answer = relay_test(bank)
    assert (answer["verdict"], answer["passed"]) == ("pass", 1)
    assert answer["notes"][0].startswith("TestB failed without the tests that go runs before")
    edit(bank, FEE, "share = 10", "share = 20")
    assert problems(relay_test(bank)) == ["TestB failed: wrong fee"]


@pytest.mark.parametrize("args", [(), ("./...",)])
def test_a_change_that_spoils_a_later_test(relay_test, bank, args):
    follows = "if calls.Load() != 0 {\n\t\tt.Fail()\n\t}"
    edit(
        bank,
        FEE,
        "package fee\n",
        'package fee\n\nimport "sync/atomic"\n\nvar calls atomic.Int32\n',
    )
    write_files(bank, {"fee/z_test.go": go_tests("fee", TestLater=follows)})
    commit(bank)
    edit(bank, FEE, "return amount", "calls.Add(1)\n\treturn amount")
    assert problems(relay_test(bank, *args)) == ["TestLater failed"]


def test_tests_that_leave_files_to_each_other_run_in_one_piece(relay_test, floor, ran, bank):
    make = 'if os.Mkdir("db", 0o755) != nil || Of(100) != 10 {\n\t\tt.Fail()\n\t}'
    write_files(bank, {FEE_TEST: go_tests("fee", "os", TestMake=make, TestDrop='os.Remove("db")')})
    commit(bank)
    edit(bank, *HARMLESS)
    assert (relay_test(bank)["verdict"], ran()) == ("pass", ["TestMake", "TestDrop"])
    assert floor(bank, "--since", "HEAD")["tests"]["status"] == "pass"


def test_an_external_test_with_the_name_of_another(relay_test, bank):
    write_files(bank, {"fee/x_test.go": go_tests("fee_test", TestOf="t.Log()")})
    commit(bank)
    edit(bank, *BUG)
    assert problems(relay_test(bank)) == ["TestOf failed: got 5"]


def test_a_bad_pattern_is_no_failure_of_a_test(relay_test, bank):
    answer = relay_test(bank, "./fee", "--run", "(")
    assert (answer["verdict"], answer["errors"][0][-13:]) == ("unknown", "correct --run")


def test_a_main_that_fails_a_partial_run(relay_test, bank):
    main = "\nvar count int\n\nfunc TestMain(m *testing.M) {\n\tos.Exit(m.Run() + 2 - count)\n}\n"
    tests = go_tests("fee", "os", more=main, TestA="count++", TestB="count += Of(10)")
    write_files(
        bank, {FEE_TEST: tests.replace("count++", "bump()") + "\nfunc bump() { count++ }\n"}
    )
    commit(bank)
    edit(bank, FEE_TEST, "bump()\n", "bump() // once\n")
    assert relay_test(bank)["verdict"] == "pass"
    edit(bank, FEE, "/ 10", "/ 20")
    assert problems(relay_test(bank))[0].startswith("the test binary of bank/fee failed")


def test_all_failures_goes_on_even_after_a_panic(relay_test, bank):
    crash = "if Of(100) != 10 {\n\t\tpanic(1)\n\t}"
    write_files(bank, {FEE_TEST: go_tests("fee", TestA=crash, TestB=FEE_IS_RIGHT, TestC="Of(1)")})
    commit(bank)
    edit(bank, *BUG)
    assert len(relay_test(bank)["violations"]) == 1
    answer = relay_test(bank, "--all-failures")
    assert [problem[:5] for problem in problems(answer)] == ["TestA", "TestB"]
    assert (answer["passed"], answer["left"]) == (1, 0)


def test_a_known_failure_hides_no_later_one(relay_test, bank):
    entry = {"test": "bank/fee::TestA", "status": "failing-known"}
    tests = go_tests("fee", TestA="t.Error(Of(1))", TestB=FEE_IS_RIGHT)
    write_files(bank, {FEE_TEST: tests, BASELINE_FILE: json.dumps({"entries": [entry]})})
    commit(bank)
    edit(bank, *HARMLESS)
    assert relay_test(bank)["verdict"] == "pass"
    edit(bank, FEE, "share = 10", "share = 20")
    assert problems(relay_test(bank)) == ["TestB failed: wrong fee"]


@pytest.mark.parametrize("has_changed", [False, True])
def test_the_next_call_goes_on_where_the_budget_ended(relay_test, ran, bank, tmp_path, has_changed):
    gate = tmp_path / "gate"
    look = f"_, err := os.Stat({json.dumps(str(gate))})"
    waits = f"if {look}; err != nil {{\n\t\ttime.Sleep(time.Hour)\n\t}}"
    write_files(bank, {"fee/z_test.go": go_tests("fee", "os", "time", TestWaits=waits)})
    commit(bank)
    for budget in (2, 4, 8, 16, 32):  # until this machine gets to the test that waits
        if (answer := relay_test(bank, "./fee", f"--budget={budget}"))["passed"]:
            break
    assert (answer["verdict"], answer["passed"], answer["left"]) == ("unknown", 1, 1)
    assert "1 passed and 1 test left" in answer["errors"][0]
    gate.touch()
    ran()
    if has_changed:
        write_files(bank, {"fee/data.txt": "new"})
    answer = relay_test(bank, "./fee")
    assert (answer["verdict"], answer["passed"]) == ("pass", 2)
    assert ("TestOf" in ran()) == has_changed


@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupt_leaves_no_process(floor_env, bank, tmp_path, sign):
    os.mkfifo(pipe := tmp_path / "pipe")
    tell = f"os.WriteFile({json.dumps(str(pipe))}, []byte(fmt.Sprint(os.Getpid())), 0)\n\t{FOREVER}"
    write_files(bank, {"fee/z_test.go": go_tests("fee", "fmt", "os", "time", TestHangs=tell)})
    # A shell starts a job in the background with SIGINT ignored, and its children inherit that.
    heed = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen([*RELAY, "test"], cwd=bank, env=floor_env, preexec_fn=heed) as relay:
        program = psutil.Process(int(pipe.read_text()))
        family = [program, program.parent()]
        relay.send_signal(sign)
    assert relay.returncode == {signal.SIGINT: 130, signal.SIGKILL: -9}[sign]
    psutil.wait_procs(family, 30, None)
    assert [p for p in family if p.is_running() and p.status() != psutil.STATUS_ZOMBIE] == []


def test_a_kept_program_is_used_only_for_its_own_sources(relay_test, bank, tmp_path):
    def program():
        (path,) = (tmp_path / "cache").rglob("kept-*/fee.test")
        return path.stat().st_ino, path.stat().st_size

    edit(bank, *HARMLESS)
    relay_test(bank)
    first = program()
    assert (relay_test(bank)["passed"], program()) == (1, first)
    edit(bank, FEE, "share = 10", "share = 20")
    assert problems(relay_test(bank)) == ["TestOf failed: got 5"]


def test_work_ahead_links_the_program_that_go_then_runs(relay_test, floor_env, bank, tmp_path):
    before = (bank / FEE).read_text()
    edit(bank, *HARMLESS)
    script = f"""
import os, pathlib
from relay.base.budget import Budget
from relay.oracle.confirmation import Effort, ConfirmRequest
from relay.oracle.core import Core
with Core(pathlib.Path.cwd(), os.environ) as core:
    request = ConfirmRequest(lambda: {{{FEE!r}: {before!r}}}, Effort.AHEAD)
    core.confirm(request, Budget.start("", 3600))
"""
    subprocess.run([sys.executable, "-c", script], cwd=bank, env=floor_env, check=True)
    (program,) = (tmp_path / "cache").rglob("kept-*/fee.test")
    os.link(program, linked := tmp_path / "linked")
    assert relay_test(bank)["passed"] == 1
    assert program.samefile(linked)


def test_a_running_relay_says_at_once_that_the_tree_does_not_build(floor_env, bank, tmp_path):
    edit(bank, TELLER, "fee.Of(", "fee.For(")
    (slow := tmp_path / "go").write_text(
        f'#!/bin/sh\ncase "$*" in test*|*-export*-test*) exec sleep 3600;; esac\n'
        f'exec {shutil.which("go")} "$@"\n'
    )
    slow.chmod(0o755)
    env = floor_env | {"GO_AI_NATIVE_DAEMON": "on", "GO_AI_NATIVE_GO": str(slow)}
    try:
        run_relay(env, "validate", FEE, cwd=bank)
        done = run_relay(env, "test", cwd=bank)
    finally:
        run_relay(env, "stop", cwd=bank)
    assert done.stdout.startswith(f"{TELLER}:8:22: build: undefined: fee.For")


@pytest.mark.parametrize("since", [(), ("--since", "HEAD")])
def test_the_floor_tells_the_nearest_failure_while_its_tests_still_run(floor_env, bank, since):
    behind_a_test_that_never_ends(bank, "fee/z_test.go")
    argv = [*RELAY, "floor", "--quiet", *since]
    with subprocess.Popen(
        argv, cwd=bank, env=floor_env, stdout=subprocess.PIPE, text=True
    ) as relay:
        first = relay.stdout.readline()
        relay.kill()
    assert first == "fee/fee_test.go:7: tests: TestOf failed: got 5\n"


def test_fail_fast_ends_the_floor_at_the_first_violation(floor, bank):
    behind_a_test_that_never_ends(bank)
    edit(bank, TELLER, "return amount", "return  amount")
    steps = floor(bank, "--since", "HEAD", "--fail-fast")
    assert steps["gofmt"]["status"] == "fail"
    assert (steps["tests"]["status"], steps["tests"]["reason"]) == (
        "skipped",
        "--fail-fast stopped it",
    )


def test_fail_fast_goes_past_what_is_old_and_what_can_be_accepted(floor, bank):
    write_files(bank, {"fee/a_test.go": go_tests("fee", TestOld="t.Error(Of(0))", TestB="t.Log()")})
    commit(bank)
    edit(bank, "fee/a_test.go", "t.Log()", "t.Skip()")
    edit(bank, *BUG)
    steps = floor(bank, "--since", "HEAD", "--fail-fast")
    assert problems(steps["tests"]) == ["TestOf failed: got 5"]
