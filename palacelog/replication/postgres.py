"""PostgreSQL as a remote. The migrations must arrive at the tables given here.

Clients ask for each origin's events by that origin's own sequence, and a writer locks the origin's
head. There is no counter across origins, so commits that come out of order cannot hide an event.
"""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from sqlalchemy import (
    BigInteger,
    Column,
    Connection,
    Index,
    LargeBinary,
    MetaData,
    Row,
    Table,
    Text,
    bindparam,
    column,
    create_engine,
    func,
    literal,
    make_url,
    select,
    table,
    text,
    tuple_,
)
from sqlalchemy.dialects.postgresql import ARRAY, insert
from sqlalchemy.exc import DBAPIError, OperationalError

from palacelog.errors import RemoteError
from palacelog.ledger.events import NO_PREVIOUS, Header
from palacelog.ledger.receive import EventId, Record
from palacelog.replication.exchange import Head, RemoteDamaged

REVISIONS = ("0001",)
VERSION_TABLE = "palacelog_version"
MIGRATIONS = Path(__file__).with_name("migrations")

_T = TypeVar("_T")
# Judgements. The first balances round trips against memory; the pauses outlast a dropped connection
# or a quick restart, and then report the error.
_ROWS_AT_ONCE = 1000
_RETRY_SECONDS = (0.25, 1.0, 3.0)
_MIGRATION_LOCK = int.from_bytes(b"palacelg")
# libpq would otherwise wait for minutes on a server that is gone. The URL can override each.
_DEFAULTS = {
    "connect_timeout": "10",
    "keepalives_idle": "30",
    "tcp_user_timeout": "60000",
    "client_encoding": "utf8",
    "application_name": "palacelog",
}

metadata = MetaData()

heads = Table(
    "palacelog_heads",
    metadata,
    Column("origin", Text, primary_key=True),
    Column("sequence", BigInteger, nullable=False),
    Column("hash", LargeBinary, nullable=False),
)

