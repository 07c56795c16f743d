"""Telling which sentences of a text another text replaces."""

import re

from palacelog.text.sentences import sentences
from palacelog.text.terms import stems, stop_words_of, words_of

_LABEL = re.compile(r"^(?:User|Assistant|Agent)(?: \(\w+\))?: ", re.MULTILINE)
# A judgement: fewer words than this, as in "Noted, thanks", state nothing.
_MIN_STATEMENT_TERMS = 2


def sentences_with(text: str, words: str) -> list[str]:
    """The sentences of a drawer that have these words, or that are among them."""
    wanted = " ".join(words.casefold().split())
    said = ((sentence, " ".join(sentence.casefold().split())) for sentence in _sentences(text))
    return [sentence for sentence, own in said if wanted and (wanted in own or own in wanted)]


def sentences_about(text: str, other: str) -> list[str]:
    """The sentences of an exchange that have most to do with another text.

    It gives none if they cannot be told from the rest, or if there is no rest.
    """
    wanted = _terms(other)
    said = {sentence: _terms(sentence) for sentence in _sentences(text)}
    shared = {s: len(own & wanted) for s, own in said.items() if len(own) >= _MIN_STATEMENT_TERMS}
    most = max(shared.values(), default=0)
    best = [sentence for sentence, count in shared.items() if count == most]
    return best if len(best) < len(shared) else []


def _sentences(text: str) -> list[str]:
    text = _LABEL.sub("", text)
    return [text[start:end] for start, end in sentences(text)]


def _terms(text: str) -> set[str]:
    words = words_of(text)
    return set(stems(words - stop_words_of(words)).values())
