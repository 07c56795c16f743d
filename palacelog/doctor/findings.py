"""What a check is given, and what it gives back."""

from collections.abc import Callable
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from palacelog.errors import LedgerError, SettingsError
from palacelog.hooks.hosts import Host
from palacelog.hooks.install.installer import hosts_present
from palacelog.hooks.install.plan import Launch
from palacelog.layout import Layout
from palacelog.ledger.database import is_ready
from palacelog.ledger.store import Ledger
from palacelog.palace.facade import Palace
from palacelog.settings import Settings, config_path, load_settings, palace_folder, read_json

Level = Literal["ok", "note", "problem"]
Repair = Callable[[], object]

# Judged: long enough to outlast an ordinary append, and short enough to report a stuck lock soon.
_LOCK_TIMEOUT_SECONDS = 3.0


class Finding(NamedTuple):
    level: Level
    message: str
    fix: str | None = None
    repair: Repair | None = None
    """What `--fix` does. It must lose nothing, and download nothing."""


def ok(message: str) -> Finding:
    return Finding("ok", message)


def note(message: str, fix: str, repair: Repair | None = None) -> Finding:
    return Finding("note", message, fix, repair)


def problem(message: str, fix: str, repair: Repair | None = None) -> Finding:
    return Finding("problem", message, fix, repair)


def local_time(timestamp: float) -> str:
    return f"{datetime.fromtimestamp(timestamp).astimezone():%Y-%m-%d %H:%M}"


class CheckContext:
    """What the checks share. Broken settings or a broken ledger are findings, and stop nothing."""

    def __init__(self, folder: str | None, project: Path | None) -> None:
        self.project = project
        self.launch = Launch.current(folder)
        try:
            self.settings, self.has_settings = load_settings(), True
        except SettingsError:
            self.settings, self.has_settings = settings_in(config_path()), False
        self.layout = Layout(palace_folder(self.settings, folder))
        self.ledger: Ledger | None = None
        """None unless it can be opened as it is."""
        self.ledger_error: LedgerError | None = None
        try:
            if self.layout.has_ledger() and is_ready(self.layout, _LOCK_TIMEOUT_SECONDS):
                self.ledger = Ledger(self.layout, timeout=_LOCK_TIMEOUT_SECONDS)
        except LedgerError as error:
            self.ledger_error = error

    def close(self) -> None:
        if self.ledger:
            self.ledger.close()

    @cached_property
    def hosts(self) -> dict[str, Host]:
        return hosts_present(self.launch)

    def palace_repair(self, work: Callable[[Palace], object]) -> Repair | None:
        def repair() -> None:
            with Palace(self.layout.root) as palace:
                work(palace)

        return repair if self.has_settings and not self.ledger_error else None


def settings_in(path: Path) -> Settings:
    """The defaults, with the palace that a settings file names if that much can be read."""
    try:
        stated = read_json(path).get("palace_path")
    except SettingsError:
        return Settings()
    is_usable = isinstance(stated, str) and stated.isprintable() and stated
    return Settings(palace_path=str(stated)) if is_usable else Settings()
