"""Changes by someone who puts the triggers back, and what a failed check does to appends."""

import pytest

from palacelog.errors import LedgerError
from palacelog.ledger.drafts.base import Entry, Verbatim
from palacelog.ledger.events import PurgeDone
from palacelog.ledger.store import Ledger
from palacelog.ledger.verify import verify_ledger
from tests.backup.support import alter
from tests.ledger.samples import add, file, note, sql

PURGED, PURGE, LAST = 4, 5, 6


@pytest.fixture
def path(ledger):
    add(ledger, file("apple", "pear"))
    (secret,) = add(ledger, note("plum"))
    listed = ((secret.header.origin, secret.header.sequence),)
    add(ledger, Verbatim.of([Entry(PurgeDone(id="p", events=listed))]))
    add(ledger, note("fig"))
    assert (secret.number, ledger.head()) == (PURGED, LAST)
    return ledger.layout.ledger


def test_a_payload_that_a_purge_lists_is_accepted(path):
    assert sql(path, "SELECT number FROM payloads WHERE state = 'purged'") == [(PURGED,)]
    alter(path, "")
    assert verify_ledger(path) == []


def test_no_column_of_any_row_can_change_unseen(path, tmp_path):
    others = {
        "integer": ["{} + 100", "{} - 1"],
        "text": ["{} || '0'", "CAST({} AS BLOB)"],
        "blob": ["randomblob(length({}))", "lower(hex({}))"],
        "null": ["'text'", "x'00'"],
    }
    changes = [
        f"UPDATE OR REPLACE {table} SET {column} = {other.format(column)} WHERE number = {number}"
        for table in ("events", "payloads", "keys")
        for _, column, *_ in sql(path, f"PRAGMA table_info({table})")
        for number, kind in sql(path, f"SELECT number, typeof({column}) FROM {table}")
        if number in (1, PURGED, PURGE, LAST)
        for other in others[kind]
    ]
    assert len(changes) > 150
    sql(path, "VACUUM INTO ?", str(tmp_path / "sound.db"))
    sound, copy, unseen = (tmp_path / "sound.db").read_bytes(), tmp_path / "copy.db", []
    for change in changes:
        copy.write_bytes(sound)
        alter(copy, change)
        if not verify_ledger(copy):
            unseen.append(change)
    assert unseen == []


@pytest.mark.parametrize("state", ["purged", "withheld"])
def test_an_erasure_that_no_purge_lists_is_reported(path, state):
    alter(
        path,
        f"UPDATE payloads SET state = '{state}', salt = NULL, body = NULL WHERE number = {LAST};"
        f"DELETE FROM keys WHERE number = {LAST}",
    )
    assert verify_ledger(path) == [f"event {LAST}: its payload is missing"]


def test_a_purged_payload_that_was_put_back_is_reported(path):
    alter(path, "UPDATE payloads SET state = 'present', salt = x'00', body = '{}' WHERE number = 4")
    assert verify_ledger(path) == [f"event {PURGED}: a purge lists it, but it is not erased"]


@pytest.mark.parametrize("number", [PURGED, LAST])
def test_an_extra_key_is_reported(path, number):
    sql(path, "INSERT INTO keys VALUES ('note:other', ?, x'00')", number)
    assert verify_ledger(path) == [f"event {number}: the key table has a row too many for it"]


def test_broken_text_names_its_event_and_is_not_quoted(path):
    alter(path, "UPDATE payloads SET body = body || CAST(x'ff' AS TEXT) WHERE number = 2")
    assert verify_ledger(path) == ["event 2: its payload is missing"]


def test_every_trigger_has_to_be_there_as_it_was_made(path):
    triggers = sql(path, "SELECT name, sql FROM sqlite_master WHERE type = 'trigger'")
    assert triggers
    for name, made in triggers:
        for replacement in ("", made.replace("RAISE(ABORT,", "coalesce(1,")):
            sql(path, f"DROP TRIGGER IF EXISTS {name}")
            sql(path, replacement)
            assert verify_ledger(path) == [f"the trigger {name} is missing or changed"]
        sql(path, f"DROP TRIGGER {name}")
        sql(path, made)
    sql(path, "CREATE TRIGGER other AFTER INSERT ON keys BEGIN SELECT 1; END")
    assert verify_ledger(path) == ["the trigger other does not belong in a ledger"]


def test_a_ledger_that_failed_takes_no_events_until_it_passes(path, ledger):
    alter(path, "UPDATE events SET action = 'other' WHERE number = 2")
    assert verify_ledger(path)
    other = Ledger(ledger.layout)
    for opened in (ledger, other):
        with pytest.raises(LedgerError, match=r"is damaged.*palacelog recover"):
            add(opened, note("quince"))
    other.close()
    assert ledger.head() == LAST
    alter(path, "UPDATE events SET action = 'test' WHERE number = 2")
    assert verify_ledger(path) == []
    assert len(add(ledger, note("quince"))) == 1
