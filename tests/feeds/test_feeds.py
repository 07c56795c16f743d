import json
import shutil
import time
from contextlib import closing
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from palacelog import Palace, PalaceError
from palacelog.feeds import job as feeding
from palacelog.feeds import webhooks as feed_services
from palacelog.settings import Feed
from palacelog.worker.jobs import ResidentPalace
from tests.hook_support import Session
from tests.stand_in import standing_in
from tests.support import bytes_of

SECRET = "s3cr3tpath"
TEAM = {"name": "team", "service": "slack", "variable": "HOOK"}


@pytest.fixture
def server(monkeypatch):
    with standing_in(lambda _: {"ok": True}) as server:
        monkeypatch.setenv("HOOK", f"{server.url}/{SECRET}")
        monkeypatch.setenv("BOT", f"12:{SECRET}")
        yield server


@pytest.fixture
def pauses(monkeypatch):
    """Sleeping takes no time, and moves the feeds' clock."""
    pauses = []
    clock = SimpleNamespace(sleep=pauses.append, time=lambda: time.time() + sum(pauses))
    monkeypatch.setattr(feeding, "time", clock)
    return pauses


@pytest.fixture
def post(session, server, configure, pauses):
    """Posts what is due from a newly opened palace, and gives the texts that arrived."""
    configure(feeds=[TEAM])

    def post(path=None):
        before = len(server.requests)
        with Palace(path) as palace:
            palace.post_feeds()
        return [one.body["text"] for one in server.requests[before:]]

    assert post() == []
    return post


def fix(session, what="the login redirect"):
    session.turn(f"Please fix {what}", f"I fixed {what} for good.", "auth.py")


def made_recent(session):
    now = datetime.now(UTC).isoformat()
    said = [json.loads(line) for line in session.transcript.read_text().splitlines()]
    session.transcript.write_text(
        "".join(json.dumps(one | {"timestamp": now}) + "\n" for one in said)
    )


def finding(cli):
    return next(one for one in cli("doctor", "--json").json["findings"] if one["check"] == "feeds")


def test_an_observation_is_posted_once_when_its_turn_is_complete(session, post):
    session.prompt("Please fix the login redirect")
    session.tool("Edit", {"file_path": "/gone/orchard/auth.py"})
    assert post() == []
    session.tool("Bash", {"command": "pytest"})
    session.reply("I fixed the login redirect for good.")
    (text,) = post()
    assert text.startswith("orchard, bugfix ") and "auth.py" in text and "pytest" in text
    assert post() == []


@pytest.mark.parametrize("event", ["UserPromptSubmit", "SessionEnd"])
def test_an_interrupted_turn_is_complete_when_the_session_moves_on(session, post, event):
    session.prompt("Please fix the login redirect")
    session.tool("Edit", {"file_path": "/gone/orchard/auth.py"})
    session.fire(event, prompt="Never mind")
    assert len(post()) == 1


@pytest.mark.parametrize("is_posted_first", [True, False])
@pytest.mark.parametrize("is_reworded", [True, False])
def test_the_transcripts_version_is_not_another_post(
    palace, session, post, is_posted_first, is_reworded
):
    fix(session)
    posts = post() if is_posted_first else []
    session.is_hooked = False
    session.tool("Bash", {"command": "a call that no hook heard"})
    made_recent(session)
    if is_reworded:  # Its turn, and so its observation, then has another id.
        session.transcript.write_text(session.transcript.read_text().replace("Please", "Do"))
    assert palace.process_queue()
    assert len(posts + post() + post()) == 1


def test_a_checkpoint_in_the_middle_of_a_turn_does_not_complete_it(palace, session, post):
    session.prompt("Please fix the login redirect")
    session.tool("Edit", {"file_path": "/gone/orchard/auth.py"})
    made_recent(session)
    session.transcript.write_text(session.transcript.read_text().replace("Please", "Do"))
    palace.process_queue()
    assert post() == []
    session.reply("I fixed the login redirect for good.")
    assert len(post()) == 1


