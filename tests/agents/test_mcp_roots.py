"""Where the MCP server finds its project, as told to the official SDK's client."""

import contextlib
import shutil
import sys
import warnings

import anyio
import pytest
from mcp import Client, StdioServerParameters, types

from relay import RelayError
from relay.agents.mcp.roots import choose
from relay.agents.mcp.tools import TOOLS
from tests.agents.user import BROKEN_CALLER, CART, CHECKOUT, RENAME
from tests.support.scenarios import write_files

on_both_protocols = pytest.mark.parametrize("mode", ["legacy", "auto"])


@contextlib.asynccontextmanager
async def host(env, cwd, *args, roots=None, mode="legacy"):
    """`roots` is the list of folders that the host has open, if it tells."""

    async def list_roots(_):
        if isinstance(roots, types.ErrorData):
            return roots
        return types.ListRootsResult(roots=[types.Root(uri=root.as_uri()) for root in roots])

    server = StdioServerParameters(
        command=sys.executable, args=["-m", "relay", "serve", *map(str, args)], env=env, cwd=cwd
    )
    with anyio.fail_after(120):
        async with Client(server, mode=mode, list_roots_callback=roots and list_roots) as client:
            yield client


async def validate(client, file, *edit):
    edits = {"edits": [dict(zip(("old", "new"), edit, strict=True))]} if edit else {}
    return (await client.call_tool("tcg_validate", {"file": str(file), **edits})).content[0].text


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def elsewhere(tmp_path_factory):
    return tmp_path_factory.mktemp("elsewhere")


@pytest.mark.anyio
@on_both_protocols
async def test_mcp_serves_the_hosts_root(user, elsewhere, mode):
    async with host(user.env, elsewhere, roots=[user.root], mode=mode) as client:
        assert BROKEN_CALLER in await validate(client, CART, *RENAME)


@pytest.mark.anyio
async def test_mcp_serves_each_of_several_roots(relay_env, shop, elsewhere):
    other = shutil.copytree(shop, shop.with_name("other"))
    write_files(other, {CART: (shop / CART).read_text().replace(*RENAME)})
    async with host(relay_env(shop.parent), elsewhere, roots=[shop, other]) as client:
        assert (await validate(client, shop / CHECKOUT)).startswith("pass")
        assert "undefined: cart.Total" in await validate(client, other / CHECKOUT)
        assert "give its absolute path" in await validate(client, CHECKOUT)


async def is_served(client, file):
    """With no gopls, a file that the server finds gets as far as asking for one."""
    return "gopls-missing" in await validate(client, file)


@pytest.mark.anyio
@pytest.mark.parametrize("roots", [None, types.ErrorData(code=-32603, message="no")], ids=bool)
async def test_without_roots_it_serves_its_working_directory(toolless_user, roots):
    async with host(toolless_user.env, toolless_user.root, roots=roots) as client:
        assert await is_served(client, CART)


@pytest.mark.anyio
async def test_a_given_root_wins_over_the_hosts(toolless_user, elsewhere):
    user = toolless_user
    async with host(user.env, elsewhere, "--root", user.root, roots=[elsewhere]) as client:
        assert await is_served(client, CART)


@pytest.mark.anyio
async def test_it_follows_a_change_of_roots(toolless_user, elsewhere):
    roots = [elsewhere]
    async with host(toolless_user.env, elsewhere, roots=roots) as client:
        assert not await is_served(client, CART)
        roots[0] = toolless_user.root
        with warnings.catch_warnings(action="ignore"):  # deprecated, and what today's hosts send
            await client.send_roots_list_changed()
        assert await is_served(client, CART)


@pytest.mark.anyio
@on_both_protocols
async def test_started_in_the_home_folder_it_instructs_and_asks_for_a_root(
    toolless_user, elsewhere, mode
):
    async with host(toolless_user.env | {"HOME": str(elsewhere)}, elsewhere, mode=mode) as client:
        assert all(tool in client.instructions for tool in TOOLS)
        assert client.instructions.startswith("tcg_validate checks a Go edit before you write it")
        assert len(client.instructions) < 600
        assert "add --root" in await validate(client, CART)


def test_which_root_a_relative_file_is_in(tmp_path):
    files = ["docs/p/x.md", "a/go.mod", "a/p/a.go", "b/go.mod", "b/p/b.go", "b/q/b.go"]
    write_files(tmp_path, dict.fromkeys(files, ""))
    roots = docs, a, b = [tmp_path / name for name in ("docs", "a", "b")]
    assert [choose(roots, file) for file in ("p/a.go", "p/b.go", "q/new.go")] == [a, b, b]
    assert choose([docs, a], "new/new.go") == a
    with pytest.raises(RelayError, match="could be in"):
        choose(roots, "p/new.go")
