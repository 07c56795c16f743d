"""Notices texts that an English model serves badly."""

import unicodedata
from collections import Counter
from collections.abc import Iterable

from palacelog._text.stop_words import STOP_WORDS
from palacelog._text.terms import UNSPACED_RUN, WORD, fold
from palacelog.models._table import MULTILINGUAL_MODEL

SWITCH_COMMAND = f"palacelog config set embedding_model {MULTILINGUAL_MODEL}"

_CHARACTERS_READ = 2000
_FEWEST_TEXTS = 3
_STOP_WORD_SHARE = 0.08
_ACCENTED_WORD_SHARE = 0.15


def is_mostly_not_english(texts: Iterable[str]) -> bool:
    """Texts whose language cannot be told, such as lists and numbers, count for little."""
    votes = Counter(_is_english(text[:_CHARACTERS_READ]) for text in texts)
    return votes[False] >= max(_FEWEST_TEXTS, votes[True] + 1, votes[None] / 2)


def _is_english(text: str) -> bool | None:
    words = [word for word in WORD.findall(text) if word[0].isalpha()]
    # Two characters of a script without spaces make about a word.
    unspaced = sum(map(len, UNSPACED_RUN.findall(text))) / 2
    latin = [word for word in words if unicodedata.name(word[0], "").startswith("LATIN")]
    if max(unspaced, len(words) - len(latin)) > len(latin):
        return False
    # A single letter is as likely a variable as a word.
    folded = [fold(word) for word in latin if len(word) > 1]
    counts = {code: sum(word in some for word in folded) for code, some in STOP_WORDS.items()}
    language = max(counts, key=lambda code: (counts[code], code == "en"))
    if counts[language] >= max(2, _STOP_WORD_SHARE * len(folded)):
        return language == "en"
    accented = sum(not word.isascii() for word in latin)
    return False if accented >= max(2, _ACCENTED_WORD_SHARE * len(latin)) else None
