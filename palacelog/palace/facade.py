"""`Palace`, the public class. Each method checks its arguments and makes one call."""

import os
import threading
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from msgspec.structs import replace

from palacelog.agent_files import load_agents
from palacelog.errors import (
    ModelError,
    NotFoundError,
    PalaceError,
    RemoteError,
    UsageError,
    by_keywords,
)
from palacelog.results import (
    Agent,
    Backup,
    Changes,
    Closet,
    Compressed,
    Context,
    Drawer,
    EventsImported,
    Exchange,
    Exported,
    FeedStatus,
    GraphStats,
    Health,
    Hits,
    ImportReport,
    LogEntry,
    Maintenance,
    MineReport,
    News,
    Plan,
    Progress,
    Proposal,
    Purged,
    Queue,
    Recovered,
    Remote,
    Restored,
    Room,
    Saved,
    Session,
    SplitReport,
    Status,
    Step,
    SummaryReport,
    Timeline,
    Tunnel,
    Verification,
    Version,
    Watch,
    unreported,
)
from palacelog.services.config import Setup
from palacelog.services.requests import (
    MAX_HITS,
    Filters,
    SearchRequest,
    Selection,
    Wings,
    checked_count,
    checked_minutes,
    existing_path,
    listed,
    local_now,
)
from palacelog.services.worker_client import Gone, Worker
from palacelog.text.dates import When, parse_instant
from palacelog.text.names import checked_name, name_key

if TYPE_CHECKING:
    from palacelog.backup.keeping import Keeping
    from palacelog.feeds.job import Feeding
    from palacelog.ingest.sync import Syncing, Watching
    from palacelog.ingest.transcripts import Sweep
    from palacelog.palace.engine import Engine
    from palacelog.palace.graph import KnowledgeGraph
    from palacelog.replication.remotes import Remotes
    from palacelog.services.edits import Curating
    from palacelog.services.notes import Recording


# Opening and closing a palace, and reaching its parts.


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
        from palacelog.ledger.database import refuse_if_lost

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
                from palacelog.services.notes import Recording

                self._loaded_recording = Recording(self._setup)
            return self._loaded_recording

    @property
    def _engine(self) -> "Engine":
        with self._loading:
            if self._loaded_engine is None:
                from palacelog.palace.engine import Engine

                self._loaded_engine = Engine(self._setup, self._recording, self.own_wing)
            return self._loaded_engine


def _log(notice: str) -> None:
    import logging

    logging.getLogger("palacelog").warning("%s", notice)


# Looking after a palace.


class UpkeepMethods(Core):
    def wait(self, *, progress: Progress = unreported) -> None:
        """Return when every projection has taken in what the ledger holds now."""
        if not self._exists:
            return None
        if link := self.worker._link():
            try:
                return link.wait(progress, self._setup.notify)
            except Gone as error:
                self._setup.notify(f"{error}; working without it.")
        self._recording.embedder_in_use()
        return self._engine.upkeep.wait(progress)

    def _index(self, progress: Progress, *, wait: bool) -> list[str]:
        """Make what was just filed searchable, with `wait` by vectors too. Returns notices."""
        self._engine.parts.views.catch_up(progress=progress)
        if not wait:
            self.worker._wake()
            return []
        try:
            self.wait(progress=progress)
        except (ModelError, RemoteError) as error:
            return [by_keywords(error)]
        return []

    def status(self) -> Status:
        if self._exists:
            return self._engine.reading.status()
        model = self._setup.model.name
        return Status(palace=str(self.path), events=0, drawers=0, wings={}, lag={}, embedder=model)

    def log(
        self,
        limit: int | None = 20,
        *,
        action: str | None = None,
        since: When | None = None,
        before: When | None = None,
    ) -> list[LogEntry]:
        """The operations that wrote the ledger, the latest first. None lists them all."""
        if limit is not None:
            checked_count(limit, "limit")
        return (
            self._recording.log(limit, action, Filters.checked(since=since, before=before))
            if self._exists
            else []
        )

    def rebuild(self, name: str | None = None, *, progress: Progress = unreported) -> None:
        """Replay the ledger into one projection, or all. The SQL ones are rebuilt together."""
        self._require()
        self._recording.embedder_in_use()
        self._engine.upkeep.rebuild(name, progress)

    def verify(self, *, progress: Progress = unreported) -> Verification:
        """Check the ledger's hash chain, and every projection against a replay."""
        self._require()
        if problems := self._recording.problems():
            return Verification(ok=False, digest=None, events=None, problems=problems)
        return self._engine.upkeep.verify(progress)


