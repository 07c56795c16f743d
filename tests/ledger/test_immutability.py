import sqlite3

import pytest

from palacelog.ledger.events import Header
from palacelog.ledger.queries import HEADER_COLUMNS
from tests.ledger.samples import add, note, sql

ERASE = "UPDATE payloads SET state = 'purged', salt = NULL, body = NULL"


@pytest.mark.parametrize(
    "statement",
    [
        *(f"UPDATE events SET {column} = 7" for column in ("number", *Header._fields, "hash")),
        "DELETE FROM events",
        "DELETE FROM events WHERE number = 1",
        "REPLACE INTO events SELECT * FROM events",
        f"REPLACE INTO events SELECT 2, {HEADER_COLUMNS}, hash FROM events",
        "DELETE FROM payloads",
        "UPDATE payloads SET body = '{}'",
        "REPLACE INTO payloads SELECT number, state, salt, '{}' FROM payloads",
        "UPDATE payloads SET state = 'withheld', salt = NULL, body = NULL",
        f"{ERASE}, number = 2",
    ],
)
def test_sqlite_itself_refuses_to_rewrite_history(ledger, statement):
    events = add(ledger, note("apple"))
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        sql(ledger.layout.ledger, statement)
    assert ledger.events(0, 9) == events


def test_a_payload_can_be_erased_and_its_header_stays(ledger):
    (event,) = add(ledger, note("apple"))
    sql(ledger.layout.ledger, ERASE)
    assert ledger.events(0, 1) == [event._replace(payload=None)]


def test_an_erasure_cannot_leave_the_text_behind(ledger):
    add(ledger, note("apple"))
    with pytest.raises(sqlite3.IntegrityError, match="CHECK"):
        sql(ledger.layout.ledger, "UPDATE payloads SET state = 'purged'")


def test_an_erased_payload_cannot_come_back(ledger):
    add(ledger, note("apple"))
    (kept,) = sql(ledger.layout.ledger, "SELECT salt, body FROM payloads")
    sql(ledger.layout.ledger, ERASE)
    for statement in (
        "UPDATE payloads SET state = 'present', salt = ?, body = ?",
        "REPLACE INTO payloads VALUES (1, 'present', ?, ?)",
    ):
        with pytest.raises(sqlite3.IntegrityError, match="append-only"):
            sql(ledger.layout.ledger, statement, *kept)
