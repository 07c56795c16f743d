"""One search: gather candidates by keyword and by meaning, score each on both, and rank them."""

from collections import Counter
from collections.abc import Callable, Collection
from typing import NamedTuple

from msgspec.structs import asdict
from sqlalchemy import Connection

from palacelog.projections.drawers import queries as drawer_queries
from palacelog.projections.drawers.queries import (
    candidates,
    candidates_by_id,
    containing,
    passage_ids,
)
from palacelog.projections.keywords import best_passages, count_matches
from palacelog.projections.rooms import live_drawers
from palacelog.projections.scope import Scope
from palacelog.projections.vectors.queries import Nearness
from palacelog.projections.views import Views
from palacelog.recall.query import Query, find_matches, term_match
from palacelog.recall.ranking import (
    Ranked,
    asks_about_the_past,
    below_replacements,
    is_found_by,
    rank,
    relevant,
    reranked,
    with_repeats_demoted,
)
from palacelog.results import Hit, Hits
from palacelog.text.names import name_key
from palacelog.text.terms import UNSPACED_RUN

# From each of keywords and vectors. A judgement: scoring takes time for every candidate.
_CANDIDATES = 100
# With fewer hits than this in its wings, a search counts the best hits of the other wings.
_FEW_HITS = 3
_HITS_ELSEWHERE = 20
# A judgement: small enough that keywords decide, and vectors still break ties.
_REDUCED_VECTOR_WEIGHT = 0.25


class Meaning(NamedTuple):
    """The vector side of one query. The first two give nothing when it is not to be had."""

    nearest: Callable[[Scope, int], list[str]]
    nearness: Callable[[Collection[str]], dict[str, Nearness]]
    unrelated: float = 0.0
    """The cosine that unrelated texts reach with this model."""
    english_only: bool = False
    read: Callable[[list[str]], list[float]] | None = None
    """A cross-encoder's logits for texts, if it is asked for."""


def search(views: Views, meaning: Meaning, query: Query, scope: Scope, limit: int) -> Hits:
    hits = _hits(views, meaning, query, scope, limit)
    if not scope.wings or len(hits) >= min(limit, _FEW_HITS):
        return Hits(hits)
    everywhere = _hits(views, meaning, query, scope._replace(wings=()), _HITS_ELSEWHERE)
    others = Counter(hit.wing for hit in everywhere if name_key(hit.wing) not in scope.wings)
    return Hits(hits, elsewhere=dict(others.most_common()))


def _hits(views: Views, meaning: Meaning, query: Query, scope: Scope, limit: int) -> list[Hit]:
    count = max(_CANDIDATES, limit)
    nearest = meaning.nearest(scope, count) if query.terms else []

    def read(connection: Connection) -> list[Hit]:
        holders = {
            literal.text: set(
                best_passages(connection, literal.match, scope, count)
                if literal.match
                else containing(connection, scope, literal.text, count)
            )
            for literal in query.literals
        }
        others = set(passage_ids(connection, nearest)).union(*holders.values())
        if query.period:
            others.update(_by_keywords(connection, query, scope.during(*query.period), count))
        bm25 = _by_keywords(connection, query, scope, count, others)
        pool = candidates(connection, scope, others | bm25.keys())
        near = meaning.nearness({candidate.hash for candidate in pool}) if query.terms else {}
        ranked = relevant(
            query,
            rank(query, pool, bm25, near, holders, _vector_weight(query, meaning)),
            size=live_drawers(connection),
            unrelated=meaning.unrelated,
            frequency=lambda term: count_matches(connection, term_match(term)),
        )
        ranked = reranked(ranked, meaning.read) if meaning.read else ranked
        ranked = with_repeats_demoted(query, ranked)
        ranked = _with_replacements(connection, scope, query, meaning, ranked, limit)
        return _as_hits(connection, scope, query, ranked)

    return views.read(read)


def _with_replacements(
    connection: Connection,
    scope: Scope,
    query: Query,
    meaning: Meaning,
    ranked: list[Ranked],
    limit: int,
) -> list[Ranked]:
    """The best hits, with what replaces any of them directly above it.

    A replacement comes along even if it matched nothing, provided that the filters admit it.
    """
    best = ranked[:limit]
    if asks_about_the_past(query):
        return best
    shown = drawer_queries.by_rows(connection, [hit.candidate.row for hit in best], scope)
    outdated = {
        drawer.id: drawer.superseded_by
        for drawer in shown.values()
        if drawer.superseded_by and is_found_by(query, drawer.text, drawer.superseded_statements)
    }
    if not outdated:
        return best
    known = {hit.candidate.id: hit for hit in ranked}
    if missing := set(outdated.values()) - known.keys():
        found = candidates_by_id(connection, scope, missing)
        near = meaning.nearness({candidate.hash for candidate in found}) if query.terms else {}
        known |= {new.id: Ranked(new, {}, near.get(new.hash)) for new in found}
    above = {old: known[new] for old, new in outdated.items() if new in known}
    return below_replacements(best, above)[:limit]


def _by_keywords(
    connection: Connection, query: Query, scope: Scope, count: int, also: Collection[int] = ()
) -> dict[int, float]:
    if query.prefilter and not scope.room:
        scores = best_passages(connection, query.match, scope, count, also, query.prefilter)
        if len(scores) >= count:
            return scores
    return best_passages(connection, query.match, scope, count, also) if query.terms else {}


def _as_hits(connection: Connection, scope: Scope, query: Query, ranked: list[Ranked]) -> list[Hit]:
    drawers = drawer_queries.by_rows(connection, [item.candidate.row for item in ranked], scope)
    matches = find_matches(query, [item.candidate.text for item in ranked])
    return [
        Hit(
            **asdict(drawers[item.candidate.row]),
            score=round(item.score, 4),
            similarity=item.near and round(item.near.cosine, 4),
            signals={name: round(value, 4) for name, value in item.signals.items() if value},
            matches=found.spans,
        )
        for item, found in zip(ranked, matches, strict=True)
    ]


def _vector_weight(query: Query, meaning: Meaning) -> float:
    """Vectors count less for a single word, and for a language that the model cannot read."""
    is_foreign = query.language != "en" or UNSPACED_RUN.search(query.text)
    return (
        _REDUCED_VECTOR_WEIGHT
        if len(query.terms) == 1 or (meaning.english_only and is_foreign)
        else 1.0
    )
