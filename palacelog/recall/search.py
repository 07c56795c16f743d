"""One search: gather candidates by keyword and by meaning, score each on both, and rank them."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import NamedTuple

from msgspec.structs import asdict, replace
from sqlalchemy import Connection

from palacelog.projections.drawers import queries as drawer_queries
from palacelog.projections.drawers.queries import (
    Candidate,
    candidates,
    candidates_by_id,
    containing,
    passage_ids,
    passages_of_work,
)
from palacelog.projections.keywords import best_passages
from palacelog.projections.rooms import live_drawers
from palacelog.projections.scope import Scope
from palacelog.projections.vectors.queries import Nearness
from palacelog.projections.views import Views
from palacelog.recall.doubt import doubt_of
from palacelog.recall.intents import asks_why, is_question
from palacelog.recall.leads import Lead, leads
from palacelog.recall.query import Query, find_matches
from palacelog.recall.ranking import (
    Ranked,
    above_chance,
    asks_about_the_past,
    below_replacements,
    inserted,
    is_found_by,
    rank,
    relevant,
    reranked,
    with_repeats_demoted,
    with_work_signals,
)
from palacelog.recall.turns import folded, request, resolution
from palacelog.results import OUTCOME, REQUEST, Hit, Hits, Retelling
from palacelog.text.names import name_key
from palacelog.text.terms import UNSPACED_RUN

# From each of keywords and vectors. A judgement: scoring takes time for every candidate.
_CANDIDATES = 100
# With fewer hits than this in its wings, a search counts the best hits of the other wings.
_FEW_HITS = 3
_HITS_ELSEWHERE = 20
# A judgement: small enough that keywords decide, and vectors still break ties.
_REDUCED_VECTOR_WEIGHT = 0.25
# Tuned on two coding histories (benchmarks/coding.py): the weight of vectors among records of work,
# how many hits bring their outcome, and the `keywords` signal of a turn that is on the subject.
_WORK_VECTOR_WEIGHT = 0.6
_RESOLVED = 2
_MATCHING = 0.25

_Fetch = Callable[[Iterable[str]], dict[str, Ranked]]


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
        return hits
    everywhere = _hits(views, meaning, query, scope._replace(wings=()), _HITS_ELSEWHERE)
    others = Counter(hit.wing for hit in everywhere if name_key(hit.wing) not in scope.wings)
    hits.elsewhere = dict(others.most_common())
    return hits


def _hits(views: Views, meaning: Meaning, query: Query, scope: Scope, limit: int) -> Hits:
    count = max(_CANDIDATES, limit)
    nearest = meaning.nearest(scope, count) if query.terms else []

    def read(connection: Connection) -> Hits:
        size = live_drawers(connection)
        scored = _scored(connection, scope, query, meaning, nearest, count, size)
        ranked = relevant(query, scored, size, meaning.unrelated)
        margin = None
        if not _is_unreadable(query, meaning):
            margin = above_chance(ranked, size, meaning.unrelated)
        ranked = reranked(ranked, meaning.read) if meaning.read else ranked
        ranked = with_repeats_demoted(query, folded(connection, scope, ranked))
        weak, unknown = doubt_of(connection, scope, query, ranked, margin, size)
        fetch = partial(_by_id, connection, scope, query, meaning, ranked)
        found = leads(connection, scope, query, ranked, count)
        led = fetch(lead.id for lead in found)
        found = [lead for lead in found if lead.id in led]
        unknown = [word for word in unknown if all(lead.word != word for lead in found)]
        if any(lead.word or (lead.is_sure and not unknown) for lead in found):
            weak = False
        ranked = _with_leads(query, ranked, found, led)
        if query.topic and not found and not weak:
            ranked = _with_outcomes(connection, scope, query, ranked, fetch, limit)
        if ranked and not ranked[0].reason and not weak and asks_why(query.text):
            asked = request(connection, scope, ranked[0].candidate)
            ranked = _with_companion(ranked, ranked[0].candidate, asked, fetch, REQUEST)
        ranked = _with_replacements(connection, scope, query, ranked[:limit], fetch)
        hits = _as_hits(connection, scope, query, ranked[:limit])
        return Hits(hits, weak=weak or not hits, unknown_words=unknown)

    return views.read(read)


def _scored(
    connection: Connection,
    scope: Scope,
    query: Query,
    meaning: Meaning,
    nearest: list[str],
    count: int,
    size: int,
) -> list[Ranked]:
    """The candidates by keyword, by literal, by period and by meaning, the best first."""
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
        during = scope.during(*query.period)
        others.update(_by_keywords(connection, query, during, count))
        others.update(passages_of_work(connection, during, count))
    bm25 = _by_keywords(connection, query, scope, count, others)
    pool = candidates(connection, scope, others | bm25.keys())
    near = meaning.nearness({candidate.hash for candidate in pool}) if query.terms else {}
    ranked = rank(query, pool, bm25, near, holders, _vector_weight(query, meaning, pool))
    return with_work_signals(query, ranked, size)


def _by_id(
    connection: Connection,
    scope: Scope,
    query: Query,
    meaning: Meaning,
    ranked: list[Ranked],
    ids: Iterable[str],
) -> dict[str, Ranked]:
    """These drawers, even if they matched nothing, provided that the filters admit them."""
    wanted = set(ids)
    known = {hit.candidate.id: hit for hit in ranked if hit.candidate.id in wanted}
    if missing := wanted - known.keys():
        found = candidates_by_id(connection, scope, missing)
        near = meaning.nearness({candidate.hash for candidate in found}) if query.terms else {}
        known |= {new.id: Ranked(new, {}, near.get(new.hash)) for new in found}
    return known


def _with_leads(
    query: Query, ranked: list[Ranked], found: list[Lead], led: dict[str, Ranked]
) -> list[Ranked]:
    """A question that is all intent is answered by its leads, and by what holds its date."""
    if not found:
        return ranked
    first = 0
    if not query.topic and query.intent != "rule":
        is_bare = not is_question(query.text)
        ranked = [hit for hit in ranked if hit.exact or (is_bare and hit.keywords)]
        first = max((at for at, hit in enumerate(ranked, 1) if is_bare and hit.exact), default=0)
    for at, is_sure in ((1, False), (first, True)):
        hits = [led[lead.id] for lead in found if lead.is_sure == is_sure]
        ranked = inserted(ranked, hits, at, "intent")
    reasons = {lead.id: lead.reason for lead in reversed(found)}
    return [hit._replace(reason=reasons.get(hit.candidate.id)) for hit in ranked]


def _with_outcomes(
    connection: Connection,
    scope: Scope,
    query: Query,
    ranked: list[Ranked],
    fetch: _Fetch,
    limit: int,
) -> list[Ranked]:
    """Put the turn that resolves each of the best hits directly below it."""
    matching = {hit.candidate.bundle for hit in ranked if hit.keywords >= _MATCHING}
    for hit in ranked[: min(_RESOLVED, limit - 1)]:
        drawer = hit.candidate
        if drawer.session != ranked[0].candidate.session:  # Leave room for other sessions.
            break
        id = None if hit.reason else resolution(connection, scope, query, drawer, matching)
        ranked = _with_companion(ranked, drawer, id, fetch, OUTCOME)
    return ranked


def _with_companion(
    ranked: list[Ranked], drawer: Candidate, id: str | None, fetch: _Fetch, relation: str
) -> list[Ranked]:
    """Put a hit's outcome or request directly below it, if there is one that the filters admit."""
    if not id or not (companion := fetch([id]).get(id)):
        return ranked
    at = [hit.candidate.id for hit in ranked].index(drawer.id) + 1
    companion = companion._replace(reason=relation + drawer.id[:8])
    return inserted(ranked, [companion], at, "outcome" if relation == OUTCOME else "request")


