"""Mining assistants' transcripts: checkpoints, sweeps and the backfill."""

import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from palacelog.capture_log import record_failure
from palacelog.errors import SourceError
from palacelog.ingest.batch import Tally
from palacelog.ingest.mine import ChatFiler, add_chat, is_of_subagent
from palacelog.layout import write_atomically
from palacelog.ledger import spool
from palacelog.ledger.drafts.base import Filing, Statement
from palacelog.ledger.drafts.chats import CODING_FORMATS
from palacelog.ledger.events import SessionSeen
from palacelog.ledger.machine import machine_id
from palacelog.ledger.pauses import is_paused
from palacelog.ledger.store import Ledger, Operation
from palacelog.results import MineReport, Progress, Queue
from palacelog.settings import Settings
from palacelog.sources.chats.model import Conversation, Skipped
from palacelog.sources.chats.reader import read_chats
from palacelog.text.names import GENERAL

_BY_FOLDER = Filing(default_wing=GENERAL)


class Sweep:
    """Mines the transcripts of the sessions that hooks have seen."""

    def __init__(self, ledger: Ledger, settings: Settings) -> None:
        self._ledger = ledger
        self._layout = ledger.layout
        self._settings = settings
        self._cursors = self._layout.state / "transcripts.json"

    def waiting(self) -> Queue:
        return Queue(
            spooled=len(spool.spooled(self._layout)),
            damaged=len(spool.damaged(self._layout)),
            transcripts=len(self._behind(0)),
            paused=self._is_paused(),
        )

    def process(self, limit: int | None = None, quiet_seconds: float | None = 0) -> int:
        """Drain the spool, and mine transcripts. Returns how many of both were processed.

        Beside those whose checkpoint is due, it takes the ones that have been left alone for
        `quiet_seconds`, as after a crash.
        """
        done = spool.drain(self._ledger, limit)
        if self._is_paused():
            return done
        asked = [path.stem for path in spool.checkpoints_asked_for(self._layout)]
        behind = [] if quiet_seconds is None else self._behind(quiet_seconds)
        due = list(dict.fromkeys([*asked, *behind]))[: limit and limit - done]
        for conversation in due:
            self.checkpoint(conversation)
        return done + len(due)

    def checkpoint(self, conversation: str) -> None:
        spool.drain(self._ledger)
        if self._is_paused():
            return
        with spool.answering_checkpoint(self._layout, conversation):
            self._mine_session(conversation)

    def _mine_session(self, conversation: str) -> None:
        session = self._ledger.live(SessionSeen, conversation)
        if session and (files := self._files(session)):
            filer = ChatFiler(self._ledger, self._layout, self._settings)
            for path in files:
                self._mine(filer, session, Path(path))
            seen = self._seen() | {conversation: str(files)}
            write_atomically(self._cursors, msgspec.json.encode(seen))

    def _mine(self, filer: ChatFiler, session: SessionSeen, path: Path) -> None:
        for chat in read_chats(path):
            if not isinstance(chat, Conversation):
                if chat.failed:
                    error = SourceError(f"{path}: {chat.reason}")
                    record_failure(self._layout, session.host, "checkpoint", error)
            elif chat.format in CODING_FORMATS:
                chat.cwd = chat.cwd or session.cwd  # Not every transcript names it.
                admitted = filer.admit(chat, path.name, datetime.now(UTC), _BY_FOLDER)
                if admitted.draft:
                    # The hooks have recorded where the session began.
                    found = filter(None, (site.location for site in admitted.sites[1:]))
                    drafts = [*(Statement(payload=location) for location in found), admitted.draft]
                    self._ledger.append(Operation("capture", session.id[:16]), drafts)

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
        is_ours = session.machine == machine_id(self._layout)
        if not (is_ours and session.transcript):
            return {}
        main = Path(session.transcript).expanduser()
        try:
            # Claude Code's lie below a folder of the file's name, Gemini CLI's of the session's.
            folders = (main.parent / main.stem / "subagents", main.parent / session.session)
            paths = [main, *sorted(path for folder in folders for path in folder.glob("*.jsonl"))]
            return {
                str(path): (path.stat().st_size, path.stat().st_mtime_ns)
                for path in paths
                if path.is_file()
            }
        except (OSError, ValueError):  # Hosts delete old transcripts.
            return {}

    def _seen(self) -> dict[str, str]:
        try:
            return msgspec.json.decode(self._cursors.read_bytes(), type=dict[str, str])
        except (FileNotFoundError, msgspec.DecodeError):  # Mining again adds nothing.
            return {}

    def _is_paused(self) -> bool:
        return is_paused(self._layout, self._ledger)


def backfill(
    ledger: Ledger, settings: Settings, files: Sequence[Path], progress: Progress
) -> MineReport:
    """File the transcripts that predate the hooks, under the rules of capture."""
    tally = Tally(ledger, MineReport(mode="convos"), Path())
    filer = ChatFiler(ledger, ledger.layout, settings)
    for path, modified, chat in _read(sorted(files, key=is_of_subagent), progress):
        if isinstance(chat, Skipped):
            tally.skip(str(path), chat.reason, failed=chat.failed)
        elif chat.format not in CODING_FORMATS:
            tally.skip(path.name, "not an assistant's session")
        else:
            admitted = filer.admit(chat, path.name, modified, _BY_FOLDER, needs_folder=True)
            add_chat(tally, chat, path.name, admitted)
    return tally.finish()


def _read(
    files: Sequence[Path], progress: Progress
) -> Iterator[tuple[Path, datetime, Conversation | Skipped]]:
    for done, path in enumerate(files):
        progress("Reading", done, len(files))
        try:
            modified = datetime.fromtimestamp(path.stat().st_mtime, UTC)
        except OSError as error:  # Hosts delete old transcripts when they start.
            yield path, datetime.now(UTC), Skipped(str(error.strerror), failed=True)
        else:
            yield from ((path, modified, chat) for chat in read_chats(path))
    progress("Reading", len(files), len(files))
