"""Drafts of conversations, as a transcript has them and as hooks hear them.

Both give a turn the same id, from its session and its prompt, and a tool call the same key. So what
a hook heard and what is mined later meet in one turn, whichever comes first.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import partial
from itertools import count, islice
from typing import Any, Literal, Self

from msgspec import Struct
from msgspec.structs import replace

from palacelog.ledger.drafts.base import Draft, Entry, Filing, Live, Marks
from palacelog.ledger.drafts.packing import is_overridden, keep_hidden, rest_of
from palacelog.ledger.events import (
    ConversationMined,
    ForgetSet,
    HookHeard,
    MessageMined,
    Payload,
    ProjectLocated,
    Retracted,
    SessionSeen,
    Text,
    ToolUsed,
    TurnPlace,
)
from palacelog.ledger.kept_out import KeptOut
from palacelog.text.authorship import RETELLINGS, Origin, is_aside, opens_turn, positions
from palacelog.text.host_text import without_handoff_answer
from palacelog.text.labels import without_framed
from palacelog.text.names import GENERAL, make_id, name_key
from palacelog.text.tool_calls import describe_call, folder_of, targets_of

CODING_FORMATS = (
    *("claude-code", "codex", "antigravity", "gemini-cli", "aider", "qwen-code", "pi"),
    *("cursor", "opencode", "copilot-chat", "copilot-cli", "cline"),
)

AFTER_ANY_TRANSCRIPT = 1_000_000
"""The first position of what hooks capture, which sorts it after a transcript's messages."""

# These bound a turn, and with it the work of putting one together again. Both are judgements, and
# changing either regroups the messages of conversations that are mined again.
_MAX_TURN_MESSAGES = 200
_PAUSE_THAT_ENDS_A_TURN = timedelta(hours=2)

# How much of a tool call is kept, in characters. Judgements: enough to recognise the call and its
# outcome, without storing whole files and logs. Of a long text, both ends are kept.
_MAX_TOOL_NAME = 100
_MAX_PATH = 500
_MAX_PATHS = 50
_COMMAND_END = _OUTPUT_END = 300
_DETAIL_END = 500
_ELLIPSIS = "\n[...]\n"


class ToolDraft(Struct, frozen=True, kw_only=True):
    name: str
    action: str
    id: str | None = None
    paths: Sequence[Text] = ()
    command: Text = ""
    detail: Text = ""
    output: Text = ""
    failed: bool = False
    message: Text = ""
    commits: Sequence[str] = ()
    done: Text = ""
    is_finished: bool = True
    folder: str | None = None
    """Where it ran, if not in its message's folder. Only the gate in reads this and `targets`."""
    targets: Sequence[str] = ()

    @classmethod
    def of(
        cls, name: str, id: str | None, given: dict[str, Any], output: str | None, *, failed: bool
    ) -> "ToolDraft | None":
        call = describe_call(name, given, output or "", failed=failed)
        return call and cls(
            name=name,
            id=id,
            is_finished=output is not None,
            folder=folder_of(given),
            targets=targets_of(given),
            **call._asdict(),
        )

    @property
    def may_have_failed(self) -> bool:
        """Of a command. A pipe hides a program's exit status, and Codex tells its hooks none."""
        return bool(self.command) and (self.failed or "error" in self.output.lower())

    def shortened(self) -> Self:
        """Only after the privacy filter: a secret that was cut in two is not recognised."""
        return replace(
            self,
            name=self.name[:_MAX_TOOL_NAME],
            folder=None,
            targets=(),
            paths=tuple(path[:_MAX_PATH] for path in self.paths[:_MAX_PATHS]),
            command=_ends(self.command, _COMMAND_END),
            detail=_ends(self.detail, _DETAIL_END),
            done=_ends(self.done, _DETAIL_END),
            output=_ends(without_framed(self.output).strip(), _OUTPUT_END),
            message=without_framed(self.message),
        )

    def key(self, format: str, session: str | None, occurrence: int) -> str:
        # Gemini CLI's transcripts have ids, but its hooks are not told them.
        if self.id and format != "gemini-cli":
            return make_id("tool", session, self.id)
        return make_id("tool", session, self.name, self.command, *self.paths, occurrence)

    def key_in(self, turn: str, occurrence: int) -> str:
        """A key on which files agree that spell a call's name and folders differently."""
        names = (path.replace("\\", "/").rpartition("/")[2] for path in self.paths)
        return make_id("tool", turn, self.action, self.command, *names, occurrence)

    def used(
        self, id: str, conversation: str, turn: str, position: int | None, place: TurnPlace | None
    ) -> ToolUsed:
        return ToolUsed(
            id=id,
            conversation=conversation,
            turn=turn,
            place=place,
            position=position,
            name=self.name,
            action=self.action,
            paths=tuple(self.paths),
            command=self.command,
            detail=self.detail,
            output=self.output,
            failed=self.failed,
            message=self.message,
            commits=tuple(self.commits),
            done=self.done,
        )


