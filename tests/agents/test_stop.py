"""Go has the last word on a turn: ahead of the stop, and at it."""

import contextlib

import pytest

from relay.agents.usage import log, summary
from relay.base.logs import log as steps
from relay.oracle import survey
from tests.agents.user import Session
from tests.oracle.test_confirmation import EMBEDDING, MODULE, UNSEEN
from tests.support.marks import on_linux
from tests.support.scenarios import write_files

LIB, APP = "lib/lib.go", "app/app.go"
WIDER = [(LIB, "(int)", "(int, int)"), (APP, "(1)", "(1, 2)")]
USER = 'package main\n\nimport "m/lib"\n\nfunc main() { lib.Walk(1) }\n'
MISPLACED = (LIB, "func Walk", "//go:noinline\nvar _ int\n\nfunc Walk")
LOCKED = 'package lib\n\nimport "sync"\n\ntype T struct{ mu sync.Mutex }\n'


@pytest.fixture
def turn(relay_env, tmp_path):
    """`turn(files, **variables)`: a session that has just started."""
    with contextlib.ExitStack() as stack:

        def start(files=(), **variables):
            write_files(root := tmp_path.resolve() / "m", MODULE | dict(files))
            session = stack.enter_context(
                contextlib.closing(Session(root, relay_env(root, **variables)))
            )
            session.opening = session.send("SessionStart")
            return session

        yield start


def test_the_session_opens_with_one_line(turn):
    session = turn()
    line = session.opening["hookSpecificOutput"]["additionalContext"]
    assert "\n" not in line and "go build and go vet confirm" in line
    assert session.send("UserPromptSubmit") == {}


def test_what_only_the_compiler_sees_sends_the_agent_back(turn):
    session = turn()
    assert session.change(MISPLACED) == ""
    assert "lib/lib.go:3:3: error: misplaced compiler directive" in session.send("Stop")["reason"]
    assert session.change((LIB, "//go:noinline\n", "")) == ""
    assert session.send("Stop", stop_hook_active=True) == {}
    lines = (line for day in log.day_files(log.folder()) for line in day.open("rb"))
    assert summary.summarise(lines)["overruled"] == 1


@on_linux
@pytest.mark.parametrize(
    ("file", "text", "said"),
    [
        ("_examples/walk/main.go", USER, "_examples/walk/main.go:5"),
        ("lib/gen.go", f"//go:build ignore\n\n{USER}", "lib/gen.go:7"),
        ("lib/x_windows.go", "package lib\n\nfunc _() { Walk(1) }\n", "build for windows/amd64"),
        ("lib/x_test.go", "//go:build e2e\n\npackage lib\n\nvar _ func(int) = Walk\n", "amd64 e2e"),
    ],
    ids=["example", "script", "platform", "tag"],
)
def test_another_build_counts_if_it_built_before(turn, file, text, said):
    session = turn({file: text})
    assert session.change(*WIDER) == ""
    assert said in session.send("Stop")["reason"]
    session.send("Stop", stop_hook_active=True)

    session.send("UserPromptSubmit")
    session.change((LIB, "(int, int)", "(int, int64)"))
    assert session.send("Stop") == {}


def test_what_was_broken_before_never_blocks_and_what_it_hides_is_said(turn):
    session = turn(UNSEEN["directive"][0])
    session.change(*WIDER)
    reply = session.send("Stop")
    assert "decision" not in reply and "app: lib does not build" in reply["systemMessage"]


def test_an_old_error_in_the_edited_package_keeps_vet_from_it_and_that_is_said(turn):
    session = turn({"app/old.go": 'package app\n\nvar Old int = ""\n'})
    session.change(("app/new.go", "", "package app\n\nfunc New(n int) { n = n }\n"))
    reply = session.send("Stop")
    assert "decision" not in reply and "app: an older error there" in reply["systemMessage"]


@on_linux
@pytest.mark.parametrize("is_new", [True, False])
def test_an_import_that_another_platform_cannot_build(turn, is_new):
    unix = ("unix/u.go", "", 'package unix\n\nimport "syscall"\n\nvar _ = syscall.Kill\n')
    session = turn({"app/x_windows.go": "package app\n"} | ({} if is_new else {unix[0]: unix[2]}))
    session.change(unix, (APP, "import", 'import _ "m/unix"\nimport'))
    assert "unix/u.go:5:17: error (in the build for windows" in session.send("Stop")["reason"]


@on_linux
def test_the_last_file_for_a_platform_may_be_missed(turn):
    twins = {f"lib/f_{name}.go": "package lib\n\nfunc f() {}\n" for name in ("linux", "windows")}
    session = turn(twins | {"lib/use.go": "package lib\n\nvar _ = f\n"})
    (session.root / "lib/f_windows.go").unlink()
    session.change()
    assert "windows/amd64): undefined: f" in session.send("Stop")["reason"]


@pytest.mark.parametrize("file", ["testdata/a", ".hidden/a", "node_modules/a/b"])
def test_an_embedded_file_that_goes_from_a_folder_that_go_passes_by(turn, file):
    session = turn({"lib/x_test.go": EMBEDDING.format(file), f"lib/{file}": ""})
    (session.root / "lib" / file).unlink()
    session.change()
    assert f"pattern {file}: no matching files" in session.send("Stop")["reason"]


