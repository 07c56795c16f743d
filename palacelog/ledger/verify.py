"""Checking that the ledger is what was written."""

import hashlib
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from itertools import islice
from pathlib import Path

import msgspec

from palacelog.ledger.database import (
    REVISIONS,
    cause_of,
    connect,
    explained,
    record_damage,
    shows_damage,
)
from palacelog.ledger.events import (
    FINGERPRINT_BYTES,
    NO_PREVIOUS,
    SALT_BYTES,
    Header,
    Payload,
    PurgeDone,
    decode_payload,
    hash_payload,
)
from palacelog.ledger.queries import HEADER_COLUMNS

MAX_COUNTER = 2**62
"""Bounds versions, sequences and clocks, so that adding to one cannot overflow SQLite's 64 bits."""

_MAX_PROBLEMS = 20  # A screenful.
_FIELD_TYPES = tuple(Header.__annotations__.values())
ORIGIN = re.compile(r"[0-9a-f]{16}")
_TEMPORARY_ERRORS = (
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_CANTOPEN,
)

COLUMNS = {
    "events": "number type version origin sequence clock happened_at recorded_at operation action "
    "closes payload_hash previous_hash hash",
    "payloads": "number state salt body",
    "heads": "origin sequence clock hash seat",
    "keys": "key number fingerprint",
    "arrivals": "id after through arrived_at delivered",
}
"""Those of schema.py, which loads too much for a session's start."""

_TRIGGERS = {
    "events_never_change": "BEFORE UPDATE ON events",
    "events_never_go": "BEFORE DELETE ON events",
    "events_are_never_replaced": (
        "BEFORE INSERT ON events WHEN EXISTS (SELECT 1 FROM events WHERE number = NEW.number) OR "
        "EXISTS (SELECT 1 FROM events WHERE origin = NEW.origin AND sequence = NEW.sequence)"
    ),
    "payloads_never_go": "BEFORE DELETE ON payloads",
    "payloads_are_never_replaced": (
        "BEFORE INSERT ON payloads WHEN EXISTS (SELECT 1 FROM payloads WHERE number = NEW.number)"
    ),
    "payloads_are_only_erased_or_delivered": (
        "BEFORE UPDATE ON payloads WHEN NOT ( NEW.number = OLD.number AND ( NEW.state = 'purged' "
        "OR (OLD.state = 'withheld' AND NEW.state = 'present')))"
    ),
}
_REFUSAL = "BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END"


class InvalidEvent(Exception):
    """An event fails a check. The message says which."""


def verify_ledger(path: Path) -> list[str]:
    """Return what is wrong, the first bad event first. Writers are not held up.

    A palace's ledger that fails takes no more events until it passes.
    """
    if not path.exists():  # Connecting would leave an empty file in its place.
        return [f"{path} is missing"]
    with explained(path):
        try:
            with closing(connect(path)) as connection:
                connection.text_factory = _text_or_none
                connection.execute("BEGIN")
                problems = _first(_problems(connection)) or _first(schema_problems(connection))
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in _TEMPORARY_ERRORS:
                raise
            problems = [f"SQLite cannot read it: {cause_of(error)}"]
    record_damage(path, is_damaged=bool(problems))
    return problems


def check_header(header: Header, hash: object) -> None:
    # The hash covers each field as text, so it cannot tell a blob from its hex digits.
    if tuple(map(type, header)) != _FIELD_TYPES or header.hash() != hash:
        raise InvalidEvent("its header does not match its hash")
    if not (
        ORIGIN.fullmatch(header.origin)
        and all(
            0 < count < MAX_COUNTER for count in (header.version, header.sequence, header.clock)
        )
        and header.closes in (0, 1)
        and all(map(_is_time, (header.happened_at, header.recorded_at)))
    ):
        raise InvalidEvent("its header holds an impossible value")


def checked_payload(header: Header, salt: object, body: object) -> Payload | None:
    """None for a type or version from a later release."""
    if not isinstance(salt, bytes) or not isinstance(body, str):
        raise InvalidEvent("its payload is missing")
    if len(salt) != SALT_BYTES or hash_payload(salt, body) != header.payload_hash:
        raise InvalidEvent("its payload does not match its hash")
    try:
        return decode_payload(header.type, header.version, body)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InvalidEvent(f"its payload cannot be read: {error}") from None


def is_purge(header: Header) -> bool:
    """A purge is never erased or withheld."""
    return header.type == PurgeDone.TYPE


def placeholder_fingerprint(header: Header) -> bytes:
    """The fingerprint of a payload that came from a later release. It matches no other payload."""
    return hashlib.sha256(header.payload_hash).digest()[:FINGERPRINT_BYTES]


def purged_events(connection: sqlite3.Connection) -> set[tuple[str, int]]:
    """The origin and sequence of every event that a valid PurgeDone lists."""
    listed: set[tuple[str, int]] = set()
    for hash, salt, body, *fields in connection.execute(
        f"SELECT hash, salt, body, {HEADER_COLUMNS} FROM keys JOIN events USING (number) "
        "JOIN payloads USING (number) WHERE key BETWEEN ? AND ?",
        (PurgeDone.key_of(""), PurgeDone.key_of("\U0010ffff")),
    ):
        try:
            check_header(header := Header(*fields), hash)
            payload = checked_payload(header, salt, body)
        except InvalidEvent:
            continue  # The walk along the chain reports it.
        if isinstance(payload, PurgeDone):
            listed.update(payload.events)
    return listed


