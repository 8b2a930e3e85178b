"""An agent's turn, from the session's start to its stop."""

import json
import shutil
from pathlib import Path

import pytest

from relay.agents.hook import events, marks, replies
from relay.agents.turn import messages, triage
from relay.base.model import Diagnostic, Position, Skip
from relay.oracle.attribution import new_since
from tests.agents.user import BROKEN_CALLER, CART, CHECKOUT, HARMLESS, RENAME, Session, refusal
from tests.support.scenarios import fingerprint, write_files

STOCK = "stock/stock.go"
INVENTED = (CART, "item.Count)", "item.Size)")


def undo(file, old, new):
    return file, new, old


def test_what_is_said_at_once_and_what_waits(session):
    session.send("SessionStart")
    imports = (STOCK, 'import "errors"', 'import "errors"\nimport "strings"')
    assert session.change(imports) == ""
    assert session.change((STOCK, "s[name] <", "s[fold(name)] <")) == ""
    assert session.change() == ""
    said = session.change((CART, *HARMLESS))
    assert said.startswith("relay: earlier edits left 2 errors\n")
    assert '"strings" imported and not used' in said and "undefined: fold" in said
    assert session.change((STOCK, "// Store", "var fold = strings.ToLower\n\n// Store")) == ""
    for edit, part in [
        (INVENTED, "item.Size undefined"),
        ((STOCK, "strings.ToLower", "strings.Fold"), "undefined: strings.Fold"),
        ((STOCK, "-= count", '-= "1"'), "mismatched types"),
        ((STOCK, "-= count", "-= )"), "expected operand"),
        ((STOCK, "s[fold(name)] < count", "count != 1 || count != 2"), "warning: suspect or"),
    ]:
        said = session.change(edit)
        assert said.startswith("relay: this change introduces 1 ") and part in said
        assert session.change(undo(*edit)) == ""
    assert session.send("Stop") == {}


def test_a_call_reshaped_ahead_of_its_function_waits_and_a_misremembered_one_does_not(session):
    session.send("SessionStart")
    for edit in [
        (CHECKOUT, "\tfor _, item", "\tcart.Total()\n\tfor _, item"),
        (STOCK, "errors.New(", "errors.New(1, "),
    ]:
        assert " arguments in call to " in session.change(edit)
        assert session.change(undo(*edit)) == ""
    assert session.change((CHECKOUT, "Total(items)", "Total(items, 0)")) == ""
    assert session.change((CART, *HARMLESS)) == ""
    assert "too many arguments in call to cart.Total" in session.send("Stop")["reason"]


def test_a_package_of_the_project_is_its_own_under_an_alias_too(session):
    aliased = (CHECKOUT, '"example.com/shop/cart"', 'basket "example.com/shop/cart"')
    session.change(aliased, (CHECKOUT, "cart.Item", "basket.Item"))
    session.change((CHECKOUT, "cart.Total", "basket.Total"))
    session.send("SessionStart")
    assert session.change((CHECKOUT, "Total(items)", "Total(items, 0)")) == ""
    assert session.change((CHECKOUT, "Total(items, 0)", "Sum(items)")) == ""
    assert "undefined: basket.Sum" in session.send("Stop")["reason"]


def test_a_late_answer_is_given_as_things_stand_by_then(session):
    suspect = (STOCK, "s[name] < count", "count != 1 || count != 2")
    session.send("SessionStart")
    session.is_awaited = False
    assert session.change(INVENTED) == session.change(suspect) == ""
    session.is_awaited = True
    said = session.change(undo(*INVENTED))
    assert "suspect or" in said and "item.Size" not in said
    assert session.change() == ""
    session.is_awaited = False
    assert session.change((CART, "item.Count)", "item.Count) + item.Price/0")) == ""
    assert "division by zero" in session.send("Stop")["reason"]


def test_a_late_warning_sends_the_agent_back(session):
    session.send("SessionStart")
    session.is_awaited = False
    assert session.change((STOCK, "s[name] < count", "count != 1 || count != 2")) == ""
    assert "suspect or" in session.send("Stop")["reason"]


def test_callers_are_listed_once_and_none_is_forgotten(session):
    calls = "".join(f"var _ = Total(nil) + {n}\n" for n in range(62))
    write_files(session.root, {"cart/uses.go": f"package cart\n\n{calls}"})
    session.send("SessionStart")
    said = session.change((CART, *RENAME))
    assert said.startswith("relay: this change breaks code that uses it; 63 errors to work through")
    assert said.endswith("... and 3 more; `relay validate` lists all")
    assert session.change((CART, *HARMLESS)) == ""
    assert (
        session.change(("cart/uses.go", "Total(nil) + 0", "0")) == "relay: 62 errors left to repair"
    )
    said = session.change(("cart/uses.go", "Total", "Sum"))
    assert said.endswith(f"{BROKEN_CALLER}\n  in Pay | return cart.Total(items), nil")
    assert session.change((CHECKOUT, "cart.Total", "cart.Sum")) == ""


