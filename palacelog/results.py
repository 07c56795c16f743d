"""What Palace and KnowledgeGraph return. Each field is also a key of the matching JSON."""

from collections.abc import Callable, Iterable
from typing import Any

from msgspec import Struct, field

Progress = Callable[[str, int, int], None]
"""Called with the name of a stage, how much of it is done, and how much there is in all."""


def unreported(stage: str, done: int, total: int) -> None:
    """A Progress that does nothing."""


class Record(Struct, frozen=True):
    """A result whose fields can be read as keys too: `fact.subject` is `fact["subject"]`."""

    def keys(self) -> tuple[str, ...]:
        return self.__struct_fields__

    def get(self, key: str, default: Any = None) -> Any:
        return getattr(self, key) if key in self else default

    def __contains__(self, key: object) -> bool:
        return key in self.__struct_fields__

    def __getitem__(self, key: str) -> Any:
        if key not in self:
            raise KeyError(key)
        return getattr(self, key)


class Fact(Record, frozen=True, kw_only=True):
    """A triple, with one period in which it was true."""

    subject: str
    predicate: str
    object: str
    valid_from: str | None
    """An ISO 8601 date or time. None when the start is not known."""
    valid_to: str | None
    """A date includes that day, and a time excludes its instant. None while no end is known."""
    current: bool
    """Whether it holds now, whatever time was asked about."""
    confidence: float
    direction: str | None = None
    """`outgoing` when the entity that was asked about is the subject, else `incoming`."""
    source: str | None
    """A drawer's id. For a derived fact it may also be a manifest's path, or `git`."""
    derived: bool
    model_written: bool = False
    """True for what a language model proposed, which nobody has confirmed."""
    wing: str | None
    id: str

    @property
    def sentence(self) -> str:
        return f"{self.subject} {self.predicate} {self.object}"

    def __repr__(self) -> str:
        period = (("from", self.valid_from), ("until", self.valid_to))
        dates = " ".join(f"{word} {time}" for word, time in period if time)
        state = "current" if self.current else dates or "ended"
        return f"{self.subject} → {self.predicate} → {self.object} ({state})"


class MessageRef(Struct, frozen=True):
    """A message that a drawer's text comes from. `id` is the source's own."""

    id: str | None
    role: str
    speaker: str | None
    time: str
    origin: str | None = None
    """`pasted`, `approved`, `answer`, `queued`, `question`, `recap` or `compaction`. A message
    that is only in part pasted is listed once for each part."""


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
    done_steps: list[str] = []
    """What was ticked off in the agent's plan when the turn ended."""
    commits: list[str] = []
    """The subjects of the commits that the turn made."""
    title_from: str | None = None
    """`commit`, `pull request`, `plan`, `todo`, `reply`, `tools` or `request`. None if the title
    was imported or edited."""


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
    short_session: str | None = None
    """A prefix of `session` that no other session has."""
    branch: str | None = None
    """The Git branch that its turn was on."""
    commit: str | None = None
    """The full hash of a commit."""
    tie: str | None = None
    """What ties a commit to its `session`: "hash", "message", "squash" or "files"."""
    made_by: str | None = None
    """The id of the observation of the turn that made a commit, or else of its exchange."""
    tokens: int
    messages: list[MessageRef]
    title: str | None = None
    label: str | None = None
    """An observation's type, what kind of statement a quote is, or a document's page or cell."""
    work: Work | None = None
    cites: str | None = None
    """The drawer that a quote comes from."""
    model_written: bool = False
    """True for a language model's summary, which is nobody's own words."""
    pinned: bool = False
    superseded_by: str | None = None
    """The id of the drawer that holds now instead of this one, or of a statement in it."""
    superseded_statements: list[str] = []
    """The sentences that are replaced, when the rest of the drawer still holds."""
    superseded_by_model: bool = False
    """True when a language model proposed the replacement, and nobody has confirmed it."""
    live: bool
    """False once its source no longer has it, or an undo has removed it."""


class RuleEvidence(Struct, frozen=True, kw_only=True):
    """One time that a rule was said."""

    id: str
    """The drawer's."""
    session: str | None
    time: str
    quote: str


