"""The file changes projection: which turn or commit changed which file, and when."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, func, select

from palacelog.ledger.events import CommitMined
from palacelog.projections.erasure import Erasure
from palacelog.projections.scope import Scope, standing_ties
from palacelog.projections.tables import (
    Batch,
    Projector,
    among,
    drawers,
    file_changes,
    registers,
    ties,
)
from palacelog.results import Drawer, FileChange, Work

_WORK = msgspec.json.Decoder(Work)
# Judgements. A commit that no tie explains, this soon after a session, is taken for that session's
# own work; and a hit says enough with a few of its files.
OWN_WORK_SECONDS = 3600
_MAX_FILES = 12
_row, _change = drawers.c, file_changes.c


class FileChanges(Projector):
    NAME = "file_changes"
    VERSION = 1

    def apply(self, batch: Batch) -> None:
        connection = batch.connection
        columns = (
            _row.row,
            _row.wing,
            _row.instant,
            _row.work,
            _row.files,
            _row.bundle,
            _row.commit,
        )
        new = select(*columns).where(_row.born > batch.after, _row.files.is_not(None))
        found = connection.execute(new.where(_row.kind.in_(("observation", "commit")))).all()
        renames = _renames(batch, [drawer.bundle for drawer in found if drawer.commit])
        rows = [
            {
                "wing": drawer.wing,
                "path": path,
                "instant": drawer.instant,
                "row": drawer.row,
                "moved_to": renames.get(drawer.bundle, {}).get(path),
            }
            for drawer in found
            for path in dict.fromkeys(_changed_paths(drawer))
        ]
        if rows:
            connection.execute(file_changes.insert(), rows)

    def erase(self, erasure: Erasure) -> None:
        erasure.delete(_change.row, erasure.rows)

    def content(self, connection: Connection) -> Iterable[Sequence[Any]]:
        shown = (_row.id, _change.path, _change.moved_to)
        query = select(*shown).join_from(file_changes, drawers, _change.row == _row.row)
        return connection.execute(query.where(_row.retired.is_(None)).order_by(*shown))


def _changed_paths(drawer: Any) -> list[str]:
    if drawer.work:
        return _WORK.decode(drawer.work).files_changed
    return [line[1:] for line in (drawer.files or "").split("\n") if line]


def _renames(batch: Batch, keys: Collection[str]) -> dict[str, dict[str, str]]:
    live = select(registers.c.number).where(registers.c.key.in_(among(keys)))
    numbers = list(batch.connection.scalars(live))
    events = batch.fetch(numbers)
    payloads = (events[number].payload for number in numbers)
    return {found.key: dict(found.renames) for found in payloads if isinstance(found, CommitMined)}


class Subject(NamedTuple):
    """The files that a drawer is about, and what the palace knows of them since."""

    whole: str
    paths: list[str]
    ended: float
    """When its session was last active. For a drawer without one, its own time."""
    changes: dict[str, FileChange]


def subject_of(connection: Connection, scope: Scope, drawer: Drawer) -> Subject | None:
    """A turn is about the files that it changed, and those that it read and names."""
    visible = scope.unfiltered()._replace(known_at=scope.known_at)
    own = visible.select(drawers, few=_row.id == drawer.id)
    if (row := connection.execute(own).first()) is None:
        return None
    paths = _changed_paths(row) if row.kind in ("file", "commit") else []
    if row.kind in ("exchange", "observation"):
        seen = visible.select(_row.work, few=_row.bundle == row.bundle).where(
            _row.work.is_not(None)
        )
        for work in map(_WORK.decode, connection.scalars(seen)):
            named = (path for path in work.files_read if path.rpartition("/")[2] in drawer.text)
            paths += [*work.files_changed, *named]
    # What lies outside the project is a scratch file, such as a plan.
    paths = [
        p for p in dict.fromkeys(paths) if not p.startswith(("/", "~", "../")) and ":" not in p
    ]
    if not paths:
        return None
    paths.sort(key=lambda path: path.rpartition("/")[2] not in drawer.text)
    del paths[_MAX_FILES:]
    ended = row.instant
    if row.session:
        last = visible.select(func.max(_row.instant), few=_row.session == row.session)
        ended = connection.scalar(last)
    # Beside one max(), SQLite takes the bare columns from the row that has the maximum.
    columns = (_change.path, _row.id, _row.time, _change.moved_to, func.max(_change.instant))
    later = (
        visible.select(*columns, few=_row.row == _change.row)
        .where(_change.wing == row.wing, _change.path.in_(among(paths)))
        .where(_change.instant > row.instant)
        .group_by(_change.path)
    )
    if row.session:
        made = standing_ties(scope.known_at, ties.c.commit).where(ties.c.session == row.session)
        is_other = (_row.kind != "commit") | (_row.instant > ended + OWN_WORK_SECONDS)
        later = later.where(
            _row.session.is_distinct_from(row.session), _row.id.not_in(made), is_other
        )
    elif row.kind == "file":  # The commit of what was mined comes after it, and changes nothing.
        later = later.where((_row.kind != "commit") | _change.moved_to.is_not(None))
    changes = {
        path: FileChange(
            path=path, state="renamed" if to else "changed", time=time, by=id, moved_to=to
        )
        for path, id, time, to, _ in connection.execute(later)
    }
    return Subject(row.whole, paths, ended, changes)
