"""What Palace returns about its own state. The fields are also keys of the JSON."""

from msgspec import Struct

from palacelog._results.basic import Drawer, Status
from palacelog._results.sessions import Queue


class News(Struct, frozen=True, kw_only=True):
    """What was said, done and saved after an event."""

    event: int
    """The event that this reaches. Ask again from there."""
    drawers: list[Drawer]
    """New or changed ones, the newest first. Files and quotes are left out."""
    retired: list[str]
    whole: bool
    """True when these are simply the newest drawers, and replace all that was told before."""


class Fault(Struct, frozen=True, kw_only=True):
    time: str
    host: str
    event: str
    cause: str


class Health(Struct, frozen=True, kw_only=True):
    status: Status
    queue: Queue
    last_captures: dict[str, str]
    """For each host, when one of its hooks last recorded something."""
    last_backup: str | None
    """When the newest automatic backup was taken."""
    faults: list[Fault]
    """What failed in the background during the last week, the latest first."""
    activity: dict[str, int]
    """The events recorded on each of the last 30 local days."""
