"""Describing operations for the log: what each wrote, and which of them reverse others."""

import sqlite3
from collections.abc import Sequence

from palacelog.ledger import queries
from palacelog.ledger.events import TYPES, Retracted
from palacelog.ledger.queries import OperationSpan
from palacelog.results import LogEntry
from palacelog.text.labels import clipped, counted

# Of the subject in a log entry, so that the entry fits a terminal's line.
_MAX_ABOUT_LENGTH = 60

_BODIES = "FROM events JOIN payloads USING (number) WHERE operation = ? AND json_valid(body)"


def entries(
    connection: sqlite3.Connection, spans: Sequence[OperationSpan], *, hides_subjects: bool
) -> list[LogEntry]:
    targets = _targets(connection, min((span.first for span in spans), default=0))
    undone_by: dict[str, str] = {}
    for undo, target in targets.items():  # The latest first, so an undo's own fate is known.
        if undo not in undone_by:
            undone_by.setdefault(target, undo)

    def entry(span: OperationSpan) -> LogEntry:
        # An undo is told by the change that it takes back, or by an even number of them restores.
        original, undos = span, set()
        while original.action == "undo" and original.id not in undos:
            if not (target := targets.get(original.id) or _target(connection, original.id)):
                break
            undos.add(original.id)
            original = queries.operation(connection, target)
        summary = _summary(connection, original)
        if undos:
            verb = "takes back" if len(undos) % 2 else "restores"
            summary = f"{verb} the {original.action} of {summary}"
        return LogEntry(
            operation=span.id,
            action=span.action,
            time=span.recorded_at,
            origin=span.origin,
            summary=summary,
            about=None if hides_subjects else _about(connection, original),
            events=sum(span.types.values()),
            first_event=span.first,
            last_event=span.last,
            undoes=targets.get(span.id),
            undone_by=undone_by.get(span.id),
        )

    return [entry(span) for span in spans]


def _summary(connection: sqlite3.Connection, span: OperationSpan) -> str:
    counts = [
        counted(span.types[name], kind.NOUN)
        for name, kind in TYPES.items()
        if kind.NOUN and name in span.types
    ]
    if Retracted.TYPE in span.types:  # A key begins with the kind of thing that it is for.
        key = "json_extract(body, '$.id')"
        kinds = connection.execute(
            f"SELECT substr({key}, 1, instr({key}, ':') - 1), count(*) {_BODIES} AND type = ? "
            "GROUP BY 1",
            (span.id, Retracted.TYPE),
        )
        counts += [f"{counted(count, kind)} removed" for kind, count in kinds]
    return ", ".join(counts or (name.replace(".", " ") for name in span.types))


def _about(connection: sqlite3.Connection, span: OperationSpan) -> str | None:
    """The subject of its last or first event. Where that is one of several wings, all of them."""
    one_for_each_wing = connection.execute(
        f"SELECT min(number) {_BODIES} GROUP BY json_extract(body, '$.wing', '$.place.wing')",
        (span.id,),
    )
    numbers = [span.last, span.first, *(number for (number,) in one_for_each_wing)]
    events = queries.numbered(connection, numbers)
    payloads = [payload for number in numbers if (payload := events[number].payload)]
    subject = next(filter(None, (payload.about() for payload in payloads)), None)
    wings = sorted({wing for payload in payloads for wing in payload.named_wings()})
    if subject not in wings:
        return subject and clipped(subject, _MAX_ABOUT_LENGTH)
    named = ", ".join(wings)
    is_short = len(named) <= _MAX_ABOUT_LENGTH or len(wings) == 1
    return clipped(named, _MAX_ABOUT_LENGTH) if is_short else counted(len(wings), "wing")


def _targets(connection: sqlite3.Connection, first: int) -> dict[str, str]:
    """What each undo from an event on reversed, the latest undo first."""
    undos = connection.execute(
        "SELECT operation FROM events NOT INDEXED WHERE number >= ? AND action = 'undo' "
        "GROUP BY operation ORDER BY max(number) DESC",
        (first,),
    ).fetchall()
    return {undo: target for (undo,) in undos if (target := _target(connection, undo))}


def _target(connection: sqlite3.Connection, undo: str) -> str | None:
    """The operation that an undo reversed. None once all that it wrote has been purged.

    No event names it, but any key's versions tell: an undo takes a key from the value that its
    target gave it back to the one before. So the target is the latest operation that made the
    opposite step. That need not be the one just before, as when two edits are undone in turn.
    """
    (last,) = connection.execute(f"SELECT max(number) {_BODIES}", (undo,)).fetchone()
    if not (payload := last and queries.numbered(connection, [last])[last].payload):
        return None
    versions = queries.versions(connection, payload.key)
    # One step for each operation, with the last value that it gave.
    steps = {event.header.operation: event.payload for event in reversed(versions)}
    operations = list(steps)[: list(steps).index(undo)]
    values = [Retracted(id=payload.key), *(steps[operation] for operation in operations)]
    opposite = (
        operation
        for index, operation in reversed(list(enumerate(operations)))
        if values[index] == payload and values[index + 1] == values[-1]
    )
    return next(opposite, operations[-1] if operations else None)
