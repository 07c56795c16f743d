"""Streamable HTTP, for the worker, which checks the token, the Host and the Origin."""

from typing import Any

from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Message

from palacelog.mcp._endpoint import Offer
from palacelog.mcp._server import server_for
from palacelog.palace._palace import Palace


class Http:
    """It keeps no sessions, so a client does not notice that the worker has been restarted."""

    def __init__(self, palace: Palace) -> None:
        self._palace = palace
        self._servers: dict[Offer, Server[Any]] = {}

    async def respond(self, request: Request) -> Response:
        offer = Offer.of_query(request.query_params)
        if offer not in self._servers:
            self._servers[offer] = server_for(lambda: self._palace, offer)
        response = Response(status_code=500)
        body = bytearray()

        async def keep(message: Message) -> None:
            if message["type"] == "http.response.start":
                response.status_code = message["status"]
                response.raw_headers = list(message.get("headers", ()))
            body.extend(message.get("body", b""))

        manager = StreamableHTTPSessionManager(
            self._servers[offer], json_response=True, stateless=True
        )
        async with manager.run():
            await manager.handle_request(request.scope, request.receive, keep)
        response.body = bytes(body)
        return response
