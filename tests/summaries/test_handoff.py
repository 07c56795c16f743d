import json
from datetime import UTC, datetime

import pytest

from palacelog import NotFoundError, Palace, PalaceError, UsageError
from palacelog.hooks.run import run
from tests.hook_support import Session
from tests.support import bytes_of, repository

GIVEN = {
    "decisions": ["Keep prices as integers, since floats drift"],
    "quotes": ["never round twice"],
    "changes": ["prices.py stores cents"],
    "open_steps": ["Convert the quokka invoices"],
}


class LiveSession(Session):
    def now(self):
        return datetime.now(UTC).isoformat()

    def stop(self, text="Done.", *, is_continued=False):
        self.write("assistant", {"type": "text", "text": text})
        return self.fire("Stop", last_assistant_message=text, stop_hook_active=is_continued)


@pytest.fixture
def project(tmp_path):
    return repository(tmp_path / "orchard", {"prices.py": "APPLE = 3\n"})


@pytest.fixture
def begin(configure, tmp_path, project):
    """Opens the palace inside the project, where a session has begun."""
    palaces = []

    def begin(**settings):
        configure(**settings)
        palaces.append(Palace(inside=project))
        palaces[-1].resume()
        session = LiveSession(tmp_path, cwd=project)
        session.turn("Store the zebrafish prices in cents", "They are in cents.", "prices.py")
        session.prompt("Now the invoices")
        return palaces[-1], session

    yield begin
    for palace in palaces:
        palace.close()


def handoffs(palace):
    return [one for one in palace.drawers() if one.label == "handoff"]


def first_turn(palace):
    return next(o for o in palace.drawers() if o.kind == "exchange" and "zebrafish" in o.text)


def test_a_handoff_joins_the_session_at_work_and_is_found_as_model_written(begin, tmp_path):
    palace, _ = begin()
    LiveSession(tmp_path, "idle", tmp_path / "orchard").turn("Hello there", "Hello.")
    LiveSession(tmp_path, "elsewhere").prompt("Prune the trees")
    saved = palace.handoff("Whole cents", **GIVEN)

    (hit, *_) = palace.search("quokka invoices")
    assert (hit.id, hit.session, hit.wing, hit.model_written) == (saved.id, "s1", "orchard", True)
    assert hit.text.startswith("Handoff (model-written): Whole cents\n")
    assert all(items[0] in hit.text for items in GIVEN.values())
    assert not palace.handoff("Whole cents", **GIVEN).new
    assert palace.verify().ok


def test_the_next_session_is_told_its_open_steps(begin, tmp_path):
    palace, session = begin()
    session.stop("The invoices are next.")
    saved = palace.handoff("Whole cents", **GIVEN, session="s1")
    told = LiveSession(tmp_path, "s2", tmp_path / "orchard").fire("SessionStart", source="startup")
    context = told["hookSpecificOutput"]["additionalContext"]
    (line,) = (line for line in context.splitlines() if "Convert the quokka invoices" in line)
    assert "model-written" in line
    assert saved.id[:8] in line


def test_the_answer_to_the_request_does_not_become_the_turns_reply(begin):
    palace, session = begin(ask_for_handoff=True, checkpoint_messages=1)
    assert session.stop("The invoices are in cents.")
    session.stop("palacelog handoff: saved.", is_continued=True)
    palace.mine(session.transcript, mode="convos")
    assert any(one.text.endswith("The invoices are in cents.") for one in palace.drawers())
    assert b"handoff: saved" not in bytes_of(palace.path)


def test_without_a_session_it_is_filed_in_the_callers_project(project):
    with Palace(inside=project) as palace:
        palace.handoff("Whole cents", open_steps="Convert the invoices")
        (handoff,) = handoffs(palace)
    assert (handoff.session, handoff.wing) == (None, "orchard")


def test_it_passes_the_filter_and_makes_no_rule(begin):
    palace, _ = begin()
    saved = palace.handoff("Cents <private>wombat</private>", quotes="Always use tabs from now on.")
    assert saved.removed
    assert b"wombat" not in bytes_of(palace.path)
    assert not [rule for rule in palace.rules(all=True) if "tabs" in rule.text]


@pytest.mark.parametrize("given", [{"topic": " "}, {"topic": "x" * 20_001}, {"topic": 3}])
def test_bad_input_is_refused(begin, given):
    with pytest.raises(UsageError):
        begin()[0].handoff(**given)