class MessageDraft(Struct, frozen=True, kw_only=True):
    role: str
    text: Text
    time: datetime
    id: str | None = None
    speaker: Text | None = None
    thread: str | None = None
    tools: Sequence[ToolDraft] = ()
    folder: str | None = None
    """Where it was said, if not in its conversation's `cwd`."""
    place: TurnPlace | None = None
    original: str | None = None
    """The text before purged words were taken out, if any were."""
    branch: Text | None = None
    origin: Origin | None = None
    is_prompt: bool = False
    is_numbered: bool | None = None
    known_as: Text | None = None
    replaces: Sequence[str] = ()
    key: str | None = None
    """What identifies it in place of `id`."""

    @property
    def is_aside(self) -> bool:
        return is_aside(self.origin, is_prompt=self.is_prompt)


class Numbering:
    """Counts the occurrences of texts and calls, from which their ids are made.

    For a draft of only a conversation's later turns, it has the position at which they `start`,
    when the conversation was `opened`, and the counts of the `earlier` ones. After an append, it
    tells what was counted at each position.
    """

    def __init__(
        self,
        start: int = 0,
        opened: datetime | None = None,
        earlier: Callable[[str], int] = lambda _: 0,
    ) -> None:
        self.start = start
        self.opened = opened
        self.opened_at = -1
        self._earlier = earlier
        self.begin()

    def begin(self) -> None:
        self.counted: list[tuple[int, str]] = []
        self.heard: list[tuple[int, str]] = []
        self.has_marked = False
        self._seen: Counter[str] = Counter()

    def occurrence(self, first: str, position: int) -> int:
        """`first` is the id of the first occurrence, which is number 0."""
        self.counted.append((position, first))
        self._seen[first] += 1
        return self._earlier(first) + self._seen[first] - 1

    def heard_id(self, session: str, voice: str, text: str, position: int) -> str:
        """The id of a text's next occurrence."""
        occurrence = self.occurrence(heard_id(session, voice, text, 0), position)
        self.heard.append((position, id := heard_id(session, voice, text, occurrence)))
        return id


