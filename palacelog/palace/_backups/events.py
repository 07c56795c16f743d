"""Exporting the ledger as JSON Lines, and importing such a file."""

import os
from contextlib import closing
from pathlib import Path

from palacelog._errors import SourceError
from palacelog._results.backups import EventsImported, Exported
from palacelog.ledger._backups.lines import read_lines, write_lines
from palacelog.ledger._database import explained, open_ledger
from palacelog.ledger._receiving import receive
from palacelog.palace._backups.files import checked_target, publishing
from palacelog.palace._backups.taking import holding, settle
from palacelog.palace._facade.core import Core


def export_events(palace: Core, path: str | os.PathLike[str], *, force: bool) -> Exported:
    layout = palace._setup.layout
    target = checked_target(layout, path, force=force)
    with holding(palace) as ledger:
        settle(ledger)
        with (
            publishing(layout, target, force=force) as draft,
            draft.open("wb") as file,
            closing(open_ledger(layout)) as connection,
        ):
            count = write_lines(connection, file)
    return Exported(path=str(target), format="events", count=count)


def import_events(palace: Core, path: Path) -> EventsImported:
    layout = palace._setup.layout
    try:
        if not layout.has_ledger():  # A file of something else starts no palace.
            for _ in read_lines(path):
                pass
        # A connection of its own, so that other threads read and append between its batches.
        with explained(layout.ledger), closing(open_ledger(layout)) as connection:
            received = receive(connection, lambda: read_lines(path))
    except SourceError as error:
        raise SourceError(f"{path}: {error}") from None
    return EventsImported(
        new=received.new,
        known=received.known,
        erased=received.erased,
        unknown_types=dict(received.unknown_types),
    )
