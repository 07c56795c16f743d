"""Beginning and ending a pause, and keeping what was said in one out of mined transcripts."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from palacelog.errors import LedgerError
from palacelog.layout import Layout
from palacelog.ledger import pauses, spool
from palacelog.ledger.drafts.base import Statement
from palacelog.ledger.drafts.chats import conversation_id, heard_id
from palacelog.ledger.events import ConversationMined, HookHeard, PauseSet, SessionSeen, SkipSet
from palacelog.ledger.machine import machine_id
from palacelog.ledger.pauses import Note, Pause, Periods, falls_in, skip_id
from palacelog.ledger.store import Ledger, Operation
from palacelog.sources.chats.document import Document
from palacelog.sources.chats.model import Conversation, Message
from palacelog.sources.chats.reader import read_chats, read_document
from palacelog.text.authorship import is_aside, opens_turn, positions

# Judged: two clocks that differ by less than this over a pause have only drifted.
_DRIFT_SECONDS = 1.0


def pause(layout: Layout, open_ledger: Callable[[], Ledger]) -> None:
    if pauses.is_paused(layout):
        return
    begun = Pause(started=time.time(), uptime=time.monotonic())
    pauses.write_pause(layout, begun)
    # The pause holds from here on. `resume` records it if the ledger cannot be written now.
    with suppress(LedgerError):
        ledger, machine = open_ledger(), machine_id(layout)
        notes = tuple(
            Note(
                host=seen.host,
                session=seen.session,
                transcript=seen.transcript,
                sizes=sizes,
                cause="pause",
            )
            for seen in ledger.all_live(SessionSeen)
            if seen.machine == machine and seen.transcript
            if (sizes := pauses.transcript_sizes(seen.transcript))
        )
        pauses.write_pause(layout, replace(begun, notes=notes))
        periods = (*_ended(pauses.periods_of(ledger)), (begun.started, None))
        statement = Statement(payload=PauseSet(id=machine, periods=periods))
        ledger.append(Operation.begin("pause"), [statement])


def resume(ledger: Ledger) -> None:
    """Capture goes on only once the ledger knows what to leave out."""
    layout = ledger.layout
    if pauses.is_paused(layout, ledger):
        spool.drain(ledger)
        ended = PauseSet(id=machine_id(layout), periods=_periods_until_now(ledger))
        drafts = [Statement(payload=payload) for payload in (*_skipped_until_now(ledger), ended)]
        ledger.append(Operation.begin("resume"), drafts)
        pauses.remove_pause(layout)


class PausedTurns:
    """What was said in pauses, the one under way included. Make a new one for each mine."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._periods = pauses.periods_of(ledger)
        self._sessions = {skipped.id: skipped for skipped in ledger.all_live(SkipSet)}
        if pauses.is_paused(ledger.layout, ledger):
            self._periods += _periods_until_now(ledger)
            self._sessions |= {skipped.id: skipped for skipped in _skipped_until_now(ledger)}
        self._ids = {id for skipped in self._sessions.values() for id in skipped.messages}
        earlier = ledger.layout.state / "passed-over"  # Releases that kept digests wrote it.
        self._digests = set(
            earlier.read_text("ascii", "replace").split() if earlier.exists() else ()
        )

    def without(self, chat: Conversation) -> Conversation:
        """The chat with those messages emptied, which keeps the positions of the others."""
        if not (self._periods or self._sessions or self._digests):
            return chat
        verdicts = list(self._verdicts(chat))
        if not any(verdicts):
            return chat
        messages = [
            replace(message, text="", tools=[]) if is_paused else message
            for message, is_paused in zip(chat.messages, verdicts, strict=True)
        ]
        # Hosts make a title of any turn, so only one that was stored before is safe.
        held = self._ledger.live(ConversationMined, _conversation(chat))
        return replace(chat, messages=messages, title=held.title if held else None)

    def touches_second(self, second: datetime) -> bool:
        """Whether capture was off at any moment of a whole second, which is how git tells time."""
        at = second.timestamp()
        return any(start < at + 1 and (end is None or at < end) for start, end in self._periods)

    def may_touch(self, tail: Conversation, index: int, position: int) -> bool:
        """Whether there is any sign of a pause in a chat's last messages.

        The first has this index and position, and has to be a prompt that was not said in one.
        """
        skipped = self._sessions.get(conversation_id(tail.format, tail.session or ""))
        if skipped and (tail.agent or any(at >= index for at, _ in skipped.unwritten)):
            return True
        return not self._ids.isdisjoint(_skip_ids(tail, position)) or any(
            falls_in(self._periods, message.time) or self._has_digest(tail, message)
            for message in tail.messages
        )

    def _verdicts(self, chat: Conversation) -> Iterator[bool]:
        """Whether each message was said in a pause, or belongs to a turn that began in one.

        What `resume` found in the transcript is certain, and needs no clock. Three weaker signs
        cover the rest: a prompt that a hook dropped but that the host had yet to write (`owed`); a
        time inside a pause, for sessions that no hook followed; and an earlier release's digest.
        None of them counts against a prompt that a hook stored, since hooks store nothing in a
        pause. If such a prompt's time lies in one, the clock was put back, and the times of its
        answers mean nothing either.

        A subagent follows the turn that started it, whether it has a thread or a file of its own.
        """
        skipped = self._sessions.get(conversation_id(chat.format, chat.session or ""))
        if skipped and chat.agent and self._was_sent_in_a_pause(chat, skipped):
            yield from (True for _ in chat.messages)
            return
        known = [id in self._ids for id in _skip_ids(chat)]
        prompts = Counter(
            message.text
            for message, is_known in zip(chat.messages, known, strict=True)
            if opens_turn(message) and not is_known
        )
        owed_from = dict(skipped.unwritten if skipped and not chat.agent else ())
        owed, in_paused_turn, is_clock_off = 0, False, False
        threads: dict[str, bool] = {}
        for position, (message, is_known) in enumerate(zip(chat.messages, known, strict=True)):
            owed += owed_from.get(position, 0)
            is_in_period = falls_in(self._periods, message.time)
            if opens_turn(message):
                is_suspect = bool(owed) or is_in_period or self._has_digest(chat, message)
                is_heard = is_suspect and self._was_heard(chat, message, prompts[message.text])
                in_paused_turn = is_known or (is_suspect and not is_heard)
                is_clock_off = is_in_period and not in_paused_turn
                owed = max(owed - 1, 0) if in_paused_turn else 0
            is_paused = in_paused_turn or is_known or (is_in_period and not is_clock_off)
            if message.thread:
                is_paused |= threads.setdefault(message.thread, is_paused)
            yield is_paused

    def _was_heard(self, chat: Conversation, prompt: Message, times: int) -> bool:
        """Whether hooks stored a prompt as often as the transcript has it."""
        id = heard_id(chat.session or "", "user", self._ledger.filtered(prompt.text), times - 1)
        return bool(self._ledger.versions(HookHeard.key_of(id)))

    def _has_digest(self, chat: Conversation, prompt: Message) -> bool:
        session = chat.session or ""
        return bool(self._digests) and (
            heard_id(session, "", "", 0)[:12] + heard_id(session, "user", prompt.text, 0)[:4]
            in self._digests
        )

    def _was_sent_in_a_pause(self, subagent: Conversation, skipped: SkipSet) -> bool:
        """Whether its task is an argument of a call that its parent made in a paused turn."""
        task = subagent.messages[0].text.strip()
        return any(
            isinstance(argument, str) and argument.strip() == task
            for parent in _chats(Path(skipped.transcript).expanduser())
            if not parent.agent
            for message, is_paused in zip(parent.messages, self._verdicts(parent), strict=True)
            if is_paused
            for call in message.tools
            for argument in call.input.values()
        )


