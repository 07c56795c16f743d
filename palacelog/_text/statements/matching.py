"""Finds the weightiest cue that a sentence really asserts."""

from functools import cache
from typing import NamedTuple

from palacelog._text.statements.languages import Cue, Language, languages
from palacelog._text.statements.words import PAUSE, line_of

_NEGATION_REACH = 4
_VOID_AFTER_A_CONDITION = ("decision", "milestone", "discovery", "problem")
"""What follows "If it is slow," has not happened, but it can be a standing rule or advice."""


class Match(NamedTuple):
    cue: Cue
    line: str
    start: int
    end: int
    """`line[start:end]` is the cue's words, with a space on both sides."""
    asks: bool
    """Whether the sentence goes on to ask something."""


class Matcher:
    """Every language's cues for one voice, indexed by their rarest words."""

    def __init__(self, *, personal: bool) -> None:
        self._cues: dict[str, list[Cue]] = {}
        for language in languages():
            for cue in language.cues(personal=personal):
                for word in cue.needs[0]:
                    self._cues.setdefault(word, []).append(cue)
        self._anchors = frozenset(self._cues)

    def best(self, words: list[str], *, question_mark: bool) -> Match | None:
        anchors = self._anchors.intersection(words)
        if not anchors:
            return None
        present = set(words)
        possible = set()
        for anchor in anchors:
            for cue in self._cues[anchor]:
                for needed in cue.needs:
                    if needed.isdisjoint(present):
                        break
                else:
                    possible.add(cue)
        if not possible:
            return None
        line = line_of(words)
        for cue in sorted(possible, key=lambda cue: cue.order):
            found = cue.regex.search(line)
            if found is None or not _is_in(cue.language, present):
                continue
            question = cue.language.sign("question").search(line)
            if question.start() < found.end() - 1 if question else question_mark:
                continue
            if _is_asserted(cue, line[: found.start() + 1]):
                return Match(cue, line, found.start(), found.end(), question is not None)
        return None


@cache
def matcher(*, personal: bool) -> Matcher:
    return Matcher(personal=personal)


def _is_in(language: Language, words: set[str]) -> bool:
    """Whether no other language has more of its common words among these."""
    own = len(language.common & words)
    return all(len(other.common & words) <= own for other in languages())


def _is_asserted(cue: Cue, before: str) -> bool:
    """Whether the words before a cue leave it standing: neither denied nor supposed."""
    if before == " ":
        return True
    clause = before.rpartition(PAUSE)[2]
    if cue.language.sign("negation").search(line_of(clause.split()[-_NEGATION_REACH:])):
        return False
    scope = before if cue.kind in _VOID_AFTER_A_CONDITION else clause
    return not cue.language.sign("condition").search(scope)
