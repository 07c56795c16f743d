"""From live events to the drawers that they stand for.

A *bundle* is a set of events whose drawers are composed together, and composed again when one of
them changes: a file's list of chunks, the messages and tool calls of one turn, a note or a summary.
A *whole* is the file or conversation that an event is a part of.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace
from sqlalchemy import Connection, bindparam, select

from palacelog.ledger.events import (
    ChunkMined,
    CommitMined,
    ConversationMined,
    DiaryWritten,
    EditMade,
    Event,
    FileMined,
    HandoffWritten,
    HookHeard,
    MemoryImported,
    MessageMined,
    NoteSaved,
    Payload,
    SummaryWritten,
    ToolUsed,
    TurnPlace,
    place_of_turn,
)
from palacelog.projections.drawers.commits import compose_commit
from palacelog.projections.drawers.model import (
    ComposedDrawer,
    ProposedFact,
    RoomChoices,
    Segment,
    Suggested,
    gist_of,
    rooms_for_file,
    rooms_for_text,
    weight_of,
)
from palacelog.projections.drawers.retellings import compose_handoff, compose_retelling
from palacelog.projections.drawers.turns import NOTICE, compose_turn
from palacelog.projections.scope import EVERYTHING, Scope
from palacelog.projections.tables import (
    among,
    among_parameter,
    drawers,
    listed,
    passages,
    registers,
    summary_turns,
)
from palacelog.results import Work
from palacelog.text.authorship import RETELLINGS
from palacelog.text.labels import numbered, summary_text
from palacelog.text.names import GENERAL, make_id, name_key
from palacelog.text.topics import is_prose

SOURCE_PREFIXES = tuple(
    kind.key_of("")
    for kind in (
        ChunkMined,
        FileMined,
        CommitMined,
        ConversationMined,
        MessageMined,
        HookHeard,
        ToolUsed,
        NoteSaved,
        DiaryWritten,
        MemoryImported,
        SummaryWritten,
        HandoffWritten,
    )
)
"""The key prefixes of the events that drawers are made from."""

SUMMARY_PREFIX = SummaryWritten.key_of("")
SUMMARISED_KINDS = ("exchange", "observation")
WORDING = 2
"""Raise it when the same events give the drawers of turns another text."""

# Sorts a summary after the exchange and the observation of its last turn.
_AFTER_ANY_PART = 2_000_000
_row = drawers.c
# These run for every unit, and building one takes longer than running it.
_SUMMARIES_OF = select(summary_turns.c.summary).where(
    summary_turns.c.bundle.in_(among_parameter("bundles"))
)
_SUMMARIES_BETWEEN = select(summary_turns.c.summary).where(
    summary_turns.c.bundle.between(bindparam("first"), bindparam("last"))
)
_ADD_RETELLING = summary_turns.insert().prefix_with("OR IGNORE")


def bundle_and_whole(payload: Payload) -> tuple[str | None, str | None]:
    """A payload's bundle, and the file or conversation that it is a part of."""
    match payload:
        case MessageMined() if payload.origin in RETELLINGS:
            return SUMMARY_PREFIX + payload.key, ConversationMined.key_of(payload.conversation)
        case MessageMined() | HookHeard() | ToolUsed():
            return f"turn:{payload.turn}", ConversationMined.key_of(payload.conversation)
        case FileMined() | NoteSaved() | DiaryWritten() | MemoryImported() | SummaryWritten():
            return payload.key, None
        case CommitMined():
            return payload.key, None
        case HandoffWritten():
            return SUMMARY_PREFIX + payload.key, None
        case ChunkMined():
            return None, FileMined.key_of(payload.file)
    return None, None


def key_of_bundle(bundle: str) -> str:
    """The key of the one event in a bundle that is not a turn."""
    inner = bundle.removeprefix(SUMMARY_PREFIX)
    is_retelling = inner.startswith((MessageMined.key_of(""), HandoffWritten.key_of("")))
    return inner if is_retelling else bundle


def references(payload: Payload | None) -> list[str]:
    """The keys outside its bundle that composing a payload needs."""
    match payload:
        case FileMined():
            return [ChunkMined.key_of(id) for id, _, _ in payload.chunks]
        case MessageMined() | HookHeard() | ToolUsed():
            return [ConversationMined.key_of(payload.conversation)]
    return []


