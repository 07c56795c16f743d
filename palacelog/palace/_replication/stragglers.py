"""What escaped a purge because it was written before its machine had heard of that purge.

Each machine answers for what only it can know. The one that purged has the marks, and finds other
copies of the text. The one that made an edit or a summary knows that its drawers once existed.
"""

from collections.abc import Iterator
from math import inf

from palacelog.ledger._events import (
    ChunkMined,
    ConversationMined,
    EditMade,
    FileMined,
    HookHeard,
    MarkSet,
    MemoryImported,
    MessageMined,
    MoveMade,
    Payload,
    PinSet,
    PurgeDone,
    SummaryWritten,
    ToolUsed,
)
from palacelog.ledger._header import Event
from palacelog.ledger._ledger import Ledger
from palacelog.ledger._marks import IMPORTS, Live, Marks
from palacelog.ledger._purge_plan import Targets
from palacelog.palace._parts import Parts
from palacelog.projections._queries.history import Span, with_any


def stragglers(parts: Parts, after: int) -> Targets | None:
    """What has to go because of the events that arrived after this one."""
    ledger, targets = parts.ledger, Targets()
    _add_copies(targets, ledger, after)
    purges = (ledger.versions(one.key)[0].number for one in ledger.all_live(PurgeDone))
    if ledger.last_purge() > after and any(n > after and not ledger.is_own(n) for n in purges):
        _add_orphans(targets, parts)
    return None if targets == Targets() else targets


def _add_copies(targets: Targets, ledger: Ledger, after: int) -> None:
    """What has the marks of an earlier purge that was made here."""
    marks: dict[str, Event] = {}
    for mark in ledger.all_live(MarkSet):
        # Another machine's purge in the same source may have set the live one.
        own = (one for one in ledger.versions(mark.key) if ledger.is_own(one.number))
        if latest := next(own, None):
            marks[mark.key] = latest
    for number, _, payload in ledger.scan(after) if marks else ():

        def live(key: str, number: int = number) -> Payload | None:
            return marks[key].payload if key in marks and marks[key].number < number else None

        if isinstance(payload, FileMined | ConversationMined) and Marks(payload.id, live).is_whole:
            targets.wholes.add(payload.id)
        elif payload and _is_marked(payload, live):
            # A text that the purge left alone may share a line with the one that it erased.
            first = min(one.number for one in ledger.versions(payload.key))
            if first > after and not ledger.is_own(first):
                targets.keys.add(payload.key)


def _is_marked(payload: Payload, live: Live) -> bool:
    match payload:
        case ChunkMined():
            marks = Marks(payload.file, live)
            return bool(marks) and any(marks.has(one) for one in payload.text.split("\n") if one)
        case MessageMined() | HookHeard():
            is_listed = bool(Marks(payload.id, live))
            return is_listed or Marks(payload.conversation, live).has(payload.text)
        case ToolUsed():
            return Marks(payload.conversation, live).has(payload.id)
        case MemoryImported():
            return Marks(IMPORTS, live).has(payload.text)
    return False


def _add_orphans(targets: Targets, parts: Parts) -> None:
    """What was said here of drawers that a replay no longer gives, not even as retired ones."""
    ledger = parts.ledger
    said = {
        payload.key: payload
        for number, _, payload in ledger.scan()
        if isinstance(payload, EditMade | MoveMade | PinSet | SummaryWritten)
        and ledger.is_own(number)
    }
    if not said:
        return
    parts.views.catch_up()
    rows: dict[str, list[Span]] = {one.id: [] for one in said.values()}
    for span in parts.views.read(lambda views: with_any(views, id=rows)):
        rows[span.id].append(span)
    for key, payload in said.items():
        if isinstance(payload, SummaryWritten):
            targets.summaries.update(_never_shown(ledger, key, rows[payload.id]))
        elif not rows[payload.id]:
            targets.keys.add(key)


def _never_shown(ledger: Ledger, key: str, rows: list[Span]) -> Iterator[SummaryWritten]:
    """The versions of a summary that were written here, and have no row before the next one."""
    end = inf
    for number, header, summary in ledger.versions(key):
        if (
            isinstance(summary, SummaryWritten)
            and header.action != "undo"
            and ledger.is_own(number)
            and not any(row.born < end and number < (row.retired or inf) for row in rows)
        ):
            yield summary
        end = min(end, number)
