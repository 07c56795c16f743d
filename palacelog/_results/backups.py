"""What backups, restores, recoveries, exports and upkeep return."""

from msgspec import Struct


class Backup(Struct, frozen=True, kw_only=True):
    """A backup that has been read and verified."""

    path: str
    size: int
    """In bytes."""
    created: str
    events: int
    settings: list[str]
    """The files of the settings folder that it holds."""
    vectors: bool


class Restored(Struct, frozen=True, kw_only=True):
    backup: Backup
    palace: str
    dry_run: bool
    events: int
    """How many of the backup's events are taken."""
    last_recorded: str | None
    """When the last of them was recorded."""
    types: dict[str, int]
    digest: str | None
    """None in a dry run."""
    settings_written: list[str]
    settings_skipped: dict[str, str]
    """The reason, by file."""


class Loss(Struct, frozen=True, kw_only=True):
    """A run of events, by their numbers in the damaged ledger, that could not be recovered."""

    first: int
    last: int
    after: str | None
    """When the nearest recovered event before them was recorded."""
    before: str | None
    types: dict[str, int]
    """Of those whose headers can still be read."""


class Recovered(Struct, frozen=True, kw_only=True):
    palace: str
    backup: str | None
    unusable_backups: list[str]
    """Why each newer backup was passed over."""
    from_backup: int
    from_ledger: int
    """Events that only the damaged ledger held."""
    reappended: int
    """Those of them that follow a loss, and so have a new origin."""
    spooled: int
    lost: list[Loss]
    end_is_known: bool
    """False when the ledger's record of its last events is gone, so later ones may be lost too."""
    digest: str


class Maintenance(Struct, frozen=True, kw_only=True):
    problems: list[str]
    """What is wrong with the ledger. With any, nothing was changed."""
    checkpointed: bool
    """False when a reader kept the write-ahead log from being emptied."""
    vacuumed: bool
    bytes_before: int
    bytes_after: int
    """Of the ledger and the views."""


class Exported(Struct, frozen=True, kw_only=True):
    path: str
    format: str
    count: int
    """Events, or in Markdown drawers."""


class EventsImported(Struct, frozen=True, kw_only=True):
    new: int
    known: int
    erased: int
    """Payloads that this palace held, and that an arriving purge erased."""
    unknown_types: dict[str, int]
    """New events from a later release. They are kept and passed over."""