def test_it_follows_its_turns_when_they_are_mined_forgotten_or_purged(begin):
    palace, session = begin()
    saved = palace.handoff("Whole cents", **GIVEN)
    session.stop()
    palace.mine(session.transcript, mode="convos")
    assert handoffs(palace)

    palace.forget([first_turn(palace).id])
    assert not handoffs(palace)
    with pytest.raises(NotFoundError, match="withdrawn"):
        palace.drawer(saved.id)
    with pytest.raises(PalaceError, match="forgotten or edited"):
        palace.handoff("Again", session="s1")
    palace.undo()
    assert handoffs(palace)

    palace.purge(match="zebrafish")
    assert b"quokka" not in bytes_of(palace.path)
    with pytest.raises(PalaceError, match="purged"):
        palace.handoff("Again", session="s1")
    assert palace.verify().ok


def test_a_handoff_can_be_purged_by_itself(begin):
    palace, _ = begin()
    palace.purge([palace.handoff("Whole cents", **GIVEN).id])
    assert b"quokka" not in bytes_of(palace.path)
    assert first_turn(palace)


def test_a_confidential_projects_handoff_stays_inside(begin, tmp_path):
    palace, _ = begin(confidential_wings=["orchard"])
    assert palace.handoff("Whole cents", **GIVEN).wing == "orchard"
    with Palace(inside=repository(tmp_path / "other", {"a.py": ""})) as outside:
        assert not handoffs(outside)
        with pytest.raises(NotFoundError):
            outside.handoff("Planted", session="s1")


def _pause(palace, session):
    palace.pause()
    session.turn("The code is 4711", "Noted.")
    palace.resume()


UNRECORDED = {
    "a pause": _pause,
    "private text": lambda _, session: session.turn("It is <private>4711</private>", "Noted."),
    "an excluded project": lambda _, session: session.tool("Read", {"file_path": "/vault/a.txt"}),
}


@pytest.mark.parametrize("what", UNRECORDED)
def test_after_what_was_kept_out_none_is_asked_for_or_saved(begin, what):
    settings = {"exclude_projects": ["/vault"], "ask_for_handoff": True, "checkpoint_messages": 1}
    palace, session = begin(**settings)
    UNRECORDED[what](palace, session)
    session.prompt("Back to the prices")
    with pytest.raises(PalaceError, match="could retell"):
        palace.handoff("The code is 4711")
    assert session.stop() == {}


def test_nothing_is_asked_for_by_default(begin):
    _, session = begin(checkpoint_messages=1)
    assert session.stop() == {}


def test_it_is_asked_for_every_so_many_messages(begin):
    _, session = begin(ask_for_handoff=True, checkpoint_messages=6)
    asked = []
    for number in range(6):
        asked.append(bool(session.stop(f"Answer {number}")))
        session.prompt(f"Question {number}")
    assert asked == [False, True, False, False, True, False]


@pytest.mark.parametrize("is_continued", [True, False])
def test_it_is_asked_for_once_even_if_the_host_does_not_tell(begin, is_continued):
    palace, session = begin(ask_for_handoff=True, checkpoint_messages=1)
    answer = session.stop()
    assert answer["decision"] == "block"
    assert 'session "s1"' in answer["reason"]

    session.prompt(answer["reason"])  # As Gemini CLI passes it on.
    palace.handoff("Whole cents")
    assert session.stop("Saved.", is_continued=is_continued) == {}
    assert [one.session for one in handoffs(palace)] == ["s1"]
    assert b"asks for a handoff" not in bytes_of(palace.path)


def test_neither_a_subagent_nor_a_turn_that_another_hook_continued_is_asked(begin):
    _, session = begin(ask_for_handoff=True, checkpoint_messages=1)
    assert session.fire("SubagentStop", last_assistant_message="Found.", agent_type="Plan") == {}
    assert session.stop(is_continued=True) == {}


@pytest.mark.parametrize(("host", "event"), [("codex", "Stop"), ("gemini-cli", "AfterAgent")])
def test_the_other_hosts_ask_too(begin, project, host, event):
    begin(ask_for_handoff=True, checkpoint_messages=1)
    data = {"session_id": "s2", "cwd": str(project), "prompt_response": "Done."}
    data["last_assistant_message"] = "Done."
    assert json.loads(run([host, event], json.dumps(data).encode()))["decision"] == "block"
