"""Telling from the ledger which turns are news to a feed, and when they are complete.

News is a tool call that capture was the first to record, in this copy of the palace, lately.
Nothing that is mined, imported, restored, replicated or recorded again can be that.
"""

import time
from datetime import datetime

from palacelog.ledger._events import HookHeard, SessionSeen, ToolUsed
from palacelog.ledger._header import Event
from palacelog.ledger._ledger import Ledger
from palacelog.ledger._origin import seat_of
from palacelog.palace._feeds.cursors import Cursor, Turn

_NEWS_SECONDS = 86_400
_REMEMBERED_SECONDS = 14 * 86_400


def advance(ledger: Ledger, cursor: Cursor) -> None:
    now, head = time.time(), ledger.head()
    if head > cursor.number and ledger.types_after(cursor.number) & {ToolUsed.TYPE, HookHeard.TYPE}:
        with ledger.connection() as connection:
            seat = seat_of(ledger.layout)
            own = connection.execute("SELECT origin FROM heads WHERE seat = ?", (seat,))
            origins = {origin for (origin,) in own}
        earliest = max(cursor.since, now - _NEWS_SECONDS)
        for event in ledger.scan(cursor.number):
            if event.number > head:
                break
            header = event.header
            is_news = (
                header.action == "capture"
                and header.origin in origins
                and datetime.fromisoformat(header.happened_at).timestamp() >= earliest
            )
            _take(ledger, cursor, event, is_news=is_news)
    cursor.number, cursor.hash = head, ledger.hash_at(head)
    cursor.done = {id: at for id, at in cursor.done.items() if at > now - _REMEMBERED_SECONDS}
    for id in [id for id, turn in cursor.waiting.items() if turn.noticed < now - _NEWS_SECONDS]:
        settle(cursor, id)


def settle(cursor: Cursor, id: str) -> None:
    del cursor.waiting[id]
    cursor.done[id] = int(time.time())


def is_complete(ledger: Ledger, turn: Turn) -> bool:
    session = ledger.live(SessionSeen, turn.conversation)
    return turn.has_reply or session is None or session.ended or session.turn != turn.heard_as


def _take(ledger: Ledger, cursor: Cursor, event: Event, *, is_news: bool) -> None:
    match event.payload:
        case HookHeard(role="assistant", speaker=None) as reply if is_news:
            for turn in cursor.waiting.values():
                turn.has_reply |= turn.heard_as == reply.turn
        case ToolUsed() as tool if is_news or cursor.waiting or cursor.done:
            earlier = [
                one.payload for one in ledger.versions(tool.key) if one.number < event.number
            ]
            for one in earlier:
                if isinstance(one, ToolUsed) and one.turn != tool.turn:
                    _carry_over(cursor, one.turn, tool.turn)
            if is_news and not earlier and tool.turn not in cursor.done:
                _notice(ledger, cursor, tool, datetime.fromisoformat(event.header.happened_at))


def _carry_over(cursor: Cursor, old: str, new: str) -> None:
    """The transcript has a call in another turn than the hook had, so in another observation."""
    if old in cursor.done:
        cursor.waiting.pop(new, None)
        cursor.done[new] = cursor.done[old]
    elif (turn := cursor.waiting.get(old)) and new not in cursor.done:
        cursor.waiting[new] = Turn(turn.conversation, turn.heard_as, turn.noticed, turn.has_reply)


def _notice(ledger: Ledger, cursor: Cursor, tool: ToolUsed, when: datetime) -> None:
    if tool.position is None:  # A hook heard it, so the turn goes on whatever was said before.
        cursor.waiting[tool.turn] = Turn(tool.conversation, tool.turn, when.timestamp())
    elif tool.turn not in cursor.waiting and (
        session := ledger.live(SessionSeen, tool.conversation)
    ):
        last = ledger.live(HookHeard, session.last or "")
        has_reply = bool(last and last.role == "assistant" and not last.speaker)
        cursor.waiting[tool.turn] = Turn(session.id, session.turn, when.timestamp(), has_reply)
