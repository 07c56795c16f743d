"""Ranking a search's candidates by their signals, and dropping those that are irrelevant."""

import math
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from itertools import combinations
from statistics import fmean, pstdev
from typing import NamedTuple

import numpy as np

from palacelog.projections.drawers.queries import Candidate
from palacelog.projections.vectors.queries import Nearness
from palacelog.recall.query import Query, exactness, find_matches
from palacelog.text.terms import are_alike, words_of

# The signals' weights, beside 1 for keywords. They were chosen on the development splits of LoCoMo
# and LongMemEval; docs/benchmarks.md shows what each signal gains there. `exact` and `repeat` are
# judgements: an identifier that is the whole query should outweigh its keywords, and a repeated
# text should drop a few places.
_MEANING_WEIGHT = 0.38
_RELATED_WEIGHT = 0.17
_CONTEXT_WEIGHT = 0.05
_TIME_WEIGHT = 1.2
_EXACT_WEIGHT = 2.5
_REPEAT_PENALTY = 0.3
_RERANK_WEIGHT = 0.3

# For records of work on code. Tuned on two coding histories (benchmarks/coding.py).
_WORK_TIME_WEIGHT = 2.0
_OPENING_WEIGHT = 0.4
_RECENT_WEIGHT = 0.25
_OPENING_LENGTH = 200
_CONTENDERS = 20
_SAME_SITTING = 3600  # Seconds.

# The other numbers are judgements. `related` is the likeness to this many of the best hits.
_LEADERS = 3
_RERANKED = 30  # Each text that the cross-encoder reads adds to a search's time.
_EXACT_IN_CONTEXT = 0.7  # A literal in a drawer's path or title counts less than in its text.
# The spread of a few cosines says little, so it is drawn towards a usual one.
_PRIOR_SPREAD, _PRIOR_SAMPLES = 0.1, 10
_COMPARED_FOR_AGE = 12  # About a page of hits, since every pair is compared.
_FAR_APART = 0.6  # Below this cosine, two texts are not worth comparing word by word.
_DAY = 86_400
_PAST = re.compile(
    r"(?i)\b(?:used to|use to|before|previous(?:ly)?|former(?:ly)?|original(?:ly)?|initial(?:ly)?"
    r"|earlier|at first|back then|in the past|old|no longer|history)\b"
)

# The thresholds of `relevant` balance missing an answer against showing noise, and no benchmark
# measures them. The first two are shares of a model's range, from its `unrelated` cosine to 1. This
# one is how much nearer the nearest unrelated text gets in a palace ten times the size.
_CHANCE_PER_DECADE = 0.04375
# How far below the nearest hit another may be and still be shown.
_FLOOR_MARGIN = 0.25
_SENTENCE_DISCOUNT = 0.1  # Short texts are near each other more often.
_EXAMINED = 10
# The share of the query's terms, weighted by rarity, that makes a hit convincing by itself.
_MIN_COVERAGE = 0.6
_COVERAGE_AS_COSINE = 0.25  # The cosine that matching every term makes up for.
_MIN_COVERAGE_WITHOUT_VECTORS = 0.15  # Without vectors, a weak match is all that there is to offer.


class Ranked(NamedTuple):
    candidate: Candidate
    signals: dict[str, float]
    near: Nearness | None
    folded: Sequence[Candidate] = ()
    """Other drawers that tell the same turn."""
    reason: str | None = None
    """Why it is shown, when that is not for its words."""

    @property
    def score(self) -> float:
        return sum(self.signals.values())

    @property
    def keywords(self) -> float:
        return self.signals.get("keywords", 0.0)

    @property
    def exact(self) -> float:
        return self.signals.get("exact", 0.0)

    def with_signal(self, signal: str, value: float) -> "Ranked":
        return self._replace(signals=self.signals | {signal: self.signals.get(signal, 0) + value})


