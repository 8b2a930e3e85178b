"""`replay serve`: a player on standard input and output.

Each test pays for this module's imports, so what only some sessions need is imported by them.
"""

from __future__ import annotations

import os
import queue
import threading
import time
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from replay._format.messages import (
    PARSE_ERROR,
    Message,
    StrPath,
    decode_object,
    encode,
    error_response,
)
from replay._format.rules import Rules
from replay._format.streams import read_some, say, warn_at_a_terminal, write_all
from replay._format.transcript import CLIENT, SERVER, Entry, read_transcript
from replay._play.disk_check import DiskCheck
from replay._play.events import (
    Doubt,
    Event,
    Exit,
    Note,
    Problem,
    Remark,
    Send,
    Sleep,
    Stderr,
    Write,
)
from replay._play.faults import Saboteur
from replay._play.pace import Pace
from replay._play.player import Player
from replay._play.script import Script
from replay.framing import FrameDecoder, FramingError, encode_frame

if TYPE_CHECKING:
    from replay._play.catalogue import Card
    from replay._play.chooser import Chooser
    from replay._play.keeper import Keeper
    from replay._play.launches import Launch

MISMATCH_STATUS = 1
_INTERRUPTED = -2  # by SIGINT


class Server:
    """Plays one transcript, or the one of several cards that the client turns out to follow.

    After a mismatch the session is written to `save`. `launch` is told what happens.
    """

    def __init__(
        self,
        source: StrPath | list[Card],
        *,
        root: str | None,
        rules: Rules,
        faults: Iterable[str] = (),
        strict: bool = False,
        pace: str | None = None,
        share: bool = False,
        save: StrPath | None = None,
        launch: Launch | None = None,
    ) -> None:
        self._root, self._rules = root and os.path.abspath(root), rules
        self._save, self._launch = save, launch
        self._saboteur, self._strict, tempo = Saboteur(faults), strict, Pace.parse(pace)
        self._started = time.perf_counter()
        self._unsaved: list[Entry] = []
        self._keeper: Keeper | None = None
        self._inbox: queue.Queue[bytes] = queue.Queue(64)
        self._failed = False

        self._standing = {"awaited": "", "owed": ""}
        disk = DiskCheck(strict=strict)

        def cast(script: Script, free: bool) -> Player:
            return Player(script, self._root, strict=strict, free=free, pace=tempo, disk=disk)

        self._lead: Player | Chooser
        if isinstance(source, list):
            from replay._play.chooser import Chooser

            self._lead = Chooser(
                source,
                rules,
                cast,
                lambda card, free: self._use(card.path, free),
                share=share and not strict,
                disk=disk,
                root=self._root,
                test=launch.test if launch else "",
            )
        else:
            self._use(source)
            self._lead = cast(Script(read_transcript(source), rules), False)
        self._minds_silence = not faults

    def run(self) -> int:
        """Play until the client is done. Return the exit status."""
        warn_at_a_terminal()
        threading.Thread(target=self._listen, daemon=True).start()
        if self._strict:  # many clients stop their server by signal, and it must still report
            import signal

            signal.signal(
                signal.SIGTERM,
                lambda *_: threading.Thread(target=self._inbox.put, args=[b""]).start(),
            )
        try:
            for events in self._converse():
                if (status := self._perform(events)) is not None:
                    return MISMATCH_STATUS if self._failed else status
        except KeyboardInterrupt:  # a terminal's Ctrl-C reaches a suite's servers too
            return _INTERRUPTED
        raise AssertionError("a conversation ends with Exit")

    def _use(self, transcript: StrPath, free: bool = False) -> None:
        self._transcript = transcript
        if self._launch:
            self._launch.log("used", str(transcript))
            if free:
                self._launch.log("drew on", str(transcript))

    def _listen(self) -> None:
        try:
            while data := read_some(0):
                self._inbox.put(data)
        finally:
            self._inbox.put(b"")

    def _converse(self) -> Iterator[list[Event]]:
        """A client that is killed in the middle of a frame has simply ended its input."""
        lead, decoder = self._lead, FrameDecoder()
        yield lead.start()
        while True:
            if not isinstance(lead, Player) and self._minds_silence:
                try:
                    data = self._inbox.get(timeout=min(lead.patience(), 86_400))
                except queue.Empty:
                    yield lead.idle()
                    data = self._inbox.get()
            else:
                data = self._inbox.get()
            if not data:
                break
            try:
                yield from map(self._receive, decoder.feed(data))
            except FramingError as error:
                yield from map(self._receive, error.frames)
                yield [Problem(f"the client broke the framing: {error}")]
                break
        yield lead.finish()

    def _receive(self, body: bytes) -> list[Event]:
        try:
            message = decode_object(body)
        except ValueError as error:
            text = f"the client sent a frame that is {error}"
            return [Problem(text), Send(error_response(None, PARSE_ERROR, f"replay: {text}"))]
        self._remember(CLIENT, message)
        return self._saboteur.receive(message, self._lead.receive)

    def _perform(self, events: list[Event]) -> int | None:
        """Whatever is reported is on disk before the client can act on what follows it."""
        output: list[bytes] = []
        self._log_standing(events)
        try:
            for event in events:
                match event:
                    case Send(message=message):
                        self._remember(SERVER, message)
                        output.append(encode_frame(encode(message)))
                    case Write(data=data):
                        output.append(data)
                    case Stderr(text=text):
                        _flush(output)
                        write_all(2, text.encode(errors="backslashreplace"))
                    case Sleep(seconds=seconds):
                        _flush(output)
                        time.sleep(seconds)
                    case Exit(status=status, stderr=stderr):
                        write_all(2, stderr.encode(errors="backslashreplace"))
                        return status
                    case _:
                        self._report(event)
            return None
        finally:
            if self._failed and self._save:
                self._save_session(self._save)
            _flush(output)

    def _log_standing(self, events: list[Event]) -> None:
        """A client may kill its server at any moment, so the log always has how things stand."""
        if not self._launch:
            return
        owed = "" if Problem(self._lead.owed()) in events else self._lead.owed()
        for kind, text in (("awaited", self._lead.awaited()), ("owed", owed)):
            if text is not None and text != self._standing[kind]:
                self._standing[kind] = text
                self._launch.log(kind, text)

    def _report(self, event: Note | Remark | Doubt | Problem) -> None:
        self._failed |= isinstance(event, Problem)
        kind = type(event).__name__.lower()
        if self._launch and isinstance(event, Problem):
            self._launch.tell(kind, event.text)
        elif self._launch and not isinstance(event, Note):
            self._launch.log(kind, event.text)
        elif not isinstance(event, Remark):
            say(event.text)

    def _remember(self, sender: str, message: Message) -> None:
        if self._save:
            ms = round((time.perf_counter() - self._started) * 1000, 1)
            self._unsaved.append(Entry(sender, "message", message, ms))

    def _save_session(self, path: StrPath) -> None:
        from replay._play.keeper import Keeper

        self._keeper = self._keeper or Keeper(path, self._transcript, self._root, self._rules)
        self._keeper.add(self._unsaved)
        self._unsaved.clear()


def _flush(output: list[bytes]) -> None:
    write_all(1, b"".join(output))
    output.clear()
