"""Opening and closing a palace, and reaching its parts."""

import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Self

from palacelog._errors import NotFoundError
from palacelog.palace._setup import Setup
from palacelog.palace._worker.control import Worker

if TYPE_CHECKING:
    from palacelog.palace._engine import Engine
    from palacelog.palace._recording import Recording


class Core:
    _IS_RESIDENT = False

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        worker: bool | None = None,
        notify: Callable[[str], None] | None = None,
        inside: str | os.PathLike[str] | None = None,
    ) -> None:
        self._setup = Setup.load(path, notify or _log)
        self._inside = inside
        self._own_wing: str | None = None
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

    def own_wing(self) -> str:
        """The wing of the project that the caller is inside."""
        if self._own_wing is None:
            folder = None if self._IS_RESIDENT else Path(self._inside or "").absolute()
            self._own_wing = self._recording.wing_of(folder)
        return self._own_wing

    @property
    def _exists(self) -> bool:
        layout = self._setup.layout
        if layout.has_ledger():
            return True
        from palacelog.ledger._database import refuse_if_lost

        refuse_if_lost(layout)
        return any(layout.spool.glob("*.json"))

    @property
    def _no_palace(self) -> str:
        return f"There is no palace in {self.path} yet; `palacelog mine` or `save` starts one."

    def _require(self) -> None:
        if not self._exists:
            raise NotFoundError(self._no_palace)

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

                self._loaded_engine = Engine(self._setup, self._recording, self.own_wing)
            return self._loaded_engine


def _log(notice: str) -> None:
    import logging

    logging.getLogger("palacelog").warning("%s", notice)
