"""Downloads, from a stand-in for the hub on the loopback interface."""

import hashlib
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from palacelog.models.download import hub_cache
from tests.proxy import proxy_for

COMMIT = "c" * 40
CONTENT = b"weights"
CACHE_VARIABLES = ("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HOME", "XDG_CACHE_HOME")

# huggingface_hub reads its variables as it is imported, so each attempt has its own process.
LOCATE = f"""
from palacelog.errors import ModelError
from palacelog.models.catalog import HubRevision, ModelFile
from palacelog.models.download import locate
file = ModelFile("onnx/model.onnx", {hashlib.sha256(CONTENT).hexdigest()!r})
try:
    print(locate(HubRevision("maker/model", {COMMIT!r}), file))
except ModelError as error:
    print("ModelError:", error)
"""


def locate():
    return subprocess.run(
        [sys.executable, "-c", LOCATE], capture_output=True, text=True, check=True
    )


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append((self.command, self.path, self.headers["Authorization"]))
        self.send_response(200)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", f'"{hashlib.sha256(self.server.content).hexdigest()}"')
        self.send_header("Content-Length", str(len(self.server.content)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.content)


@pytest.fixture(autouse=True)
def empty_cache(monkeypatch, tmp_path):
    for name in (*CACHE_VARIABLES, "HF_HUB_OFFLINE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def hub(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.content, server.requests = CONTENT, []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        yield server
        server.shutdown()


def test_a_file_is_downloaded_once_at_its_pinned_commit_and_without_a_token(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "made-up")
    first = locate().stdout
    assert Path(first.strip()).read_bytes() == CONTENT
    assert {request[1:] for request in hub.requests} == {
        (f"/maker/model/resolve/{COMMIT}/onnx/model.onnx", None)
    }
    hub.requests.clear()
    assert locate().stdout == first
    assert hub.requests == []


def test_a_damaged_copy_in_the_cache_is_replaced(hub):
    path = Path(locate().stdout.strip())
    path.write_bytes(b"rot")
    assert Path(locate().stdout.strip()).read_bytes() == CONTENT


def test_a_download_with_another_hash_is_refused(hub):
    hub.content = b"a captive portal's page"
    assert "ModelError: onnx/model.onnx of maker/model arrived with the wrong" in locate().stdout


def test_offline_is_one_line_without_retries(monkeypatch):
    with socket.socket() as never_listening:
        never_listening.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{never_listening.getsockname()[1]}")
        result = locate()
    (line,) = result.stdout.splitlines()
    assert line.startswith("ModelError: cannot download the model maker/model")
    assert "set embedding_model to a folder" in line
    assert result.stderr == ""


@pytest.mark.parametrize("first", range(len(CACHE_VARIABLES) + 1))
def test_the_cache_is_where_the_hub_client_keeps_it(monkeypatch, first):
    monkeypatch.delenv("HF_HOME")
    for name in CACHE_VARIABLES[first:]:
        monkeypatch.setenv(name, f"~/{name}")
    script = "from huggingface_hub.constants import HF_HUB_CACHE; print(HF_HUB_CACHE)"
    theirs = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert hub_cache() == Path(theirs.strip())


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_a_download_goes_through_the_proxy(hub, monkeypatch, scheme):
    monkeypatch.setenv("HF_ENDPOINT", "http://hub.test")
    with proxy_for(hub.server_port, scheme, monkeypatch) as proxy:
        assert Path(locate().stdout.strip()).read_bytes() == CONTENT
    assert set(proxy.hosts) == {"hub.test"}


def test_a_mirror_on_loopback_is_not_reached_through_the_proxy(hub, monkeypatch):
    with proxy_for(None, "http", monkeypatch) as proxy:
        assert Path(locate().stdout.strip()).read_bytes() == CONTENT
    assert proxy.hosts == []


@pytest.mark.parametrize("scheme", ["socks4", "socks5"])
def test_a_socks_proxy_that_fails_is_named(monkeypatch, scheme):
    monkeypatch.setenv("HF_ENDPOINT", "http://hub.test")
    with proxy_for(None, scheme, monkeypatch):
        assert "SOCKS proxy" in locate().stdout
