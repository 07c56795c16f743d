"""Recognising the same words in another spelling, letter case or layout."""

import re
import unicodedata
from functools import cache

_UNSPACED = "\u3041-\u3096\u30a1-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_INVISIBLE = "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"
_ACCENTS = "\u0300-\u036f\u3099\u309a"
_PLAIN = str.maketrans(
    dict.fromkeys("‘’‚‛ʼ′´‹›", "'")
    | dict.fromkeys("“”„‟″«»", '"')
    | dict.fromkeys("‐‑‒–—―−", "-")
    | dict.fromkeys(_INVISIBLE, "")
)
_ASCII_WORD = r"[A-Za-z0-9]+"
_LETTER = rf"[^\W_{_UNSPACED}]"
_WORD = rf"[{_UNSPACED}][{_ACCENTS}]?|{_LETTER}+(?:[{_ACCENTS}{_INVISIBLE}]+{_LETTER}*)*"


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """On first use, since capture hooks import this module."""
    return re.compile(pattern)


def folded(text: str) -> str:
    """One form for every normal form, letter case, style of quotes and dashes, and line wrap."""
    if text.isascii():
        text = " ".join(text.lower().split())
    else:
        text = " ".join(_folded_word(text).split())
        text = _compiled(rf"(?<=[{_UNSPACED}]) (?=[{_UNSPACED}])").sub("", text)
    return _compiled("-{2,}").sub("-", text) if "--" in text else text


def unwrapped(text: str) -> str:
    """Without the signs that continue a comment or a quotation on each line."""
    return _compiled(r"\n[ \t]*(?:(?:[#>*;]+|//+|--)[ \t]+)+").sub("\n", text)


def words_of(text: str) -> list[str]:
    """The folded runs of letters and digits. A Chinese or Japanese character is a word."""
    if text.isascii():
        return _compiled(_ASCII_WORD).findall(text.lower())
    found = _compiled(_WORD).findall(text)
    return [word.lower() if word.isascii() else _folded_word(word) for word in found]


def word_spans(text: str) -> list[tuple[int, int]]:
    """Where each of `words_of` is."""
    pattern = _compiled(_ASCII_WORD if text.isascii() else _WORD)
    return [word.span() for word in pattern.finditer(text)]


def _folded_word(text: str) -> str:
    lower = unicodedata.normalize("NFKC", text.translate(_PLAIN)).casefold()
    return unicodedata.normalize("NFKC", lower)


# The words without which `text.changes` seldom infers a replacement.
_PERSON_CHANGES = frozenset(
    """
    now nowadays instead rather longer anymore mind scratch correction update forward wrong misspoke
    switch switched switching migrate migrated migrating moved changed raised lowered increased
    decreased reduced bumped postponed rescheduled extended shortened upgraded downgraded rename
    renamed replaced swapped drop dropped dropping ditched abandoned stop stopped quit cancelled
    canceled revert reverted never thoughts
    """.split()
)
_ASSISTANT_CHANGES = ("was wrong", "was mistaken", "was incorrect", "red herring", "revert")


def may_take_back(text: str, role: str) -> bool:
    """A quick guess at whether a message replaces something that was said. It errs towards yes."""
    if role == "assistant":
        return any(map(text.lower().__contains__, _ASSISTANT_CHANGES))
    return not _PERSON_CHANGES.isdisjoint(words_of(text))
