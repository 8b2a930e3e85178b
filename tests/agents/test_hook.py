"""`relay hook`, as a host runs it."""

import json

import pytest

from relay.agents.hook import events
from tests.agents.user import (
    BROKEN_CALLER,
    CART,
    CHECKOUT,
    HARMLESS,
    RENAME,
    User,
    advice,
    refusal,
)
from tests.support.marks import with_resident
from tests.support.scenarios import fingerprint, write_files

RENAMING = f"*** Update File: {CART}\n@@\n-func Total(items []Item) money.Cents {{\n+func Sum(items []Item) money.Cents {{\n"  # noqa: E501


@with_resident
def test_the_hook_advises_on_a_broken_caller_and_blocks_if_asked(warm_user):
    user, before = warm_user, fingerprint(warm_user.root)
    assert user.hook(user.edit(CART, *HARMLESS), "--block") is None
    problem = (
        f"relay: this write introduces 1 error\n{BROKEN_CALLER}\n"
        "  in Pay | return cart.Total(items), nil\n"
        "  fix: perhaps `cart.Sum`, of type func(items []Item) money.Cents\n"
    )
    reply = user.hook(user.edit(CART, *RENAME))
    assert list(reply) == ["hookSpecificOutput"]
    assert advice(reply).startswith(f"{problem}The write was not stopped.")
    reply = user.hook(user.edit(CART, *RENAME), "--block")
    assert refusal(reply).startswith(f"{problem}Nothing was written.")
    assert user.resident()["queries"] == 3
    assert fingerprint(user.root) == before


def test_the_hook_says_the_same_whichever_tool_makes_the_edit(warm_user):
    user, path = warm_user, str(warm_user.root / CART)
    text, (old, new) = user.read(CART).replace(*RENAME), RENAME
    steps = [
        {"old_string": old, "new_string": "func X("},
        {"old_string": "func X(", "new_string": new},
    ]
    camel = {"filePath": path, "oldString": old, "newString": new}
    events = [
        user.write(CART, text),
        user.write(CART, "\ufeff" + text.replace("\n", "\r\n")),
        user.event("MultiEdit", file_path=path, edits=steps),
        user.event("create_file", filePath=path, content=text),
        user.event("replace_string_in_file", **camel),
        user.event("multi_replace_string_in_file", replacements=[camel]),
        user.patch(RENAMING),
        user.patch(f"  {RENAMING}"),
        user.event("Edit", path=path, old_str=old, new_str=new),
        user.event("Write", path=path, file_text=text),
        user.event("Edit") | {"tool_input": RENAMING},
    ]
    wanted = user.hook(user.edit(CART, *RENAME))
    assert BROKEN_CALLER in advice(wanted)
    assert [user.hook(event) for event in events] == [wanted] * len(events)


@with_resident
def test_the_hook_reports_only_what_the_write_introduces(warm_user):
    user = warm_user
    write_files(user.root, {CART: user.read(CART) + "\nvar old = missing\n"})
    assert user.hook(user.edit(CART, "// Item is", "// Moved.\n// Item is"), "--block") is None
    words = advice(user.hook(user.edit(CART, "item.Count)", "item.Size)")))
    assert "introduces 1 error" in words and "item.Size undefined" in words
    assert "missing" not in words


@with_resident
def test_the_hook_never_blocks_for_a_warning_or_for_what_it_cannot_see(warm_user):
    user = warm_user
    words = advice(user.hook(user.edit("money/money.go", "%d.%02d", "%d.%02d %d"), "--block"))
    assert "introduces 1 warning" in words
    write_files(user.root, {CART: user.read(CART) + "\nfunc broken( {\n"})
    words = advice(user.hook(user.edit(CART, "item.Count)", "item.Size)"), "--block"))
    assert "not fully checked" in words and "syntax" in words


@with_resident
def test_the_hook_judges_the_files_of_a_patch_together(warm_user):
    user = warm_user
    caller = f"*** Update File: {CHECKOUT}\n@@\n-\treturn cart.Total(items), nil\n+\treturn cart.Sum(items), nil\n"  # noqa: E501
    notes = "*** Add File: NOTES.md\n+Total is now Sum.\n"
    assert user.hook(user.patch(RENAMING + caller + notes), "--block") is None
    words = advice(user.hook(user.patch(f"*** Delete File: {CART}\n")))
    assert BROKEN_CALLER in words


