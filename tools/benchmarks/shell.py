"""The installed `relay` command, with a resident relay of its own."""

import contextlib
import json
import subprocess
import sysconfig
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from tools.benchmarks.clients import environment

# The installed script, which is what a host runs.
PROGRAM = Path(sysconfig.get_path("scripts"), "relay")


@dataclass(frozen=True)
class Shell:
    root: Path
    env: Mapping[str, str]

    def relay(self, *args: str, stdin: str = "") -> str:
        done = subprocess.run(
            [PROGRAM, *args],
            input=stdin.encode(),
            cwd=self.root,
            env=self.env,
            capture_output=True,
        )
        if done.stderr:
            raise RuntimeError(done.stderr.decode())
        return done.stdout.decode()

    def hook(self, file: str, content: str) -> str:
        event = {"tool_name": "Write", "tool_input": {"file_path": file, "content": content}}
        return self.relay("hook", stdin=json.dumps(event))

    def event(self, name: str, *flags: str) -> str:
        """Of a session that has a turn once it has started."""
        event = {"hook_event_name": name, "session_id": "bench", "cwd": str(self.root)}
        return self.relay("hook", *flags, stdin=json.dumps(event))

    def read(self, file: str) -> str:
        """Tell the hook that the agent has read a file."""
        call = {"tool_name": "Read", "tool_input": {"file_path": str(self.root / file)}}
        return self.relay("hook", stdin=json.dumps({"hook_event_name": "PostToolUse", **call}))

    def validate(self, file: str, content: str, *flags: str) -> str:
        return self.relay("validate", file, "--content-from", "-", *flags, stdin=content)

    def queries(self) -> int:
        """How many the resident relay now running has answered."""
        return sum(each["queries"] for each in json.loads(self.relay("status"))["running"])


@contextlib.contextmanager
def shell_in(root: Path) -> Iterator[Shell]:
    """Usage figures stay on, as they are for a user, but go to a scratch folder."""
    with tempfile.TemporaryDirectory() as own:
        env = environment(GO_AI_NATIVE_DAEMON="on", XDG_RUNTIME_DIR=own, XDG_STATE_HOME=own)
        shell = Shell(root, env)
        try:
            yield shell
        finally:
            shell.relay("stop", "--all")
