"""Sessions, timelines, and the briefing that a session starts with."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from itertools import groupby, starmap
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import replace
from sqlalchemy import Connection

from palacelog.briefing_cache import Prepared, StartUpCache
from palacelog.errors import NotFoundError, UsageError
from palacelog.ledger.events import ConversationMined, HookHeard, MessageMined, place_of_turn
from palacelog.projections.drawers import conversations
from palacelog.projections.drawers import history as session_queries
from palacelog.projections.drawers.conversations import Turn
from palacelog.projections.drawers.model import FIRST_ASIDE_PART
from palacelog.projections.drawers.queries import by_rows
from palacelog.projections.graph.queries import key_triples
from palacelog.projections.runner import checkpoint
from palacelog.projections.scope import Scope
from palacelog.projections.ties import commits_of_session
from palacelog.recall.briefing import compose_briefing
from palacelog.recall.layers import DEFAULT_BUDGET
from palacelog.recall.sessions import summary
from palacelog.results import Context, Drawer, Session, Timeline, Transcript
from palacelog.services.access import ReadService
from palacelog.services.browse import declared_context
from palacelog.services.gate_out import refuse_hidden, visible_scope, wings_of
from palacelog.services.hints import prepare_hints
from palacelog.services.requests import Filters, local_now
from palacelog.services.runtime import Runtime
from palacelog.sources.git.head import branch_at
from palacelog.text.authorship import RETELLINGS
from palacelog.text.chunks import cut
from palacelog.text.dates import parse_instant, parse_when
from palacelog.text.labels import counted
from palacelog.text.names import GENERAL, name_key
from palacelog.text.transcripts import resume_command

# Of wings whose briefings are kept ready. A judgement: more projects than a person has under way,
# and few enough to recompute in the background.
_MAX_PREPARED_WINGS = 30
_MAX_PREPARED_BRANCHES = 3  # Of each. All of them are made again when their wing changes.
# Events that change a context only through the drawers of their own wing.
_WING_LOCAL_EVENTS = {
    "hook.heard",
    "tool.used",
    "session.seen",
    "message.mined",
    "conversation.mined",
}
_DAY_SECONDS = 86_400
_START_OF_AN_ID = re.compile(r"(?=.*\d)\S{8,}|[0-9a-fA-F]{8,}")


class _Asked(NamedTuple):
    wing: str
    branch: str | None
    folder: str | None


class SessionService:
    def __init__(self, runtime: Runtime, reads: ReadService) -> None:
        self._runtime = runtime
        self._reads = reads
        self._settings = runtime.config.settings

    def sessions(self, filters: Filters, limit: int, offset: int = 0) -> list[Session]:
        def read(views: Connection) -> list[Session]:
            scope = self._reads.scope(views, filters)
            ids = session_queries.latest_sessions(views, scope, offset + limit)[offset:]
            return list(filter(None, (summary(views, scope, id) for id in ids)))

        return self._runtime.read(read)

    def recent(
        self, filters: Filters, limit: int, offset: int, *, oldest_first: bool
    ) -> list[Drawer]:
        return self._runtime.read(
            lambda views: session_queries.in_order(
                views,
                self._reads.scope(views, filters),
                limit,
                offset,
                newest_first=not oldest_first,
            )
        )

    def session(self, filters: Filters, limit: int | None, offset: int) -> Transcript:
        def read(views: Connection) -> Transcript:
            scope = self._reads.scope(views, filters)
            id, visible = scope.session or "", scope.unfiltered()
            turns = conversations.turns_of_session(views, visible, id)
            rows = [row for turn in turns for row in turn.rows]
            if not rows or not (about := summary(views, visible, id)):
                raise NotFoundError(f"nothing is left of what was said in session {id}")
            if offset >= len(rows):
                size = counted(len(rows), "drawer")
                raise UsageError(f"the offset is {offset:,}, and the session has {size}")
            end = len(rows) if limit is None else offset + limit
            host, folder = self._host_and_folder(views, visible, turns)
            drawers = session_queries.load_drawers(views, rows[offset:end], visible)
            return Transcript(
                session=id,
                wing=about.wing,
                title=about.title or about.request or None,
                title_model_written=about.title_model_written,
                host=host,
                started=about.started,
                last=about.last,
                branches=conversations.branches_of_session(views, visible, id),
                commits=commits_of_session(views, visible, id),
                resume=resume_command(host, id, folder),
                total=len(rows),
                offset=offset,
                next_offset=end if end < len(rows) else None,
                drawers=drawers,
                gaps=self._gaps(views, drawers),
            )

        return self._runtime.read(read)

    def _gaps(self, views: Connection, drawers: Sequence[Drawer]) -> dict[str, str]:
        """The white space at which messages were cut into drawers. Only their events have it."""
        texts = {drawer.id: drawer.text for drawer in drawers if drawer.kind == "exchange"}
        spans = session_queries.spans_with_any(views, id=texts)
        inner = [span for span in spans if span.retired is None and span.part % FIRST_ASIDE_PART]
        gaps, turn_of = {}, attrgetter("bundle")
        for bundle, own in groupby(sorted(inner, key=turn_of), turn_of):
            events = self._runtime.ledger.numbered(session_queries.events_in(views, bundle))
            messages = [
                (payload, cut(payload.text))
                for _, _, payload in events.values()
                if isinstance(payload, MessageMined | HookHeard)
            ]
            for span in own:
                part = span.part % FIRST_ASIDE_PART
                for message, pieces in messages:
                    if message.position == span.position and part < len(pieces):
                        before, piece = pieces[part - 1 : part + 1]
                        first_line = message.text[piece.start : piece.end].partition("\n")[0]
                        if first_line in texts[span.id]:  # A question shares its reply's position.
                            gaps[span.id] = message.text[before.end : piece.start]
        return gaps

    def _host_and_folder(
        self, views: Connection, scope: Scope, turns: Sequence[Turn]
    ) -> tuple[str | None, str | None]:
        """Those of the first turn that the reader sees. An import has neither."""
        ledger = self._runtime.ledger
        first = next((turn for turn in turns if turn.bundle.startswith("turn:")), None)
        if first is None:
            return None, None
        events = ledger.numbered(session_queries.events_in(views, first.bundle))
        if place := place_of_turn(list(events.values())):
            return place.format, None if scope.hides(place.wing) else place.folder
        if chat := ledger.live(ConversationMined, first.conversation):
            return chat.format, None if scope.hides(chat.wing) else chat.cwd
        return None, None

    def is_session(self, word: str) -> bool:
        """Whether a word is a session's id, or a start of one that is no ordinary word."""
        found = self._runtime.read(
            lambda views: conversations.sessions_beginning(views, self._reads.gate(views), word)
        )
        return found == [word] or bool(found and _START_OF_AN_ID.fullmatch(word))

    def outline(self, filters: Filters) -> Timeline:
        """One drawer for each turn of a session: its observation, or else how it begins."""

        def read(views: Connection) -> list[Drawer]:
            scope = self._reads.scope(views, filters)
            turns = conversations.turns_of_session(views, scope, scope.session or "")
            ends = by_rows(views, [turn.rows[end] for turn in turns for end in (0, -1)], scope)
            pairs = ((ends[turn.rows[0]], ends[turn.rows[-1]]) for turn in turns)
            chosen = (last if last.kind == "observation" else first for first, last in pairs)
            return [drawer for drawer in chosen if drawer.label not in RETELLINGS]

        return Timeline(anchor=None, drawers=self._runtime.read(read))

    def timeline(self, anchor: Drawer, before: int, after: int, session: str | None) -> Timeline:
        def read(views: Connection) -> Timeline:
            scope = self._reads.scope(views, Filters(session=session))
            if session is None:
                scope = scope._replace(wings=(name_key(anchor.wing),))
            elif anchor.session != scope.session:
                raise UsageError(f"drawer {anchor.short_id} is not in session {scope.session}")
            if anchor.kind == "file":
                scope = scope._replace(source=anchor.source)
            else:  # Among observations, the exchanges that they sum up would only repeat them.
                said = "observation" if anchor.kind in ("observation", "commit") else "exchange"
                commits = ("commit",) if anchor.kind == "commit" else ()
                scope = scope._replace(kinds=(said, "note", "diary", *commits))
            drawers = session_queries.around(views, scope, anchor, before, after)
            return Timeline(anchor=anchor.id, drawers=drawers, gaps=self._gaps(views, drawers))

        return self._runtime.read(read)

    def briefing(
        self, wing: str, session: str | None, branch: str | None, folder: str | None = None
    ) -> Context:
        def read(views: Connection) -> Context:
            refuse_hidden(self._reads.gate(views), [wing])
            return self._context(views, self._scope_in(views, wing), session, branch)

        found = self._runtime.read(read)
        if session is None:
            with suppress(OSError):  # On a full disk the next start composes it again.
                self.prepare(_Asked(name_key(wing), branch, folder))
        return found

    def prepare(self, asked: _Asked | None = None) -> None:
        """Bring the contexts that are kept ready up to the views."""
        layout, ledger, now = self._runtime.config.layout, self._runtime.ledger, local_now()
        cache = StartUpCache.read(layout, self._settings)
        wanted = _worth_preparing(asked, cache)

        def read(views: Connection) -> StartUpCache:
            number, hash, *_ = checkpoint(views)
            changed = session_queries.changed_wings(views, cache.number) if cache.hash else set()
            types = ledger.types_after(cache.number)
            # A conversation that moves into a confidential wing hides the facts that cite it.
            may_hide = ConversationMined.TYPE in types and any(
                map(visible_scope(views, self._settings, None).hides, changed)
            )
            is_local = (
                cache.number > 0
                and GENERAL not in changed
                and not may_hide
                and cache.hash == ledger.hash_at(cache.number)
                and _WING_LOCAL_EVENTS.issuperset(types)
            )
            current = wings_of(views).current
            held = {(kept.wing, kept.branch): kept for kept in cache.briefings}

            def prepared(wing: str, branch: str | None, folder: str | None) -> Prepared:
                is_unchanged = is_local and current(wing) not in changed
                if is_unchanged and cache.text(wing, branch, now.timestamp()) is not None:
                    return replace(held[wing, branch], folder=folder)
                scope = self._scope_in(views, wing)
                text = self._context(views, scope, None, branch).text
                return Prepared(wing, branch, text, _next_expiry(views, scope, now), folder)

            return StartUpCache(cache.basis, number, hash, tuple(starmap(prepared, wanted)))

        if self._runtime.views.is_outdated():
            return
        if wanted and (new := self._runtime.views.read(read)) != cache:
            new.write(layout)
        layout.refresh_wanted.unlink(missing_ok=True)
        prepare_hints(self._runtime, {place.wing for place in wanted})

    def _scope_in(self, views: Connection, wing: str) -> Scope:
        """That of a session in a wing, whoever asks for its briefing."""
        visible = visible_scope(views, self._settings, wing)
        return visible._replace(wings=(wings_of(views).current(wing),))

    def _context(
        self, views: Connection, scope: Scope, session: str | None, branch: str | None
    ) -> Context:
        budget = self._settings.context_tokens
        first = declared_context(views, scope, min(DEFAULT_BUDGET, budget // 2), local_now())
        return compose_briefing(views, scope, first, budget, session, branch)


def _worth_preparing(asked: _Asked | None, cache: StartUpCache) -> list[_Asked]:
    """The latest first. A folder's next session starts on the branch that it has by now."""
    places = [asked] if asked else []
    for kept in cache.briefings:
        if kept.folder and (branch := branch_at(kept.folder)):
            places.append(_Asked(kept.wing, branch, kept.folder))
        places.append(_Asked(kept.wing, kept.branch, kept.folder))
    wings: dict[str, dict[str | None, _Asked]] = {}
    for place in places:
        wings.setdefault(place.wing, {}).setdefault(place.branch, place)
    latest = list(wings.values())[:_MAX_PREPARED_WINGS]
    return [place for own in latest for place in list(own.values())[:_MAX_PREPARED_BRANCHES]]


def _next_expiry(views: Connection, scope: Scope, now: datetime) -> float | None:
    """When the first of the facts in a wing's briefing stops holding."""
    facts = key_triples(
        views, scope._replace(wings=(*scope.wings, GENERAL)), now, limit=DEFAULT_BUDGET // 4
    )
    ends = [parse_when(fact.valid_to) for fact in facts if fact.valid_to]
    instants = (
        parse_instant(end).timestamp() + (0 if isinstance(end, datetime) else _DAY_SECONDS)
        for end in ends
    )
    return min(instants, default=None)