class Rule(Record, frozen=True, kw_only=True):
    """Something that a new session should know: a convention, a preference, a settled decision."""

    id: str
    """It stays the same as evidence grows. That of a note is the note's own."""
    text: str
    """The whole line for a reader: the words that were said, with any counts and branch."""
    status: str
    """What stands is `declared`, `confirmed`, `saved` or `inferred`. The others are `candidate`,
    `proposed`, `rejected` and `replaced`."""
    kind: str
    """`note`, `request`, `complaint`, `decision`, `preference` or a model's `proposal`."""
    quote: str
    """The words in `text` that were said."""
    wing: str | None
    """None for a rule of every project."""
    sessions: int
    """In how many sessions it was said."""
    last: str
    """When it was last said, in ISO 8601."""
    cites: list[str]
    """The ids of drawers that say it: the quoted one, and then the latest."""
    short_id: str
    """A prefix of `cites[0]` that no other drawer has."""
    evidence: list[RuleEvidence]
    """What each of `cites` says."""
    branch: str | None = None
    """The side branch of a decision that was said on no other."""
    replaced_by: str | None = None
    """The drawer that ended it."""
    model_written: bool = False


class FileChange(Struct, frozen=True, kw_only=True):
    """What has become of a file since a drawer was said."""

    path: str
    state: str
    """`changed`, `renamed` or `gone`."""
    time: str | None = None
    """Of its latest change."""
    by: str | None = None
    """The drawer of the commit or the turn that made it. None when only the disk shows it."""
    moved_to: str | None = None

    def __str__(self) -> str:
        when = f" on {self.time[:10]}" if self.time else ""
        where = f" to {self.moved_to}" if self.moved_to else ""
        return f"{self.path} {self.state}{where}{when}" + (f" [{self.by[:8]}]" if self.by else "")


OUTCOME, REQUEST = "Outcome of ", "Request behind "
"""How the `reason` of a hit begins that resolves another, or that asked for its work."""


class Retelling(Struct, frozen=True):
    """Another drawer of a hit's turn that matched too."""

    id: str
    kind: str


class Hit(Drawer, frozen=True, kw_only=True):
    score: float
    """Orders the hits of one search, and means nothing between searches."""
    signals: dict[str, float]
    """What each signal adds to the score."""
    similarity: float | None
    """The cosine to the query, or None when it has no vector yet."""
    matches: list[tuple[int, int]]
    """The start and end, in `text`, of each word that matches the query."""
    changed_files: list[FileChange] = []
    """Those of the files that it is about which are no longer as they were."""
    folded: list[Retelling] = []
    """The same turn told in other ways, which are not hits of their own. If one is an
    observation, `work` is its."""
    reason: str | None = None
    """The rule or the open steps that it states, or the hit whose outcome or request it is."""


class Hits(list[Hit]):
    """A search's hits, best first."""

    def __init__(
        self,
        hits: Iterable[Hit] = (),
        notices: Iterable[str] = (),
        elsewhere: dict[str, int] | None = None,
        facts: Iterable[Fact] = (),
        *,
        weak: bool = False,
        unknown_words: Iterable[str] = (),
    ) -> None:
        super().__init__(hits)
        self.notices = list(notices)
        """Why the hits may be incomplete, such as vectors that lag."""
        self.elsewhere = elsewhere or {}
        """When a search in some wings finds little: the other wings that have matches."""
        self.facts = list(facts)
        """The current facts about entities that the query names."""
        self.weak = weak
        """True when the hits probably do not answer the query, or there are none."""
        self.unknown_words = list(unknown_words)
        """The query's words that no memory of the searched wings holds. Empty when that is all of
        them, and there are no hits."""

    @property
    def caution(self) -> str:
        """What to tell the reader of a weak result. Empty for any other."""
        doubt = "The match is weak: these hits probably do not answer the query." if self else ""
        words = ", ".join(f'"{word}"' for word in self.unknown_words)
        unknown = f"No memory that was searched holds {words}." if words else ""
        return f"{doubt} {unknown}".strip() if self.weak else ""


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


class FoundHistory(Struct, kw_only=True):
    """What one host has left on this machine."""

    host: str
    has_hooks: bool
    """Whether `install` can have its new sessions captured as they happen."""
    projects: int = 0
    sessions: int = 0
    expired: int = 0
    """Further sessions, of which only the prompts are left."""
    notes: int = 0
    files: int = 0
    bytes: int = 0
    seconds: float = 0
    """An estimate of how long a backfill takes, until keywords are searchable."""


class MineReport(Struct, kw_only=True):
    """`filed` and `unchanged` count files, conversations or commits, by the mode."""

    mode: str
    dry_run: bool = False
    operation: str | None = None
    filed: int = 0
    unchanged: int = 0
    chunks: int = 0
    messages: int = 0
    commits: int = 0
    """Those that a backfill filed beside the conversations."""
    events: int = 0
    wings: dict[str, int] = field(default_factory=dict)
    skipped: list[Skip] = field(default_factory=list)
    ignored: dict[str, int] = field(default_factory=dict)
    """Parts of readable chats, or commits, that were left out, by reason."""
    encodings: dict[str, str] = field(default_factory=dict)
    """The files that were not Unicode, each with the encoding that was guessed for it."""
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


