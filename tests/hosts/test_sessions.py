"""Two sessions in each real host, with a stand-in for its model. `make test-hosts` runs these."""

import json
import re

import pytest

from tests.hosts.script import (
    BRIEFED,
    COMPACT,
    DELEGATE,
    EDIT,
    FAILING_COMMAND,
    FIRST_SESSION,
    MENTIONED,
    PASSING_COMMAND,
    RESUME,
    SEARCH,
    SEARCHED,
    SECOND,
    SUBAGENT,
    SUMMARY,
)

TURNS = [*FIRST_SESSION, SECOND]


@pytest.fixture(params=["captured", "mined"])
def drawers(request, played):
    """What the sessions left, before and after their transcripts were mined by hand."""
    return [drawer for drawer in getattr(played, request.param) if drawer["kind"] != "note"]


def of_kind(kind, drawers):
    return [drawer for drawer in drawers if drawer["kind"] == kind]


def observations_of(turn, drawers):
    return [one for one in of_kind("observation", drawers) if one["work"]["request"] == turn.prompt]


def test_a_new_session_is_briefed(played):
    assert BRIEFED in played.host.requests[EDIT.prompt][0]


def test_the_briefing_is_there_after_a_compaction(played):
    before, _, after = played.host.requests[COMPACT.prompt]
    assert SUMMARY not in before
    assert SUMMARY in after
    assert BRIEFED in after


def test_a_resumed_session_is_told_of_its_last_work(played):
    (request,) = played.host.requests[RESUME.prompt]
    (observation,) = observations_of(COMPACT, played.captured)
    assert observation["short_id"] in request


def test_a_second_session_is_told_of_the_first(played):
    (request,) = played.host.requests[SECOND.prompt]
    assert BRIEFED in request
    assert EDIT.reply.partition("@")[0] in request  # Gemini CLI gets the sign escaped.


def test_a_file_that_the_briefing_mentions_is_not_sent_to_the_model(played):
    (request,) = played.host.requests[SECOND.prompt]
    assert "notes.txt" in request
    assert MENTIONED not in request


def test_a_search_over_mcp_reaches_the_model(played):
    *before, after = played.host.requests[SEARCH.prompt]
    assert SEARCHED not in before[-1]
    assert SEARCHED in after


def test_each_turn_is_stored_once_in_its_session(drawers):
    exchanges = of_kind("exchange", drawers)
    sessions = []
    for turn in TURNS:
        (exchange,) = (one for one in exchanges if turn.prompt in one["text"])
        assert [one for one in exchanges if turn.reply in one["text"]] == [exchange]
        assert exchange["text"].startswith(f"User: {turn.prompt}\n\n")
        assert exchange["text"].count(turn.reply) == 1
        sessions.append(exchange["session"])
    *first, second = sessions
    assert len(set(first)) == 1
    assert second not in first
    assert {drawer["wing"] for drawer in drawers} == {"orchard"}


def test_nothing_is_stored_that_nobody_said(drawers):
    said = {text for turn in [*TURNS, SUBAGENT] for text in (turn.prompt, turn.reply)}
    stored = {
        re.sub(r"^\w+: ", "", paragraph)
        for exchange in of_kind("exchange", drawers)
        for paragraph in exchange["text"].split("\n\n")
    }
    assert stored <= said
    for drawer in drawers:
        assert drawer["model_written"] or SUMMARY not in drawer["text"]
        assert not any(text in json.dumps(drawer) for text in (MENTIONED, BRIEFED, SEARCHED))


def test_an_observation_has_its_turns_files_and_outcomes(drawers):
    (edit,) = observations_of(EDIT, drawers)
    assert edit["work"]["files_changed"] == ["tax.py"]
    assert edit["work"]["commands"] == [{"command": FAILING_COMMAND, "passed": False}]
    assert "FAILED (errors=1)" in edit["text"]
    (check,) = observations_of(COMPACT, drawers)
    assert check["work"]["files_changed"] == ["ok.txt"]
    assert check["work"]["commands"] == [{"command": PASSING_COMMAND, "passed": True}]


def test_a_search_of_the_palace_is_not_recorded_as_work(drawers):
    assert observations_of(SEARCH, drawers) == []


def test_a_subagents_reply_is_stored_once_and_its_task_is_not_the_users(played, drawers):
    assert len(played.host.requests[SUBAGENT.prompt]) == len(SUBAGENT.steps)
    texts = "\n\n".join(exchange["text"] for exchange in of_kind("exchange", drawers))
    assert texts.count(SUBAGENT.reply) == 1
    assert f"User: {SUBAGENT.prompt}" not in texts
    assert len(observations_of(DELEGATE, drawers)) == 1


def test_mining_the_transcripts_adds_nothing_and_understands_every_line(played):
    assert played.mining["filed"] + played.mining["unchanged"] >= 2
    assert played.mining["ignored"] == {}
    assert {one["id"]: one["text"] for one in played.mined} == {
        one["id"]: one["text"] for one in played.captured
    }


def test_health_shows_the_capture(played):
    assert list(played.health["last_captures"]) == [played.host.name]
    # On a busy machine a hook may reach its deadline. It then spools its event, and loses nothing.
    faults = played.health["faults"]
    assert [fault for fault in faults if "at its deadline" not in fault["cause"]] == []
    problems = {problem["check"] for problem in played.health["status"]["problems"]}
    assert problems <= ({"failures"} if faults else set())
