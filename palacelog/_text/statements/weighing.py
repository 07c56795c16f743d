"""How much a statement weighs, and whether it can be read without its context."""

from palacelog._text.statements.languages import Language
from palacelog._text.statements.matching import Match
from palacelog._text.statements.sentences import is_clean, plain
from palacelog._text.statements.words import PAUSE

MAX_STANDALONE = 200

_REASON = 0.08
_LASTING = 0.05
_DETAIL = 0.02
"""For each word that carries meaning, up to `_DETAILS`."""
_DETAILS = 4
_WORDY = -0.002
"""For each character past `_BRIEF`."""
_BRIEF = 120
_HEDGE = -0.15
_PASSING = -0.2
_DEPENDENT = 0.75
_SECOND_HAND = 0.85


def weigh(match: Match, sentence: str, *, personal: bool) -> tuple[float, bool]:
    """Return a statement's weight, and whether it stands alone."""
    language, line = match.cue.language, match.line
    details = len(_meaningful(language, line[: match.start] + line[match.end - 1 :]))
    lasting = language.sign("lasting").search(line) is not None
    passing = not lasting and language.sign("passing").search(line) is not None
    length = len(plain(sentence))
    standalone = (
        details > 0
        and not (passing or match.asks or _dangles(match))
        and length <= MAX_STANDALONE
        and is_clean(sentence)
    )
    weight = (
        match.cue.weight
        + _DETAIL * min(details, _DETAILS)
        + _WORDY * max(min(length, MAX_STANDALONE) - _BRIEF, 0)
        + _REASON * bool(language.sign("reason").search(line))
        + _HEDGE * bool(language.sign("hedge").search(line))
        + _LASTING * lasting
        + _PASSING * passing
    )
    weight *= (1 if standalone else _DEPENDENT) * (1 if personal else _SECOND_HAND)
    return round(min(max(weight, 0.05), 1.0), 3), standalone


def _dangles(match: Match) -> bool:
    """Whether the sentence points at something that it does not name."""
    language, line = match.cue.language, match.line
    if language.sign("dangling").search(line):
        return True
    pronoun = language.sign("pronoun").search(line)
    if pronoun is None:
        return False
    # The word just before a pronoun is its verb or a conjunction, and not what it stands for.
    stop = line.rfind(" ", 0, pronoun.start()) + 1
    return not _meaningful(language, line[: min(match.start, stop)] + line[match.end - 1 : stop])


def _meaningful(language: Language, line: str) -> list[str]:
    return [word for word in line.split() if word != PAUSE and word not in language.common]
