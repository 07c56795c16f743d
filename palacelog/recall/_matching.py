"""Where a text has the words of a query."""

import re
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from palacelog._text.terms import UNSPACED_RUN, WORD, fold, stems
from palacelog.recall._query import Query, word_terms

_JOINED = re.compile(r"\w\w")


class Matches(NamedTuple):
    spans: list[tuple[int, int]]
    terms: frozenset[str]
    """The terms of the query that were found."""


def find_matches(query: Query, texts: Sequence[str]) -> list[Matches]:
    # A stem keeps its word's first letter, which spares stemming most of the words.
    initials = {term[0] for term in query.terms}
    terms_of = {
        word: [term for term in word_terms(word) if term[0] in initials]
        for word in set(WORD.findall("\n".join(texts)))
    }
    seen = {term for terms in terms_of.values() for term in terms}
    stem = stems([*query.terms, *query.roots.values(), *seen])
    asked: dict[str, set[str]] = {}
    for term in query.terms:
        asked.setdefault(stem[term], set()).add(term)
    for (term, root), other in product(query.roots.items(), seen):
        if stem[other].startswith(stem[root]):
            asked.setdefault(stem[other], set()).add(term)
    unspaced = [term for term in query.terms if UNSPACED_RUN.match(term)]
    answers = {
        word: answered
        for word, terms in terms_of.items()
        if (answered := [one for term in terms for one in asked.get(stem[term], ())])
        and not UNSPACED_RUN.match(word)
    }
    results = []
    for text in texts:
        found = [(span, term) for term in unspaced for span in _occurrences(text, term)]
        for word, answered in answers.items():
            found += product(_as_a_word(text, word), answered)
        spans = [span for span, _ in found]
        if not query.terms:
            spans = list(_occurrences(text, query.text))
        results.append(Matches(_merged(spans), frozenset(term for _, term in found)))
    return results


def exactness(literal: str, text: str) -> float:
    """1 where a text has the literal as written, less where only case or spacing differ."""
    if _holds(text, literal):
        return 1.0
    return 0.7 if _holds(fold(" ".join(text.split())), fold(literal)) else 0.0


def _holds(text: str, literal: str) -> bool:
    """Whether `literal` is in `text` as whole words: `OC-4125` is not in `OC-41252`."""
    for start, end in _occurrences(text, literal):
        edges = (text[max(start - 1, 0) : start + 1] if start else "", text[end - 1 : end + 1])
        if not any(_JOINED.fullmatch(edge) and not UNSPACED_RUN.search(edge) for edge in edges):
            return True
    return False


def _as_a_word(text: str, word: str) -> Iterator[tuple[int, int]]:
    for start, end in _occurrences(text, word):
        before = max(start - 1, 0)
        if any(one.span() == (start, end) for one in WORD.finditer(text, before, end + 3)):
            yield start, end


def _occurrences(text: str, part: str) -> Iterator[tuple[int, int]]:
    start = text.find(part) if part else -1
    while start >= 0:
        yield start, start + len(part)
        start = text.find(part, start + 1)


def _merged(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged
