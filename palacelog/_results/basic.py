"""What Palace returns. Each field is also a key of the matching command's JSON."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from msgspec import Struct, field

if TYPE_CHECKING:
    from palacelog._results.fact import Fact


class MessageRef(Struct, frozen=True):
    """A message that a drawer's text comes from. `id` is the source's own."""

    id: str | None
    role: str
    speaker: str | None
    time: str


class Command(Struct, frozen=True):
    command: str
    passed: bool


class Work(Struct, frozen=True, kw_only=True):
    """What an observation records of one turn."""

    request: str
    files_changed: list[str]
    files_read: list[str]
    commands: list[Command]
    looked_up: list[str]
    open_steps: list[str] | None
    """What was left of the agent's plan. None when the turn did not touch it."""
    conclusion: str


class Drawer(Struct, frozen=True, kw_only=True):
    """A verbatim unit of memory."""

    id: str
    short_id: str
    """A prefix of `id` that no other drawer has."""
    text: str
    wing: str
    room: str
    hall: str | None
    kind: str
    time: str
    """When it was said or written, in ISO 8601 with a zone."""
    source: str | None
    line: int | None = None
    end_line: int | None = None
    session: str | None
    tokens: int
    messages: list[MessageRef]
    title: str | None = None
    label: str | None = None
    """An observation's type, or what kind of statement a quote is."""
    work: Work | None = None
    cites: str | None = None
    """The drawer that a quote comes from."""
    model_written: bool = False
    """True for a language model's summary, which is nobody's own words."""
    pinned: bool = False
    live: bool
    """False once a newer version of its source has replaced it."""


class Hit(Drawer, frozen=True, kw_only=True):
    score: float
    """Orders the hits of one search, and means nothing between searches."""
    signals: dict[str, float]
    """What each signal adds to the score."""
    similarity: float | None
    """The cosine to the query, or None when it has no vector yet."""
    matches: list[tuple[int, int]]
    """The start and end, in `text`, of each word that matches the query."""


class Hits(list[Hit]):
    """A search's hits, best first."""

    def __init__(
        self,
        hits: Iterable[Hit] = (),
        notices: Iterable[str] = (),
        elsewhere: dict[str, int] | None = None,
        facts: Iterable["Fact"] = (),
    ) -> None:
        super().__init__(hits)
        self.notices = list(notices)
        """Why the hits may be incomplete, such as vectors that lag."""
        self.elsewhere = elsewhere or {}
        """When a search in some wings finds little: the other wings that have matches."""
        self.facts = list(facts)
        """The current facts about entities that the query names."""


class Saved(Struct, frozen=True, kw_only=True):
    id: str | None
    """None when the whole note was private, so that nothing was saved."""
    wing: str
    room: str | None
    new: bool
    """False when the same words were already there."""
    removed: dict[str, int]
    """What the privacy filter took out, by kind."""


class Skip(Struct, frozen=True):
    path: str
    reason: str
    failed: bool = False
    """True when it should have been mined and could not be."""


class MineReport(Struct, kw_only=True):
    """`filed` and `unchanged` count files in a project, and conversations among chats."""

    mode: str
    dry_run: bool = False
    operation: str | None = None
    filed: int = 0
    unchanged: int = 0
    chunks: int = 0
    messages: int = 0
    events: int = 0
    wings: dict[str, int] = field(default_factory=dict)
    skipped: list[Skip] = field(default_factory=list)
    ignored: dict[str, int] = field(default_factory=dict)
    """Parts of readable chats that could not be used, by reason."""
    removed: dict[str, int] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)


class Remote(Struct, frozen=True, kw_only=True):
    """A saved remote, as it stood at the last exchange."""

    name: str
    location: str
    wings: list[str] | None
    """Those that it is limited to."""
    minutes: float
    to_send: int
    """Events that this palace has and it lacks."""
    to_receive: int
    last_exchange: str | None
    error: str | None
    """Why the last attempt failed."""


class Status(Struct, frozen=True, kw_only=True):
    palace: str
    events: int
    drawers: int
    wings: dict[str, int]
    lag: dict[str, int]
    """For each projection, the events that it has yet to take in."""
    embedder: str
    remotes: list[Remote] = []


class Verification(Struct, frozen=True, kw_only=True):
    ok: bool
    digest: str | None
    """None, like `events`, when the ledger is damaged."""
    events: int | None
    problems: list[str]


class LogEntry(Struct, frozen=True, kw_only=True):
    operation: str
    action: str
    time: str
    origin: str
    summary: str
    about: str | None
    """The fact, the drawer's id or the wing. None if any wing is confidential."""
    events: int
    first_event: int
    last_event: int


class WorkerStatus(Struct, frozen=True, kw_only=True):
    running: bool
    pid: int | None = None
    port: int | None = None
    version: str | None = None
