"""Telling what kind of thing an English question wants: a period's work, open steps or rules."""

import re
from typing import Literal

from palacelog.text.dates import WEEKDAYS

Intent = Literal["period", "open", "rule"]

# Words that ask about work in general. With a date and nothing else, they ask for that period.
_WORK = """
    work works worked working done happen happened happening go going went get got make made
    change changes changed changing start started starting begin began build built building finish
    finished complete completed accomplish accomplished achieve achieved ship shipped talk talked
    talking discuss discussed discussing busy focus focused focusing spend spent session sessions
    conversation conversations activity progress summary summarise summarize recap overview show
    list give thing things stuff anything everything something day morning afternoon evening night
    main mainly mostly else project repo repository codebase user team around since
"""
_UNDONE = """
    still open left leave remain remains remaining outstanding pending unfinished unresolved undone
    incomplete next step steps todo todos task tasks item items follow followup followups ups defer
    deferred postpone postponed loose end ends need needs yet currently right now
"""
_NORMS = """
    rule rules convention conventions guideline guidelines preference preferences prefer prefers
    preferred policy policies standing follow supposed allowed ok okay want wants wanted usually
    normally always never say said know way
"""
_GENERAL = {
    "period": frozenset([*_WORK.split(), *WEEKDAYS]),
    "open": frozenset(f"{_WORK} {_UNDONE}".split()),
    "rule": frozenset(f"{_WORK} {_NORMS}".split()),
}

_OPEN = re.compile(
    r"(?i)^(?:what|which|where|any|anything|is there|are there|do we|did we|list|show)\b.*?\b(?:"
    r"still (?:open|to do|to be done|pending|missing|needs?)|left (?:to do|open|undone|over)|"
    r"(?:(?<=\bis )|(?<=\bare )|(?<=['’]s ))(?:left|next|open|pending)\b(?! [a-z]+\?*$)|"
    r"leave off|"
    r"remains to|remains(?=\W*$)|outstanding|unfinished|next steps?|"
    r"do next|to-?dos|follow[- ]?ups?|"
    r"(?:open|remaining) (?:steps|tasks|items|work)|loose ends|defer(?:red)?|postponed?)\b"
    r"|^(?:open|next|remaining) (?:steps|tasks)\W*$"
)
_RULE = re.compile(
    r"(?i)\b(?:how (?:do|should|must) (?:we|I|you)|(?:should|must|may) (?:I|we)|supposed to|"
    r"(?:how|when|where) (?:should|must)|is it (?:ok|okay|fine|allowed)|allowed to|"
    r"(?:do|does) (?:we|I|the user|the team) (?:want|prefer|like|have to|need to|always|usually)|"
    r"(?:is|are) (?:wanted|expected|preferred|required)|ha(?:s|ve) to be|"
    r"(?:our|my|any|user['’]s|team['’]s|project['’]s) (?:\w+ )?(?:rules|preferences|conventions?)|"
    r"(?:the|a|our|any) (?:\w+ )?(?:rules?|policy|conventions?) (?:for|on|about)|"
    r"what are the (?:\w+ )?(?:rules|conventions))\b"
)
_WHY = re.compile(
    r"(?i)\b(?:why|how come|what led to|c[ao]me from)\b"
    r"|\bthe (?:point|purpose|reason|rationale|motivation)s? (?:of|for|behind)\b"
    r"|^what (?:is|was|are|were) (?!we\b|I\b|you\b).* for\W*$"
)
_ASKS = re.compile(
    r"(?i)^(?:what|which|where|who|how|any|anything|is|are|do|did|was|were|list|show|tell|give|"
    r"remind|summari[sz]e|recap|can|could|please)\b|\?$"
)


def is_question(text: str) -> bool:
    """Other queries, such as a bare date, may be meant as a text to find."""
    return _ASKS.search(text) is not None


def asks_why(text: str) -> bool:
    return _WHY.search(text) is not None


def intent_of(text: str, terms: list[str], *, is_dated: bool) -> tuple[Intent | None, list[str]]:
    """What a query wants, and which of its terms say on what topic.

    `terms` are without those of its date.
    """
    intent: Intent
    if _OPEN.search(text):
        intent = "open"
    elif is_dated:
        intent = "period"
    elif _RULE.search(text):
        intent = "rule"
    else:
        return None, terms
    return intent, [term for term in terms if term not in _GENERAL[intent]]
