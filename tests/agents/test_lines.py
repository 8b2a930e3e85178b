"""`relay serve` in TCG-PROTOCOL-GO, as a process."""

import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from tests.support.scenarios import check_result, on_both_channels, request, run_relay
from tests.support.tapes import without_gopls

CART = "cart/cart.go"
CHECKOUT = "checkout/checkout.go"
ENVELOPE = Draft202012Validator(
    json.loads((Path(__file__).parents[2] / "schemas/protocol/response.json").read_bytes())
)


def serve(env, root, stdin):
    done = run_relay(env, "--root", root, "serve", stdin=stdin)
    frames = [json.loads(line) for line in done.stdout.splitlines()]
    for frame in frames:
        ENVELOPE.validate(frame)
    return done.returncode, frames


@on_both_channels
def test_the_seven_ops_pipelined(relay_env, shop):
    broken = (shop / CART).read_text().replace("item.Count", "item.Cost")
    asked = [
        ("init", {}),
        ("validate", {"file": CART, "content": broken}),
        ("validate", {"file": CART}),
        ("update", {"file": CART, "content": broken}),
        ("validate", {"file": CART}),
        ("scope", {"file": CHECKOUT}),
        ("complete", {"file": CHECKOUT, "position": {"line": 17, "character": 13}, "max": 1}),
        ("type", {"file": CHECKOUT, "position": "17:14"}),
        ("shutdown", {}),
    ]
    lines = [request(number, op, **params) for number, (op, params) in enumerate(asked)]
    status, frames = serve(relay_env(shop), shop, "".join(lines) + request(99, "init"))
    assert (status, [frame["id"] for frame in frames]) == (0, list(range(len(asked))))
    init, transient, on_disk, update, pinned, scope, complete, type_, shutdown = (
        check_result(op, frame["result"]) for (op, _), frame in zip(asked, frames, strict=True)
    )
    assert (init["ready"], update, shutdown) == (True, {"version": 1}, {})
    assert [r["verdict"] for r in (transient, on_disk, pinned)] == ["fail", "pass", "fail"]
    assert scope["symbols"][0]["name"] == "Pay"
    assert [entry["name"] for entry in complete["entries"]] == ["Total"]
    assert type_["display"].startswith("func cart.Total(")


def nested(levels):
    """A request that nests so deep, counting itself."""
    params = '{"file":"a.go","content":null,"x":' + "[" * (levels - 2) + "]" * (levels - 2) + "}"
    return f'{{"proto":1,"id":5,"op":"update","params":{params}}}'.encode()


# a line, the id of its refusal, and words that the refusal has
BAD_LINES = [
    (b"{not json", None, "not JSON"),
    (b'{"proto":1,"id":1,"op":"caf\xe9"}', None, "UTF-8"),
    (b'{"proto":1,"id":1,"op":"update","params":{"file":"a","content":"\\ud800"}}', None, "JSON"),
    (b"[1]", None, "not a JSON object"),
    (b'{"proto":2,"id":2,"op":"init"}', 2, "version 1"),
    (b'{"proto":"1","id":2,"op":"init"}', 2, "version 1"),
    (b'{"proto":true,"id":2,"op":"init"}', 2, "version 1"),
    (b'{"id":"two","op":"init"}', "two", "proto"),
    (b'{"proto":1,"id":{},"op":"init"}', None, "request.id"),
    (b'{"proto":1,"id":3,"op":7}', 3, "request.op must be string, but is a number"),
    (b'{"proto":1,"id":3,"op":"rename"}', 3, "init, update, validate, scope, complete, type"),
    (b'{"proto":1,"id":4,"op":"validate","params":[]}', 4, "request.params"),
    (b'{"proto":1,"id":4,"op":"scope"}', 4, "file"),
    (b'{"proto":1,"id":4,"op":"validate","params":{"file":3}}', 4, "params.file"),
    (b'{"proto":1,"id":4,"op":"update","params":{"file":"a.go"}}', 4, "content"),
    (nested(65), 5, "limit of 64"),
    (nested(100_000), None, "limit of 64"),
    (b'{"proto":1,"id":6,"op":"init","x":"' + b"x" * (32 << 20) + b'"}', None, "limit of 32 MB"),
]


def test_a_bad_line_is_refused_and_the_next_is_served(relay_env, shop):
    good = request(0, "update", file="a.go", content=None).encode()
    status, frames = serve(
        relay_env(shop), shop, b"".join(line + b"\n" + good for line, _, _ in BAD_LINES)
    )
    assert (status, len(frames)) == (0, 2 * len(BAD_LINES))
    assert all(frame["result"] == {"version": 0} for frame in frames[1::2])
    for (line, number, words), frame in zip(BAD_LINES, frames[::2], strict=True):
        assert (frame["id"], frame["error"]["kind"]) == (number, "protocol"), line[:80]
        assert words in frame["error"]["detail"]


def test_lines_as_clients_really_send_them(relay_env, shop):
    pin = request("a", "update", file="a.go", content="package a\n", colour="red").encode()
    stdin = b"\xef\xbb\xbf" + pin.replace(b"}\n", b"}\r\n") + b"\n \r\n" + nested(64) + b"\n"
    status, frames = serve(relay_env(shop), shop, stdin + pin.rstrip())
    assert status == 0
    assert [frame["result"]["version"] for frame in frames] == [1, 0, 1]


@pytest.mark.parametrize(
    ("env", "folder", "kind", "words"),
    [
        ({}, "", "gopls-missing", "go install golang.org/x/tools/gopls@latest"),
        ({"GO_AI_NATIVE_GOPLS": "nowhere"}, "", "gopls-missing", "not a file"),
        ({"GO_AI_NATIVE_OP_TIMEOUT": "soon"}, "", "protocol", "GO_AI_NATIVE_OP_TIMEOUT"),
        ({}, "../empty", "workspace-unloadable", "go mod init"),
    ],
)
def test_a_relay_that_cannot_start_says_why_once_and_exits_1(shop, env, folder, kind, words):
    (shop / folder).mkdir(exist_ok=True)
    status, (frame,) = serve({**without_gopls(), **env}, shop / folder, request(1, "init"))
    assert (status, frame["id"], frame["error"]["kind"]) == (1, None, kind)
    assert words in frame["error"]["detail"]