# Finding memories again.


class FindingMethods(Core):
    def search(
        self,
        query: str,
        limit: int = 10,
        wing: Wings = None,
        *,
        room: str | None = None,
        hall: str | None = None,
        type: str | Iterable[str] | None = None,
        file: str | None = None,
        since: When | None = None,
        before: When | None = None,
        known_at: When | int | None = None,
        now: datetime | None = None,
        rerank: bool = False,
    ) -> Hits:
        """The drawers that best answer a query, or none when nothing is relevant.

        `wing` is one name or several. `known_at`, a time or an event's number, searches the
        palace as it was then. `now` anchors phrases such as "last week". `type` is an observation's
        type or a kind of drawer, and `file` the end of a path that was mined, read or changed.
        `rerank` has a cross-encoder read the best 30, which is slower.
        """
        now = parse_instant(now or local_now())
        filters = Filters.checked(
            wing, room, hall, since, before, known_at, now, type=type, file=file
        )
        if self._setup.settings.confidential_wings:
            filters = replace(filters, inside=self.own_wing())
        query = query.encode(errors="replace").decode().replace("\0", " ")
        return self._search(
            SearchRequest(query=query, limit=limit, now=now, filters=filters, rerank=rerank)
        )

    def _search(self, request: SearchRequest) -> Hits:
        if not self._exists:
            return Hits(notices=[self._no_palace])
        if link := self.worker._link():
            try:
                return link.search(request)
            except Gone as error:
                self._setup.notify(f"{error}; working without it.")
        self._recording.embedder_in_use()
        return self._engine.searching.search(request, is_resident=self._IS_RESIDENT)

    def drawer(self, id: str) -> Drawer:
        """The drawer with this id or unique prefix, even one that has been replaced."""
        if not self._exists:
            raise NotFoundError(f"there is no drawer {id[:80]!r}. {self._no_palace}")
        return self._engine.reading.drawer(id)

    def drawers(
        self, wing: Wings = None, room: str | None = None, *, known_at: When | int | None = None
    ) -> list[Drawer]:
        """Every live drawer, in the order of its source."""
        filters = Filters.checked(wing, room, known_at=known_at)
        return self._engine.reading.drawers(filters) if self._exists else []

    def wings(self) -> dict[str, int]:
        """How many drawers each wing has."""
        return self._engine.reading.counts("wing", Filters()) if self._exists else {}

    def rooms(self, wing: Wings = None) -> dict[str, int]:
        """How many drawers each room has."""
        filters = Filters.checked(wing)
        return self._engine.reading.counts("room", filters) if self._exists else {}


# Following an assistant's work: sessions, timelines, and their capture.


