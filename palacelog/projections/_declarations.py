"""The declarations projection: the few small values that are read as they were stated."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import msgspec
from sqlalchemy import Connection, select

from palacelog._text.names import name_key
from palacelog.ledger._events import (
    ArchiveSet,
    IdentitySet,
    Payload,
    Retracted,
    TunnelMade,
    WingRenamed,
)
from palacelog.projections._projector import Batch, Projector
from palacelog.projections._scope import Scope
from palacelog.projections._spellings import RENAMED
from palacelog.projections._tables import declarations, spellings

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
