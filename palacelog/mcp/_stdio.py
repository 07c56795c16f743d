"""Serving one client on stdin and stdout, until stdin closes."""

import logging
import os
import signal
from contextlib import closing
from typing import Any

import anyio
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from palacelog.mcp._endpoint import Offer
from palacelog.mcp._notices import to_caller
from palacelog.mcp._opening import Opener
from palacelog.mcp._server import server_for

_STDOUT = 1


def serve(folder: str | None, offer: Offer) -> None:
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