class FollowingMethods(FindingMethods):
    def sessions(
        self,
        wing: Wings = None,
        limit: int = 10,
        *,
        since: When | None = None,
        before: When | None = None,
    ) -> list[Session]:
        """Summaries of conversations, the one that was last active first."""
        filters = Filters.checked(wing, since=since, before=before)
        checked_count(limit, "limit", most=MAX_HITS)
        return self._engine.following.sessions(filters, limit) if self._exists else []

    def recent(
        self,
        wing: Wings = None,
        limit: int = 20,
        *,
        room: str | None = None,
        type: str | list[str] | None = None,
        file: str | None = None,
        since: When | None = None,
        before: When | None = None,
        offset: int = 0,
        oldest_first: bool = False,
    ) -> list[Drawer]:
        """Drawers by time instead of by a query, the newest first."""
        filters = Filters.checked(wing, room, None, since, before, type=type, file=file)
        checked_count(limit, "limit", most=MAX_HITS)
        checked_count(offset, "offset", least=0)
        if not self._exists:
            return []
        return self._engine.following.recent(filters, limit, offset, oldest_first=oldest_first)

    def timeline(
        self,
        anchor: str | None = None,
        *,
        query: str | None = None,
        wing: Wings = None,
        before: int = 3,
        after: int = 3,
    ) -> Timeline:
        """What came before and after the drawer with this id, or the best hit, in its wing."""
        if (anchor is None) == (query is None):
            raise UsageError("give either a drawer's id or a query")
        for depth in (before, after):
            checked_count(depth, "depth", least=0, most=MAX_HITS)
        ids = [anchor] if query is None else [hit.id for hit in self.search(query, 1, wing)]
        for id in ids:
            self._require()
            (found,) = self._engine.reading.by_ids([id or ""])
            found = self.drawer(found.cites) if found.cites else found
            return self._engine.following.timeline(found, before, after)
        return Timeline(anchor=None, drawers=[])

    def start_up(self, wing: str | None = None, *, session: str | None = None) -> Context:
        """What a session that starts in a wing is told, or with `session` one that goes on."""
        wing = self.own_wing() if wing is None else checked_name(wing, "wing")
        if not self._exists:
            return Context(text="", tokens=0, ids=[], omitted=0)
        return self._engine.following.start_up(wing, session)

    def queue(self) -> Queue:
        """What hooks have left to be done."""
        if self._exists:
            return self._sweep.waiting()
        return Queue(spooled=0, damaged=0, transcripts=0, paused=False)

    def process_queue(self, limit: int | None = None) -> int:
        """Append what is spooled and mine the transcripts that changed. Returns how many."""
        if limit is not None:
            checked_count(limit, "limit")
        done = self._sweep.process(limit) if self._exists else 0
        if done:
            self.worker._wake()
        return done

    def pause(self) -> None:
        """Stop capturing on this machine. What is said meanwhile is never picked up later."""
        self._recording.set_paused(time.time(), is_paused=True)

    def resume(self) -> None:
        self._recording.set_paused(time.time(), is_paused=False)

    @property
    def _sweep(self) -> "Sweep":
        from palacelog.ingest.transcripts import Sweep  # Loads every reader.

        return Sweep(self._recording.ledger, self._setup.settings)


# Specialist agents, each with a wing and a diary.


class AgentMethods(Core):
    def agents(self) -> list[Agent]:
        """Those that a file in the settings folder describes, and those that keep a diary."""
        described = list({name_key(one.name): one for one in self._described()}.values())
        found = self._engine.browsing.agents(described) if self._exists else described
        return sorted(found, key=lambda one: name_key(one.name))

    def write_diary(
        self, agent: str, entry: str, topic: str | None = None, wing: str | None = None
    ) -> Saved:
        """Add an entry, which is one drawer however long it is. Its topic is its room."""
        agent = checked_name(agent, "agent")
        wings = {name_key(one.name): one.wing for one in self._described()}
        wing = wing or wings.get(name_key(agent), agent)
        saved = self._recording.write_diary(agent, entry, wing, topic or "diary")
        self.worker._wake()
        return saved

    def read_diary(self, agent: str, last: int = 10) -> list[Drawer]:
        """An agent's last entries, the newest first."""
        agent, last = checked_name(agent, "agent"), checked_count(last, "number of entries")
        return self._engine.browsing.diary(agent, last) if self._exists else []

    def _described(self) -> list[Agent]:
        files, problems = load_agents()
        for problem in problems:
            self._setup.notify(problem)
        return [
            Agent(
                name=one.name,
                wing=one.wing or one.name,
                description=one.description or None,
                entries=0,
                last_entry=None,
            )
            for one in files
        ]


# Backups, restoring, recovery, upkeep and exports.

_Path = str | os.PathLike[str]


