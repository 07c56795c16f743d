"""What keyword search takes for a word, in texts and in queries alike.

FTS5's own tokenizer stems English and splits at punctuation. It knows nothing of identifiers, of
letters such as ł, or of scripts without spaces, so texts are rewritten here before it sees them.
"""

import re
import sqlite3
import unicodedata
from collections.abc import Iterable
from contextlib import closing
from functools import lru_cache

TOKENIZER = "porter unicode61 remove_diacritics 2 categories 'L* N* Co Mc Mn'"

# Thai and Lao, Myanmar, Khmer, kana, Han and Hangul.
_UNSPACED = (
    "\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff"
    "\uac00-\ud7a3\uf900-\ufaff\U00020000-\U000323af"
)
# Python's \w leaves out combining marks, which are half of a word in Indic scripts.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0970-\u0dff"
UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
WORD = re.compile(rf"[{_UNSPACED}]+|(?:[^\W{_UNSPACED}]|[{_MARKS}])+(?:\+\+|#(?!\w))?")

_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_SIGNED = re.compile(r"\b[A-Za-z](?:\+\+|#(?!\w))")
_ASCII_WORD = re.compile(r"[A-Za-z0-9_]+")
# Accents of Latin, Greek and Cyrillic, the vowel points of Hebrew and Arabic, variation selectors.
_OPTIONAL_MARKS = re.compile("[\u0300-\u036f\u0591-\u05bd\u064b-\u065f\ufe00-\ufe0f]")
_UNDECOMPOSED = str.maketrans(
    {"ł": "l", "ø": "o", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}
)
_MOST_STEMS = 50_000
_stemmed: dict[str, str] = {}


def fold(text: str) -> str:
    """Take away case and accents."""
    if text.isascii():
        return text.lower()
    bare = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare).casefold().translate(_UNDECOMPOSED)


def spaced(text: str) -> str:
    """Fold a text and put spaces inside its identifiers and between its unspaced words."""
    text = fold(_HUMP.sub(" ", text))
    return text if text.isascii() else UNSPACED_RUN.sub(_as_pairs, text)


def indexed(text: str) -> str:
    """What FTS5 is given for a text. Whole identifiers come last, so that phrases stay intact."""
    wholes = filter(None, map(whole, _ASCII_WORD.findall(text) + _SIGNED.findall(text)))
    return " ".join([spaced(text), *wholes])


@lru_cache(maxsize=20_000)
def whole(word: str) -> str | None:
    """The one term for all of `RetryPolicy`, `retry_policy` or `C++`; None for a plain word."""
    if _SIGNED.fullmatch(word):
        return word.lower().replace("++", "plusplus").replace("#", "sharp")
    if word.isascii() and ("_" in word.strip("_") or _HUMP.search(word)):
        return word.replace("_", "").lower()
    return None


def parts(word: str) -> list[str]:
    """The terms within one match of WORD."""
    terms = spaced(word).replace("_", " ").rstrip("+#").split()
    return terms[:-1] if len(terms) > 1 and UNSPACED_RUN.match(word) else terms


def stems(terms: Iterable[str]) -> dict[str, str]:
    """Each term as the index holds it. FTS5 is asked, so that the two cannot disagree."""
    found = {term: _stemmed.get(term, "") for term in terms}
    if missing := [term for term, stem in found.items() if not stem]:
        if len(_stemmed) > _MOST_STEMS:
            _stemmed.clear()
        _stemmed.update(new := _stemmed_by_fts5(missing))
        found |= new
    return found


def _stemmed_by_fts5(distinct: list[str]) -> dict[str, str]:
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f'CREATE VIRTUAL TABLE t USING fts5(x, tokenize="{TOKENIZER}")')
        connection.execute("CREATE VIRTUAL TABLE v USING fts5vocab(t, instance)")
        connection.executemany("INSERT INTO t(rowid, x) VALUES (?, ?)", enumerate(distinct))
        found = dict(connection.execute("SELECT doc, term FROM v WHERE offset = 0"))
    return {term: found.get(index, term) for index, term in enumerate(distinct)}


def _as_pairs(run: re.Match[str]) -> str:
    """Overlapping pairs, then the last character, so that every character begins a term."""
    return " " + " ".join(run[0][index : index + 2] for index in range(len(run[0]))) + " "
