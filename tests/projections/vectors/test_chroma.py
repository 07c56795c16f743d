"""What holds of the vector index, whether Chroma is embedded or a server."""

import shutil
import socket

import chromadb
import pytest

from palacelog import Palace, RemoteError
from palacelog.projections.vectors import queries as vector_queries
from tests.projections.support import by_meaning
from tests.proxy import proxy_for
from tests.servers import ChromaServer
from tests.support import many_messages, prose, texts, write


@pytest.fixture(autouse=True)
def never_scanned(monkeypatch):
    monkeypatch.setattr(vector_queries, "_MAX_SCANNED", 0)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = ChromaServer(tmp_path_factory.mktemp("chroma"))
    server.start()
    yield server
    server.stop()


@pytest.fixture
def client(server):
    with chromadb.HttpClient(port=server.port, host="127.0.0.1") as client:
        for collection in client.list_collections():
            client.delete_collection(collection.name)
        yield client


@pytest.fixture
def on_server(configure, server, client):
    configure(chroma_url=server.url)
    with Palace() as palace:
        yield palace


@pytest.fixture(params=["palace", "on_server"])
def either(request):
    return request.getfixturevalue(request.param)


def sizes(client):
    return [collection.count() for collection in client.list_collections()]


def test_it_answers_within_a_scope_and_forgets_what_is_retired(either, tmp_path):
    either.mine(many_messages(tmp_path / "a", 600), mode="convos", wing="a")
    either.mine(many_messages(tmp_path / "b", 3, start=600), mode="convos", wing="b", room="r")
    either.mine(write(tmp_path / "c", {"c.md": prose(1, 400)}), wait=True)
    either.mine(write(tmp_path / "c", {"c.md": "Short now."}), wait=True)

    assert by_meaning(either, 601, wing="b", room="r", since="2001-01-01") == (True, [])
    assert not by_meaning(either, 601, wing="a")[0]
    assert either.verify().problems == []


def test_it_follows_a_move_a_rebuild_and_the_loss_of_derived(either, tmp_path):
    either.mine(many_messages(tmp_path, 30), mode="convos", wing="a", wait=True)
    either.rename_wing("a", "b")
    assert by_meaning(either, wing="b") == (True, [])
    either.rebuild()
    assert by_meaning(either) == (True, [])
    either.close()
    shutil.rmtree(either.path / "derived")
    assert by_meaning(either) == (True, [])
    assert either.verify().ok


def test_it_loses_what_is_forgotten_or_purged(either, tmp_path):
    either.mine(many_messages(tmp_path, 30), mode="convos", wait=True)
    either.forget(either.search(prose(7, 6))[0].id)
    either.purge(match=prose(8, 6))
    either.wait()
    assert [by_meaning(either, number)[0] for number in (7, 8, 9)] == [False, False, True]
    assert either.verify().ok


def test_a_server_holds_one_collection_for_each_palace_and_no_text(on_server, client, tmp_path):
    on_server.mine(many_messages(tmp_path / "chat", 30), mode="convos", wait=True)
    on_server.rebuild()
    on_server.close()
    with Palace(shutil.copytree(on_server.path, tmp_path / "copy")) as copy:
        assert by_meaning(copy)[0]
    assert by_meaning(on_server) == (True, [])

    assert sizes(client) == [30, 30]
    assert set(client.list_collections()[0].get()["documents"]) == {None}
    assert not list(on_server.path.glob("derived/*/index/*"))
    on_server.purge(match=prose(7, 6))
    assert sizes(client) == [30]


def test_a_server_on_loopback_is_not_reached_through_a_proxy(on_server, tmp_path, monkeypatch):
    with proxy_for(None, "http", monkeypatch) as proxy:
        on_server.mine(many_messages(tmp_path, 30), mode="convos", wait=True)
        assert by_meaning(on_server) == (True, [])
    assert proxy.hosts == []


def test_a_server_elsewhere_is_reached_through_the_proxy(
    configure, server, client, tmp_path, monkeypatch
):
    configure(chroma_url="http://vectors.test")
    with proxy_for(server.port, "socks5", monkeypatch), Palace() as palace:
        palace.mine(many_messages(tmp_path / "chat", 30), mode="convos", wait=True)
    assert sizes(client) == [30]


def test_a_server_that_lost_its_vectors_is_filled_again(on_server, client, tmp_path):
    on_server.mine(many_messages(tmp_path, 30), mode="convos", wait=True)
    on_server.close()
    client.delete_collection(client.list_collections()[0].name)
    is_found, notices = by_meaning(on_server)
    assert is_found
    assert "degraded" in notices[0]


def test_while_the_server_is_down_search_relies_on_keywords(on_server, server, cli, tmp_path):
    on_server.mine(many_messages(tmp_path / "a", 30), mode="convos", wait=True)
    generation = list(on_server.path.glob("derived/chroma-*"))
    server.stop()
    try:
        report = on_server.mine(many_messages(tmp_path / "b", 1, 30), mode="convos", wait=True)
        hits = on_server.search(prose(30, 6))
        assert texts(hits)[0] == f"User: {prose(30, 6)}"
        for said in (report.notices[0], hits.notices[0], cli("doctor").out):
            assert f"{server.url} does not answer" in said
        with pytest.raises(RemoteError):
            on_server.wait()
    finally:
        server.start()
    assert by_meaning(on_server, 30) == (True, [])
    assert list(on_server.path.glob("derived/chroma-*")) == generation


def test_a_server_that_never_answers_does_not_hang_a_search(configure):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        configure(chroma_url=f"http://127.0.0.1:{silent.getsockname()[1]}")
        with Palace() as palace:
            palace.save("Quince")
            hits = palace.search("quince")
    assert texts(hits) == ["Quince"]
    assert "timed out" in hits.notices[0]
