"""A query is plain text. Nothing in it is an operator, for FTS5 or for us."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from palacelog._text.periods import find_period
from palacelog._text.stop_words import stop_words_of
from palacelog._text.terms import UNSPACED_RUN, WORD, parts, whole

_MOST_TERMS = 64
_MOST_LITERALS = 6
_LONGEST_LITERAL = 200
_QUOTED = re.compile(r'"([^"\n]+)"|`([^`\n]+)`|“([^“”\n]+)”')
_AROUND_A_WORD = "\"'`“”‘’()[]{}<>,;:!?"
# Punctuation inside a word, a change of case, digits beside letters, or a command-line flag.
_IDENTIFIER = re.compile(
    r"\w[_./\\:@#=]+\w|[a-z][A-Z]|[A-Z]{2}[a-z]{2}|[A-Za-z]-?\d|\d-?[A-Za-z]+\d|\w(\+\+|#)$"
    r"|^(--|[_.$@#])\w|\d{5}"
)


class Literal(NamedTuple):
    """A part of the query that is best found exactly as written."""

    text: str
    match: str
    """What FTS5 can find of it. Empty when it is all symbols."""
    share: float
    """How much of the query it is."""


class Query(NamedTuple):
    text: str
    terms: tuple[str, ...]
    literals: tuple[Literal, ...]
    period: tuple[float, float] | None
    """The time that the query mentions, in seconds since the epoch."""

    @property
    def match(self) -> str:
        return " OR ".join(map(term_match, self.terms))


def parse(text: str, now: datetime) -> Query:
    text = " ".join(text.split())
    terms = _terms(text)
    stop_words = stop_words_of(set(terms))
    terms = [term for term in terms if term not in stop_words] or terms
    literals = []
    for literal in dict.fromkeys(_literals(text)):
        words = [part for word in WORD.findall(literal) for part in parts(word)]
        if len(literal) <= _LONGEST_LITERAL and (words or literal == text):
            share = len(set(_terms(literal)).intersection(terms)) / len(terms) if terms else 1.0
            literals.append(Literal(literal, _phrase(words), share))
    if len(terms) > _MOST_TERMS:  # Of a pasted page, the long words say the most.
        terms = sorted(terms, key=len, reverse=True)[:_MOST_TERMS]
    found = find_period(text, now)
    period = (found.start.timestamp(), found.end.timestamp()) if found else None
    return Query(text, tuple(terms), tuple(literals[:_MOST_LITERALS]), period)


def term_match(term: str) -> str:
    return _phrase([term])


def word_terms(word: str) -> list[str]:
    """Every term that one match of WORD is found by."""
    return [*parts(word), *filter(None, [whole(word)])]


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


def _phrase(terms: Iterable[str]) -> str:
    *first, last = [term.replace('"', '""') for term in terms] or [""]
    if not last:
        return ""
    # In scripts without spaces the index holds pairs, so one character is the start of a term.
    prefix = "*" if len(last) == 1 and UNSPACED_RUN.match(last) else ""
    return f'"{" ".join([*first, last])}"{prefix}'
