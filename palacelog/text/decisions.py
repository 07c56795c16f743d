"""The decisions and preferences in a person's words that could stand as rules by themselves."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from palacelog.text.clauses import asserted_sentences
from palacelog.text.practices import any_of, particulars
from palacelog.text.sentences import is_clean, plain
from palacelog.text.statements import MAX_STANDALONE, Statement
from palacelog.text.terms import evident_language, words_of

# Judgements. "We chose YAML" has one word of its own, and leaves out what it was chosen for.
_MIN_PARTICULARS = 2
_MIN_WEIGHT = 0.5
# Other languages have cues but no grammar here, so only their firmest statements count.
_MIN_FOREIGN_WEIGHT = 0.8

_WE = r"(?:we|i|the team)(?:'ve| have| has)? (?:finally |all )?"
_SETTLED = any_of(
    rf"""{_WE}(?:decided|agreed|chose|chosen|settled on|standardi[sz]ed on|opted)
    (?:our|the team's) (?:convention|policy|rule|standard) is|^decision(?=:)
    i (?:always |generally |usually |really )?prefer"""
)
# These also report a day's work, so they need a reason or the thing that was given up.
_CHOSEN = any_of(
    rf"""{_WE}(?:switched|moved|migrated|went with|picked)
    we(?:'re| are|'ll| will) (?:going with|go with|sticking with|staying on|using|use)|we use"""
)
_GROUNDS = re.compile(r"\b(?:because|since|instead of|rather than|from \S+ to)\b|\((?:\S+ ){3}")
_UNSETTLED = any_of(
    r"""maybe|perhaps|probably|might|i think|i guess|not sure|for now|this time|today|yet|if|whether
    (?:option|approach|variant|alternative|plan|solution) \w|former|latter|(?:first|second|last) one
    your|you|this|these|those|here|branch|folder|directory"""
)
_OPENS_A_CLAUSE = re.compile(r"(?:^|[,;:] (?:but |so |and )?)$")
# One person also decides to go for a walk.
_ERRAND = re.compile(
    r"i\S* (?:\w+ )?(?:decided|chose|agreed|opted) to "
    r"(?!use|keep|drop|adopt|switch|stick|stay (?:on|with)|go with|store|migrate|deprecate)"
)
_PRONOUN = any_of("it|that|them")
_NEXT_REQUEST = re.compile(r"(?i)[,;]? (?:(?:so |and )?(?:can|could) you|please)\b")
_LEAD = re.compile(r"(?i)(?:(?:ok(?:ay)?|so|yes|yeah|also|btw|fyi|and|but|note)\b[\s,:]*)*")


class Decision(NamedTuple):
    quote: str
    kind: str
    """`decision` or `preference`."""
    is_settled: bool
    """Whether it is firm, and says enough, to be told to a new session unconfirmed."""


def find_decisions(text: str, statements: Sequence[Statement]) -> Iterator[Decision]:
    """`statements` are those of the same text."""
    cued = {
        statement.start: statement
        for statement in statements
        if statement.kind in ("decision", "preference")
    }
    for start, end, is_step, _ in asserted_sentences(text):
        sentence = _NEXT_REQUEST.split(text[start:end])[0]
        quote = plain(_LEAD.sub("", sentence, count=1))
        line, statement = quote.lower().replace("’", "'"), cued.get(start)
        if is_step or "?" in line or len(quote) > MAX_STANDALONE:
            continue
        if _is_settled(line) and is_clean(sentence):
            yield Decision(quote, "preference" if "prefer" in line else "decision", is_settled=True)
        elif statement and statement.standalone and statement.weight >= _MIN_WEIGHT:
            is_foreign = evident_language(words_of(line)) not in ("en", None)
            is_firm = is_foreign and statement.weight >= _MIN_FOREIGN_WEIGHT
            yield Decision(quote, statement.kind, is_settled=is_firm)


def _is_settled(line: str) -> bool:
    cue = _SETTLED.search(line) or (_GROUNDS.search(line) and _CHOSEN.search(line))
    if not cue or _UNSETTLED.search(line) or _ERRAND.match(line, cue.start()):
        return False
    # "I'm glad that we chose ..." and "since we moved ..." are about something else.
    if not _OPENS_A_CLAUSE.search(line[: cue.start()]):
        return False
    rest = re.sub(r"^ that\b", "", line[cue.end() :])
    pronoun = _PRONOUN.search(rest)
    # A pronoun is fine once there is something for it to stand for, or a colon explains it.
    if pronoun and len(particulars(rest[: pronoun.start()])) < 1 and ":" not in rest:
        return False
    return len(particulars(rest)) >= _MIN_PARTICULARS
