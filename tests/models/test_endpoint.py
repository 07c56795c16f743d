"""An OpenAI-compatible endpoint, played by a stand-in on the loopback interface."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from palacelog import Palace
from palacelog.errors import ModelError, SettingsError
from palacelog.models import endpoint
from palacelog.models.choice import KEY_VARIABLE, choose_model
from palacelog.models.embedder import load_embedder

KEY = "made-up-key-4711"


class StandIn(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append((self.path, self.headers["Authorization"], asked))
        if not server.answering.is_set():
            server.answering.wait()
            return
        data = [
            {"index": number, "embedding": server.vector(text)}
            for number, text in enumerate(asked["input"])
        ]
        self.send_response(server.statuses.pop(0) if server.statuses else 200, KEY)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(server.body or json.dumps({"data": data[::-1]}).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, KEY)
    monkeypatch.setattr(endpoint, "_PAUSES", (0, 0))
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.requests, server.statuses, server.body = [], [], None
        server.vector = lambda text: [
            text.count("cat") + text.count("kitten"),
            text.count("dog"),
            0.1,
        ]
        server.setting = f"http://127.0.0.1:{server.server_port}/v1#pets"
        server.answering = threading.Event()
        server.answering.set()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.answering.set()
        server.shutdown()


@pytest.fixture
def load(server, tmp_path):
    return lambda suffix="": load_embedder(choose_model(server.setting + suffix, tmp_path))


def test_texts_go_in_batches_and_come_back_in_order_with_all_their_windows(server, load):
    texts = ["cat", "dog", ""] * 20 + ["cat " * 500 + "dog " * 250]
    matrices = list(load().embed(texts))
    assert [matrix[-1].argmax() for matrix in matrices] == [0, 1, 2] * 20 + [1]
    np.testing.assert_allclose(np.linalg.norm(matrices[-1], axis=1), [1] * 3, atol=1e-6)
    assert [len(asked["input"]) for *_, asked in server.requests] == [1, 32, 31]
    assert {(path, key, asked["model"]) for path, key, asked in server.requests} == {
        ("/v1/embeddings", f"Bearer {KEY}", "pets")
    }


def test_a_palace_searches_through_it_and_stores_no_key(server, configure, home):
    configure(embedding_model=server.setting)
    with Palace() as palace:
        palace.save("The dog barks")
        palace.save("The cat purrs")
        assert palace.search("kitten")[0].text == "The cat purrs"
    assert not any(KEY.encode() in path.read_bytes() for path in home.rglob("*") if path.is_file())


def test_the_doctor_sends_it_nothing(server, cli, configure):
    configure(embedding_model=server.setting)
    cli("save", "A note")
    server.requests.clear()
    assert "sent every text" in cli("doctor", "--fix").out
    assert server.requests == []


@pytest.mark.parametrize(("statuses", "requests"), [([401], 1), ([302], 1), ([503] * 9, 3)])
def test_a_refusal_is_an_error_without_the_key(server, load, statuses, requests):
    server.statuses, server.body = list(statuses), KEY.encode()
    with pytest.raises(ModelError, match=f"answered {statuses[0]}") as caught:
        load()
    assert KEY not in str(caught.value) and len(server.requests) == requests


def test_a_busy_server_is_asked_again(server, load):
    server.statuses = [429]
    assert load().embed_query("dog").argmax() == 1


@pytest.mark.parametrize("vector", [[float("nan"), 1, 1], [None, 1, 1], [0, 0, 0], [], [1, 2]])
def test_an_unusable_vector_is_an_error(server, load, vector):
    embedder = load()
    server.vector = lambda text: vector
    with pytest.raises(ModelError, match=r"NaN|2 dimensions, not 3"):
        list(embedder.embed(["cat"]))


@pytest.mark.parametrize("body", [b"<html>", b"{}", b'{"data": []}'])
def test_a_reply_without_vectors_is_an_error(server, load, body):
    server.body = body
    with pytest.raises(ModelError, match=r"no embeddings|one vector for each"):
        load()


def test_another_length_on_a_later_day_is_refused_until_the_setting_states_it(server, load):
    before = load().identity
    server.vector = lambda text: [1, 2]
    with pytest.raises(ModelError, match="#pets@2"):
        load()
    assert load("@2").identity != before


def test_a_silent_server_times_out(server, load, monkeypatch):
    monkeypatch.setattr(endpoint, "_QUERY_SECONDS", 0.05)
    server.answering.clear()
    with pytest.raises(ModelError, match="timed out"):
        load()


def test_a_key_goes_unencrypted_only_to_this_machine(server, load, monkeypatch):
    server.setting = "http://models.test/v1#pets"
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{server.server_port}")
    with pytest.raises(ModelError, match="unencrypted"):
        load()
    assert server.requests == []


@pytest.mark.parametrize(
    "setting",
    [
        f"http://me:{KEY}@localhost#m",
        f"http://localhost?key={KEY}#m",
        "http://localhost",
        "a://b#m",
    ],
)
def test_a_wrong_url_is_refused_without_being_repeated(setting, tmp_path):
    with pytest.raises(SettingsError, match="embedding_model") as caught:
        choose_model(setting, tmp_path)
    assert KEY not in str(caught.value)
