"""Rooms, closets, tunnels, diaries and the context layers (identity, wake-up, recall)."""

from datetime import datetime
from functools import partial

from msgspec.structs import replace
from sqlalchemy import Connection

from palacelog.ledger.events import IdentitySet, TunnelMade
from palacelog.projections.declarations import declared
from palacelog.projections.drawers.conversations import full_session
from palacelog.projections.drawers.queries import diaries, diary_of, room_counts
from palacelog.projections.scope import Scope
from palacelog.recall import layers
from palacelog.recall.closets import closet
from palacelog.recall.layers import key_facts
from palacelog.recall.tunnels import RoomGraph
from palacelog.results import Agent, Closet, Compressed, Context, Drawer, Room, Tunnel
from palacelog.services.access import ReadService
from palacelog.services.gate_out import wings_of
from palacelog.services.requests import Filters
from palacelog.services.runtime import Runtime
from palacelog.text.labels import count_tokens
from palacelog.text.names import name_key
from palacelog.wing_config import load_wing_config

# A wake-up ranks one candidate for every few tokens of its budget, up to a limit. Both are
# judgements: enough candidates to fill the budget with short lines, and few enough to be quick.
_TOKENS_PER_CANDIDATE = 4
_MAX_CANDIDATES = 400


class BrowseService:
    def __init__(self, runtime: Runtime, reads: ReadService) -> None:
        self._read = runtime.read
        self._scope = reads.scope

    def tree(self, filters: Filters) -> list[Room]:
        return self._read(lambda views: room_counts(views, self._scope(views, filters)))

    def room_graph(self) -> RoomGraph:
        return self._read(self._room_graph)

    def tunnels(self, filters: Filters) -> list[Tunnel]:
        return self._read(
            lambda views: self._room_graph(views).between(self._scope(views, filters).wings)
        )

    def closet(self, filters: Filters, source: str | None, session: str | None) -> Closet:
        name = "/".join(filter(None, [*filters.wing, filters.room, source, session]))

        def read(views: Connection) -> Closet:
            scope = self._scope(views, filters)
            whole_id = session and full_session(views, scope.unfiltered(), session)
            return closet(views, scope._replace(source=source, session=whole_id), name)

        return self._read(read)

    def identity(self) -> str | None:
        return self._read(_identity)

    def wake_up(self, filters: Filters, budget: int, now: datetime, *, aaak: bool) -> Context:
        render: layers.Render = layers.as_list if len(filters.wing) == 1 else layers.by_wing
        if aaak:
            render = partial(layers.as_aaak, known_names=load_wing_config().names())

        def read(views: Connection) -> Context:
            scope = self._scope(views, filters, may_be_empty=True, is_current=True)
            return wake_up_context(views, scope, budget, now, render)

        return self._read(read)

    def recall(self, filters: Filters, budget: int) -> Context:
        return self._read(
            lambda views: layers.recall(views, self._scope(views, filters, is_current=True), budget)
        )

    def compress(self, filters: Filters, limit: int) -> Compressed:
        lines = self._read(
            lambda views: layers.statements(views, self._scope(views, filters), limit)
        )
        text = layers.as_aaak(lines, load_wing_config().names(), dated=True) if lines else ""
        plain = "\n".join(f"[{line.id} {line.date}] {line.text}" for line in lines)
        return Compressed(text=text, tokens=count_tokens(text), plain_tokens=count_tokens(plain))

    def diary(self, agent: str, last: int, filters: Filters) -> list[Drawer]:
        def read(views: Connection) -> list[Drawer]:
            scope = self._scope(views, filters, may_be_empty=True)
            return diary_of(views, scope, name_key(agent), last)

        return self._read(read)

    def agents(self, described: list[Agent]) -> list[Agent]:
        """Those that are described, and those that keep a diary, less the confidential ones."""

        def read(views: Connection) -> list[Agent]:
            scope = self._scope(views, Filters())
            found = {name_key(a.name): a for a in described if not scope.hides(a.wing)}
            for name, wing, entries, latest in diaries(views, scope):
                plain = Agent(name=name, wing=wing, description=None, entries=0, last_entry=None)
                agent = found.get(name_key(name), plain)
                found[name_key(name)] = replace(agent, entries=entries, last_entry=latest)
            return list(found.values())

        return self._read(read)

    def _room_graph(self, views: Connection) -> RoomGraph:
        scope, current = self._scope(views, Filters()), wings_of(views).current
        made = [
            tunnel
            for tunnel in declared(views, TunnelMade)
            if not (scope.hides(tunnel.wing) or scope.hides(tunnel.other_wing))
        ]
        return RoomGraph(room_counts(views, scope), made, current)


def wake_up_context(
    views: Connection, scope: Scope, budget: int, now: datetime, render: layers.Render
) -> Context:
    facts = key_facts(views, scope, now, min(budget // _TOKENS_PER_CANDIDATE, _MAX_CANDIDATES))
    return layers.wake_up(_identity(views, scope.known_at), facts, budget, render)


def declared_context(views: Connection, scope: Scope, budget: int, now: datetime) -> Context:
    """The identity, pins and stated facts, which open a briefing."""
    facts = key_facts(views, scope, now, min(budget // _TOKENS_PER_CANDIDATE, _MAX_CANDIDATES))
    own = facts._replace(rules=[], statements=[])
    return layers.wake_up(_identity(views), own, budget, layers.as_list)


def _identity(views: Connection, known_at: int | None = None) -> str | None:
    return next((identity.text for identity in declared(views, IdentitySet, known_at)), None)