def rank(
    query: Query,
    candidates: Sequence[Candidate],
    bm25: Mapping[int, float],
    near: Mapping[str, Nearness],
    literal_holders: Mapping[str, set[int]],
    vector_weight: float,
) -> list[Ranked]:
    """`vector_weight`, up to 1, is how much the vectors count for this query."""
    best = max(bm25.values(), default=0.0) or 1.0
    keywords = {candidate.row: bm25.get(candidate.passage, 0.0) / best for candidate in candidates}
    meaning = _z_scores({hash: nearness.finest for hash, nearness in near.items()})
    nearest = max(meaning.values(), default=0.0)
    beside = _neighbour_scores(candidates, meaning)
    ranked = []
    for candidate in candidates:
        exact = max(
            (
                literal.share * _exactness(literal.text, candidate)
                for literal in query.literals
                if candidate.passage in literal_holders[literal.text]
            ),
            default=0.0,
        )
        # What is not embedded yet is taken to be as near as its keywords suggest.
        z_score = meaning.get(candidate.hash, nearest * keywords[candidate.row])
        signals = {
            "keywords": keywords[candidate.row],
            "meaning": vector_weight * _MEANING_WEIGHT * z_score,
            "context": vector_weight * _CONTEXT_WEIGHT * beside[candidate.row],
            "time": _timeliness(query, candidate),
            "exact": _EXACT_WEIGHT * exact,
        }
        ranked.append(Ranked(candidate, signals, near.get(candidate.hash)))
    return in_order(_with_related(in_order(ranked), vector_weight * _RELATED_WEIGHT))


def with_work_signals(query: Query, ranked: list[Ranked], size: int) -> list[Ranked]:
    """Among records of work, favour the later ones, and those that begin with the query's words.

    Code is changed again and again, and a prompt, a title or a commit's subject says what the rest
    is about. Both signals average nothing over the best, so that notes and files keep their place.
    """
    best = [hit.candidate for hit in ranked[: 2 * _CONTENDERS] if hit.candidate.is_work]
    if not best or not query.terms:
        return ranked
    found = find_matches(query, [drawer.text[:_OPENING_LENGTH] for drawer in best])
    opening = {d.row: coverage(query, m.terms, size) for d, m in zip(best, found, strict=True)}
    usual = fmean(opening.values())
    times = sorted(drawer.instant for drawer in best[:_CONTENDERS])
    recent = 0.0 if asks_about_the_past(query) else _RECENT_WEIGHT

    def judged(hit: Ranked) -> Ranked:
        drawer = hit.candidate
        newer = bisect_left(times, drawer.instant - _SAME_SITTING) / len(times)
        signals = {
            "opening": _OPENING_WEIGHT * (opening.get(drawer.row, 0) - usual),
            "recent": recent * (newer - 0.5),
        }
        return Ranked(drawer, hit.signals | signals, hit.near)

    return in_order([judged(hit) if hit.candidate.is_work else hit for hit in ranked])


def inserted(ranked: list[Ranked], hits: Sequence[Ranked], at: int, signal: str) -> list[Ranked]:
    """Put hits at a place, with the score of their neighbour. One that is higher up stays there."""
    above = {hit.candidate.id for hit in ranked[:at]}
    new = {hit.candidate.id: hit for hit in hits if hit.candidate.id not in above}
    score = ranked[min(at, len(ranked) - 1)].score if ranked else 0.0
    lifted = [hit.with_signal(signal, score - hit.score) for hit in new.values()]
    return [*ranked[:at], *lifted, *(hit for hit in ranked[at:] if hit.candidate.id not in new)]


def reranked(ranked: list[Ranked], read: Callable[[list[str]], list[float]]) -> list[Ranked]:
    """Add a cross-encoder's score to the best hits. It is never negative, so they stay on top."""
    best = ranked[:_RERANKED]
    logits = read([hit.candidate.text for hit in best]) if len(best) > 1 else [0.0] * len(best)
    spread = (pstdev(logits) if logits else 0) or 1.0
    lifts = (_RERANK_WEIGHT * (logit - min(logits)) / spread for logit in logits)
    lifted = [hit.with_signal("rerank", lift) for hit, lift in zip(best, lifts, strict=True)]
    return in_order(lifted) + ranked[_RERANKED:]


def with_repeats_demoted(query: Query, ranked: list[Ranked]) -> list[Ranked]:
    """Put repeats behind what says something new, and newer statements before older ones."""
    seen: set[str] = set()
    demoted = []
    for hit in ranked:
        demoted.append(
            hit.with_signal("repeat", -_REPEAT_PENALTY) if hit.candidate.text in seen else hit
        )
        seen.add(hit.candidate.text)
    demoted = in_order(demoted)
    return _newer_first(query, demoted[:_COMPARED_FOR_AGE]) + demoted[_COMPARED_FOR_AGE:]


