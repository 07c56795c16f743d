"""A set of tools as the SDK's server, for either transport."""

from collections.abc import Callable
from typing import Any

from anyio import to_thread
from mcp import types
from mcp.server.lowlevel import Server

from palacelog._version import VERSION
from palacelog.mcp._arguments import schema_of
from palacelog.mcp._endpoint import Offer
from palacelog.mcp._tool import Effect
from palacelog.mcp._toolset import Offered, Toolset
from palacelog.palace._palace import Palace


def server_for(palace: Callable[[], Palace], offer: Offer) -> Server[Any]:
    toolset = Toolset(offer)
    listing = [_listed(tool) for tool in toolset.tools.values()]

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


def _listed(tool: Offered) -> types.Tool:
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
