"""Running a search, with whichever indexes are ready in time."""

from collections.abc import Callable, Collection
from functools import partial
from math import inf

from palacelog.disk import as_unwritable
from palacelog.errors import PalaceError, Unwritable, by_keywords
from palacelog.models.choice import SWITCH_COMMAND, is_english
from palacelog.projections.database import shared_connections
from palacelog.projections.graph.queries import facts_about
from palacelog.projections.scope import Scope
from palacelog.projections.vectors.queries import Nearness
from palacelog.recall.query import parse, with_frequencies
from palacelog.recall.search import Meaning, search
from palacelog.results import Hits
from palacelog.services.access import ReadService
from palacelog.services.requests import SearchRequest
from palacelog.services.runtime import Runtime
from palacelog.services.staleness import with_changed_files

# The largest backlog that a search in the worker should_embed for: about a second of work each.
_FEW_EVENTS = 300
_FEW_DRAWERS = 64
# How long a search may spend embedding new drawers, and waiting for the vector index's lock. Both
# are judgements: they balance complete results against a prompt answer by keywords.
_CATCH_UP_SECONDS = 15.0
_LOCK_TIMEOUT_SECONDS = 3.0
# Of the graph's facts that are shown beside the hits. A judgement: a few lines.
_MAX_FACTS = 8
_NO_MEANING = Meaning(lambda scope, count: [], lambda hashes: {})


class SearchService:
    def __init__(self, runtime: Runtime, reads: ReadService) -> None:
        self._runtime = runtime
        self._reads = reads

    @shared_connections()
    def search(self, request: SearchRequest, *, is_resident: bool) -> Hits:
        runtime = self._runtime
        query = parse(request.query, request.now, runtime.config.settings.language)
        # The worker's own jobs do long work. Without a worker, each search does a share.
        lag_notice = runtime.catch_up_views(most=_FEW_EVENTS if is_resident else inf)
        notices = [lag_notice] if lag_notice else []
        scope = runtime.views.read(
            lambda views: self._reads.scope(views, request.filters, is_current=True)
        )
        with runtime.index.chroma.kept():
            query = runtime.views.read(partial(with_frequencies, query=query))
            meaning = self._meaning(query.embedding_text, notices, is_resident=is_resident)
            if request.rerank:
                meaning = meaning._replace(read=partial(runtime.reranker().scores, query.text))
            hits = _discussion_first(
                partial(search, runtime.views, meaning, query), scope, request.limit
            )
        hits[:] = runtime.views.read(
            lambda views: with_changed_files(views, runtime.ledger, scope, hits)
        )
        hits.facts = runtime.views.read(
            lambda views: facts_about(views, scope, query.text, request.now, limit=_MAX_FACTS)
        )
        model = runtime.config.model
        if model.english_only and is_english(query.text) is False:
            notices.append(
                f"The query is not in English, and {model.name} reads only English, so only its "
                f"exact words can be trusted to match. Ask in English, or run `{SWITCH_COMMAND}`."
            )
        hits.notices += dict.fromkeys(notices)
        return hits

    def _meaning(self, text: str, notices: list[str], *, is_resident: bool) -> Meaning:
        """The vector side of a search. A failure adds a notice, and leaves keywords to answer."""
        queries = self._runtime.vector_queries

        def degrade(error: PalaceError | OSError) -> None:
            derived = self._runtime.config.layout.derived
            notices.append(by_keywords(as_unwritable(error, derived) or error))

        try:
            vector = self._runtime.embedder().embed_query(text)
        except PalaceError as error:
            notices.append(by_keywords(error))
            return _NO_MEANING
        try:
            self._catch_up(notices, is_resident=is_resident)
        except (PalaceError, OSError) as error:
            degrade(error)

        def nearest(scope: Scope, count: int) -> list[str]:
            try:
                generation = self._runtime.index.current()
                found = queries.nearest(vector, scope, count)
                was_damaged = self._runtime.index.current() is not generation
                if was_damaged and not notices:
                    self._catch_up(notices, is_resident=is_resident)
                    return queries.nearest(vector, scope, count)
            except (PalaceError, OSError) as error:
                degrade(error)
                return []
            return found

        def nearness(hashes: Collection[str]) -> dict[str, Nearness]:
            try:
                return queries.nearness(vector, hashes)
            except (Unwritable, OSError) as error:  # The cache is missing, and cannot be made.
                degrade(error)
                return {}

        return Meaning(
            nearest,
            nearness,
            self._runtime.config.model.unrelated,
            self._runtime.config.model.english_only,
        )

    def _catch_up(self, notices: list[str], *, is_resident: bool) -> None:
        """Embed the drawers that the vector index lacks, and add a notice of any that are left.

        The worker leaves a large backlog to its own job. Without a worker nobody else would do
        the work, so each search does as much as its time allows.
        """
        runtime = self._runtime
        runtime.index.chroma.store.check()
        state = runtime.index.state(_LOCK_TIMEOUT_SECONDS)
        backlog = 0
        if state.number < runtime.ledger.head() and state.number < runtime.views.position():
            should_embed = not is_resident or runtime.vectors.backlog() <= _FEW_DRAWERS
            if not should_embed or runtime.vectors.catch_up(
                _CATCH_UP_SECONDS, lock_timeout=_LOCK_TIMEOUT_SECONDS
            ):
                backlog = runtime.vectors.backlog()
        if state.damage:
            outcome = "is being" if backlog else "has been"
            notices.append(
                f"The vector index was degraded ({state.damage}), and {outcome} rebuilt."
            )
        if backlog:
            notices.append(
                f"{backlog:,} drawers are not in the vector index yet, and are found by their "
                "keywords alone; `palacelog wait` finishes that."
            )


def _discussion_first(find: Callable[[Scope, int], Hits], scope: Scope, limit: int) -> Hits:
    """Whoever names a file can open it, so its own text only fills the places that are left."""
    if not scope.file or scope.kinds:
        return find(scope, limit)
    hits = find(scope._replace(without_kinds=("file",)), limit)
    if len(hits) < limit and (own := find(scope._replace(kinds=("file",)), limit - len(hits))):
        if not hits or not own.weak:
            hits.weak = own.weak
        hits += own
        hits.elsewhere = own.elsewhere | hits.elsewhere
    return hits
