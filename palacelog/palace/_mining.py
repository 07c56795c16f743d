"""Mining, for real or into a copy of the ledger that is thrown away."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from palacelog._errors import UsageError, suggestion
from palacelog._layout import Layout, private_file, private_folder
from palacelog._progress import Progress
from palacelog._results import MineReport
from palacelog.ledger._database import explained, open_ledger
from palacelog.ledger._ledger import Ledger
from palacelog.palace._destination import Destination
from palacelog.palace._mining_chats import mine_chats
from palacelog.palace._mining_files import mine_files
from palacelog.palace._requests import existing_path
from palacelog.palace._setup import Setup
from palacelog.palace._tally import Tally

_MODES = {"projects": mine_files, "convos": mine_chats}


class Mine(NamedTuple):
    path: Path
    mode: str
    to: Destination

    @classmethod
    def checked(
        cls,
        path: str | os.PathLike[str],
        mode: str,
        wing: str | None,
        room: str | None,
        extract: str | None,
    ) -> "Mine":
        if mode not in _MODES:
            raise UsageError(
                f"the mode is {mode!r}, not {' or '.join(_MODES)}.{suggestion(mode, _MODES)}"
            )
        return cls(existing_path(path), mode, Destination.checked(wing, room, extract))

    def run(self, ledger: Ledger, progress: Progress, *, dry_run: bool = False) -> MineReport:
        base = self.path if self.path.is_dir() else self.path.parent
        tally = Tally(ledger, MineReport(mode=self.mode, dry_run=dry_run), base)
        _MODES[self.mode](ledger, tally, self.path, self.to, progress)
        return tally.finish()

    def preview(self, setup: Setup, progress: Progress) -> MineReport:
        with _scratch_copy(setup) as ledger:
            return self.run(ledger, progress, dry_run=True)


@contextmanager
def _scratch_copy(setup: Setup) -> Iterator[Ledger]:
    real = setup.layout
    exists = real.ledger.exists()
    # Inside the palace, so that a copy which a crash leaves behind is as private as the original.
    with TemporaryDirectory(".preview", dir=private_folder(real.derived) if exists else None) as to:
        scratch = Layout(Path(to))
        if exists:
            with (
                closing(open_ledger(real)) as source,
                closing(sqlite3.connect(private_file(scratch.ledger))) as copy,
                explained(real.ledger),
            ):
                source.backup(copy)
        with closing(Ledger(scratch, setup.settings.privacy_allowlist)) as ledger:
            yield ledger
