"""The SDK's client, for tests that are not asynchronous."""

import json
import os
import re
import sys
from contextlib import asynccontextmanager, contextmanager

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from palacelog.text.labels import BEGINS, ENDS
from tests.support import write


class Connected:
    def __init__(self, portal, client):
        self._portal, self._client = portal, client
        self.instructions = client.instructions
        self.tools = {tool.name: tool for tool in portal.call(client.list_tools).tools}

    def result(self, tool, /, **arguments):
        return self._portal.call(self._client.call_tool, tool, arguments)

    def text(self, tool, /, **arguments):
        result = self.result(tool, **arguments)
        assert not result.is_error, result.content
        return result.content[0].text

    def json(self, tool, /, **arguments):
        return json.loads(self.text(tool, **arguments))

    def error(self, tool, /, **arguments):
        result = self.result(tool, **arguments)
        assert result.is_error, result.content
        return result.content[0].text


@contextmanager
def connected(client):
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client) as entered:
        yield Connected(portal, entered)


def environment(home, tiny, **settings):
    """For a server whose home is this folder, with the small model and no worker."""
    write(home, {".palacelog/config.json": json.dumps({"embedding_model": str(tiny), **settings})})
    kept = {name: text for name, text in os.environ.items() if not name.startswith("PALACELOG_")}
    folders = {"HOME": home, "USERPROFILE": home, "PALACELOG_HOME": home / ".palacelog"}
    return kept | {name: str(path) for name, path in folders.items()} | {"PALACELOG_WORKER": "off"}


def over_stdio(env, *arguments, module=("palacelog", "mcp"), mode="legacy"):
    command = StdioServerParameters(
        command=sys.executable, args=["-m", *module, *arguments], env=dict(env), cwd=env["HOME"]
    )
    return connected(Client(command, mode=mode, read_timeout_seconds=120))


def over_http(url, token, mode="auto"):
    @asynccontextmanager
    async def client():
        headers = {"Authorization": f"Bearer {token}"}
        async with (
            httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False) as http,
            Client(streamable_http_client(url, http_client=http), mode=mode) as entered,
        ):
            yield entered

    return connected(client())


def ids_in(index):
    return re.findall(r"^>?([0-9a-f]{8,})\|", index, re.MULTILINE)


def inside_frame(text):
    assert text.count(BEGINS) == text.count(ENDS) == 1
    return text.partition(f"{BEGINS}\n")[2].partition(f"\n{ENDS}")[0]
