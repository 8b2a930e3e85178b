"""A client that says what a transcript's client said, for the replay benchmarks."""

import os
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

import orjson

import replay
from replay._format.placeholders import Placeholders
from replay.framing import FrameDecoder, encode_frame

REPLAY = str(Path(sys.executable).with_name("replay"))
SAMPLES = Path(__file__).parents[2] / "transcripts" / "samples"
ROOT = "/bench/workspace"


class Playback:
    """Waits for the answers that the recorded client had, and replies from its reader thread."""

    def __init__(self, transcript: Path) -> None:
        self.transcript = transcript
        self.replies: dict[Any, bytes] = {}
        self.calls: list[tuple[int, bytes]] = []  # each after that many answers
        self.answers = 0
        placeholders = Placeholders(ROOT, {})
        for entry in replay.read_transcript(transcript).entries:
            if entry.kind == "message" and entry.sender == "server":
                self.answers += entry.method is None
            elif entry.kind == "message":
                frame = encode_frame(orjson.dumps(placeholders.reveal(entry.body)))
                if entry.method:
                    self.calls.append((self.answers, frame))
                else:
                    self.replies[entry.body["id"]] = frame

    def run(self, *command: str | Path) -> bytes:
        """Play the session at `command`, by default `replay serve`. Return all that it wrote."""
        command = command or (REPLAY, "serve", self.transcript, "--root", ROOT)
        answered, writing, output = threading.Semaphore(0), threading.Lock(), bytearray()
        pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=quiet) as server:
            stdin: Any = server.stdin
            stdout: Any = server.stdout

            def send(frame: bytes) -> None:
                with writing:
                    if not stdin.closed:
                        stdin.write(frame)
                        stdin.flush()

            def read() -> None:
                decoder = FrameDecoder()
                while data := os.read(stdout.fileno(), 1 << 16):
                    output.extend(data)
                    for message in map(orjson.loads, decoder.feed(data)):
                        if "method" not in message:
                            answered.release()
                        elif message.get("id") in self.replies:
                            send(self.replies[message["id"]])

            reader = threading.Thread(target=read)
            reader.start()
            had = 0
            for needed, frame in [*self.calls, (self.answers, b"")]:
                while had < needed:
                    had += 1
                    if not answered.acquire(timeout=120):
                        server.kill()
                        raise RuntimeError(f"the replay of {self.transcript} stopped answering")
                send(frame)
            with writing:
                stdin.close()
            reader.join()
        if server.returncode:
            raise RuntimeError(f"the replay of {self.transcript} exited {server.returncode}")
        return bytes(output)
