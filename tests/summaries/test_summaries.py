import json
import shutil
import time
from contextlib import closing
from datetime import UTC, datetime
from email.utils import formatdate

import pytest

from palacelog import NotFoundError, Palace, SettingsError
from palacelog.projections import runner
from palacelog.summaries import job as summary_state
from palacelog.text.labels import count_tokens
from palacelog.worker.jobs import ResidentPalace
from tests.ledger import samples
from tests.stand_in import standing_in
from tests.support import bytes_of, eventually, lines, prose, write

KEY = "k3y-of-the-stand-in"
SAID = [
    "Should Orchard keep REST? Maya owns the gateway.",
    "No: Orchard moves to GraphQL.",
    "And the cache, which we call zebrafish?",
    "It stays on Redis.",
]
SUMMARY = {
    "title": "Leaving REST",
    "request": "Choose an API style.",
    "investigated": ["The gateway"],
    "learned": ["GraphQL suits it", "The striped cache stays"],
    "completed": [],
    "next_steps": ["Port the clients"],
    "sources": [2, 99],
    "triples": [
        {"subject": "Orchard", "predicate": "uses", "object": "GraphQL", "source": 1},
        {"subject": "gateway", "predicate": "Owned by", "object": "Maya", "source": "[1]"},
        {"subject": "Orchard", "predicate": "uses", "object": "Redis", "source": 1},
        {"subject": "Orchard", "predicate": "uses", "object": "REST", "source": 7},
        {"subject": "Orchard", "predicate": "uses", "object": "Graph", "source": 1},
    ],
}


def completion(text):
    usage = {"prompt_tokens": 700, "completion_tokens": 100}
    return {"choices": [{"message": {"content": text}}], "usage": usage}


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("PALACELOG_SUMMARY_KEY", KEY)
    with standing_in(lambda _: completion(json.dumps(SUMMARY))) as server:
        yield server


@pytest.fixture
def opened(configure, server):
    """Opens the palace under other settings, as a new process would."""
    palaces = []

    def opened(**settings):
        configure(**{"summary_model": f"{server.url}/v1#small", **settings})
        palaces.append(Palace())
        return palaces[-1]

    yield opened
    for palace in palaces:
        palace.close()


@pytest.fixture
def talk(tmp_path):
    def talk(palace, said=SAID, session="s1", wing="orchard", time=None):
        messages = (
            {
                "session": session,
                "id": f"m{n}",
                "role": ("user", "assistant")[n % 2],
                "time": time or f"2026-03-02T09:{n // 60:02}:{n % 60:02}Z",
                "text": text,
            }
            for n, text in enumerate(said)
        )
        write(tmp_path, {f"{session}.jsonl": lines(messages)})
        return palace.mine(tmp_path / f"{session}.jsonl", mode="convos", wing=wing)

    return talk


@pytest.fixture
def talked(opened, talk):
    palace = opened()
    talk(palace)
    return palace


@pytest.fixture
def summarised(talked):
    assert list(talked.summarize().written) == ["s1"]
    return talked


def summaries(palace):
    return [one for one in palace.drawers() if one.kind == "summary"]


def holding(palace, word):
    return next(one for one in palace.drawers() if word in one.text)


def facts(palace):
    return sorted(one.sentence for one in palace.graph.timeline() if one.current)


def job(palace):
    with closing(ResidentPalace(palace.path, print)) as resident:
        return resident.summarize_next(), resident.has_work_ahead


def finding(cli):
    return next(
        one for one in cli("doctor", "--json").json["findings"] if one["check"] == "summaries"
    )


def test_it_is_off_by_default(palace, talk):
    talk(palace)
    with pytest.raises(SettingsError, match="summary_model"):
        palace.summarize()
    assert job(palace) == (False, False)