events = Table(
    "palacelog_events",
    metadata,
    Column("type", Text, nullable=False),
    Column("version", BigInteger, nullable=False),
    Column("origin", Text, primary_key=True),
    Column("sequence", BigInteger, primary_key=True),
    Column("clock", BigInteger, nullable=False),
    Column("happened_at", Text, nullable=False),
    Column("recorded_at", Text, nullable=False),
    Column("operation", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("closes", BigInteger, nullable=False),
    Column("payload_hash", LargeBinary, nullable=False),
    Column("previous_hash", LargeBinary, nullable=False),
    Column("hash", LargeBinary, nullable=False),
)

# A body is held as its bytes in UTF-8, since the database's encoding may be another.
payloads = Table(
    "palacelog_payloads",
    metadata,
    Column("origin", Text, primary_key=True),
    Column("sequence", BigInteger, primary_key=True),
    Column("state", Text, nullable=False),
    Column("salt", LargeBinary),
    Column("body", LargeBinary),
    Index("palacelog_withheld", "origin", "sequence", postgresql_where=text("state = 'withheld'")),
)


class Hub:
    def __init__(self, url: str, secrets: dict[str, str]) -> None:
        self._name = url
        parsed = make_url(url).set(drivername="postgresql+psycopg")
        options = {key: value for key, value in _DEFAULTS.items() if key not in parsed.query}
        self._engine = create_engine(parsed, connect_args=options | secrets, hide_parameters=True)
        self._has_connected = False
        self._revision: str | None = None
        self.waiting: list[str] = []

    def heads(self) -> dict[str, Head]:
        if not self._has_schema():
            return {}
        rows = self._run(lambda hub: hub.execute(select(heads)).all())
        return {origin: Head(sequence, hash) for origin, sequence, hash in rows}

    def read(self, origin: str, after: int, through: int) -> Iterator[Record]:
        same = (payloads.c.origin == events.c.origin) & (payloads.c.sequence == events.c.sequence)
        whole = select(events, payloads.c.state, payloads.c.salt, payloads.c.body)
        for start in range(after, through, _ROWS_AT_ONCE):
            end = min(start + _ROWS_AT_ONCE, through)
            wanted = [
                (payload.c.origin == origin) & payload.c.sequence.between(start + 1, end)
                for payload in (events, payloads)
            ]
            query = whole.join(payloads, same).where(*wanted).order_by(events.c.sequence)
            rows = self._run(lambda hub, query=query: hub.execute(query).all())
            if len(rows) != end - start:
                raise RemoteDamaged(f"{self._name} has lost some of the events of origin {origin}")
            yield from map(_record, rows)

    def write(self, records: Sequence[Record]) -> None:
        origin = records[0].header.origin

        def add(hub: Connection) -> None:
            # Its head stays locked until the commit, and a second writer goes on from there.
            first = insert(heads).values(origin=origin, sequence=0, hash=NO_PREVIOUS)
            locked = first.on_conflict_do_update(index_elements=["origin"], set_={"origin": origin})
            sequence, hash = hub.execute(locked.returning(heads.c.sequence, heads.c.hash)).one()
            if not (new := [record for record in records if record.header.sequence > sequence]):
                return
            if (new[0].header.sequence, new[0].header.previous_hash) != (sequence + 1, hash):
                raise RemoteError(f"{self._name} holds other events of origin {origin}")
            hub.execute(
                insert(events), [{**record.header._asdict(), "hash": record.hash} for record in new]
            )
            hub.execute(insert(payloads), [*map(_payload, new)])
            head = {"sequence": new[-1].header.sequence, "hash": new[-1].hash}
            hub.execute(heads.update().where(heads.c.origin == origin).values(head))

        self._has_schema()
        if self._revision != REVISIONS[-1]:
            self._run(self._migrate)
        self._run(add)

    def withheld(self) -> set[EventId]:
        query = select(payloads.c.origin, payloads.c.sequence).where(payloads.c.state == "withheld")
        rows = self._run(lambda hub: hub.execute(query).all()) if self._has_schema() else []
        return {(origin, sequence) for origin, sequence in rows}

    def deliver(self, records: Sequence[Record]) -> None:
        row = payloads.c
        fill = payloads.update().where(
            row.origin == bindparam("o"), row.sequence == bindparam("n"), row.state == "withheld"
        )
        rows = [
            {"o": record.event_id[0], "n": record.event_id[1], **_payload(record)}
            for record in records
        ]
        self._run(lambda hub: hub.execute(fill, rows))

    def erase(self, event_ids: Collection[EventId]) -> None:
        if not event_ids or not self._has_schema():
            return
        row = payloads.c
        origins, sequences = map(list, zip(*event_ids, strict=True))
        listed = select(
            func.unnest(literal(origins, ARRAY(Text))),
            func.unnest(literal(sequences, ARRAY(BigInteger))),
        )
        erasing = payloads.update().where(
            tuple_(row.origin, row.sequence).in_(listed), row.state != "purged"
        )
        erased = erasing.values(state="purged", salt=None, body=None)
        if self._run(lambda hub: hub.execute(erased).rowcount):
            # The old rows stay in the table's files until it is rewritten.
            scrub = f"VACUUM FULL {payloads.name}"
            self._run(lambda hub: hub.exec_driver_sql(scrub), isolation_level="AUTOCOMMIT")

    def where(self, event_id: EventId) -> str:
        return f"{self._name}, origin {event_id[0]}"

    def close(self) -> None:
        self._engine.dispose()

    def _has_schema(self) -> bool:
        if self._revision is None:
            self._run(self._read_revision)
        return self._revision is not None

    def _read_revision(self, hub: Connection) -> None:
        if hub.scalar(select(func.to_regclass(VERSION_TABLE))):
            found = hub.scalar(select(table(VERSION_TABLE, column("version_num"))))
            if found not in REVISIONS:
                raise RemoteError(f"{self._name} was set up by a newer palacelog; upgrade this one")
            self._revision = found

    def _migrate(self, hub: Connection) -> None:
        from palacelog.ledger.upgrade import run_migrations  # Loads Alembic.

        hub.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        run_migrations(hub, MIGRATIONS, REVISIONS[-1])

    def _run(self, work: Callable[..., _T], **options: str) -> _T:
        """Run `work` in one transaction, and again if the connection drops. It is idempotent."""
        pauses = iter(_RETRY_SECONDS)
        while True:
            try:
                with self._engine.execution_options(**options).begin() as hub:
                    self._has_connected = True
                    return work(hub)
            except DBAPIError as error:
                may_retry = self._has_connected and isinstance(error, OperationalError)
                if not may_retry or (pause := next(pauses, None)) is None:
                    cause = str(error.orig).strip().partition("\n")[0]
                    raise RemoteError(f"{self._name}: {cause}") from None
                time.sleep(pause)


def _payload(record: Record) -> dict[str, object]:
    origin, sequence = record.event_id
    body = None if record.body is None else record.body.encode()
    there = {"state": record.state, "salt": record.salt, "body": body}
    return {"origin": origin, "sequence": sequence, **there}


def _record(row: Row[tuple[object, ...]]) -> Record:
    header = Header(*(getattr(row, name) for name in Header._fields))
    body = None if row.body is None else row.body.decode(errors="replace")
    return Record(header.sequence, header, row.hash, row.state, row.salt, body)