class BackupMethods(Core):
    def backup(self, path: _Path, *, vectors: bool = False, force: bool = False) -> Backup:
        """Write the ledger and the settings to one file, and verify it by reading it back."""
        return self._keeping.back_up(path, vectors=vectors, force=force)

    def backup_if_due(self) -> Path | None:
        """Back up into backups/ if `backup_hours` have passed and the ledger has changed."""
        if not self._setup.settings.backup_hours or not self._exists:
            return None
        return self._keeping.back_up_if_due()

    def restore(
        self,
        path: _Path,
        *,
        until: When | int | None = None,
        dry_run: bool = False,
        progress: Progress = unreported,
    ) -> Restored:
        """Fill this palace, which must be empty, from a backup. `wait` then builds the vectors.

        `until` is a time or an event's number. Settings files are written only where there are
        none, and apply to palaces that are opened afterwards.
        """
        return self._keeping.restore(path, until, progress, dry_run=dry_run)

    def recover(
        self, into: _Path, *, backup: _Path | None = None, progress: Progress = unreported
    ) -> Recovered:
        """Build a new palace from a backup and from what can be read of this one's ledger.

        `backup` defaults to the newest good one in backups/.
        """
        return self._keeping.recover(into, backup, progress)

    def maintain(self, *, vacuum: bool = False) -> Maintenance:
        """Verify the ledger, empty its write-ahead log and optimise the keyword index."""
        return self._keeping.maintain(vacuum=vacuum)

    def maintain_if_due(self) -> Maintenance | None:
        """`maintain`, at most once a day. Raises LedgerError when the ledger is damaged."""
        return self._keeping.maintain_if_due() if self._exists else None

    def export(
        self, path: _Path, *, format: Literal["events", "markdown"] = "events", force: bool = False
    ) -> Exported:
        """Write every event to a JSON Lines file, or the live drawers to a folder of Markdown."""
        return self._keeping.export(path, format, force=force)

    def import_events(self, path: _Path) -> EventsImported:
        """Add the events of an export that this palace lacks. A file with a flaw adds none."""
        return self._keeping.import_events(path)

    @property
    def _keeping(self) -> "Keeping":
        from palacelog.backup.keeping import Keeping  # Loads SQLAlchemy.

        return Keeping(self)


# The shape of a palace: its rooms, closets and tunnels.


class BrowsingMethods(Core):
    def tree(self, wing: Wings = None) -> list[Room]:
        """Every room of every wing, with its drawers counted by hall."""
        filters = Filters.checked(wing)
        return self._engine.browsing.tree(filters) if self._exists else []

    def closet(
        self,
        wing: str | None = None,
        room: str | None = None,
        *,
        source: str | None = None,
        session: str | None = None,
    ) -> Closet:
        """A summary of the drawers in a wing, a room, a source or a session."""
        if not (wing or room or source or session):
            raise UsageError("name a wing, a room, a source or a session")
        self._require()
        return self._engine.browsing.closet(Filters.checked(wing, room), source, session)

    def tunnels(self, wing: Wings = None) -> list[Tunnel]:
        """The tunnels that reach all of the wings given."""
        filters = Filters.checked(wing)
        return self._engine.browsing.tunnels(filters) if self._exists else []

    def traverse(self, room: str, max_hops: int = 2) -> list[Step]:
        """The rooms that can be reached from one, the nearest first."""
        checked_count(max_hops, "number of hops", least=0)
        self._require()
        return self._engine.browsing.room_graph().traverse(room, max_hops)

    def graph_stats(self) -> GraphStats:
        """Counts of the rooms and the tunnels between them."""
        if self._exists:
            return self._engine.browsing.room_graph().stats()
        return GraphStats(
            total_rooms=0, tunnel_rooms=0, total_edges=0, rooms_per_wing={}, top_tunnels=[]
        )


# Changing where memories are filed, and which are shown.


class CuratingMethods(Core):
    def rename_wing(self, old: str, new: str) -> None:
        """From now on the old name leads to the new one, in later mines and searches too."""
        self._curating.rename_wing(old, checked_name(new, "wing"))

    def merge_wings(self, wings: str | Iterable[str], into: str) -> None:
        self._curating.merge_wings(listed(wings), into)

    def move(
        self,
        ids: str | Iterable[str],
        wing: str | None = None,
        room: str | None = None,
        hall: str | None = None,
    ) -> list[Drawer]:
        """File drawers elsewhere. They stay there when their source is mined again."""
        to = Filters.checked(wing, room, hall)
        if to == Filters():
            raise UsageError("name the wing, the room or the hall to move to")
        return self._curating.move(listed(ids), next(iter(to.wing), None), to.room, to.hall)

    def pin(self, ids: str | Iterable[str]) -> list[Drawer]:
        """Put drawers first in every wake-up."""
        return self._curating.pin(listed(ids))

    def unpin(self, ids: str | Iterable[str]) -> list[Drawer]:
        return self._curating.unpin(listed(ids))

    def forget(
        self,
        ids: str | Iterable[str] = (),
        *,
        source: str | None = None,
        session: str | None = None,
        wing: str | None = None,
        dry_run: bool = False,
    ) -> list[Drawer]:
        """Hide the drawers that meet every condition. `undo` shows them again."""
        if (selection := Selection(tuple(listed(ids)), source, session, wing)) == Selection():
            raise UsageError("give ids, a source, a session or a wing")
        return self._curating.forget(selection, apply=not dry_run)

    def edit(self, id: str, text: str) -> Drawer:
        """Give a drawer another text. It keeps its id, and `history` keeps every version."""
        checked_count(len(text), "text's length")
        drawer = self._curating.edit(id, text)
        self.worker._wake()
        return drawer

    def archive(self, wing: str) -> None:
        """Leave a wing out of searches and wake-ups that do not name it."""
        self._curating.archive(wing, is_archived=True)

    def unarchive(self, wing: str) -> None:
        self._curating.archive(wing, is_archived=False)

    def add_tunnel(
        self, wing: str, room: str, other_wing: str, other_room: str, label: str | None = None
    ) -> str:
        """Link two rooms, and return the tunnel's id."""
        ends = Filters.checked(wing, room), Filters.checked(other_wing, other_room)
        return self._curating.add_tunnel(*ends, label)

    def remove_tunnel(self, id: str) -> None:
        self._curating.remove_tunnel(id)

    @property
    def _curating(self) -> "Curating":
        self._require()
        return self._engine.curating