def asks_about_the_past(query: Query) -> bool:
    """Whether what held then may be wanted more than what holds now."""
    return query.period is not None or _PAST.search(query.text) is not None


def is_found_by(query: Query, text: str, statements: Sequence[str]) -> bool:
    """Whether it is for these statements that a text is a hit. With none, it is for all of it."""
    if not statements:
        return True
    said = " ".join(statements)
    in_text, in_statements = (len(found.terms) for found in find_matches(query, [text, said]))
    return 2 * in_statements > in_text if in_text else 2 * len(said) > len(text)


def below_replacements(ranked: list[Ranked], above: Mapping[str, Ranked]) -> list[Ranked]:
    """Put hits directly below their replacements, which `above` gives by the hits' ids.

    Each group stands where its best member stood, and has that score.
    """
    under = defaultdict(list)
    for hit in ranked:
        if new := above.get(hit.candidate.id):
            under[new.candidate.id].append(hit)
    placed: dict[str, Ranked] = {}
    for hit in ranked:
        top = hit
        while new := above.get(top.candidate.id):  # The links have no cycle.
            top = new
        pending = [top]
        while pending:
            member = pending.pop()
            lifted = member.with_signal("replacement", hit.score - member.score)
            placed.setdefault(member.candidate.id, lifted)
            pending += reversed(under[member.candidate.id])
    return list(placed.values())


def in_order(ranked: list[Ranked]) -> list[Ranked]:
    return sorted(ranked, key=lambda hit: (-hit.score, -hit.candidate.instant, hit.candidate.id))


def _with_related(ranked: list[Ranked], weight: float) -> list[Ranked]:
    """Lift what is about the same thing as the best hits, in whatever words."""
    windows = {hit.candidate.hash: hit.near.window for hit in ranked if hit.near}
    if len(windows) < _LEADERS * 10:  # The best of a few would only vouch for themselves.
        return ranked
    # What all the candidates have in common says nothing about any of them.
    rows = np.stack(list(windows.values()))
    rows -= rows.mean(axis=0)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-6
    lead = rows[:_LEADERS].sum(axis=0)
    cosines = np.einsum("ij,j->i", rows, lead / (np.linalg.norm(lead) + 1e-6)).tolist()
    related = _z_scores(dict(zip(windows, cosines, strict=True)))
    return [
        hit.with_signal("related", weight * related.get(hit.candidate.hash, 0)) for hit in ranked
    ]


def _exactness(literal: str, candidate: Candidate) -> float:
    in_text = exactness(literal, candidate.text)
    return in_text or _EXACT_IN_CONTEXT * exactness(literal, candidate.context)


def _timeliness(query: Query, candidate: Candidate) -> float:
    """Greatest inside the period that a query names.

    People also tell of things some days afterwards, but work is recorded as it is done.
    """
    if query.period is None:
        return 0.0
    start, end = query.period
    early, late = max(start - candidate.instant, 0) / _DAY, max(candidate.instant - end, 0) / _DAY
    if candidate.is_work:
        return _WORK_TIME_WEIGHT * math.exp(-4 * (early + late))
    return _TIME_WEIGHT * math.exp(-early - late / 7)


def _is_work_of_period(query: Query, candidate: Candidate) -> bool:
    start, end = query.period or (0, 0)
    return candidate.is_work and start <= candidate.instant < end


def _z_scores(cosines: Mapping[str, float]) -> dict[str, float]:
    if not cosines:
        return {}
    mean = fmean(cosines.values())
    squares = math.fsum((cosine - mean) ** 2 for cosine in cosines.values())
    squares += _PRIOR_SAMPLES * _PRIOR_SPREAD**2
    spread = math.sqrt(squares / (len(cosines) + _PRIOR_SAMPLES))
    return {hash: (cosine - mean) / spread for hash, cosine in cosines.items()}


