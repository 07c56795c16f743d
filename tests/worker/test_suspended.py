"""A worker that is suspended, busy, or only seems to be there."""

import subprocess
import sys
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from time import sleep

import psutil
import pytest

from palacelog.errors import WorkerSuspended
from palacelog.layout import Layout
from palacelog.locks import file_lock
from palacelog.services.worker_client import HOST, Address, WorkerConnection
from palacelog.suspension import CHECK_SECONDS
from tests.hook_support import Session
from tests.support import eventually, texts
from tests.worker.support import workers


def test_a_suspended_worker_is_named_worked_around_and_replaced(served, tmp_path):
    served.save("The deploy window is 16:00")
    served.wait()
    old = psutil.Process(served.worker.status().pid)
    with file_lock(Layout(served.path), "vectors"):
        old.suspend()  # It keeps the lock of Chroma, and may hold this one at any moment.
        served.save("The freeze begins on Friday")
        assert "suspended" in served.notices.pop()
        assert texts(served.search("freeze Friday"))[0] == "The freeze begins on Friday"
        assert "suspended" in served.notices.pop()
        with pytest.raises(WorkerSuspended):
            served.wait()
    status = served.worker.status()
    assert status.running
    assert "suspended" in status.problem
    assert "suspended" in Session(tmp_path).fire("SessionStart")["systemMessage"]
    fresh = served.worker.restart()
    assert (fresh.running, fresh.problem) == (True, None)
    assert fresh.pid != old.pid


def test_a_worker_that_is_slow_to_answer_is_waited_for():
    class Slow(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            sleep(CHECK_SECONDS * 4)
            proof = address.proof(self.path.partition("=")[2]).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(proof)))
            self.end_headers()
            self.wfile.write(proof)

    with HTTPServer((HOST, 0), Slow) as server:
        pid = psutil.Process().pid
        address = Address(pid=pid, port=server.server_port, token="t", version="1", settings="")
        threading.Thread(target=server.handle_request, daemon=True).start()
        with closing(WorkerConnection(address)) as connection:
            assert connection.address == address


def test_a_reused_process_id_is_not_taken_for_the_worker(served, tmp_path):
    served.save("The deploy window is 16:00")
    served.wait()
    layout = Layout(served.path)
    left = Address.read(layout)
    served.worker.stop()
    eventually(lambda: not workers(served))
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as stranger:
        Address(pid=stranger.pid, port=left.port, token="t", version="1", settings="").write(layout)
        assert not served.worker.stop()
        Session(tmp_path).fire("SessionStart")
        eventually(lambda: workers(served))
        assert stranger.poll() is None
        stranger.communicate(b"\n")