def compose(bundle: Sequence[Event], referenced: Mapping[str, Event]) -> Iterator[ComposedDrawer]:
    """The drawers of a bundle, given the events that its `references` name."""
    for event in bundle:
        match event.payload:
            case NoteSaved() | DiaryWritten() as note:
                yield _note(note, event.header.happened_at)
            case MemoryImported() as memory:
                yield _imported(memory, event.header.happened_at)
            case CommitMined() as commit:
                yield compose_commit(commit, event.header.happened_at)
            case FileMined() as file:
                yield from _file(file, referenced)
    if found := turn_of(bundle, referenced):
        turn, chat = found
        yield from compose_turn(turn, bundle, chat)


def turn_of(
    bundle: Sequence[Event], referenced: Mapping[str, Event]
) -> tuple[str, ConversationMined] | None:
    """The id of the turn that a bundle is, and its conversation as that turn is filed."""
    parts = [
        (part.position is None, part.position, part.conversation, part.turn)
        for _, _, part in bundle
        if isinstance(part, MessageMined | HookHeard | ToolUsed)
    ]
    if not parts:
        return None
    *_, conversation, id = min(parts)
    whole = referenced.get(ConversationMined.key_of(conversation))
    chat = whole.payload if whole and isinstance(whole.payload, ConversationMined) else None
    if place := place_of_turn(bundle):
        chat = _at_place(conversation, chat, place, bundle)
    return (id, chat) if chat else None


def _at_place(
    id: str, chat: ConversationMined | None, place: TurnPlace, turn: Sequence[Event]
) -> ConversationMined:
    """The conversation as a turn that is filed elsewhere has it: without its title and branch."""
    if chat and name_key(chat.wing) == name_key(place.wing):
        return replace(chat, cwd=place.folder)
    files = (part.source for _, _, part in turn if isinstance(part, MessageMined))
    return ConversationMined(
        id=id,
        format=place.format,
        source=min(files, default=place.format),
        wing=place.wing,
        room=chat.room if chat else None,
        extract=chat.extract if chat else None,
        session=place.session,
        cwd=place.folder,
    )


def _note(note: NoteSaved | DiaryWritten, time: str) -> ComposedDrawer:
    segments = [Segment(0, len(note.text), personal=True)]
    passages = [(note.text, weight_of(personal=True))]
    return ComposedDrawer(
        id=note.id,
        kind="note" if isinstance(note, NoteSaved) else "diary",
        wing=note.wing,
        rooms=RoomChoices.fixed(note.room) if note.room else rooms_for_text(passages, note.wing),
        has_stated_room=bool(note.room),
        hall=note.hall if isinstance(note, NoteSaved) else None,
        agent=name_key(note.agent) if isinstance(note, DiaryWritten) else None,
        time=time,
        whole=note.id,
        text=note.text,
        segments=segments,
        gist=gist_of(note.text, segments),
        context=note.room or "",
    )


def _imported(memory: MemoryImported, time: str) -> ComposedDrawer:
    is_personal = memory.kind != "file" and not memory.by_model
    segments = [Segment(0, len(memory.text), is_personal)]
    is_code = memory.kind == "file" and not is_prose(memory.source or "")
    stated = None if name_key(memory.room or GENERAL) == GENERAL else memory.room
    work = Work(
        request="",
        files_changed=list(memory.files_changed),
        files_read=list(memory.files_read),
        commands=[],
        looked_up=[],
        open_steps=None,
        conclusion="",
    )
    return ComposedDrawer(
        id=memory.id,
        kind=memory.kind,
        wing=memory.wing,
        rooms=RoomChoices.fixed(stated)
        if stated
        else rooms_for_text([(memory.text, 1)], memory.wing),
        has_stated_room=bool(stated),
        hall=memory.hall,
        label=memory.label,
        former_id=memory.former_id,
        title=memory.title,
        work=work if memory.kind == "observation" else None,
        agent=memory.agent and name_key(memory.agent),
        by_model=memory.by_model,
        time=time,
        whole=make_id(memory.tool, memory.session or memory.source or memory.id),
        text=memory.text,
        segments=segments,
        gist=gist_of(memory.text, segments, is_code=is_code),
        context=memory.source or "",
        source=memory.source,
        session=memory.session,
    )


