"""Blending what keywords, vectors and exact matches say, and telling an answer from none."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import combinations
from statistics import fmean, pstdev
from typing import NamedTuple

import numpy as np

from palacelog.projections.drawers.queries import Candidate
from palacelog.projections.vectors.queries import Nearness
from palacelog.recall.closets import are_alike, words_of
from palacelog.recall.query import Query, exactness, find_matches

# Blending what keywords, vectors and exact matches say about the candidates.

_MEANING = 0.38
_RELATED, _LEADERS = 0.17, 3
_NEIGHBOUR = 0.05
_TIME = 1.2
_EXACT = 2.5
_REPEAT = 0.3
_READING, _REREAD = 0.3, 30
_EXACT_IN_CONTEXT = 0.7
# The spread of a few cosines says little, so it is drawn towards a usual one.
_USUAL_SPREAD, _USUAL_WEIGHT = 0.1, 10
_COMPARED_FOR_AGE = 12
_FAR_APART = 0.6  # Below this cosine, two texts are not worth comparing word by word.
_DAY = 86_400


class Ranked(NamedTuple):
    candidate: Candidate
    signals: dict[str, float]
    near: Nearness | None

    @property
    def score(self) -> float:
        return sum(self.signals.values())

    @property
    def keywords(self) -> float:
        return self.signals["keywords"]

    @property
    def exact(self) -> float:
        return self.signals["exact"]

    def adding(self, signal: str, value: float) -> "Ranked":
        return self._replace(signals=self.signals | {signal: self.signals.get(signal, 0) + value})


def rank(
    query: Query,
    candidates: Sequence[Candidate],
    bm25: Mapping[int, float],
    near: Mapping[str, Nearness],
    literal_holders: Mapping[str, set[int]],
    trust: float,
) -> list[Ranked]:
    """`trust`, up to 1, is how much the vectors count for this query."""
    best = max(bm25.values(), default=0.0) or 1.0
    keywords = {one.row: bm25.get(one.passage, 0.0) / best for one in candidates}
    meaning = _standardised({hash: one.finest for hash, one in near.items()})
    nearest = max(meaning.values(), default=0.0)
    beside = _beside(candidates, meaning)
    ranked = []
    for one in candidates:
        exact = max(
            (
                literal.share * _exactness(literal.text, one)
                for literal in query.literals
                if one.passage in literal_holders[literal.text]
            ),
            default=0.0,
        )
        # What is not embedded yet is taken to be as near as its keywords suggest.
        meant = meaning.get(one.hash, nearest * keywords[one.row])
        signals = {
            "keywords": keywords[one.row],
            "meaning": trust * _MEANING * meant,
            "context": trust * _NEIGHBOUR * beside[one.row],
            "time": _TIME * _timeliness(query, one.instant),
            "exact": _EXACT * exact,
        }
        ranked.append(Ranked(one, signals, near.get(one.hash)))
    return _in_order(_with_second_hop(_in_order(ranked), trust * _RELATED))


def reranked(ranked: list[Ranked], read: Callable[[list[str]], list[float]]) -> list[Ranked]:
    """Add a cross-encoder's reading of the best. It only lifts, so the others stay below them."""
    best = ranked[:_REREAD]
    logits = read([one.candidate.text for one in best]) if len(best) > 1 else [0.0] * len(best)
    spread = (pstdev(logits) if logits else 0) or 1.0
    lifts = (_READING * (logit - min(logits)) / spread for logit in logits)
    lifted = [one.adding("rerank", lift) for one, lift in zip(best, lifts, strict=True)]
    return _in_order(lifted) + ranked[_REREAD:]


def settled(query: Query, ranked: list[Ranked]) -> list[Ranked]:
    """Put repeats behind what says something new, and newer statements before older ones."""
    seen: set[str] = set()
    folded = []
    for one in ranked:
        folded.append(one.adding("repeat", -_REPEAT) if one.candidate.text in seen else one)
        seen.add(one.candidate.text)
    folded = _in_order(folded)
    return _newer_first(query, folded[:_COMPARED_FOR_AGE]) + folded[_COMPARED_FOR_AGE:]


def _in_order(ranked: list[Ranked]) -> list[Ranked]:
    return sorted(ranked, key=lambda one: (-one.score, -one.candidate.instant, one.candidate.id))


