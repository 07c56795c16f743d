"""Which drawers go with some erased events, provided that no other drawer ever depended on those.

A bundle's rows come from its own events, the file's chunks or the conversation, the overrides of
its drawers, and the wings. Those of a summary or a recap also come from the rows of turns. So the
other bundles keep their rows, of every time, if each erased event is of one of the first three
kinds, its bundle has no event left, and nothing that is left retells it.
"""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import select

from palacelog.ledger.drafts.packing import rest_of
from palacelog.ledger.events import (
    ChunkMined,
    ConversationMined,
    Event,
    FileMined,
    ForgetSet,
    SummaryWritten,
    TurnPart,
)
from palacelog.projections.drawers.compose import SOURCE_PREFIXES, SUMMARY_PREFIX, bundle_and_whole
from palacelog.projections.drawers.overrides import OVERRIDE_PREFIXES
from palacelog.projections.erasure import Erasure, NeedsReplay
from palacelog.projections.tables import (
    among,
    dialogues,
    drawers,
    passages,
    registers,
    summary_turns,
)

_TURN = "turn:"
_row = drawers.c
_COLUMNS = (_row.row, _row.id, _row.bundle, _row.session, _row.whole, _row.instant)


def erase_bundles(erasure: Erasure) -> None:
    connection = erasure.connection
    sources, overrides = erasure.keys(*SOURCE_PREFIXES), erasure.keys(*OVERRIDE_PREFIXES)
    erasure.bundles = bundles = _bundles(erasure)
    rows = connection.execute(select(*_COLUMNS).where(_row.bundle.in_(among(bundles)))).all()
    erasure.rows = [row.row for row in rows]
    stays = _row.row.not_in(among(erasure.rows))
    if connection.scalar(select(_row.row).where(_row.id.in_(among(r.id for r in rows)), stays)):
        raise NeedsReplay("a drawer has also been in another bundle")
    _require_nothing_left(erasure, bundles, rows)
    if not {key.partition(":")[2] for key in overrides} <= _overridden(erasure, sources, rows):
        raise NeedsReplay("a drawer that stays loses an edit, a move, a pin or a forget")

    erasure.delete(registers.c.key, sources | overrides)
    erasure.delete(summary_turns.c.summary, bundles)
    erasure.delete(dialogues.c.bundle, bundles)
    live = drawers.update().where(_row.row.in_(among(erasure.rows)), _row.retired.is_(None))
    connection.execute(live.values(retired=erasure.position + 1))
    # The text of a hidden drawer may have been stored without a row, which leaves no telling whose
    # it is. Nothing reads such passages, so all of them go.
    unused = select(passages.c.id).where(passages.c.id.not_in(select(_row.passage).where(stays)))
    erasure.passages = connection.scalars(unused).all()


def _bundles(erasure: Erasure) -> set[str]:
    """Those of the erased events. A chunk takes its file's, whose list is stated again."""
    payloads = [payload for _, _, payload in erasure.events if payload]
    bundles = {bundle for bundle, _ in map(bundle_and_whole, payloads) if bundle}
    files = {FileMined.key_of(chunk.file) for chunk in payloads if isinstance(chunk, ChunkMined)}
    if files - bundles:
        raise NeedsReplay("a file that stays loses a chunk")
    return bundles


def _require_nothing_left(erasure: Erasure, bundles: set[str], rows: Sequence[Any]) -> None:
    """Raise if a remaining event is of these turns or conversations, or may retell one."""
    turns = {bundle.removeprefix(_TURN) for bundle in bundles if bundle.startswith(_TURN)}
    chats = {chat.id for _, _, chat in erasure.events if isinstance(chat, ConversationMined)}
    said = [row for row in rows if row.bundle.startswith(_TURN)]
    parts = [(e, e.payload) for e in erasure.events if isinstance(e.payload, TurnPart)]
    since = min([*(row.instant for row in said), *(_instant(e) for e, _ in parts)], default=0)
    sessions = select(_row.whole).where(_row.session.in_(among({row.session for row in said})))
    related = {*erasure.connection.scalars(sessions), *(part.conversation for _, part in parts)}
    names = {row.session for row in said if row.session}
    related |= _conversations_of(erasure, names)
    for event in erasure.remaining(turns | chats | related | names):
        payload = event.payload
        bundle = (payload and bundle_and_whole(payload)[0]) or ""
        if not isinstance(payload, TurnPart):
            is_apart = isinstance(payload, SummaryWritten) and turns.isdisjoint(payload.turns)
            if bundle.startswith(SUMMARY_PREFIX) and not is_apart:
                raise NeedsReplay("a summary that stays may depend on an erased turn")
            continue
        if bundle in bundles or payload.conversation in chats:
            raise NeedsReplay("a turn or a conversation loses only some of its events")
        is_recap = bundle.startswith(SUMMARY_PREFIX) and payload.conversation in related
        if is_recap and not (_instant(event) < since and _is_as_first_told(erasure, event, bundle)):
            raise NeedsReplay("a recap that stays may depend on an erased turn")


def _conversations_of(erasure: Erasure, sessions: Collection[str]) -> set[str]:
    """A conversation that has only recaps, and hidden ones, is in no row."""
    events = erasure.remaining_of(ConversationMined) if sessions else ()
    chats = (chat for _, _, chat in events if isinstance(chat, ConversationMined))
    return {chat.id for chat in chats if chat.session in sessions}


def _is_as_first_told(erasure: Erasure, recap: Event, bundle: str) -> bool:
    """Whether its rows never changed. Else an erased event may have been what brought that on."""
    spans = select(_row.born, _row.retired).where(
        _row.whole == getattr(recap.payload, "conversation", None), _row.bundle == bundle
    )
    first = (erasure.end_of_unit(recap), None)
    return all(tuple(span) == first for span in erasure.connection.execute(spans))


def _overridden(erasure: Erasure, sources: set[str], rows: Sequence[Any]) -> set[str]:
    """The ids by which an override reaches these rows, and no others."""
    ids = {row.id for row in rows}
    for _, _, payload in erasure.events:
        if isinstance(payload, TurnPart) and bundle_and_whole(payload)[0] == _TURN + payload.turn:
            ids.add(rest_of(payload.turn))
        elif isinstance(payload, ForgetSet) and ForgetSet.message_named_by(payload.id) in sources:
            ids.add(payload.id)
        elif isinstance(payload, ConversationMined):
            ids.add(ForgetSet.title_id(payload.id))
            if not (payload.session and _goes_on(erasure, payload.session)):
                ids.add(ForgetSet.session_id(payload.session, payload.id))
    return ids


def _goes_on(erasure: Erasure, session: str) -> bool:
    """Whether another conversation, or a turn that is filed apart, is of this session."""
    others = select(_row.row).where(_row.session == session, _row.row.not_in(among(erasure.rows)))
    return bool(erasure.connection.scalar(others) or _conversations_of(erasure, [session]))


def _instant(event: Event) -> float:
    return datetime.fromisoformat(event.header.happened_at).timestamp()