class Problem(Struct, frozen=True, kw_only=True):
    """Something that breaks or endangers memory, as `doctor` reports it."""

    check: str
    message: str
    fix: str


class Status(Struct, frozen=True, kw_only=True):
    palace: str
    events: int
    drawers: int
    wings: dict[str, int]
    lag: dict[str, int]
    """For each projection, the events that it has yet to take in."""
    embedder: str
    remotes: list[Remote] = []
    problems: list[Problem] = []


class Verification(Struct, frozen=True, kw_only=True):
    ok: bool
    digest: str | None
    """None, like `events`, when the ledger is damaged."""
    events: int | None
    problems: list[str]


class Effect(Struct, frozen=True, kw_only=True):
    """How many of one wing's drawers an operation added, removed and changed."""

    wing: str
    added: int
    removed: int
    changed: int


class LogEntry(Struct, frozen=True, kw_only=True):
    operation: str
    action: str
    time: str
    origin: str
    summary: str
    about: str | None
    """The fact, the drawer's id or the wings. None if any wing is confidential."""
    events: int
    first_event: int
    last_event: int
    undoes: str | None = None
    """The operation that an undo reversed."""
    undone_by: str | None = None
    """The undo that reversed it, unless that was undone in turn."""
    effects: list[Effect] | None = None
    """None unless they were asked for."""


class WorkerStatus(Struct, frozen=True, kw_only=True):
    running: bool
    pid: int | None = None
    port: int | None = None
    version: str | None = None
    problem: str | None = None
    """Why a running worker does not answer."""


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
    """Of the ledger, the views and the vectors."""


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


class Revision(Struct, frozen=True):
    before: Drawer
    after: Drawer


class Changes(Struct, frozen=True, kw_only=True):
    """How a palace differs between two moments."""

    added: list[Drawer] = []
    retired: list[Drawer] = []
    edited: list[Revision] = []
    moved: list[Revision] = []
    """To another wing, room, hall or path."""
    rooms: dict[str, tuple[int, int]] = {}
    """For each `wing/room` whose size differs, its drawers before and after."""
    closets: list[str] = []
    """The rooms whose closets are made of other drawers."""
    wake_up_gained: list[str] = []
    wake_up_lost: list[str] = []
    facts_gained: list[str] = []
    facts_lost: list[str] = []
    hidden: int = 0
    """In a preview, the drawers and facts of confidential wings that change, and are not listed."""
    disclosed: int = 0
    """Those of them that are drawers which leave such a wing for one that the caller reads."""


class Plan(Struct, frozen=True, kw_only=True):
    """What an operation did, or would do."""

    plan: str
    """A hash of the events. Applying can be made to refuse when it is no longer the same."""
    applied: bool
    operation: str | None
    events: int
    changes: Changes
    notices: list[str]
    """What was left alone, and why."""


class Version(Struct, frozen=True, kw_only=True):
    drawer: Drawer
    time: str
    """When the palace was told."""
    action: str
    operation: str
    event: int
    retired_by: str | None
    """The action that ended it."""
    retired_at: str | None = None
    retired_in: str | None = None
    """The operation that ended it."""


class Purged(Struct, frozen=True, kw_only=True):
    applied: bool
    drawers: list[Drawer]
    """Those that lose text, each as it last was."""
    events: int
    notices: list[str]
    hidden: int = 0
    """How many more lose text, in confidential wings that the caller may not see."""


class Watch(Struct, frozen=True, kw_only=True):
    path: str
    mode: str
    minutes: float
    wing: str | None


class FactChange(Record, frozen=True, kw_only=True):
    id: str
    """That of `fact`."""
    fact: Fact
    """The period that was added or ended, as it now stands."""
    superseded: Fact | None
    """The period that `supersede` ended."""
    changed: bool
    """False when the graph already said so, and nothing was appended."""
    warnings: list[str]
    removed: dict[str, int]
    """What the privacy filter took out, by kind."""


class Overview(Record, frozen=True, kw_only=True):
    """A part of the graph that is small enough to draw."""

    facts: list[Fact] = field(default_factory=list)
    """Past, current and future ones, by their starts."""
    holding: list[str] = field(default_factory=list)
    """The ids of those that held at the time asked about."""
    moments: dict[int, str] = field(default_factory=dict)
    """Up to 200 events that changed the graph, each with the time when it was recorded."""
    more: bool = False
    """True when further facts follow."""
    total: int = 0
    """How many facts there are, on all pages."""


