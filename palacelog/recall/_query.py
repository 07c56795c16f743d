"""A query is plain text. Nothing in it is an operator, for FTS5 or for us."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from palacelog._text.inflection import language_of, roots
from palacelog._text.periods import find_period, relative_period
from palacelog._text.stop_words import STOP_WORDS
from palacelog._text.terms import UNSPACED_RUN, WORD, fold, parts, whole

_MOST_TERMS = 64
_MOST_LITERALS = 6
_ENOUGH_WORDS = 3
_LONGEST_LITERAL = 200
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
_OWNER = re.compile(r"(\w+)(?:['’]s\b)?")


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
    common: frozenset[str] = frozenset()
    """The terms that most of the palace's drawers hold, unless that is all of them."""
    promising: str = ""
    """Which of very many matches are worth scoring, if any can be told to be."""

    @property
    def match(self) -> str:
        """A term as written matches its root too, and so counts more than another form."""
        begun = (f"{term_match(root)}*" for root in dict.fromkeys(self.roots.values()))
        return " OR ".join([*map(term_match, self.terms), *begun])

    @property
    def gist(self) -> str:
        """The text to embed. A name that is everywhere would draw its vector from the rest."""
        rest = _OWNER.sub(
            lambda word: "" if fold(word[1]) in self.common else word[0], self.subject
        )
        return " ".join(rest.split())


def parse(text: str, now: datetime, usual_language: str = "en") -> Query:
    text = " ".join(text.split())
    terms = _terms(text)
    language = language_of(text, set(terms), usual_language)
    stop_words = STOP_WORDS.get(language, STOP_WORDS["en"])
    period, subject = _when_and_what(text, now)
    for some in (_terms(_FRAMING.sub(" ", subject)), terms):
        if telling := [term for term in some if term not in stop_words]:
            terms = telling
            break
        subject = text
    literals = []
    for literal in dict.fromkeys(_literals(text)):
        words = [part for word in WORD.findall(literal) for part in parts(word)]
        if len(literal) <= _LONGEST_LITERAL and (words or literal == text):
            share = len(set(_terms(literal)).intersection(terms)) / len(terms) if terms else 1.0
            literals.append(Literal(literal, _holders(words, stop_words), share))
    if len(terms) > _MOST_TERMS:  # Of a pasted page, the long words say the most.
        terms = sorted(terms, key=len, reverse=True)[:_MOST_TERMS]
    words = [word for word in WORD.findall(text) if word.isalpha() and fold(word) in terms]
    rooted = roots((word for word in words if not UNSPACED_RUN.match(word)), language)
    exact = tuple(literals[:_MOST_LITERALS])
    return Query(text, subject, language, tuple(terms), exact, period, rooted)


def term_match(term: str) -> str:
    return _phrase([term])


@lru_cache(maxsize=20_000)
def word_terms(word: str) -> tuple[str, ...]:
    """Every term that one match of WORD is found by."""
    return (*parts(word), *filter(None, [whole(word)]))


def _when_and_what(text: str, now: datetime) -> tuple[tuple[float, float] | None, str]:
    if not (found := find_period(text, now)):
        return None, text
    period, words = found
    if relative_period(words, now):  # Nobody said "three weeks ago" then. A date they may have.
        text = re.sub(re.escape(words), "", text, flags=re.IGNORECASE)
    return (period.start.timestamp(), period.end.timestamp()), text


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


def _holders(words: list[str], stop_words: Collection[str]) -> str:
    """Stop words make a phrase slow to find, and a few other words narrow it down as well."""
    telling = [word for word in words if word not in stop_words]
    if _ENOUGH_WORDS <= len(telling) < len(words):
        return " AND ".join(map(term_match, telling))
    return _phrase(words)


def _phrase(terms: Iterable[str]) -> str:
    *first, last = [term.replace('"', '""') for term in terms] or [""]
    if not last:
        return ""
    # In scripts without spaces the index holds pairs, so one character is the start of a term.
    prefix = "*" if len(last) == 1 and UNSPACED_RUN.match(last) else ""
    return f'"{" ".join([*first, last])}"{prefix}'