def test_a_summary_is_a_marked_drawer_that_cites_the_session(summarised, server, cli):
    (summary,), (session,) = summaries(summarised), summarised.sessions()
    assert (summary.title, summary.model_written, summary.wing) == ("Leaving REST", True, "orchard")
    cited = [holding(summarised, word).id[:8] for word in ("zebrafish", "Maya")]
    assert summary.text.endswith(f"Drawers: {' '.join(cited)}")
    assert (session.model_written, session.summary, session.drawers) == (True, summary.id, 2)
    assert (session.learned, session.next_steps) == (SUMMARY["learned"], SUMMARY["next_steps"])
    assert f"Leaving REST (model-written) [{summary.id[:8]}]" in summarised.start_up("orchard").text
    assert "Model-written Leaving REST" in cli("sessions").out
    assert "model-written" in cli("show", summary.id).out
    (request,) = server.requests
    assert request.path == "/v1/chat/completions"
    assert request.headers["authorization"] == f"Bearer {KEY}"
    assert KEY.encode() not in bytes_of(summarised.path.parent)


def test_only_facts_whose_citations_hold_are_proposed(summarised):
    assert facts(summarised) == ["Orchard uses GraphQL", "gateway owned_by Maya"]
    source = holding(summarised, "Maya").id
    assert {(one.model_written, one.source) for one in summarised.graph.timeline()} == {
        (True, source)
    }
    assert "(model-written)" in summarised.wake_up("orchard").text


def test_what_the_user_states_beats_a_proposal(summarised):
    graph, before = summarised.graph, summarised.status().events
    graph.add_triple("Orchard", "uses", "GraphQL", valid_from="2020-01-01", valid_to="2021-01-01")
    graph.add_triple("gateway", "owned_by", "Kai")
    assert facts(summarised) == ["gateway owned_by Kai"]
    assert [one.object for one in graph.query_entity("gateway", known_at=before)] == ["Maya"]


def test_a_proposal_can_be_ended(summarised):
    summarised.graph.invalidate("gateway", "owned_by", "Maya")
    assert summarised.graph.query_entity("gateway") == []


def test_a_grown_session_gets_one_new_summary(summarised, talk, server):
    assert summarised.summarize().written == {} and len(server.requests) == 1
    talk(summarised, [*SAID, "What is next?", "The next step is to ship the schema."])
    assert summarised.sessions()[0].next_steps == ["The next step is to ship the schema."]
    server.answer = lambda _: completion('{"title": "Later", "request": "Ship it."}')
    summarised.summarize()
    assert [one.title for one in summaries(summarised)] == ["Later"] and facts(summarised) == []


def test_an_active_session_waits_unless_it_is_named(opened, talk):
    palace = opened()
    talk(palace, time=datetime.now(UTC).isoformat())
    assert palace.summarize().skipped == {"s1": "it is still active"}
    assert job(palace) == (False, True)
    assert palace.summarize("s1").written
    with pytest.raises(NotFoundError):
        palace.summarize("s2")


def test_a_replay_asks_no_model_wherever_its_batches_end(summarised, talk, server, monkeypatch):
    palace = summarised
    palace.forget([holding(palace, "zebrafish").id])
    palace.undo()
    talk(palace, [*SAID, "More?", "More."])
    palace.summarize()
    palace.rename_wing("orchard", "grove")
    palace.wait()
    live = palace.verify()
    then = [palace.drawers(known_at=one.last_event) for one in palace.log(None)]
    assert live.ok and [one.wing for one in summaries(palace)] == ["grove"]
    for size in (1, 10_000):
        monkeypatch.setattr(runner, "BATCH_EVENTS", size)
        shutil.rmtree(palace.path / "derived")
        assert [palace.drawers(known_at=one.last_event) for one in palace.log(None)] == then
        assert palace.verify() == live
    assert len(server.requests) == 2


@pytest.mark.parametrize("removal", ["forget", "undo", "purge"])
def test_a_removed_summary_comes_back_only_when_asked_for(summarised, talk, server, removal):
    ids = [] if removal == "undo" else [[summaries(summarised)[0].id]]
    getattr(summarised, removal)(*ids)
    talk(summarised, [*SAID, "More?", "More."])
    summarised.purge([holding(summarised, "zebrafish").id])
    assert not job(summarised)[0] and not summarised.summarize("s1").written
    assert (summaries(summarised), facts(summarised), len(server.requests)) == ([], [], 1)
    assert not summarised.sessions()[0].model_written
    summarised.summarize("s1", again=True)
    assert len(summaries(summarised)) == 1


def test_an_undone_replacement_is_not_written_again(summarised, talk):
    talk(summarised, [*SAID, "More?", "More."])
    summarised.summarize()
    summarised.undo()
    assert summarised.summarize().skipped == {"s1": "its summary was undone"}


