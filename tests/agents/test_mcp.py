"""`relay serve` as an MCP server, with the official client."""

import json

import anyio
import pytest
from mcp import Client, MCPError, StdioServerParameters, types

from relay.agents import text
from relay.agents.mcp import tools
from relay.base.model import Skip, Verdict
from tests.support.scenarios import RELAY, check_result, run_relay
from tests.support.tapes import without_gopls

CART = "cart/cart.go"
CHECKOUT = "checkout/checkout.go"

ALONE = {"GO_AI_NATIVE_DAEMON": "off"}


def converse(env, root, *calls, client="test"):
    """The list of tools, and the result of each (tool, arguments)."""

    async def run():
        arguments = [*RELAY[1:], "serve", "--root", str(root)]
        server = StdioServerParameters(command=RELAY[0], args=arguments, env=ALONE | env)
        async with Client(
            server, client_info=types.Implementation(name=client, version="1")
        ) as host:
            listed = (await host.list_tools()).tools
            return listed, [await host.call_tool(*call) for call in calls]

    return anyio.run(run)


def words(result):
    (content,) = result.content
    return content.text


def test_the_official_client_lists_the_four_tools_and_calls_each(relay_env, shop, snapshot):
    rename = [{"old": "func Total", "new": "func Sum"}]
    listed, (clean, broken, scope, complete, type_) = converse(
        relay_env(shop),
        shop,
        ("tcg_validate", {"file": CART, "language": "Go"}),
        ("tcg_validate", {"file": CART, "edits": rename}),
        ("tcg_scope", {"file": CHECKOUT}),
        ("tcg_complete", {"file": CHECKOUT, "at": "return cart."}),
        ("tcg_type", {"file": CHECKOUT, "position": {"line": 17, "character": 14}}),
    )
    assert [tool.name for tool in listed] == [
        "tcg_validate",
        "tcg_scope",
        "tcg_complete",
        "tcg_type",
    ]
    assert all(tool.annotations.read_only_hint and tool.output_schema for tool in listed)
    results = [clean, broken, scope, complete, type_]
    assert [result.is_error for result in results] == [False, True, False, False, False]
    for op, result in zip(["validate", *tools.TOOLS.values()], results, strict=True):
        check_result(op, result.structured_content)
    assert list(map(words, results)) == snapshot


def test_long_lists_are_cut_with_a_count(relay_env, shop):
    content = "package cart\n" + "".join(f"var _ = missing{n}\n" for n in range(70))
    change = {"file": "cart/many.go", "content": content}
    _, (result, more) = converse(
        relay_env(shop), shop, ("tcg_validate", change), ("tcg_validate", change | {"max": 60})
    )
    assert words(result).startswith("fail: 70 errors\n")
    assert words(result).endswith(":71:9: error: undefined: missing69\n  | var _ = missing69")
    assert words(more).endswith("... and 10 more; raise max to see them")
    assert more.structured_content["cut"] == {"diagnostics": 10}
    assert len(result.structured_content["diagnostics"]) == 50
    assert result.structured_content["cut"] == {"diagnostics": 20}


def test_each_refusal_is_a_tool_error_that_says_why(shop):
    _, results = converse(
        without_gopls(),
        shop,
        ("tcg_validate", {"file": CART, "language": "rust"}),
        ("tcg_type", {"file": CART, "position": 7}),
        ("tcg_validate", {"file": "../x.go", "content": ""}),
        ("tcg_validate", {"file": CART}),
        ("tcg_validate", {"file": "cart/_x.go", "content": "package cart\n"}),
    )
    expected = ["Go only", "params.position", "outside", "gopls-missing", "unknown:"]
    for result, part in zip(results, expected, strict=True):
        assert result.is_error
        assert part in words(result)


def test_an_unknown_tool_is_an_error_of_the_protocol(shop):
    with pytest.raises(ExceptionGroup) as caught:
        converse(without_gopls(), shop, ("tcg_rename", {"file": CART}))
    assert caught.group_contains(MCPError, match="the tools are tcg_validate")
    error = caught.value
    while isinstance(error, ExceptionGroup):
        (error,) = error.exceptions
    assert error.code == -32602


