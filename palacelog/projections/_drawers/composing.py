"""From live events to the drawers that they stand for.

A bundle is the events that are put together as one: a file's list of chunks, the messages of one
turn, or a note.
"""

from collections.abc import Iterator, Mapping, Sequence

from palacelog._results.basic import Work
from palacelog._text.names import GENERAL, make_id, name_key
from palacelog._text.prose import is_prose
from palacelog.ledger._events import (
    ChunkMined,
    ConversationMined,
    DiaryWritten,
    FileMined,
    HookHeard,
    MemoryImported,
    MessageMined,
    NoteSaved,
    Payload,
    SummaryWritten,
    ToolUsed,
)
from palacelog.ledger._header import Event
from palacelog.projections._drawers.composed import Composed
from palacelog.projections._drawers.gist import Segment, gist_of, weight_of
from palacelog.projections._drawers.room_names import Choices, for_file, for_talk
from palacelog.projections._drawers.turns import compose_turn

SOURCES = tuple(
    kind.key_of("")
    for kind in (
        ChunkMined,
        FileMined,
        ConversationMined,
        MessageMined,
        HookHeard,
        ToolUsed,
        NoteSaved,
        DiaryWritten,
        MemoryImported,
        SummaryWritten,
    )
)
"""How the keys begin whose events drawers are made of."""


def placing(payload: Payload) -> tuple[str | None, str | None]:
    """A payload's bundle, and the file or conversation that it is a part of."""
    match payload:
        case FileMined() | NoteSaved() | DiaryWritten() | MemoryImported() | SummaryWritten():
            return payload.key, None
        case MessageMined() | HookHeard() | ToolUsed():
            return f"turn:{payload.turn}", ConversationMined.key_of(payload.conversation)
        case ChunkMined():
            return None, FileMined.key_of(payload.file)
    return None, None


def references(payload: Payload | None) -> list[str]:
    """The keys outside its bundle that composing a payload needs."""
    match payload:
        case FileMined():
            return [ChunkMined.key_of(id) for id, _, _ in payload.chunks]
        case MessageMined() | HookHeard() | ToolUsed():
            return [ConversationMined.key_of(payload.conversation)]
    return []


def compose(bundle: Sequence[Event], referenced: Mapping[str, Event]) -> Iterator[Composed]:
    turn = []
    for event in bundle:
        match event.payload:
            case NoteSaved() | DiaryWritten() as note:
                yield _note(note, event.header.happened_at)
            case MemoryImported() as memory:
                yield _imported(memory, event.header.happened_at)
            case FileMined() as file:
                yield from _file(file, referenced)
            case MessageMined() | HookHeard() | ToolUsed() as part:
                turn.append((part.position is None, part.position, part.conversation, part.turn))
    if turn:
        *_, conversation, id = min(turn)
        whole = referenced.get(ConversationMined.key_of(conversation))
        if whole and isinstance(whole.payload, ConversationMined):
            yield from compose_turn(id, bundle, whole.payload)


def _note(note: NoteSaved | DiaryWritten, time: str) -> Composed:
    segments = [Segment(0, len(note.text), personal=True)]
    passages = [(note.text, weight_of(personal=True))]
    return Composed(
        id=note.id,
        kind="note" if isinstance(note, NoteSaved) else "diary",
        wing=note.wing,
        rooms=Choices.fixed(note.room) if note.room else for_talk(passages, note.wing),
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


def _imported(memory: MemoryImported, time: str) -> Composed:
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
    return Composed(
        id=memory.id,
        kind=memory.kind,
        wing=memory.wing,
        rooms=Choices.fixed(stated) if stated else for_talk([(memory.text, 1)], memory.wing),
        has_stated_room=bool(stated),
        hall=memory.hall,
        label=memory.label,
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


def _file(file: FileMined, referenced: Mapping[str, Event]) -> Iterator[Composed]:
    rooms = Choices.fixed(file.room) if file.room else for_file(file.path)
    is_code = not is_prose(file.path)
    for position, (id, line, end_line) in enumerate(file.chunks):
        event = referenced.get(ChunkMined.key_of(id))
        if event and isinstance(chunk := event.payload, ChunkMined):
            segments = [Segment(0, len(chunk.text), personal=False)]
            yield Composed(
                id=id,
                kind="file",
                wing=file.wing,
                rooms=rooms,
                has_stated_room=bool(file.room),
                extract=bool(file.extract),
                time=event.header.happened_at,
                whole=file.id,
                text=chunk.text,
                segments=segments,
                gist=gist_of(chunk.text, segments, is_code=is_code),
                context=file.path,
                source=file.path,
                line=line,
                end_line=end_line,
                position=position,
                end_position=position,
            )