class ConversationDraft(Draft, frozen=True, kw_only=True):
    format: str
    source: str
    filing: Filing
    messages: Sequence[MessageDraft]
    global_ids: bool = False
    session: str | None = None
    agent: str | None = None
    title: Text | None = None
    cwd: str | None = None
    branch: Text | None = None
    is_wing_stated: bool = False
    is_title_by_model: bool = False
    is_copy: bool = False
    is_abridged: bool = False
    is_known_by_text: bool = False
    retracts: Sequence[str] = ()
    """The keys of an earlier, wrong reading of its file."""
    numbering: Numbering | None = None

    def prepared(self) -> Self:
        messages = [
            replace(
                message,
                text=_stored(message.text, is_reply=message.role == "assistant"),
                known_as=message.known_as and without_framed(message.known_as),
                tools=[tool.shortened() for tool in message.tools],
            )
            for message in self.messages
        ]
        return replace(self, messages=messages)

    def screened(self, kept_out: KeptOut, removed: Counter[str]) -> Self:
        draft = Draft.screened(self, kept_out, removed)
        messages = [
            new if new.text == old.text else replace(new, original=old.text)
            for old, new in zip(self.messages, draft.messages, strict=True)
        ]
        return replace(draft, messages=messages)

    def entries(self, live: Live) -> Iterator[Entry]:
        numbering = self.numbering or Numbering()
        numbering.begin()
        keyed = self._keyed(numbering) if self.is_known_by_text else self
        return keyed.numbered_entries(numbering, live)

    def _keyed(self, numbering: Numbering) -> Self:
        """The keys are made here, so that they are hashes of what the privacy filter has left."""
        messages = []
        for message, (number, _) in zip(self.messages, positions(self.messages), strict=True):
            words = " ".join((message.original or message.text).split())
            first = make_id("said", message.role, message.origin, words)
            occurrence = numbering.occurrence(first, numbering.start + number)
            messages.append(replace(message, key=make_id(first, occurrence)))
        return replace(self, messages=messages)

    def numbered_entries(self, numbering: Numbering, live: Live) -> Iterator[Entry]:
        numbered = zip(self.messages, positions(self.messages), strict=True)
        spoken = (
            (at, message) for message, (at, step) in numbered if message.text.strip() and not step
        )
        opening = dict(islice(spoken, 2))
        first_two = list(opening.values())
        if not numbering.start:
            if not first_two:
                return
            numbering.opened, numbering.opened_at = first_two[0].time, min(opening)
        id = self._id(first_two)
        unredacted = self._id([replace(m, text=m.original or m.text) for m in first_two])
        if unredacted != id and Marks(unredacted, live):  # It was here before the purge.
            id = unredacted
        marks = Marks(id, live)
        numbering.has_marked = bool(marks)
        if marks.is_whole:
            return
        yield from (Entry(Retracted(id=key)) for key in self.retracts if live(key))
        if (alone := self._id(first_two[:1])) != id:
            yield from self._retract_first_id(alone, first_two[0], live)
        wing, room, extract = self.filing.place(live(ConversationMined.key_of(id)))
        whole = ConversationMined(
            id=id,
            format=self.format,
            source=self.source,
            wing=wing,
            room=room,
            extract=extract,
            session=self.session,
            agent=self.agent,
            title=None if self.title and marks.has(self.title) else self.title,
            cwd=self.cwd,
            branch=None if self.branch and marks.has(self.branch) else self.branch,
            is_wing_stated=self.is_wing_stated,
            is_title_by_model=self.is_title_by_model and bool(self.title),
        )
        held = live(whole.key)
        if self.is_copy and isinstance(held, ConversationMined) and held.source != self.source:
            whole = replace(held, wing=wing, room=room, extract=extract)
        yield Entry(whole, numbering.opened)
        stored = list(self._stored(id, numbering.start, live)) if held else []
        mined: dict[str, MessageMined] = {}
        for entry in self._messages(whole, numbering, [old for old, _ in stored], live):
            if isinstance(entry.payload, MessageMined):
                mined[entry.payload.id] = entry.payload
            if not (self.is_copy and _is_stored(entry.payload, live)):
                yield entry
        yield from keep_hidden(((old, mined.get(id)) for old, id in stored), mined.values(), live)

    def _stored(
        self, conversation: str, start: int, live: Live
    ) -> Iterator[tuple[MessageMined, str]]:
        """The stored versions and snapshots of these messages, each with its message's id."""
        for message, (number, _) in zip(self.messages, positions(self.messages), strict=True):
            forms = [message, *(replace(message, id=uuid) for uuid in message.replaces)]
            ids = [self._message_id(conversation, start + number, form) for form in forms]
            for held in map(live, map(MessageMined.key_of, ids)):
                if isinstance(held, MessageMined):
                    yield held, ids[0]

    def _id(self, opening: Sequence[MessageDraft]) -> str:
        """Without a session, two messages tell it from the other chats that begin with "hi"."""
        words = (part for message in opening for part in (message.id, message.text))
        return conversation_id(self.format, self.session or make_id(*words), self.agent)

    def _retract_first_id(self, id: str, opening: MessageDraft, live: Live) -> Iterator[Entry]:
        """Retract what this source gave while it had one message, and so another id."""
        held = live(ConversationMined.key_of(id))
        if isinstance(held, ConversationMined) and held.source == self.source:
            message = self._message_id(id, self.messages.index(opening), opening)
            yield from (
                Entry(Retracted(id=key)) for key in (held.key, MessageMined.key_of(message))
            )

    def _messages(
        self,
        whole: ConversationMined,
        numbering: Numbering,
        stored: Sequence[MessageMined],
        live: Live,
    ) -> Iterator[Entry]:
        """Group the messages into turns, and give their events and those of their tool calls.

        Each thread has one turn under way, which takes its id from its first message. In a coding
        session that is the id that a hook gives the same prompt, so that both meet in one turn; if
        the hook put a message in another turn, its version is retracted. Ids that come from a text
        also count its earlier occurrences (`numbering`). A turn that was first stored under
        another text (`known_as`) keeps its id, and the hook's version of that text is retracted.

        A prompt or notice without a number may have been passed over when the source was first
        mined. The stored replies to it then move to its turn (`late`). They never move back, so a
        copy that lacks it does not take turns with one that has it.

        Three things are left out: what a purge has marked, with the whole turn if the turn's id is
        a hash of that text (`purged`); the tool calls of turns that a fork copied from its parent
        (`copied`); and an unfinished call that is already stored with its result.
        So is a recap, if it may retell what was purged or is another session's.
        """
        conversation = whole.id
        turns: dict[str | None, tuple[str, int, MessageDraft]] = {}
        copied: set[str] = set()
        purged: set[str] = set()
        late: set[str] = set()
        movable = {old.id: old for old in stored if self._is_own(old, conversation)}
        marks = Marks(conversation, live)
        numbered = list(zip(self.messages, positions(self.messages), strict=True))
        for index, (message, (number, step)) in enumerate(numbered):
            position = numbering.start + number
            id, heard, other = self._message_id(conversation, position, message), None, None
            place = _unless_in(message.place, whole)
            old = movable.pop(id, None)  # Once, since a transcript may repeat a message.
            spoken = bool(message.text.strip())
            if self.session and self.format in CODING_FORMATS and (spoken or not message.tools):
                voice = _voice(message.role, message.origin, is_aside=message.is_aside)
                heard = numbering.heard_id(self.session, voice, message.text, position)
                if message.known_as:
                    other = numbering.heard_id(self.session, voice, message.known_as, position)
                    if _began_turn(other, live(MessageMined.key_of(id)), live):
                        heard = other
            own = heard if heard and message.role == "user" and not message.thread else id
            turn, length, last = turns.get(message.thread, (own, 0, message))
            if not message.is_aside:
                if length >= _MAX_TURN_MESSAGES or not _continues(last, message):
                    turn, length = own, 0
                    if step and opens_turn(message):
                        later = numbered[index + 1 : index + _MAX_TURN_MESSAGES]
                        former = self._turn_held(conversation, later, numbering.start, live)
                        if former and former != own and self._stays_whole(former, stored, live):
                            turn = former
                        else:
                            late.add(turn)
                turns[message.thread] = (turn, length + 1 if spoken else length, message)
            spoken = spoken and message.origin != "notice"
            if message.origin in RETELLINGS and (marks or copied or purged):
                spoken = False
            if spoken and self._is_marked(message, id, marks, live):
                numbering.has_marked = True
                # The id of a turn that begins with it is a hash of its text.
                if turn == own and (heard or not message.id):
                    purged.add(turn)
                spoken = False
            if turn in purged:
                continue
            if self.is_abridged and heard:
                mined = replace(self._mined(message, id, conversation, turn, position), place=place)
                yield from _stand_in(mined, heard, message.time, live) if spoken else ()
                heard = other = None
            elif spoken:
                held = live(MessageMined.key_of(id)) if heard and not length else None
                if isinstance(held, MessageMined) and held.conversation != conversation:
                    copied.add(turn)  # A forked session repeats its parent's turns.
                mined = self._mined(message, id, conversation, turn, position)
                moves = bool(old and turn in late and old.turn != turn)
                yield Entry(replace(mined, place=place, step=step), message.time, is_forced=moves)
            for key in dict.fromkeys(filter(None, [heard, other])):
                twin = live(HookHeard.key_of(key))
                if isinstance(twin, HookHeard) and (twin.turn != turn or twin.id == other):
                    yield Entry(Retracted(id=twin.key))
                    yield from _still_forgotten(twin.turn, turn, live)
            for snapshot in (replace(message, id=uuid) for uuid in message.replaces):
                key = MessageMined.key_of(self._message_id(conversation, position, snapshot))
                if live(key):
                    yield Entry(Retracted(id=key))
            calls = []
            for tool in () if turn in copied or self._hooks_have(turn, live) else message.tools:
                key_at = partial(tool.key, self.format, self.session or conversation)
                if self.is_known_by_text:
                    key_at = partial(tool.key_in, turn)
                key = key_at(numbering.occurrence(key_at(0), position))
                calls.append((tool, tool.used(key, conversation, turn, position, place)))
            yield from _calls(calls, message.time, marks, live)

    def _hooks_have(self, turn: str, live: Live) -> bool:
        """Whether a turn's calls are left to the hooks, whose versions could not be matched."""
        return self.is_known_by_text and isinstance(live(HookHeard.key_of(turn)), HookHeard)

    def _turn_held(
        self,
        conversation: str,
        later: Sequence[tuple[MessageDraft, tuple[int, int]]],
        start: int,
        live: Live,
    ) -> str | None:
        """The turn that already has the replies to a notice or prompt."""
        for message, (number, step) in later:
            if opens_turn(message):
                break
            keys = [MessageMined.key_of(self._message_id(conversation, start + number, message))]
            keys += (
                ToolUsed.key_of(tool.key(self.format, self.session or conversation, 0))
                for tool in message.tools
                if tool.id and self.format != "gemini-cli"
            )
            for held in () if step or message.thread else map(live, keys):
                if (
                    isinstance(held, MessageMined | ToolUsed)
                    and held.position is not None
                    and held.conversation == conversation
                ):
                    return held.turn
        return None

    def _is_own(self, message: MessageMined, conversation: str) -> bool:
        return (message.conversation, message.source) == (conversation, self.source)

    def _stays_whole(self, turn: str, stored: Sequence[MessageMined], live: Live) -> bool:
        """Not divided is another source's turn, or one whose drawers' ids the user has acted on."""
        said = [message for message in stored if message.turn == turn]
        return any(old.source != self.source for old in said) or is_overridden(turn, said, live)

    def _is_marked(self, message: MessageDraft, id: str, marks: Marks, live: Live) -> bool:
        if self.global_ids and message.id and Marks(id, live):
            return True
        texts = filter(None, [message.original or message.text, message.known_as])
        return bool(marks) and not live(MessageMined.key_of(id)) and any(map(marks.has, texts))

    def _message_id(self, conversation: str, position: int, message: MessageDraft) -> str:
        if message.key:
            return make_id("message", conversation, message.key)
        if message.is_aside:  # Several may come of one line of a transcript.
            scope = self.format if self.global_ids and message.id else conversation
            where = [message.id] if message.id else [str(position)]
            return make_id("message", scope, *where, message.origin, message.text)
        if message.id is None:
            text = message.known_as or message.text
            return make_id("message", conversation, position, message.role, text)
        return make_id("message", self.format if self.global_ids else conversation, message.id)

    def _mined(
        self, message: MessageDraft, id: str, conversation: str, turn: str, position: int
    ) -> MessageMined:
        return MessageMined(
            id=id,
            conversation=conversation,
            turn=turn,
            position=position,
            source=self.source,
            role=message.role,
            text=message.text,
            source_id=message.id,
            speaker=message.speaker,
            thread=message.thread,
            branch=message.branch,
            origin=message.origin,
            is_aside=message.is_aside,
        )


