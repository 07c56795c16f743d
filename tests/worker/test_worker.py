import http.client
import json
import shutil
import stat
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil
import pytest

from palacelog import NotFoundError, Palace, PalaceError
from palacelog.projections.vectors import queries as vector_queries
from palacelog.services import worker_client as worker_control
from palacelog.services import worker_process
from tests.proxy import proxy_for
from tests.support import PALACELOG, eventually, many_messages, run, texts, write
from tests.worker.support import workers


def address(palace):
    return json.loads((palace.path / "state/worker.json").read_text())


def test_the_worker_starts_on_demand_and_gives_the_same_hits(served, tmp_path):
    assert not served.worker.status().running
    steps = []
    served.mine(many_messages(tmp_path, 300), mode="convos")
    served.wait(progress=lambda *step: steps.append(step))
    query = served.drawers()[0].text

    hits = served.search(query, since="2001-01-01")

    assert [process.pid for process in workers(served)] == [served.worker.status().pid]
    assert served.notices == hits.notices == []
    assert set(served.status().lag.values()) == {0}
    with Palace(worker=False) as alone:
        assert hits == alone.search(query) != []
    doubted = served.search(f"{query.split()[1]} in Kafka")
    assert (hits.weak, doubted.weak, doubted.unknown_words) == (False, True, ["Kafka"])
    with pytest.raises(NotFoundError, match="no wing 'nowhere'"):
        served.search("x", wing="nowhere")


def test_it_is_not_reached_through_a_proxy(served, monkeypatch):
    with proxy_for(None, "http", monkeypatch) as proxy:
        assert served.worker.start().running
    assert proxy.hosts == []


def test_its_scheduled_job_embeds_what_another_process_appends(served):
    served.worker.start()
    with Palace(worker=False) as other:
        other.save("Quince")
        eventually(lambda: other.status().lag["vectors"] == 0)


def test_it_hands_chroma_to_a_process_that_asks(served, tmp_path, monkeypatch):
    served.mine(many_messages(tmp_path, 20), mode="convos", wait=True)
    monkeypatch.setattr(vector_queries, "_MAX_SCANNED", 0)
    with Palace(worker=False) as other:
        other.rebuild()
        assert other.verify().ok
    served.save("Quince")
    assert served.search("quince").notices == []


def test_a_warm_search_loads_no_heavy_library(served):
    options = ["--limit", "3", "--type", "note", "--since", "last week"]
    served.save("Quince")
    served.wait()
    command = [sys.executable, "-X", "importtime", *PALACELOG[1:], "search", "quince", *options]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "Quince" in done.stdout
    assert "typer" in loaded
    assert loaded.isdisjoint({"sqlalchemy", "chromadb", "numpy", "onnxruntime", "alembic", "rich"})


def test_twenty_clients_that_are_killed_leave_one_worker_which_then_stops(served, configure):
    configure(worker_idle_seconds=3)
    with Palace(worker=False) as palace:
        palace.save("Quince")
    clients = [subprocess.Popen([*PALACELOG, "search", "quince"]) for _ in range(20)]
    log = served.path / "state/worker.log"
    eventually(log.exists, 120)
    for client in clients:
        client.kill()
        client.wait()

    eventually(lambda: not workers(served), 120)

    assert log.read_text().count(", port ") == 1
    assert "idle" in log.read_text()
    assert not (served.path / "state/worker.json").exists()


def test_a_killed_worker_is_replaced(served):
    served.save("Quince")
    first = served.worker.start().pid
    psutil.Process(first).kill()
    eventually(lambda: not workers(served))
    with Palace(worker=True) as again:
        assert texts(again.search("quince")) == ["Quince"]
        assert again.worker.status().pid not in (None, first)


def test_it_gives_way_to_a_newer_version_but_not_to_an_older(served, monkeypatch):
    served.save("Quince")
    first = served.worker.start().pid
    monkeypatch.setattr(worker_control, "VERSION", "0.0.1")
    assert served.search("quince")
    assert served.worker.status().pid == first

    monkeypatch.setattr(worker_control, "VERSION", "999.0.0")
    with Palace() as newer:
        assert newer.search("quince")
    eventually(lambda: not workers(served))


@pytest.mark.parametrize("change", ["settings", "palace"])
def test_it_stops_when_its_settings_change_or_its_palace_goes(served, configure, change):
    served.save("Quince")
    served.wait()
    if change == "settings":
        configure(log_level="debug")
    else:
        shutil.rmtree(served.path, ignore_errors=True)
    eventually(lambda: not workers(served))
    assert (served.path / "ledger.db").exists() == (change == "settings")


def test_every_route_but_health_wants_the_token(served):
    port = served.worker.start().port

    def status(method, route, token=None):
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request(
            method, route, "{}", {"Authorization": f"Bearer {token}"} if token else {}
        )
        try:
            return connection.getresponse().status
        finally:
            connection.close()

    assert status("GET", "/health") == 200
    for route in ("/private/search", "/private/wait", "/private/stop"):
        assert (status("POST", route), status("POST", route, "wrong")) == (401, 401)
    assert status("POST", "/private/search", address(served)["token"]) == 400
    (worker,) = workers(served)
    listening = [
        socket.laddr.ip for socket in worker.net_connections() if socket.status == "LISTEN"
    ]
    assert listening == ["127.0.0.1"]
    if sys.platform != "win32":
        assert stat.S_IMODE((served.path / "state/worker.json").stat().st_mode) == 0o600


def test_a_program_that_took_over_the_port_gets_no_token_and_no_query(served):
    heard = []

    class Stranger(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(f"{self.requestline} {self.headers}")
            self.send_response(200)
            self.end_headers()

        do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), Stranger) as server, Palace() as palace:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        palace.save("Quince")
        stale = {"pid": 1, "port": server.server_port, "token": "t0ken", "version": "0.1.0"}
        write(palace.path, {"state/worker.json": json.dumps({**stale, "settings": ""})})
        assert texts(palace.search("quince")) == ["Quince"]
        server.shutdown()
    assert len(heard) == 1
    assert "t0ken" not in heard[0]


def test_its_log_follows_the_level_and_holds_no_memory(served, configure):
    configure(log_level="debug")
    assert run("save", "Medlars ripen late").code == 0
    assert "Medlars" in run("search", "medlars").out
    assert run("search", "medlars", "--wing", "medlarwing").code == 1
    assert run("worker", "stop").out == "The worker has stopped.\n"
    log = (served.path / "state/worker.log").read_text()
    assert "DEBUG /private/search" in log
    assert "medlar" not in log.lower()


def test_a_worker_that_cannot_start_is_reported_and_done_without(served, monkeypatch, tmp_path):
    monkeypatch.setattr(worker_process.sys, "executable", str(tmp_path / "no-python"))
    served.save("Quince")
    assert texts(served.search("quince")) == ["Quince"]
    assert "cannot be started" in served.notices[0]


def test_start_restart_and_stop_from_the_command_line(served):
    first = run("worker", "start", "--json").json
    assert run("worker", "start", "--json").json == run("worker", "status", "--json").json == first
    assert run("worker", "restart", "--json").json["pid"] != first["pid"]
    assert run("worker", "stop").code == 0
    assert run("worker", "status", "--json").json["running"] is False
    eventually(lambda: not workers(served))


def test_turned_off_it_is_never_started(configure):
    with Palace(worker=True) as palace:
        palace.save("Quince")
        assert palace.search("quince")
        with pytest.raises(PalaceError, match="turned off"):
            palace.worker.start()
        assert workers(palace) == []
