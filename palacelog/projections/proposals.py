"""The replacements that models have proposed. Each lasts as long as its summary's drawer.

`projections.replacements` reads them, after all other links.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Connection, select

from palacelog.projections.drawers.model import decode_suggested
from palacelog.projections.erasure import Erasure
from palacelog.projections.tables import Batch, Projector, drawers, proposed_links

_link = proposed_links.c
_STATED = ("old", "statement", "new", "new_statement")


class Proposals(Projector):
    NAME = "proposals"
    VERSION = 1

    def apply(self, batch: Batch) -> None:
        connection, drawer = batch.connection, drawers.c
        gone = select(drawer.row).where(drawer.retired > batch.after)
        when = select(drawer.retired).where(drawer.row == _link.row).scalar_subquery()
        connection.execute(proposed_links.update().where(_link.row.in_(gone)).values(retired=when))
        new = select(drawer.row, drawer.born, drawer.retired, drawer.suggested).where(
            drawer.born > batch.after, drawer.suggested.is_not(None)
        )
        rows = [
            {"row": row, "born": born, "retired": retired, **dict(zip(_STATED, link, strict=True))}
            for row, born, retired, suggested in connection.execute(new)
            for link in decode_suggested(suggested).replacements
        ]
        if rows:
            connection.execute(proposed_links.insert(), rows)

    def erase(self, erasure: Erasure) -> None:
        erasure.delete(_link.row, erasure.rows)

    def content(self, connection: Connection) -> Iterable[Sequence[Any]]:
        stated = [_link[name] for name in _STATED]
        return connection.execute(select(*stated).where(_link.retired.is_(None)).order_by(*stated))
