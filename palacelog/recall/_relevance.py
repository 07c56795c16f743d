"""Telling an answer from the best of nothing.

Scores are relative to one search, so only the raw cosine and the terms that matched can tell.
"""

import math
from collections.abc import Callable, Sequence

from palacelog.recall._matching import find_matches
from palacelog.recall._query import Query
from palacelog.recall._ranking import Ranked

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
