"""A scripted model on loopback, and a host run against it: `model.py PLAN LOG HOST ARGS...`.

It is started in a network namespace of its own. PLAN is a JSON list of answers, each a text or a
list of tool calls `[name, arguments]`.
LOG gets each request that offers tools, one a line.
"""

import fcntl
import json
import re
import socket
import struct
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PORT = 8377
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


def anthropic(answer, calls):
    message = {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": []}
    usage = {"input_tokens": 1, "output_tokens": 1}
    yield {"type": "message_start", "message": message | {"usage": usage}}
    blocks = [
        (
            {"type": "tool_use", "id": f"toolu_{call}", "name": name, "input": {}},
            {"type": "input_json_delta", "partial_json": json.dumps(arguments)},
        )
        for call, name, arguments in calls
    ] or [({"type": "text", "text": ""}, {"type": "text_delta", "text": answer})]
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    reason = "tool_use" if calls else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def responses(answer, calls):
    items = [
        {"id": f"fc_{call}", "call_id": f"call_{call}", "name": name, "status": "completed"}
        | (
            {"type": "custom_tool_call", "input": arguments}
            if isinstance(arguments, str)
            else {"type": "function_call", "arguments": json.dumps(arguments)}
        )
        for call, name, arguments in calls
    ]
    text = [{"type": "output_text", "text": answer, "annotations": []}]
    items = items or [{"type": "message", "id": "msg", "role": "assistant", "content": text}]
    response = {"id": "r", "object": "response", "model": "m", "created_at": 0, "output": []}
    yield {"type": "response.created", "response": response}
    for index, item in enumerate(items):
        for stage in ("added", "done"):
            yield {"type": f"response.output_item.{stage}", "output_index": index, "item": item}
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    done = {"status": "completed", "output": items, "usage": usage}
    yield {"type": "response.completed", "response": response | done}


def chat(answer, calls):
    used = [
        {"index": index, "id": f"call_{call}", "type": "function"}
        | {"function": {"name": name, "arguments": json.dumps(arguments)}}
        for index, (call, name, arguments) in enumerate(calls)
    ]
    delta = {"role": "assistant"} | ({"tool_calls": used} if calls else {"content": answer})
    chunk = {"id": "c", "object": "chat.completion.chunk", "created": 0, "model": "m"}
    yield chunk | {"choices": [{"index": 0, "delta": delta}]}
    reason = "tool_calls" if calls else "stop"
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}


def gemini(answer, calls):
    parts = [{"functionCall": {"name": name, "args": arguments}} for _, name, arguments in calls]
    content = {"role": "model", "parts": parts or [{"text": answer}]}
    yield {"candidates": [{"content": content, "finishReason": "STOP"}]}


WIRES = {
    "/messages": anthropic,
    "/responses": responses,
    "/completions": chat,
    ":streamGenerateContent": gemini,
}


def main(plan, log, *command):
    answers = enumerate(json.loads(Path(plan).read_text()))

    class Model(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            path = self.path.partition("?")[0]
            wire = next((wire for end, wire in WIRES.items() if path.endswith(end)), None)
            if wire is None:
                return self.send_error(404)
            number, answer = 0, "A title"
            if re.search(r'"tools":\s*\[\s*\{(?!"functionDeclarations":\[\])', body):
                with Path(log).open("a") as file:
                    print(json.dumps(json.loads(body)), file=file)
                number, answer = next(answers, (0, "There is no more in the script."))
            calls = [
                (f"{number}_{index}", *call)
                for index, call in enumerate([] if isinstance(answer, str) else answer)
            ]
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in wire(answer, calls):
                name = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
            return self.wfile.write(b"data: [DONE]\n\n" * (wire is chat))

        def log_message(self, *_):
            pass

    with socket.socket() as probe:
        fcntl.ioctl(probe, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return subprocess.run(command, stdin=subprocess.DEVNULL, timeout=900).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
