"""One checkpoint: filing what is new in a session's transcripts.

A file is taken up again at its last turn but one, since a result may still come for that. The turns
before it are *settled*. Whenever something could bear on a settled turn, the file is read whole, so
the events are always those that whole reads would have given.
"""

import math
from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from palacelog.capture_log import record_failure
from palacelog.errors import SourceError
from palacelog.ingest.cursors import Cursor, Cursors, FileCursor, Resumption, Stat
from palacelog.ingest.mine import ChatFiler
from palacelog.ledger.drafts.base import Filing, Statement
from palacelog.ledger.drafts.chats import CODING_FORMATS, Numbering, conversation_id
from palacelog.ledger.events import SessionSeen
from palacelog.ledger.store import Ledger, Operation
from palacelog.services.gate_in import LONGEST_CALL, Admitted, Course, times_restricted
from palacelog.settings import Settings
from palacelog.sources.chats.model import Conversation, Skipped
from palacelog.sources.chats.tail import Log, only
from palacelog.text.authorship import positions
from palacelog.text.names import GENERAL

BY_FOLDER = Filing(default_wing=GENERAL)
_UNSETTLED_TURNS = 2


class _NeedsSettledTurn(Exception):
    """A subagent follows a turn of the main transcript that was not read."""


def file_new_turns(
    ledger: Ledger,
    settings: Settings,
    cursors: Cursors,
    session: SessionSeen,
    files: Mapping[str, Stat],
) -> None:
    """`files` has the main transcript first."""
    try:
        _Checkpoint(ledger, settings, cursors, session, cursors.load(session.id)).run(files)
    except _NeedsSettledTurn:
        _Checkpoint(ledger, settings, cursors, session, cursors.reset()).run(files)


