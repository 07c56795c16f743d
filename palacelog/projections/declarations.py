"""Two small projections.

`Declarations` holds the values that are read back as they were stated: the identity, archived
wings, made tunnels and renamings. `Spellings` holds how each name is shown: as it was first spelt,
or as it was renamed.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import msgspec
from sqlalchemy import ColumnElement, Connection, func, select
from sqlalchemy.dialects.sqlite import insert

from palacelog.ledger.events import (
    ArchiveSet,
    DiaryWritten,
    Event,
    IdentitySet,
    MemoryImported,
    Payload,
    Retracted,
    RoomsDeclared,
    TunnelMade,
    WingRenamed,
)
from palacelog.projections.erasure import Erasure
from palacelog.projections.scope import EVERYTHING
from palacelog.projections.tables import Batch, Projector, among, declarations, spellings
from palacelog.text.names import name_key

_P = TypeVar("_P", bound=Payload)
_KEY_PREFIXES = tuple(
    kind.key_of("") for kind in (ArchiveSet, IdentitySet, TunnelMade, WingRenamed)
)
_row = declarations.c

RENAMED = "renamed wing"
"""The kind of the rows that the declarations projector keeps here."""


class Declarations(Projector):
    NAME = "declarations"
    VERSION = 1

    def apply(self, batch: Batch) -> None:
        for number, header, payload in batch.events():
            if payload is None or not payload.key.startswith(_KEY_PREFIXES):
                continue
            current = (_row.key == payload.key, _row.retired.is_(None))
            if (batch.connection.scalar(select(_row.stamp).where(*current)) or "") < header.stamp:
                body = None if isinstance(payload, Retracted) else msgspec.json.encode(payload)
                batch.connection.execute(
                    declarations.update().where(*current).values(retired=number)
                )
                batch.connection.execute(
                    declarations.insert().values(
                        key=payload.key,
                        stamp=header.stamp,
                        born=number,
                        body=body and body.decode(),
                    )
                )

            if payload.key.startswith(WingRenamed.key_of("")):
                _update_wing_names(batch.connection)

    def erase(self, erasure: Erasure) -> None:
        erasure.account_for(declarations)

    def content(self, connection: Connection) -> Iterable[Sequence[Any]]:
        live = select(_row.key, _row.body).where(_row.retired.is_(None), _row.body.is_not(None))
        return connection.execute(live.order_by(_row.key))


def _update_wing_names(connection: Connection) -> None:
    """Record the spellings of the live renamings. For each wing the latest one wins."""
    of_wings = _row.key.between(WingRenamed.key_of(""), WingRenamed.key_of("~"))
    live = select(_row.body).where(of_wings, _row.retired.is_(None), _row.body.is_not(None))
    bodies = connection.scalars(live.order_by(_row.stamp)).all()
    connection.execute(spellings.delete().where(spellings.c.kind == RENAMED))
    for name in (msgspec.json.decode(body, type=WingRenamed).wing for body in bodies):
        row = {"kind": RENAMED, "key": name_key(name), "name": name, "stamp": ""}
        connection.execute(spellings.insert().prefix_with("OR REPLACE"), row)


def declared(connection: Connection, kind: type[_P], known_at: int | None = None) -> list[_P]:
    """The payloads of one kind that are live now, or were after event `known_at`."""
    of_kind = _row.key.between(kind.key_of(""), kind.key_of("~"))
    live = EVERYTHING._replace(known_at=known_at).live(declarations)
    query = select(_row.body).where(of_kind, _row.body.is_not(None), *live).order_by(_row.key)
    return [msgspec.json.decode(body, type=kind) for body in connection.scalars(query)]


def withdrawn(connection: Connection, kind: type[_P]) -> list[tuple[_P, int, int]]:
    """The payloads of one kind that are no longer live, with the events between which they were."""
    of_kind = _row.key.between(kind.key_of(""), kind.key_of("~"))
    query = select(_row.body, _row.born, _row.retired).where(
        of_kind, _row.body.is_not(None), _row.retired.is_not(None)
    )
    rows = connection.execute(query)
    return [(msgspec.json.decode(body, type=kind), born, retired) for body, born, retired in rows]


class Spelling(NamedTuple):
    kind: str
    key: str
    name: str
    stamp: str


class Spellings(Projector):
    NAME = "spellings"
    VERSION = 2

    def apply(self, batch: Batch) -> None:
        _spell(batch.connection, batch.events())

    def erase(self, erasure: Erasure) -> None:
        """A name that an erased event was the first to spell goes to the next event that has it."""
        stamps = [header.stamp for _, header, _ in erasure.events]
        lost = select(spellings.c.key).where(spellings.c.stamp.in_(among(stamps)))
        keys = erasure.connection.scalars(lost).all()
        erasure.delete(spellings.c.stamp, stamps)
        _spell(erasure.connection, erasure.remaining_with(keys))

    def content(self, connection: Connection) -> Iterable[Sequence[Any]]:
        names = select(spellings.c.kind, spellings.c.key, spellings.c.name)
        return connection.execute(names.order_by(spellings.c.kind, spellings.c.key))


def _spell(connection: Connection, events: Iterable[Event]) -> None:
    first: dict[tuple[str, str], str] = {}
    for _, header, payload in events:
        for mention in _names_in(payload):
            first[mention] = min(first.get(mention, header.stamp), header.stamp)
    record_spellings(
        connection,
        [Spelling(kind, name_key(name), name, stamp) for (kind, name), stamp in first.items()],
    )


def record_spellings(connection: Connection, seen: Iterable[Spelling]) -> None:
    """Keep the earliest spelling of each key. The graph adds its entities and predicates."""
    first: dict[tuple[str, str], Spelling] = {}
    for spelling in sorted(seen, key=lambda spelling: spelling.stamp):
        first.setdefault((spelling.kind, spelling.key), spelling)
    if first:
        new = insert(spellings)
        earlier = new.on_conflict_do_update(
            index_elements=["kind", "key"],
            set_={"name": new.excluded.name, "stamp": new.excluded.stamp},
            where=new.excluded.stamp < spellings.c.stamp,
        )
        connection.execute(earlier, [spelling._asdict() for spelling in first.values()])


def _names_in(payload: Payload | None) -> Iterator[tuple[str, str]]:
    if isinstance(payload, RoomsDeclared):
        yield from (("room", name) for name, _ in payload.rooms)
    elif isinstance(payload, DiaryWritten | MemoryImported) and payload.agent:
        yield "agent", payload.agent
    if not isinstance(payload, TunnelMade):  # Its ends are keys, and not anybody's spelling.
        yield from (
            (kind, name) for kind in ("wing", "room") if (name := getattr(payload, kind, ""))
        )


def display_name(
    kind: str, key: ColumnElement[str], otherwise: ColumnElement[str] | None = None
) -> ColumnElement[str]:
    """The name to show for a key. One that was never spelt is shown as `otherwise`, or as it is."""
    names = (
        select(spellings.c.name).where(spellings.c.kind == each_kind, spellings.c.key == key)
        for each_kind in ([RENAMED, kind] if kind == "wing" else [kind])
    )
    last = key if otherwise is None else otherwise
    return func.coalesce(*(name.scalar_subquery() for name in names), last)