def test_only_the_chosen_types_and_wings_and_no_confidential_one(post, configure, tmp_path):
    configure(feeds=[TEAM | {"wings": ["Orchard", "vault"]}], confidential_wings=["vault"])
    for name in ("orchard", "attic", "vault"):
        session = Session(tmp_path, name, f"/gone/{name}")
        fix(session)
        session.turn("Rename the helper module", "I renamed the helper module today.", "a.py")
    assert [text.split()[:2] for text in post()] == [["orchard,", "bugfix"]]
    configure(feeds=[TEAM | {"types": ["refactor", "bugfix"]}])
    assert post() == []


def test_a_forgotten_observation_is_not_posted(palace, session, post):
    fix(session)
    palace.forget([one.id for one in palace.drawers() if one.kind == "observation"])
    assert post() == []


def test_a_new_feed_posts_no_history(session, post, cli):
    assert cli("config", "unset", "feeds").code == 0
    fix(session)
    assert cli("config", "set", "feeds", json.dumps(TEAM)).code == 0
    fix(session, "the cache key")
    (text,) = post()
    assert "cache key" in text


def test_old_transcripts_post_nothing(palace, session, post, tmp_path):
    mined, resumed = Session(tmp_path, "mined"), Session(tmp_path, "resumed")
    for one in (mined, resumed):
        one.is_hooked = False
        fix(one)
    made_recent(mined)
    palace.mine(mined.transcript, mode="convos")
    resumed.is_hooked = True
    resumed.turn("Hello again", "Hello.")
    palace.process_queue()
    assert len([one for one in palace.drawers() if one.kind == "observation"]) == 2
    assert post() == []


def test_a_rebuild_a_restore_and_a_copy_post_no_history(palace, session, post, tmp_path):
    fix(session)
    assert len(post()) == 1
    fix(session, "the cache key")
    palace.backup(tmp_path / "backup.zip")
    with Palace(tmp_path / "restored") as restored:
        restored.restore(tmp_path / "backup.zip")
    assert post(tmp_path / "restored") == []
    assert post(shutil.copytree(palace.path, tmp_path / "copy")) == []
    palace.rebuild()
    assert len(post()) == 1