class FactStats(Record, frozen=True, kw_only=True):
    entities: int = 0
    triples: int = 0
    """Periods of facts: current ones, expired ones, and those that have yet to begin."""
    current_facts: int = 0
    expired_facts: int = 0
    derived_facts: int = 0
    relationship_types: list[str] = field(default_factory=list)


class News(Struct, frozen=True, kw_only=True):
    """What was said, done and saved after an event."""

    event: int
    """The event that this reaches. Ask again from there."""
    drawers: list[Drawer]
    """New or changed ones, the newest first. Files and quotes are left out."""
    retired: list[str]
    whole: bool
    """True when these are simply the newest drawers, and replace all that was told before."""
    total: int = 0
    """How many drawers of these kinds there are now."""


class Fault(Struct, frozen=True, kw_only=True):
    time: str
    host: str
    event: str
    cause: str


class ImportReport(Struct, kw_only=True):
    tool: str
    files: list[str]
    """The files that were read, the main database first."""
    dry_run: bool = False
    operation: str | None = None
    imported: dict[str, int] = field(default_factory=dict)
    """What is new or changed, by kind of drawer, and as `triple`, `tunnel` and `identity`."""
    unchanged: int = 0
    events: int = 0
    wings: dict[str, int] = field(default_factory=dict)
    """How many of the store's drawers each wing has, unchanged ones included."""
    skipped: dict[str, int] = field(default_factory=dict)
    """What was left behind, by reason."""
    failed: dict[str, str] = field(default_factory=dict)
    """The side files that could not be read, each with the cause."""
    removed: dict[str, int] = field(default_factory=dict)
    """What the privacy filter took out, by kind."""
    notices: list[str] = field(default_factory=list)


class Exchange(Struct, frozen=True, kw_only=True):
    """What replicating with one remote did, or would do."""

    remote: str
    """Its folder, or its URL without the password."""
    wings: list[str] | None
    """Those that it is limited to."""
    plan: str
    """A hash of what travels. Applying can be made to refuse when it is no longer the same."""
    applied: bool
    received: int
    sent: int
    withheld: int
    """Those of the sent events whose payloads stay here."""
    payloads_received: int
    """Of events that had come without them."""
    payloads_sent: int
    erased: int
    """Payloads here that an arriving purge erases."""
    wings_sent: dict[str, int] | None
    """How many payloads of each wing leave. Like `changes`, it is only part of a preview."""
    changes: Changes | None
    notices: list[str]


class PieceOfWork(Struct, frozen=True, kw_only=True):
    """A request, with the turns that continue it."""

    request: str
    outcome: str | None
    """What was done, or else what was found. None when nothing says."""
    kind: str
    """`change` when files or the repository were changed, and else `finding`."""
    id: str
    """The drawer that `outcome` comes from, or else the first. Like `ids`, it is a short id."""
    ids: list[str]
    """One drawer for each turn."""
    commits: list[str]
    """Their subjects."""
    time: str
    """When it ended."""
    branch: str | None
    state: str | None
    """`merged`, `unmerged` or `abandoned`. None on the default branch, or if git has not told."""


class OpenStep(Struct, frozen=True, kw_only=True):
    """Something that was left to do, and that no later work has closed."""

    text: str
    id: str
    """The short id of the drawer that says so."""
    time: str
    branch: str | None
    after: str | None
    """The outcome of the work that left it."""
    model_written: bool = False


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
    """That of the model's summary, else the host's, else the outcome of the weightiest work."""
    title_model_written: bool = False
    summary: str | None = None
    """The id of the drawer that holds the model's summary."""
    recap: str | None = None
    """What the host's model wrote of it, if no file was changed afterwards."""
    branch: str | None = None
    """The one that it ended on."""
    state: str | None = None
    """That branch's, as in `PieceOfWork`."""
    work: list[PieceOfWork] = []
    """All its pieces of work in order. `completed` and `learned` have the weightiest."""
    open_steps: list[OpenStep] = []
    """`next_steps`, with their evidence."""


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
    """The id of the drawer that it is around. None for a whole session, and without a hit."""
    drawers: list[Drawer]
    """The earliest first."""
    gaps: dict[str, str] = {}
    """As in `Transcript`."""