# Putting memories in.


class FilingMethods(UpkeepMethods):
    def mine(
        self,
        path: str | os.PathLike[str],
        mode: str = "projects",
        wing: str | None = None,
        room: str | None = None,
        *,
        extract: str | None = None,
        dry_run: bool = False,
        wait: bool = False,
        progress: Progress = unreported,
    ) -> MineReport:
        """File a project's files, or with `mode="convos"` the chats in a file, zip or folder.

        It returns when keywords are searchable, or with `wait` when vectors are too.
        `extract="general"` also files decisions, preferences and the like as quotes.
        """
        from palacelog.ingest.mine import Mine  # Loads every reader.

        mine = Mine.checked(path, mode, wing, room, extract)
        if dry_run:
            return mine.preview(self._setup, progress)
        self._recording.embedder_in_use()
        if wait:
            self.worker._wake()
        report = mine.run(self._recording.ledger, progress)
        report.notices += self._index(progress, wait=wait)
        return report

    def save(
        self, text: str, wing: str | None = None, room: str | None = None, hall: str | None = None
    ) -> Saved:
        """Keep a note word for word. It is durable when this returns."""
        saved = self._recording.save(text, wing, room, hall)
        self.worker._wake()
        return saved


# Moving in from another tool.


class ImportMethods(UpkeepMethods):
    def import_mempalace(
        self,
        path: str | os.PathLike[str],
        *,
        dry_run: bool = False,
        wait: bool = False,
        progress: Progress = unreported,
    ) -> ImportReport:
        """Bring over a MemPalace palace's drawers, diaries, triples, tunnels and identity.

        `path` is its database, its folder or the folder above. It returns when keywords are
        searchable, or with `wait` when vectors are too.
        """
        return self._import_store("mempalace", path, progress, dry_run=dry_run, wait=wait)

    def import_claude_mem(
        self,
        path: str | os.PathLike[str],
        *,
        dry_run: bool = False,
        wait: bool = False,
        progress: Progress = unreported,
    ) -> ImportReport:
        """The same for claude-mem's prompts, observations and summaries."""
        return self._import_store("claude-mem", path, progress, dry_run=dry_run, wait=wait)

    def _import_store(
        self,
        tool: str,
        path: str | os.PathLike[str],
        progress: Progress,
        *,
        dry_run: bool,
        wait: bool,
    ) -> ImportReport:
        from palacelog.ingest.imports import opened_import  # Loads the readers.

        with opened_import(tool, path, self._setup.layout) as importing:
            if dry_run:
                return importing.preview(self._setup, progress)
            self._recording.embedder_in_use()
            if wait:
                self.worker._wake()
            report = importing.run(self._recording.ledger, progress)
        report.notices += self._index(progress, wait=wait)
        return report


# What an assistant loads: its identity (L0), key facts (L1), and one wing or room (L2).

_NOTHING = Context(text="", tokens=0, ids=[], omitted=0)


