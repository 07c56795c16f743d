"""The replacements projection: the links that `projections.replacements` resolves."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from sqlalchemy import Connection, select

from palacelog.ledger.events import ReplacementSet
from palacelog.projections.tables import Batch, Projector, declared_links

_said = declared_links.c


class Replacements(Projector):
    NAME = "replacements"
    VERSION = 1

    def apply(self, batch: Batch) -> None:
        _record_declarations(batch)

    def content(self, connection: Connection) -> Iterator[Sequence[Any]]:
        stated = select(_said.old, _said.new, _said.statements, _said.is_denied, _said.stamp)
        live = stated.where(_said.retired.is_(None), _said.old.is_not(None))
        yield from connection.execute(live.order_by(_said.key))


def _record_declarations(batch: Batch) -> None:
    connection, prefix = batch.connection, ReplacementSet.key_of("")
    for number, header, payload in batch.events():
        if payload is None or not payload.key.startswith(prefix):
            continue
        current = (_said.key == payload.key, _said.retired.is_(None))
        if (connection.scalar(select(_said.stamp).where(*current)) or "") < header.stamp:
            connection.execute(declared_links.update().where(*current).values(retired=number))
            row: dict[str, Any] = {"key": payload.key, "stamp": header.stamp, "born": number}
            if isinstance(payload, ReplacementSet):
                row |= {
                    "old": payload.old,
                    "new": payload.new,
                    "statements": msgspec.json.encode(payload.statements).decode(),
                    "is_denied": payload.is_denied,
                }
            connection.execute(declared_links.insert(), row)