def test_a_bare_undo_passes_over_the_workers_summary(talked):
    assert job(talked)[0]
    talked.undo()
    assert talked.drawers() == []


@pytest.mark.parametrize(
    "change",
    [
        lambda palace, id: palace.forget([id]),
        lambda palace, id: palace.edit(id, "User: And the cache?"),
        lambda palace, id: palace.move([id], wing="attic"),
    ],
    ids=["forget", "edit", "move"],
)
def test_a_summary_is_withdrawn_with_any_of_its_text(summarised, change):
    (summary,) = summaries(summarised)
    change(summarised, holding(summarised, "zebrafish").id)
    assert (summaries(summarised), facts(summarised)) == ([], [])
    assert "striped" not in summarised.start_up("orchard").text
    with pytest.raises(NotFoundError, match="withdrawn"):
        summarised.drawer(summary.id)
    summarised.undo()
    assert summaries(summarised) == [summary]


def test_a_purge_erases_every_summary_that_may_retell_the_text(summarised, talk, server):
    talk(summarised, [*SAID, "More?", "More."])
    summarised.summarize()
    assert "summary" in {one.kind for one in summarised.purge(match="zebrafish").drawers}
    assert b"striped" not in bytes_of(summarised.path)
    assert summarised.summarize().written and "zebrafish" not in str(server.requests[-1])


@pytest.mark.parametrize("words", ["striped cache", "gateway owned_by maya"])
def test_words_that_only_the_model_wrote_can_be_purged(summarised, words):
    summarised.purge(match=words)
    assert b"striped" not in bytes_of(summarised.path) and not summarised.summarize().written


def test_a_purge_while_the_model_writes_discards_its_summary(talked, server):
    answer = server.answer
    server.answer = lambda request: talked.purge(match="zebrafish") and answer(request)
    assert talked.summarize().skipped == {"s1": "it changed meanwhile"}
    assert b"striped" not in bytes_of(talked.path)


def test_a_models_words_pass_the_privacy_filter(palace):
    proposed = [("db", "password", "hunter2hunter2!"), ("a", "is", "<private>b</private>")]
    draft = samples.summary("Keys<private> of Kai</private>", proposed=proposed)
    (event,) = samples.add(palace._notes.ledger, draft)
    assert event.payload.title == "Keys"
    assert event.payload.triples == (("db", "password", "[REDACTED:password]", "drawer"),)


def test_a_confidential_wing_is_not_sent(opened, talk, server):
    palace = opened(confidential_wings=["Orchard"])
    talk(palace)
    assert palace.summarize("s1", again=True).skipped == {"s1": "its wing is confidential"}
    assert server.requests == []


def test_anthropics_protocol_and_another_language(opened, talked, server):
    text = json.dumps({"title": "改用 GraphQL", "Next Steps": "迁移客户端"})
    usage = {"input_tokens": 5, "output_tokens": 6}
    server.answer = lambda _: {"content": [{"type": "text", "text": text}], "usage": usage}
    palace = opened(summary_model=f"{server.url}/v1/messages#claude", mode="code--zh")
    assert palace.summarize().tokens == 11
    ((path, headers, body),) = server.requests
    assert (path, headers["x-api-key"], body["model"]) == ("/v1/messages", KEY, "claude")
    assert "anthropic-version" in headers and "Chinese" in body["system"]
    assert palace.sessions()[0].next_steps == ["迁移客户端"]


def test_a_server_without_schemas_is_asked_in_a_plainer_form(talked, server):
    server.replies = [(400, {}, {})] * 2
    assert talked.summarize().written and "response_format" not in server.requests[-1].body


def test_a_long_session_is_fitted_to_the_budget(opened, talk, server):
    palace = opened(summary_input_tokens=1000)
    talk(palace, ["First of all.", *(prose(n) for n in range(80)), "Last of all."])
    palace.summarize()
    sent = [one["content"] for one in server.requests[0].body["messages"]]
    assert 800 < sum(map(count_tokens, sent)) <= 1000
    assert "First of all." in sent[1] and "Last of all." in sent[1]