def _file(file: FileMined, referenced: Mapping[str, Event]) -> Iterator[ComposedDrawer]:
    rooms = RoomChoices.fixed(file.room) if file.room else rooms_for_file(file.path)
    is_code = not is_prose(file.path)
    for position, (id, line, end_line) in enumerate(file.chunks):
        event = referenced.get(ChunkMined.key_of(id))
        if event and isinstance(chunk := event.payload, ChunkMined):
            segments = [Segment(0, len(chunk.text), personal=False)]
            yield ComposedDrawer(
                id=id,
                kind="file",
                wing=file.wing,
                rooms=rooms,
                has_stated_room=bool(file.room),
                extract=bool(file.extract),
                time=file.written or event.header.happened_at,
                whole=file.id,
                text=chunk.text,
                segments=segments,
                gist=gist_of(chunk.text, segments, is_code=is_code),
                context=file.path,
                source=file.path,
                line=None if file.unit else line,
                end_line=None if file.unit else end_line,
                label=file.unit and numbered(file.unit, line, end_line),
                position=position,
                end_position=position,
            )


class Source(NamedTuple):
    """A drawer that a summary is made from."""

    id: str
    bundle: str
    kind: str
    wing: str
    time: str
    position: int
    text: str


def sources(connection: Connection, scope: Scope, ids: Sequence[str] | None = None) -> list[Source]:
    """The live drawers of turns, in the order in which they were said."""
    columns = (*(_row[name] for name in Source._fields[:-1]), passages.c.text)
    query = (
        scope.select(*columns, few=None if ids is None else _row.id.in_(among(ids)))
        .join(passages, _row.passage == passages.c.id)
        .where(_row.kind.in_(SUMMARISED_KINDS), _row.bundle.startswith("turn:"))
        .order_by(_row.instant, _row.position, _row.part, _row.id)
    )
    return [Source(*row) for row in connection.execute(query)]


def basis_of(found: Iterable[Source]) -> str:
    """A hash of the drawers that a summary is made from, which changes when any of them does."""
    return make_id(*(part for source in sorted(found) for part in (source.id, source.text)))


class SummaryDependencies:
    """Which summaries have to be looked at again when a turn changes."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._has_summaries = connection.scalar(select(summary_turns.c.bundle).limit(1)) is not None

    def record(self, payload: Payload) -> None:
        stale = summary_turns.delete().where(summary_turns.c.summary == payload.key)
        self._connection.execute(stale)
        if isinstance(payload, SummaryWritten) and payload.turns:
            rows = [{"bundle": f"turn:{id}", "summary": payload.key} for id in set(payload.turns)]
            self._connection.execute(summary_turns.insert(), rows)
            self._has_summaries = True

    def record_retelling(self, message: MessageMined) -> None:
        row = {"bundle": _place_key(message.conversation, message.position)}
        self._connection.execute(_ADD_RETELLING, row | {"summary": SUMMARY_PREFIX + message.key})
        self._has_summaries = True

    def record_handoff(self, handoff: HandoffWritten) -> None:
        """It depends on its turns, and like a last recap on whatever is mined of its session."""
        if handoff.conversation:
            turns = (f"turn:{id}" for id in handoff.turns)
            bundles = (*turns, _place_key(handoff.conversation, _AFTER_ANY_PART))
            rows = [{"bundle": key, "summary": SUMMARY_PREFIX + handoff.key} for key in bundles]
            self._connection.execute(summary_turns.insert().prefix_with("OR IGNORE"), rows)
            self._has_summaries = True

    def retelling(self, first_positions: Mapping[str, int]) -> set[str]:
        """The recaps that come at or after a position, for each conversation's id."""
        found: set[str] = set()
        for id, position in first_positions.items() if self._has_summaries else ():
            places = {"first": _place_key(id, position), "last": f"{id}:~"}
            found.update(self._connection.scalars(_SUMMARIES_BETWEEN, places))
        return found

    def retelling_sessions_of(self, bundles: Iterable[str | None]) -> set[str]:
        """All recaps of the sessions that these turns are in."""
        if not self._has_summaries:
            return set()
        turns = select(registers.c.whole).where(registers.c.bundle.in_(among(bundles))).distinct()
        ids = [key.partition(":")[2] for key in self._connection.scalars(turns) if key]
        sessions = select(_row.session).where(_row.whole.in_(among(ids)))
        related = select(_row.whole).where(_row.session.in_(sessions)).distinct()
        return self.retelling(dict.fromkeys([*ids, *self._connection.scalars(related)], 0))

    def affected_by(self, bundles: Iterable[str | None]) -> set[str]:
        if not self._has_summaries:
            return set()
        return set(self._connection.scalars(_SUMMARIES_OF, {"bundles": listed(bundles)}))


