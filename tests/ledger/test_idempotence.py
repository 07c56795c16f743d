from contextlib import closing

import pytest

from palacelog.layout import Layout
from palacelog.ledger.drafts.base import Filing, Statement
from palacelog.ledger.events import EmbedderChosen, FileMined, MessageMined
from palacelog.ledger.store import Ledger
from tests.ledger.samples import MORNING, add, chat, file, note, types


def embedder(identity, name="model"):
    return Statement(payload=EmbedderChosen(id="machine", name=name, identity=identity))


EACH_KIND = pytest.mark.parametrize(
    "draft",
    [
        note("apple"),
        file("apple", "pear"),
        file("apple", "apple"),
        chat("why?", "because"),
        chat("yes", "yes", "yes", ids=False, session=None),
        embedder("a"),
    ],
    ids=["note", "file", "repetitive file", "chat", "chat without ids", "statement"],
)


@EACH_KIND
def test_appending_twice_adds_nothing(ledger, draft):
    first = add(ledger, draft, draft)
    assert len({event.payload.key for event in first}) == len(first) > 0
    assert add(ledger, draft) == []


@EACH_KIND
def test_two_palaces_give_one_source_the_same_ids(ledger, draft, tmp_path):
    with closing(Ledger(Layout(tmp_path / "other"))) as other:
        add(other, note("something else first"))
        there = [event.payload.id for event in add(other, draft)]
    assert [event.payload.id for event in add(ledger, draft)] == there


def test_a_file_that_was_only_touched_adds_nothing(ledger):
    add(ledger, file("apple"))
    assert add(ledger, file("apple", modified=MORNING.replace(year=2027))) == []


def test_an_edit_costs_only_the_changed_chunk(ledger):
    old = add(ledger, file("apple", "pear", "plum"))[-1].payload
    chunk, new = (event.payload for event in add(ledger, file("apple", "fig", "plum")))
    assert chunk.text.startswith("fig")
    assert new.chunks == (old.chunks[0], (chunk.id, 3, 3), old.chunks[2])


def test_a_file_that_goes_from_a_to_b_to_a_is_filed_again(ledger):
    a = add(ledger, file("apple"))[-1].payload
    add(ledger, file("pear"))
    assert [event.payload for event in add(ledger, file("apple"))] == [a]
    assert ledger.live(FileMined, a.id) == a
    assert add(ledger, file("apple")) == []


def test_a_choice_that_goes_from_a_to_b_to_a_is_recorded_again(ledger):
    assert [len(add(ledger, embedder(identity))) for identity in "abaa"] == [1, 1, 1, 0]
    assert ledger.live(EmbedderChosen, "machine").identity == "a"


def test_a_message_that_goes_from_a_to_b_to_a_is_filed_again(ledger):
    events = [add(ledger, chat("when?", hour))[-1] for hour in ("14:00", "16:00", "14:00")]
    assert [event.payload.text for event in events] == ["14:00", "16:00", "14:00"]
    assert len({event.payload.id for event in events}) == 1


def test_an_emptied_file_lists_no_chunks(ledger):
    add(ledger, file("apple"))
    (emptied,) = add(ledger, file())
    assert emptied.payload.chunks == ()


def test_a_newer_export_under_another_name_adds_only_its_new_turn(ledger):
    add(ledger, chat("why?", "because"))
    events = add(ledger, chat("why?", "because", "thanks", source="export-2.jsonl"))
    assert [event.payload.text for event in events] == ["thanks"]


def test_two_exports_that_disagree_do_not_replace_each_other_for_ever(ledger):
    old = chat("why?", "bec", source="old.jsonl", title="New chat")
    new = chat("why?", "because", source="new.jsonl", title="Reasons")
    add(ledger, old, new)
    assert add(ledger, old, new) == []
    assert {message.text for message in ledger.all_live(MessageMined)} == {"why?", "because"}


@pytest.mark.parametrize(("global_ids", "messages"), [(True, 3), (False, 5)])
def test_a_resumed_session_repeats_no_message_whose_id_is_global(ledger, global_ids, messages):
    add(ledger, chat("why?", "because", global_ids=global_ids))
    add(ledger, chat("why?", "because", "go on", session="s2", global_ids=global_ids))
    assert len(ledger.all_live(MessageMined)) == messages


def test_another_spelling_of_the_wing_changes_nothing(ledger):
    def drafts(wing):
        filing = Filing(default_wing="x", wing=wing)
        return note("apple", wing), file("pear", filing=filing), chat("hi", filing=filing)

    add(ledger, *drafts("My App"))
    assert add(ledger, *drafts("my_app")) == []


def test_another_wing_moves_a_source_without_filing_its_text_again(ledger):
    add(ledger, file("apple"), chat("why?", "because"))
    filing = Filing(default_wing="orchard", wing="cellar")
    moved = add(ledger, file("apple", filing=filing), chat("why?", "because", filing=filing))
    assert types(moved) == ["file.mined", "conversation.mined"]
    assert {event.payload.wing for event in moved} == {"cellar"}


def test_a_stated_place_outlasts_a_mine_that_states_none(ledger):
    filing = Filing(default_wing="orchard", wing="cellar", room="cider")
    add(ledger, file("apple", filing=filing))
    edited = add(ledger, file("pear"))[-1].payload
    assert (edited.wing, edited.room) == ("cellar", "cider")


def test_the_same_words_saved_in_two_places_are_two_notes(ledger):
    drafts = note("apple"), note("apple", "cellar"), note("apple", room="cider")
    assert len({event.payload.id for event in add(ledger, *drafts)}) == 3
    assert add(ledger, *reversed(drafts)) == []


def test_a_note_keeps_its_hall_until_another_is_stated(ledger):
    (first,) = add(ledger, note("apple", hall="hall_facts"))
    assert add(ledger, note("apple")) == []
    (moved,) = add(ledger, note("apple", hall="hall_advice"))
    assert (moved.payload.id, moved.payload.hall) == (first.payload.id, "hall_advice")