def test_the_stop_is_refused_for_new_errors_only_and_cannot_loop(session):
    write_files(session.root, {STOCK: session.read(STOCK) + "\nvar old = missing\n"})
    session.send("SessionStart")
    (session.root / STOCK).rename(session.root / "stock/moved.go")
    assert session.change() == "" and session.send("Stop").keys() == {"systemMessage"}

    session.send("UserPromptSubmit")
    session.change(INVENTED)
    session.send("SessionStart", source="compact")
    reply = session.send("Stop")
    assert reply["decision"] == "block" and "item.Size" in reply["reason"]
    assert "missing" not in reply["reason"]
    assert session.send("Stop") == {}  # a host that runs the hook from two files
    session.send("UserPromptSubmit")  # some hosts send the refusal as a prompt
    assert session.send("Stop", stop_hook_active=True) == {
        "systemMessage": "relay: this turn leaves 1 error; see `relay validate`"
    }

    write_files(session.root, {"cart/users.go": "package cart\n\nvar _ = between\n"})
    session.send("UserPromptSubmit")
    assert session.change((CART, *HARMLESS)) == ""
    refused = []
    for number in range(4):
        session.change(("cart/new.go", "", f"package cart\n\nvar _ = other{number}\n"))
        refused.append("decision" in session.send("Stop", stop_hook_active=number > 0))
    assert refused == [True, True, True, False]

    session.send("UserPromptSubmit")
    session.change((CART, *RENAME))
    assert session.reply({"hook_event_name": "Stop"}, send_back=False) == {}


def test_the_start_precedes_gopls_and_outlives_the_resident_relay(session):
    write_files(session.root, {STOCK: session.read(STOCK) + "\nvar old = missing\n"})
    before, session.is_warm_in_time = fingerprint(session.root), False
    session.send("SessionStart")
    assert session.change() == ""
    assert session.shared.queries == 0 and fingerprint(session.root) == before
    write_files(session.root, {CART: session.read(CART).replace(*RENAME)})
    successor = Session(session.root, session.env)
    reason = successor.send("Stop")["reason"]
    assert "leaves 1 error" in reason and BROKEN_CALLER in reason

    shutil.rmtree(marks.folder(session.env))
    assert successor.change(INVENTED) == ""
    assert successor.send("Stop") == {
        "systemMessage": "relay: the start of this turn was lost, so new errors cannot be told "
        "from old; `relay validate` now finds 3 errors"
    }
    assert successor.send("Stop") == {}
    successor.close()


def test_blocking_refuses_no_half_of_a_batch(session):
    def announce(number, *edit):
        return session.reply(session.edit(*edit) | {"tool_use_id": str(number)}, block=True)

    session.send("SessionStart")
    batch = [
        (CHECKOUT, "cart.Total", "cart.Sum"),
        (CART, *RENAME),
        (STOCK, "count int) error\n", "count int64) error\n"),
        (CHECKOUT, "item.Count", "int64(item.Count)"),
    ]
    assert [announce(number, *edit) for number, edit in enumerate(batch)] == [{}] * 4
    assert session.change() == ""
    wrong, broken = (STOCK, "-= count", '-= "1"'), (STOCK, "-= count", "-= )")
    assert "or send it again" in refusal(announce(5, *wrong))
    assert announce(6, *wrong) == {} and session.change() == ""
    assert all("Nothing was written" in refusal(announce(n, *broken)) for n in (7, 8))


def test_a_call_that_was_announced_and_failed_delays_no_words(session):
    session.send("SessionStart")
    copilot = {"timestamp": "", "tool_use_id": None}
    assert session.reply(session.edit(CART, "absent", "x") | copilot) == {}
    event = session.edit(*INVENTED) | copilot
    assert session.reply(event) == {}
    write_files(session.root, {CART: session.read(CART).replace(*INVENTED[1:])})
    reply = session.reply(event | {"hook_event_name": "PostToolUse"})
    assert "item.Size" in reply["additionalContext"]


def test_findings_are_the_turns_too_and_the_trees(relay_env, parcels):
    session = Session(parcels, relay_env(parcels))
    ledger = "internal/cells/memoryledger/ledger.go"
    session.send("SessionStart")
    said = session.change((ledger, "// New", "func init() {}\n\n// New"))
    assert "introduces 1 finding" in said and "go-unsafe-in-domain" in said
    assert "leaves 1 finding" in session.send("Stop")["reason"]
    session.close()


