import re
import time
from datetime import UTC, datetime, timedelta, timezone

import pytest

from palacelog.errors import LedgerError
from palacelog.ledger.drafts.base import Draft
from palacelog.ledger.store import Operation
from palacelog.ledger.verify import verify_ledger
from tests.ledger.samples import add, chat, file, note, sql, start, types


def test_text_comes_back_word_for_word(ledger):
    text = '  Đà Nẵng 你好 👩‍💻\r\n\t"quoted" \\ \0 \u2028 '
    (event,) = add(ledger, note(text))
    assert event.payload.text == text


def test_a_lone_surrogate_is_replaced_and_the_rest_is_kept(ledger):
    (event,) = add(ledger, note("half \ud83d an emoji"))
    assert event.payload.text == "half \ufffd an emoji"


@pytest.mark.parametrize("draft", [note(" \n"), file(), chat(), chat(" ", "")])
def test_a_draft_without_words_adds_nothing(ledger, draft):
    assert add(ledger, draft) == []
    assert verify_ledger(ledger.layout.ledger) == []


def test_each_header_names_the_one_before_it(ledger):
    events = add(ledger, note("one"), note("two")) + add(ledger, note("three"))
    headers = [event.header for event in events]
    assert [header.sequence for header in headers] == [1, 2, 3]
    assert [header.previous_hash for header in headers] == [
        bytes(32),
        *(header.hash() for header in headers[:-1]),
    ]


def test_only_the_last_event_of_a_draft_closes_a_unit(ledger):
    events = add(ledger, file("apple", "pear"), note("plum"))
    assert types(events) == ["chunk.mined", "chunk.mined", "file.mined", "note.saved"]
    assert [event.header.closes for event in events] == [0, 0, 1, 1]


def test_an_event_tells_when_it_happened_from_when_it_was_recorded(ledger):
    before = datetime.now(UTC)
    modified = datetime(2024, 5, 1, 8, tzinfo=timezone(timedelta(hours=9)))
    header = add(ledger, file("apple", modified=modified))[0].header
    assert header.happened_at == "2024-05-01T08:00:00+09:00"
    assert datetime.fromisoformat(header.recorded_at) >= before


def test_what_is_said_later_wins_though_the_computers_clock_went_back(ledger, monkeypatch):
    first = add(ledger, file("apple"))[-1]
    monkeypatch.setattr(time, "time_ns", lambda: 0)
    second = add(ledger, file("pear"))[-1]
    assert second.header.stamp > first.header.stamp
    assert ledger.live(type(second.payload), second.payload.id) == second.payload


def test_equal_payloads_have_unequal_hashes(ledger):
    first, _, again = (add(ledger, file(word))[-1] for word in ("apple", "pear", "apple"))
    assert first.payload == again.payload
    assert first.header.payload_hash != again.header.payload_hash


def test_free_text_is_in_the_payloads_alone(ledger):
    add(ledger, note("quince", "quince"), file("quince", path="quince"), chat(*["quince"] * 2))
    for table in ("events", "keys", "heads"):
        assert "quince" not in repr(sql(ledger.layout.ledger, f"SELECT * FROM {table}"))


def test_a_commit_waits_for_the_disk(ledger):
    with ledger.connection() as connection:
        assert connection.execute("PRAGMA journal_mode").fetchone() == ("wal",)
        assert connection.execute("PRAGMA synchronous").fetchone() == (2,)  # FULL


class Failing(Draft, frozen=True):
    def entries(self, live):
        raise KeyboardInterrupt


def test_an_interrupted_append_leaves_nothing_and_the_next_one_works(ledger):
    with pytest.raises(KeyboardInterrupt):
        add(ledger, note("one"), Failing())
    assert ledger.head() == 0
    assert len(add(ledger, note("one"))) == 1
    assert verify_ledger(ledger.layout.ledger) == []


def test_a_full_disk_is_one_line_and_leaves_the_ledger_whole(ledger):
    add(ledger, note("kept"))
    with ledger.connection() as connection:
        connection.execute("PRAGMA max_page_count = 1")  # SQLite takes this as "no more pages".
    with pytest.raises(
        LedgerError, match=f"^{re.escape(str(ledger.layout.ledger))} .*: the disk is full$"
    ):
        add(ledger, note("small"), note("large " * 20_000))
    assert ledger.head() == 1
    assert verify_ledger(ledger.layout.ledger) == []


def test_a_receipt_tells_what_became_of_each_draft(ledger):
    add(ledger, file("apple", "pear"))
    drafts = [file("apple", "plum"), note("fig <private>x</private>")]
    edited, saved = ledger.append(Operation.begin("mine"), drafts)
    assert [outcome for _, outcome in edited.outcomes] == ["unchanged", "new", "changed"]
    assert (edited.events, edited.removed) == (2, {})
    assert (saved.events, saved.removed) == (1, {"private": 1})


def test_appending_loads_no_heavy_library(ledger):
    code = """
Ledger(layout).append(Operation.begin("save"), [note("password = 'hunter2hunter2'"), chat("hi")])
print(*sys.modules)
"""
    loaded = set(start(code, ledger.layout).communicate()[0].split())
    assert ledger.head() == 3
    assert not loaded & {"alembic", "chromadb", "numpy", "rich", "sqlalchemy", "typer"}