def _place_key(conversation: str, position: int) -> str:
    return f"{conversation}:{max(position, 0):010d}"


def compose_summary(
    connection: Connection, bundle: Sequence[Event], referenced: Mapping[str, Event]
) -> Iterator[ComposedDrawer]:
    """The drawer of a model's summary, if all that it was made from is unchanged.

    So whatever hides, changes or erases a part of a session hides its summary too.
    """
    for _, header, summary in bundle:
        if isinstance(summary, MessageMined):
            yield from compose_retelling(connection, summary, header.happened_at, referenced)
        elif isinstance(summary, HandoffWritten):
            yield from compose_handoff(connection, summary, header.happened_at)
        elif isinstance(summary, SummaryWritten):
            turns = {f"turn:{id}" for id in summary.turns}
            live = sources(connection, EVERYTHING, summary.drawers)
            found = [source for source in live if source.bundle in turns]
            if len({source.wing for source in found}) == 1 and (
                basis_of(found) == summary.basis
                or _is_only_reworded(connection, summary, header.stamp, found)
            ):
                yield _summary_drawer(summary, found)


def _is_only_reworded(
    connection: Connection, summary: SummaryWritten, stamp: str, found: Sequence[Source]
) -> bool:
    """Whether a summary's drawers differ only because a later release words them otherwise.

    Its basis cannot show that, so the events have to: none is later than it, or edits a drawer.
    """
    if summary.wording >= WORDING:
        return False
    notices = select(_row.id).where(_row.id.in_(among(summary.drawers)), _row.label == NOTICE)
    if {*summary.drawers} - {source.id for source in found} - {*connection.scalars(notices)}:
        return False
    later = registers.c.bundle.in_(among(f"turn:{id}" for id in summary.turns))
    edits = registers.c.key.in_(among(map(EditMade.key_of, summary.drawers)))
    changes = select(registers.c.key).where((later & (registers.c.stamp > stamp)) | edits)
    return connection.scalar(changes.limit(1)) is None


def _summary_drawer(summary: SummaryWritten, found: Sequence[Source]) -> ComposedDrawer:
    parts = {
        "request": [summary.request],
        "investigated": summary.investigated,
        "learned": summary.learned,
        "completed": summary.completed,
        "next_steps": summary.next_steps,
        "cited": [" ".join(id[:8] for id in summary.cited)],
    }
    text = summary_text(summary.title, parts)
    words = summary_text(summary.title, parts | {"cited": []})
    segments = [Segment(0, len(words), personal=False)]
    last, times = found[-1], {source.id: source.time for source in found}
    suggested = Suggested(
        [(id, quote, times[id]) for id, quote in summary.rules if id in times],
        [link for link in summary.replacements if link[0] in times and link[2] in times],
    )
    return ComposedDrawer(
        id=summary.id,
        kind="summary",
        wing=last.wing,
        rooms=rooms_for_text([(words, 1)], last.wing),
        has_stated_room=False,
        hall="hall_events",
        title=summary.title,
        by_model=True,
        proposed=[
            ProposedFact(subject, predicate, object, drawer, times[drawer])
            for subject, predicate, object, drawer in summary.triples
            if drawer in times
        ],
        suggested=suggested if any(suggested) else None,
        time=last.time,
        whole=summary.id,
        text=text,
        segments=segments,
        gist=gist_of(text, segments, has_statements=False),
        source=summary.model,
        session=summary.session,
        position=last.position,
        end_position=last.position,
        part=_AFTER_ANY_PART,
    )
