"""The drawers projection: which events are live, and the rows of the drawers that they make."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import chain, islice
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, bindparam, func, or_, select
from sqlalchemy.dialects import sqlite

from palacelog.ledger.events import (
    ChunkMined,
    ConversationMined,
    EditMade,
    Event,
    ForgetSet,
    HandoffWritten,
    MessageMined,
    Payload,
    Retracted,
)
from palacelog.projections.drawers.compose import (
    SOURCE_PREFIXES,
    SUMMARY_PREFIX,
    SummaryDependencies,
    bundle_and_whole,
    compose,
    compose_summary,
    references,
)
from palacelog.projections.drawers.erasing import erase_bundles
from palacelog.projections.drawers.large_turns import LargeTurns, is_large_turn
from palacelog.projections.drawers.model import ComposedDrawer
from palacelog.projections.drawers.overrides import (
    OVERRIDE_PREFIXES,
    WING_PREFIXES,
    Wings,
    with_edit,
    with_overrides,
    with_quotes,
    with_turn,
)
from palacelog.projections.erasure import Erasure
from palacelog.projections.scope import EVERYTHING
from palacelog.projections.tables import (
    Batch,
    Projector,
    among,
    drawers,
    insert_rows,
    passages,
    registers,
)
from palacelog.text.authorship import RETELLINGS
from palacelog.text.names import make_id

_LOCAL_COLUMNS = ("row", "born", "retired", "passage")

_STATED = [column for column in drawers.c if column.name not in (*_LOCAL_COLUMNS, "room")]
"""The columns that a drawer's own events decide. The rooms projector sets `room`."""

_COMPARED = [*_STATED, drawers.c.passage]
_COMPARED_NAMES = [column.name for column in _COMPARED]

_KEY_PREFIXES = (*SOURCE_PREFIXES, *WING_PREFIXES, *OVERRIDE_PREFIXES)
_SET_REGISTER = str(registers.insert().prefix_with("OR REPLACE").compile(dialect=sqlite.dialect()))
_CHUNK = ChunkMined.key_of("")
_CONVERSATION = ConversationMined.key_of("")
# Bounds the memory of one step, since a renaming dirties every bundle of a wing.
_BUNDLES_PER_STEP = 2000


def _write_rows(
    connection: Connection,
    bundles: Mapping[str, Sequence[ComposedDrawer]],
    as_of: Mapping[str, int],
    observations: Mapping[str, str],
) -> None:
    """Retire and add rows where a bundle's drawers have changed, at its event in `as_of`.

    Of a bundle in `observations`, only that drawer and its quotes are given.
    """
    composed = [(bundle, drawer) for bundle in sorted(bundles) for drawer in bundles[bundle]]
    composed.sort(key=lambda pair: as_of[pair[0]])
    passage_ids = _passages(connection, [drawer for _, drawer in composed])
    wanted, hidden = {}, {}
    for (bundle, drawer), passage in zip(composed, passage_ids, strict=True):
        row = _row(bundle, drawer, passage)
        if drawer.is_hidden:
            hidden[drawer.id] = row
        else:
            wanted[tuple(row.values())] = row
    live = select(drawers.c.row, *_COMPARED).where(
        drawers.c.bundle.in_(among(bundles)), drawers.c.retired.is_(None)
    )
    if observations:
        is_given = func.coalesce(drawers.c.cites, drawers.c.id).in_(among(observations.values()))
        live = live.where(drawers.c.bundle.not_in(among(observations)) | is_given)
    outdated = [
        {"old": row.row, "retired": as_of[row.bundle]}
        for row in connection.execute(live)
        if wanted.pop(tuple(row[1:]), None) is None
    ]
    if outdated:
        connection.execute(drawers.update().where(drawers.c.row == bindparam("old")), outdated)
    new = [_with_span(row, as_of[row["bundle"]], None) for row in wanted.values()]
    if hidden:
        # A replica may get a forget before its drawer. A row that is born and retired at one
        # event is never live, but lets a later unforget find the drawer's bundle.
        known = set(connection.scalars(select(drawers.c.id).where(drawers.c.id.in_(among(hidden)))))
        unknown = (row for id, row in hidden.items() if id not in known)
        new += [_with_span(row, as_of[row["bundle"]], as_of[row["bundle"]]) for row in unknown]
    insert_rows(connection, drawers, new)


def _with_span(row: dict[str, Any], born: int, retired: int | None) -> dict[str, Any]:
    return {**row, "room": row["fallback"], "born": born, "retired": retired}