def _neighbour_scores(
    candidates: Sequence[Candidate], meaning: Mapping[str, float]
) -> dict[int, float]:
    """For each drawer, how near the query the better of its neighbours is, if above average."""
    wholes = defaultdict(list)
    for candidate in candidates:
        if meaning.get(candidate.hash, 0) > 0:
            wholes[candidate.whole].append(candidate)
    return {
        candidate.row: max(
            (
                meaning[other.hash]
                for other in wholes[candidate.whole]
                if other is not candidate
                and other.position <= candidate.end_position + 1
                and candidate.position <= other.end_position + 1
            ),
            default=0.0,
        )
        for candidate in candidates
    }


def _newer_first(query: Query, ranked: list[Ranked]) -> list[Ranked]:
    """Of two statements that differ in a detail that was not asked for, put the later first."""
    words = cache(words_of)
    for upper, lower in combinations(range(len(ranked)), 2):
        above, below = ranked[upper], ranked[lower]
        old, new = above.candidate, below.candidate
        if old.kind == new.kind == "file" or (new.instant, new.born) <= (old.instant, old.born):
            continue
        if above.near and below.near and above.near.window @ below.near.window < _FAR_APART:
            continue
        if (
            old.text != new.text
            and are_alike(words(old.text), words(new.text))
            and below.exact >= above.exact
        ):
            in_old, in_new = find_matches(query, [old.text, new.text])
            if in_old.terms <= in_new.terms:
                ranked[upper] = below.with_signal("newer", above.score - below.score)
                ranked[lower] = above.with_signal("newer", below.score - above.score)
    return ranked


def coverage(query: Query, found: Collection[str], size: int, among: Collection[str] = ()) -> float:
    """The share of a query's terms, or of some `among` them, that was found, weighted by rarity."""
    rarity = {term: query.rarity(term, size) for term in among or query.terms}
    return sum(rarity.get(term, 0) for term in found) / sum(rarity.values())


def above_chance(ranked: Sequence[Ranked], size: int, unrelated: float) -> float | None:
    """How much nearer than chance the nearest hit is, as a share of the model's range."""
    if not any(hit.near for hit in ranked):
        return None
    return (_nearest(ranked) - _chance(size, unrelated)) / (1 - unrelated)


def _chance(size: int, unrelated: float) -> float:
    """The nearest of many unrelated texts is nearer than the nearest of a few."""
    return unrelated + (1 - unrelated) * _CHANCE_PER_DECADE * math.log10(max(size, 1))


def _nearest(ranked: Sequence[Ranked]) -> float:
    return max(
        (max(hit.near.cosine, hit.near.finest - _SENTENCE_DISCOUNT) for hit in ranked if hit.near),
        default=0.0,
    )


def relevant(query: Query, ranked: Sequence[Ranked], size: int, unrelated: float) -> list[Ranked]:
    """Drop the hits that match in no way, and all of them when none is convincing.

    Scores are relative to one search, so only the raw cosine and the matched terms can tell. If the
    nearest hit is nearer than chance, or any holds a literal, the palace knows the subject.
    Otherwise one of the best keyword hits has to cover enough of the query's terms. The work of a
    period that the query names stays in any case, since it may be told in other words.
    """
    chance, nearest = _chance(size, unrelated), _nearest(ranked)
    # A query that names what most drawers hold is on the palace's subject, so less is asked of it.
    if nearest >= (unrelated if query.common else chance) or any(hit.exact for hit in ranked):
        # The palace knows the subject, so hits that are nearly as good are worth a look.
        floor = min(chance, max(nearest - _FLOOR_MARGIN * (1 - unrelated), unrelated))
        return [
            hit
            for hit in ranked
            if hit.keywords
            or hit.exact
            or (hit.near and hit.near.finest >= floor)
            or _is_work_of_period(query, hit.candidate)
        ]
    kept = [hit for hit in ranked if hit.keywords or _is_work_of_period(query, hit.candidate)]
    best = [hit for hit in kept if hit.keywords][:_EXAMINED]
    texts = [f"{hit.candidate.text}\n{hit.candidate.context}" for hit in best]
    for hit, matches in zip(best, find_matches(query, texts), strict=True):
        covered = coverage(query, matches.terms, size)
        if hit.near is None:
            if covered >= _MIN_COVERAGE_WITHOUT_VECTORS:
                return kept
        elif covered >= _MIN_COVERAGE or hit.near.cosine + _COVERAGE_AS_COSINE * covered >= chance:
            return kept
    return [hit for hit in kept if _is_work_of_period(query, hit.candidate)]