class LayerMethods(Core):
    def identity(self) -> str | None:
        return self._engine.browsing.identity() if self._exists else None

    def set_identity(self, text: str | None) -> None:
        """Say who the assistant is. None or a blank text removes that."""
        self._recording.set_identity((text or "").strip())

    def wake_up(
        self,
        wing: Wings = None,
        budget: int = 170,
        *,
        aaak: bool = False,
        known_at: When | int | None = None,
        now: datetime | None = None,
    ) -> Context:
        """The identity, then pins, current triples, decisions and preferences, within a budget."""
        filters, budget = Filters.checked(wing, known_at=known_at), checked_count(budget, "budget")
        if not self._exists:
            return _NOTHING
        return self._engine.browsing.wake_up(
            filters, budget, parse_instant(now or local_now()), aaak=aaak
        )

    def recall(
        self,
        wing: Wings = None,
        room: str | None = None,
        budget: int = 500,
        *,
        hall: str | None = None,
    ) -> Context:
        """What matters most in a wing or a room, in `budget` tokens."""
        filters, budget = Filters.checked(wing, room, hall), checked_count(budget, "budget")
        return self._engine.browsing.recall(filters, budget) if self._exists else _NOTHING

    def compress(self, wing: Wings = None, room: str | None = None, limit: int = 50) -> Compressed:
        """The key sentences of a wing or a room in AAAK, a lossy shorthand. Nothing is stored."""
        filters, limit = Filters.checked(wing, room), checked_count(limit, "limit", most=1000)
        self._require()
        return self._engine.browsing.compress(filters, limit)


# Watching a palace from outside: what arrives in it, and how it is doing.


class ObservingMethods(FollowingMethods, UpkeepMethods):
    def news(self, after: int | None = None, wing: Wings = None, limit: int = 50) -> News:
        """What was said, done and saved after an event, or without one the newest drawers."""
        filters = Filters.checked(wing, known_at=after)
        checked_count(limit, "limit", most=MAX_HITS)
        if not self._exists:
            return News(event=0, drawers=[], retired=[], whole=True)
        return self._engine.reading.news(filters.wing, after, limit)

    def health(self) -> Health:
        """Lag, the last capture and backup, recent faults, and the activity of 30 days."""
        from palacelog.services.indexes import health

        self._require()
        return health(self._recording.ledger, self.status(), self.queue())


# Sharing a palace between machines.

_Where = str | os.PathLike[str]


class ReplicatingMethods(BackupMethods, UpkeepMethods):
    def replicate(
        self,
        remote: _Where,
        wing: Wings = None,
        *,
        all_wings: bool = False,
        apply: bool = False,
        plan: str | None = None,
        progress: Progress = unreported,
    ) -> Exchange:
        """Exchange events with a folder, a PostgreSQL URL or a saved remote, or preview that.

        `wing` limits what is sent. The limit stays with the remote until `all_wings` lifts it.
        """
        asked = self._remotes.asked(remote, Filters.checked(wing).wing, all_wings=all_wings)
        if not apply:
            real = self._engine.parts if self._exists else None
            return self._remotes.preview(asked, real, progress)
        parts, purging = self._engine.parts, self._engine.purging
        try:
            done = self._remotes.apply(
                asked, parts, purging, progress, plan=plan, may_start=not self._IS_RESIDENT
            )
        finally:
            notices = self._keeping.finish_purge(progress)
        done.notices.extend(notices + self._index(progress, wait=False))
        return done

    def add_remote(
        self,
        name: str,
        location: _Where,
        wing: Wings = None,
        *,
        all_wings: bool = False,
        minutes: float = 5,
    ) -> Remote:
        """Have this machine's worker replicate every so often. A password is not kept."""
        checked_minutes(minutes)
        asked = self._remotes.asked(location, Filters.checked(wing).wing, all_wings=all_wings)
        added = self._remotes.add(self._recording.ledger, name, asked, minutes)
        self.worker._wake()
        return added

    def remove_remote(self, name: str) -> None:
        """Stop replicating on a schedule. Nothing is deleted, here or there."""
        self._remotes.remove(name)

    def remotes(self) -> list[Remote]:
        """The saved ones, as they stood at their last exchanges."""
        return self._remotes.saved(self._recording.ledger) if self._exists else []

    def _replicate_due(self) -> bool:
        """Says whether anything travelled. One remote's failure does not hold up the others."""
        travelled, failures = 0, []
        for location in self._remotes.due():
            try:
                done = self.replicate(location, apply=True)
            except PalaceError as error:
                failures.append(error)
                continue
            travelled += done.received + done.sent
            for notice in done.notices:
                self._setup.notify(notice)
        if failures:
            raise failures[0]
        return travelled > 0

    @property
    def _remotes(self) -> "Remotes":
        from palacelog.replication.remotes import Remotes  # Loads SQLAlchemy.

        return Remotes(self._setup)


