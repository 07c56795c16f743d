import json
import subprocess
import sys

from tests.mcp.clients import environment, over_stdio
from tests.support import run

HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "test", "version": "1"},
}
# The server, with a library that writes to stdout through Python's buffer, C's, and neither.
NOISY = """
import ctypes, os, runpy, sys
from palacelog import Palace

def wings(self):
    print("buffered noise")
    os.write(1, b"raw noise\\n")
    if os.name == "posix":
        ctypes.CDLL(None).puts(b"native noise")
    return dict.fromkeys(set(sys.modules) & {"sqlalchemy", "onnxruntime", "chromadb", "typer"}, 1)

Palace.wings = wings
Palace.tree = lambda self: 1 / 0
runpy.run_module("palacelog.mcp", run_name="__main__")
"""


def test_only_utf8_protocol_reaches_stdout_and_the_server_ends_with_stdin(tmp_path, tiny):
    env = environment(tmp_path, tiny) | {"PYTHONIOENCODING": "cp1252", "PYTHONUTF8": "0"}
    command = [sys.executable, "-c", NOISY, "--palace", tmp_path / "chosen"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)

    def send(**message):
        line = json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False)
        process.stdin.write(f"{line}\n".encode())
        process.stdin.flush()
        return json.loads(process.stdout.readline())["result"] if "id" in message else None

    def call(name, **arguments):
        result = send(id=name, method="tools/call", params={"name": name, "arguments": arguments})
        return result["content"][0]["text"]

    with subprocess.Popen(command, env=env, **pipes) as process:
        assert send(id=0, method="initialize", params=HELLO)["serverInfo"]["name"] == "palacelog"
        send(method="notifications/initialized")
        heavy_modules = json.loads(call("list_wings"))["wings"]
        failure = call("get_taxonomy")
        id = json.loads(call("add_drawer", content="Đà Nẵng 你好"))["drawer_id"]
        text = call("get_observations", ids=[id])
        rest, errors = process.communicate(timeout=60)

    assert heavy_modules == {}
    assert "ZeroDivisionError" in failure
    assert "\nĐà Nẵng 你好\n" in text
    assert (process.returncode, rest) == (0, b"")
    assert b"raw noise" in errors
    assert b"ZeroDivisionError" in errors
    assert (tmp_path / "chosen/ledger.db").exists()


def test_the_server_starts_with_broken_settings_and_follows_them_as_they_change(tmp_path, tiny):
    env = environment(tmp_path, tiny, worker_prot=1)
    module = ["palacelog", "--palace", str(tmp_path / "chosen"), "mcp"]

    with over_stdio(env, module=module) as client:
        assert "Did you mean 'worker_port'?" in client.error("search", query="salary")

        environment(tmp_path, tiny)
        assert "There is no palace" in client.text("search", query="salary")
        assert client.json("status")["palace_path"] == str(tmp_path / "chosen")
        id = client.json("add_drawer", wing="payroll", content="Salary bands")["drawer_id"]
        assert "Salary bands" in client.text("search", query="salary")

        environment(tmp_path, tiny, confidential_wings=["payroll"])
        assert "Salary bands" not in client.text("search", query="salary")
        assert "confidential" in client.error("get_observations", ids=id)


def test_an_unknown_set_of_tools_is_wrong_usage():
    outcome = run("mcp", "--tools", "cor")

    assert (outcome.code, outcome.out) == (2, "")
    assert "Did you mean 'core'?" in outcome.err
