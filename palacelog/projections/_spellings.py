"""The spellings projection: each name is shown as it was first spelt, or renamed."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select
from sqlalchemy.dialects.sqlite import insert

from palacelog._text.names import name_key
from palacelog.ledger._events import (
    DiaryWritten,
    MemoryImported,
    Payload,
    RoomsDeclared,
    TunnelMade,
)
from palacelog.projections._projector import Batch, Projector
from palacelog.projections._tables import spellings

RENAMED = "renamed wing"
"""The kind of the rows that the declarations projector keeps here."""


class Spelling(NamedTuple):
    kind: str
    key: str
    name: str
    stamp: str


class Spellings(Projector):
    NAME = "spellings"
    VERSION = 2

    def apply(self, batch: Batch) -> None:
        first: dict[tuple[str, str], str] = {}
        for _, header, payload in batch.events():
            for mention in _mentions(payload):
                first[mention] = min(first.get(mention, header.stamp), header.stamp)
        spell(
            batch.connection,
            [Spelling(kind, name_key(name), name, stamp) for (kind, name), stamp in first.items()],
        )

    def content(self, connection: Connection) -> Iterable[Sequence[Any]]:
        names = select(spellings.c.kind, spellings.c.key, spellings.c.name)
        return connection.execute(names.order_by(spellings.c.kind, spellings.c.key))


def spell(connection: Connection, seen: Iterable[Spelling]) -> None:
    """Keep the earliest spelling of each key. The graph adds its entities and predicates."""
    first: dict[tuple[str, str], Spelling] = {}
    for one in sorted(seen, key=lambda one: one.stamp):
        first.setdefault((one.kind, one.key), one)
    if first:
        new = insert(spellings)
        earlier = new.on_conflict_do_update(
            index_elements=["kind", "key"],
            set_={"name": new.excluded.name, "stamp": new.excluded.stamp},
            where=new.excluded.stamp < spellings.c.stamp,
        )
        connection.execute(earlier, [one._asdict() for one in first.values()])


def _mentions(payload: Payload | None) -> Iterator[tuple[str, str]]:
    if isinstance(payload, RoomsDeclared):
        yield from (("room", name) for name, _ in payload.rooms)
    elif isinstance(payload, DiaryWritten | MemoryImported) and payload.agent:
        yield "agent", payload.agent
    if not isinstance(payload, TunnelMade):  # Its ends are keys, and not anybody's spelling.
        yield from (
            (kind, name) for kind in ("wing", "room") if (name := getattr(payload, kind, ""))
        )


def spelt(
    kind: str, key: ColumnElement[str], otherwise: ColumnElement[str] | None = None
) -> ColumnElement[str]:
    """The name to show for a key. One that was never spelt is shown as `otherwise`, or as it is."""
    names = (
        select(spellings.c.name).where(spellings.c.kind == one, spellings.c.key == key)
        for one in ([RENAMED, kind] if kind == "wing" else [kind])
    )
    last = key if otherwise is None else otherwise
    return func.coalesce(*(name.scalar_subquery() for name in names), last)
