"""The quick path: hand a command line to a resident relay that is already running.

Importing click and the core takes several times as long as a warm query. So neither is loaded.
The root is guessed; the resident relay runs the real command, and declines if the guess was wrong
or anything else is out of the ordinary. The command then runs in this process, as if never tried.
"""

from __future__ import annotations

import contextlib
import os
import sys
import time

from relay.agents import roots
from relay.agents.resident import place

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _socket import socket
    from collections.abc import Mapping, Sequence

    from relay.agents.hook.events import Event
    from relay.agents.inputs import Inputs

RESIDENT = "relay.cli.residence"

_VERBS = ("validate", "scope", "complete", "type", "hook")
_WITH_VALUE = ("--root", "--tags", "--record")
_WAITING = ("--block", "--no-send-back")
_MOST_PRELOADED = 4
_PRELOAD_SECONDS = 0.1


def verb_of(argv: Sequence[str]) -> str | None:
    """The verb, if it is one that a resident relay may run."""
    words = iter(argv)
    for word in words:
        if word in _WITH_VALUE:
            next(words, None)
        elif not word.startswith("-"):
            return word if word in _VERBS else None
    return None


def run(argv: Sequence[str], inputs: Inputs) -> int | None:
    """The command's exit status, with its output written; None if it is still to be run."""
    verb = verb_of(argv)
    if verb is None or {"--help", "-h", "--version"} & {*argv} or not (sys.stdout and sys.stderr):
        return None
    root, ends = _option(argv, "--root"), None
    request = {"kind": "command", "argv": list(argv), "on_terminal": sys.stdout.isatty()}
    if verb == "hook":
        from relay.agents.hook import deadline, events, marks

        try:
            event = inputs.event = events.read(inputs.piped())
            wait = deadline.seconds(_option(argv, "--deadline") or os.getenv(deadline.SWITCH, ""))
        except (events.EventError, OSError, ValueError):
            return None
        root = marks.root_of(event, root and os.path.realpath(root), os.environ)
        if not (root or event.go_writes):
            _preload(event, argv)
            return _reply(event)
        if wait and not {*_WAITING} & {*argv} and deadline.can_defer(event, os.environ):
            ends = time.monotonic() - deadline.age() + wait
        request["event"] = event.pack()
    if "--no-daemon" in argv or not place.is_wanted(os.environ):
        return None
    from relay.agents.resident import client

    try:
        root = os.path.realpath(root or os.curdir)
    except OSError:
        return None
    root = root if verb == "hook" else roots.shared_root(root)
    try:
        start = _start if ends else None  # this process has no time to load the rest
        answer = client.ask(root, request, os.environ, inputs=inputs, start=start, deadline=ends)
    except client.LateError:
        return _reply(event)
    if answer is not None and verb == "hook":
        _preload(event, argv)
    return None if answer is None else _finish(**answer)


def _preload(event: Event, argv: Sequence[str]) -> None:
    """Name the files that the agent has read to a running resident relay, which answers at once."""
    from relay.agents.hook import marks
    from relay.agents.resident import client

    files = [os.path.realpath(f) for f in event.files_read[-_MOST_PRELOADED:] if os.path.isfile(f)]
    given = _option(argv, "--root")
    root = marks.project_for(files[-1], given and os.path.realpath(given)) if files else None
    if root and "--no-daemon" not in argv and place.is_wanted(os.environ):
        with contextlib.suppress(client.LateError):
            request = {"kind": "preload", "files": files}
            client.ask(root, request, os.environ, deadline=time.monotonic() + _PRELOAD_SECONDS)


def _start(root: str, path: str, env: Mapping[str, str]) -> socket | None:
    from relay.agents.resident import launch

    return launch.start(RESIDENT, root, path, env)


def _reply(event: Event) -> int:
    from relay.agents.hook import replies

    return _finish(replies.reply(event, os.environ), b"", 0)


def _option(argv: Sequence[str], flag: str) -> str | None:
    value = None
    for word, following in zip(argv, [*argv[1:], None], strict=True):
        if word == flag:
            value = following
        elif word.startswith(f"{flag}="):
            value = word.partition("=")[2]
    return value


def _finish(stdout: bytes, stderr: bytes, status: int) -> int:
    try:
        for stream, data in ((sys.stdout, stdout), (sys.stderr, stderr)):
            stream.buffer.write(data)
            stream.flush()
    except BrokenPipeError:
        return 1  # as click has it
    return status
