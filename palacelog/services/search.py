"""Searching, with whatever indexes can be had in time."""

from functools import partial
from math import inf

from sqlalchemy import Connection

from palacelog.errors import PalaceError, by_keywords
from palacelog.projections.database import shared_connections
from palacelog.projections.graph.queries import facts_about
from palacelog.projections.scope import Scope
from palacelog.recall.query import parse, with_frequencies
from palacelog.recall.search import Meaning, search
from palacelog.results import Fact, Hits
from palacelog.services.access import Reading
from palacelog.services.requests import SearchRequest
from palacelog.services.runtime import Parts

_FEW_EVENTS, _FEW_DRAWERS = 300, 64  # About a second of work each.
_CATCH_UP_SECONDS = 15.0
_PATIENCE = 3.0
_FACTS = 8
_NO_MEANING = Meaning(lambda scope, count: [], lambda hashes: {})


class Searching:
    def __init__(self, parts: Parts, reading: Reading) -> None:
        self._parts = parts
        self._reading = reading

    @shared_connections()
    def search(self, request: SearchRequest, *, is_resident: bool) -> Hits:
        parts = self._parts
        query = parse(request.query, request.now, parts.setup.settings.language)
        # The worker's own jobs do long work. Without a worker, each search does a share.
        notices = list(filter(None, [parts.freshen(most=_FEW_EVENTS if is_resident else inf)]))
        scope = parts.views.read(
            lambda views: self._reading.scope(views, request.filters, is_current=True)
        )
        with parts.index.chroma.kept():
            query = parts.views.read(partial(with_frequencies, query=query))
            meaning = self._meaning(query.gist, notices, is_resident=is_resident)
            if request.rerank:
                meaning = meaning._replace(read=partial(parts.reranker().scores, query.text))
            hits = search(parts.views, meaning, query, scope, request.limit)

        def facts(views: Connection) -> list[Fact]:
            found = facts_about(
                views, query.text, request.now, known_at=scope.known_at, limit=_FACTS
            )
            return self._reading.visible(views, found, request.filters)

        hits.facts = parts.views.read(facts)
        hits.notices += dict.fromkeys(notices)
        return hits

    def _meaning(self, text: str, notices: list[str], *, is_resident: bool) -> Meaning:
        queries = self._parts.vector_queries
        try:
            vector = self._parts.embedder().embed_query(text)
        except PalaceError as error:
            notices.append(by_keywords(error))
            return _NO_MEANING
        try:
            self._catch_up(notices, is_resident=is_resident)
        except PalaceError as error:
            notices.append(by_keywords(error))

        def nearest(scope: Scope, count: int) -> list[str]:
            try:
                generation = self._parts.index.current()
                found = queries.nearest(vector, scope, count)
                if self._parts.index.current() is not generation and not notices:  # It was damaged.
                    self._catch_up(notices, is_resident=is_resident)
                    return queries.nearest(vector, scope, count)
            except PalaceError as error:
                notices.append(by_keywords(error))
                return []
            return found

        return Meaning(
            nearest,
            lambda hashes: queries.nearness(vector, hashes),
            self._parts.setup.model.unrelated,
            self._parts.setup.model.english_only,
        )

    def _catch_up(self, notices: list[str], *, is_resident: bool) -> None:
        parts = self._parts
        parts.index.chroma.store.check()
        state = parts.index.state(_PATIENCE)
        left = 0
        if state.number < parts.ledger.head() and state.number < parts.views.position():
            waits = not is_resident or parts.vectors.backlog() <= _FEW_DRAWERS
            if not waits or parts.vectors.catch_up(_CATCH_UP_SECONDS, lock_timeout=_PATIENCE):
                left = parts.vectors.backlog()
        if state.damage:
            outcome = "is being" if left else "has been"
            notices.append(
                f"The vector index was degraded ({state.damage}), and {outcome} rebuilt."
            )
        if left:
            notices.append(
                f"{left:,} drawers are not in the vector index yet, and are found by their "
                "keywords alone; `palacelog wait` finishes that."
            )
