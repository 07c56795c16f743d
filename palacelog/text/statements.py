"""The statements of a text, their weight, and the hall that they put it in."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from palacelog.text.cues import PAUSE, Cue, Language, Sign, languages, line_of, words_of
from palacelog.text.sentences import is_clean, plain, sentences

_NEGATION_REACH = 4  # In words before the cue.
_VOID_AFTER_A_CONDITION = ("decision", "milestone", "discovery", "problem")
"""What follows "If it is slow," has not happened, but it can be a standing rule or advice."""

MAX_STANDALONE = 200

# Adjustments to a cue's weight, which runs from 0 to 1. They are judgements, small enough that the
# cue mostly decides. docs/rooms.md has the measured accuracy of the whole.
_REASON_BONUS = 0.08
_LASTING_BONUS = 0.05
_DETAIL_BONUS = 0.02
"""For each word that carries meaning, up to `_MAX_DETAILS`."""
_MAX_DETAILS = 4
_LENGTH_PENALTY = -0.002
"""For each character past `_BRIEF_LENGTH`."""
_BRIEF_LENGTH = 120
_HEDGE_PENALTY = -0.15
_PASSING_PENALTY = -0.2
_DEPENDENT_FACTOR = 0.75
_IMPERSONAL_FACTOR = 0.85
_FLEETING_FACTOR = 0.6

# Set by reading the statements of two coding histories of about 100 sessions each.
_REPORTS = {"milestone": 5, "problem": 3}
"""How many words of an assistant's report have to tell it from any other day's."""
_FRAGMENT_DETAILS = 3
"""With this many words of substance, a person's sentence survives an "it" that it leaves open."""
_MAX_QUOTE = 300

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
_MIN_HALL_SCORE = 0.3
_SUPPORT_SHARE = 0.15
"""The share of their weight that a hall's second and third statements add to its first."""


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
        """The weightiest cue that a sentence asserts, and does not ask, deny or suppose."""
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
            is_asked = question.start() < found.end() - 1 if question else question_mark
            if is_asked:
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


def weigh(match: Match, sentence: str, *, personal: bool) -> tuple[float, bool, bool]:
    """Return a statement's weight, whether it stands alone, and whether it is worth a quote."""
    language, line = match.cue.language, match.line
    details = len(_meaningful(language, line[: match.start] + line[match.end - 1 :]))
    lasting = language.sign("lasting").search(line) is not None
    passing = not lasting and language.sign("passing").search(line) is not None
    words = plain(sentence)
    length = len(words)
    is_fleeting = _is_fleeting(match, words, personal=personal)
    is_whole = details > 0 and not (is_fleeting or _lacks_referent(match, lasting=lasting))
    standalone = (
        is_whole and not (passing or match.asks) and length <= MAX_STANDALONE and is_clean(sentence)
    )
    is_report = match.cue.kind in _REPORTS
    if personal:
        # People run on, and "I got the job today" is no less worth keeping for its last word.
        is_guess = is_report and (words[-1] in "?:" or language.sign("hedge").search(line))
        is_quotable = not (is_fleeting or is_guess) and (is_whole or details >= _FRAGMENT_DETAILS)
        is_quotable = is_quotable and not language.sign("errand").search(line)
    else:
        is_quotable = (
            is_whole
            and not (passing or match.asks or (is_report and language.sign("upkeep").search(line)))
            and length <= _MAX_QUOTE
            and _is_full(words)
        )
    weight = (
        match.cue.weight
        + _DETAIL_BONUS * min(details, _MAX_DETAILS)
        + _LENGTH_PENALTY * max(min(length, MAX_STANDALONE) - _BRIEF_LENGTH, 0)
        + (_REASON_BONUS if language.sign("reason").search(line) else 0)
        + (_HEDGE_PENALTY if language.sign("hedge").search(line) else 0)
        + (_LASTING_BONUS if lasting else 0)
        + (_PASSING_PENALTY if passing else 0)
    )
    weight *= (1 if standalone else _DEPENDENT_FACTOR) * (1 if personal else _IMPERSONAL_FACTOR)
    weight *= _FLEETING_FACTOR if is_fleeting else 1
    return round(min(max(weight, 0.05), 1.0), 3), standalone, is_quotable


