"""Setting up: who and what the user works with, and transcripts that need cutting apart."""

import os
from collections.abc import Sequence
from pathlib import Path

from palacelog._errors import UsageError
from palacelog._results.setting_up import Proposal, SplitReport
from palacelog.palace._facade.core import Core
from palacelog.palace._requests import existing_path


class SettingUpMethods(Core):
    def propose_wings(self, folder: str | os.PathLike[str]) -> list[Proposal]:
        """The projects and people in a folder that wing_config.json lacks. It changes nothing."""
        from palacelog.palace._setting_up.proposals import propose  # Loads every reader.

        path = existing_path(folder)
        if not path.is_dir():
            raise UsageError(f"{folder} is not a folder")
        return propose(path, self._recording.ledger if self._exists else None, self._setup)

    def add_wings(self, wings: Sequence[Proposal]) -> list[Proposal]:
        """Add to wing_config.json the wings that it lacks, and return those."""
        from palacelog.palace._setting_up.wings import add_wings

        return add_wings(wings)

    def split(
        self,
        path: str | os.PathLike[str],
        output_dir: str | os.PathLike[str] | None = None,
        *,
        dry_run: bool = False,
    ) -> SplitReport:
        """Write one file for each conversation in a file of several, or in a folder's files.

        The pieces go beside their original, or into `output_dir`. No file is ever replaced.
        """
        from palacelog.palace._setting_up.split import split  # Loads every reader.

        output = None if output_dir is None else Path(os.path.expanduser(output_dir)).absolute()  # noqa: PTH111
        if output and os.path.lexists(output) and not output.is_dir():
            raise UsageError(f"{output_dir} is not a folder")
        allowlist = self._setup.settings.privacy_allowlist
        return split(existing_path(path), output, allowlist, dry_run=dry_run)