# Previews, undo, history and erasure.

_SHORTEST_MATCH = 3


class RevisitingMethods(BackupMethods, FollowingMethods):
    def undo(
        self,
        operation: str | None = None,
        *,
        dry_run: bool = False,
        plan: str | None = None,
        spare: Collection[str] = (),
    ) -> Plan:
        """Reverse an operation, by default the last one asked for, by appending another.

        It refuses an operation whose action is in `spare`.
        """
        self._require()
        done = self._engine.revisiting.undo(operation, spare, apply=not dry_run, plan=plan)
        self.worker._wake()
        return done

    def history(self, id: str) -> list[Version]:
        """Every version of a drawer, the earliest first."""
        self._require()
        return self._engine.revisiting.history(id)

    def diff(
        self, first: When | int, last: When | int | None = None, wing: Wings = None
    ) -> Changes:
        """What the palace learned and dropped between two times or event numbers."""
        start, end = (Filters.checked(known_at=one).known_at for one in (first, last))
        self._require()
        return self._engine.revisiting.diff(Filters.checked(wing), start or 0, end)

    def sync(
        self,
        path: str | os.PathLike[str] | None = None,
        wing: Wings = None,
        *,
        apply: bool = False,
        force: bool = False,
        plan: str | None = None,
        progress: Progress = unreported,
    ) -> Plan:
        """Compare mined project files with the disk. Without `apply` it is a preview."""
        self._require()
        within = None if path is None else _real(path)
        done = self._syncing.sync(
            within, Filters.checked(wing).wing, progress, apply=apply, force=force, plan=plan
        )
        if done.operation:
            self.worker._wake()
        return done

    def relocate(self, old: str | os.PathLike[str], new: str | os.PathLike[str]) -> None:
        """Point a project, named by its old root or its wing, at its new place."""
        if not (place := existing_path(new)).is_dir():
            raise UsageError(f"{new} is not a folder")
        self._require()
        self._syncing.relocate(os.fspath(old), place)

    def watches(self) -> list[Watch]:
        return self._watching.watches() if self._exists else []

    def watch(
        self,
        path: str | os.PathLike[str],
        mode: str = "projects",
        wing: str | None = None,
        *,
        minutes: float = 10,
    ) -> None:
        """Have the worker mine a folder every so often. It then stays instead of stopping."""
        checked_minutes(minutes)
        self._watching.watch(path, mode, wing, minutes)
        self.worker._wake()

    def unwatch(self, path: str | os.PathLike[str]) -> None:
        self._require()
        self._watching.unwatch(_real(path))

    def purge(
        self,
        ids: str | Iterable[str] = (),
        *,
        source: str | None = None,
        session: str | None = None,
        wing: str | None = None,
        match: str | None = None,
        rescan: bool = False,
        dry_run: bool = False,
        progress: Progress = unreported,
    ) -> Purged:
        """Erase for good: drawers, whatever holds `match`, or what the privacy filter finds."""
        selection = Selection(tuple(listed(ids)), source, session, wing)
        if (selection != Selection()) + (match is not None) + rescan != 1:
            raise UsageError(
                "give ids, a source, a session or a wing; or else a match; or else rescan"
            )
        if match is not None and len(match.strip()) < _SHORTEST_MATCH:
            raise UsageError(f"the text to match needs {_SHORTEST_MATCH} characters or more")
        self._require()
        if not dry_run:  # Or a checkpoint that is due would bring in another copy afterwards.
            self.process_queue()
        done = self._engine.purging.purge(selection, match, rescan=rescan, apply=not dry_run)
        if not dry_run:
            done.notices[:0] = self._keeping.finish_purge(progress)
            self.worker._wake()
        return done

    @property
    def _syncing(self) -> "Syncing":
        from palacelog.ingest.sync import Syncing  # Loads every reader.

        return Syncing(self._engine.parts, self._engine.reading)

    @property
    def _watching(self) -> "Watching":
        from palacelog.ingest.sync import Watching  # Loads every reader.

        return Watching(self._recording)