def _first(problems: Iterator[str]) -> list[str]:
    """The first few problems. An unreadable page ends the search, and is listed last."""
    found: list[str] = []
    try:
        found.extend(islice(problems, _MAX_PROBLEMS))
    except sqlite3.DatabaseError as error:
        if not shows_damage(error):
            raise
        found.append(f"SQLite cannot read it: {cause_of(error)}")
    return found


def _problems(connection: sqlite3.Connection) -> Iterator[str]:
    yield from _chain_problems(connection)
    for (finding,) in connection.execute("PRAGMA integrity_check"):
        if finding != "ok":
            yield f"SQLite reports: {finding}"
    for table in ("payloads", "keys"):
        strays = f"SELECT min(number) FROM {table} WHERE number NOT IN (SELECT number FROM events)"
        if (number := connection.execute(strays).fetchone()[0]) is not None:
            yield f"event {number} is in the table {table} but has no header"
    for (number,) in connection.execute(
        "SELECT number FROM keys JOIN payloads USING (number) "
        "GROUP BY number HAVING count(*) > 1 OR state != 'present'"
    ):
        yield f"event {number}: the key table has a row too many for it"


def _chain_problems(connection: sqlite3.Connection) -> Iterator[str]:
    purged = purged_events(connection)
    own_heads = connection.execute("SELECT origin FROM heads WHERE seat IS NOT NULL")
    written_here = {origin for (origin,) in own_heads}
    reached: dict[str, tuple[int, int, bytes]] = {}
    expected = 1
    rows = connection.execute(
        f"SELECT number, hash, state, salt, body, {HEADER_COLUMNS} "
        "FROM events LEFT JOIN payloads USING (number) ORDER BY number"
    )
    try:
        for number, hash, state, salt, body, *fields in rows:
            header = Header(*fields)
            sequence, _, previous = reached.get(header.origin, (0, 0, NO_PREVIOUS))
            if number != expected:
                yield f"event {expected} is missing"
            try:
                check_header(header, hash)
                if (header.sequence, header.previous_hash) != (sequence + 1, previous):
                    raise InvalidEvent("it does not follow the previous event of its origin")
                if (header.origin, header.sequence) in purged:
                    if (state, salt, body) != ("purged", None, None):
                        raise InvalidEvent("a purge lists it, but it is not erased")
                elif (state, salt, body) != ("withheld", None, None) or (
                    is_purge(header) or header.origin in written_here
                ):
                    _check_present(connection, number, header, state, salt, body)
            except InvalidEvent as problem:
                yield f"event {number}: {problem}"
            if isinstance(header.sequence, int):
                reached[header.origin] = (header.sequence, header.clock, hash)
            expected = number + 1
    except sqlite3.DatabaseError as error:
        if not shows_damage(error):
            raise
        yield f"SQLite cannot read on from event {expected}: {cause_of(error)}"
        return
    recorded = connection.execute("SELECT origin, sequence, clock, hash FROM heads")
    heads = {origin: tuple(head) for origin, *head in recorded}
    for origin in sorted(heads.keys() | reached.keys(), key=str):
        if heads.get(origin) != reached.get(origin):
            yield (
                f"origin {origin} ends at its event {reached.get(origin, [0])[0]}, which is not "
                f"its recorded head ({heads.get(origin, [0])[0]}): events were cut off or changed"
            )


def _check_present(
    connection: sqlite3.Connection,
    number: int,
    header: Header,
    state: object,
    salt: object,
    body: object,
) -> None:
    payload = checked_payload(header, salt, body)
    if state != "present":
        raise InvalidEvent("its payload's state is wrong")
    if payload is None:
        return
    query = "SELECT fingerprint FROM keys WHERE key = ? AND number = ?"
    row = connection.execute(query, (payload.key, number)).fetchone()
    if not row or (
        header.version == payload.VERSION
        and row[0] != payload.fingerprint()
        # Earlier releases wrote an int that was given for a float, and hashed it so.
        and row[0] != payload.fingerprint(str(body))
        and row[0] != placeholder_fingerprint(header)
    ):
        raise InvalidEvent("its row in the key table is missing or wrong")


def schema_problems(connection: sqlite3.Connection) -> Iterator[str]:
    """Tables, columns and triggers that are not as they were created. It reads no event."""
    is_current = connection.execute(
        "SELECT 1 FROM alembic_version WHERE version_num = ?", (REVISIONS[-1],)
    ).fetchone()
    for table, columns in COLUMNS.items() if is_current else ():
        present = {row[1] for row in connection.execute(f"PRAGMA table_info({table})")}
        if not present:
            yield f"the table {table} is missing"
        elif missing := sorted(set(columns.split()) - present):
            yield f"the table {table} has no column {missing[0]}"
    found = dict(connection.execute("SELECT name, sql FROM sqlite_master WHERE type = 'trigger'"))
    for name, when in _TRIGGERS.items():
        if str(found.pop(name, "")).split() != f"CREATE TRIGGER {name} {when} {_REFUSAL}".split():
            yield f"the trigger {name} is missing or changed"
    for name in found:
        yield f"the trigger {name} does not belong in a ledger"


def _is_time(text: str) -> bool:
    try:
        return datetime.fromisoformat(text).tzinfo is not None
    except ValueError:
        return False


def _text_or_none(data: bytes) -> str | None:
    """Undecodable text then fails its own event's check. sqlite3 would end the whole query."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return None
