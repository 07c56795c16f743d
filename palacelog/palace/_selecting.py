"""Choosing drawers by id, source, session or wing."""

from sqlalchemy import Connection

from palacelog._errors import NotFoundError
from palacelog.palace._reading import Reading
from palacelog.palace._requests import Filters, Selection
from palacelog.projections._queries.drawers import full_id
from palacelog.projections._queries.history import Span, matching


def selected(
    views: Connection, reading: Reading, selection: Selection, *, with_the_past: bool = False
) -> list[Span]:
    """Each drawer that meets every condition, as it last was."""
    filters = Filters.checked(selection.wing)
    scope = reading.scope(views, filters, may_be_empty=with_the_past)
    ids = [full_id(views, id) for id in selection.ids]
    found = matching(views, scope, ids, selection.source, selection.session)
    latest = {span.id: span for span in sorted(found, key=lambda span: span.retired is None)}
    spans = [span for span in latest.values() if with_the_past or span.retired is None]
    if not spans:
        raise NotFoundError("no drawer is selected; `palacelog drawers` lists sources and sessions")
    return spans
