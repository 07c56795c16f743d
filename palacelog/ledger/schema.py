"""The ledger's tables as they stand today. The migrations must arrive at exactly this."""

from sqlalchemy import (
    Column,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    text,
)

metadata = MetaData()

events = Table(
    "events",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("type", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("origin", Text, nullable=False),
    Column("sequence", Integer, nullable=False),
    Column("clock", Integer, nullable=False),
    Column("happened_at", Text, nullable=False),
    Column("recorded_at", Text, nullable=False),
    Column("operation", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("closes", Integer, nullable=False),
    Column("payload_hash", LargeBinary, nullable=False),
    Column("previous_hash", LargeBinary, nullable=False),
    Column("hash", LargeBinary, nullable=False),
    UniqueConstraint("origin", "sequence", name="events_by_origin"),
    Index("events_by_operation", "operation"),
)

payloads = Table(
    "payloads",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("state", Text, nullable=False),
    Column("salt", LargeBinary),
    Column("body", Text),
    Index("withheld", "number", sqlite_where=text("state = 'withheld'")),
)

heads = Table(
    "heads",
    metadata,
    Column("origin", Text, primary_key=True),
    Column("sequence", Integer, nullable=False),
    Column("clock", Integer, nullable=False),
    Column("hash", LargeBinary, nullable=False),
    Column("seat", Text),
)

keys = Table(
    "keys",
    metadata,
    Column("key", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("fingerprint", LargeBinary, nullable=False),
    sqlite_with_rowid=False,
)

arrivals = Table(
    "arrivals",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("after", Integer, nullable=False),
    Column("through", Integer, nullable=False),
    Column("arrived_at", Text, nullable=False),
    Column("delivered", Integer, nullable=False),
    Index("arrivals_by_end", "through"),
    Index("deliveries", "id", sqlite_where=text("delivered > 0")),
)
