"""What Palace returns about sessions and their capture. The fields are also keys of the JSON."""

from msgspec import Struct, field

from palacelog._results.basic import Drawer


class Session(Struct, frozen=True, kw_only=True):
    """A conversation, summarised in its own words unless it is `model_written`."""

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
    model_written: bool = False
    title: str | None = None
    summary: str | None = None
    """The id of the drawer that holds the model's summary."""


class SummaryReport(Struct, kw_only=True):
    """Each list and key names sessions."""

    written: dict[str, str] = field(default_factory=dict)
    """With the id of the summary's drawer."""
    due: list[str] = field(default_factory=list)
    """Still without a summary of all that they hold."""
    skipped: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    stopped: str | None = None
    """Why the model was not asked again: the daily cap, or a server that wants a rest."""
    tokens: int = 0


class FeedStatus(Struct, frozen=True, kw_only=True):
    name: str
    service: str
    types: list[str]
    wings: list[str]
    posted: int
    """By this call."""
    waiting: int
    """Turns that are under way, or have yet to be posted."""
    last_posted: str | None
    error: str | None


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
