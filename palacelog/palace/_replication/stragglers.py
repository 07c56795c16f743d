"""Copies of purged text that another machine had mined before it heard of the purge."""

from palacelog.ledger._events import (
    ChunkMined,
    ConversationMined,
    FileMined,
    HookHeard,
    MarkSet,
    MemoryImported,
    MessageMined,
    Payload,
    ToolUsed,
)
from palacelog.ledger._ledger import Ledger
from palacelog.ledger._marks import IMPORTS, Live, Marks
from palacelog.ledger._purge_plan import Targets


def stragglers(ledger: Ledger, after: int) -> Targets | None:
    """What arrived after an event, and has the marks of an earlier purge that was made here."""
    marks: dict[str, tuple[int, Payload]] = {}
    for mark in ledger.all_live(MarkSet):
        number = ledger.versions(mark.key)[0].number
        if ledger.is_own(number):
            marks[mark.key] = (number, mark)
    targets = Targets()
    for number, _, payload in ledger.scan(after) if marks else ():

        def live(key: str, number: int = number) -> Payload | None:
            return marks[key][1] if key in marks and marks[key][0] < number else None

        if isinstance(payload, FileMined | ConversationMined) and Marks(payload.id, live).is_whole:
            targets.wholes.add(payload.id)
        elif payload and _is_marked(payload, live):
            # A text that the purge left alone may share a line with the one that it erased.
            first = min(one.number for one in ledger.versions(payload.key))
            if first > after and not ledger.is_own(first):
                targets.keys.add(payload.key)
    return targets if targets.keys or targets.wholes else None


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