def _periods_until_now(ledger: Ledger) -> Periods:
    """The recorded periods, with the present pause ended now.

    If the clock was set meanwhile, the pause's messages have times by the old clock or the new, so
    its true length is added to its start and taken from its end.
    """
    periods, begun, now = pauses.periods_of(ledger), pauses.read_pause(ledger.layout), time.time()
    starts = [begun.started] if begun else [start for start, end in periods if end is None]
    found = [(start, now) for start in starts if start <= now]
    # After a restart the monotonic clock gives too short a length, or none.
    length = time.monotonic() - begun.uptime if begun else 0
    if begun and length > max(now - begun.started, 0) + _DRIFT_SECONDS:
        found = [(begun.started, begun.started + length), (now - length, now)]
    return (*_ended(periods), *found)


def _ended(periods: Periods) -> Periods:
    return tuple(period for period in periods if period[1] is not None)


def _skipped_until_now(ledger: Ledger) -> Iterator[SkipSet]:
    """For each session whose transcripts grew in the present pause, all that it has skipped."""
    begun = pauses.read_pause(ledger.layout)
    by_session: dict[str, list[Note]] = defaultdict(list)
    for note in (*(begun.notes if begun else ()), *pauses.hook_notes(ledger.layout)):
        by_session[conversation_id(note.host, note.session)].append(note)
    for id, notes in by_session.items():
        first, transcript = notes[0], notes[-1].transcript
        unwritten, length = sum(note.cause == "prompt" for note in notes), 0
        messages: list[str] = []
        for name, size in pauses.transcript_sizes(transcript).items():
            if size == first.sizes.get(name) and len(notes) == 1 and first.cause == "pause":
                continue
            for chat in _chats(Path(name)):
                added = _added(chat, Path(name), first)
                ids = _skip_ids(chat)
                messages += [ids[position] for position in added]
                if not chat.agent:
                    unwritten -= sum(opens_turn(chat.messages[position]) for position in added)
                    length = len(chat.messages)
        if messages or unwritten > 0:
            held = ledger.live(SkipSet, id) or SkipSet(id=id, transcript=transcript)
            yield SkipSet(
                id=id,
                transcript=transcript,
                messages=tuple(dict.fromkeys([*held.messages, *messages])),
                unwritten=held.unwritten + (((length, unwritten),) if unwritten > 0 else ()),
            )