class HookDraft(Draft, frozen=True, kw_only=True):
    """One thing that a hook heard. The spool holds these as JSON, so fields may only be added."""

    kind: Literal["prompt", "reply", "tool", "seen", "end"]
    host: str
    session: str
    machine: str
    wing: str = GENERAL
    time: datetime
    cwd: str | None = None
    transcript: str | None = None
    text: Text = ""
    speaker: Text | None = None
    tool: ToolDraft | None = None
    location: ProjectLocated | None = None
    place: TurnPlace | None = None
    branch: Text | None = None
    origin: Origin | None = None
    is_prompt: bool = False

    @property
    def is_aside(self) -> bool:
        return is_aside(self.origin, is_prompt=self.is_prompt)

    @property
    def opens_turn(self) -> bool:
        return self.kind == "prompt" and not self.is_aside

    def prepared(self) -> Self:
        text = _stored(self.text, is_reply=self.kind == "reply")
        return replace(self, text=text, tool=self.tool and self.tool.shortened())

    def entries(self, live: Live) -> Iterator[Entry]:
        id = conversation_id(self.host, self.session)
        if Marks(id, live).is_whole:
            return
        held = live(SessionSeen.key_of(id))
        if not isinstance(held, SessionSeen):
            turn = make_id("turn", self.session)
            held = SessionSeen(id=id, machine="", host=self.host, session=self.session, turn=turn)
        state = replace(
            held,
            machine=self.machine,
            cwd=held.cwd or self.cwd,
            transcript=self.transcript or held.transcript,
            ended=self.kind == "end",
        )
        whole = live(ConversationMined.key_of(id))
        if not isinstance(whole, ConversationMined):
            source = (self.transcript or self.host).replace("\\", "/").rpartition("/")[2]
            whole = ConversationMined(
                id=id,
                format=self.host,
                source=source,
                wing=self.wing,
                session=self.session,
                cwd=self.cwd,
            )
            if self.location:
                yield Entry(self.location)
            yield Entry(whole, self.time)
        elif self.location and not live(self.location.key):
            yield Entry(self.location)
        place = _unless_in(self.place, whole)
        if self.tool:
            keys = (self.tool.key(self.host, self.session, n) for n in count())
            # An id gives the same key every time, and then the call is known already.
            tried = set()
            while (key := next(keys)) not in tried and live(ToolUsed.key_of(key)):
                tried.add(key)
            if key not in tried:
                yield Entry(self.tool.used(key, id, state.turn, None, place), self.time)
        elif self.kind in ("prompt", "reply") and (heard := self._heard(state, live)):
            if self.opens_turn:
                state = replace(state, turn=heard.id)
            state = replace(state, last=heard.id, messages=state.messages + 1)
            yield Entry(replace(heard, place=place), self.time)
        yield Entry(state, self.time)

    def _heard(self, state: SessionSeen, live: Live) -> HookHeard | None:
        role = "user" if self.kind == "prompt" else "assistant"
        if self.origin in RETELLINGS:  # Only the transcript shows what it may retell.
            return None
        voice = _voice(role, self.origin, is_aside=self.is_aside)
        for occurrence in count():
            id = heard_id(self.session, voice, self.text, occurrence)
            if id == state.last:  # Two copies of one hook were run.
                return None
            if not live(HookHeard.key_of(id)):
                break
        return HookHeard(
            id=id,
            conversation=state.id,
            turn=id if self.opens_turn else state.turn,
            position=AFTER_ANY_TRANSCRIPT + state.messages,
            role=role,
            text="" if self.origin == "notice" else self.text,
            speaker=self.speaker,
            branch=self.branch,
            origin=self.origin,
            is_aside=self.is_aside,
        )


