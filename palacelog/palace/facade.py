"""`Palace`, the public class. Each method checks its arguments and calls a service or a feature."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from msgspec.structs import replace

from palacelog.agent_files import load_agents
from palacelog.errors import (
    LedgerError,
    ModelError,
    NotFoundError,
    RemoteError,
    UsageError,
    by_keywords,
)
from palacelog.palace import lazy
from palacelog.palace.wiring import Components, Services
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
    FoundHistory,
    GraphStats,
    Health,
    Hits,
    ImportReport,
    LogEntry,
    Maintenance,
    MineReport,
    News,
    Plan,
    Problem,
    Progress,
    Proposal,
    Purged,
    Queue,
    Recovered,
    Remote,
    Restored,
    Room,
    Rule,
    Saved,
    Session,
    SplitReport,
    Status,
    Step,
    SummaryReport,
    Timeline,
    Transcript,
    Tunnel,
    Verification,
    Version,
    Watch,
    Why,
    unreported,
)
from palacelog.services.requests import (
    MAX_HITS,
    MIN_WHY_BUDGET,
    WHY_BUDGET,
    Filters,
    SearchRequest,
    Selection,
    Wings,
    checked_count,
    checked_minutes,
    checked_word,
    existing_path,
    listed,
    local_now,
)
from palacelog.services.worker_client import WorkerUnavailable
from palacelog.sources.git.head import branch_at
from palacelog.text.dates import When, parse_instant
from palacelog.text.names import GENERAL, checked_name, name_key

if TYPE_CHECKING:
    from palacelog.palace.graph import KnowledgeGraph

_Path = str | os.PathLike[str]

# A purge cannot be undone, and one or two characters would match nearly every drawer.
_MIN_MATCH_LENGTH = 3
_UUID = r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"


class Palace:
    """One folder of memories. Threads may share an instance, and processes may share the folder.

    `path` defaults to PALACELOG_PALACE, then to the `palace_path` setting. The folder is created
    by the first write. With `worker=True` the worker is started on demand, with False it is never
    used, and by default it is used if it runs. `notify` gets notices, which are otherwise logged.
    A confidential wing is readable only from `inside` its project, by default the current folder.
    """

    # ---- Opening and closing

    def __init__(
        self,
        path: _Path | None = None,
        *,
        worker: bool | None = None,
        notify: Callable[[str], None] | None = None,
        inside: _Path | None = None,
        _components: Components | None = None,  # The worker shares its own.
        _is_hook: bool = False,
    ) -> None:
        self._components = _components or Components(
            path, worker=worker, notify=notify, inside=inside, is_hook=_is_hook
        )
        self._config = self._components.config
        self.worker = self._components.worker

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._components.close()

    @property
    def path(self) -> Path:
        return self._config.layout.root

    @cached_property
    def graph(self) -> "KnowledgeGraph":
        from palacelog.palace.graph import KnowledgeGraph  # A search through the worker skips it.

        return KnowledgeGraph(_components=self._components)

    def own_wing(self) -> str:
        """The wing of the project that the caller is inside."""
        return self._components.own_wing()

    @property
    def _exists(self) -> bool:
        return self._components.exists()

    @property
    def _notes(self) -> "lazy.notes.NoteService":
        return self._components.notes

    @property
    def _services(self) -> Services:
        return self._components.services

    # ---- Mining and saving

    def mine(
        self,
        path: _Path,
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

        With `mode="git"` it files the commits of a repository.
        It returns when keywords are searchable, or with `wait` when vectors are too.
        `extract="general"` also files decisions, preferences and the like as quotes.
        """
        mine = lazy.mine.Mine.checked(path, mode, wing, room, extract)
        if dry_run:
            return mine.preview(self._config, progress)
        self._notes.record_embedder()
        if wait:
            self.worker.wake_up()
        report = mine.run(self._notes.ledger, self._config.settings, progress)
        report.notices += self._index(progress, wait=wait)
        report.notices += self._services.reads.notices_of_splits(report.wings)
        return report

    def save(
        self,
        text: str,
        wing: str | None = None,
        room: str | None = None,
        hall: str | None = None,
        *,
        replaces: str | None = None,
    ) -> Saved:
        """Keep a note word for word. It is durable when this returns.

        `replaces` is the id of a drawer that it supersedes, and beside which it is filed.
        """
        wing = self._components.wing_for_note() if wing is None else wing
        if replaces is None:
            saved = self._notes.save(text, wing, room, hall)
        else:
            saved = self._supersede.save(self._notes, replaces, None, text, (wing, room, hall))
        self.worker.wake_up()
        return saved

    # ---- Importing from other tools

    def import_mempalace(
        self,
        path: _Path,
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
        path: _Path,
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
        path: _Path,
        progress: Progress,
        *,
        dry_run: bool,
        wait: bool,
    ) -> ImportReport:
        with lazy.imports.opened_import(tool, path, self._config.layout) as importing:
            if dry_run:
                return importing.preview(self._config, progress)
            self._notes.record_embedder()
            if wait:
                self.worker.wake_up()
            report = importing.run(self._notes.ledger, progress)
        report.notices += self._index(progress, wait=wait)
        return report

    # ---- Search and listings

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
        session: str | None = None,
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
            wing, room, hall, since, before, known_at, now, type=type, file=file, session=session
        )
        if self._config.settings.confidential_wings:
            filters = replace(filters, inside=self.own_wing())
        query = query.encode(errors="replace").decode().replace("\0", " ")
        return self._search(
            SearchRequest(query=query, limit=limit, now=now, filters=filters, rerank=rerank)
        )

    def _search(self, request: SearchRequest) -> Hits:
        if not self._exists:
            return Hits(notices=[self._components.no_palace_message], weak=True)
        if connection := self.worker.connection():
            try:
                return connection.search(request)
            except WorkerUnavailable as error:
                self._config.notify(f"{error}; working without it.")
        self._notes.try_to_record_embedder()
        return self._services.search.search(request, is_resident=self._components.is_resident)

    def drawer(self, id: str) -> Drawer:
        """The drawer with this id or unique prefix, even one that has been replaced."""
        if not self._exists:
            raise NotFoundError(
                f"there is no drawer {id[:80]!r}. {self._components.no_palace_message}"
            )
        return self._services.reads.drawer(id)

    def drawers(
        self,
        wing: Wings = None,
        room: str | None = None,
        *,
        session: str | None = None,
        known_at: When | int | None = None,
    ) -> list[Drawer]:
        """Every live drawer, in the order of its source."""
        filters = Filters.checked(wing, room, known_at=known_at, session=session)
        return self._services.reads.drawers(filters) if self._exists else []

    def wings(self) -> dict[str, int]:
        """How many drawers each wing has."""
        return self._services.reads.counts("wing", Filters()) if self._exists else {}

    def rooms(self, wing: Wings = None) -> dict[str, int]:
        """How many drawers each room has."""
        filters = Filters.checked(wing)
        return self._services.reads.counts("room", filters) if self._exists else {}

    # ---- Sessions, timelines and capture

    def sessions(
        self,
        wing: Wings = None,
        limit: int = 10,
        *,
        since: When | None = None,
        before: When | None = None,
        offset: int = 0,
    ) -> list[Session]:
        """Summaries of conversations, the one that was last active first."""
        filters = Filters.checked(wing, since=since, before=before)
        checked_count(limit, "limit", most=MAX_HITS)
        checked_count(offset, "offset", least=0)
        return self._services.sessions.sessions(filters, limit, offset) if self._exists else []

    def session(self, id: str, *, limit: int | None = None, offset: int = 0) -> Transcript:
        """One session from start to end, or `limit` of its drawers.

        `id` is its id, a unique prefix of that, or the id of one of its drawers.
        """
        filters = Filters.checked(session=id)
        checked_count(offset, "offset", least=0)
        if limit is not None:
            checked_count(limit, "limit")
        self._components.require_palace()
        return self._services.sessions.session(filters, limit, offset)

    def recent(
        self,
        wing: Wings = None,
        limit: int = 20,
        *,
        room: str | None = None,
        type: str | list[str] | None = None,
        file: str | None = None,
        session: str | None = None,
        since: When | None = None,
        before: When | None = None,
        offset: int = 0,
        oldest_first: bool = False,
    ) -> list[Drawer]:
        """Drawers by time instead of by a query, the newest first."""
        filters = Filters.checked(
            wing, room, None, since, before, type=type, file=file, session=session
        )
        checked_count(limit, "limit", most=MAX_HITS)
        checked_count(offset, "offset", least=0)
        if not self._exists:
            return []
        return self._services.sessions.recent(filters, limit, offset, oldest_first=oldest_first)

    def timeline(
        self,
        anchor: str | None = None,
        *,
        query: str | None = None,
        wing: Wings = None,
        session: str | None = None,
        before: int = 3,
        after: int = 3,
    ) -> Timeline:
        """What came before and after the drawer with this id, or the best hit, in its wing.

        `session` keeps it to that session. A session's id alone, as any of the three, gives one
        drawer for each of its turns.
        """
        given = [text for text in (anchor, query) if text is not None]
        if len(given) > 1 or not (given or session):
            raise UsageError("give either a drawer's id or a query, or a session")
        for depth in (before, after):
            checked_count(depth, "depth", least=0, most=MAX_HITS)
        filters, word = Filters.checked(wing, session=session), "".join(given).strip()
        if query is None:
            self._components.require_palace()
        if not given:
            return self._services.sessions.outline(filters)
        may_be_id = word and word.isprintable() and not session and self._exists
        if may_be_id and (anchor or " " not in word) and self._services.sessions.is_session(word):
            return self._services.sessions.outline(replace(filters, session=word))
        hits = [] if query is None else self.search(query, 1, wing, session=session)
        if re.fullmatch(_UUID, word) and not any(word in hit.text for hit in hits):
            raise NotFoundError(f"there is no session {word}")
        if query is not None and not hits:
            return Timeline(anchor=None, drawers=[])
        (found,) = self._services.reads.by_ids([hits[0].id if hits else word])
        if found.cites:  # A quote stands for the drawer that it was taken from.
            found = self.drawer(found.cites)
        return self._services.sessions.timeline(found, before, after, filters.session)

    def why(
        self,
        target: _Path,
        wing: Wings = None,
        *,
        budget: int = WHY_BUDGET,
        folder: _Path | None = None,
    ) -> Why:
        """The commits behind a commit's name, a path or `PATH:LINE`, and what led to them.

        Paths and names such as `HEAD~2` are read from `folder`, by default the one that the caller
        is inside. It opens no confidential wing.
        """
        text, filters = checked_word(os.fspath(target), "commit or path"), Filters.checked(wing)
        checked_count(budget, "budget", least=MIN_WHY_BUDGET)
        start = self._components.project if folder is None else existing_path(folder)
        self._components.require_palace()
        service = lazy.why.WhyService(self._services.runtime, self._services.reads)
        return service.why(text, start, filters, budget)

    def start_up(
        self, wing: str | None = None, *, session: str | None = None, branch: str | None = None
    ) -> Context:
        """What a session that starts in a wing is told, or with `session` one that goes on.

        `branch` is by default the one that the caller's folder has checked out, if that is in the
        wing, and else that of the latest session.

        Without `wing`, a submodule that has no history yet is told that of the nearest repository
        around it which has one.
        """
        around = self._components.wings_around() if wing is None else []
        wing = self.own_wing() if wing is None else checked_name(wing, "wing")
        if self._components.is_excluded() and name_key(wing) == name_key(self.own_wing()):
            self._config.notify("This project is in exclude_projects, so it is told nothing.")
            return _empty_context()
        if not self._exists:
            return _empty_context()
        if around:
            wing = self._services.reads.first_with_drawers([wing, *around]) or wing
        project, folder = self._components.project, None
        if branch is None and project and name_key(wing) == name_key(self.own_wing()):
            branch = branch_at(folder := str(project))
        return self._services.sessions.briefing(wing, session, branch, folder)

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
            self.worker.wake_up()
        return done

    def histories(
        self, hosts: Iterable[str] | None = None, *, progress: Progress = unreported
    ) -> list[FoundHistory]:
        """What these hosts, or all that are known, have left in their usual places."""
        ledger = self._notes.ledger if self._config.layout.has_ledger() else None
        sites = lazy.sites.Sites(ledger, self._config.settings)
        return lazy.backfill.survey(lazy.backfill.histories_of(hosts), sites, progress)

    def backfill(
        self,
        files: Iterable[_Path] | None = None,
        *,
        hosts: Iterable[str] | None = None,
        progress: Progress = unreported,
    ) -> MineReport:
        """Mine assistants' past transcripts, leaving out excluded projects and pauses.

        Without `files` it takes all that `histories` finds, and the commits of its projects.
        It returns when keywords are searchable.
        """
        if files is not None and hosts is not None:
            raise UsageError("give files or hosts, not both")
        chosen = lazy.backfill.histories_of(hosts)
        self._notes.record_embedder()
        self.worker.wake_up()
        backfill = lazy.backfill.Backfill(self._notes.ledger, self._config.settings)
        if files is None:
            report = backfill.of_hosts(chosen, progress)
        else:
            report = backfill.of_files([Path(file) for file in files], progress)
        self._index(progress, wait=False)
        return report

    def pause(self) -> None:
        """Stop capturing on this machine. What is said meanwhile is never picked up later."""
        lazy.paused_turns.pause(self._config.layout, lambda: self._notes.ledger)

    def resume(self) -> None:
        lazy.paused_turns.resume(self._notes.ledger)

    @property
    def _sweep(self) -> "lazy.transcripts.Sweep":
        return lazy.transcripts.Sweep(self._notes.ledger, self._config.settings)

    # ---- Context layers: identity (L0), key facts (L1), one wing or room (L2)

    def identity(self) -> str | None:
        return self._services.browse.identity() if self._exists else None

    def set_identity(self, text: str | None) -> None:
        """Say who the assistant is. None or a blank text removes that."""
        self._notes.set_identity((text or "").strip())

    def wake_up(
        self,
        wing: Wings = None,
        budget: int = 170,
        *,
        aaak: bool = False,
        known_at: When | int | None = None,
        now: datetime | None = None,
        here: bool = False,
    ) -> Context:
        """The identity, then pins, rules, current triples and decisions, within a budget.

        With `here` and no wing, it is that of the caller's project, if that has any memories.
        """
        if here and not wing and self._exists:
            places = [self.own_wing(), *self._components.wings_around()]
            wing = self._services.reads.first_with_drawers(
                [name for name in places if name != GENERAL]
            )
        filters, budget = Filters.checked(wing, known_at=known_at), checked_count(budget, "budget")
        if not self._exists:
            return _empty_context()
        return self._services.browse.wake_up(
            filters, budget, parse_instant(now or local_now()), aaak=aaak
        )

    def rules(self, wing: Wings = None, *, all: bool = False, here: bool = False) -> list[Rule]:
        """What a new session should know, best first: the wing's rules and those of every project.

        `all` adds the candidates, and what was proposed, rejected or replaced. With `here`, no
        wing means the caller's project, if the palace knows it.
        """
        filters = Filters.checked(wing)
        if not self._exists:
            return []
        if here and not filters.wing:
            own = [self.own_wing(), *self._components.wings_around()]
            filters = Filters.checked(self._services.reads.first_with_drawers(own))
        return self._services.rules.listed(filters, everything=all)

    def add_rule(self, text: str, wing: str | None = None, *, replaces: str | None = None) -> Rule:
        """Declare a rule, which is kept as a note. Without a wing it holds in every project.

        `replaces` is the id of a rule that it ends, and whose wing it takes unless one is given.
        """
        if replaces is None:
            wing = self._components.wing_for_note() if wing is None else wing
            rule = self._services.rules.add(self._notes, text, wing)
        else:
            self._components.require_palace()
            rule = self._services.rules.replace(self._notes, self._supersede, replaces, text, wing)
        self.worker.wake_up()
        return rule

    def confirm_rule(self, id: str) -> Rule:
        """Make a rule stand, whatever is inferred about it. A unique prefix of its id will do."""
        self._components.require_palace()
        return self._services.rules.judge(id, "confirmed")

    def reject_rule(self, id: str) -> Rule:
        """Keep a rule from being told, however often it is said again."""
        self._components.require_palace()
        return self._services.rules.judge(id, "rejected")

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
        return self._services.browse.recall(filters, budget) if self._exists else _empty_context()

    def compress(self, wing: Wings = None, room: str | None = None, limit: int = 50) -> Compressed:
        """The key sentences of a wing or a room in AAAK, a lossy shorthand. Nothing is stored."""
        filters, limit = Filters.checked(wing, room), checked_count(limit, "limit", most=1000)
        self._components.require_palace()
        return self._services.browse.compress(filters, limit)

    # ---- Rooms, closets and tunnels

    def tree(self, wing: Wings = None) -> list[Room]:
        """Every room of every wing, with its drawers counted by hall."""
        filters = Filters.checked(wing)
        return self._services.browse.tree(filters) if self._exists else []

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
        self._components.require_palace()
        return self._services.browse.closet(Filters.checked(wing, room), source, session)

    def tunnels(self, wing: Wings = None) -> list[Tunnel]:
        """The tunnels that reach all of the wings given."""
        filters = Filters.checked(wing)
        return self._services.browse.tunnels(filters) if self._exists else []

    def traverse(self, room: str, max_hops: int = 2) -> list[Step]:
        """The rooms that can be reached from one, the nearest first."""
        checked_count(max_hops, "number of hops", least=0)
        self._components.require_palace()
        return self._services.browse.room_graph().traverse(room, max_hops)

    def graph_stats(self) -> GraphStats:
        """Counts of the rooms and the tunnels between them."""
        if self._exists:
            return self._services.browse.room_graph().stats()
        return GraphStats(
            total_rooms=0, tunnel_rooms=0, total_edges=0, rooms_per_wing={}, top_tunnels=[]
        )

    # ---- Agents and their diaries

    def agents(self) -> list[Agent]:
        """Those that a file in the settings folder describes, and those that keep a diary."""
        by_key = {name_key(agent.name): agent for agent in self._described_agents()}
        described = list(by_key.values())
        found = self._services.browse.agents(described) if self._exists else described
        return sorted(found, key=lambda agent: name_key(agent.name))

    def write_diary(
        self, agent: str, entry: str, topic: str | None = None, wing: str | None = None
    ) -> Saved:
        """Add an entry, which is one drawer however long it is. Its topic is its room."""
        agent = checked_name(agent, "agent")
        wings = {name_key(known.name): known.wing for known in self._described_agents()}
        wing = wing or self._components.wing_for_note() or wings.get(name_key(agent), agent)
        saved = self._notes.write_diary(agent, entry, wing, topic or "diary")
        self.worker.wake_up()
        return saved

    def read_diary(self, agent: str, last: int = 10, wing: Wings = None) -> list[Drawer]:
        """An agent's last entries, the newest first, in any wing unless one is named."""
        agent, last = checked_name(agent, "agent"), checked_count(last, "number of entries")
        filters = Filters.checked(wing)
        return self._services.browse.diary(agent, last, filters) if self._exists else []

    def _described_agents(self) -> list[Agent]:
        files, problems = load_agents()
        for problem in problems:
            self._config.notify(problem)
        return [
            Agent(
                name=file.name,
                wing=file.wing or file.name,
                description=file.description or None,
                entries=0,
                last_entry=None,
            )
            for file in files
        ]

    # ---- Editing, moving and forgetting

    def rename_wing(self, old: str, new: str) -> None:
        """From now on the old name leads to the new one, in later mines and searches too."""
        self._edits.rename_wing(old, checked_name(new, "wing"))

    def merge_wings(self, wings: str | Iterable[str], into: str) -> None:
        self._edits.merge_wings(listed(wings), into)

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
        return self._edits.move(listed(ids), next(iter(to.wing), None), to.room, to.hall)

    def pin(self, ids: str | Iterable[str]) -> list[Drawer]:
        """Put drawers first in every wake-up."""
        return self._edits.pin(listed(ids))

    def unpin(self, ids: str | Iterable[str]) -> list[Drawer]:
        return self._edits.unpin(listed(ids))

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
        return self._edits.forget(selection, apply=not dry_run)

    def edit(self, id: str, text: str, *, was: str | None = None) -> Drawer:
        """Give a drawer another text. It keeps its id, and `history` keeps every version.

        With `was`, the text that the edit began from, it refuses to overwrite any other.
        """
        checked_count(len(text), "text's length")
        drawer = self._edits.edit(id, text, was)
        self.worker.wake_up()
        return drawer

    def supersede(
        self,
        old: str,
        new: str | None = None,
        *,
        text: str | None = None,
        statement: str | None = None,
        remove: bool = False,
    ) -> Drawer:
        """Mark a drawer as replaced by the drawer `new`, or by a new note, and return it.

        `statement` is some words of the one sentence to replace. `remove` says instead that the
        drawer still holds, whether its replacement was declared or inferred.
        """
        if (new is not None) + (text is not None) + remove != 1:
            raise UsageError("give one of the new drawer's id, a new text, or `remove`")
        if remove and statement is not None:
            raise UsageError("`remove` is for the whole drawer, and takes no statement")
        if new is not None:
            drawer = self._supersede.supersede(old, new, statement)
        elif text is not None:
            place = self._components.wing_for_note(), None, None
            if self._supersede.save(self._notes, old, statement, text, place).id is None:
                raise UsageError("all of the new text is private or purged, so nothing is replaced")
            drawer = self.drawer(old)
        else:
            drawer = self._supersede.reinstate(old)
        self.worker.wake_up()
        return drawer

    @property
    def _supersede(self) -> "lazy.supersede.SupersedeService":
        self._components.require_palace()
        return self._services.supersede

    def archive(self, wing: str) -> None:
        """Leave a wing out of searches and wake-ups that do not name it."""
        self._edits.archive(wing, is_archived=True)

    def unarchive(self, wing: str) -> None:
        self._edits.archive(wing, is_archived=False)

    def add_tunnel(
        self, wing: str, room: str, other_wing: str, other_room: str, label: str | None = None
    ) -> str:
        """Link two rooms, and return the tunnel's id."""
        ends = Filters.checked(wing, room), Filters.checked(other_wing, other_room)
        return self._edits.add_tunnel(*ends, label)

    def remove_tunnel(self, id: str) -> None:
        self._edits.remove_tunnel(id)

    @property
    def _edits(self) -> "lazy.edits.EditService":
        self._components.require_palace()
        return self._services.edits

    # ---- Undo, history, sync and purge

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
        self._components.require_palace()
        done = self._services.history.undo(operation, spare, apply=not dry_run, plan=plan)
        self.worker.wake_up()
        return done

    def history(self, id: str) -> list[Version]:
        """Every version of a drawer, the earliest first."""
        self._components.require_palace()
        return self._services.history.history(id)

    def diff(
        self, first: When | int, last: When | int | None = None, wing: Wings = None
    ) -> Changes:
        """What the palace learned and dropped between two times or event numbers."""
        start, end = (Filters.checked(known_at=when).known_at for when in (first, last))
        self._components.require_palace()
        return self._services.history.diff(Filters.checked(wing), start or 0, end)

    def sync(
        self,
        path: _Path | None = None,
        wing: Wings = None,
        *,
        apply: bool = False,
        force: bool = False,
        plan: str | None = None,
        progress: Progress = unreported,
    ) -> Plan:
        """Compare mined project files with the disk. Without `apply` it is a preview."""
        self._components.require_palace()
        within = None if path is None else _real_path(path)
        done = self._sync.sync(
            within, Filters.checked(wing).wing, progress, apply=apply, force=force, plan=plan
        )
        if done.operation:
            self.worker.wake_up()
        return done

    def relocate(self, old: _Path, new: _Path) -> None:
        """Point a project, named by its old root or its wing, at its new place."""
        if not (place := existing_path(new)).is_dir():
            raise UsageError(f"{new} is not a folder")
        self._components.require_palace()
        self._sync.relocate(os.fspath(old), place)

    def bind(self, wing: str, folder: _Path = ".") -> Path:
        """Give the project around a folder a wing, even a confidential one. Returns its root."""
        if not (place := existing_path(folder)).is_dir():
            raise UsageError(f"{folder} is not a folder")
        wing = checked_name(wing, "wing")
        self._notes.record_embedder()
        root = self._sync.bind(wing, _real_path(place))
        self._components.forget_own_wing()
        return root

    def watches(self) -> list[Watch]:
        return self._sync.shown(self._watches.watches()) if self._exists else []

    def watch(
        self,
        path: _Path,
        mode: str = "projects",
        wing: str | None = None,
        *,
        minutes: float = 10,
    ) -> None:
        """Have the worker mine a folder every so often. It then stays instead of stopping."""
        checked_minutes(minutes)
        self._watches.watch(path, mode, wing, minutes)
        self.worker.wake_up()

    def unwatch(self, path: _Path) -> None:
        self._components.require_palace()
        self._watches.unwatch(_real_path(path))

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
        if [selection != Selection(), match is not None, rescan].count(True) != 1:
            raise UsageError(
                "give ids, a source, a session or a wing; or else a match; or else rescan"
            )
        if match is not None and len(match.strip()) < _MIN_MATCH_LENGTH:
            raise UsageError(f"the text to match needs {_MIN_MATCH_LENGTH} characters or more")
        self._components.require_palace()
        if not dry_run:  # Or a checkpoint that is due would bring in another copy afterwards.
            self.process_queue()
        try:
            done = self._services.purges.purge(selection, match, rescan=rescan, apply=not dry_run)
        except NotFoundError:  # As when a purge that stopped halfway is run again.
            if not dry_run:
                self._finish_pending_purge()
            raise
        if not dry_run:
            done.notices[:0] = self._finish_purge(progress)
            self.worker.wake_up()
        return done

    @property
    def _sync(self) -> "lazy.sync.SyncService":
        return lazy.sync.SyncService(self._services.runtime, self._services.reads)

    @property
    def _watches(self) -> "lazy.sync.WatchService":
        return lazy.sync.WatchService(self._notes, self._config.settings)

    # ---- Indexes, status and verification

    def wait(self, *, progress: Progress = unreported) -> None:
        """Return when every projection has taken in what the ledger holds now."""
        if not self._exists:
            return None
        self._components.record_current_project()
        if connection := self.worker.connection():
            try:
                return connection.wait(progress, self._config.notify)
            except WorkerUnavailable as error:
                self._config.notify(f"{error}; working without it.")
        self._notes.record_embedder()
        return self._services.indexes.wait(progress)

    def _index(self, progress: Progress, *, wait: bool) -> list[str]:
        """Make what was just filed searchable, with `wait` by vectors too. Returns notices."""
        self._services.runtime.views.catch_up(progress=progress)
        if not wait:
            self._components.record_current_project()
            self.worker.wake_up()
            return []
        try:
            self.wait(progress=progress)
        except (ModelError, RemoteError) as error:
            return [by_keywords(error)]
        return []

    def status(self) -> Status:
        model = self._config.model.name
        empty = Status(palace=str(self.path), events=0, drawers=0, wings={}, lag={}, embedder=model)
        found = self._services.reads.status() if self._exists else empty
        return replace(found, problems=self.problems())

    def problems(self) -> list[Problem]:
        """What breaks or endangers memory, by `doctor`'s checks. It changes no memory."""
        return lazy.checks.problems(self.path, self._components.project)

    def log(
        self,
        limit: int | None = 20,
        *,
        action: str | None = None,
        since: When | None = None,
        before: When | None = None,
        before_event: int | None = None,
        effects: bool = False,
    ) -> list[LogEntry]:
        """The operations that wrote the ledger, the latest first. None lists them all.

        For the next page, `before_event` is the `last_event` of the last entry. With `effects`,
        each entry counts what it did to the drawers of every wing.
        """
        if limit is not None:
            checked_count(limit, "limit")
        if before_event is not None:
            checked_count(before_event, "event", most=2**63 - 1)
        if not self._exists:
            return []
        filters = Filters.checked(since=since, before=before)
        entries = self._notes.log(limit, action, filters, before_event)
        return self._services.history.with_effects(entries) if effects else entries

    def rebuild(self, name: str | None = None, *, progress: Progress = unreported) -> None:
        """Replay the ledger into one projection, or all. The SQL ones are rebuilt together."""
        self._components.require_palace()
        self._notes.record_embedder()
        self._services.indexes.rebuild(name, progress)

    def verify(self, *, progress: Progress = unreported) -> Verification:
        """Check the ledger's hash chain, and every projection against a replay."""
        self._components.require_palace()
        if problems := self._notes.ledger_problems():
            return Verification(ok=False, digest=None, events=None, problems=problems)
        return self._services.indexes.verify(progress)

    # ---- News and health

    def news(self, after: int | None = None, wing: Wings = None, limit: int = 50) -> News:
        """What was said, done and saved after an event, or without one the newest drawers."""
        filters = Filters.checked(wing, known_at=after)
        checked_count(limit, "limit", most=MAX_HITS)
        if not self._exists:
            return News(event=0, drawers=[], retired=[], whole=True)
        return self._services.reads.news(filters.wing, after, limit)

    def health(self) -> Health:
        """Lag, the last capture and backup, recent faults, and the activity of 30 days."""
        self._components.require_palace()
        last_backup = lazy.backups.last_automatic(self._config.layout)
        return lazy.indexes.health(self._notes.ledger, self.status(), self.queue(), last_backup)

    # ---- Backup, restore, maintenance and export

    def backup(self, path: _Path, *, vectors: bool = False, force: bool = False) -> Backup:
        """Write the ledger and the settings to one file, and verify it by reading it back."""
        self._require_ledger()
        ledger = self._notes.ledger
        return lazy.backups.back_up(self._config, ledger, path, vectors=vectors, force=force)

    def backup_if_due(self) -> Path | None:
        """Back up into backups/ if `backup_hours` have passed and the ledger has changed."""
        if not self._config.settings.backup_hours or not self._exists:
            return None
        return lazy.backups.back_up_if_due(self._config, self._notes.ledger)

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
        moment, backup = Filters.checked(known_at=until).known_at, existing_path(path)
        return lazy.restore.restore(self._config, backup, moment, progress, dry_run=dry_run)

    def recover(
        self, into: _Path, *, backup: _Path | None = None, progress: Progress = unreported
    ) -> Recovered:
        """Build a new palace from a backup and from what can be read of this one's ledger.

        `backup` defaults to the newest good one in backups/.
        """
        given = None if backup is None else existing_path(backup)
        self.close()  # Recovery reads the ledger's bytes, which would drop our locks on the file.
        return lazy.restore.recover(self._config, into, given, progress)

    def maintain(self, *, vacuum: bool = False) -> Maintenance:
        """Verify the ledger, empty its write-ahead log and optimise the keyword index."""
        self._require_ledger()
        self._finish_pending_purge()
        return lazy.maintenance.maintain(self._services.runtime, vacuum=vacuum)

    def maintain_if_due(self) -> Maintenance | None:
        """`maintain`, at most once a day. Raises LedgerError when the ledger is damaged."""
        layout = self._config.layout
        if not (self._exists and lazy.maintenance.is_due(layout)):
            return None
        done = self.maintain()
        if done.problems:
            raise LedgerError(
                f"{layout.ledger} is damaged ({done.problems[0]}); {lazy.database.RECOVER}"
            )
        return done

    def export(
        self, path: _Path, *, format: Literal["events", "markdown"] = "events", force: bool = False
    ) -> Exported:
        """Write every event to a JSON Lines file, or the live drawers to a folder of Markdown."""
        if format not in ("events", "markdown"):
            raise UsageError(f"there is no format {format!r}; there are events and markdown")
        self._require_ledger()
        if format == "events":
            return lazy.export.export_events(self._config, self._notes.ledger, path, force=force)
        return lazy.export.export_markdown(self._config.layout, self.drawers(), path)

    def import_events(self, path: _Path) -> EventsImported:
        """Add the events of an export that this palace lacks. A file with a flaw adds none."""
        head = self._notes.ledger.head() if self._exists else 0
        imported = lazy.export.import_events(self._config.layout, existing_path(path))
        if head:
            self._services.purges.erase_imported_copies(head)
        self._finish_pending_purge()
        return imported

    def _require_ledger(self) -> None:
        lazy.database.refuse_if_lost(self._config.layout)
        self._components.require_palace()

    def _finish_purge(self, progress: Progress) -> list[str]:
        services = self._services
        return lazy.maintenance.finish_purge(services.runtime, services.purges, progress)

    def _finish_pending_purge(self) -> None:
        """Complete a purge that was interrupted, or that came from another copy of the palace."""
        for notice in self._finish_purge(unreported):
            self._config.notify(notice)

    # ---- Replication

    def replicate(
        self,
        remote: _Path,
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
            real = self._services.runtime if self._exists else None
            gate = lazy.gate_out.gate_for(self._config.settings, self.own_wing)
            return self._remotes.preview(asked, real, gate, progress)
        runtime, purges = self._services.runtime, self._services.purges
        try:
            done = self._remotes.apply(
                asked,
                runtime,
                purges,
                progress,
                plan=plan,
                may_start=not self._components.is_resident,
            )
        finally:
            notices = self._finish_purge(progress)
        done.notices.extend(notices + self._index(progress, wait=False))
        return done

    def add_remote(
        self,
        name: str,
        location: _Path,
        wing: Wings = None,
        *,
        all_wings: bool = False,
        minutes: float = 5,
    ) -> Remote:
        """Have this machine's worker replicate every so often. A password is not kept."""
        checked_minutes(minutes)
        asked = self._remotes.asked(location, Filters.checked(wing).wing, all_wings=all_wings)
        added = self._remotes.add(self._notes.ledger, name, asked, minutes)
        self.worker.wake_up()
        return added

    def remove_remote(self, name: str) -> None:
        """Stop replicating on a schedule. Nothing is deleted, here or there."""
        self._remotes.remove(name)

    def remotes(self) -> list[Remote]:
        """The saved ones, as they stood at their last exchanges."""
        return self._remotes.saved(self._notes.ledger) if self._exists else []

    @property
    def _remotes(self) -> "lazy.remotes.Remotes":
        return lazy.remotes.Remotes(self._config)

    # ---- Summaries and feeds, which leave the machine only if the user sets them up

    def handoff(
        self,
        topic: str,
        *,
        decisions: str | Sequence[str] = (),
        quotes: str | Sequence[str] = (),
        changes: str | Sequence[str] = (),
        open_steps: str | Sequence[str] = (),
        session: str | None = None,
    ) -> Saved:
        """Keep an assistant's own account of its session, marked as model-written.

        Without `session` it belongs to the one at work in the caller's folder, if there is one.
        """
        given = {"decisions": decisions, "quotes": quotes, "changes": changes}
        given["open_steps"] = open_steps
        lists = {name: [each] if isinstance(each, str) else each for name, each in given.items()}
        folder, services = self._components.project, self._services
        service = lazy.handoff.HandoffService(services.runtime, services.reads, self._notes)
        saved = service.save(topic, lists, session, str(folder) if folder else None)
        self.worker.wake_up()
        return saved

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
        ids = listed(sessions)
        if again and not ids:
            raise UsageError("name the sessions to summarise again")
        if limit is not None:
            checked_count(limit, "limit")
        wings = Filters.checked(wing).wing
        self._components.require_palace()
        if wings:
            self._services.reads.counts("wing", Filters(wing=wings))  # Refuses an unknown one.
        wanted = lazy.summaries.SummaryRequest(ids, wings, limit, again)
        report = lazy.summaries.Summarizer(self._services.runtime).summarize(
            wanted, dry_run=dry_run
        )
        if report.written:
            self.worker.wake_up()
        return report

    def feeds(self) -> list[FeedStatus]:
        """How each feed stands. One that is new begins with this call."""
        if self._exists:
            return self._feeding.statuses()
        return [lazy.feeds.status(feed, None) for feed in self._config.settings.feeds]

    def post_feeds(self, *names: str) -> list[FeedStatus]:
        """Post what is due to these feeds, or to all, at the pace that each service allows."""
        self._components.require_palace()
        return self._feeding.statuses(names, post=True)

    def test_feed(self, name: str) -> None:
        """Post one line that holds no memory."""
        self._feeding.test(name)

    @property
    def _feeding(self) -> "lazy.feeds.FeedPoster":
        return lazy.feeds.FeedPoster(self._services.runtime)

    # ---- Setting up wings, and splitting transcripts

    def propose_wings(self, folder: _Path) -> list[Proposal]:
        """The projects and people in a folder that wing_config.json lacks. It changes nothing."""
        path = existing_path(folder)
        if not path.is_dir():
            raise UsageError(f"{folder} is not a folder")
        return lazy.proposals.propose(
            path, self._notes.ledger if self._exists else None, self._config
        )

    def add_wings(self, wings: Sequence[Proposal]) -> list[Proposal]:
        """Add to wing_config.json the wings that it lacks, and return those."""
        return lazy.wing_config.add_wings(wings)

    def split(
        self,
        path: _Path,
        output_dir: _Path | None = None,
        *,
        dry_run: bool = False,
    ) -> SplitReport:
        """Write one file for each conversation in a file of several, or in a folder's files.

        The pieces go beside their original, or into `output_dir`. No file is ever replaced.
        """
        output = None if output_dir is None else Path(os.path.expanduser(output_dir)).absolute()  # noqa: PTH111
        if output and os.path.lexists(output) and not output.is_dir():
            raise UsageError(f"{output_dir} is not a folder")
        allowlist = self._config.settings.privacy_allowlist
        return lazy.split.split(existing_path(path), output, allowlist, dry_run=dry_run)


def _empty_context() -> Context:
    return Context(text="", tokens=0, ids=[], omitted=0)


def _real_path(path: _Path) -> Path:
    return Path(os.path.realpath(Path(path).expanduser()))
