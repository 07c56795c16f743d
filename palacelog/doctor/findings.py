"""What a check is given, what it gives back, and the record of the checks that are failing."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from palacelog.capture_log import cause_of
from palacelog.errors import LedgerError, SettingsError
from palacelog.layout import Layout, write_atomically
from palacelog.ledger.database import is_ready
from palacelog.ledger.store import Ledger
from palacelog.settings import Settings, config_path, load_settings, palace_folder, read_json

Level = Literal["ok", "note", "problem"]
Depth = Literal["start", "status", "doctor"]
"""Who asks, and so how long the checks may take."""
Repair = Callable[[], object]

# Judged: long enough to outlast an ordinary append, and short enough to report a stuck lock soon.
_TIMEOUT_SECONDS = 3.0
# Judged: a session's start waits only to confirm a problem that a longer wait has found.
_START_TIMEOUT_SECONDS = 0.4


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


class Repairable(Protocol):
    """What repairs need of a `Palace`, which runs these checks and so cannot be imported here."""

    def wait(self) -> object: ...
    def process_queue(self) -> object: ...
    def backup_if_due(self) -> object: ...
    def maintain(self) -> object: ...


OpenPalace = Callable[[Path], AbstractContextManager[Repairable]]


class CheckContext:
    """What the checks share. Broken settings or a broken ledger are findings, and stop nothing."""

    def __init__(
        self,
        folder: str | None,
        project: Path | None,
        depth: Depth,
        *,
        host: str | None = None,
        open_palace: OpenPalace | None = None,
    ) -> None:
        self.folder = folder
        self.project = project
        self.depth = depth
        self.host = host
        """The host whose session is starting."""
        self.timeout = _START_TIMEOUT_SECONDS if depth == "start" else _TIMEOUT_SECONDS
        """How long to wait for a lock or an answer."""
        self._open_palace = open_palace
        try:
            self.settings, self.has_settings = load_settings(), True
        except SettingsError:
            self.settings, self.has_settings = settings_in(config_path()), False
        self.layout = Layout(palace_folder(self.settings, folder))
        self.ledger: Ledger | None = None
        """None unless it can be opened as it is."""
        self.ledger_error: LedgerError | None = None
        try:
            if self.layout.has_ledger() and is_ready(self.layout, self.timeout):
                self.ledger = Ledger(self.layout, timeout=self.timeout)
        except LedgerError as error:
            self.ledger_error = error

    def close(self) -> None:
        if self.ledger:
            self.ledger.close()

    def palace_repair(self, work: Callable[[Repairable], object]) -> Repair | None:
        open_palace = self._open_palace
        if open_palace is None or not self.has_settings or self.ledger_error:
            return None

        def repair() -> None:
            with open_palace(self.layout.root) as palace:
                work(palace)

        return repair


Check = Callable[[CheckContext], Iterable[Finding]]


def run(check: Check, context: CheckContext) -> Iterator[Finding]:
    try:
        yield from check(context)
    except Exception as error:  # noqa: BLE001 - a check that crashes has not passed.
        yield problem(
            f"It could not be checked: {cause_of(error)}", "Remove that cause, and check again."
        )


def recorded_checks(layout: Layout) -> set[str]:
    """The slow checks that found a problem when they last ran."""
    try:
        return set(_record_path(layout).read_text("ascii", errors="replace").split())
    except OSError:  # There is none, or the check of the palace's access finds the cause.
        return set()


def record_checks(layout: Layout, outcomes: dict[str, bool]) -> None:
    """`outcomes` says for each slow check that has just run whether it found a problem."""
    before = recorded_checks(layout)
    failing = {name for name in before | outcomes.keys() if outcomes.get(name, True)}
    if failing != before and layout.state.is_dir():
        with suppress(OSError):  # The check of the palace's access finds the cause.
            write_atomically(_record_path(layout), "\n".join(sorted(failing)).encode())


def _record_path(layout: Layout) -> Path:
    return layout.state / "failing-checks"


def settings_in(path: Path) -> Settings:
    """The defaults, with the palace that a settings file names if that much can be read."""
    try:
        stated = read_json(path).get("palace_path")
    except SettingsError:
        return Settings()
    is_usable = isinstance(stated, str) and stated.isprintable() and stated
    return Settings(palace_path=str(stated)) if is_usable else Settings()
