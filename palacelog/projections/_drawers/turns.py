"""The drawers of one turn: its exchange, and an observation if tools were used."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from palacelog._results.basic import MessageRef
from palacelog._text.cutting import cut
from palacelog._text.names import make_id
from palacelog.ledger._drafts.chats import CODING_FORMATS
from palacelog.ledger._events import ConversationMined, HookHeard, MessageMined, ToolUsed
from palacelog.ledger._header import Event
from palacelog.projections._drawers.composed import Composed
from palacelog.projections._drawers.gist import Segment, gist_of, weight_of
from palacelog.projections._drawers.observing import observe
from palacelog.projections._drawers.room_names import Choices, for_talk

_EXCHANGE_LENGTH = 1600
_CHAT_LENGTH = 600  # People change the subject sooner than an answer does.
_QUESTION_AS_CONTEXT = 200
_LABELS = {"user": "User", "assistant": "Assistant", "agent": "Agent"}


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


def compose_turn(turn: str, events: Sequence[Event], chat: ConversationMined) -> Iterator[Composed]:
    said = _said(events, chat)
    passages = [(one.message.text, weight_of(one.message.role == "user")) for one in said]
    stands_alone = bool(said) and said[0].message.position == 0
    common = Composed(
        id="",
        kind="exchange",
        wing=chat.wing,
        rooms=Choices.fixed(chat.room)
        if chat.room
        else for_talk(passages, chat.wing, chat.branch, chat.title, stands_alone=stands_alone),
        has_stated_room=bool(chat.room),
        time="",
        whole=chat.id,
        text="",
        segments=(),
        source=chat.source,
        session=chat.session,
        extract=bool(chat.extract),
    )
    yield from _exchange(turn, said, chat, common)
    used = [(e.payload, e.header) for e in events if isinstance(e.payload, ToolUsed)]
    used.sort(key=lambda one: (one[0].position is None, one[0].position, one[1].stamp))
    if used:
        asked = [one.message.text for one in said[:1] if one.message.role != "assistant"]
        replies = [one for one in said if one.message.role == "assistant"]
        own = [one for one in replies if not one.message.speaker] or replies
        reply = own[-1].message.text if own else ""
        seen = observe("".join(asked), reply, [tool for tool, _ in used], chat.cwd)
        segments = [Segment(0, len(seen.text), personal=False)]
        position = said[-1].message.position if said else used[-1][0].position or 0
        yield common._replace(
            id=make_id("observation", turn),
            kind="observation",
            label=seen.type,
            title=seen.title,
            work=seen.work,
            hall={"decision": "hall_facts", "discovery": "hall_discoveries"}.get(
                seen.type, "hall_events"
            ),
            time=own[-1].time if own else used[-1][1].happened_at,
            text=seen.text,
            segments=segments,
            gist=gist_of(seen.text, segments, has_statements=False),
            context="\n".join([seen.work.request, *seen.work.files_changed[12:]]),
            position=position,
            end_position=position,
            part=1_000_000,
        )


def _said(events: Sequence[Event], chat: ConversationMined) -> list[_Said]:
    """The transcript's messages, and those that a hook heard which the transcript still lacks."""
    said = [
        _Said(payload, header.happened_at)
        for _, header, payload in events
        if isinstance(payload, MessageMined)
    ]
    said.sort(key=lambda one: (one.message.position, one.message.id))
    heard = [(e.payload, e.header.happened_at) for e in events if isinstance(e.payload, HookHeard)]
    mined = "".join(word for one in said for word in one.message.text.split()) if heard else ""
    for one, time in sorted(heard, key=lambda pair: (pair[0].position, pair[0].id)):
        if "".join(one.text.split()) not in mined:
            message = MessageMined(
                id=one.id,
                conversation=one.conversation,
                turn=one.turn,
                position=one.position,
                source=chat.source,
                role=one.role,
                text=one.text,
                speaker=one.speaker,
            )
            said.insert(0 if one.role == "user" else len(said), _Said(message, time))
    return said


def _exchange(
    turn: str, said: Sequence[_Said], chat: ConversationMined, common: Composed
) -> Iterator[Composed]:
    for index, slices in enumerate(_packed(said)):
        first, opening = slices[0], said[0].message
        text, segments, messages = _transcribed(slices)
        # The rest of a long answer rarely repeats what it is about.
        follows = index and first.answers and opening.role != "assistant"
        question = opening.text[:_QUESTION_AS_CONTEXT] if follows else ""
        # A turn keeps its id when the transcript replaces what a hook heard.
        is_by_turn = not index and chat.format in CODING_FORMATS
        yield common._replace(
            id=make_id("drawer", turn if is_by_turn else first.said.message.id, first.part),
            also_hidden_by=rest_of(turn) if index else None,
            time=first.said.time,
            text=text,
            segments=segments,
            gist=gist_of(text, messages),
            context="\n".join(filter(None, [chat.title, question])),
            source=first.said.message.source,
            position=first.said.message.position,
            end_position=slices[-1].said.message.position,
            part=first.part,
            messages=[
                MessageRef(message.source_id, message.role, message.speaker, time)
                for (message, time), *_ in slices
            ],
        )


def rest_of(turn: str) -> str:
    """Stands for all of a turn's drawers but the first, whose ids change with the transcript."""
    return make_id("rest", turn)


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
