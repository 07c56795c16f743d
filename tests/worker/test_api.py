import json
import socket
from urllib.parse import urlsplit

import httpx2
import pytest

from palacelog.worker.app import _VIEWER, MAX_BODY
from palacelog.worker.routes import ROUTES
from tests.hook_support import Session
from tests.support import eventually, run

EVERY_ROUTE = [
    *(name.replace("{id}", "abcd").split() for name in ROUTES),
    *(("GET", f"/viewer/{path.name}") for path in _VIEWER.glob("*.*")),
    *(("GET", path) for path in ("/", "/stream", "/nowhere", "/health/")),
    *(("POST", path) for path in ("/mcp", "/private/search", "/private/wait", "/private/stop")),
]


@pytest.fixture
def api(served):
    address = urlsplit(served.worker.viewer())
    token = address.query.removeprefix("token=")
    headers = {"Authorization": f"Bearer {token}"}
    options = {"headers": headers, "trust_env": False, "timeout": 60}
    with httpx2.Client(base_url=f"http://{address.netloc}", **options) as client:
        client.token = token
        yield client


def news_of(response):
    for line in response.iter_lines():
        if line.startswith("data: "):
            yield json.loads(line.removeprefix("data: "))


def test_no_route_but_health_answers_without_the_token_or_to_another_site(api):
    refusals = [
        ({"Authorization": ""}, 401),
        ({"Authorization": f"Bearer {api.token[:-1]}"}, 401),
        ({"Host": "example.com"}, 403),
        ({"Host": "127.0.0.1.example.com"}, 403),
        ({"Origin": "https://example.com"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ]
    for method, path in EVERY_ROUTE:
        for headers, status in refusals:
            assert api.request(method, path, headers=headers).status_code == status, (path, headers)
    assert api.get("/health", headers={"Authorization": ""}).json()["ok"]
    assert api.get("/api/wings", headers={"Origin": str(api.base_url).rstrip("/")}).json() == {}


def test_the_address_sets_a_cookie_that_opens_the_page_and_no_data(api):
    del api.headers["Authorization"]
    page = api.get("/", params={"token": api.token})

    assert "default-src 'none'" in page.headers["content-security-policy"]
    assert "unsafe" not in page.headers["content-security-policy"]
    assert api.token not in page.headers["set-cookie"]
    assert api.get("/viewer/views/feed.js").headers["content-type"].startswith("text/javascript")
    assert api.get("/viewer/%2e%2e/_api.py").status_code == 404
    assert api.get("/api/wings").status_code == api.get("/stream").status_code == 401
    assert api.get("/api/wings", params={"token": api.token}).status_code == 401


def test_a_bad_request_is_told_why(api, served):
    id = served.save("Quince", wing="orchard").id

    def error(response):
        return response.status_code, response.json()["error"]["message"]

    assert error(api.get("/api/search")) == (400, "query must be given")
    assert "Did you mean 'limit'" in error(api.get("/api/drawers?limt=1"))[1]
    assert error(api.get("/api/drawers?limit=many"))[0] == 400
    assert error(api.get("/api/drawers?limit=1&limit=2")) == (400, "limit is given twice")
    assert error(api.get("/api/news?after=-1"))[0] == 400
    assert "Did you mean 'orchard'" in error(api.get("/api/rooms?wing=orchad"))[1]
    assert error(api.get("/api/drawers/ffff"))[0] == 404
    assert error(api.get(f"/api/drawers/{id}/forget"))[0] == 405
    for body in (b"{", b"[]", b'{"text": "\xff"}', b'{"text": ' + b"[" * 100_000):
        assert error(api.post(f"/api/drawers/{id}/edit", content=body))[0] == 400
    assert error(api.post(f"/api/drawers/{id}/edit", content=iter([b"{}"])))[0] == 411
    assert error(api.post(f"/api/drawers/{id}/edit", content=bytes(MAX_BODY + 1)))[0] == 413
    assert served.drawer(id).text == "Quince"


def test_a_drawer_is_pinned_edited_and_forgotten_and_an_undo_keeps_to_its_plan(api, served):
    id = served.save("Quince", wing="orchard").id
    assert api.post(f"/api/drawers/{id[:8]}/pin").json()["pinned"]
    assert api.post(f"/api/drawers/{id}/edit", json={"text": "Medlar"}).json()["text"] == "Medlar"
    assert "Medlar" in api.get("/api/context?wing=orchard").json()["text"]
    api.post(f"/api/drawers/{id}/forget").raise_for_status()
    assert api.get(f"/api/drawers/{id}").status_code == 404

    (forgetting,) = api.get("/api/operations?limit=1").json()
    undo = f"/api/operations/{forgetting['operation']}/undo"
    preview = api.post(undo, json={"dry_run": True}).json()

    assert (forgetting["about"], preview["counts"]["added"], served.drawers()) == (id[:8], 1, [])
    assert api.post(undo, json={"plan": "0"}).status_code == 409
    assert api.post(undo, json={"plan": preview["plan"]}).json()["applied"]
    assert served.drawer(id).text == "Medlar"


def test_the_stream_resumes_after_the_last_event_and_ends_with_the_worker(api, served):
    quince = served.save("Quince", wing="orchard").id
    with api.stream("GET", "/stream?wing=orchard") as response:
        first = next(news_of(response))
    served.save("Medlar", wing="orchard")
    served.save("Hammer", wing="shed")

    resuming = {"Last-Event-ID": str(first["event"])}
    with api.stream("GET", "/stream?wing=orchard", headers=resuming) as response:
        news = news_of(response)
        missed = next(news)
        served.forget(quince)
        assert next(news)["retired"] == [quince]
        served.worker.stop()
        assert list(news) == []

    assert (first["whole"], [drawer["text"] for drawer in first["drawers"]]) == (True, ["Quince"])
    assert (missed["whole"], [drawer["text"] for drawer in missed["drawers"]]) == (
        False,
        ["Medlar"],
    )


def test_news_starts_afresh_after_a_purge_or_too_much(palace):
    ids = [palace.save(fruit).id for fruit in ("Quince", "Medlar", "Sloe")]
    seen = palace.news().event
    assert not palace.news(seen).whole
    assert palace.news(1, limit=2).whole
    assert palace.news(seen + 1).whole
    palace.purge(ids[0])
    after = palace.news(seen)
    assert (after.whole, {drawer.id for drawer in after.drawers}) == (True, set(ids[1:]))


def test_the_queue_and_the_health_of_the_palace(api, served, tmp_path):
    Session(tmp_path).prompt("Why do the quinces drop early?")
    assert api.get("/api/pending-queue").json()["transcripts"] == 1
    assert api.post("/api/pending-queue/process").json() == {"processed": 1}
    eventually(lambda: not any(api.get("/api/pending-queue").json()["lag"].values()))
    health = api.get("/api/health").json()

    assert (health["queue"]["transcripts"], health["status"]["drawers"]) == (0, 1)
    assert list(health["last_captures"]) == ["claude-code"]
    assert (len(health["activity"]), sum(health["activity"].values())) == (
        30,
        served.status().events,
    )


def test_ui_keeps_its_port_and_says_when_the_chosen_one_is_taken(served, configure):
    first = run("ui", "--no-open").out
    served.worker.stop()
    assert run("ui", "--no-open").out == first
    served.worker.stop()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        configure(worker_port=port)
        elsewhere = run("ui", "--no-open")
    assert f"Port {port} is taken" in elsewhere.err
    assert httpx2.get(elsewhere.out.strip(), trust_env=False).status_code == 200


def test_a_search_says_when_its_match_is_weak(api, served):
    served.save("The order queue retries failed messages")
    found = api.get("/api/search?query=the order queue in Kafka").json()
    assert (found["weak"], found["unknown_words"]) == (True, ["Kafka"])
    assert '"Kafka"' in found["caution"]
