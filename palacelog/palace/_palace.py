"""The public facade."""

import os
import threading
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Self

from palacelog._errors import ModelError, NotFoundError, UsageError
from palacelog._progress import Progress, unreported
from palacelog._results import Drawer, Hits, LogEntry, MineReport, Saved, Status, Verification
from palacelog._text.dates import When, parse_instant
from palacelog.palace._requests import Filters, SearchRequest, Wings, local_now
from palacelog.palace._setup import Setup
from palacelog.palace._worker_control import Worker
from palacelog.palace._worker_link import Gone

if TYPE_CHECKING:
    from palacelog.palace._engine import Engine
    from palacelog.palace._recording import Recording


class Palace:
    """One folder of memories. Threads may share an instance, and processes may share the folder.

    `path` defaults to PALACELOG_PALACE, then to the `palace_path` setting. The folder is created
    by the first write. With `worker=True` the worker is started on demand, with False it is never
    used, and by default it is used if it runs. `notify` gets notices, which are otherwise logged.
    """

    _IS_RESIDENT = False

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        worker: bool | None = None,
        notify: Callable[[str], None] | None = None,
    ) -> None:
        self._setup = Setup.load(path, notify or _log)
        self.worker = Worker(self._setup, worker)
        self._loading = threading.RLock()
        self._loaded_recording: Recording | None = None
        self._loaded_engine: Engine | None = None

    @property
    def path(self) -> Path:
        return self._setup.layout.root

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._loading:
            if self._loaded_engine:
                self._loaded_engine.parts.close()
            if self._loaded_recording:
                self._loaded_recording.close()
            self._loaded_engine = self._loaded_recording = None

    def mine(
        self,
        path: str | os.PathLike[str],
        mode: str = "projects",
        wing: str | None = None,
        room: str | None = None,
        *,
        dry_run: bool = False,
        wait: bool = False,
        progress: Progress = unreported,
    ) -> MineReport:
        """File a project's files, or with `mode="convos"` the chats in a file, zip or folder.

        It returns when keywords are searchable, or with `wait` when vectors are too.
        """
        from palacelog.palace._mining import Mine  # Loads every reader.

        mine = Mine.checked(path, mode, wing, room)
        if dry_run:
            return mine.preview(self._setup, progress)
        self._recording.embedder_in_use()
        if wait:
            self.worker._wake()
        report = mine.run(self._recording.ledger, progress)
        self._engine.parts.views.catch_up(progress=progress)
        if not wait:
            self.worker._wake()
            return report
        try:
            self.wait(progress=progress)
        except ModelError as error:
            report.notices.append(f"Search is degraded, and relies on keywords: {error}")
        return report

    def save(
        self, text: str, wing: str | None = None, room: str | None = None, hall: str | None = None
    ) -> Saved:
        """Keep a note word for word. It is durable when this returns."""
        saved = self._recording.save(text, wing, room, hall)
        self.worker._wake()
        return saved

    def wait(self, *, progress: Progress = unreported) -> None:
        """Return when every projection has taken in what the ledger holds now."""
        if not self._exists:
            return None
        if link := self.worker._link():
            try:
                return link.wait(progress, self._setup.notify)
            except Gone as error:
                self._setup.notify(f"{error}; working without it.")
        self._recording.embedder_in_use()
        return self._engine.upkeep.wait(progress)

    def search(
        self,
        query: str,
        limit: int = 10,
        wing: Wings = None,
        *,
        room: str | None = None,
        hall: str | None = None,
        since: When | None = None,
        before: When | None = None,
        known_at: When | int | None = None,
        now: datetime | None = None,
    ) -> Hits:
        """The drawers that best answer a query, or none when nothing is relevant.

        `wing` is one name or several. `known_at`, a time or an event's number, searches the
        palace as it was then. `now` anchors phrases such as "last week".
        """
        now = parse_instant(now or local_now())
        filters = Filters.checked(wing, room, hall, since, before, known_at, now)
        query = query.encode(errors="replace").decode().replace("\0", " ")
        request = SearchRequest(query=query, limit=limit, now=now, filters=filters)
        if not self._exists:
            return Hits(notices=[self._no_palace])
        if link := self.worker._link():
            try:
                return link.search(request)
            except Gone as error:
                self._setup.notify(f"{error}; working without it.")
        self._recording.embedder_in_use()
        return self._engine.searching.search(request, is_resident=self._IS_RESIDENT)

    def drawer(self, id: str) -> Drawer:
        """The drawer with this id or unique prefix, even one that has been replaced."""
        if not self._exists:
            raise NotFoundError(f"there is no drawer {id[:80]!r}. {self._no_palace}")
        return self._engine.reading.drawer(id)

    def drawers(
        self, wing: Wings = None, room: str | None = None, *, known_at: When | int | None = None
    ) -> list[Drawer]:
        """Every live drawer, in the order of its source."""
        filters = Filters.checked(wing, room, known_at=known_at)
        return self._engine.reading.drawers(filters) if self._exists else []

    def wings(self) -> dict[str, int]:
        """How many drawers each wing has."""
        return self._engine.reading.counts("wing", Filters()) if self._exists else {}

    def rooms(self, wing: Wings = None) -> dict[str, int]:
        """How many drawers each room has."""
        filters = Filters.checked(wing)
        return self._engine.reading.counts("room", filters) if self._exists else {}

    def status(self) -> Status:
        if self._exists:
            return self._engine.reading.status()
        model = self._setup.model.name
        return Status(palace=str(self.path), events=0, drawers=0, wings={}, lag={}, embedder=model)

    def log(self, limit: int | None = 20) -> list[LogEntry]:
        """The operations that wrote the ledger, the latest first. None lists them all."""
        if limit is not None and limit < 1:
            raise UsageError(f"the limit is {limit}; it must be 1 or more")
        return self._recording.log(limit) if self._exists else []

    def rebuild(self, name: str | None = None, *, progress: Progress = unreported) -> None:
        """Replay the ledger into one projection, or all. The SQL ones are rebuilt together."""
        if not self._exists:
            raise NotFoundError(self._no_palace)
        self._recording.embedder_in_use()
        self._engine.upkeep.rebuild(name, progress)

    def verify(self, *, progress: Progress = unreported) -> Verification:
        """Check the ledger's hash chain, and every projection against a replay."""
        if not self._exists:
            raise NotFoundError(self._no_palace)
        if problems := self._recording.problems():
            return Verification(ok=False, digest=None, events=None, problems=problems)
        return self._engine.upkeep.verify(progress)

    @property
    def _exists(self) -> bool:
        return self._setup.layout.has_ledger()

    @property
    def _no_palace(self) -> str:
        return f"There is no palace in {self.path} yet; `palacelog mine` or `save` starts one."

    # The two seams below keep what a call does not need from being imported.

    @property
    def _recording(self) -> "Recording":
        with self._loading:
            if self._loaded_recording is None:
                from palacelog.palace._recording import Recording

                self._loaded_recording = Recording(self._setup)
            return self._loaded_recording

    @property
    def _engine(self) -> "Engine":
        with self._loading:
            if self._loaded_engine is None:
                from palacelog.palace._engine import Engine

                self._loaded_engine = Engine(self._setup, self._recording)
            return self._loaded_engine


def _log(notice: str) -> None:
    import logging

    logging.getLogger("palacelog").warning("%s", notice)
