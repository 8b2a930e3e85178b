"""MCP, commands and the hook share one gopls."""

from tests.agents.user import CART, HARMLESS, RENAME
from tests.support.scenarios import RELAY
from tools.benchmarks.clients import Mcp

RENAMED = {"file": "cart.go", "edits": [dict(zip(("old", "new"), RENAME, strict=True))]}


def test_an_mcp_server_in_a_subfolder_uses_the_resident_relay(warm_user):
    user = warm_user
    assert user.json("validate", CART, "--edit", *HARMLESS)["verdict"] == "pass"
    before = user.resident()
    stripped = {name: value for name, value in user.env.items() if name != "GOPROXY"}
    with Mcp([*RELAY, "serve"], user.root / "cart", stripped) as server:
        assert "\n../checkout/checkout.go:17:" in server.tool("tcg_validate", **RENAMED)
    after = user.resident()
    assert (after["gopls_pid"], after["queries"]) == (before["gopls_pid"], before["queries"] + 1)
    assert after["memory_mb"] > 20


def test_one_with_other_tags_leaves_the_resident_relay_its_gopls(warm_user):
    user = warm_user
    assert user.json("validate", CART)["verdict"] == "pass"
    before = user.resident()
    with Mcp([*RELAY, "serve", "--tags", "e2e"], user.root / "cart", user.env) as server:
        assert server.tool("tcg_validate", **RENAMED).startswith("fail")
    after = user.resident()
    assert (after["gopls_pid"], after["queries"]) == (before["gopls_pid"], before["queries"])
