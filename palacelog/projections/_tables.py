"""The tables of the views. All of them are disposable: a rebuild starts from an empty file."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import msgspec
from sqlalchemy import (
    Column,
    Float,
    Index,
    Integer,
    MetaData,
    Select,
    Table,
    Text,
    func,
    select,
    text,
)

Query: TypeAlias = "Select[*tuple[Any, ...]]"

metadata = MetaData()
_LIVE = text("retired IS NULL")

checkpoints = Table(
    "checkpoints",
    metadata,
    Column("projection", Text, primary_key=True),
    Column("version", Integer, nullable=False),
    Column("number", Integer, nullable=False),
    Column("hash", Text, nullable=False),
)

# The live event of every key that drawers are made from.
registers = Table(
    "registers",
    metadata,
    Column("key", Text, primary_key=True),
    Column("stamp", Text, nullable=False),
    Column("number", Integer, nullable=False),
    Column("bundle", Text, index=True),
    Column("whole", Text, index=True),
    sqlite_with_rowid=False,
)

# Every text that a drawer has had, once. Moving a drawer leaves its passage alone.
passages = Table(
    "passages",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("hash", Text, nullable=False, unique=True),
    Column("segments", Text, nullable=False),
    Column("context", Text, nullable=False),
    Column("text", Text, nullable=False),
)

# One row for each version of a drawer, live from event `born` until event `retired`.
drawers = Table(
    "drawers",
    metadata,
    Column("row", Integer, primary_key=True),
    Column("id", Text, nullable=False, index=True),
    Column("born", Integer, nullable=False, index=True),
    Column("retired", Integer),
    Column("bundle", Text, nullable=False),
    Column("passage", Integer, nullable=False, index=True),
    Column("kind", Text, nullable=False),
    Column("wing", Text, nullable=False),
    Column("room", Text, nullable=False),
    Column("hall", Text),
    Column("time", Text, nullable=False),
    Column("instant", Float, nullable=False),
    Column("source", Text),
    Column("line", Integer),
    Column("end_line", Integer),
    Column("session", Text),
    Column("whole", Text, nullable=False),
    Column("position", Integer, nullable=False),
    Column("end_position", Integer, nullable=False),
    Column("part", Integer, nullable=False),
    Column("messages", Text, nullable=False),
    Index("drawers_retired", "retired", sqlite_where=text("retired IS NOT NULL")),
    Index("drawers_by_bundle", "bundle", sqlite_where=_LIVE),
    Index("drawers_by_place", "wing", "room", "instant", "retired", sqlite_where=_LIVE),
)

spellings = Table(
    "spellings",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("stamp", Text, nullable=False),
    sqlite_with_rowid=False,
)


def among(values: Iterable[object]) -> Query:
    """The right side of an IN for any number of values, sent as one parameter."""
    each = func.json_each(msgspec.json.encode(list(values)).decode()).table_valued("value")
    return select(each.c.value)
