"""The quick client: hand a command line to a resident relay that is already running.

Importing click and the core takes several times as long as a warm query. So neither is loaded.
The root is guessed; the resident relay runs the real command, and declines if the guess was wrong
or anything else is out of the ordinary. The command then runs in this process, as if never tried.
"""

import contextlib
import os
import socket
import sys
import time
from collections.abc import Mapping, Sequence

from relay.agents import roots
from relay.agents.hook import deadline, events, marks, replies
from relay.agents.inputs import Inputs
from relay.agents.resident import client, place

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
    request = {"kind": "command", "argv": list(argv), "on_terminal": sys.stdout.isatty()}
    return _hook(argv, request, inputs) if verb == "hook" else _query(argv, request, inputs)


def _query(argv: Sequence[str], request: Mapping[str, object], inputs: Inputs) -> int | None:
    if not _uses_resident(argv):
        return None
    try:
        root = roots.shared_root(os.path.realpath(_option(argv, "--root") or os.curdir))
    except OSError:
        return None
    answer = client.ask(root, request, os.environ, inputs=inputs)
    return None if answer is None else _finish(**answer)


def _hook(argv: Sequence[str], request: Mapping[str, object], inputs: Inputs) -> int | None:
    try:
        event = inputs.event = events.read(inputs.piped())
        wait = deadline.seconds(_option(argv, "--deadline") or os.getenv(deadline.SWITCH, ""))
    except (events.EventError, OSError, ValueError):
        return None
    given = _option(argv, "--root")
    given = given and os.path.realpath(given)
    root, answer, ends = marks.root_of(event, given, os.environ), None, None
    if root or event.go_writes:
        if not (root and _uses_resident(argv)):
            return None
        if wait and not {*_WAITING} & {*argv} and deadline.can_defer(event, os.environ):
            ends = time.monotonic() - deadline.age() + wait
        with contextlib.suppress(client.LateError):
            answer = client.ask(
                os.path.realpath(root),
                {**request, "event": event.pack()},
                os.environ,
                inputs=inputs,
                start=_start if ends else None,  # this process has no time to load the rest
                deadline=ends,
            )
            if answer is None:
                return None
    if _uses_resident(argv):
        _preload(event.files_read, given)
    return _finish(**answer) if answer else _finish(replies.reply(event, os.environ), b"", 0)


def _preload(read: Sequence[str], given_root: str | None) -> None:
    """Name the files that the agent has read to a running resident relay, which answers at once."""
    files = [os.path.realpath(file) for file in read[-_MOST_PRELOADED:] if os.path.isfile(file)]
    if files and (root := marks.project_for(files[-1], given_root)):
        with contextlib.suppress(client.LateError):
            request = {"kind": "preload", "files": files}
            client.ask(root, request, os.environ, deadline=time.monotonic() + _PRELOAD_SECONDS)


def _uses_resident(argv: Sequence[str]) -> bool:
    return "--no-daemon" not in argv and place.is_wanted(os.environ)


def _start(root: str, path: str, env: Mapping[str, str]) -> socket.socket | None:
    from relay.agents.resident import launch

    return launch.start(root, path, env)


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