def test_the_daily_cap_survives_a_restart_and_ends_with_the_day(opened, talk, cli, monkeypatch):
    palace = opened(summary_daily_tokens=2500)
    for session in "abc":
        talk(palace, session=session)
    report = palace.summarize()
    assert (len(report.written), len(report.due), report.tokens) == (2, 1, 1600)
    assert "1,600 of 2,500" in opened(summary_daily_tokens=2500).summarize().stopped
    assert finding(cli)["level"] == "note"
    monkeypatch.setattr(summary_state, "_day", lambda _: "tomorrow")
    assert palace.summarize().written


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_honoured(talked, opened, server, monkeypatch, as_date):
    now = time.time()
    wait = formatdate(now + 7200, usegmt=True) if as_date else "7200"
    server.replies = [(429, {"Retry-After": wait}, {})]
    assert "429" in talked.summarize().failed["s1"]
    monkeypatch.setattr(time, "time", lambda: now + 7000)
    assert opened().summarize().stopped and not job(talked)[0] and len(server.requests) == 1
    monkeypatch.setattr(time, "time", lambda: now + 7400)
    assert job(talked)[0]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((401, {}, {"error": KEY}), "check PALACELOG_SUMMARY_KEY"),
        ((302, {"Location": "/elsewhere"}, {}), "answered 302"),
        ((200, {}, ["what"]), "chat endpoint"),
        ((200, {}, completion('{"title": "CI", "request": "1", "learned": ["2"]}')), "no summary"),
        ((200, {}, completion("I cannot help with that.")), "no summary"),
    ],
)
def test_a_failure_shows_in_doctor_and_leaves_the_extractive_summary(
    talked, server, cli, reply, cause
):
    before, server.replies = talked.sessions(), [reply]
    failed = cli("summarize")
    assert failed.code == 1 and cause in failed.err and KEY not in failed.err
    assert not job(talked)[0] and len(server.requests) == 1
    assert talked.sessions() == before
    assert finding(cli)["level"] == "problem" and cause in finding(cli)["message"]
    assert cli("summarize").code == 0 and finding(cli)["level"] == "ok"


def test_a_silent_server_times_out_and_is_counted(talked, opened, server):
    server.answering.clear()
    report = opened(summary_timeout_seconds=0.05).summarize()
    assert "timed out" in report.failed["s1"] and report.tokens > 1000


def test_one_bad_session_does_not_hold_up_the_others(talked, talk, server):
    talk(talked, session="s2")
    server.replies = [(413, {}, {})] * 3
    report = talked.summarize()
    assert (list(report.failed), list(report.written)) == (["s1"], ["s2"])


def test_a_dry_run_sends_nothing(talked, server, cli):
    assert cli("summarize", "--dry-run").out.split() == ["s1"] and server.requests == []


def test_the_worker_summarises_and_stops_while_a_model_is_silent(talked, talk, server, monkeypatch):
    monkeypatch.delenv("PALACELOG_WORKER")
    with Palace(worker=True) as served:
        try:
            served.worker.start()
            eventually(lambda: summaries(served))
            served.worker.stop()
            server.answering.clear()
            talk(talked, session="s2")
            served.worker.start()
            eventually(lambda: len(server.requests) == 2)
        finally:
            assert served.worker.stop()


@pytest.mark.parametrize(
    ("key", "value", "hint"),
    [
        ("mode", "code-zh", "Did you mean 'code--zh'"),
        ("mode", "code--xx", "ISO 639-1"),
        ("summary_model", "llama3", "a # and"),
        ("summary_model", f"https://me:{KEY}@localhost/v1#m", "PALACELOG_SUMMARY_KEY"),
    ],
)
def test_a_wrong_setting_is_refused(cli, key, value, hint):
    refused = cli("config", "set", key, value)
    assert refused.code == 2 and hint in refused.err and KEY not in refused.err


def test_a_summary_of_drawers_in_an_earlier_wording_stays_until_they_change(
    talked, talk, monkeypatch
):
    monkeypatch.setattr(summary_state, "WORDING", 1)
    monkeypatch.setattr(summary_state, "basis_of", lambda found: "of other texts")
    talked.summarize()
    assert len(summaries(talked)) == 1
    assert talked.verify().ok
    talk(talked, [*SAID[:3], "It moves to Valkey."])
    assert summaries(talked) == []
