"""Searching, with whatever indexes can be had in time."""

from functools import partial
from math import inf

from sqlalchemy import Connection

from palacelog._errors import PalaceError, by_keywords
from palacelog._results.basic import Hits
from palacelog._results.fact import Fact
from palacelog.palace._parts import Parts
from palacelog.palace._reading import Reading
from palacelog.palace._requests import SearchRequest
from palacelog.projections._graph.queries import about
from palacelog.projections._scope import Scope
from palacelog.projections._sqlite import connections_kept
from palacelog.recall._query import parse
from palacelog.recall._rarity import weighed
from palacelog.recall._search import Meaning, search

_FEW_EVENTS, _FEW_DRAWERS = 300, 64  # About a second of work each.
_CATCH_UP_SECONDS = 15.0
_PATIENCE = 3.0
_FACTS = 8
_NO_MEANING = Meaning(lambda scope, count: [], lambda hashes: {})


class Searching:
    def __init__(self, parts: Parts, reading: Reading) -> None:
        self._parts = parts
        self._reading = reading

    @connections_kept()
    def search(self, request: SearchRequest, *, is_resident: bool) -> Hits:
        parts = self._parts
        query = parse(request.query, request.now, parts.setup.settings.language)
        # The worker's own jobs do long work. Without a worker, each search does a share.
        notices = list(filter(None, [parts.freshen(most=_FEW_EVENTS if is_resident else inf)]))
        scope = parts.views.read(
            lambda views: self._reading.scope(views, request.filters, is_current=True)
        )
        with parts.index.chroma.kept():
            query = parts.views.read(partial(weighed, query=query))
            meaning = self._meaning(query.gist, notices, is_resident=is_resident)
            if request.rerank:
                meaning = meaning._replace(read=partial(parts.reranker().scores, query.text))
            hits = search(parts.views, meaning, query, scope, request.limit)

        def facts(views: Connection) -> list[Fact]:
            found = about(views, query.text, request.now, known_at=scope.known_at, limit=_FACTS)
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
            if not waits or parts.vectors.catch_up(_CATCH_UP_SECONDS, patience=_PATIENCE):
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