def conversation_id(format: str, session: str, agent: str | None = None) -> str:
    return make_id("conversation", format, session, agent)


def heard_id(session: str, role: str, text: str, occurrence: int) -> str:
    return make_id("heard", session, role, " ".join(text.split()), occurrence)


def _began_turn(heard: str, mined: Payload | None, live: Live) -> bool:
    """Whether a prompt's turn has this id, as it was mined before or else as it was heard."""
    if isinstance(mined, MessageMined):
        return mined.turn == heard
    return isinstance(live(HookHeard.key_of(heard)), HookHeard)


def _stand_in(mined: MessageMined, heard: str, time: datetime, live: Live) -> Iterator[Entry]:
    """A message of an abridged copy, which lacks the ids and positions of the parent's own file.

    It is stored as if a hook had heard it, and so is shown only while its turn lacks the original.
    """
    if isinstance(held := live(mined.key), MessageMined):
        if held.source != mined.source:
            return
        yield Entry(Retracted(id=held.key))  # Version 1 stored it beside the original.
    if not (mined.is_aside or live(HookHeard.key_of(heard))):
        stand_in = HookHeard(
            id=heard,
            conversation=mined.conversation,
            turn=mined.turn,
            place=mined.place,
            position=mined.position,
            role=mined.role,
            text=mined.text,
            speaker=mined.speaker,
            origin=mined.origin,
        )
        yield Entry(stand_in, time)


