"""The statements of a text, and the hall that they put it in."""

from collections.abc import Sequence
from typing import NamedTuple

from palacelog._text.statements.matching import matcher
from palacelog._text.statements.sentences import sentences
from palacelog._text.statements.weighing import weigh
from palacelog._text.statements.words import words_of

_MAX_SENTENCE = 600
"""A longer run of characters without a stop is pasted data, and no quote."""

# A feeling is context for a memory, and no kind of memory. On a tie the earlier hall wins.
_HALLS = {
    "hall_facts": ("decision",),
    "hall_preferences": ("preference",),
    "hall_discoveries": ("discovery",),
    "hall_events": ("milestone", "problem"),
    "hall_advice": ("advice",),
}
_LEAST_FOR_A_HALL = 0.3
_SUPPORT = 0.15
"""The share of their weight that a hall's second and third statements add to its first."""


class Statement(NamedTuple):
    start: int
    end: int
    """`text[start:end]` is a whole sentence, or a list item without its bullet."""
    kind: str
    """One of `languages.KINDS`."""
    weight: float
    """From 0 to 1: how firm, lasting and informative it is."""
    standalone: bool
    """Whether it is short and clean, and makes sense months later with no context."""


def find_statements(text: str, *, personal: bool) -> list[Statement]:
    """Return the statements of a text in their order, at most one a sentence.

    `personal` marks a person's own words, as against an assistant's reply or a document.
    """
    cues = matcher(personal=personal)
    statements = []
    for start, end in sentences(text):
        if end - start > _MAX_SENTENCE:
            continue
        sentence = text[start:end]
        question_mark = "?" in sentence[-3:] or "？" in sentence[-3:]
        if match := cues.best(words_of(sentence), question_mark=question_mark):
            weight, standalone = weigh(match, sentence, personal=personal)
            statements.append(Statement(start, end, match.cue.kind, weight, standalone))
    return statements


def hall_of(statements: Sequence[Statement]) -> str | None:
    """The hall of the weightiest statements. One firm decision outweighs a page of tips."""
    scores = {}
    for hall, kinds in _HALLS.items():
        weights = sorted((each.weight for each in statements if each.kind in kinds), reverse=True)
        scores[hall] = sum(weights[:1]) + _SUPPORT * sum(weights[1:3])
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] >= _LEAST_FOR_A_HALL else None
