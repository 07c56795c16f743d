"""Mining, for real or into a copy of the ledger that is thrown away."""

import os
from pathlib import Path
from typing import NamedTuple

from palacelog._errors import UsageError, suggestion
from palacelog._progress import Progress
from palacelog._results.basic import MineReport
from palacelog.ledger._ledger import Ledger
from palacelog.palace._filing.chats import mine_chats
from palacelog.palace._filing.destination import Destination
from palacelog.palace._filing.files import mine_files
from palacelog.palace._filing.tally import Tally
from palacelog.palace._rehearsing import scratch_copy
from palacelog.palace._requests import existing_path
from palacelog.palace._setup import Setup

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

    def run(
        self, ledger: Ledger, progress: Progress, *, dry_run: bool = False, action: str = "mine"
    ) -> MineReport:
        base = self.path if self.path.is_dir() else self.path.parent
        tally = Tally(ledger, MineReport(mode=self.mode, dry_run=dry_run), base, action)
        _MODES[self.mode](ledger, tally, self.path, self.to, progress)
        return tally.finish()

    def preview(self, setup: Setup, progress: Progress) -> MineReport:
        with scratch_copy(setup) as ledger:
            return self.run(ledger, progress, dry_run=True)