def _calls(
    calls: Sequence[tuple[ToolDraft, ToolUsed]], time: datetime, marks: Marks, live: Live
) -> Iterator[Entry]:
    """The calls of one message, each with its `step`.

    Those that were stored without one are in the order of their events. So when one of them is
    stored again, those after it are given theirs.
    """
    is_reordered = False
    for step, (tool, used) in enumerate(calls):
        used, held = replace(used, step=step), live(used.key)
        if not isinstance(held, ToolUsed):
            if not marks.has(used.id):
                yield Entry(used, time)
        elif not tool.is_finished and (held.output or held.failed or held.position is None):
            if is_reordered and not held.step and held.position == used.position:
                yield Entry(replace(held, step=step), time, is_forced=True)
        else:
            is_same = held.fingerprint() == used.fingerprint()
            yield Entry(used, time, is_forced=is_same and is_reordered and not held.step)
            is_reordered |= not is_same


def _is_stored(payload: Payload, live: Live) -> bool:
    """Whether a message or call is stored, and in the place where this one would be."""
    if not isinstance(payload, MessageMined | ToolUsed):
        return False
    held = live(payload.key)
    return isinstance(held, MessageMined | ToolUsed) and held.place == payload.place


def _voice(role: str, origin: Origin | None, *, is_aside: bool) -> str:
    """Asides are counted apart, so that the answer "yes" leaves the prompt "yes" its id."""
    return origin if origin and is_aside else role


