"""Mining assistants' transcripts: checkpoints and sweeps."""

import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec

from palacelog.ingest.checkpoint import file_new_turns
from palacelog.ingest.cursors import Stat, open_cursors
from palacelog.layout import write_atomically
from palacelog.ledger import queries, spool
from palacelog.ledger.events import SessionSeen
from palacelog.ledger.machine import machine_id
from palacelog.ledger.pauses import is_paused
from palacelog.ledger.store import Ledger
from palacelog.results import Queue
from palacelog.settings import Settings

# Judged: a transcript that has rested for a week grows again only when its session is resumed, and
# then a hook says so.
_DORMANT_SECONDS = 7 * 24 * 3600


class _Watched(msgspec.Struct):
    """The keys of the sessions that were not dormant at an event. Later ones are watched too."""

    number: int = 0
    hash: str = ""
    keys: set[str] = set()


class Sweep:
    """Mines the transcripts of the sessions that hooks have seen."""

    def __init__(self, ledger: Ledger, settings: Settings) -> None:
        self._ledger = ledger
        self._layout = ledger.layout
        self._settings = settings
        self._mined = self._layout.state / "transcripts.json"
        self._watched = self._layout.state / "watched-sessions.json"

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
        behind = [] if quiet_seconds is None else self._behind(quiet_seconds, drops_dormant=True)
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
            with open_cursors(self._ledger, self._settings, conversation) as cursors:
                file_new_turns(self._ledger, self._settings, cursors, session, files)
            seen = self._seen() | {conversation: _sizes_and_times(files)}
            write_atomically(self._mined, msgspec.json.encode(seen))

    def _behind(self, quiet_seconds: float, *, drops_dormant: bool = False) -> list[str]:
        """The sessions whose transcripts have changed since they were mined."""
        seen, head, now = self._seen(), self._ledger.head(), time.time()
        keys, behind, dormant = self._watched_keys(), [], set()
        for key in sorted(keys):
            with self._ledger.connection() as connection:
                found = queries.versions(connection, key, 1)
            if not (found and isinstance(session := found[0].payload, SessionSeen)):
                dormant.add(key)
                continue
            files = self._files(session)
            changed = max((stat.modified for stat in files.values()), default=0) / 1e9
            heard = datetime.fromisoformat(found[0].header.recorded_at).timestamp()
            if files and seen.get(session.id) != _sizes_and_times(files):
                if session.ended or not quiet_seconds or now - changed > quiet_seconds:
                    behind.append(session.id)
            elif now - max(changed, heard) > _DORMANT_SECONDS:
                dormant.add(key)
        if dormant and drops_dormant:
            watched = _Watched(head, self._ledger.hash_at(head), keys - dormant)
            write_atomically(self._watched, msgspec.json.encode(watched))
        return behind

    def _watched_keys(self) -> set[str]:
        watched = _Watched()
        with suppress(FileNotFoundError, msgspec.DecodeError):
            watched = msgspec.json.decode(self._watched.read_bytes(), type=_Watched)
        if watched.hash != self._ledger.hash_at(watched.number):  # As after a restore.
            watched = _Watched()
        with self._ledger.connection() as connection:
            later = queries.keys_under(connection, SessionSeen.key_of(""), after=watched.number)
        return {*watched.keys, *later}

    def _files(self, session: SessionSeen) -> dict[str, Stat]:
        """A session's transcript and those of its subagents."""
        is_ours = session.machine == machine_id(self._layout)
        if not (is_ours and session.transcript):
            return {}
        main = Path(session.transcript).expanduser()
        try:
            # Claude Code's lie below a folder of the file's name, Gemini CLI's of the session's.
            folders = (main.parent / main.stem / "subagents", main.parent / session.session)
            paths = [main, *sorted(path for folder in folders for path in folder.glob("*.jsonl"))]
            found = {str(path): path.stat() for path in paths if path.is_file()}
        except (OSError, ValueError):  # Hosts delete old transcripts.
            return {}
        return {name: Stat(s.st_size, s.st_mtime_ns, str(s.st_ino)) for name, s in found.items()}

    def _seen(self) -> dict[str, str]:
        try:
            return msgspec.json.decode(self._mined.read_bytes(), type=dict[str, str])
        except (FileNotFoundError, msgspec.DecodeError):  # Mining again adds nothing.
            return {}

    def _is_paused(self) -> bool:
        return is_paused(self._layout, self._ledger)


def _sizes_and_times(files: dict[str, Stat]) -> str:
    return str({name: (stat.size, stat.modified) for name, stat in files.items()})
