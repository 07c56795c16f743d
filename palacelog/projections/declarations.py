"""Two small projections: values that are read as they were stated, and names' spellings."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import msgspec
from sqlalchemy import ColumnElement, Connection, func, select
from sqlalchemy.dialects.sqlite import insert

from palacelog.ledger.events import (
    ArchiveSet,
    DiaryWritten,
    IdentitySet,
    MemoryImported,
    Payload,
    Retracted,
    RoomsDeclared,
    TunnelMade,
    WingRenamed,
)
from palacelog.projections.scope import Scope
from palacelog.projections.tables import Batch, Projector, declarations, spellings
from palacelog.text.names import name_key

# The declarations projection: the few small values that are read as they were stated.

_P = TypeVar("_P", bound=Payload)
_FOLLOWED = tuple(kind.key_of("") for kind in (ArchiveSet, IdentitySet, TunnelMade, WingRenamed))
_row = declarations.c


class Declarations(Projector):
    NAME = "declarations"
    VERSION = 1

    def apply(self, batch: Batch) -> None:
        for number, header, payload in batch.events():
            if payload is None or not payload.key.startswith(_FOLLOWED):
                continue
            held = (_row.key == payload.key, _row.retired.is_(None))
            if (batch.connection.scalar(select(_row.stamp).where(*held)) or "") < header.stamp:
                body = None if isinstance(payload, Retracted) else msgspec.json.encode(payload)
                batch.connection.execute(declarations.update().where(*held).values(retired=number))
                batch.connection.execute(
                    declarations.insert().values(
                        key=payload.key,
                        stamp=header.stamp,
                        born=number,
                        body=body and body.decode(),
                    )
                )

            if payload.key.startswith(WingRenamed.key_of("")):
                _respell(batch.connection)

    def content(self, connection: Connection) -> Iterable[Sequence[Any]]:
        live = select(_row.key, _row.body).where(_row.retired.is_(None), _row.body.is_not(None))
        return connection.execute(live.order_by(_row.key))


def _respell(connection: Connection) -> None:
    """A wing is shown as the latest renaming that still holds spelt it."""
    of_wings = _row.key.between(WingRenamed.key_of(""), WingRenamed.key_of("~"))
    live = select(_row.body).where(of_wings, _row.retired.is_(None), _row.body.is_not(None))
    bodies = connection.scalars(live.order_by(_row.stamp)).all()
    connection.execute(spellings.delete().where(spellings.c.kind == RENAMED))
    for name in (msgspec.json.decode(body, type=WingRenamed).wing for body in bodies):
        row = {"kind": RENAMED, "key": name_key(name), "name": name, "stamp": ""}
        connection.execute(spellings.insert().prefix_with("OR REPLACE"), row)


def declared(connection: Connection, kind: type[_P], known_at: int | None = None) -> list[_P]:
    of_kind = _row.key.between(kind.key_of(""), kind.key_of("~"))
    live = Scope(known_at=known_at).live(declarations)
    query = select(_row.body).where(of_kind, _row.body.is_not(None), *live).order_by(_row.key)
    return [msgspec.json.decode(body, type=kind) for body in connection.scalars(query)]


# The spellings projection: each name is shown as it was first spelt, or renamed.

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
