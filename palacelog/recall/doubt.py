"""Telling when the hits probably do not answer a query, and which of its words no memory holds."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from palacelog.projections.keywords import is_held
from palacelog.projections.scope import Scope
from palacelog.recall.query import Query, find_matches, word_match, word_terms
from palacelog.recall.ranking import Ranked, coverage
from palacelog.text.names import name_key
from palacelog.text.terms import UNSPACED_RUN, WORD, fold, whole

_EXAMINED = 10
_MAX_UNKNOWN = 8
# Tuned on two coding histories (benchmarks/coding.py). How far above chance, as a share of the
# model's range, the nearest hit has to be when a word is unknown, and when none is.
_MARGIN_WITH_UNKNOWN, _MARGIN = 0.2, 0.05
# Or else the share of the query's terms, weighted by rarity, that one hit has to hold.
_COVERAGE_WITH_UNKNOWN, _COVERAGE = 0.6, 0.4
_MAX_TYPED_TERMS = 12  # A longer query was pasted, and has names that do not matter.
_SENTENCE_START = re.compile(r"(?:^|[.!?:] )\W*$")


class Doubt(NamedTuple):
    is_weak: bool
    unknown_words: list[str]
    """As they were typed."""


def doubt_of(
    connection: Connection,
    scope: Scope,
    query: Query,
    ranked: Sequence[Ranked],
    margin: float | None,
    size: int,
) -> Doubt:
    """`margin` is how much nearer than chance the nearest hit is. None without usable vectors."""
    best = ranked[:_EXAMINED]
    texts = [f"{hit.candidate.text}\n{hit.candidate.context}" for hit in best]
    found = [matches.terms for matches in find_matches(query, texts)]
    unknown = _unknown_words(connection, scope, query, frozenset().union(*found))
    if not best and len(unknown) == len({fold(word[0]) for word in _topic_words(query)}):
        return Doubt(is_weak=True, unknown_words=[])  # They would only repeat the query.
    return Doubt(_is_weak(query, best, found, unknown, margin, size), unknown[:_MAX_UNKNOWN])


def _unknown_words(
    connection: Connection, scope: Scope, query: Query, seen: frozenset[str]
) -> list[str]:
    """Only what the reader may see counts, or the answer would tell of the rest."""
    wings = scope.unfiltered()._replace(
        wings=scope.wings, without=scope.without, known_at=scope.known_at
    )
    words = {fold(word[0]): word[0] for word in _topic_words(query)}
    return [
        word
        for word in words.values()
        if not seen.issuperset(word_terms(word))
        and not is_held(connection, word_match(query, word), wings)
    ]


def _is_weak(
    query: Query,
    best: Sequence[Ranked],
    found: Sequence[frozenset[str]],
    unknown: Sequence[str],
    margin: float | None,
    size: int,
) -> bool:
    """`found` has the query's terms that each of the best hits holds.

    A name that no hit holds settles it: whoever asks about Kafka is not served by hits about other
    queues, however near. An ordinary word that is unknown may be a synonym, so it only raises what
    is asked of the hits.
    """
    if not best or not query.terms:
        return not best
    if not query.topic:  # Nothing in the palace is of the kind that it asks for.
        is_near = not query.period and (margin or 0) >= _MARGIN_WITH_UNKNOWN
        return not is_near and not any(hit.exact for hit in best)
    wings = {hit.candidate.wing for hit in best}
    for name in _names(query) if len(query.terms) <= _MAX_TYPED_TERMS else ():
        parts = set(word_terms(name)).intersection(query.terms) - {whole(name)}
        is_in_a_hit = any(parts <= terms or whole(name) in terms for terms in found)
        if name_key(name) not in wings and (name in unknown or not is_in_a_hit):
            return True
    if margin is not None and margin >= (_MARGIN_WITH_UNKNOWN if unknown else _MARGIN):
        return False
    covered = max(coverage(query, terms, size, among=query.topic) for terms in found)
    return covered < (_COVERAGE_WITH_UNKNOWN if unknown else _COVERAGE)


def _topic_words(query: Query) -> Iterator[re.Match[str]]:
    """A run of a script without spaces is no word, and is left out."""
    for word in WORD.finditer(query.text):
        if not UNSPACED_RUN.match(word[0]) and set(word_terms(word[0])).intersection(query.topic):
            yield word


def _names(query: Query) -> Iterator[str]:
    """Identifiers, and words with a capital that their place in a sentence does not explain."""
    has_telling_case = query.language != "de" and any(map(str.islower, query.text.split()))
    for word in _topic_words(query):
        is_first = _SENTENCE_START.search(query.text, 0, word.start())
        has_capital = any(map(str.isupper, word[0][1:] if is_first else word[0]))
        if whole(word[0]) or (has_telling_case and has_capital):
            yield word[0]