def _with_replacements(
    connection: Connection, scope: Scope, query: Query, best: list[Ranked], fetch: _Fetch
) -> list[Ranked]:
    """The hits, with what replaces any of them directly above it."""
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
    known = fetch(outdated.values())
    above = {old: known[new] for old, new in outdated.items() if new in known}
    return below_replacements(best, above)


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
    observed = {
        item.candidate.row: told.row
        for item in ranked
        for told in item.folded
        if told.kind == "observation"
    }
    works = drawer_queries.works(connection, observed.values())
    for row, observation in observed.items():
        drawers[row] = replace(drawers[row], work=works.get(observation))
    return [
        Hit(
            **asdict(drawers[item.candidate.row]),
            score=round(item.score, 4),
            similarity=item.near and round(item.near.cosine, 4),
            signals={name: round(value, 4) for name, value in item.signals.items() if value},
            matches=found.spans,
            folded=[Retelling(d.id, d.kind) for d in item.folded if d.row not in drawers],
            reason=item.reason,
        )
        for item, found in zip(ranked, matches, strict=True)
    ]


def _vector_weight(query: Query, meaning: Meaning, pool: Collection[Candidate]) -> float:
    """Vectors count less for one word, for a language that the model cannot read, and for code."""
    if len(query.terms) == 1 or _is_unreadable(query, meaning):
        return _REDUCED_VECTOR_WEIGHT
    work = sum(candidate.is_work for candidate in pool) / max(len(pool), 1)
    return 1 - (1 - _WORK_VECTOR_WEIGHT) * work


def _is_unreadable(query: Query, meaning: Meaning) -> bool:
    is_foreign = query.language != "en" or UNSPACED_RUN.search(query.text) is not None
    return meaning.english_only and is_foreign
