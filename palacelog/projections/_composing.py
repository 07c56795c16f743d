"""From live events to the drawers that they stand for.

A bundle is the events that are put together as one: a file's list of chunks, the messages of one
turn, or a note.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from palacelog._results import MessageRef
from palacelog._text.cutting import cut
from palacelog._text.names import make_id, name_key
from palacelog._text.prose import is_prose
from palacelog.ledger._events import (
    ChunkMined,
    ConversationMined,
    DiaryWritten,
    FileMined,
    MessageMined,
    NoteSaved,
    Payload,
)
from palacelog.ledger._header import Event
from palacelog.projections._gist import Gist, Segment, gist_of, weight_of
from palacelog.projections._room_names import Choices, for_file, for_talk

SOURCES = tuple(
    kind.key_of("")
    for kind in (ChunkMined, FileMined, ConversationMined, MessageMined, NoteSaved, DiaryWritten)
)
"""How the keys begin whose events drawers are made of."""

_EXCHANGE_LENGTH = 1600
_CHAT_LENGTH = 600  # People change the subject sooner than an answer does.
_QUESTION_AS_CONTEXT = 200
_LABELS = {"user": "User", "assistant": "Assistant", "agent": "Agent"}


class Composed(NamedTuple):
    id: str
    kind: str
    wing: str
    rooms: Choices
    has_stated_room: bool
    time: str
    whole: str
    """The file, conversation or note that the drawer is a part of."""
    text: str
    segments: Sequence[Segment]
    gist: Gist
    context: str = ""
    """Words that help to find the drawer and are not in it, such as its file's path."""
    hall: str | None = None
    source: str | None = None
    line: int | None = None
    end_line: int | None = None
    session: str | None = None
    position: int = 0
    end_position: int = 0
    part: int = 0
    messages: Sequence[MessageRef] = ()
    agent: str | None = None
    extract: bool = False
    label: str | None = None
    cites: str | None = None
    pinned: bool = False
    is_hidden: bool = False


def placing(payload: Payload) -> tuple[str | None, str | None]:
    """A payload's bundle, and the file or conversation that it is a part of."""
    match payload:
        case FileMined() | NoteSaved() | DiaryWritten():
            return payload.key, None
        case MessageMined():
            return f"turn:{payload.turn}", ConversationMined.key_of(payload.conversation)
        case ChunkMined():
            return None, FileMined.key_of(payload.file)
    return None, None


def references(payload: Payload | None) -> list[str]:
    """The keys outside its bundle that composing a payload needs."""
    match payload:
        case FileMined():
            return [ChunkMined.key_of(id) for id, _, _ in payload.chunks]
        case MessageMined():
            return [ConversationMined.key_of(payload.conversation)]
    return []


def compose(bundle: Sequence[Event], referenced: Mapping[str, Event]) -> Iterator[Composed]:
    said = []
    for event in bundle:
        match event.payload:
            case NoteSaved() | DiaryWritten() as note:
                yield _note(note, event.header.happened_at)
            case FileMined() as file:
                yield from _file(file, referenced)
            case MessageMined() as message:
                said.append(_Said(message, event.header.happened_at))
    if said:
        said.sort(key=lambda one: (one.message.position, one.message.id))
        whole = referenced.get(ConversationMined.key_of(said[0].message.conversation))
        if whole and isinstance(whole.payload, ConversationMined):
            yield from _turn(said, whole.payload)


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


class _Said(NamedTuple):
    message: MessageMined
    time: str


class _Slice(NamedTuple):
    said: _Said
    part: int
    start: int
    end: int

    @property
    def answers(self) -> bool:
        return self.said.message.role == "assistant"


def _turn(turn: Sequence[_Said], conversation: ConversationMined) -> Iterator[Composed]:
    opening = turn[0].message
    asked = opening.role != "assistant"
    passages = [(one.message.text, weight_of(one.message.role == "user")) for one in turn]
    rooms = (
        Choices.fixed(conversation.room)
        if conversation.room
        else for_talk(
            passages,
            conversation.wing,
            conversation.branch,
            conversation.title,
            stands_alone=opening.position == 0,
        )
    )
    for index, slices in enumerate(_packed(turn)):
        first = slices[0]
        text, segments, messages = _transcribed(slices)
        # The rest of a long answer rarely repeats what it is about.
        question = opening.text[:_QUESTION_AS_CONTEXT] if index and asked and first.answers else ""
        yield Composed(
            id=make_id("drawer", first.said.message.id, first.part),
            kind="exchange",
            wing=conversation.wing,
            rooms=rooms,
            has_stated_room=bool(conversation.room),
            extract=bool(conversation.extract),
            gist=gist_of(text, messages),
            time=first.said.time,
            whole=conversation.id,
            text=text,
            segments=segments,
            context="\n".join(filter(None, [conversation.title, question])),
            source=first.said.message.source,
            session=conversation.session,
            position=first.said.message.position,
            end_position=slices[-1].said.message.position,
            part=first.part,
            messages=[
                MessageRef(message.source_id, message.role, message.speaker, time)
                for (message, time), *_ in slices
            ],
        )


def _packed(turn: Sequence[_Said]) -> list[list[_Slice]]:
    """Fill drawers from the front, so that a later message never changes an earlier drawer's id."""
    packed: list[list[_Slice]] = []
    for said in turn:
        among_people = said.message.speaker and said.message.role == "user"
        limit = _CHAT_LENGTH if among_people else _EXCHANGE_LENGTH
        for part, piece in enumerate(cut(said.message.text)):
            new = _Slice(said, part, piece.start, piece.end)
            last = packed[-1] if packed else []
            length = sum(one.end - one.start for one in [*last, new])
            first_answer = new.answers and not any(one.answers for one in last)
            if not last or (length > limit and not first_answer):
                packed.append([new])
            elif last[-1].said is said:
                last[-1] = last[-1]._replace(end=new.end)
            else:
                last.append(new)
    return packed


def _transcribed(slices: Sequence[_Slice]) -> tuple[str, list[Segment], list[Segment]]:
    """Join messages under their speakers' names. Gives the segments, and each message's words."""
    text = ""
    spans, words = [], []
    for (message, _), _, start, end in slices:
        text += "\n\n" if text else ""
        label = f"{message.speaker or _LABELS.get(message.role, message.role)}: "
        begins = len(text) + (0 if message.speaker else len(label))
        text += label + message.text[start:end]
        spans.append(Segment(begins, len(text), message.role == "user"))
        words.append(spans[-1]._replace(start=len(text) - (end - start)))
    segments = []
    for personal, run in groupby(spans, key=lambda span: span.personal):
        alike = list(run)
        segments.append(Segment(alike[0].start, alike[-1].end, personal))
    return text, segments, words
