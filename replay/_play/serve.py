"""`replay serve`: a player on standard input and output."""

import gc
import os
import signal
import time
from collections.abc import Callable, Iterable, Iterator

from replay._format.files import absolute
from replay._format.messages import StrPath, decode_object, encode
from replay._format.rules import Rules
from replay._format.streams import read_some, say, warn_at_a_terminal, write_all
from replay._format.transcript import read_transcript
from replay._play.events import Event, Exit, Note, Problem, Send, Sleep, Write
from replay._play.faults import Saboteur
from replay._play.player import Player
from replay._play.script import Script
from replay.framing import FrameDecoder, FramingError, encode_frame

MISMATCH_STATUS = 1


def serve(
    transcript: StrPath,
    *,
    root: str | None,
    rules: Rules,
    faults: Iterable[str] = (),
    strict: bool = False,
    on_problem: Callable[[str], None] | None = None,
) -> int:
    """Play a transcript's server until the client is done. Return the exit status."""
    gc.disable()  # the script lives until the process ends, and playing it makes no cycles
    saboteur = Saboteur(faults)
    script = Script(read_transcript(transcript), rules)
    player = Player(script, root and absolute(root), strict=strict)
    warn_at_a_terminal()
    if strict:
        _end_input_on_sigterm()
    failed = False
    for events in _converse(player, saboteur):
        output: list[bytes] = []
        for event in events:
            if isinstance(event, Send):
                output.append(encode_frame(encode(event.message)))
            elif isinstance(event, Write):
                output.append(event.data)
            elif isinstance(event, (Note, Problem)):
                if isinstance(event, Problem):
                    failed = True
                    if on_problem:
                        on_problem(event.text)
                say(event.text)
            elif isinstance(event, Sleep):
                _flush(output)
                time.sleep(event.seconds)
            elif isinstance(event, Exit):
                write_all(2, event.stderr.encode(errors="backslashreplace"))
                _flush(output)
                return MISMATCH_STATUS if failed else event.status
        _flush(output)
    raise AssertionError("a conversation ends with Exit")


def _flush(output: list[bytes]) -> None:
    write_all(1, b"".join(output))
    output.clear()


def _converse(player: Player, saboteur: Saboteur) -> Iterator[list[Event]]:
    yield player.start()
    try:
        for body in _frames():
            try:
                message = decode_object(body)
            except ValueError as error:
                yield player.refuse(str(error))
            else:
                yield saboteur.receive(message, player.receive)
    except FramingError as error:
        yield [Problem(f"the client broke the framing: {error}")]
    yield player.finish()


def _frames() -> Iterator[bytes]:
    """A client that is killed in the middle of a frame has simply ended its input."""
    decoder = FrameDecoder()
    while data := read_some(0):
        try:
            yield from decoder.feed(data)
        except FramingError as error:
            yield from error.frames
            raise


def _end_input_on_sigterm() -> None:
    """Many clients stop their server by signal; strict mode must still get to report."""
    signal.signal(signal.SIGTERM, lambda *_: os.dup2(os.open(os.devnull, os.O_RDONLY), 0))
