"""The tables of a PostgreSQL remote as they stand today. The migrations must arrive at this."""

from sqlalchemy import BigInteger, Column, Index, LargeBinary, MetaData, Table, Text, text

REVISIONS = ("0001",)
VERSION_TABLE = "palacelog_version"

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