def _added(chat: Conversation, path: Path, first: Note) -> list[int]:
    """The positions of the messages that a transcript did not hold, as they are, before a pause.

    If a hook made the first note, the turn that it was called for may have been written already.
    A file that was rewritten has no readable beginning, and then all of it counts as added.
    """
    before: Sequence[Message] = ()
    if size := first.sizes.get(str(path)):
        document = Document.at(path)
        with path.open("rb") as file:
            for result in read_document(document.holding(file.read(size))):
                if isinstance(result, Conversation) and result.session == chat.session:
                    before = result.messages
    prompts = [position for position, message in enumerate(before) if opens_turn(message)]
    is_unanswered = prompts[-1:] == [len(before) - 1] and first.cause in ("prompt", "start")
    if prompts and (is_unanswered or first.cause in ("tool", "reply")):
        before = before[: prompts[-1]]
    held = {(message.id or at, message.origin): message for at, message in enumerate(before)}
    return [
        position
        for position, message in enumerate(chat.messages)
        if not (old := held.get((message.id or position, message.origin)))
        or (old.text, old.tools) != (message.text, message.tools)
    ]


def _skip_ids(chat: Conversation, start: int = 0) -> list[str]:
    """An id that is global also marks the message where a forked session repeats it."""
    own = _conversation(chat)
    ids = []
    for message, (number, step) in zip(chat.messages, positions(chat.messages), strict=True):
        position = start + number
        name = message.id or (f"{position}.{step}" if step else position)
        if is_aside(message.origin, is_prompt=message.is_prompt):  # It may share its line's id.
            name = f"{name}.{message.origin}"
        ids.append(skip_id(chat.format if chat.global_ids and message.id else own, name))
    return ids


def _conversation(chat: Conversation) -> str:
    return conversation_id(chat.format, chat.session or "", chat.agent)


def _chats(path: Path) -> Iterator[Conversation]:
    return (chat for chat in read_chats(path) if isinstance(chat, Conversation))
