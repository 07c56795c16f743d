"""The lessons projection: why files are as they are, and what got past each error."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, select

from palacelog.ledger.events import (
    CommitMined,
    EditMade,
    Event,
    HookHeard,
    MessageMined,
    ToolUsed,
    TurnPart,
)
from palacelog.projections.analyses import cached
from palacelog.projections.drawers.live_turns import live_events, live_turns, touched
from palacelog.projections.drawers.queries import with_passages
from palacelog.projections.erasure import Erasure
from palacelog.projections.replacements import replaced
from palacelog.projections.scope import EVERYTHING, Scope
from palacelog.projections.tables import (
    Batch,
    Projector,
    among,
    drawers,
    insert_rows,
    lesson_events,
    lessons,
    passages,
    registers,
)
from palacelog.text.failures import signature
from palacelog.text.lessons import (
    AVOIDED,
    FILE,
    FIXED,
    OPEN,
    SOLVED,
    Lesson,
    Step,
    lessons_of_commit,
    lessons_of_turn,
)
from palacelog.text.paths import relative

# A judgement: a fix that comes later than this in the session is taken for other work.
_FIXED_WITHIN_SECONDS = 3600
_BUNDLES_AT_ONCE = 200
_row, _lesson = drawers.c, lessons.c


class Learned(NamedTuple):
    """A lesson that still holds, as a reader gets it."""

    kind: str
    subject: str
    text: str
    title: str
    weight: int
    is_shared: bool
    folder: str | None
    """What a path in `subject` is relative to. None stands for the repository's top."""
    drawer: str
    time: str
    instant: float
    session: str | None
    branch: str | None


def reasons_for_files(connection: Connection, scope: Scope, limit: int) -> list[Learned]:
    """The latest first."""
    return _standing(connection, scope, _lesson.kind == FILE, limit)


def solutions(
    connection: Connection, scope: Scope, limit: int, output: str | None = None
) -> list[Learned]:
    """What got past errors, or past the one in a command's `output`. The latest come first.

    Each has the error's signature as its subject. An error that outlasted its turn is solved by the
    first later turn of the session in which its command passed after edits, or a fix was committed.
    """
    errors = [] if output is None else [_lesson.subject == (signature(output) or "")]
    found = _standing(connection, scope, _lesson.kind.in_((SOLVED, AVOIDED)), limit, *errors)
    left_open = _standing(connection, scope, _lesson.kind == OPEN, limit, *errors)
    of_those = _lesson.session.in_(among({error.session for error in left_open}))
    fixes = defaultdict(list)
    for fix in _standing(connection, scope, _lesson.kind == FIXED, limit, of_those)[::-1]:
        fixes[fix.session].append(fix)
    for error in left_open:
        for fix in fixes[error.session]:
            is_next = 0 < fix.instant - error.instant <= _FIXED_WITHIN_SECONDS
            if is_next and fix.subject in ("", error.text):
                found.append(fix._replace(kind=SOLVED, subject=error.subject))
                break
    return sorted(found, key=lambda lesson: -lesson.instant)[:limit]


def _standing(
    connection: Connection,
    scope: Scope,
    kind: ColumnElement[bool],
    limit: int,
    *conditions: ColumnElement[bool],
) -> list[Learned]:
    """Those whose drawers the scope has, and whose words were not replaced."""
    own = (_lesson[name] for name in Learned._fields[:8])
    columns = (*own, _row.time, _lesson.instant, _lesson.session, _row.branch, _lesson.quote)
    query = scope.select(*columns, few=_row.id == _lesson.drawer).where(kind, *conditions)
    if scope.wings:
        query = query.where(_lesson.wing.in_(scope.wings))
    order = (_lesson.instant.desc(), _lesson.drawer, _lesson.subject, _lesson.text)
    rows = connection.execute(query.order_by(*order).limit(limit)).all()
    # An observation retells its turn, so what is replaced in any of the turn's drawers counts.
    ids = among({row.drawer for row in rows})
    bundles = select(_lesson.bundle).where(_lesson.drawer.in_(ids))
    akin = EVERYTHING.select(_row.id, _row.bundle, few=_row.bundle.in_(bundles))
    bundle_of = {row.id: row.bundle for row in connection.execute(akin)}
    links = defaultdict(list)
    for link in replaced(connection, scope, bundle_of):
        links[bundle_of[link.old]].append(link)
    return [
        Learned(*row[:-1])
        for row in rows
        if not any(link.covers(row.quote or None) for link in links[bundle_of[row.drawer]])
    ]


