"""The contestants: the relay as a process, a bare LSP client, and the toolchain."""

import itertools
import os
import re
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import orjson

from relay.base.children import Child
from relay.base.settings import Settings
from relay.gopls import handshake
from replay.framing import encode_frame
from tools import toolchain
from tools.benchmarks.workspaces import REPOSITORY

RELAY = [sys.executable, "-m", "relay"]


def environment(**variables: str) -> dict[str, str]:
    gopls = {"GO_AI_NATIVE_GOPLS": str(toolchain.find("gopls")), "GOPROXY": "off"}
    # Writing usage figures is part of what is timed, but they are not the user's.
    state = {"XDG_STATE_HOME": str(REPOSITORY / "target/state")}
    return dict(os.environ) | gopls | state | variables


def resident_mb(pid: int, field: str = "VmRSS") -> float:
    """A process's memory now or, with VmHWM, at its peak. Linux only."""
    found = re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    assert found
    return int(found[1]) / 1024


class Peer:
    """A child process that is talked to over its stdin and stdout."""

    def __init__(self, argv: Sequence[str], root: Path, env: Mapping[str, str]) -> None:
        self.root = root
        self.child = Child(argv, cwd=root, env=env)
        self._ids = itertools.count(1)
        self._stdin: Any = self.child.process.stdin
        self._stdout: Any = self.child.process.stdout
        assert self.child.process.stderr
        self._log = threading.Thread(target=self.child.process.stderr.read, daemon=True)
        self._log.start()  # a full pipe would stop the child

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.child.stop()
        self._log.join()
        self.child.close()

    def _write(self, data: bytes) -> None:
        self._stdin.write(data)
        self._stdin.flush()


class Relay(Peer):
    """`relay serve`, in TCG-PROTOCOL-GO."""

    def __init__(self, root: Path, env: Mapping[str, str] | None = None) -> None:
        super().__init__([*RELAY, "serve"], root, env or environment())

    def frame(self, op: str, params: Mapping[str, Any]) -> Any:
        request = {"proto": 1, "id": next(self._ids), "op": op, "params": params}
        self._write(orjson.dumps(request) + b"\n")
        return orjson.loads(self._stdout.readline())

    def call(self, op: str, **params: Any) -> Any:
        response = self.frame(op, params)
        if not response["ok"]:
            raise RuntimeError(response["error"])
        return response["result"]

    def expect(self, verdict: str, **params: Any) -> None:
        result = self.call("validate", **params)
        if result["verdict"] != verdict:
            raise RuntimeError(f"{params['file']}: expected {verdict}, got {result}")


class Mcp(Peer):
    """Any MCP server on stdio. `sent` and `received` count the bytes of the latest request."""

    def __init__(self, argv: Sequence[str], root: Path, env: Mapping[str, str]) -> None:
        super().__init__(argv, root, env)
        client = {"name": "bench", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        self.request("initialize", hello)
        self._write(b'{"jsonrpc":"2.0","method":"notifications/initialized"}\n')

    def request(self, method: str, params: object) -> Any:
        message = {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params}
        line = orjson.dumps(message) + b"\n"
        self._write(line)
        while "method" in (answer := orjson.loads(reply := self._stdout.readline())):
            pass
        self.sent, self.received = len(line), len(reply)
        return answer["result"] if "result" in answer else _fail(answer)

    def tool(self, name: str, **arguments: object) -> str:
        """The text that a model would read."""
        result = self.request("tools/call", {"name": name, "arguments": arguments})
        return "\n".join(part["text"] for part in result["content"])


class Bare(Peer):
    """The least that an LSP client can do: one thread, whole texts, no checks.

    With `tuned` it gives gopls the relay's settings, so that the two differ by the relay's own
    work alone. Without, gopls runs as it comes.
    """

    def __init__(self, root: Path, env: Mapping[str, str] | None = None, *, tuned: bool = True):
        env = env or environment()
        super().__init__([env["GO_AI_NATIVE_GOPLS"]], root, env)
        params = handshake.initialize_params(root, Settings.read({}), os.getpid())
        if not tuned:
            params["initializationOptions"] = {
                "pullDiagnostics": True,
                "diagnosticsTrigger": "Save",
            }
        self._open = ""
        self._text = ""
        self.request("initialize", params)
        self._send({"method": "initialized", "params": {}})

    def edit(self, file: str, text: str) -> dict[str, Any]:
        """Make `file` the one open document, with this text; return the params that name it."""
        uri = (self.root / file).as_uri()
        document = {"uri": uri, "version": next(self._ids)}
        if uri != self._open:
            if self._open:
                closed = {"textDocument": {"uri": self._open}}
                self._send({"method": "textDocument/didClose", "params": closed})
            opened = {"textDocument": document | {"languageId": "go", "text": text}}
            self._send({"method": "textDocument/didOpen", "params": opened})
        elif text != self._text:
            changed = {"textDocument": document, "contentChanges": [{"text": text}]}
            self._send({"method": "textDocument/didChange", "params": changed})
        self._open, self._text = uri, text
        return {"textDocument": {"uri": uri}}

    def pull(self, file: str, text: str) -> Any:
        return self.request("textDocument/diagnostic", self.edit(file, text))

    def sweep(self, file: str, text: str) -> None:
        files = {"Files": [self.edit(file, text)["textDocument"]["uri"]]}
        self.request(
            "workspace/executeCommand", {"command": handshake.BARRIER, "arguments": [files]}
        )

    def ask(self, method: str, file: str, text: str, line: int, character: int) -> Any:
        place = {"position": {"line": line - 1, "character": character}}
        return self.request(method, self.edit(file, text) | place)

    def request(self, method: str, params: object) -> Any:
        number = next(self._ids)
        self._send({"id": number, "method": method, "params": params})
        while True:
            length = int(self._stdout.readline().split(b":")[1])
            message = orjson.loads(self._stdout.read(length + 2)[2:])
            if "method" not in message:
                return message["result"] if "error" not in message else _fail(message["error"])
            if "id" in message:
                result: object = [{}] if message["method"] == "workspace/configuration" else None
                self._send({"id": message["id"], "result": result})

    def _send(self, message: Mapping[str, Any]) -> None:
        self._write(encode_frame(orjson.dumps({"jsonrpc": "2.0", **message})))


def go(root: Path, *args: str, succeeds: bool | None = True) -> None:
    done = subprocess.run(["go", *args], cwd=root, capture_output=True, text=True, check=False)
    if succeeds is not None and (done.returncode == 0) != succeeds:
        _fail(f"go {' '.join(args)} ended with status {done.returncode}: {done.stderr}")


def _fail(why: object) -> None:
    raise RuntimeError(why)
