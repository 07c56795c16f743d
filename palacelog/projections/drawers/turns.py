"""The drawers of one turn: its exchange, and an observation if tools were used."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

from palacelog.ledger.drafts.chats import CODING_FORMATS
from palacelog.ledger.drafts.packing import in_order, pack, rest_of, slices_of
from palacelog.ledger.events import (
    ConversationMined,
    Event,
    ForgetSet,
    HookHeard,
    MessageMined,
    ToolUsed,
)
from palacelog.projections.analyses import cached
from palacelog.projections.drawers.coding_rooms import is_coding, rooms_for_turn
from palacelog.projections.drawers.model import (
    FIRST_ASIDE_PART,
    ComposedDrawer,
    RoomChoices,
    Segment,
    gist_of,
    rooms_for_text,
    weight_of,
)
from palacelog.projections.drawers.observations import (
    READ_OF_A_MESSAGE,
    Dialogue,
    compose_observation,
)
from palacelog.projections.drawers.titles import Words
from palacelog.results import MessageRef
from palacelog.text.host_text import own_words
from palacelog.text.names import make_id
from palacelog.text.outcomes import plan_heading
from palacelog.text.pasted import Stretch, stretches
from palacelog.text.statements import find_statements

_QUESTION_AS_CONTEXT = 200
# Of what an agent said on its way to the reply, a title reads the first message and this
# many of the last, each this far.
_REMARKS = 4
_READ_OF_A_REMARK = 600
NOTICE = "notice"  # The label of a drawer that has nothing else.
_LABELS = {"user": "User", "assistant": "Assistant", "agent": "Agent"}


class _Message(NamedTuple):
    message: MessageMined
    time: str
    parts: Sequence[Stretch]
    """Its text less what the host put there. Empty for a notice."""

    @classmethod
    def of(cls, message: MessageMined, time: str, host: str) -> "_Message":
        if message.role == "user":
            return cls(message, time, stretches(host, message.text, message.origin))
        return cls(message, time, [Stretch(0, len(message.text), None)])

    @property
    def words(self) -> str:
        """What was neither pasted nor approved."""
        text = self.message.text
        return "\n\n".join(text[start:end] for start, end, origin in self.parts if not origin)


class _Slice(NamedTuple):
    said: _Message
    parts: range
    start: int
    end: int

    @property
    def is_answer(self) -> bool:
        return self.said.message.role == "assistant"


@cached
def compose_turn(
    turn: str, events: Sequence[Event], chat: ConversationMined
) -> list[ComposedDrawer]:
    drawers, make_dialogue = compose_exchanges(turn, events, chat)
    if any(isinstance(event.payload, ToolUsed) for event in events):
        drawers += compose_observation(turn, events, make_dialogue(), chat.cwd)
    return drawers


def compose_exchanges(
    turn: str, events: Sequence[Event], chat: ConversationMined
) -> tuple[list[ComposedDrawer], Callable[[], Dialogue]]:
    everything = _messages_of(events, chat)
    said = [entry for entry in everything if not entry.message.is_aside]
    branches = [entry.message.branch for entry in everything if entry.message.branch]
    # Some hosts' transcripts name no branch, so what the hooks saw outlasts them.
    seen = [e.payload for e in events if isinstance(e.payload, HookHeard) and e.payload.branch]
    latest = max(seen, key=lambda hook: (hook.position, hook.id), default=None)
    branch = branches[-1] if branches else latest.branch if latest else chat.branch
    common = ComposedDrawer(
        id="",
        kind="exchange",
        wing=chat.wing,
        rooms=_rooms(everything, chat, branch),
        has_stated_room=bool(chat.room),
        time="",
        whole=chat.id,
        text="",
        segments=(),
        source=chat.source,
        session=chat.session,
        session_title=chat.title,
        is_title_by_model=chat.is_title_by_model,
        branch=branch,
        extract=bool(chat.extract),
        is_coding=is_coding(chat),
    )
    exchanges = list(_exchange(turn, said, chat, common))
    for group in _grouped([entry for entry in everything if entry.message.is_aside]):
        exchanges += _exchange(turn, group, chat, common)
    return exchanges, partial(_dialogue, everything, common)


def _rooms(
    messages: Sequence[_Message], chat: ConversationMined, branch: str | None
) -> RoomChoices:
    if chat.room:
        return RoomChoices.fixed(chat.room)
    said = [entry.message for entry in messages if not entry.message.is_aside]
    if is_coding(chat):
        return rooms_for_turn(chat, branch, said[0].text if said and said[0].role == "user" else "")
    passages = [
        (message.text[start:end], weight_of(message.role == "user" and not origin))
        for message, _, parts in messages
        for start, end, origin in parts
    ]
    stands_alone = bool(said) and said[0].position == 0
    return rooms_for_text(passages, chat.wing, chat.branch, chat.title, stands_alone=stands_alone)


def _dialogue(everything: Sequence[_Message], common: ComposedDrawer) -> Dialogue:
    said = [entry for entry in everything if not entry.message.is_aside]
    plans = [
        message.text[start:end]
        for message, _, parts in everything
        for start, end, origin in parts
        if origin == "approved"
    ]
    asked = [entry.words for entry in said[:1] if entry.message.role != "assistant"]
    replies = [entry for entry in said if entry.message.role == "assistant"]
    own = [entry for entry in replies if not entry.message.speaker] or replies
    remarks = own[:-1][:1] + own[1:-1][-_REMARKS:]
    request = "".join(asked)
    statements = find_statements(request, personal=True)
    return Dialogue(
        common=common,
        words=Words(
            request=request[:READ_OF_A_MESSAGE],
            reply=own[-1].message.text[:READ_OF_A_MESSAGE] if own else "",
            earlier=[entry.message.text[:_READ_OF_A_REMARK] for entry in remarks],
            plan=plan_heading(plans[-1]) if plans else "",
        ),
        is_decision=any(statement.kind == "decision" for statement in statements),
        time=own[-1].time if own else None,
        position=said[-1].message.position if said else None,
    )


def _messages_of(events: Sequence[Event], chat: ConversationMined) -> list[_Message]:
    """The transcript's messages, and those that a hook heard which the transcript still lacks."""
    said = [
        _Message.of(payload, header.happened_at, chat.format)
        for _, header, payload in events
        if isinstance(payload, MessageMined)
    ]
    said.sort(key=lambda entry: in_order(entry.message))
    heard = [(e.payload, e.header.happened_at) for e in events if isinstance(e.payload, HookHeard)]
    mined = {False: "", True: ""}  # The asides apart, since an answer may be a single word.
    for entry in said if heard else ():
        mined[entry.message.is_aside] += "".join(entry.message.text.split())
    for hook, time in sorted(heard, key=lambda pair: (pair[0].position, pair[0].id)):
        words = own_words(chat.format, hook.text) if hook.role == "user" else ""
        if "".join((words or hook.text).split()) not in mined[hook.is_aside]:
            message = MessageMined(
                id=hook.id,
                conversation=hook.conversation,
                turn=hook.turn,
                position=hook.position,
                source=chat.source,
                role=hook.role,
                text=hook.text,
                speaker=hook.speaker,
                branch=hook.branch,
                origin=hook.origin,
                is_aside=hook.is_aside,
            )
            at = 0 if hook.role == "user" and not hook.is_aside else len(said)
            said.insert(at, _Message.of(message, time, chat.format))
    return said


