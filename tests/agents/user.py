"""A user at a shell, and the events that their agent's host sends to the hook."""

import json
import os
from pathlib import Path

from relay.agents.hook import events
from relay.agents.hook.answer import answer, encode
from relay.agents.resident.jobs import RequestContext
from relay.agents.resident.session import SharedSession
from relay.agents.turn.machine import HookOptions
from tests.support.scenarios import run_relay, write_files
from tests.support.tapes import without_gopls

CART = "cart/cart.go"
CHECKOUT = "checkout/checkout.go"
RENAME = ("func Total(", "func Sum(")
HARMLESS = ("item.Price *", "2 * item.Price *")
BROKEN_CALLER = "checkout/checkout.go:17:14: error: undefined: cart.Total"


def home_at(folder):
    """The variables that keep a command from the hosts' settings of whoever runs the tests."""
    moved = "XDG_CONFIG_HOME CLAUDE_CONFIG_DIR CODEX_HOME COPILOT_HOME GEMINI_CLI_HOME"
    return dict.fromkeys(moved.split(), "") | {"HOME": str(folder)}


def mark_as_worktree(root, folder):
    """The files by which git ties a worktree to its clone, for the tests that run no git."""
    own = root / ".git/worktrees" / folder.rpartition("/")[2]
    write_files(own, {"commondir": "../..\n"})
    write_files(root, {".git/HEAD": "", f"{folder}/.git": f"gitdir: {own}\n"})


class User:
    def __init__(self, root, env):
        self.root, self.env = root, env

    @classmethod
    def without_tools(cls, root):
        env = {k: v for k, v in os.environ.items() if not k.startswith("GO")}
        return cls(root, env | home_at(root.parent / "home") | {**without_gopls(), "CI": "true"})

    def run(self, *args, stdin="", cwd=None, **variables):
        return run_relay(self.env | variables, *args, stdin=stdin, cwd=cwd or self.root)

    def json(self, *args, **how):
        done = self.run(*args, **how)
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    def resident(self):
        """What `relay status` says of this root's resident relay; None if there is none."""
        return next(iter(self.json("status")["running"]), None)

    def hook(self, event, *flags, **variables):
        """The hook's reply, or None. A host runs it in whatever folder its shell is in."""
        done = self.run("hook", *flags, stdin=json.dumps(event), cwd="/", **variables)
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout) if done.stdout else None

    @property
    def usage_folder(self):
        return Path(self.env["XDG_STATE_HOME"], "gopls-relay/usage")

    def read(self, file):
        return (self.root / file).read_text("utf-8")

    def event(self, tool, **tool_input):
        return {
            "hook_event_name": "PreToolUse",
            "cwd": str(self.root),
            "tool_name": tool,
            "tool_input": tool_input,
            "tool_use_id": "call-1",
        }

    def edit(self, file, old, new):
        return self.event("Edit", file_path=str(self.root / file), old_string=old, new_string=new)

    def write(self, file, content):
        return self.event("Write", file_path=str(self.root / file), content=content)

    def patch(self, body):
        return self.event("apply_patch", command=f"*** Begin Patch\n{body}*** End Patch\n")


class Session(User):
    """A host's session whose hook runs in this process, so that gopls is asked in one order."""

    def __init__(self, root, env):
        super().__init__(root, env)
        self.shared, self.is_warm_in_time = SharedSession(root), True
        self.is_awaited, self._sessions = True, {root: self.shared}

    def close(self):
        for session in self._sessions.values():
            session.close()

    def _run(self, root, job):
        if root not in self._sessions:
            self._sessions[root] = SharedSession(root)
        shared = self._sessions[root]

        def later(job):
            return self.is_warm_in_time and job.run(RequestContext(shared, self.env))

        waits = {"later": later, "is_awaited": lambda: self.is_awaited}
        return job.run(RequestContext(shared, self.env, elsewhere=self._run, **waits))

    def reply(self, event, **options):
        read = events.read(json.dumps({"session_id": "s", "cwd": str(self.root)} | event).encode())
        found = answer(read, HookOptions(**options), self._run, self.env)
        return json.loads(encode(read, found, self.env) or "{}")

    def send(self, name, **fields):
        return self.reply({"hook_event_name": name, **fields})

    def change(self, *edits):
        """What the model hears after a shell command that makes each (file, old, new)."""
        for file, old, new in edits:
            text = self.read(file) if old else ""
            assert old in text
            write_files(self.root, {file: text.replace(old, new)})
        reply = self.send("PostToolUse", tool_name="Bash")
        return reply["hookSpecificOutput"]["additionalContext"] if reply else ""


def advice(reply):
    """The words for the model in a reply that decides nothing."""
    assert set(reply["hookSpecificOutput"]) == {"hookEventName", "additionalContext"}
    assert reply["hookSpecificOutput"]["hookEventName"] == "PreToolUse"
    return reply["hookSpecificOutput"]["additionalContext"]


def refusal(reply):
    assert reply["hookSpecificOutput"]["permissionDecision"] == "deny"
    return reply["hookSpecificOutput"]["permissionDecisionReason"]