def _real(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.realpath(Path(path).expanduser()))


# What leaves the machine if the user sets it up: sessions to a model, observations to chats.


class SendingMethods(Core):
    def summarize(
        self,
        sessions: str | Sequence[str] = (),
        *,
        wing: Wings = None,
        limit: int | None = None,
        again: bool = False,
        dry_run: bool = False,
    ) -> SummaryReport:
        """Have `summary_model` summarise these sessions, or all that are quiet and need it.

        With `again`, a session's summary is replaced even if it is current, or was removed.
        """
        from palacelog.summaries.job import Summarizing, Wanted

        ids = [sessions] if isinstance(sessions, str) else list(sessions)
        if again and not ids:
            raise UsageError("name the sessions to summarise again")
        if limit is not None:
            checked_count(limit, "limit")
        wings = Filters.checked(wing).wing
        self._require()
        if wings:
            self._engine.reading.counts("wing", Filters(wing=wings))  # Refuses an unknown one.
        wanted = Wanted(ids, wings, limit, again)
        report = Summarizing(self._engine.parts).summarize(wanted, dry_run=dry_run)
        if report.written:
            self.worker._wake()
        return report

    def feeds(self) -> list[FeedStatus]:
        """How each feed stands. One that is new begins with this call."""
        from palacelog.feeds.job import status

        if self._exists:
            return self._feeding.statuses()
        return [status(feed, None) for feed in self._setup.settings.feeds]

    def post_feeds(self, *names: str) -> list[FeedStatus]:
        """Post what is due to these feeds, or to all, at the pace that each service allows."""
        self._require()
        return self._feeding.statuses(names, post=True)

    def test_feed(self, name: str) -> None:
        """Post one line that holds no memory."""
        self._feeding.test(name)

    @property
    def _feeding(self) -> "Feeding":
        from palacelog.feeds.job import Feeding  # Loads an HTTP client.

        return Feeding(self._engine.parts)


# Setting up: who and what the user works with, and transcripts that need cutting apart.


class SettingUpMethods(Core):
    def propose_wings(self, folder: str | os.PathLike[str]) -> list[Proposal]:
        """The projects and people in a folder that wing_config.json lacks. It changes nothing."""
        from palacelog.ingest.proposals import propose  # Loads every reader.

        path = existing_path(folder)
        if not path.is_dir():
            raise UsageError(f"{folder} is not a folder")
        return propose(path, self._recording.ledger if self._exists else None, self._setup)

    def add_wings(self, wings: Sequence[Proposal]) -> list[Proposal]:
        """Add to wing_config.json the wings that it lacks, and return those."""
        from palacelog.wing_config import add_wings

        return add_wings(wings)

    def split(
        self,
        path: str | os.PathLike[str],
        output_dir: str | os.PathLike[str] | None = None,
        *,
        dry_run: bool = False,
    ) -> SplitReport:
        """Write one file for each conversation in a file of several, or in a folder's files.

        The pieces go beside their original, or into `output_dir`. No file is ever replaced.
        """
        from palacelog.ingest.split import split  # Loads every reader.

        output = None if output_dir is None else Path(os.path.expanduser(output_dir)).absolute()  # noqa: PTH111
        if output and os.path.lexists(output) and not output.is_dir():
            raise UsageError(f"{output_dir} is not a folder")
        allowlist = self._setup.settings.privacy_allowlist
        return split(existing_path(path), output, allowlist, dry_run=dry_run)


# The public facade.


class Palace(
    FilingMethods,
    ImportMethods,
    ReplicatingMethods,
    RevisitingMethods,
    BackupMethods,
    ObservingMethods,
    BrowsingMethods,
    LayerMethods,
    CuratingMethods,
    AgentMethods,
    SendingMethods,
    SettingUpMethods,
):
    """One folder of memories. Threads may share an instance, and processes may share the folder.

    `path` defaults to PALACELOG_PALACE, then to the `palace_path` setting. The folder is created
    by the first write. With `worker=True` the worker is started on demand, with False it is never
    used, and by default it is used if it runs. `notify` gets notices, which are otherwise logged.
    A confidential wing is readable only from `inside` its project, by default the current folder.
    """

    @cached_property
    def graph(self) -> "KnowledgeGraph":
        from palacelog.palace.graph import KnowledgeGraph

        return KnowledgeGraph._of(self)