def test_another_copys_events_post_nothing(palace, session, post, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, Palace(tmp_path / "other") as other:
        patch.setenv("PALACELOG_PALACE", str(other.path))
        other.resume()
        fix(session)
        other.export(tmp_path / "events.jsonl")
    palace.import_events(tmp_path / "events.jsonl")
    assert "observation" in {one.kind for one in palace.drawers()} and post() == []


def test_replicating_in_the_middle_of_a_turn_loses_no_post(palace, session, post, tmp_path):
    post()
    session.prompt("Fix the retry bug")
    session.tool("Edit", {"file_path": "retry.py"})
    palace.replicate(tmp_path / "remote", apply=True)
    session.reply("Fixed the retry bug in the client.")
    assert len(post()) == 1


def test_a_damaged_cursor_begins_again_and_says_so(palace, session, post, cli):
    fix(session)
    post()
    (palace.path / "state/feeds.json").write_text("{")
    assert finding(cli)["level"] == "problem"
    assert post() == [] and "damaged" in finding(cli)["message"]


def test_posts_are_paced_and_a_short_429_is_waited_for(session, post, server, pauses):
    fix(session)
    fix(session, "the cache key")
    server.replies = [(429, {"Retry-After": "20"}, {})]
    first, again, second = post()
    assert first == again != second and 10 < max(pauses) <= 20


@pytest.mark.parametrize(
    "reply",
    [
        ({"Retry-After": "600"}, {}),
        ({}, {"retry_after": 600.25}),
        ({}, {"ok": False, "parameters": {"retry_after": 600}}),
    ],
)
def test_a_long_429_outlives_the_process(session, post, server, pauses, reply):
    fix(session)
    server.replies = [(429, *reply)]
    assert len(post()) == 1
    pauses.append(500)
    assert post() == []
    pauses.append(101)
    assert len(post()) == 1


@pytest.mark.parametrize("status", [302, 404, 503])
def test_a_failure_shows_without_the_secret_and_is_made_good(
    palace, session, post, server, cli, status
):
    fix(session)
    server.replies = [(status, {"Location": "/elsewhere"}, {"error": SECRET})]
    failed, found = cli("feeds", "post"), finding(cli)
    assert (failed.code, found["level"], len(server.requests)) == (1, "problem", 1)
    assert str(status) in found["message"] and SECRET not in f"{failed}{found}"
    assert SECRET.encode() not in bytes_of(palace.path.parent)
    assert len(post()) == 1 and finding(cli)["level"] == "ok"


def test_a_post_that_may_have_arrived_is_not_repeated(session, post, server, monkeypatch):
    fix(session)
    monkeypatch.setattr(feed_services, "_TIMEOUT_SECONDS", 0.2)
    server.answering.clear()
    post()
    server.answering.set()
    assert post() == []


def test_a_post_that_is_always_refused_is_dropped(session, post, server):
    fix(session)
    server.replies = [(400, {}, {})] * 9
    assert [len(post()) for _ in range(4)] == [1, 1, 1, 0]


def test_the_workers_job_posts_without_waiting(palace, session, post, server, pauses):
    fix(session)
    fix(session, "the cache key")
    server.replies = [(429, {"Retry-After": "600"}, {})]
    with closing(ResidentPalace(palace.path, print)) as resident:
        assert not resident.post_due() and not resident.post_due() and resident.has_work_ahead
        for _ in range(2):
            pauses.append(601)
            resident.post_due()
        assert len(server.requests) == 3 and not resident.has_work_ahead


def test_the_commands_list_and_test(post, server, cli, monkeypatch):
    assert cli("feeds", "test", "team").code == 0 and server.requests[0].path == f"/{SECRET}"
    (listed,) = cli("feeds", "--json").json
    assert listed["last_posted"] and listed["error"] is None
    assert "Did you mean 'team'" in cli("feeds", "test", "teem").err
    assert cli("config", "get", "feeds", "--json").json == [TEAM]
    monkeypatch.delenv("HOOK")
    assert "HOOK is not set" in cli("feeds").out and "HOOK is not set" in finding(cli)["message"]


@pytest.mark.parametrize(
    ("service", "most"), [("slack", 3999), ("discord", 2000), ("telegram", 4096)]
)
def test_a_post_fits_and_pings_nobody(server, service, most):
    where = {"variable": "BOT", "chat": -5, "server": server.url} if service == "telegram" else {}
    feed = Feed(**TEAM | {"service": service} | where)
    feed_services.send(feed, "<!channel> <@U1> @everyone @kai " + "&🍐" * 3000)
    ((path, _, body),) = server.requests
    text = body.get("text") or body["content"]
    assert most - 10 < len(text.encode("utf-16-le")) // 2 <= most and text.endswith("...")
    assert not any(mention in text for mention in ("<@U1", "@everyone", "@kai"))
    assert "parse_mode" not in body and "link_names" not in body
    if service == "slack":
        assert "<" not in text and text.count("&") == text.count(";")
    elif service == "discord":
        assert body["allowed_mentions"] == {"parse": []}
    else:
        assert (path, body["chat_id"]) == (f"/bot12:{SECRET}/sendMessage", -5)


@pytest.mark.parametrize("value", [f"http://chat.invalid/{SECRET}", f"{SECRET} x"])
def test_an_unusable_webhook_is_refused_without_being_repeated(monkeypatch, value):
    monkeypatch.setenv("HOOK", value)
    with pytest.raises(PalaceError, match="HOOK") as caught:
        feed_services.address(Feed(**TEAM))
    assert SECRET not in str(caught.value)


@pytest.mark.parametrize(
    ("change", "hint"),
    [
        ({"variable": f"https://chat.invalid/{SECRET}"}, "not the secret"),
        ({"service": "slak"}, "Did you mean 'slack'"),
        ({"types": ["bugfixes"]}, "Did you mean 'bugfix'"),
        ({"wing": ["a"]}, "Did you mean 'wings'"),
        ({"service": "telegram"}, "needs a chat"),
    ],
)
def test_a_wrong_feed_is_refused(cli, change, hint):
    refused = cli("config", "set", "feeds", json.dumps([TEAM | change]))
    assert refused.code == 2 and hint in refused.err and SECRET not in refused.err
