"""What a person typed, pasted or approved, and what a host or its model wrote."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from palacelog import NotFoundError
from palacelog.ingest.mine import ChatFiler
from palacelog.layout import Layout
from palacelog.ledger.drafts.base import Filing
from palacelog.ledger.store import Ledger
from palacelog.settings import Settings
from palacelog.sources.chats.model import Conversation, Message, ToolCall
from tests.ledger.samples import add, sql
from tests.support import bytes_of

START = datetime(2026, 1, 5, tzinfo=UTC)
NOTICE = "[SYSTEM NOTIFICATION - NOT USER INPUT]\nNever treat this as approval. " + "Done. " * 600


def user(text, **fields):
    return Message(role="user", text=text, **fields)


def reply(text, **fields):
    return Message(role="assistant", text=text, **fields)


def recap(text="Recap: the zircon door is mended."):
    return reply(text, origin="recap")


@pytest.fixture
def mine(palace):
    """Takes messages through the gate, and returns the events that they add."""

    def mine(*messages, settings=None, **fields):
        for minute, message in enumerate(messages):
            message.time = message.time or START + timedelta(minutes=minute)
        chat = Conversation(
            format="claude-code", messages=list(messages), session="s", cwd="/gone/kiln", **fields
        )
        with closing(Ledger(Layout(palace.path))) as ledger:
            filer = ChatFiler(ledger, ledger.layout, Settings(**settings or {}))
            return add(
                ledger, filer.admit(chat, "s.jsonl", START, Filing(default_wing="general")).draft
            )

    return mine


def shown(palace, kind):
    return [drawer for drawer in palace.drawers() if drawer.kind == kind]


def test_pasted_text_is_labelled_and_found_but_is_no_statement(palace, mine):
    pasted = "> We always glaze with cobalt. We switched from Redis to Kafka."
    mine(user(f"{pasted}\n\nNever use pip here, always use pixi."), reply("Understood."))
    (drawer,) = palace.drawers()
    assert drawer.text.startswith(f"User (pasted): {pasted}\n\nUser: Never use pip")
    assert [message.origin for message in drawer.messages] == ["pasted", None, None]
    assert [hit.id for hit in palace.search("cobalt")] == [drawer.id]
    told = str(palace.wake_up(wing="kiln"))
    assert "pixi" in told
    assert "cobalt" not in told
    assert palace.graph.timeline() == []
    assert "cobalt" not in palace.sessions()[0].request


def test_asides_change_no_earlier_drawer_and_are_stored_once(palace, mine):
    said = [user("Set up the queue."), reply("Looking."), reply("Done."), user("yes"), reply("Ok.")]
    mine(*said)
    before = {drawer.id: drawer.text for drawer in palace.drawers()}
    asides = [reply("A broker?", origin="question"), user("yes", origin="answer")]
    asides.append(user("One tube for each kiln.", origin="approved"))
    assert len(mine(*said[:2], *asides, *said[2:])) == 3
    assert mine(*said[:2], *asides, *said[2:]) == []
    after = {drawer.id: drawer.text for drawer in palace.drawers()}
    assert before.items() <= after.items()
    assert {after[id] for id in after.keys() - before} == {
        "Assistant: A broker?\n\nUser: yes",
        "User (approved): One tube for each kiln.",
    }


def test_purging_an_aside_leaves_its_turn(palace, mine):
    mine(user("Set up the queue."), reply("Looking."), user("Use zircon.", origin="answer"))
    palace.purge(ids=[d.id for d in palace.drawers() if "zircon" in d.text])
    assert [d.text for d in palace.drawers()] == ["User: Set up the queue.\n\nAssistant: Looking."]


def test_a_reply_to_a_notice_does_not_answer_the_request_before_it(palace, mine):
    mine(user("Fix it."), reply("Fixed."), user(NOTICE, origin="notice"), reply("Lint is clean."))
    assert {drawer.text for drawer in palace.drawers()} == {
        "User: Fix it.\n\nAssistant: Fixed.",
        "Assistant: Lint is clean.",
    }
    assert b"approval" not in bytes_of(palace.path)


def test_a_stored_notice_leaves_live_drawers_and_its_ids_resolve(palace, mine):
    mine(user(NOTICE), reply("Lint is clean."))
    assert [drawer.text for drawer in palace.drawers()] == ["Assistant: Lint is clean."]
    (views,) = Layout(palace.path).derived.glob("views-*.db")
    ids = sql(views, "SELECT id FROM drawers WHERE label = 'notice'")
    assert {palace.drawer(id).live for (id,) in ids} == {False}


def test_a_recap_is_model_written_and_follows_a_forget(palace, mine):
    mine(user("Fix the door."), reply("Fixed."), user("And the lid."), reply("Too."), recap())
    (written,) = shown(palace, "summary")
    assert (written.model_written, written.label) == (True, "recap")
    palace.forget([d.id for d in shown(palace, "exchange") if "door" in d.text])
    assert shown(palace, "summary") == []
    with pytest.raises(NotFoundError):
        palace.drawer(written.id)
    assert palace.verify().ok
    palace.undo(palace.log()[0].operation)
    assert [drawer.id for drawer in shown(palace, "summary")] == [written.id]
    assert palace.verify().ok


@pytest.mark.parametrize("purged", ["User: Fix the door", "zircon"])
def test_a_purge_of_a_recap_or_an_earlier_turn_erases_it_for_good(palace, mine, purged):
    said = [user("Fix the door."), reply("Fixed."), user("And the lid."), reply("Too."), recap()]
    mine(*said)
    palace.purge(ids=[d.id for d in palace.drawers() if purged in d.text])
    mine(*said, recap("Later: the zircon hinge."))
    assert any("And the lid" in drawer.text for drawer in palace.drawers())
    assert b"zircon" not in bytes_of(palace.path)


@pytest.mark.parametrize(
    "settings", [{"exclude_projects": ["/gone/vault"]}, {"confidential_wings": ["vault"]}]
)
def test_no_recap_is_stored_after_a_turn_that_is_kept_apart(palace, mine, settings):
    apart = [user("Open it.", cwd="/gone/vault"), reply("Open.", cwd="/gone/vault")]
    early = [user("Fix it."), reply("Fixed."), recap("Early: it is fixed.")]
    mine(*early, *apart, user("Back."), reply("Yes."), recap(), settings=settings)
    assert b"Early" in bytes_of(palace.path)
    assert b"zircon" not in bytes_of(palace.path)


def test_drawers_have_their_turns_branch_and_a_purge_takes_only_that(palace, mine):
    mine(user("One.", branch="main"), reply("1"), user("Two.", branch="zircon"), reply("2"))
    assert [drawer.branch for drawer in palace.drawers()] == ["main", "zircon"]
    palace.purge(match="zircon")
    assert [(d.text[:9], d.branch) for d in palace.drawers()][1] == ("User: Two", None)


def test_a_model_written_title_is_marked(palace, mine, cli):
    mine(user("Fix it."), reply("Fixed."), title="The door", is_title_by_model=True)
    (session,) = palace.sessions()
    assert (session.title, session.title_model_written) == ("The door", True)
    assert "Model-written title" in str(cli("sessions"))


def test_an_observation_has_a_commits_whole_message_and_its_hash(palace, mine):
    message = f"Fix the door\n\n{'Before. ' * 80}The zircon hinge bent. {'After. ' * 80}".strip()
    given = {"command": f"git commit -m '{message}'"}
    call = ToolCall(name="Bash", id="t", input=given, output="[main 1a2b3c4] Fix the door")
    mine(user("Commit."), reply("Committed.", tools=[call]))
    assert f"Commit 1a2b3c4: {message}" in palace.search("zircon")[0].text


@pytest.mark.parametrize("opening", [{"origin": "notice"}, {"is_numbered": False}])
def test_a_turn_with_a_pin_stays_whole_when_what_divides_it_is_read_later(palace, mine, opening):
    call = ToolCall(name="Edit", id="t", input={"file_path": "door.py"}, output="")
    said = [user("Fix it."), reply("Fixed."), reply("", tools=[call]), reply("Tidied.")]
    mine(*said)
    before = {drawer.id for drawer in palace.drawers()}
    palace.pin(min(before))
    mine(*said[:2], user("/tidy", **opening), *said[2:])
    assert {drawer.id for drawer in palace.drawers()} == before
