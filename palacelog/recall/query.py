"""Parsing a query into terms, weighing them by rarity, and finding them in a text.

A query is plain text. Nothing in it is an operator, for FTS5 or for palacelog.
"""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from sqlalchemy import Connection

from palacelog.projections.keywords import count_matches, count_passages
from palacelog.recall.intents import Intent, intent_of
from palacelog.text.dates import find_period, relative_period
from palacelog.text.terms import (
    STOP_WORDS,
    UNSPACED_RUN,
    WORD,
    fold,
    language_of,
    parts,
    roots,
    stems,
    whole,
)

# These limits bound the cost of a pasted page, and a typed question never reaches them.
_MAX_TERMS = 64
_MAX_LITERALS = 6
_MIN_CONTENT_WORDS = 3
_MAX_LITERAL_LENGTH = 200
_QUOTED = re.compile(r'"([^"\n]+)"|`([^`\n]+)`|“([^“”\n]+)”')
_AROUND_A_WORD = "\"'`“”‘’()[]{}<>,;:!?"
# Punctuation inside a word, a change of case, digits beside letters, or a command-line flag.
_IDENTIFIER = re.compile(
    r"\w[_./\\:@#=]+\w|[a-z][A-Z]|[A-Z]{2}[a-z]{2}|[A-Za-z]-?\d|\d-?[A-Za-z]+\d|\w(\+\+|#)$"
    r"|^(--|[_.$@#])\w|\d{5}"
)
# How people put a question to a memory, which says nothing of what they are after.
_FRAMING = re.compile(
    r"\b(?:(?:kind|type|sort)s?(?= of\b)|many|often|ever|likely|lately|recently|mention(?:s|ed)?"
    r"|please|remind(?= me\b)|tell(?= me\b)|(?<=you )(?:remember|recall))\b",
    re.IGNORECASE,
)
_WORD_OR_POSSESSIVE = re.compile(r"(\w+)(?:['’]s\b)?")

# In a smaller palace, how often a term occurs says little.
_MIN_PASSAGES = 50
# A term in more than this share of the passages, such as a speaker's name, distinguishes none.
_COMMON_SHARE = 0.5
# A term in more passages than this is slow to score, so `_prefilter` wants a second term with it.
_FREQUENT = 1500
_MAX_FREQUENT_TERMS = 10  # Their pairs grow with the square.

_JOINED = re.compile(r"\w\w")


class Literal(NamedTuple):
    """A part of the query that is best found exactly as written."""

    text: str
    match: str
    """What FTS5 can find of it. Empty when it is all symbols."""
    share: float
    """How much of the query it is."""


class Query(NamedTuple):
    text: str
    subject: str
    """The text without a time that it names."""
    language: str
    terms: tuple[str, ...]
    literals: tuple[Literal, ...]
    period: tuple[float, float] | None
    """The time that the query mentions, in seconds since the epoch."""
    roots: Mapping[str, str]
    """For some terms, how their other inflected forms begin."""
    intent: Intent | None
    topic: tuple[str, ...]
    """The terms without those of the date, and those that only tell the intent."""
    common: frozenset[str] = frozenset()
    """The terms that most of the palace's drawers hold, unless that is all of them."""
    prefilter: str = ""
    """An FTS5 query for the matches that are worth scoring. Empty means all of them."""
    counts: Mapping[str, int] = {}
    """How many passages hold each term."""

    def rarity(self, term: str, size: int) -> float:
        """In a palace of `size` drawers."""
        return math.log(1 + (size + 1) / (self.counts.get(term, 0) + 1))

    @property
    def match(self) -> str:
        """A term as written matches its root too, and so counts more than another form."""
        begun = (f"{term_match(root)}*" for root in dict.fromkeys(self.roots.values()))
        return " OR ".join([*map(term_match, self.terms), *begun])

    @property
    def embedding_text(self) -> str:
        """The subject without its common terms, which would dominate its vector."""
        rest = _WORD_OR_POSSESSIVE.sub(
            lambda word: "" if fold(word[1]) in self.common else word[0], self.subject
        )
        return " ".join(rest.split())


def parse(text: str, now: datetime, usual_language: str = "en") -> Query:
    text = " ".join(text.split())
    terms = _terms(text)
    language = language_of(text, set(terms), usual_language)
    stop_words = STOP_WORDS.get(language, STOP_WORDS["en"])
    period, subject, date = _period_and_subject(text, now)
    for candidates in (_terms(_FRAMING.sub(" ", subject)), terms):
        if content := [term for term in candidates if term not in stop_words]:
            terms = content
            break
        subject = text
    literals = []
    for literal in dict.fromkeys(_literals(text)):
        words = [part for word in WORD.findall(literal) for part in parts(word)]
        if len(literal) <= _MAX_LITERAL_LENGTH and (words or literal == text):
            share = len(set(_terms(literal)).intersection(terms)) / len(terms) if terms else 1.0
            literals.append(Literal(literal, _literal_match(words, stop_words), share))
    if len(terms) > _MAX_TERMS:  # Of a pasted page, the long words say the most.
        terms = sorted(terms, key=len, reverse=True)[:_MAX_TERMS]
    words = [word for word in WORD.findall(text) if word.isalpha() and fold(word) in terms]
    rooted = roots((word for word in words if not UNSPACED_RUN.match(word)), language)
    exact = tuple(literals[:_MAX_LITERALS])
    unasked = {*_terms(date), *stop_words} if period else ()
    undated = [term for term in terms if term not in unasked]
    intent, topic = intent_of(text, undated, is_dated=period is not None)
    return Query(text, subject, language, tuple(terms), exact, period, rooted, intent, tuple(topic))


