"""A set of tools as the SDK's server, on stdio or on streamable HTTP."""

import logging
import os
import signal
from collections.abc import Callable
from contextlib import closing
from typing import Any

import anyio
from anyio import to_thread
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Message

from palacelog.mcp.endpoint import Offer, Opener
from palacelog.mcp.tool import Effect, schema_of
from palacelog.mcp.toolset import Offered, Toolset, to_caller
from palacelog.palace.facade import Palace
from palacelog.version import VERSION

_STDOUT = 1  # The file descriptor.


def server_for(palace: Callable[[], Palace], offer: Offer) -> Server[Any]:
    toolset = Toolset(offer)
    listing = [_as_sdk_tool(tool) for tool in toolset.tools.values()]

    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=listing)

    async def call_tool(
        context: object, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        result = await to_thread.run_sync(toolset.call, palace, params.name, params.arguments or {})
        return types.CallToolResult(
            content=[types.TextContent(type="text", text=text) for text in result.texts],
            is_error=result.is_error,
        )

    server: Server[Any] = Server(
        "palacelog",
        version=VERSION,
        instructions=toolset.instructions,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    server.middleware.clear()  # It would hand every call to a tracer, if one were installed.
    return server


def _as_sdk_tool(tool: Offered) -> types.Tool:
    reads = tool.effect is Effect.READS
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=schema_of(tool.parameters),
        annotations=types.ToolAnnotations(
            read_only_hint=reads,
            destructive_hint=None if reads else tool.effect is Effect.RETIRES,
            open_world_hint=False,
        ),
    )


def serve(folder: str | None, offer: Offer) -> None:
    """Serve one client on stdin and stdout, until stdin closes."""
    # Python's own handler would wait for the thread that is reading stdin.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with closing(Opener(folder, to_caller(logging.getLogger("palacelog").warning))) as opener:
        try:
            anyio.run(_run, server_for(opener.palace, offer))
        finally:
            # The SDK diverts the descriptor only while it serves, and buffers are flushed at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), _STDOUT)


async def _run(server: Server[Any]) -> None:
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())


class Http:
    """Streamable HTTP for the worker, which has checked the token, the Host and the Origin.

    It keeps no sessions, so a client does not notice that the worker has been restarted.
    """

    def __init__(self, palace: Palace) -> None:
        self._palace = palace
        self._servers: dict[Offer, Server[Any]] = {}

    async def respond(self, request: Request) -> Response:
        offer = Offer.of_query(request.query_params)
        if offer not in self._servers:
            self._servers[offer] = server_for(lambda: self._palace, offer)
        response = Response(status_code=500)
        body = bytearray()

        async def collect(message: Message) -> None:
            if message["type"] == "http.response.start":
                response.status_code = message["status"]
                response.raw_headers = list(message.get("headers", ()))
            body.extend(message.get("body", b""))

        manager = StreamableHTTPSessionManager(
            self._servers[offer], json_response=True, stateless=True
        )
        async with manager.run():
            await manager.handle_request(request.scope, request.receive, collect)
        response.body = bytes(body)
        return response