def test_the_hook_gives_cursor_its_advice_after_the_write(warm_user):
    user = warm_user
    event = user.write(CART, user.read(CART).replace(*RENAME)) | {"cursor_version": "3.0"}
    before, after = (event | {"hook_event_name": name} for name in ("preToolUse", "postToolUse"))
    assert user.hook(before) == {}
    assert user.hook(after | {"tool_use_id": "another"}) == {}
    assert BROKEN_CALLER in user.hook(after)["additional_context"]
    assert user.hook(after) == {}
    reply = user.hook(before, "--block")
    assert reply["permission"] == "deny" and BROKEN_CALLER in reply["agent_message"]


def test_the_hook_blocks_code_that_does_not_belong_in_a_cell(relay_env, parcels):
    user = User(parcels, relay_env(parcels))
    ledger = "internal/cells/memoryledger/ledger.go"
    words = refusal(
        user.hook(user.write(ledger, user.read(ledger) + "\nfunc init() {}\n"), "--block")
    )
    assert "introduces 1 finding" in words and "go-unsafe-in-domain" in words


def test_it_is_silent_on_other_files_tools_and_events(toolless_user):
    user = toolless_user
    for event in [
        user.write("README.md", "pakage a"),
        user.write("cart/testdata/broken.go", "pakage a"),
        user.event("Bash", command="go test ./..."),
        user.event("Read", file_path=CART),
        user.edit(CART, *RENAME) | {"hook_event_name": "PostToolUse"},
    ]:
        assert user.hook(event, "--block") is None


@pytest.mark.parametrize(
    "variables", [{}, {"CI": ""}, {"GO_AI_NATIVE_OP_TIMEOUT": "soon"}], ids=str
)
def test_with_the_oracle_down_it_lets_the_write_through_and_tells_both(toolless_user, variables):
    reply = toolless_user.hook(toolless_user.edit(CART, *RENAME), "--block", **variables)
    assert advice(reply) == reply["systemMessage"]
    assert advice(reply).startswith("relay: this write goes ahead unchecked: ")
    assert ("set it to seconds" if "soon" in variables.values() else "go install") in advice(reply)


def test_an_edit_that_it_cannot_follow_is_named_to_the_model_alone(toolless_user, tmp_path):
    user = toolless_user
    for event, cause in [
        (user.edit(CART, "func Totl(", "x"), "the text to replace ('func Totl(') is not in"),
        (user.edit(CART, "item", "x"), "is ambiguous in cart/cart.go"),
        (user.edit("cart/none.go", "a", "b"), "cart/none.go does not exist"),
        (user.patch(RENAMING.replace("-func", "-fnc")), "hunk 1 of the patch does not fit"),
        (user.event("insert_edit_into_file", filePath=CART, code="..."), "does not say what"),
        (user.write(tmp_path / "loose.go", "package a"), "there is no go.mod above"),
    ]:
        reply = user.hook(event, "--block")
        assert cause in advice(reply) and "systemMessage" not in reply


@pytest.mark.parametrize(
    ("stdin", "flags", "cause"),
    [
        ("", [], "stdin is not JSON"),
        ("[1]", [], "not an object with tool_name"),
        ('{"tool_name": "Write", "tool_input": 3}', [], "no object or patch in tool_input"),
        ('{"tool_name": "Edit", "tool_input": {}}', [], "names no file"),
        ("[" * 100_000, [], "nests too deeply"),
        (" " * (33 << 20), [], "over the limit of 32 MB"),
        ("", ["--blok"], "--block"),
        ("", ["--root", "nowhere"], "nowhere is not a folder"),
    ],
    ids=range(8),
)
def test_bad_input_exits_0_since_hosts_take_another_status_for_a_refusal(
    toolless_user, stdin, flags, cause
):
    done = toolless_user.run("hook", *flags, stdin=stdin)
    assert (done.returncode, done.stdout) == (0, "")
    assert cause in done.stderr and "Traceback" not in done.stderr


def test_a_bad_option_before_the_verb_refuses_no_write_either(toolless_user):
    done = toolless_user.run("--block", "hook", stdin="{}")
    assert done.returncode == 0 and "--block" in done.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_event_as_powershell_pipes_it(toolless_user, encoding):
    event = toolless_user.edit(CART, *RENAME)
    text = json.dumps(event, ensure_ascii=False) + "\r\n"
    assert toolless_user.json("hook", stdin=text.encode(encoding)) == toolless_user.hook(event)


def test_an_event_with_no_folder_keeps_the_one_in_which_it_was_read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    event = events.read(b'{"hook_event_name": "SessionStart"}')
    monkeypatch.chdir("..")
    assert tmp_path.samefile(event.folder)