def _grouped(asides: Sequence[_Message]) -> list[list[_Message]]:
    """Each aside alone, but an answer with its question.

    They have drawers of their own, so that they change none of those of the prompt and replies.
    """
    groups: list[list[_Message]] = []
    for entry in asides:
        if entry.message.origin == "answer" and groups and groups[-1][-1].message.role != "user":
            groups[-1].append(entry)
        else:
            groups.append([entry])
    return groups


def _exchange(
    turn: str, said: Sequence[_Message], chat: ConversationMined, common: ComposedDrawer
) -> Iterator[ComposedDrawer]:
    for index, slices in enumerate(_pack(said)):
        first, opening = slices[0], said[0].message
        # A drawer that has nothing but a host's notice is never live, and keeps its id.
        parts = [part for piece in slices for part in _parts_of(piece)]
        page = _transcribe(parts or [(piece, None) for piece in slices])
        # The rest of a long answer rarely repeats what it is about.
        follows = index and first.is_answer and opening.role != "assistant"
        question = _subject(said[0]) if follows else ""
        # A turn keeps its id when the transcript replaces what a hook heard.
        is_first = not index and not opening.is_aside
        is_by_turn = is_first and chat.format in CODING_FORMATS
        if chat.format in ("cursor", "opencode") and opening.role == "assistant":
            is_by_turn = False  # Hooks stored these before the hosts had readers.
        yield common._replace(
            id=make_id("drawer", turn if is_by_turn else first.said.message.id, first.parts[0]),
            also_hidden_by=None if is_first else rest_of(turn),
            part_ids=[
                ForgetSet.part_id(piece.said.message.id, part)
                for piece in slices
                for part in piece.parts
            ],
            time=first.said.time,
            text=page.text,
            segments=page.segments,
            gist=gist_of(page.text, page.words, pasted=page.pasted),
            is_hidden=not parts,
            label=None if parts else NOTICE,
            context="\n".join(filter(None, [chat.title, question])),
            source=first.said.message.source,
            position=first.said.message.position,
            end_position=slices[-1].said.message.position,
            part=first.parts[0] + (FIRST_ASIDE_PART if opening.is_aside else 0),
            messages=page.messages,
        )