def _is_fleeting(match: Match, sentence: str, *, personal: bool) -> bool:
    """Whether a statement was of interest only when it was made.

    An assistant at work says many: what it is about to do, what would happen if, that the tests
    pass, that "the bug is fixed". A failing check is worth keeping only with its cause.
    """
    language, line = match.cue.language, match.line
    is_report = match.cue.kind in _REPORTS
    if personal and not is_report:
        return False
    cue = line[match.start : match.end].split()
    subject = {
        word
        for word in _meaningful(language, line_of(words_of(sentence)))
        if not (word in cue or word in language.routine or word.isdigit())
    }
    if not subject or (not personal and language.sign("narration").search(line)):
        return True
    if not is_report:
        return False
    has_cause = match.cue.kind == "problem" and language.sign("reason").search(line)
    if not has_cause and _overlaps(match, "checks"):
        return True
    return not personal and bool(
        len(subject) < _REPORTS[match.cue.kind] or language.sign("unsettled").search(line)
    )


def _overlaps(match: Match, sign: Sign) -> bool:
    found = match.cue.language.sign(sign).finditer(match.line)
    return any(each.start() < match.end - 1 and match.start < each.end() - 1 for each in found)


def _is_full(sentence: str) -> bool:
    """Whether it ends as a sentence does, unlike a list's item or the words that lead to a list."""
    return sentence.rstrip(")\"'”’»").endswith((".", "!", "。", "！"))


def _lacks_referent(match: Match, *, lasting: bool) -> bool:
    """Whether the sentence points at something that it does not name."""
    language, line = match.cue.language, match.line
    # In a standing rule, "here" is the project.
    pointing = language.sign("place").sub(" ", line) if lasting else line
    if language.sign("dangling").search(pointing):
        return True
    pronoun = language.sign("pronoun").search(line)
    if pronoun is None:
        return False
    # The word just before a pronoun is its verb or a conjunction, and not what it stands for.
    stop = line.rfind(" ", 0, pronoun.start()) + 1
    return not _meaningful(language, line[: min(match.start, stop)] + line[match.end - 1 : stop])


def _meaningful(language: Language, line: str) -> list[str]:
    return [word for word in line.split() if word != PAUSE and word not in language.common]


class Statement(NamedTuple):
    start: int
    end: int
    """`text[start:end]` is a whole sentence, or a list item without its bullet."""
    kind: str
    """One of `cues.KINDS`."""
    weight: float
    """From 0 to 1: how firm, lasting and informative it is."""
    standalone: bool
    """Whether it is short and clean, and makes sense months later with no context."""
    is_quotable: bool = False
    """Whether it is worth a drawer of its own. That may be longer, and may hold code."""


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
            judged = weigh(match, sentence, personal=personal)
            statements.append(Statement(start, end, match.cue.kind, *judged))
    return statements


def is_narration(sentence: str) -> bool:
    """Whether it tells what its speaker is doing or about to do, or how the checks went."""
    line = line_of(words_of(sentence))
    signs: tuple[Sign, ...] = ("narration", "checks")
    return any(language.sign(sign).search(line) for language in languages() for sign in signs)


def hall_of(statements: Sequence[Statement]) -> str | None:
    """The hall of the weightiest statements. One firm decision outweighs a page of tips."""
    scores = {}
    for hall, kinds in _HALLS.items():
        weights = sorted(
            (statement.weight for statement in statements if statement.kind in kinds), reverse=True
        )
        scores[hall] = sum(weights[:1]) + _SUPPORT_SHARE * sum(weights[1:3])
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] >= _MIN_HALL_SCORE else None
