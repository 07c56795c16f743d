"""Mining the transcripts that assistants wrote before any hook was there to hear them."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from palacelog._progress import Progress, unreported
from palacelog._results.basic import MineReport
from palacelog._settings import Settings
from palacelog._text.names import GENERAL
from palacelog.ledger._drafts.basic import Filing
from palacelog.ledger._drafts.chats import CODING_FORMATS
from palacelog.ledger._ledger import Ledger
from palacelog.palace._facade.core import Core
from palacelog.palace._filing.chats import draft_of, wing_of
from palacelog.palace._filing.projects import Projects
from palacelog.palace._filing.sweeping import Sweep
from palacelog.palace._filing.tally import Tally
from palacelog.sources._chats.model import Conversation, Skipped
from palacelog.sources._chats.reading import read_chats


def backfill(palace: Core, files: Sequence[Path], progress: Progress = unreported) -> MineReport:
    """File transcripts under the rules of capture. It returns when keywords are searchable."""
    palace._recording.embedder_in_use()
    report = _mine(palace._recording.ledger, palace._setup.settings, files, progress)
    palace._engine.parts.views.catch_up(progress=progress)
    palace.worker._wake()
    return report


def _mine(
    ledger: Ledger, settings: Settings, files: Sequence[Path], progress: Progress
) -> MineReport:
    tally = Tally(ledger, MineReport(mode="convos"), Path())
    projects, sweep = Projects(ledger, reads_files=False), Sweep(ledger, settings)
    wing_at = cache(lambda cwd, remote: wing_of(projects, tally, cwd, remote))
    for path, modified, chat in _read(files, progress):
        if isinstance(chat, Skipped):
            tally.skip(str(path), chat.reason, failed=chat.failed)
        elif chat.format not in CODING_FORMATS:
            tally.skip(path.name, "not an assistant's session")
        elif settings.exclude_projects and not chat.cwd:
            tally.skip(path.name, "its project is unknown, and may be excluded")
        elif (allowed := sweep.allowed(chat)) is None:
            tally.skip(path.name, "its project is excluded")
        else:
            tally.ignored += chat.ignored
            filing = Filing(default_wing=wing_at(chat.cwd, chat.remote) if chat.cwd else GENERAL)
            characters = sum(len(message.text) + 500 for message in allowed.messages)
            tally.add(draft_of(allowed, path.name, modified, filing), path.name, characters)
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