def _subject(prompt: _Message) -> str:
    text = prompt.message.text
    return "\n".join(text[start:end] for start, end, _ in prompt.parts)[:_QUESTION_AS_CONTEXT]


def _pack(turn: Sequence[_Message]) -> Iterator[list[_Slice]]:
    said = {entry.message.id: entry for entry in turn}
    for drawer in pack(piece for entry in turn for piece in slices_of(entry.message)):
        yield [_Slice(said[message.id], parts, start, end) for message, parts, start, end in drawer]


def _parts_of(piece: _Slice) -> Iterator[tuple[_Slice, str | None]]:
    """A slice cut where typed words and pasted ones meet, each part with its origin."""
    text = piece.said.message.text
    for start, end, origin in piece.said.parts:
        start, end = max(start, piece.start), min(end, piece.end)
        if (start, end) == (piece.start, piece.end):
            yield piece, origin
        elif (words := text[start:end]).strip():
            start += len(words) - len(words.lstrip("\r\n"))
            yield piece._replace(start=start, end=end - len(words) + len(words.rstrip())), origin


class _Page(NamedTuple):
    text: str
    segments: list[Segment]
    words: list[Segment]
    """Each part without its speaker's name."""
    pasted: list[tuple[int, int]]
    messages: list[MessageRef]


def _transcribe(parts: Sequence[tuple[_Slice, str | None]]) -> _Page:
    """Join the parts of messages under their speakers' names."""
    text = ""
    spans, words, pasted, messages = [], [], [], []
    for ((message, time, _), _, start, end), origin in parts:
        text += "\n\n" if text else ""
        name = message.speaker or _LABELS.get(message.role, message.role)
        label = f"{name} ({origin}): " if origin else f"{name}: "
        opens, text = len(text), text + label + message.text[start:end]
        is_typed = message.role == "user" and not origin
        words.append(Segment(opens + len(label), len(text), is_typed))
        spans.append((words[-1]._replace(start=opens) if message.speaker else words[-1], origin))
        if origin or message.origin == "question":
            pasted.append((opens, len(text)))
        origin = origin or message.origin
        messages.append(MessageRef(message.source_id, message.role, message.speaker, time, origin))
    segments = []
    for (personal, _), run in groupby(spans, key=lambda pair: (pair[0].personal, pair[1])):
        alike = [span for span, _ in run]
        segments.append(Segment(alike[0].start, alike[-1].end, personal))
    return _Page(text, segments, words, pasted, messages)
