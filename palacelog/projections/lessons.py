"""The lessons projection: why files are as they are, and what got past each error."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, select

from palacelog.ledger.events import (
    CommitMined,
    ConversationMined,
    EditMade,
    Event,
    HookHeard,
    MessageMined,
    Retracted,
    ToolUsed,
    TurnPart,
)
from palacelog.projections.analyses import cached
from palacelog.projections.drawers.compose import turn_of
from palacelog.projections.drawers.queries import with_passages
from palacelog.projections.erasure import Erasure
from palacelog.projections.replacements import replaced
from palacelog.projections.scope import EVERYTHING, Scope
from palacelog.projections.tables import (
    Batch,
    Projector,
    among,
    drawers,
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
_TURN = "turn:"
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
        connection, changed = batch.connection, sorted(_changed(batch))
        for start in range(0, len(changed), _BUNDLES_AT_ONCE):
            bundles = changed[start : start + _BUNDLES_AT_ONCE]
            found: list[dict[str, Any]] = []
            read: list[dict[str, Any]] = []
            for bundle, events in _events(batch, registers.c.bundle, bundles).items():
                if bundle.startswith(_TURN) and not _has_worked(events):
                    continue
                found += _rows(batch, bundle, events)
                parts = (part for _, _, part in events if isinstance(part, TurnPart))
                read += ({"key": part.key, "bundle": bundle} for part in parts)
            for table, rows in ((lessons, found), (lesson_events, read)):
                connection.execute(table.delete().where(table.c.bundle.in_(among(bundles))))
                if rows:
                    connection.execute(table.insert(), rows)

    def erase(self, erasure: Erasure) -> None:
        erasure.delete(_lesson.bundle, erasure.bundles)
        erasure.delete(lesson_events.c.bundle, erasure.bundles)

    def content(self, connection: Connection) -> Iterable[Sequence[Any]]:
        return connection.execute(select(lessons).order_by(*_lesson))

    def bookkeeping(self, connection: Connection) -> Iterable[Sequence[Any]]:
        return connection.execute(select(lesson_events).order_by(*lesson_events.c))


def _changed(batch: Batch) -> set[str]:
    """The bundles of the turns and commits that may teach something else now."""
    connection, found, keys, chats = batch.connection, set(), [], []
    for _, _, payload in batch.events():
        if isinstance(payload, TurnPart):
            found.add(_TURN + payload.turn)
        if isinstance(payload, TurnPart | Retracted):
            keys.append(payload.key)
        elif isinstance(payload, ConversationMined):  # It has its turns' folder.
            chats.append(payload.key)
    if keys:
        read = select(lesson_events.c.bundle).where(lesson_events.c.key.in_(among(keys)))
        found.update(connection.scalars(read))
    if chats:
        parts = select(registers.c.bundle).where(registers.c.whole.in_(among(chats))).distinct()
        found.update(b for b in connection.scalars(parts) if b and b.startswith(_TURN))
    for when in (_row.born, _row.retired):
        rows = connection.execute(select(_row.bundle, _row.commit).where(when > batch.after))
        found.update(bundle for bundle, hash in rows if hash or bundle.startswith(_TURN))
    return found


def _events(batch: Batch, column: Any, values: Iterable[str]) -> dict[str, list[Event]]:
    query = select(column, registers.c.number).where(column.in_(among(values)), registers.c.is_set)
    rows = batch.connection.execute(query).all()
    events = batch.fetch(number for _, number in rows)
    found = defaultdict(list)
    for value, number in rows:
        found[value].append(events[number])
    return found


def _has_worked(events: Iterable[Event]) -> bool:
    tools = (tool for _, _, tool in events if isinstance(tool, ToolUsed))
    return any(tool.failed or tool.action == "edit" for tool in tools)


def _rows(batch: Batch, bundle: str, events: Sequence[Event]) -> Iterator[dict[str, Any]]:
    """A lesson is kept only while a drawer has its words, so it follows a forget and an edit."""
    taught, folder = _taught(batch, events)
    if not taught:
        return
    columns = (_row.id, _row.kind, _row.wing, _row.session, _row.instant, passages.c.text)
    query = with_passages(EVERYTHING.select(*columns, few=_row.bundle == bundle))
    order = (_row.kind == "observation", _row.position, _row.part, _row.id)
    shown = batch.connection.execute(query.where(_row.cites.is_(None)).order_by(*order)).all()
    whole = next((row for row in shown if row.kind in ("observation", "commit")), None)
    if whole is None or _events(batch, registers.c.key, [EditMade.key_of(whole.id)]):
        return  # Only this drawer tells what was changed and run.
    for lesson in dict.fromkeys(taught):
        holders = (row for row in shown if lesson.quote in row.text and row.wing == whole.wing)
        if holder := next(holders, None) if lesson.quote else whole:
            where = {"bundle": bundle, "wing": whole.wing, "folder": folder, "drawer": holder.id}
            yield lesson._asdict() | where | {"instant": whole.instant, "session": whole.session}


def _taught(batch: Batch, events: Sequence[Event]) -> tuple[list[Lesson], str | None]:
    """The lessons of a commit or a turn, and the folder that their paths are relative to."""
    for _, _, commit in events:
        if isinstance(commit, CommitMined):
            is_lost = commit.fate == "dropped" or commit.more_paths
            return [] if is_lost else _of_commit(commit.message, commit.paths), None
    parts = (part for _, _, part in events if isinstance(part, TurnPart))
    keys = {ConversationMined.key_of(part.conversation) for part in parts}
    chats = {key: found[0] for key, found in _events(batch, registers.c.key, keys).items()}
    if not (turn := turn_of(events, chats)):
        return [], None
    return _of_turn(events, turn[1].cwd), turn[1].cwd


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