def _row(bundle: str, drawer: ComposedDrawer, passage: int) -> dict[str, Any]:
    values = drawer._asdict() | {
        "bundle": bundle,
        "passage": passage,
        "choices": msgspec.json.encode(drawer.rooms.names).decode(),
        "work": drawer.work and msgspec.json.encode(drawer.work).decode(),
        "proposed": msgspec.json.encode(drawer.proposed).decode() if drawer.proposed else None,
        "suggested": drawer.suggested and msgspec.json.encode(drawer.suggested).decode(),
        "files": "".join(f"/{path}\n" for path in _files(drawer)) or None,
        "fallback": drawer.rooms.fallback,
        "instant": datetime.fromisoformat(drawer.time).timestamp(),
        "messages": msgspec.json.encode(drawer.messages).decode(),
    }
    return {name: values[name] for name in _COMPARED_NAMES}


def _files(drawer: ComposedDrawer) -> Sequence[str]:
    if drawer.work:
        return [*drawer.work.files_changed, *drawer.work.files_read]
    return [drawer.source] if drawer.source and drawer.kind == "file" else drawer.paths


def _passages(connection: Connection, composed: Sequence[ComposedDrawer]) -> list[int]:
    """Store the texts that are new, and return the passage of each drawer."""
    rows = []
    for drawer in composed:
        segments = msgspec.json.encode(drawer.segments).decode()
        gist = msgspec.json.encode(drawer.gist).decode()
        row = {"segments": segments, "gist": gist, "context": drawer.context, "text": drawer.text}
        rows.append({"hash": make_id(len(drawer.context), *row.values()), **row})
    stored = select(passages.c.hash, passages.c.id).where(
        passages.c.hash.in_(among(row["hash"] for row in rows))
    )
    ids: dict[str, int] = {hash: id for hash, id in connection.execute(stored)}  # noqa: C416
    last = connection.scalar(select(func.max(passages.c.id))) or 0
    new: list[dict[str, Any]] = []
    for row in rows:
        if row["hash"] not in ids:
            ids[row["hash"]] = last = last + 1
            new.append({**row, "id": last})
    insert_rows(connection, passages, new)
    return [ids[row["hash"]] for row in rows]


def _past(chat: ConversationMined) -> str:
    """The key of the forget that hides a session's turns up to a time."""
    return ForgetSet.key_of(ForgetSet.session_id(chat.session, chat.id))


class _Register(NamedTuple):
    """A row of `registers`: the live event of one key. A retraction has `is_set` false."""

    key: str
    stamp: str
    number: int
    is_set: bool
    bundle: str | None
    whole: str | None


class Drawers(Projector):
    NAME = "drawers"
    VERSION = 8

    def apply(self, batch: Batch) -> None:
        pending = _PendingChanges(batch)
        for unit in batch.units:
            pending.add(unit)
        pending.flush()

    def erase(self, erasure: Erasure) -> None:
        erase_bundles(erasure)

    def content(self, connection: Connection) -> Iterable[Sequence[Any]]:
        return connection.execute(
            select(*_STATED, *(column for column in passages.c if column.name != "id"))
            .join_from(drawers, passages, drawers.c.passage == passages.c.id)
            .where(drawers.c.retired.is_(None))
            .order_by(drawers.c.id)
        )

    def bookkeeping(self, connection: Connection) -> Iterator[Sequence[Any]]:
        yield from connection.execute(select(registers).order_by(registers.c.key))
        yield from connection.execute(
            select(drawers.c.born, drawers.c.retired, *_STATED, passages.c.text)
            .join_from(drawers, passages, drawers.c.passage == passages.c.id)
            .order_by(drawers.c.id, drawers.c.born)
        )


