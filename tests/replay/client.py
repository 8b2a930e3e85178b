"""A small blocking LSP client, for driving a real, recorded or replayed server."""

import json
import os
import queue
import subprocess
import threading
from collections import deque
from urllib.parse import unquote

from replay.framing import FrameDecoder, encode_frame

PATIENCE = 60  # seconds; only a hang uses it up


class Client:
    def __init__(self, command, cwd=None, env=None, ids=None, stderr=subprocess.PIPE):
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            [str(word) for word in command],
            stdin=pipe,
            stdout=pipe,
            stderr=stderr,
            cwd=cwd,
            env=env,
        )
        self.received = []
        self.published = {}
        self.settings = {}
        self._ids = iter(ids or range(1, 10**9))
        self._decoder = FrameDecoder()
        self._inbox = deque()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.__exit__(None, None, None)

    def write(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def send(self, **fields):
        self.write(encode_frame(json.dumps({"jsonrpc": "2.0", **fields}).encode()))

    def notify(self, method, params=None):
        self.send(method=method, **({} if params is None else {"params": params}))

    def start(self, method, params=None):
        request_id = next(self._ids)
        self.send(id=request_id, method=method, **({} if params is None else {"params": params}))
        return request_id

    def response(self, request_id):
        return self.until(lambda m: "method" not in m and m["id"] == request_id)

    def ask(self, method, params=None):
        """The whole response to a request."""
        return self.response(self.start(method, params))

    def until(self, wanted):
        """The first message, old or new, that is wanted."""
        found = next(filter(wanted, self.received), None)
        while found is None:
            if wanted(message := self.read()):
                found = message
        return found

    def read(self):
        while not self._inbox:
            data = self._read_some()
            if not data:
                self._decoder.close()
                raise EOFError(self.process.stderr.read().decode())
            self._inbox.extend(self._decoder.feed(data))
        message = json.loads(self._inbox.popleft())
        self.received.append(message)
        if message.get("method") == "textDocument/publishDiagnostics":
            self.published[unquote(message["params"]["uri"])] = message["params"]
        elif "method" in message and "id" in message:
            wants_settings = message["method"] == "workspace/configuration"
            self.send(id=message["id"], result=[self.settings] if wants_settings else None)
        return message

    def _read_some(self):
        """In a thread, since Windows cannot wait on a pipe with a time limit."""
        got, output = queue.SimpleQueue(), self.process.stdout.fileno()
        threading.Thread(target=lambda: got.put(os.read(output, 1 << 16)), daemon=True).start()
        return got.get(timeout=PATIENCE)

    def finish(self):
        """Close the input; return the exit status and stderr."""
        _, stderr = self.process.communicate(timeout=PATIENCE)
        return self.process.returncode, (stderr or b"").decode()
