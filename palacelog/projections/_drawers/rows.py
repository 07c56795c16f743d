"""Bringing the rows of some bundles in line with their drawers, and keeping what they were."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import msgspec
from sqlalchemy import Connection, bindparam, func, select

from palacelog._text.names import make_id
from palacelog.projections._drawers.composed import Composed
from palacelog.projections._tables import among, drawers, passages

_LOCAL = ("row", "born", "retired", "passage")

STATED = [one for one in drawers.c if one.name not in (*_LOCAL, "room")]
"""The columns that a drawer's own events decide. The rooms projector sets `room`."""

_COMPARED = [*STATED, drawers.c.passage]


def replace(
    connection: Connection, bundles: Mapping[str, Sequence[Composed]], at: Mapping[str, int]
) -> None:
    """Retire and add rows where a bundle's drawers have changed, as of its event number in `at`."""
    composed = [(bundle, drawer) for bundle in sorted(bundles) for drawer in bundles[bundle]]
    composed.sort(key=lambda pair: at[pair[0]])
    passage_ids = _passages(connection, [drawer for _, drawer in composed])
    wanted, hidden = {}, {}
    for (bundle, drawer), passage in zip(composed, passage_ids, strict=True):
        row = _row(bundle, drawer, passage)
        if drawer.is_hidden:
            hidden[drawer.id] = row
        else:
            wanted[tuple(row.values())] = row
    live = select(drawers.c.row, *_COMPARED).where(
        drawers.c.bundle.in_(among(bundles)), drawers.c.retired.is_(None)
    )
    outdated = [
        {"old": row.row, "retired": at[row.bundle]}
        for row in connection.execute(live)
        if wanted.pop(tuple(row[1:]), None) is None
    ]
    if outdated:
        connection.execute(drawers.update().where(drawers.c.row == bindparam("old")), outdated)
    new = [_spanning(row, at[row["bundle"]], None) for row in wanted.values()]
    if hidden:
        # A replica may hear of a forgetting first. An empty span still ties the id to its bundle.
        known = set(connection.scalars(select(drawers.c.id).where(drawers.c.id.in_(among(hidden)))))
        unknown = (row for id, row in hidden.items() if id not in known)
        new += [_spanning(row, at[row["bundle"]], at[row["bundle"]]) for row in unknown]
    if new:
        connection.execute(drawers.insert(), new)


def _spanning(row: dict[str, Any], born: int, retired: int | None) -> dict[str, Any]:
    return {**row, "room": row["fallback"], "born": born, "retired": retired}


def _row(bundle: str, drawer: Composed, passage: int) -> dict[str, Any]:
    values = drawer._asdict() | {
        "bundle": bundle,
        "passage": passage,
        "choices": msgspec.json.encode(drawer.rooms.names).decode(),
        "work": drawer.work and msgspec.json.encode(drawer.work).decode(),
        "proposed": msgspec.json.encode(drawer.proposed).decode() if drawer.proposed else None,
        "files": "".join(f"/{path}\n" for path in _files(drawer)) or None,
        "fallback": drawer.rooms.fallback,
        "instant": datetime.fromisoformat(drawer.time).timestamp(),
        "messages": msgspec.json.encode(drawer.messages).decode(),
    }
    return {column.name: values[column.name] for column in _COMPARED}


def _files(drawer: Composed) -> Sequence[str]:
    if drawer.work:
        return [*drawer.work.files_changed, *drawer.work.files_read]
    return [drawer.source] if drawer.source and drawer.kind == "file" else []


def _passages(connection: Connection, composed: Sequence[Composed]) -> list[int]:
    """Store the texts that are new, and return the passage of each drawer."""
    rows = []
    for drawer in composed:
        segments = msgspec.json.encode(drawer.segments).decode()
        gist = msgspec.json.encode(drawer.gist).decode()
        row = {"segments": segments, "gist": gist, "context": drawer.context, "text": drawer.text}
        rows.append({"hash": make_id(len(drawer.context), *row.values()), **row})
    stored = select(passages.c.hash, passages.c.id).where(
        passages.c.hash.in_(among(row["hash"] for row in rows))
    )
    ids: dict[str, int] = {hash: id for hash, id in connection.execute(stored)}  # noqa: C416
    last = connection.scalar(select(func.max(passages.c.id))) or 0
    new: list[dict[str, Any]] = []
    for row in rows:
        if row["hash"] not in ids:
            ids[row["hash"]] = last = last + 1
            new.append({**row, "id": last})
    if new:
        connection.execute(passages.insert(), new)
    return [ids[row["hash"]] for row in rows]
