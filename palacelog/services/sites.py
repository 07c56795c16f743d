"""What the gate in needs to know of a folder: its project, its wing and its confidentiality."""

import os
from pathlib import Path

from palacelog.ledger.events import WingRenamed
from palacelog.ledger.renamings import Renamings
from palacelog.ledger.store import Ledger
from palacelog.services.gate_in import Site
from palacelog.services.projects import Projects
from palacelog.settings import Settings
from palacelog.sources.files.repository import find_checkout, find_project_top
from palacelog.text.paths import is_any_home, is_on_this_disk, is_within, resolved, upwards

_TEMPORARY = ("/tmp", "/private/tmp", "/var/tmp", "/var/folders", "/private/var/folders")


class Sites:
    def __init__(self, ledger: Ledger | None, settings: Settings) -> None:
        marked = settings.confidential_wings
        self._projects = Projects(ledger, marked, reads_files=False)
        self._wings = Renamings(ledger.all_live(WingRenamed) if ledger and marked else ())
        self._confidential = set(map(self._wings.current, marked))
        self._known: dict[tuple[str | None, str | None], Site] = {}

    def at(self, folder: str | None, remote: str | None = None) -> Site:
        """Whatever lies inside a confidential project belongs to it, even another repository."""
        site = self._own(folder, remote)
        if not (folder and self._confidential) or site.is_confidential:
            return site
        above = (
            self._own(path, None) for path in upwards(resolved(folder)) if not is_any_home(path)
        )
        return next((other for other in above if other.is_confidential), site)

    def is_confidential(self, wing: str) -> bool:
        return self._wings.current(wing) in self._confidential

    def _own(self, folder: str | None, remote: str | None) -> Site:
        if (folder, remote) not in self._known:
            self._known[folder, remote] = self._find(folder, remote)
        return self._known[folder, remote]

    def _find(self, folder: str | None, remote: str | None) -> Site:
        path = resolved(folder) if folder else ""
        present = next(filter(_is_folder, upwards(path)), None)
        top = _top_of(Path(present)) if present and not is_any_home(present) else None
        # A folder that was deleted since is still a part of the project around it.
        workplace = self._projects.of_session(present if top else folder, remote)
        return Site(
            wing=workplace.wing,
            folder=_as_spelt(top, path) if top else path or None,
            is_project=top is not None,
            is_absent=not top and present != path and not is_any_home(path),
            is_scratch=any(is_within(path, root) for root in _TEMPORARY)
            or "/appdata/local/temp/" in f"{path.lower()}/",
            is_confidential=self.is_confidential(workplace.wing),
            location=workplace.location,
            problem=workplace.problem,
        )


def _is_folder(path: str) -> bool:
    return is_on_this_disk(path) and os.path.isdir(path)  # noqa: PTH112 - pathlib's may raise.


def _top_of(folder: Path) -> Path | None:
    checkout = find_checkout(folder)
    return checkout.top if checkout else find_project_top(folder)


def _as_spelt(top: Path, path: str) -> str:
    """A project's top as it is spelt in a path that reaches it through a symbolic link."""
    spellings = (above for above in upwards(path) if Path(os.path.realpath(above)) == top)
    return next(spellings, top.as_posix())