class _Checkpoint:
    def __init__(
        self,
        ledger: Ledger,
        settings: Settings,
        cursors: Cursors,
        session: SessionSeen,
        cursor: Cursor,
    ) -> None:
        self._ledger = ledger
        self._cursors = cursors
        self._session = session
        self._main = str(Path(session.transcript or "").expanduser())
        self._cursor = cursor
        self._filer = ChatFiler(ledger, ledger.layout, settings)
        self._doubtful_from = math.inf
        """From this time on, the gate has learnt something that a file itself does not show."""
        self._restricted_until = -math.inf
        """When the last of the main transcript's unread, restricting turns ended."""

    def run(self, files: Mapping[str, Stat]) -> None:
        cursor, session = self._cursor, self._session
        heard = times_restricted(self._ledger.layout, session.id)
        self._doubtful_from = min(heard[cursor.heard :], default=math.inf)
        if not all(self._is_current(name, stat) for name, stat in files.items()):
            for name, stat in files.items():
                # The main transcript is read in any case, since subagents follow its turns.
                if name == self._main or not self._is_current(name, stat):
                    self._read(name, stat)
        cursor.heard = len(heard)
        self._cursors.save(cursor)

    def _is_current(self, name: str, stat: Stat) -> bool:
        held = self._cursor.files.get(name)
        if not held or held.stat != stat:
            return False
        return held.ends + LONGEST_CALL.total_seconds() <= self._doubtful_from

    def _read(self, name: str, stat: Stat) -> None:
        log, held = Log(Path(name), stat.size), self._cursor.files.pop(name, None)
        try:
            if not (
                held and stat.has_grown_from(held.stat) and self._resume(name, stat, log, held)
            ):
                self._read_whole(name, stat, log, was_settled=bool(held and held.resumption))
        except FileNotFoundError:  # Hosts delete old transcripts.
            self._cursors.unsettle(name)
        except PermissionError as error:
            self._cursors.unsettle(name)
            self._record(name, f"cannot be read: {error.strerror}")

    def _resume(self, name: str, stat: Stat, log: Log, held: FileCursor) -> bool:
        """File a transcript from its bookmark on. Returns False if that is not enough."""
        earlier, count = held.resumption, partial(self._cursors.count, name)
        if not earlier or self._doubtful_from < earlier.course.until:
            return False
        chat = log.tail(earlier.bookmark, lambda id: bool(count(id)))
        # An inline subagent's run may have begun in a settled turn.
        if not chat or any(message.thread for message in chat.messages):
            return False
        if self._filer.may_be_paused(chat, earlier.index, earlier.position):
            return False
        numbering = Numbering(earlier.position, earlier.opened, count)
        admitted = self._file(name, chat, numbering, earlier.course)
        if admitted.home != earlier.course.home:  # Its folder has become another project.
            return False
        if name == self._main:
            self._restricted_until = earlier.course.restricted_until
        resumption = self._settle(name, log, chat, admitted, numbering, earlier.index) or earlier
        self._note(name, stat, [(chat, admitted)], resumption)
        return True

    def _read_whole(self, name: str, stat: Stat, log: Log, *, was_settled: bool) -> None:
        if was_settled:
            self._cursors.unsettle(name)
        results, filed, resumption = log.whole(), [], None
        for chat in results:
            if isinstance(chat, Skipped):
                if chat.failed:
                    self._record(name, chat.reason)
            elif chat.format in CODING_FORMATS:
                numbering = Numbering()
                filed.append((chat, admitted := self._file(name, chat, numbering, None)))
                if only(results):
                    resumption = self._settle(name, log, chat, admitted, numbering, 0)
        if not any(isinstance(result, Skipped) and result.failed for result in results):
            self._note(name, stat, filed, resumption)

    def _file(
        self, name: str, chat: Conversation, numbering: Numbering, earlier: Course | None
    ) -> Admitted:
        if chat.agent and min(_times(chat), default=math.inf) < self._restricted_until:
            raise _NeedsSettledTurn
        if self._session.cwd and (chat.is_cwd_guessed or not chat.cwd):  # Not all name it.
            chat = replace(chat, cwd=self._session.cwd, is_cwd_guessed=False)
        now = datetime.now(UTC)
        admitted = self._filer.admit(chat, Path(name).name, now, BY_FOLDER, earlier=earlier)
        if admitted.draft and (not earlier or admitted.home == earlier.home):
            # The hooks have recorded where the session began.
            found = filter(None, (site.location for site in admitted.sites[1:]))
            located = (Statement(payload=location) for location in found)
            drafts = [*located, replace(admitted.draft, numbering=numbering)]
            self._ledger.append(Operation("capture", self._session.id[:16]), drafts)
        return admitted

    def _settle(
        self,
        name: str,
        log: Log,
        chat: Conversation,
        admitted: Admitted,
        numbering: Numbering,
        first_index: int,
    ) -> Resumption | None:
        """Move the bookmark past the turns that are over, if there are any and it is safe."""
        opened = numbering.opened
        if not (chat.session and opened) or numbering.has_marked:
            return None
        numbered = list(positions(chat.messages))
        turns = [
            index
            for index in admitted.courses
            if not (numbered[index][1] or chat.messages[index].speaker)
        ]
        if len(turns) < _UNSETTLED_TURNS or not (index := turns[-_UNSETTLED_TURNS]):
            return None
        position = numbering.start + numbered[index][0]
        if not chat.messages[index].time or position <= numbering.opened_at:
            return None
        if not (found := log.bookmark(chat, index)):
            return None
        bookmark, ids = found
        counts = Counter(key for at, key in numbering.counted if at < position)
        heard = (id for at, id in numbering.heard if at < position and id not in counts)
        self._cursors.settle(name, {**dict.fromkeys([*ids, *heard], 1), **counts})
        return Resumption(
            bookmark=bookmark,
            index=first_index + index,
            position=position,
            opened=opened,
            course=admitted.courses[index],
        )

    def _note(
        self,
        name: str,
        stat: Stat,
        filed: list[tuple[Conversation, Admitted]],
        resumption: Resumption | None,
    ) -> None:
        """Put a file into the cursor, and note from when on its turns bear on subagents anew."""
        cursor = self._cursor
        ends = max((time for chat, _ in filed for time in _times(chat)), default=0)
        cursor.files[name] = FileCursor(stat=stat, ends=ends, resumption=resumption)
        for chat, _ in filed:
            id = conversation_id(chat.format, chat.session or "", chat.agent)
            if not chat.agent or resumption:
                cursor.filed[id] = self._cursors.filing(id)
        if name == self._main:
            spans = {span for _, admitted in filed for span in admitted.restricted}
            changed = (start for start, _, _ in spans ^ cursor.restricted)
            self._doubtful_from = min(self._doubtful_from, *changed, math.inf)
            settled = resumption.course.until if resumption else -math.inf
            cursor.restricted = {span for span in spans if span[0] >= settled}

    def _record(self, name: str, reason: str) -> None:
        error = SourceError(f"{name}: {reason}")
        record_failure(self._ledger.layout, self._session.host, "checkpoint", error)


def _times(chat: Conversation) -> list[float]:
    return [message.time.timestamp() for message in chat.messages if message.time]