class Transcript(Struct, frozen=True, kw_only=True):
    """A session, or a page of it."""

    session: str
    wing: str
    title: str | None
    title_model_written: bool
    host: str | None
    """The assistant, or the format of the chat that was mined."""
    started: str
    last: str
    branches: list[str]
    commits: list[Drawer]
    """Those that it made, the earliest first."""
    resume: str | None
    """The shell command with which its host continues it."""
    total: int
    """How many drawers all its pages have."""
    offset: int
    next_offset: int | None
    """Where the next page starts. None on the last."""
    drawers: list[Drawer]
    """Turn by turn: what was said, and then the observation."""
    gaps: dict[str, str] = {}
    """By the id of each drawer that begins inside a message: the white space at that cut."""


class Queue(Struct, frozen=True, kw_only=True):
    spooled: int
    """Events that hooks could not append at once."""
    damaged: int
    """Spooled files that cannot be read, and were set aside."""
    transcripts: int
    """Sessions whose transcripts have changed since their last checkpoint."""
    paused: bool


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


class Proposal(Struct, frozen=True, kw_only=True):
    """A wing for wing_config.json."""

    wing: str
    type: str
    """Either "person" or "project"."""
    keywords: list[str] = field(default_factory=list)
    evidence: str = ""
    """Where it was found, such as "git author"."""


class SplitPiece(Struct, frozen=True, kw_only=True):
    source: str
    path: str
    messages: int | None
    """None when the piece cannot be mined as it is."""
    new: bool
    """False when a file with these very bytes is there already."""


class SplitReport(Struct, kw_only=True):
    dry_run: bool
    pieces: list[SplitPiece] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)


class Room(Struct, frozen=True, kw_only=True):
    wing: str
    room: str
    drawers: int
    halls: dict[str, int]
    latest: str | None
    """The time of its newest drawer."""


class Tunnel(Struct, frozen=True, kw_only=True):
    ends: list[Room]
    id: str | None = None
    """None for the automatic tunnel between rooms of one name."""
    label: str | None = None


class Step(Struct, frozen=True, kw_only=True):
    """A room that `traverse` reached."""

    room: str
    wings: list[str]
    halls: list[str]
    count: int
    hop: int
    connected_via: list[str]
    """The wings, or the labels of the tunnels, that lead to it."""


class GraphStats(Struct, frozen=True, kw_only=True):
    total_rooms: int
    tunnel_rooms: int
    total_edges: int
    rooms_per_wing: dict[str, int]
    top_tunnels: list[Tunnel]


class Cited(Struct, frozen=True, kw_only=True):
    """A whole statement, and the id to cite for it."""

    text: str
    id: str
    kind: str
    wing: str | None = None
    date: str | None = None
    weight: float = 0.0


class Closet(Struct, frozen=True, kw_only=True):
    """An extractive summary of a room, a source or a session."""

    name: str
    drawers: int
    first: str
    last: str
    topics: list[str]
    entities: list[str]
    sentences: list[Cited]
    drawer_ids: list[str]
    """Of the drawers that are most typical of it."""


class Context(Struct, frozen=True, kw_only=True):
    """Text for an assistant to read, within a budget."""

    text: str
    tokens: int
    ids: list[str]
    """What the text cites."""
    omitted: int
    """How many more statements or drawers were considered, and did not fit."""


class Reason(Struct, frozen=True, kw_only=True):
    """What was asked and said for one change. Each quote is a part of the drawer that it cites."""

    commit: str | None
    """The full hash. None for edits that no known commit holds."""
    session: str | None
    """The one that did the work."""
    tie: str | None
    """What ties the commit to the session that made it."""
    request: Cited | None
    reasoning: list[Cited]
    earlier: Cited | None = None
    """The request before, when `request` is only a remark made during the work."""


class Why(Struct, frozen=True, kw_only=True):
    """How a commit, a file or some lines came about. Every list has the newest first."""

    target: str
    commits: list[Drawer]
    """All of them, whatever the budget. One that is not `live` is not mined, and comes from git."""
    sessions: list[str]
    drawers: list[Drawer]
    """Those that `reasons` come from, in full."""
    reasons: list[Reason]
    """For the changes that `text` explains."""
    text: str
    """The answer, within the budget."""
    tokens: int
    omitted: int
    """How many changes `text` does not even list."""
    notices: list[str]


class Compressed(Struct, frozen=True, kw_only=True):
    text: str
    tokens: int
    plain_tokens: int
    """What the same statements cost written out."""


class Agent(Struct, frozen=True, kw_only=True):
    name: str
    wing: str
    description: str | None
    entries: int
    last_entry: str | None
