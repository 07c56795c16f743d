"""Forgotten and replaced words stay out of sight, and undo brings them back."""

import json
import textwrap
from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from palacelog import Palace, PalaceError
from palacelog.ledger.store import Ledger
from tests.support import lines, prose, texts, write

WORDS = "The quokka budget is hidden in the second drawer of the desk."


def is_shown(palace):
    shown = [palace.drawers(), *(palace.start_up(wing).text for wing in palace.wings())]
    return b"quokka" in msgspec.json.encode(shown).lower() or any(
        hit.matches for hit in palace.search("quokka")
    )


@pytest.mark.parametrize("change", ["forget", "edit"])
def test_what_derives_from_an_exchange_follows_it(palace, session, change):
    session.prompt("Fix the quokka damper, the quokka valve and the quokka pump")
    session.tool("Bash", {"command": "make all"}, "ok")
    session.reply("\n\n".join(["Fixed the quokka damper for good.", *map(prose, range(8))]))
    session.fire("PreCompact")
    first, *others = (drawer for drawer in palace.drawers() if drawer.kind == "exchange")
    before = palace.verify().digest

    palace.forget(first.id) if change == "forget" else palace.edit(first.id, "Fix the damper")

    assert not is_shown(palace)
    assert others and set(texts(others)) <= set(texts(palace.drawers()))
    assert ("make all" in "".join(texts(palace.drawers()))) == (change == "edit")
    palace.undo()
    assert palace.verify().digest == before


def test_a_title_goes_with_the_exchange_that_it_names(palace, tmp_path):
    said = [("human", WORDS), ("assistant", "Noted."), ("human", "Lunch?"), ("assistant", "Yes.")]
    messages = [{"sender": sender, "text": text} for sender, text in said]
    chat = {"uuid": "c", "name": "Quokka budget", "chat_messages": messages}
    palace.mine(write(tmp_path, {"conversations.json": json.dumps([chat])}), "convos")

    palace.forget(palace.drawers()[0].id)

    assert (is_shown(palace), len(palace.drawers())) == (False, 1)
    assert palace.verify().problems == []


@pytest.mark.parametrize("unheard", ["assistant", "user"])
def test_heard_words_stay_hidden_when_the_transcript_moves_them(palace, session, unheard):
    session.prompt("Where is it?")
    for seed in range(4):
        session.write(unheard, {"type": "text", "text": prose(seed, 150)})
    session.reply(WORDS)
    palace.forget(palace.drawers()[0].id)
    session.fire("PreCompact")
    assert not is_shown(palace)


def test_a_forgotten_session_hides_its_past_under_any_ids_but_not_its_future(palace, tmp_path):
    def export(*said):
        times = ((text, datetime.now(UTC) + timedelta(days=days)) for text, days in said)
        records = [{"session": "s", "text": text, "time": at.isoformat()} for text, at in times]
        palace.mine(write(tmp_path, {"a.jsonl": lines(records)}), "convos")

    export((WORDS, -2))
    palace.forget(session="s")
    operation = palace.log()[0].operation
    export(("An earlier quokka", -3), (WORDS, -2), ("Afterwards", 1))

    assert texts(palace.drawers()) == ["User: Afterwards"]
    assert palace.verify().problems == []
    palace.undo(operation)
    assert "An earlier quokka" in "".join(texts(palace.drawers()))


@pytest.mark.parametrize(
    ("name", "middle"),
    [
        ("a.md", f"A new line.\n{WORDS}\n{prose(2, 130)}"),
        ("a.md", WORDS),
        ("a.md", textwrap.fill(f"{WORDS} {prose(2, 130)}", 30)),
        ("b.md", f"{WORDS}\n{prose(2, 130)}"),
    ],
    ids=["added", "removed", "wrapped", "renamed"],
)
def test_a_forgotten_paragraph_stays_hidden_in_a_changed_file(palace, tmp_path, name, middle):
    def mine(name, middle):
        palace.mine(write(tmp_path, {name: f"{prose(1, 160)}\n\n{middle}\n\n{prose(3, 160)}"}))

    mine("a.md", f"{WORDS}\n{prose(2, 130)}")
    palace.forget(palace.drawers()[1].id)
    operation = palace.log()[0].operation
    (tmp_path / "a.md").unlink()
    mine(name, middle)

    assert not is_shown(palace)
    assert {prose(1, 160), prose(3, 160)} & set(texts(palace.drawers()))
    palace.undo(operation)
    assert any("quokka" in drawer.text for drawer in palace.drawers() if drawer.source == name)


@pytest.fixture
def overtake(palace, monkeypatch):
    """Have another process make a change just before the next append."""

    def arrange(change):
        append = Ledger.append

        def late(*arguments):
            monkeypatch.setattr(Ledger, "append", append)
            with Palace(palace.path) as other:
                change(other)
            return append(*arguments)

        monkeypatch.setattr(Ledger, "append", late)

    return arrange


def test_two_moves_at_once_both_take_effect(palace, overtake):
    id = palace.save("Pear cider").id
    overtake(lambda other: other.move(id, hall="advice"))
    (moved,) = palace.move(id, room="drinks")
    assert (moved.room, moved.hall) == ("drinks", "hall_advice")


def test_a_plan_is_checked_in_the_transaction_that_applies_it(palace, overtake):
    id = palace.save("Pear cider").id
    palace.move(id, room="drinks")
    plan = palace.undo(dry_run=True).plan
    overtake(lambda other: other.move(id, room="cellar"))
    with pytest.raises(PalaceError, match="preview it again"):
        palace.undo(plan=plan)
    assert palace.drawer(id).room == "cellar"
