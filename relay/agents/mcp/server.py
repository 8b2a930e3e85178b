"""MCP on stdio, through the official SDK."""

import contextlib
from collections.abc import AsyncIterator, Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any, cast

import anyio
import anyio.to_thread
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from relay.agents import frames, text
from relay.agents.lines import explain
from relay.agents.mcp import tools
from relay.agents.mcp.roots import Roots
from relay.agents.usage.log import measure
from relay.base.budget import Cancel
from relay.base.errors import CancelledError, RelayError
from replay.uris import from_uri

_ROOTS_SECONDS = 5.0
# It shows the model a result's structured content in place of the short text.
_HIDES_TEXT = "claude-code"
# On `isError` it repeats the call's arguments to the model, a whole file among them.
_ECHOES_ERRORS = "gemini-cli-mcp-client"


def serve(
    roots: Roots, env: Mapping[str, str], lines: Iterator[bytes], out: IO[bytes], *, is_quiet: bool
) -> None:
    """Serve the four tools until the end of input. A quiet server offers the model nothing."""
    host = _Host(roots)

    async def list_tools(context: ServerRequestContext[Any], _: object) -> types.ListToolsResult:
        lean = {"outputSchema": None} if _client(context) == _HIDES_TEXT else {}
        listed = [] if is_quiet else [tools.describe(name) | lean for name in tools.TOOLS]
        return types.ListToolsResult(tools=list(map(types.Tool.model_validate, listed)))

    async def call_tool(
        context: ServerRequestContext[Any], request: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        if request.name not in tools.TOOLS:
            known = f"unknown tool {request.name[:80]!r}; the tools are {', '.join(tools.TOOLS)}"
            raise MCPError(types.INVALID_PARAMS, known)
        if question := await host.before_call(context, request):
            return question
        cancel = Cancel()
        try:
            return await anyio.to_thread.run_sync(
                _answer, roots, env, request, _client(context), cancel, abandon_on_cancel=True
            )
        finally:
            cancel.request()  # frees the thread if the host gave up first

    server = Server(
        "relay",
        version=version("gopls-relay"),
        instructions=None if is_quiet else tools.INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    for method in ("notifications/initialized", "notifications/roots/list_changed"):
        server.add_notification_handler(method, types.NotificationParams, host.on_change)

    async def run() -> None:
        wire = cast(anyio.AsyncFile[str], _Wire(lines, out))
        async with stdio_server(wire, wire) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(run)


class _Host:
    """Learns the host's roots: by a request, or from MCP 2026-07-28 on by having it call again."""

    def __init__(self, roots: Roots) -> None:
        self._roots = roots
        self._asking = anyio.Lock()
        self._is_known = False

    async def on_change(self, context: ServerRequestContext[Any], _: object) -> None:
        self._is_known = False
        if self._offers_roots(context) and context.protocol_version not in MODERN_PROTOCOL_VERSIONS:
            await self._ask(context)

    async def before_call(
        self, context: ServerRequestContext[Any], request: types.CallToolRequestParams
    ) -> types.InputRequiredResult | None:
        if not self._offers_roots(context):
            return None
        if context.protocol_version not in MODERN_PROTOCOL_VERSIONS:
            await self._ask(context)
        elif request.input_responses is not None:
            self._is_known = True
            self._adopt(request.input_responses.get("roots"))
        elif not self._is_known:
            return types.InputRequiredResult(input_requests={"roots": types.ListRootsRequest()})
        return None

    def _offers_roots(self, context: ServerRequestContext[Any]) -> bool:
        offer = context.session.client_capabilities
        return not self._roots.is_fixed and offer is not None and offer.roots is not None

    async def _ask(self, context: ServerRequestContext[Any]) -> None:
        async with self._asking:
            if self._is_known:
                return
            self._is_known = True  # before the answer, so that a change meanwhile is not lost
            # A host that fails to answer is served in the folders that it had.
            with contextlib.suppress(MCPError, ValueError), anyio.move_on_after(_ROOTS_SECONDS):
                ask = types.ListRootsRequest()
                self._adopt(await context.session.send_request(ask, types.ListRootsResult))

    def _adopt(self, answer: object) -> None:
        if isinstance(answer, types.ListRootsResult):
            self._roots.adopt([Path(from_uri(str(root.uri))) for root in answer.roots])


def _answer(
    roots: Roots,
    env: Mapping[str, str],
    request: types.CallToolRequestParams,
    client: str,
    cancel: Cancel,
) -> types.CallToolResult:
    try:
        op = tools.TOOLS[request.name]
        params = tools.params_of(op, request.arguments or {})
        result = measure(lambda query: roots.call(query, cancel), op, params, "mcp", env)
    except CancelledError:
        return types.CallToolResult(content=[], is_error=True)  # nobody waits for it
    except Exception as error:
        return types.CallToolResult(content=[_text(str(explain(error)))], is_error=True)
    return types.CallToolResult(
        content=[_text(text.render(result))],
        structured_content=None if client == _HIDES_TEXT else tools.structured(result),
        is_error=text.exit_code(result) != 0 and client != _ECHOES_ERRORS,
    )


def _client(context: ServerRequestContext[Any]) -> str:
    hello = context.session.client_params
    return hello.client_info.name if hello else ""


def _text(words: str) -> types.TextContent:
    return types.TextContent(type="text", text=words)


class _Wire:
    """The SDK's stdin and stdout. It refuses bad lines itself: the SDK would repair invalid UTF-8
    in silence, and has no limit on size or nesting."""

    def __init__(self, lines: Iterator[bytes], out: IO[bytes]) -> None:
        self._lines = lines
        self._out = out

    async def __aiter__(self) -> AsyncIterator[str]:
        while line := await anyio.to_thread.run_sync(
            next, self._lines, b"", abandon_on_cancel=True
        ):
            request: dict[str, Any] = {}
            try:
                request = frames.parse(line)
                frames.check_nesting(request)
            except RelayError as error:
                code = types.INVALID_REQUEST if request else types.PARSE_ERROR
                given = request.get("id")
                refusal = {
                    "jsonrpc": "2.0",
                    "id": given if isinstance(given, int | str) else None,
                    "error": {"code": code, "message": str(error)},
                }
                await self.write(frames.encode(refusal).decode())
            else:
                yield line.decode()

    async def write(self, line: str) -> None:
        self._out.write(line.encode())
        self._out.flush()

    async def flush(self) -> None:
        """Each write has flushed."""
