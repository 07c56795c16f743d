"""The spellings projection: each wing and room is shown as it was first spelt."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, select
from sqlalchemy.dialects.sqlite import insert

from palacelog._text.names import name_key
from palacelog.projections._projector import Batch, Projector
from palacelog.projections._tables import spellings


class Spellings(Projector):
    NAME = "spellings"
    VERSION = 1

    def apply(self, batch: Batch) -> None:
        first: dict[tuple[str, str], str] = {}
        for _, header, payload in batch.events():
            for kind in ("wing", "room"):
                if name := getattr(payload, kind, None):
                    first[kind, name] = min(first.get((kind, name), header.stamp), header.stamp)
        if not first:
            return
        new = insert(spellings)
        batch.connection.execute(
            new.on_conflict_do_update(
                index_elements=["kind", "key"],
                set_={"name": new.excluded.name, "stamp": new.excluded.stamp},
                where=new.excluded.stamp < spellings.c.stamp,
            ),
            [
                {"kind": kind, "key": name_key(name), "name": name, "stamp": stamp}
                for (kind, name), stamp in first.items()
            ],
        )

    def content(self, connection: Connection) -> Iterable[Sequence[Any]]:
        names = select(spellings.c.kind, spellings.c.key, spellings.c.name)
        return connection.execute(names.order_by(spellings.c.kind, spellings.c.key))


def spelt(kind: str, key: ColumnElement[str]) -> ColumnElement[str]:
    """The name to show for a wing's or a room's key."""
    name = select(spellings.c.name).where(spellings.c.kind == kind, spellings.c.key == key)
    return func.coalesce(name.scalar_subquery(), key)