class Lessons(Projector):
    NAME = "lessons"
    VERSION = 1

    def apply(self, batch: Batch) -> None:
        connection, changed = batch.connection, touched(batch)
        former = select(lesson_events.c.bundle).where(lesson_events.c.key.in_(among(changed.keys)))
        turns = sorted({*changed.turns, *connection.scalars(former)})
        commits = sorted(set(changed.commits.values()))
        for table in (lessons, lesson_events):
            connection.execute(table.delete().where(table.c.bundle.in_(among(turns + commits))))
        for bundles in _in_steps(turns):
            taught, read = {}, []
            for bundle, (events, chat) in live_turns(batch, bundles):
                if _has_worked(events):
                    parts = (part for _, _, part in events if isinstance(part, TurnPart))
                    read += [{"key": part.key, "bundle": bundle} for part in parts]
                    if chat and (found := _of_turn(events, chat.cwd)):
                        taught[bundle] = _Taught(found, chat.cwd)
            insert_rows(connection, lesson_events, read)
            insert_rows(connection, lessons, list(_rows(batch, taught)))
        for bundles in _in_steps(commits):
            taught = {
                bundle: _Taught(found, None)
                for bundle, events in live_events(batch, registers.c.bundle, bundles).items()
                for _, _, commit in events
                if isinstance(commit, CommitMined)
                and not (commit.fate == "dropped" or commit.more_paths)
                and (found := _of_commit(commit.message, commit.paths))
            }
            insert_rows(connection, lessons, list(_rows(batch, taught)))

    def erase(self, erasure: Erasure) -> None:
        erasure.delete(_lesson.bundle, erasure.bundles)
        erasure.delete(lesson_events.c.bundle, erasure.bundles)

    def content(self, connection: Connection) -> Iterable[Sequence[Any]]:
        return connection.execute(select(lessons).order_by(*_lesson))

    def bookkeeping(self, connection: Connection) -> Iterable[Sequence[Any]]:
        return connection.execute(select(lesson_events).order_by(*lesson_events.c))


class _Taught(NamedTuple):
    lessons: list[Lesson]
    folder: str | None
    """What their paths are relative to."""


def _in_steps(bundles: list[str]) -> Iterator[list[str]]:
    return (bundles[at : at + _BUNDLES_AT_ONCE] for at in range(0, len(bundles), _BUNDLES_AT_ONCE))


def _has_worked(events: Iterable[Event]) -> bool:
    tools = (tool for _, _, tool in events if isinstance(tool, ToolUsed))
    return any(tool.failed or tool.action == "edit" for tool in tools)


def _rows(batch: Batch, taught: dict[str, _Taught]) -> Iterator[dict[str, Any]]:
    """A lesson is kept only while a drawer has its words, so it follows a forget and an edit."""
    if not taught:
        return
    columns = (_row.id, _row.bundle, _row.kind, _row.wing, _row.session, _row.instant)
    query = EVERYTHING.select(*columns, passages.c.text, few=_row.bundle.in_(among(taught)))
    query = with_passages(query).where(_row.cites.is_(None))
    order = (_row.kind == "observation", _row.position, _row.part, _row.id)
    shown = defaultdict(list)
    wholes: dict[str, Any] = {}  # Only these drawers tell what was changed and run.
    for row in batch.connection.execute(query.order_by(*order)):
        shown[row.bundle].append(row)
        if row.kind in ("observation", "commit"):
            wholes.setdefault(row.bundle, row)
    edits = live_events(batch, registers.c.key, (EditMade.key_of(w.id) for w in wholes.values()))
    for bundle, whole in wholes.items():
        if EditMade.key_of(whole.id) in edits:
            continue
        where = {"bundle": bundle, "wing": whole.wing, "folder": taught[bundle].folder}
        when = {"instant": whole.instant, "session": whole.session}
        for lesson in dict.fromkeys(taught[bundle].lessons):
            holders = (r for r in shown[bundle] if lesson.quote in r.text and r.wing == whole.wing)
            if holder := next(holders, None) if lesson.quote else whole:
                yield lesson._asdict() | where | when | {"drawer": holder.id}


@cached
def _of_commit(message: str, paths: Sequence[str]) -> list[Lesson]:
    return list(lessons_of_commit(message, paths))


@cached
def _of_turn(events: Sequence[Event], folder: str | None) -> list[Lesson]:
    return lessons_of_turn(_steps(events, folder))


def _steps(events: Sequence[Event], folder: str | None) -> list[Step]:
    """A transcript's parts in its order, and then what only hooks have heard, in theirs."""
    is_mined = any(
        isinstance(part, MessageMined) and part.role == "assistant" and part.text
        for _, _, part in events
    )
    ordered: list[tuple[tuple[bool, int, bool, int, str], ToolUsed | str]] = []
    for _, header, part in events:
        if isinstance(part, ToolUsed):
            is_heard = part.position is None
            ordered.append(((is_heard, part.position or 0, True, part.step, header.stamp), part))
        elif isinstance(part, MessageMined | HookHeard) and part.role == "assistant":
            if part.origin or not part.text.strip():
                continue
            if isinstance(part, MessageMined):
                ordered.append(((False, part.position, False, part.step, header.stamp), part.text))
            elif not is_mined:
                ordered.append(((True, 0, True, 0, header.stamp), part.text))
    steps, command = [], ""
    for _, said_or_done in sorted(ordered, key=lambda pair: pair[0]):
        if isinstance(tool := said_or_done, str):
            steps.append(Step(said=tool))
        elif tool.action == "edit" and not tool.failed:
            paths = (path.replace("\\", "/") for path in tool.paths)
            short = ((folder and relative(path, folder)) or path for path in paths)
            steps.append(Step(edited=[path.removeprefix("./") for path in short]))
        elif tool.action == "command":
            command = tool.command or command  # A call without one waits for the one before it.
            steps.append(Step("", (), command, tool.output, tool.failed, tool.message))
    return steps