def _unless_in(place: TurnPlace | None, whole: ConversationMined) -> TurnPlace | None:
    """None for a turn that is filed with its conversation, in whichever wing that was put."""
    if place is None or place.folder != whole.cwd:
        return place
    return place if place.is_confidential and name_key(place.wing) != name_key(whole.wing) else None


def _still_forgotten(heard_in: str, turn: str, live: Live) -> Iterator[Entry]:
    """Hide the turn to which the transcript moves a message that was forgotten as heard."""
    if isinstance(first := live(ForgetSet.key_of(rest_of(heard_in))), ForgetSet):
        for id in (make_id("drawer", turn, 0), rest_of(turn)):
            if not isinstance(live(ForgetSet.key_of(id)), ForgetSet):
                yield Entry(ForgetSet(id=id, follows=first.id))


def _continues(last: MessageDraft, message: MessageDraft) -> bool:
    """Whether a message belongs to the turn of the one before it in its thread."""
    if message.role == "assistant" and last.role != "assistant":
        return True
    among_people = last.role == message.role == "user" and bool(last.speaker and message.speaker)
    if message.role != "assistant" and not among_people:
        return False
    return message.thread is not None or message.time - last.time < _PAUSE_THAT_ENDS_A_TURN


def _ends(text: str, each: int) -> str:
    if len(text) <= 2 * each + len(_ELLIPSIS):
        return text
    return text[:each] + _ELLIPSIS + text[-each:]


def _stored(text: str, *, is_reply: bool) -> str:
    """A message without what palacelog itself brought into the conversation."""
    return without_framed(without_handoff_answer(text) if is_reply else text)