def test_an_error_of_the_linker_is_new_only_if_the_program_linked_before(turn):
    main = (
        'package main\n\nimport _ "unsafe"\n\nfunc main() {}\n\n//go:linkname f m/no.F\nfunc f()\n'
    )
    session = turn({"cmd/main.go": main, "cmd/x_test.go": "package main\n\nvar _ = missing\n"})
    session.change(("cmd/main.go", "{}", "{ f() }"))
    assert "m/no.F not defined" in session.send("Stop")["reason"]
    session.send("Stop", stop_hook_active=True)

    session.send("UserPromptSubmit")
    session.change(("cmd/a.go", "", "package main\n"))
    assert session.send("Stop").keys() == {"systemMessage"}


def test_the_user_is_told_of_an_error_that_go_cannot_date(turn):
    session = turn({"cmd/main.go": USER})
    session.change(("cmd/default.pgo", "", "no profile"))
    assert "perhaps since cmd/default.pgo changed" in session.send("Stop")["systemMessage"]


def test_a_moved_package_keeps_its_old_problems(turn):
    session = turn({"old/x.go": "package x\n\n//go:noinline\nvar _ int\n"})
    (session.root / "old").rename(session.root / "new")
    assert session.change() == "" and session.send("Stop").keys() == {"systemMessage"}


def test_an_embedded_file_that_goes_before_gopls_has_loaded(relay_env, tmp_path):
    embedding = EMBEDDING.format("a.txt")
    write_files(root := tmp_path.resolve() / "m", MODULE | {"lib/x.go": embedding, "lib/a.txt": ""})
    with contextlib.closing(Session(root, relay_env(root))) as session:
        session.is_warm_in_time = False
        session.send("SessionStart")
        (root / "lib/a.txt").rename(root / "lib/b.txt")
        session.change()
        assert "pattern a.txt: no matching files" in session.send("Stop")["reason"]


def test_a_syntax_error_hides_nothing_once_it_is_repaired(turn):
    files = {
        "lib/wip.go": "package lib\n\nfunc half( {\n",
        "lib/old.go": "package lib\n\nvar _ = old\n",
    }
    session = turn(files | {"lib/use.go": "package lib\n\nvar _ = Walk\n"})
    session.change(
        ("lib/wip.go", "func half( {", ""), (LIB, "Walk", "Stroll"), (APP, "Walk", "Stroll")
    )
    reason = session.send("Stop")["reason"]
    assert "undefined: Walk" in reason and "undefined: old" not in reason


@pytest.mark.parametrize("direction", ["misses an error", "keeps a repaired one"])
def test_the_stop_does_not_lean_on_the_reach(turn, monkeypatch, direction):
    session = turn()
    if direction == "keeps a repaired one":
        assert "not enough arguments" in session.change(WIDER[0])
    monkeypatch.setattr(survey, "reached", lambda edit, _: set(edit.files))
    if direction == "misses an error":
        assert session.change(WIDER[0]) == ""
        assert "app/app.go:5" in session.send("Stop")["reason"]
    else:
        session.change((LIB, "(int, int)", "(int, ...int)"))
        assert session.send("Stop") == {}


def test_a_warning_that_was_not_heard_sends_the_agent_back_once(turn):
    session = turn(
        {
            "lib/t.go": "package lib\n\ntype T struct{}\n",
            "app/t.go": 'package app\n\nimport "m/lib"\n\nfunc Use(lib.T) {}\n',
        }
    )
    assert session.change(("lib/t.go", "", LOCKED)) == ""
    assert "warning: Use passes lock by value" in session.send("Stop")["reason"]
    assert session.send("Stop", stop_hook_active=True) == {}


def test_a_warning_outlasts_an_error_in_the_first_draft(turn):
    session = turn()
    draft = f"{LOCKED}\nfunc (T) Name() {{}}\n\nvar _ int = nil\n"
    assert "cannot use nil" in session.change(("lib/t.go", "", draft))
    assert "passes lock by value" in session.change(("lib/t.go", "nil", "0"))
    assert session.send("Stop") == {}


def test_with_no_time_the_user_is_told_what_was_not_confirmed(turn):
    session = turn(GO_AI_NATIVE_STOP_TIMEOUT="0.000001")
    session.change(MISPLACED)
    assert "go has not confirmed lib, app: it had" in session.send("Stop")["systemMessage"]


def test_what_go_finds_ahead_comes_with_the_next_event_unless_it_is_repaired(turn, caplog):
    session = turn(GO_AI_NATIVE_WORK_AHEAD="0")
    assert session.change(MISPLACED) == ""
    assert session.change((LIB, "//go:noinline\n", "")) == ""
    assert session.change((LIB, "var _", "//go:nosplit\nvar _")) == ""
    said = session.change()  # a command that writes nothing, and so is not the cause
    assert said.startswith("relay: go finds 1 error in this turn's edits\n")
    assert "misplaced compiler directive" in said
    assert session.change() == ""
    assert session.change((LIB, "//go:nosplit\n", ""), *WIDER) == ""
    caplog.set_level("DEBUG", steps.name)
    assert session.send("Stop") == {}
    assert not any(line.startswith("go ") for line in caplog.messages)
