"""The one place where a palace's parts are built and connected, each when it is first needed."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from palacelog.errors import NotFoundError
from palacelog.layout import private_file
from palacelog.ledger.events import WingRenamed
from palacelog.ledger.renamings import Renamings
from palacelog.palace import lazy
from palacelog.services.config import Config
from palacelog.services.worker_client import Worker
from palacelog.text.names import make_id, name_key
from palacelog.text.paths import matches_folder


class Services:
    """The use cases that read the projections. Building them loads SQLAlchemy and numpy."""

    def __init__(self, runtime: lazy.runtime.Runtime, own_wing: Callable[[], str]) -> None:
        self.runtime = runtime
        self.reads = lazy.access.ReadService(runtime, own_wing)
        self.browse = lazy.browse.BrowseService(runtime, self.reads)
        self.edits = lazy.edits.EditService(runtime, self.reads)
        self.graph = lazy.graph.GraphService(runtime, self.reads)
        self.history = lazy.history.HistoryService(runtime, self.reads)
        self.indexes = lazy.indexes.IndexService(runtime)
        self.purges = lazy.purge.PurgeService(runtime, self.reads)
        self.rules = lazy.rules.RuleService(runtime, self.reads)
        self.search = lazy.search.SearchService(runtime, self.reads)
        self.sessions = lazy.sessions.SessionService(runtime, self.reads)
        self.supersede = lazy.supersede.SupersedeService(runtime, self.reads)


class Components:
    """What a `Palace`, its `KnowledgeGraph` and the worker's jobs share.

    The arguments are those of `Palace`. `is_resident` is true inside the worker, which is in no
    project's folder and leaves long work to its jobs. Like it, a hook reads outdated views and
    does nothing to replace them.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None,
        *,
        worker: bool | None = None,
        notify: Callable[[str], None] | None = None,
        inside: str | os.PathLike[str] | None = None,
        is_resident: bool = False,
        is_hook: bool = False,
    ) -> None:
        self.config = Config.load(path, notify or _log)
        self.worker = Worker(self.config, worker)
        self.is_resident = is_resident
        self._reads_upgrade = not (is_resident or is_hook)
        self._inside = inside
        self._own_wing: str | None = None
        self._renamed: list[WingRenamed] = []
        self._lock = threading.RLock()
        self._notes: lazy.notes.NoteService | None = None
        self._services: Services | None = None

    @property
    def notes(self) -> lazy.notes.NoteService:
        """The use cases that need only the ledger."""
        with self._lock:
            if self._notes is None:
                self._notes = lazy.notes.NoteService(self.config)
            return self._notes

    @property
    def services(self) -> Services:
        """Creates the palace if there is none."""
        with self._lock:
            if self._services is None:
                runtime = lazy.runtime.Runtime(
                    self.config, self.notes.ledger, reads_upgrade=self._reads_upgrade
                )
                self._services = Services(runtime, self.own_wing)
            return self._services

    def close(self) -> None:
        """Release the models and the ledger. They are opened again if they are needed again."""
        with self._lock:
            if self._services:
                self._services.runtime.close()
            if self._notes:
                self._notes.close()
            self._services = self._notes = None

    @property
    def project(self) -> Path | None:
        """The folder that the caller is inside."""
        return None if self.is_resident else Path(self._inside or "").absolute()

    def own_wing(self) -> str:
        """The wing of the project that the caller is inside, by its present name."""
        has_ledger = self.config.layout.has_ledger()
        renamed = self.notes.ledger.all_live(WingRenamed) if has_ledger else []
        if self._own_wing is None or renamed != self._renamed:  # Any process may rename it.
            wing = self._projects().of_reader(self._folder)
            self._own_wing, self._renamed = Renamings(renamed).name(wing), renamed
        return self._own_wing

    def record_current_project(self) -> None:
        """Tell whoever embeds which wing to begin with. It is only a hint, and so may fail."""
        if not self.is_resident:
            with suppress(OSError):
                hash = make_id(name_key(self.own_wing()))
                private_file(self.config.layout.current_project).write_text(hash, "ascii")

    def wings_around(self) -> list[str]:
        """The wings of the repositories that hold the caller's submodule, the nearest first."""
        return self._projects().around_submodule(self._folder)

    @property
    def _folder(self) -> str | None:
        return str(self.project) if self.project else None

    def _projects(self) -> lazy.projects.Projects:
        ledger = self.notes.ledger if self.config.layout.has_ledger() else None
        confidential = self.config.settings.confidential_wings
        return lazy.projects.Projects(ledger, confidential, reads_files=False)

    def wing_for_note(self) -> str | None:
        """The confidential wing that the caller is inside, which takes what names no wing."""
        layout, settings = self.config.layout, self.config.settings
        if self.is_resident or not settings.confidential_wings:
            return None
        ledger = self.notes.ledger if layout.has_ledger() else None
        gate = lazy.gate_in.GateIn(layout, ledger, settings, lazy.sites.Sites(ledger, settings).at)
        site = gate.site_for_note(str(Path(self._inside or "").absolute()))
        if site and site.location:  # Or the project could not read what it has saved.
            self.notes.record_location(site.location)
        return site.wing if site else None

    def forget_own_wing(self) -> None:
        self._own_wing = None

    def is_excluded(self) -> bool:
        """Whether the caller is inside a project that hooks leave alone."""
        folder, globs = Path(self._inside or "").absolute(), self.config.settings.exclude_projects
        return not self.is_resident and matches_folder(str(folder), globs)

    def exists(self) -> bool:
        """Whether anything was ever stored or spooled. Raises if the ledger has been lost."""
        layout = self.config.layout
        if layout.has_ledger():
            return True
        lazy.database.refuse_if_lost(layout)
        return any(layout.spool.glob("*.json"))

    def require_palace(self) -> None:
        if not self.exists():
            raise NotFoundError(self.no_palace_message)

    @property
    def no_palace_message(self) -> str:
        root = self.config.layout.root
        return f"There is no palace in {root} yet; `palacelog mine` or `save` starts one."


def _log(notice: str) -> None:
    import logging  # Slow to import, and most calls have no notice to give.

    logging.getLogger("palacelog").warning("%s", notice)
