"""Views that an earlier release built. They cannot advance, but answer until new ones are whole."""

from collections.abc import Iterator

from sqlalchemy import Connection, Text
from sqlalchemy.schema import CreateTable

from palacelog.ledger.events import EditMade, ForgetSet, MoveMade, WingRenamed
from palacelog.ledger.store import Ledger
from palacelog.projections.database import Damaged, DerivedFile
from palacelog.projections.tables import metadata

_HIDING = {kind.TYPE for kind in (ForgetSet, EditMade, MoveMade, WingRenamed)}


class Outdated(Damaged):
    """The views follow this ledger, but are not those of today's projectors."""


def may_stand_in(ledger: Ledger, position: int) -> bool:
    """Not when they would show what a later event hides."""
    return _HIDING.isdisjoint(ledger.types_after(position))


def add_what_is_missing(file: DerivedFile) -> None:
    """Give them today's tables and columns, empty, so that today's queries run. No row changes."""
    with file.reading() as connection:
        if not any(_additions(connection)):
            return
    with file.writing() as connection:
        for statement in list(_additions(connection)):
            connection.exec_driver_sql(statement)


def _additions(connection: Connection) -> Iterator[str]:
    for table in metadata.tables.values():
        described = connection.exec_driver_sql(f'PRAGMA table_info("{table.name}")')
        if not (present := {column.name for column in described}):
            yield str(CreateTable(table).compile(connection))
            continue
        for column in table.c:
            if column.name not in present:
                empty = "NULL" if column.nullable else "''" if isinstance(column.type, Text) else 0
                yield f'ALTER TABLE "{table.name}" ADD "{column.name}" DEFAULT {empty}'
