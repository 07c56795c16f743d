"""Finding the commits and the turns that changed a file, or that a hash stands for."""

import posixpath
from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select

from palacelog.projections.drawers.history import load_drawers
from palacelog.projections.scope import Scope, names_file
from palacelog.projections.tables import among, drawers, turn_clues
from palacelog.projections.tie_clues import FILE, HASH, REACH, SUBJECT, subject_key
from palacelog.projections.ties import Tie
from palacelog.results import Drawer
from palacelog.text.paths import unicode_forms

_row, _clue = drawers.c, turn_clues.c
_SHORT_HASH = 7  # The fewest digits that git prints.


class Edit(NamedTuple):
    """One change that a turn made to a file."""

    path: str
    """The whole path, on the machine of its session."""
    folder: str | None
    """Where the session was."""
    instant: float
    turn: str
    drawer: str
    session: str


class CommitPaths(NamedTuple):
    hash: str
    instant: float
    paths: list[str]


def edits_named(connection: Connection, scope: Scope, paths: Iterable[str]) -> list[Edit]:
    """The edits of every file that has the name of one of these, in whatever folder."""
    names = {form for path in paths for form in unicode_forms(posixpath.basename(path))}
    return _edits(connection, scope, _clue.key.in_(among(names)))


def edits_inside(connection: Connection, scope: Scope, folder: str) -> list[Edit]:
    """The edits whose paths pass through a folder of this name."""
    passes = (func.instr("/" + _clue.detail, f"/{form}/") > 0 for form in unicode_forms(folder))
    return [edit for condition in passes for edit in _edits(connection, scope, condition)]


def _edits(connection: Connection, scope: Scope, which: ColumnElement[bool]) -> list[Edit]:
    columns = (_clue.detail, *(_clue[name] for name in Edit._fields[1:]))
    query = select(*columns).where(which, _clue.family == FILE, _clue.kind == "edited")
    rows = connection.execute(query.where(_is_seen(scope)).order_by(_clue.instant, _clue.row))
    return [Edit(*row) for row in rows]


def _is_seen(scope: Scope) -> ColumnElement[bool]:
    return scope.select(_row.row, few=_row.id == _clue.drawer).exists()


def turns_that_printed(connection: Connection, scope: Scope, hash: str) -> list[Tie]:
    """Those in which git printed a hash, or the start of it, for a commit that they made."""
    found = _committing(connection, scope, _clue.key == hash[:_SHORT_HASH], _clue.kind == "printed")
    return [
        Tie(printed, session, drawer, "hash")
        for printed, session, drawer in found
        if printed.startswith(hash) or hash.startswith(printed)
    ]


def turns_that_committed(
    connection: Connection, scope: Scope, hash: str, subject: str, instant: float
) -> list[Tie]:
    """For a commit that is not mined, and so not tied: the one turn that is seen to make it."""
    if printed := turns_that_printed(connection, scope, hash):
        return printed[:1]
    before, after = REACH[SUBJECT]
    is_near = _clue.instant.between(instant - before, instant + after)
    said = (_clue.key == subject_key(subject), _clue.kind == "committed", is_near)
    found = {(session, drawer) for _, session, drawer in _committing(connection, scope, *said)}
    return [Tie(hash, *found.pop(), "message")] if len(found) == 1 else []


def _committing(
    connection: Connection, scope: Scope, *conditions: ColumnElement[bool]
) -> list[tuple[str, str, str]]:
    query = select(_clue.detail, _clue.session, _clue.drawer).where(*conditions, _is_seen(scope))
    query = query.where(_clue.family.in_((HASH, SUBJECT))).order_by(_clue.instant)
    return [(row.detail, row.session, row.drawer) for row in connection.execute(query)]


def subjects_committed(connection: Connection, drawer: str, hash: str) -> set[str]:
    """The keys of the subjects in the call that printed a hash, in the turn of this drawer."""
    printing = (_clue.key == hash[:_SHORT_HASH], _clue.family == HASH, _clue.drawer == drawer)
    calls = select(_clue.event).where(*printing).correlate(None)
    query = select(_clue.key).where(_clue.event.in_(calls), _clue.family == SUBJECT)
    return set(connection.scalars(query))


def hashes_beginning(connection: Connection, scope: Scope, prefix: str) -> list[str]:
    """Of the commits that are live or ever were, such as one from before a rebase."""
    begun = _row.commit.between(prefix, prefix + "g")
    query = select(_row.commit).where(begun, ~scope.hidden.drawer()).distinct()
    return sorted(connection.scalars(query))


def commits_beginning(connection: Connection, scope: Scope, prefix: str) -> list[str]:
    """The ids of the drawers of a scope's commits whose hashes begin so."""
    query = scope.select(_row.id, few=_row.commit.between(prefix, prefix + "g"))
    return sorted(connection.scalars(query))


def hashes_of_drawers(connection: Connection, scope: Scope, prefix: str) -> list[str]:
    """Of the commits whose drawers' ids begin so. A reader may well take one for the other."""
    query = scope.select(_row.commit, few=_row.id.between(prefix, prefix + "g"))
    return list(connection.scalars(query.where(_row.commit.is_not(None))))


def commits_with_hashes(
    connection: Connection, scope: Scope, hashes: Iterable[str]
) -> dict[str, Drawer]:
    rows = connection.scalars(scope.select(_row.row, few=_row.commit.in_(among(hashes))))
    return {commit.commit or "": commit for commit in load_drawers(connection, list(rows), scope)}


def hashes_alike(connection: Connection, scope: Scope, subject: str, instant: float) -> list[str]:
    """Of the commits with this subject and author's date, both of which a rebase keeps."""
    query = scope.select(_row.commit).where(_row.commit.is_not(None), _row.title == subject)
    return list(connection.scalars(query.where(_row.instant == instant)))


def withheld_commits(
    connection: Connection, scope: Scope, instants: Iterable[float]
) -> set[tuple[float, str]]:
    """The date and subject of each commit of these dates that the reader sees under no hash."""
    alike = (_row.commit.is_not(None), _row.instant.in_(among(instants)))
    ever = select(_row.instant, _row.title).where(*alike)
    seen = scope.unfiltered().select(_row.instant, _row.title).where(*alike)
    return {(row.instant, row.title) for row in connection.execute(ever.except_(seen))}


def wings_of_commits(connection: Connection, scope: Scope, hashes: Iterable[str]) -> set[str]:
    return set(connection.scalars(scope.select(_row.wing, few=_row.commit.in_(among(hashes)))))


def commits_naming(connection: Connection, scope: Scope, path: str) -> list[CommitPaths]:
    """The commits with a path that ends with this one or passes through it, the newest first."""
    query = scope.select(_row.commit, _row.instant, _row.files)
    query = query.where(_row.commit.is_not(None), names_file(drawers, path))
    return [
        CommitPaths(hash, instant, [line[1:] for line in files.split("\n")[:-1]])
        for hash, instant, files in connection.execute(
            query.order_by(_row.instant.desc(), _row.born.desc())
        )
    ]
