from datetime import UTC, datetime, timedelta, timezone

import pytest

from palacelog.errors import LedgerError
from palacelog.ledger.events import FileMined, NoteSaved
from palacelog.ledger.queries import operations
from palacelog.ledger.store import Operation
from tests.ledger.samples import add, chat, file, note, tamper


def test_a_new_ledger_is_empty(ledger):
    assert (ledger.head(), ledger.hash_at(1), ledger.number_at(datetime.now(UTC))) == (0, "", 0)
    assert ledger.units(0, about=10) == []
    assert ledger.live(NoteSaved, "nothing") is None


@pytest.mark.parametrize("about", [1, 2, 4, 5, 100])
def test_a_replay_sees_the_same_whole_units_at_any_batch_size(ledger, about):
    events = add(ledger, file("apple", "pear"), note("plum"), chat("a", "b", "c"), note("fig"))
    units, after = [], 0
    while batch := ledger.units(after, about=about):
        units += batch
        after = batch[-1][-1].number
    assert units == [events[:3], events[3:4], events[4:8], events[8:]]


def test_a_batch_ends_with_the_unit_that_fills_it(ledger):
    add(ledger, note("plum"), file("apple", "pear"), note("fig"))
    assert [len(unit) for unit in ledger.units(0, about=2)] == [1, 3]


def test_events_are_fetched_by_number(ledger):
    first, _, third = add(ledger, note("one"), note("two"), note("three"))
    assert ledger.numbered([3, 1, 99]) == {1: first, 3: third}
    assert ledger.hash_at(3).lower() == third.header.hash().hex()


def test_all_live_gives_the_last_value_of_each_key_of_one_kind(ledger):
    add(ledger, file("apple"), note("fig"))
    last = [add(ledger, draft)[-1].payload for draft in (file("pear"), file("a", path="b.md"))]
    assert set(ledger.all_live(FileMined)) == set(last)


def test_a_time_in_any_zone_finds_the_last_event_recorded_by_then(ledger):
    (event,) = add(ledger, note("one"))
    recorded = datetime.fromisoformat(event.header.recorded_at)
    abroad = recorded.astimezone(timezone(timedelta(hours=-11)))
    assert ledger.number_at(abroad) == 1
    assert ledger.number_at(abroad - timedelta(microseconds=1)) == 0


def test_operations_that_interleave_are_each_listed_once_with_the_last_to_end_first(ledger):
    mine, save = Operation.begin("mine"), Operation.begin("save")
    ledger.append(mine, [file("apple")])
    ledger.append(save, [note("fig")])
    ledger.append(mine, [file("pear", path="b.md")])
    with ledger.connection() as connection:
        listed = [(op.id, op.action, op.first, op.last, op.types) for op in operations(connection)]
    assert listed == [
        (mine.id, "mine", 1, 5, {"chunk.mined": 2, "file.mined": 2}),
        (save.id, "save", 3, 3, {"note.saved": 1}),
    ]


def test_a_changed_payload_is_never_served(ledger):
    add(ledger, note("deploy at 14:00"))
    tamper(ledger.layout.ledger, "UPDATE payloads SET body = replace(body, '14:00', '16:00')")
    with pytest.raises(LedgerError, match=r"event 1 .*palacelog verify"):
        ledger.events(0, 1)
