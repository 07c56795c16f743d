"""The drawers of a recap or a compaction summary, which a host's model wrote."""

from collections.abc import Iterator, Mapping
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, literal, select

from palacelog.ledger.events import ConversationMined, EditMade, Event, ForgetSet, MessageMined
from palacelog.projections.drawers.model import ComposedDrawer, Segment, gist_of, rooms_for_text
from palacelog.projections.tables import drawers, registers
from palacelog.results import MessageRef
from palacelog.text.chunks import cut
from palacelog.text.names import make_id

_TITLES = {"recap": "Recap", "compaction": "Compaction summary"}
_AFTER_ITS_TURN = 1_500_000  # The first `part`, which sorts it after an observation.
_row = drawers.c


def compose_retelling(
    connection: Connection, message: MessageMined, time: str, referenced: Mapping[str, Event]
) -> Iterator[ComposedDrawer]:
    """It may retell any earlier turn of its session, in any words.

    So it is shown only while those are in one wing, and none of them is forgotten or edited.
    """
    whole = referenced.get(ConversationMined.key_of(message.conversation))
    if not whole or not isinstance(chat := whole.payload, ConversationMined) or not chat.session:
        return
    earlier = (
        (_row.session == chat.session)
        & (_row.instant <= datetime.fromisoformat(time).timestamp())
        & _row.bundle.startswith("turn:")
    )
    live = select(_row.wing).where(earlier, _row.retired.is_(None)).distinct()
    wings = connection.scalars(live.limit(2)).all()
    if len(wings) != 1 or _is_overridden(connection, chat, earlier):
        return
    title = _TITLES[message.origin or ""]
    label = f"{title} (model-written): "
    rooms = rooms_for_text([(message.text, 1)], wings[0], chat.branch, chat.title)
    for part, piece in enumerate(cut(message.text)):
        text = label + message.text[piece.start : piece.end]
        segments = [Segment(len(label), len(text), personal=False)]
        yield ComposedDrawer(
            id=make_id("drawer", message.id, part),
            kind="summary",
            label=message.origin,
            by_model=True,
            wing=wings[0],
            rooms=rooms.fixed(chat.room) if chat.room else rooms,
            has_stated_room=bool(chat.room),
            hall="hall_events",
            time=time,
            whole=chat.id,
            text=text,
            segments=segments,
            gist=gist_of(text, segments, has_statements=False),
            source=message.source,
            session=chat.session,
            branch=message.branch,
            position=message.position,
            end_position=message.position,
            part=_AFTER_ITS_TURN + part,
            messages=[MessageRef(message.source_id, message.role, None, time, message.origin)],
        )


def _is_overridden(
    connection: Connection, chat: ConversationMined, earlier: ColumnElement[bool]
) -> bool:
    key = registers.c.key
    conditions = [
        key == ForgetSet.key_of(ForgetSet.session_id(chat.session, chat.id)),
        *(
            key.in_(select(literal(kind.key_of("")) + _row.id).where(earlier))
            for kind in (ForgetSet, EditMade)
        ),
    ]
    return any(
        connection.scalar(select(key).where(condition, registers.c.is_set).limit(1))
        for condition in conditions
    )
