"""The drawers of a recap, a compaction summary or a handoff, which a host's model wrote."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import CompoundSelect, Connection, bindparam, literal, select, union_all

from palacelog.ledger.events import (
    ConversationMined,
    EditMade,
    Event,
    ForgetSet,
    HandoffWritten,
    MessageMined,
)
from palacelog.projections.drawers.model import ComposedDrawer, Segment, gist_of, rooms_for_text
from palacelog.projections.tables import among_parameter, drawers, listed, registers
from palacelog.results import MessageRef
from palacelog.text.chunks import cut
from palacelog.text.labels import HANDOFF_HEADINGS, clipped, handoff_text
from palacelog.text.names import make_id

HANDOFF = "handoff"
"""The label of a handoff's drawer."""

_MAX_TITLE = 100
_TITLES = {"recap": "Recap", "compaction": "Compaction summary"}
_AFTER_ITS_TURN = 1_500_000  # The first `part`, which sorts it after an observation.
_row, _key = drawers.c, registers.c.key

_RETOLD = (
    (_row.session == bindparam("session"))
    & ((_row.instant <= bindparam("instant")) | _row.bundle.in_(among_parameter("turns")))
    & _row.bundle.startswith("turn:")
)
_WINGS = select(_row.wing).where(_RETOLD, _row.retired.is_(None)).distinct().limit(2)
_OVERRIDES: CompoundSelect[Any] = union_all(
    select(bindparam("forget")),
    *(select(literal(kind.key_of("")) + _row.id).where(_RETOLD) for kind in (ForgetSet, EditMade)),
)
_IS_OVERRIDDEN = select(_key).where(_key.in_(_OVERRIDES), registers.c.is_set).limit(1)


def compose_retelling(
    connection: Connection, message: MessageMined, time: str, referenced: Mapping[str, Event]
) -> Iterator[ComposedDrawer]:
    whole = referenced.get(ConversationMined.key_of(message.conversation))
    if not whole or not isinstance(chat := whole.payload, ConversationMined) or not chat.session:
        return
    if not (wing := wing_of_retold(connection, chat.session, chat.id, time)):
        return
    title = _TITLES[message.origin or ""]
    label = f"{title} (model-written): "
    rooms = rooms_for_text([(message.text, 1)], wing, chat.branch, chat.title)
    for part, piece in enumerate(cut(message.text)):
        text = label + message.text[piece.start : piece.end]
        segments = [Segment(len(label), len(text), personal=False)]
        yield ComposedDrawer(
            id=make_id("drawer", message.id, part),
            kind="summary",
            label=message.origin,
            by_model=True,
            wing=wing,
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


def compose_handoff(
    connection: Connection, handoff: HandoffWritten, time: str
) -> Iterator[ComposedDrawer]:
    session, conversation, wing = handoff.session, handoff.conversation, handoff.wing
    if session and conversation:
        wing = wing_of_retold(connection, session, conversation, time, handoff.turns) or ""
    if not wing:
        return
    text = handoff_text(handoff.topic, {name: getattr(handoff, name) for name in HANDOFF_HEADINGS})
    segments = [Segment(text.index(":") + 1, len(text), personal=False)]
    yield ComposedDrawer(
        id=handoff.id,
        kind="summary",
        label=HANDOFF,
        title=clipped(handoff.topic, _MAX_TITLE) or None,
        by_model=True,
        wing=wing,
        rooms=rooms_for_text([(text[segments[0].start :], 1)], wing),
        has_stated_room=False,
        hall="hall_events",
        time=time,
        whole=handoff.id,
        text=text,
        segments=segments,
        gist=gist_of(text, segments, has_statements=False),
        session=session,
        part=_AFTER_ITS_TURN,
    )


def wing_of_retold(
    connection: Connection, session: str, conversation: str, time: str, turns: Sequence[str] = ()
) -> str | None:
    """The wing of a text that may retell, in any words, these turns and all before its time.

    It is shown only while those are in one wing, and none of them is forgotten or edited.
    """
    given = {
        "session": session,
        "instant": datetime.fromisoformat(time).timestamp(),
        "turns": listed(f"turn:{id}" for id in turns),
        "forget": ForgetSet.key_of(ForgetSet.session_id(session, conversation)),
    }
    wings: Sequence[str] = connection.scalars(_WINGS, given).all()
    return None if len(wings) != 1 or connection.scalar(_IS_OVERRIDDEN, given) else wings[0]