class _PendingChanges:
    """The bundles that a run of units has changed, and whose rows are not written yet.

    Writing after every unit would cost several SQL statements for each. Units that touch different
    bundles can share those statements, so they are collected and flushed together. The rows and
    their spans are exactly those that one unit at a time would give.
    """

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._connection = batch.connection
        keys = [event.payload.key for event in batch.events() if event.payload]
        self._winners = {
            register.key: register for register in self._registers(registers.c.key.in_(among(keys)))
        }
        self._wings = self._load_wings()
        self._summaries = SummaryDependencies(self._connection)
        self._unwritten: dict[str, _Register] = {}
        self._dirty: dict[str, int] = {}  # For each bundle, the last event of its unit.
        self._dirty_wholes: set[str | None] = set()
        self._refiled: set[str | None] = set()  # Dirty for another reason than their own events.

    def add(self, unit: Sequence[Event]) -> None:
        """Work out which bundles a unit changes, and mark them to be composed at the next flush.

        1. An event wins its key if its stamp is later than the live event's. A replica may
           deliver an older event late, and that one changes nothing.
        2. A winner dirties its own bundle and that of the event it replaces, since a message may
           have moved to another turn and a retraction names no bundle. A chunk dirties its file,
           a conversation all of its turns, and any turn the summaries that were made from it.
           A message dirties the recaps that come after it.
        3. What is pending is flushed first in three cases. If the unit dirties a bundle that is
           already dirty, the earlier version needs rows of its own, or `known_at` and history
           would depend on where batches end. If it overrides a drawer (a move, pin, forget or
           edit) or changes a wing, its bundles can only be looked up in the `drawers` table,
           which therefore has to be up to date.
        4. Only then are the winners recorded, so that this flush does not see them.
        5. The bundles of overridden drawers and changed wings are added, with their summaries.

        Each bundle is marked with the unit's last event number. Its rows are born or retired at
        that number, so no reader ever sees half of a unit.
        """
        won, bundles = self._find_winners(unit)
        bundles |= self._summaries.affected_by(bundles)

        drawer_ids = [key.partition(":")[2] for key in won if key.startswith(OVERRIDE_PREFIXES)]
        changes_wings = any(key.startswith(WING_PREFIXES) for key in won)
        if drawer_ids or changes_wings or not bundles.isdisjoint(self._dirty):
            self.flush()
        self._winners |= won
        self._unwritten |= won

        if drawer_ids:
            owners = select(drawers.c.bundle).where(drawers.c.id.in_(among(drawer_ids)))
            bundles.update(self._connection.scalars(owners))
            bundles.update(self._turns_named_by(set(drawer_ids)))
            bundles.update(self._turns_with_parts(drawer_ids))
        if changes_wings:
            bundles.update(self._reload_wings())
        if drawer_ids or changes_wings:
            bundles |= self._summaries.affected_by(bundles)
            bundles |= self._summaries.retelling_sessions_of(bundles)

        if drawer_ids or changes_wings or any(key.startswith(_CONVERSATION) for key in won):
            self._refiled |= bundles
        self._dirty_wholes |= {register.whole for register in won.values()}
        self._dirty |= dict.fromkeys(sorted(filter(None, bundles)), unit[-1].number)

    def _turns_named_by(self, ids: set[str]) -> list[str]:
        """The turns of the sessions and conversations whose past or title these ids forget."""
        if all(id.isalnum() or ForgetSet.message_named_by(id) for id in ids):
            return []
        turns = select(drawers.c.bundle, drawers.c.session, drawers.c.whole).distinct()
        rows = self._connection.execute(turns.where(drawers.c.bundle.startswith("turn:")))
        return [
            bundle
            for bundle, session, whole in rows
            if ForgetSet.title_id(whole) in ids or ForgetSet.session_id(session, whole) in ids
        ]

    def _turns_with_parts(self, ids: Sequence[str]) -> list[str | None]:
        """The turns that have the messages whose parts these ids forget."""
        keys = set(filter(None, map(ForgetSet.message_named_by, ids)))
        written = self._registers(registers.c.key.in_(among(keys))) if keys else []
        return [self._winners.get(register.key, register).bundle for register in written]

    def _find_winners(self, unit: Sequence[Event]) -> tuple[dict[str, _Register], set[str | None]]:
        """The unit's events that become live, by key, and the bundles that they enter or leave."""
        won: dict[str, _Register] = {}
        bundles: set[str | None] = set()
        said: dict[str, int] = {}  # For each conversation, its first position that changes.
        for number, header, payload in unit:
            if payload is None or not (key := payload.key).startswith(_KEY_PREFIXES):
                continue
            old = won.get(key) or self._winners.get(key)
            if old and old.stamp >= header.stamp:
                continue
            is_set = not isinstance(payload, Retracted)
            new = won[key] = _Register(
                key, header.stamp, number, is_set, *bundle_and_whole(payload)
            )
            bundles |= {new.bundle, old and old.bundle}
            if key.startswith(_CHUNK):
                bundles |= {new.whole, old and old.whole}
            elif key.startswith(_CONVERSATION):
                bundles |= self._bundles_in(key)
            elif key.startswith(SUMMARY_PREFIX):
                self._summaries.record(payload)
            elif isinstance(payload, HandoffWritten):
                self._summaries.record_handoff(payload)
            elif isinstance(payload, MessageMined):
                if payload.origin in RETELLINGS:
                    self._summaries.record_retelling(payload)
                first = said.get(payload.conversation, payload.position)
                said[payload.conversation] = min(first, payload.position)
        return won, bundles | self._summaries.retelling(said)

    def _reload_wings(self) -> Iterable[str]:
        """Take in a change to the wings, and return the bundles that are now filed otherwise."""
        self._write_registers()
        earlier, self._wings = self._wings, self._load_wings()
        if changed := tuple(earlier.changed_in(self._wings)):
            return self._connection.scalars(
                EVERYTHING._replace(wings=changed).select(drawers.c.bundle)
            )
        return ()

    def flush(self) -> None:
        """Write the winners, and compose the dirty bundles again."""
        self._write_registers()
        # Summaries come last, since they are composed from the rows of their turns.
        for are_summaries in (False, True):
            dirty = (
                (bundle, number)
                for bundle, number in self._dirty.items()
                if bundle.startswith(SUMMARY_PREFIX) == are_summaries
            )
            while chunk := dict(islice(dirty, _BUNDLES_PER_STEP)):
                self._recompose(chunk)
        self._dirty, self._dirty_wholes, self._refiled = {}, set(), set()

    def _recompose(self, as_of: dict[str, int]) -> None:
        bundles = defaultdict(list)
        members = self._live(registers.c.bundle.in_(among(as_of)))
        for register, event in members:
            bundles[register.bundle].append(event)
        referenced = self._by_key(
            chain.from_iterable(references(event.payload) for _, event in members)
        )
        chats, of_sessions = self._conversations(referenced)
        referenced |= {
            chat.key: referenced[chat.key]._replace(payload=chat) for chat in chats.values()
        }
        large_turns = LargeTurns(self._connection)
        large = {key for key in as_of if is_large_turn(key, bundles[key])}
        composed = {
            key: list(
                compose_summary(self._connection, bundles[key], referenced)
                if key.startswith(SUMMARY_PREFIX)
                else compose(bundles[key], referenced)
            )
            for key in as_of
            if key not in large
        }
        for key in sorted(large):
            afresh = key in self._refiled
            composed[key] = large_turns.compose(key, bundles[key], referenced, afresh=afresh)
        overrides = self._overrides_of(list(chain.from_iterable(composed.values())))
        overrides |= of_sessions
        for key, of_bundle in composed.items():
            edited = [
                with_edit(drawer, overrides.get(EditMade.key_of(drawer.id))) for drawer in of_bundle
            ]
            chat = chats.get(edited[0].whole) if edited else None
            following = with_turn(edited, chat, overrides) if chat else edited
            if key in large and chat and (following is not edited or _past(chat) in overrides):
                large_turns.drop(key)
            composed[key] = list(with_quotes(following))
        overrides |= self._overrides_of(
            [drawer for of_bundle in composed.values() for drawer in of_bundle if drawer.cites]
        )
        final = {
            key: list(with_overrides(of_bundle, self._wings, overrides))
            for key, of_bundle in composed.items()
        }
        _write_rows(self._connection, final, as_of, large_turns.observations)

    def _conversations(
        self, referenced: Mapping[str, Event]
    ) -> tuple[dict[str, ConversationMined], dict[str, Payload | None]]:
        """The conversations by id, less forgotten titles, and the forgets that name them."""
        chats = {
            chat.id: chat
            for _, _, chat in referenced.values()
            if isinstance(chat, ConversationMined)
        }
        titles = {id: ForgetSet.key_of(ForgetSet.title_id(id)) for id in chats}
        pasts = map(_past, chats.values())
        found = self._by_key([*titles.values(), *pasts]) if chats else {}
        forgets = {key: event.payload for key, event in found.items()}
        for id, key in titles.items():
            if isinstance(forgets.get(key), ForgetSet):
                chats[id] = replace(chats[id], title=None)
        return chats, forgets

    def _overrides_of(self, composed: Sequence[ComposedDrawer]) -> dict[str, Payload | None]:
        keys = [prefix + drawer.id for prefix in OVERRIDE_PREFIXES for drawer in composed]
        keys += [ForgetSet.key_of(id) for drawer in composed for id in drawer.hidden_by]
        return {key: event.payload for key, event in self._by_key(keys).items()} if keys else {}

    def _write_registers(self) -> None:
        if self._unwritten:
            self._connection.exec_driver_sql(_SET_REGISTER, sorted(self._unwritten.values()))
        self._unwritten = {}

    def _load_wings(self) -> Wings:
        ranges = (registers.c.key.between(prefix, prefix + "~") for prefix in WING_PREFIXES)
        return Wings(event.payload for _, event in self._live(or_(*ranges)))

    def _bundles_in(self, whole: str) -> set[str | None]:
        """The turns of a conversation. Any that are pending are written first, to be found."""
        if whole in self._dirty_wholes:
            self.flush()
        return {register.bundle for register in self._registers(registers.c.whole == whole)}

    def _by_key(self, keys: Iterable[str]) -> dict[str, Event]:
        found = self._live(registers.c.key.in_(among(set(keys))))
        return {register.key: event for register, event in found}

    def _live(self, condition: Any) -> list[tuple[_Register, Event]]:
        found = self._registers(condition)
        events = self._batch.fetch(register.number for register in found)
        return [(register, events[register.number]) for register in found]

    def _registers(self, condition: Any) -> list[_Register]:
        rows = self._connection.execute(select(registers).where(condition))
        return list(map(_Register._make, rows.all()))
