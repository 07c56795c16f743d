"""Mining, unasked, the transcripts of the sessions that hooks have seen."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec.structs import replace

from palacelog._capture_log import record_failure
from palacelog._errors import SourceError
from palacelog._layout import write_atomically
from palacelog._results.sessions import Queue
from palacelog._settings import Settings
from palacelog._text.names import GENERAL
from palacelog.ledger import _spool
from palacelog.ledger._append import Operation
from palacelog.ledger._capture_rules import is_excluded, is_paused, mark_of, passed_over, pauses
from palacelog.ledger._drafts.basic import Filing
from palacelog.ledger._drafts.chats import CODING_FORMATS
from palacelog.ledger._events import ConversationMined, SessionSeen
from palacelog.ledger._ledger import Ledger
from palacelog.ledger._origin import machine_id
from palacelog.palace._filing.chats import draft_of
from palacelog.sources._chats.model import Conversation, Message
from palacelog.sources._chats.reading import read_chats


class Sweep:
    def __init__(self, ledger: Ledger, settings: Settings) -> None:
        self._ledger = ledger
        self._layout = ledger.layout
        self._settings = settings
        self._cursors = self._layout.state / "transcripts.json"

    def waiting(self) -> Queue:
        return Queue(
            spooled=len(_spool.spooled(self._layout)),
            damaged=len(_spool.damaged(self._layout)),
            transcripts=len(self._behind(0)),
            paused=self._is_paused(),
        )

    def process(self, limit: int | None = None, quiet_seconds: float | None = 0) -> int:
        """Drain the spool, and mine transcripts. Returns how many of both were dealt with.

        Beside those whose checkpoint is due, it takes the ones that have been left alone for
        `quiet_seconds`, as after a crash.
        """
        done = _spool.drain(self._ledger, limit)
        if self._is_paused():
            return done
        asked = [path.stem for path in _spool.checkpoints_asked_for(self._layout)]
        behind = [] if quiet_seconds is None else self._behind(quiet_seconds)
        due = list(dict.fromkeys([*asked, *behind]))[: limit and limit - done]
        for conversation in due:
            self.checkpoint(conversation)
        return done + len(due)

    def checkpoint(self, conversation: str) -> None:
        _spool.drain(self._ledger)
        if self._is_paused():
            return
        (self._layout.spool / f"{conversation}.checkpoint").unlink(missing_ok=True)
        session = self._ledger.live(SessionSeen, conversation)
        if session and (files := self._files(session)):
            whole = self._ledger.live(ConversationMined, conversation)
            filing = Filing(default_wing=whole.wing if whole else GENERAL)
            for path in files:
                self._mine(session, Path(path), filing)
            seen = self._seen() | {conversation: str(files)}
            write_atomically(self._cursors, msgspec.json.encode(seen))

    def _mine(self, session: SessionSeen, path: Path, filing: Filing) -> None:
        for chat in read_chats(path):
            if not isinstance(chat, Conversation):
                if chat.failed:
                    error = SourceError(f"{path}: {chat.reason}")
                    record_failure(self._layout, session.host, "checkpoint", error)
            elif chat.format in CODING_FORMATS and (allowed := self.allowed(chat)):
                allowed.cwd = allowed.cwd or session.cwd  # Not every transcript names it.
                draft = draft_of(allowed, path.name, datetime.now(UTC), filing)
                self._ledger.append(Operation("capture", session.id[:16]), [draft])

    def allowed(self, chat: Conversation) -> Conversation | None:
        """What may be mined of a chat: nothing of an excluded project, no turn of a pause."""
        if is_excluded(chat.cwd, self._settings.exclude_projects):
            return None
        return replace(chat, messages=list(self._unpaused(chat)))

    def _unpaused(self, chat: Conversation) -> Iterator[Message]:
        periods, marks = pauses(self._ledger), passed_over(self._layout)
        in_passed_turn = False
        for message in chat.messages:
            in_pause = bool(message.time and is_paused(periods, message.time.timestamp()))
            if message.role != "assistant" and not message.thread:
                in_passed_turn = in_pause or mark_of(chat.session or "", message.text) in marks
            # A blank keeps the places of the others.
            yield replace(message, text="", tools=[]) if in_pause or in_passed_turn else message

    def _behind(self, quiet_seconds: float) -> list[str]:
        seen, behind = self._seen(), []
        for session in self._ledger.all_live(SessionSeen):
            if (files := self._files(session)) and seen.get(session.id) != str(files):
                changed = max(modified for _, modified in files.values()) / 1e9
                if session.ended or not quiet_seconds or time.time() - changed > quiet_seconds:
                    behind.append(session.id)
        return behind

    def _files(self, session: SessionSeen) -> dict[str, tuple[int, int]]:
        """A session's transcript and those of its subagents, each with its size and time."""
        is_ours = session.machine == machine_id()
        if not (is_ours and session.transcript) or is_excluded(
            session.cwd, self._settings.exclude_projects
        ):
            return {}
        main = Path(session.transcript).expanduser()
        try:
            paths = [main, *sorted((main.parent / main.stem).glob("subagents/*.jsonl"))]
            return {
                str(one): (one.stat().st_size, one.stat().st_mtime_ns)
                for one in paths
                if one.is_file()
            }
        except (OSError, ValueError):  # Hosts delete old transcripts.
            return {}

    def _seen(self) -> dict[str, str]:
        try:
            return msgspec.json.decode(self._cursors.read_bytes(), type=dict[str, str])
        except (FileNotFoundError, msgspec.DecodeError):  # Mining again adds nothing.
            return {}

    def _is_paused(self) -> bool:
        return is_paused(pauses(self._ledger), time.time())