@pytest.mark.parametrize(
    ("client", "is_error", "is_structured"),
    [("test", True, True), ("claude-code", True, False), ("gemini-cli-mcp-client", False, True)],
)
def test_the_text_is_what_each_hosts_model_gets(shop, client, is_error, is_structured):
    ignored = ("tcg_validate", {"file": "cart/_x.go", "content": "package cart\n"})
    listed, (result,) = converse(without_gopls(), shop, ignored, client=client)
    assert words(result).startswith("unknown:") and result.is_error is is_error
    assert bool(result.structured_content) is bool(listed[0].output_schema) is is_structured
    assert len(tools.INSTRUCTIONS) <= 250


def test_a_bad_line_is_refused_and_the_next_is_served(shop):
    client = {"name": "test", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    start = {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello}
    deep = b'{"jsonrpc":"2.0","id":7,"method":"ping","params":' + b"[" * 64 + b"]" * 64 + b"}"
    lines = [b'{"jsonrpc": oops', b'{"jsonrpc":"2.0","method":"caf\xe9"}', deep]
    stdin = b"\n".join([*lines, json.dumps(start).encode(), b""])
    done = run_relay(without_gopls() | ALONE, "serve", "--root", shop, stdin=stdin)
    *refusals, answer = map(json.loads, done.stdout.splitlines())
    assert [(r["id"], r["error"]["code"]) for r in refusals] == [
        (None, -32700),
        (None, -32700),
        (7, -32600),
    ]
    assert all(r["error"]["message"].startswith("protocol: ") for r in refusals)
    assert answer["result"]["serverInfo"]["name"] == "relay"


def test_the_tool_list_is_small():
    """About 1,400 tokens, at four characters a token."""
    listing = json.dumps(list(map(tools.describe, tools.TOOLS)), separators=(",", ":"))
    assert len(listing) <= 5600


def test_the_schemas_use_only_what_every_hosts_model_takes():
    def check(node):
        assert node.keys() <= {"type", "description", "items", "properties", "required"}
        assert isinstance(node["type"], str)
        assert (node["type"] == "object") == bool(node.get("properties"))
        for inner in [*node.get("properties", {}).values(), *filter(None, [node.get("items")])]:
            check(inner)

    for name in tools.TOOLS:
        check(tools.describe(name)["inputSchema"])


def test_an_unknown_argument_is_refused_with_the_right_one(shop):
    edit = {"old": "a", "new": "b"}
    wrong = [
        ("tcg_validate", {"file": CART, "old_string": "a", "new_string": "b"}, "write edits"),
        ("tcg_validate", {"file": CART, **edit}, "write edits"),
        ("tcg_validate", {"file_path": CART, "content": ""}, "write file"),
        ("tcg_validate", {"file": CART, "contents": ""}, "write content"),
        ("tcg_validate", {"file": CART, "edits": [edit | {"replace_all": True}]}, "write all"),
        ("tcg_validate", {"file": CART, "edits": [{"oldText": "a"}]}, "write old"),
        ("tcg_type", {"nam": "Total"}, "write name"),
    ]
    added_by_gemini = ("tcg_type", {"name": "Total", "wait_for_previous": True})
    _, (*refusals, answer) = converse(
        without_gopls(), shop, *(w[:2] for w in wrong), added_by_gemini
    )
    for refusal, (*_, remedy) in zip(refusals, wrong, strict=True):
        assert refusal.is_error and remedy in words(refusal)
    assert "func Total" in words(answer)


def test_the_text_of_a_clean_validate_is_short_whatever_was_skipped():
    skips = [Skip(check, "why " * 50) for check in ("impact", "other builds")]
    answer = text.render(Verdict(CART, skipped=skips))
    assert len(answer) <= 240
    assert answer.startswith("pass: no problems\nnot checked (impact, other builds): why")
