"""A palace as its worker holds it."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from palacelog._errors import PalaceError
from palacelog._progress import unreported
from palacelog._settings import load_settings
from palacelog.palace._palace import Palace


class ResidentPalace(Palace):
    _IS_RESIDENT = True

    def __init__(self, path: Path, notify: Callable[[str], None]) -> None:
        super().__init__(path, worker=False, notify=notify)
        self.setup = self._setup
        self._held = ExitStack()
        self._ledger_file = self._prepared_at = 0

    def open(self) -> None:
        self._held.enter_context(self._engine.parts.index.chroma.kept())
        self._ledger_file = self.setup.layout.ledger.stat().st_ino

    def close(self) -> None:
        self._held.close()
        super().close()

    def warm_up(self) -> None:
        self._engine.parts.embedder()

    def catch_up(self) -> bool:
        """Return whether there was anything to do."""
        if is_behind := self._engine.upkeep.is_behind():
            self._engine.upkeep.wait(unreported)
        return is_behind

    def sweep(self, quiet_seconds: float | None) -> bool:
        """Deal with what hooks left, and keep start-up contexts ready. Says if there was any."""
        done = self._sweep.process(quiet_seconds=quiet_seconds)
        if (head := self._recording.ledger.head()) != self._prepared_at:
            self._engine.parts.freshen()
            self._engine.following.prepare()
            self._prepared_at = head
        return bool(done)

    def give_way(self) -> None:
        """Hand Chroma to another process that asks for it."""
        self._engine.parts.index.chroma.give_way()

    def interrupt(self) -> None:
        self._engine.parts.stopping.set()

    def why_outdated(self) -> str | None:
        try:
            if self.setup.layout.ledger.stat().st_ino != self._ledger_file:
                return "the ledger was replaced"
            return "the settings changed" if load_settings() != self.setup.settings else None
        except OSError:
            return "the palace is gone"
        except PalaceError:
            return "the settings cannot be read"
