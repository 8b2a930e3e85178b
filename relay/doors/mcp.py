"""MCP on stdio, through the official SDK."""

from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from importlib.metadata import version
from typing import IO, Any, cast

import anyio
import anyio.to_thread
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from relay.budget import Cancel
from relay.doors import frames, text, tools
from relay.doors.lines import explain
from relay.errors import CancelledError, RelayError

Call = Callable[[str, Mapping[str, Any], Cancel], dict[str, Any]]


def serve(call: Call, lines: Iterator[bytes], out: IO[bytes]) -> None:
    """Serve the four tools until the end of input."""

    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[types.Tool.model_validate(tools.describe(name)) for name in tools.TOOLS]
        )

    async def call_tool(
        _: ServerRequestContext[Any], request: types.CallToolRequestParams
    ) -> types.CallToolResult:
        cancel = Cancel()
        try:
            return await anyio.to_thread.run_sync(
                _answer, call, request, cancel, abandon_on_cancel=True
            )
        finally:
            cancel.request()  # frees the thread if the host gave up first

    server = Server(
        "relay",
        version=version("gopls-relay"),
        instructions=tools.INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )

    async def run() -> None:
        wire = cast(anyio.AsyncFile[str], _Wire(lines, out))
        async with stdio_server(wire, wire) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(run)


def _answer(
    call: Call, request: types.CallToolRequestParams, cancel: Cancel
) -> types.CallToolResult:
    try:
        if request.name not in tools.TOOLS:
            known = ", ".join(tools.TOOLS)
            raise RelayError(
                "protocol", f"unknown tool {request.name[:80]!r}; the tools are {known}"
            )
        op, params = tools.TOOLS[request.name], tools.params_of(request.arguments or {})
        result = call(op, params, cancel)
    except CancelledError:
        return types.CallToolResult(content=[], is_error=True)  # nobody waits for it
    except Exception as error:
        return types.CallToolResult(content=[_text(str(explain(error)))], is_error=True)
    return types.CallToolResult(
        content=[_text(text.render(op, params["file"], result))],
        structured_content=tools.shortened(result),
        is_error=text.exit_code(result) != 0,
    )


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