def term_match(term: str) -> str:
    return _phrase([term])


def word_match(query: Query, word: str) -> str:
    """An FTS5 query for one of a query's words, in any of the forms that search finds."""
    root = query.roots.get(fold(word))
    forms = [_phrase(parts(word)), _phrase([whole(word) or ""]), root and f"{term_match(root)}*"]
    return " OR ".join(filter(None, forms))


@lru_cache(maxsize=20_000)
def word_terms(word: str) -> tuple[str, ...]:
    """Every term that one match of WORD is found by."""
    return (*parts(word), *filter(None, [whole(word)]))


def _period_and_subject(text: str, now: datetime) -> tuple[tuple[float, float] | None, str, str]:
    """The period, the subject, and the words that name the period."""
    if not (found := find_period(text, now)):
        return None, text, ""
    period, words = found
    if relative_period(words, now):  # A memory may hold a date, but not "three weeks ago".
        text = re.sub(re.escape(words), "", text, flags=re.IGNORECASE)
    return (period.start.timestamp(), period.end.timestamp()), text, words


def _terms(text: str) -> list[str]:
    return list(dict.fromkeys(term for word in WORD.findall(text) for term in word_terms(word)))


def _literals(text: str) -> Iterator[str]:
    if not text.isalpha() or UNSPACED_RUN.search(text):
        yield text
    for quoted in _QUOTED.finditer(text):
        yield quoted[quoted.lastindex or 0].strip()
    for word in text.split():
        word = word.strip(_AROUND_A_WORD).rstrip(".").rstrip(_AROUND_A_WORD)
        if _IDENTIFIER.search(word):
            yield word


def _literal_match(words: list[str], stop_words: Collection[str]) -> str:
    """Stop words make a phrase slow to find, and a few other words narrow it down as well."""
    content = [word for word in words if word not in stop_words]
    if _MIN_CONTENT_WORDS <= len(content) < len(words):
        return " AND ".join(map(term_match, content))
    return _phrase(words)


def _phrase(terms: Iterable[str]) -> str:
    *first, last = [term.replace('"', '""') for term in terms] or [""]
    if not last:
        return ""
    # In scripts without spaces the index holds pairs, so one character is the start of a term.
    prefix = "*" if len(last) == 1 and UNSPACED_RUN.match(last) else ""
    return f'"{" ".join([*first, last])}"{prefix}'


def with_frequencies(connection: Connection, query: Query) -> Query:
    """Fill in `counts`, `common` and `prefilter`."""
    if len(query.terms) < 2:
        return query
    counts = {term: count_matches(connection, term_match(term)) for term in query.terms}
    query = query._replace(counts=counts)
    if (size := count_passages(connection)) < _MIN_PASSAGES:
        return query
    common = frozenset(term for term, count in counts.items() if count > size * _COMMON_SHARE)
    return query._replace(
        common=common if len(common) < len(counts) else frozenset(),
        prefilter="" if query.roots else _prefilter(counts),
    )


def _prefilter(counts: Mapping[str, int]) -> str:
    """Match any rare term, or two frequent ones. One frequent term alone scores too low."""
    terms = sorted(counts, key=counts.__getitem__, reverse=True)
    frequent = sum(counts[term] > _FREQUENT for term in terms[:_MAX_FREQUENT_TERMS])
    if not frequent:
        return ""
    matches = [term_match(term) for term in terms]
    pairs = (
        f"({matches[n]} AND ({' OR '.join(matches[n + 1 : frequent])}))"
        for n in range(frequent - 1)
    )
    return " OR ".join([*matches[frequent:], *pairs])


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
        if (answered := [query_term for term in terms for query_term in asked.get(stem[term], ())])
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
    if _contains_whole(text, literal):
        return 1.0
    return 0.7 if _contains_whole(fold(" ".join(text.split())), fold(literal)) else 0.0


def _contains_whole(text: str, literal: str) -> bool:
    """Whether `literal` is in `text` as whole words: `OC-4125` is not in `OC-41252`."""
    for start, end in _occurrences(text, literal):
        edges = (text[max(start - 1, 0) : start + 1] if start else "", text[end - 1 : end + 1])
        if not any(_JOINED.fullmatch(edge) and not UNSPACED_RUN.search(edge) for edge in edges):
            return True
    return False


def _as_a_word(text: str, word: str) -> Iterator[tuple[int, int]]:
    for start, end in _occurrences(text, word):
        before = max(start - 1, 0)
        if any(match.span() == (start, end) for match in WORD.finditer(text, before, end + 3)):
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
