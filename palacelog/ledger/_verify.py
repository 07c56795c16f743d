"""Checking that the ledger is what was written."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

import msgspec

from palacelog.ledger._database import connect
from palacelog.ledger._events import decode_payload
from palacelog.ledger._header import NO_PREVIOUS, Header, hash_payload
from palacelog.ledger._read import HEADER_COLUMNS

_MOST_PROBLEMS = 20


def verify_ledger(path: Path) -> list[str]:
    """Return what is wrong, the first bad event first. Writers are not held up."""
    if not path.exists():  # Connecting would leave an empty file in its place.
        return [f"{path} is missing"]
    try:
        with closing(connect(path)) as connection:
            connection.execute("BEGIN")
            return list(islice(_problems(connection), _MOST_PROBLEMS))
    except sqlite3.DatabaseError as error:
        return [f"SQLite cannot read it: {error}"]


def _problems(connection: sqlite3.Connection) -> Iterator[str]:
    yield from _chain_problems(connection)
    for (finding,) in connection.execute("PRAGMA integrity_check"):
        if finding != "ok":
            yield f"SQLite reports: {finding}"
    for table in ("payloads", "keys"):
        strays = f"SELECT min(number) FROM {table} WHERE number NOT IN (SELECT number FROM events)"
        if (number := connection.execute(strays).fetchone()[0]) is not None:
            yield f"event {number} is in the table {table} but has no header"


def _chain_problems(connection: sqlite3.Connection) -> Iterator[str]:
    tips: dict[str, tuple[int, int, bytes]] = {}
    expected = 1
    for number, hash, salt, body, *fields in connection.execute(
        f"SELECT number, hash, salt, body, {HEADER_COLUMNS} "
        "FROM events LEFT JOIN payloads USING (number) ORDER BY number"
    ):
        header = Header(*fields)
        sequence, _, previous = tips.get(header.origin, (0, 0, NO_PREVIOUS))
        if number != expected:
            yield f"event {expected} is missing"
        if header.hash() != hash:
            yield f"event {number}: its header does not match its hash"
        elif (header.sequence, header.previous_hash) != (sequence + 1, previous):
            yield f"event {number}: it does not follow the previous event of its origin"
        elif problem := _payload_problem(connection, number, header, salt, body):
            yield f"event {number}: {problem}"
        if isinstance(header.sequence, int):
            tips[header.origin] = (header.sequence, header.clock, hash)
        expected = number + 1
    recorded = connection.execute("SELECT origin, sequence, clock, hash FROM heads")
    heads = {origin: tuple(head) for origin, *head in recorded}
    for origin in sorted(heads.keys() | tips.keys(), key=str):
        if heads.get(origin) != tips.get(origin):
            yield (
                f"origin {origin} ends at its event {tips.get(origin, [0])[0]}, which is not its "
                f"recorded head ({heads.get(origin, [0])[0]}): events were cut off or changed"
            )


def _payload_problem(
    connection: sqlite3.Connection, number: int, header: Header, salt: object, body: object
) -> str | None:
    if not isinstance(salt, bytes) or not isinstance(body, str):
        return "its payload is missing"
    if hash_payload(salt, body) != header.payload_hash:
        return "its payload does not match its hash"
    try:
        payload = decode_payload(header.type, header.version, body)
    except msgspec.DecodeError as error:
        return f"its payload cannot be read: {error}"
    if payload is None:
        return None
    query = "SELECT fingerprint FROM keys WHERE key = ? AND number = ?"
    row = connection.execute(query, (payload.key, number)).fetchone()
    if not row or (header.version == payload.VERSION and row[0] != payload.fingerprint()):
        return "its row in the key table is missing or wrong"
    return None
