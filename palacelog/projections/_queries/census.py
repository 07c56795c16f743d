"""Counting the drawers of every room and every diary."""

from itertools import groupby
from typing import NamedTuple

from sqlalchemy import Connection, func

from palacelog._results.shape import Room
from palacelog.projections._scope import Scope
from palacelog.projections._spellings import spelt
from palacelog.projections._tables import drawers

_row = drawers.c
# Beside one max(), SQLite takes a bare column from the row that has the maximum.
_LATEST = (func.max(_row.instant).label("instant"), _row.time, func.count().label("size"))


class Diary(NamedTuple):
    agent: str
    wing: str
    entries: int
    latest: str


def census(connection: Connection, scope: Scope) -> list[Room]:
    names = (spelt("wing", _row.wing).label("wing"), spelt("room", _row.room).label("room"))
    keys = (_row.wing, _row.room, _row.hall)
    query = scope.select(*names, _row.hall, *_LATEST).group_by(*keys).order_by(*keys)
    found = []
    for (wing, room), group in groupby(connection.execute(query), key=lambda one: tuple(one[:2])):
        halls = list(group)
        found.append(
            Room(
                wing=wing,
                room=room,
                drawers=sum(one.size for one in halls),
                halls={one.hall: one.size for one in halls if one.hall},
                latest=max(halls, key=lambda one: one.instant).time,
            )
        )
    return found


def diaries(connection: Connection, scope: Scope) -> list[Diary]:
    query = scope.select(spelt("agent", _row.agent), spelt("wing", _row.wing), *_LATEST)
    rows = connection.execute(query.where(_row.agent.is_not(None)).group_by(_row.agent))
    return [Diary(one[0], one[1], one.size, one.time) for one in rows]
