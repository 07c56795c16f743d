"""What Palace returns about sessions and their capture. The fields are also keys of the JSON."""

from msgspec import Struct

from palacelog._results import Drawer


class Session(Struct, frozen=True, kw_only=True):
    """A conversation, summarised in its own words."""

    session: str
    wing: str
    started: str
    last: str
    drawers: int
    request: str
    investigated: list[str]
    learned: list[str]
    completed: list[str]
    next_steps: list[str]


class Timeline(Struct, frozen=True, kw_only=True):
    anchor: str | None
    """The id of the drawer that it is around. None when a query found nothing."""
    drawers: list[Drawer]
    """The earliest first."""


class Queue(Struct, frozen=True, kw_only=True):
    spooled: int
    """Events that hooks could not append at once."""
    damaged: int
    """Spooled files that cannot be read, and were set aside."""
    transcripts: int
    """Sessions whose transcripts have changed since their last checkpoint."""
    paused: bool