def test_the_hook_as_a_process_keeps_the_turn_in_the_resident_relay(toolless_user):
    user = toolless_user
    del user.env["CI"]
    user.env["GO_AI_NATIVE_HOOK_DEADLINE"] = "off"

    def send(name):
        return user.hook(
            {"hook_event_name": name, "session_id": "s", "cwd": str(user.root / "cart")}
        )

    assert send("SessionStart") and user.resident()["root"] == str(user.root)
    assert user.hook(user.edit(CART, *RENAME) | {"session_id": "s"}, "--block") is None
    assert send("PostToolUse") is None
    write_files(user.root, {CART: "package cart\n"})
    assert "go install" in send("PostToolUse")["systemMessage"]
    write_files(user.root, {CART: "package cart\n\n"})
    assert send("PostToolUse") is None
    assert "undefined" in send("Stop")["reason"]  # by go alone


def test_outside_a_go_project_nothing_is_said_started_or_kept(toolless_user, tmp_path):
    user = toolless_user
    del user.env["CI"]
    write_files(tmp_path, {"other/a.py": ""})
    for name in ("SessionStart", "UserPromptSubmit", "PostToolBatch", "Stop"):
        assert user.hook({"hook_event_name": name, "cwd": str(tmp_path / "other")}) is None
    assert not any(Path(user.env["XDG_RUNTIME_DIR"]).iterdir())
    assert marks.project_at(str(tmp_path)) == str(user.root)


@pytest.mark.parametrize(
    ("event", "reply"),
    [
        ({"hook_event_name": "stop", "cursor_version": "3"}, {"followup_message": "no"}),
        (
            {"hook_event_name": "Stop", "timestamp": ""},
            {"decision": "block", "reason": "no"}
            | {
                "hookSpecificOutput": {"hookEventName": "Stop", "decision": "block", "reason": "no"}
            },
        ),
    ],
    ids=["cursor", "vscode"],
)
def test_a_refused_stop_in_the_hosts_that_are_known_from_their_docs(event, reply):
    assert json.loads(replies.reply(events.Event(event, "/"), {}, "no", refuses=True)) == reply
    assert events.Event(event | {"status": "aborted"}, "/").moment == ""


def error(file, message, line, source="compiler", code="UndeclaredName"):
    return Diagnostic(file, Position(1, 0), Position(1, 0), "error", source, code, message, line)


def test_an_old_error_accounts_for_one_new_one_and_a_syntax_error_hides_its_package():
    old, twin = error("a/a.go", "undefined: x", "x()"), error("a/b.go", "undefined: x", "x()")
    assert new_since([old], [twin, old]) == [twin]
    syntax, afar = error("a/a.go", "expected )", "f(", "syntax"), error("b/b.go", "z", "z()")
    assert triage.hidden_by([syntax], [twin, afar]) == [twin]


def test_a_caller_over_several_lines_is_quoted_where_it_opens(session):
    calls = 'package cart\n\nfunc many() {\n\tTotal([]Item{ // (\n\t\t{Name: ")"},\n\t})\n}\n'
    write_files(session.root, {"cart/many.go": calls})
    session.send("SessionStart")
    said = session.change((CART, "Total(items []Item", "Total(items []Item, tax int"))
    assert "in many from line 4 | Total([]Item{ // (" in said
    assert "and checkout/checkout.go:17 in Pay | return cart.Total(items), nil" in said


def test_a_minor_note_rides_on_the_first_words_only():
    memory, note, heard = triage.Memory(), [Skip("other builds", "a_windows.go is left out")], []
    for extra in ([], [error("a.go", "x", "x")], [error("a.go", "y", "y")]):
        memory, reports = messages.news(memory, {}, ["a.go"], extra, note)
        heard.append([each.kind for each in reports])
    assert heard == [[], ["errors", "note"], ["errors"]]


def test_what_go_found_ahead_is_told_apart_from_the_last_change_and_once():
    own, earlier = error("a.go", "x", "x"), error("b.go", "y", "y")
    memory, reports = messages.news(triage.Memory(), {}, ["a.go"], [own], [], by_go=[own, earlier])
    assert [(each.text.partition("\n")[0], each.problems) for each in reports] == [
        ("this change introduces 1 error", [own]),
        ("go finds 1 error in this turn's edits", [earlier]),
    ]
    assert messages.news(memory, {}, ["a.go"], [], [], by_go=[own, earlier])[1] == []


def test_an_error_comes_with_its_fix_when_it_is_said(session):
    session.send("SessionStart")
    assert session.change((CART, "item.Count)", "item.Counts)")).endswith(
        "write `Count`, of type int (tried)"
    )
    assert session.change((STOCK, "s[name] <", "s[strings.ToLower(name)] <")) == ""
    assert 'fix: add import "strings" (tried)' in session.send("Stop")["reason"]
