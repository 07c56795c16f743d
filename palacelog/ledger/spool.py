"""Where hooks leave what the ledger could not take at once, and ask for checkpoints."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from palacelog.capture_log import record_failure
from palacelog.errors import LedgerError, PalaceError
from palacelog.layout import Layout, private_file, write_atomically
from palacelog.ledger.database import BUSY_SECONDS, READER_SECONDS
from palacelog.ledger.drafts.chats import HookDraft, conversation_id
from palacelog.ledger.pauses import falls_in, is_known, periods_of
from palacelog.ledger.privacy.filter import PrivacyFilter
from palacelog.ledger.store import Ledger, Operation, cleaned

# Ends the name of a file whose hook knew that capture was on. The others are judged by their time.
_OUTSIDE_PAUSES = ".unpaused.json"


def capture_operation(draft: HookDraft) -> Operation:
    """Everything that hooks capture of one session is one operation."""
    return Operation("capture", conversation_id(draft.host, draft.session)[:16])


def spool(layout: Layout, privacy: PrivacyFilter, draft: HookDraft, ledger: Ledger | None) -> None:
    draft = cleaned(draft, privacy)
    with suppress(LedgerError):  # Then purged words are taken out when the spool is drained.
        draft = ledger.screened(draft) if ledger else draft
    ending = _OUTSIDE_PAUSES if is_known(layout) else ".json"
    name = f"{time.time_ns():020}-{os.getpid()}{ending}"
    write_atomically(layout.spool / name, msgspec.json.encode(draft))


def spooled(layout: Layout) -> list[Path]:
    return _spool_files(layout, ".json")


def damaged(layout: Layout) -> list[Path]:
    return _spool_files(layout, ".damaged")


def drain(ledger: Ledger, limit: int | None = None, timeout: float = BUSY_SECONDS) -> int:
    """Append what is spooled, oldest first, and return how many files that took.

    `timeout` limits the wait for the spool's lock, and for the ledger's.
    """
    layout = ledger.layout
    if not spooled(layout):
        return 0
    from filelock import Timeout  # Too slow to load for a hook that finds the spool empty.

    from palacelog.locks import acquired

    try:
        with acquired(layout, "spool", min(timeout, ledger.timeout)):
            paths = spooled(layout)[:limit]
            for path in paths:
                _append_file(ledger, path, max(timeout, READER_SECONDS))
            return len(paths)
    except Timeout:
        return 0


def ask_for_checkpoint(layout: Layout, conversation: str) -> None:
    private_file(layout.spool / f"{conversation}.checkpoint").touch()


@contextmanager
def answering_checkpoint(layout: Layout, conversation: str) -> Iterator[None]:
    """Withdraw a request once the block has ended well, unless it was made again meanwhile."""
    request = layout.spool / f"{conversation}.checkpoint"

    def asked_at() -> int | None:
        with suppress(FileNotFoundError):
            return request.stat().st_mtime_ns
        return None

    before = asked_at()
    yield
    if asked_at() == before:
        request.unlink(missing_ok=True)


def checkpoints_asked_for(layout: Layout) -> list[Path]:
    """Each file's stem is a conversation's id."""
    return _spool_files(layout, ".checkpoint")


def _append_file(ledger: Ledger, path: Path, timeout: float) -> None:
    try:
        draft = msgspec.json.decode(path.read_bytes(), type=HookDraft)
    except (msgspec.DecodeError, UnicodeDecodeError):
        kept = path.replace(path.with_suffix(".damaged"))
        record_failure(ledger.layout, "spool", "drain", PalaceError(f"{kept} cannot be read"))
        return
    if path.name.endswith(_OUTSIDE_PAUSES) or not falls_in(periods_of(ledger), draft.time):
        ledger.append(capture_operation(draft), [draft], timeout)
    path.unlink()


def _spool_files(layout: Layout, suffix: str) -> list[Path]:
    try:
        return sorted(path for path in layout.spool.iterdir() if path.suffix == suffix)
    except FileNotFoundError:
        return []