def _with_second_hop(ranked: list[Ranked], weight: float) -> list[Ranked]:
    """Lift what is about the same thing as the best hits, in whatever words."""
    windows = {one.candidate.hash: one.near.window for one in ranked if one.near}
    if len(windows) < _LEADERS * 10:  # The best of a few would only vouch for themselves.
        return ranked
    # What all the candidates have in common says nothing about any of them.
    rows = np.stack(list(windows.values()))
    rows -= rows.mean(axis=0)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-6
    lead = rows[:_LEADERS].sum(axis=0)
    cosines = np.einsum("ij,j->i", rows, lead / (np.linalg.norm(lead) + 1e-6)).tolist()
    related = _standardised(dict(zip(windows, cosines, strict=True)))
    return [one.adding("related", weight * related.get(one.candidate.hash, 0)) for one in ranked]


def _exactness(literal: str, candidate: Candidate) -> float:
    in_text = exactness(literal, candidate.text)
    return in_text or _EXACT_IN_CONTEXT * exactness(literal, candidate.context)


def _timeliness(query: Query, instant: float) -> float:
    """1 inside the period that a query names. People also tell of things some days afterwards."""
    if query.period is None:
        return 0.0
    start, end = query.period
    early, late = max(start - instant, 0) / _DAY, max(instant - end, 0) / (7 * _DAY)
    return math.exp(-early - late)


def _standardised(cosines: Mapping[str, float]) -> dict[str, float]:
    if not cosines:
        return {}
    mean = fmean(cosines.values())
    squares = math.fsum((cosine - mean) ** 2 for cosine in cosines.values())
    squares += _USUAL_WEIGHT * _USUAL_SPREAD**2
    spread = math.sqrt(squares / (len(cosines) + _USUAL_WEIGHT))
    return {hash: (cosine - mean) / spread for hash, cosine in cosines.items()}


def _beside(candidates: Sequence[Candidate], meaning: Mapping[str, float]) -> dict[int, float]:
    """For each drawer, how near the query the better of its neighbours is, if above average."""
    wholes = defaultdict(list)
    for one in candidates:
        if meaning.get(one.hash, 0) > 0:
            wholes[one.whole].append(one)
    return {
        one.row: max(
            (
                meaning[other.hash]
                for other in wholes[one.whole]
                if other is not one
                and other.position <= one.end_position + 1
                and one.position <= other.end_position + 1
            ),
            default=0.0,
        )
        for one in candidates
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
                ranked[upper] = below.adding("newer", above.score - below.score)
                ranked[lower] = above.adding("newer", below.score - above.score)
    return ranked


# Telling an answer from the best of nothing.
#
# Scores are relative to one search, so only the raw cosine and the terms that matched can tell.

_NEARER_BY_CHANCE = 0.04375
_NEARLY = 0.25
_SENTENCE_LUCK = 0.1  # Short texts are near each other more often.
_EXAMINED = 10
_ENOUGH_TERMS = 0.6
_TERMS_WORTH = 0.25  # The cosine that matching every term makes up for.
_TERMS_ALONE = 0.15  # Without vectors, a weak match is all that there is to offer.


def relevant(
    query: Query,
    ranked: Sequence[Ranked],
    size: int,
    unrelated: float,
    frequency: Callable[[str], int],
) -> list[Ranked]:
    """Drop the hits that nothing speaks for, and all of them when none is convincing."""
    # The nearest of many unrelated texts is nearer than the nearest of a few.
    chance = unrelated + (1 - unrelated) * _NEARER_BY_CHANCE * math.log10(max(size, 1))
    nearest = max(
        (max(one.near.cosine, one.near.finest - _SENTENCE_LUCK) for one in ranked if one.near),
        default=0.0,
    )
    # A query that names what most drawers are about is at home here.
    if nearest >= (unrelated if query.common else chance) or any(one.exact for one in ranked):
        # The palace knows the subject, so hits that are nearly as good are worth a look.
        floor = min(chance, max(nearest - _NEARLY * (1 - unrelated), unrelated))
        return [
            one
            for one in ranked
            if one.keywords or one.exact or (one.near and one.near.finest >= floor)
        ]
    kept = [one for one in ranked if one.keywords]
    best = kept[:_EXAMINED]
    rarity = {term: math.log(1 + (size + 1) / (frequency(term) + 1)) for term in query.terms}
    texts = [f"{one.candidate.text}\n{one.candidate.context}" for one in best]
    for one, matches in zip(best, find_matches(query, texts), strict=True):
        covered = sum(rarity[term] for term in matches.terms) / sum(rarity.values())
        if one.near is None:
            if covered >= _TERMS_ALONE:
                return kept
        elif covered >= _ENOUGH_TERMS or one.near.cosine + _TERMS_WORTH * covered >= chance:
            return kept
    return []
