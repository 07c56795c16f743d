import os
import socket
import stat
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest

from tests.mcp.clients import environment, over_http
from tests.support import run

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


@pytest.mark.parametrize(
    ("query", "headers", "status"),
    [
        ("", {}, 200),
        ("", {"Origin": "http://localhost:6274"}, 403),
        ("", {"Authorization": ""}, 401),
        ("", {"Authorization": "Bearer wrong"}, 401),
        ("", {"Host": "example.com"}, 403),
        ("", {"Origin": "http://localhost.example.com"}, 403),
        ("", {"Origin": "null"}, 403),
        ("?tools=most", {}, 400),
        ("?readonly=true", {}, 400),
    ],
)
def test_the_route_wants_the_token_and_a_loopback_caller(endpoint, query, headers, status):
    url, token = endpoint
    headers = {"Authorization": f"Bearer {token}", "Accept": "application/json", **headers}

    response = httpx2.post(url + query, json=PING, headers=headers, trust_env=False, timeout=60)

    assert response.status_code == status


def test_the_command_prints_an_address_for_its_options_and_never_the_token(shared, endpoint):
    printed = run("mcp", "--http", "--tools", "core", "--read-only", env=shared).out

    assert endpoint[1] not in printed
    with over_http(printed.split()[1], endpoint[1], mode="legacy") as client:
        assert set(client.tools) == {"status", "search", "timeline", "get_observations", "wake_up"}


def test_a_notice_goes_to_its_caller_and_not_into_the_log(connect, shared):
    client, fact = connect("http", "all"), {"subject": "Okapi", "predicate": "is", "object": "shy"}
    client.json("kg_add", **fact)
    client.json("kg_invalidate", **fact)

    assert "already has an end" in client.json("kg_invalidate", **fact)["notices"][0]
    assert "Okapi" not in Path(shared["PALACELOG_HOME"], "palace/state/worker.log").read_text()


def test_a_taken_port_is_logged_and_a_client_outlasts_a_restart(tmp_path, tiny):
    state = tmp_path / ".palacelog/palace/state"
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        env = environment(tmp_path, tiny, worker_port=port) | {"PALACELOG_WORKER": "on"}
        elsewhere = run("mcp", "--http", env=env)
    try:
        assert (elsewhere.code, f":{port}/" in elsewhere.out) == (0, False)
        assert f"Port {port} cannot be had" in (state / "worker.log").read_text()
        token = (state / "token").read_text()
        assert os.name != "posix" or stat.S_IMODE((state / "token").stat().st_mode) == 0o600

        assert run("worker", "restart", "--json", env=env).json["port"] == port
        with over_http(f"http://127.0.0.1:{port}/mcp", token, mode="legacy") as client:
            client.json("add_drawer", content="Kept across a restart")
            assert run("worker", "restart", env=env).code == 0
            assert "Kept across a restart" in client.text("search", query="restart")
    finally:
        run("worker", "stop", env=env)


def test_neither_the_worker_nor_the_command_line_loads_the_sdk_to_start():
    script = (
        "import sys, palacelog.worker.server, palacelog.commands.app\n"
        "print([name for name in ('mcp', 'mcp_types') if name in sys.modules])"
    )

    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b"[]"
