"""The lines of a transcript, and the labels with which they can name a speaker."""

import re
from typing import NamedTuple

from palacelog.sources._chats.model import Role

# Every repetition is bounded, so matching a line takes constant time however long it is.
_CLOCK = (
    r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d{1,9})?)?(?:\s?[AaPp](?:[Mm]|\.[Mm]\.))?"
    r"(?:\s?(?:Z|UTC|[+-]\d\d:?\d\d))?"
)
_WEEKDAY = r"(?i:(?:mon|tue|wed|thu|fri|sat|sun)(?:[a-z]{0,3}day)?)"
_MONTH = r"(?i:(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?)"
_NTH = r"\d{1,2}(?:st|nd|rd|th)?"
DAY = (
    r"(?:\d{1,4}[./-]\d{1,2}[./-]\d{1,4}|\d{1,2}\. \d{1,2}\. \d{4}"
    rf"|{_NTH}[ -]{_MONTH},?[ -]\d{{4}}|{_MONTH} {_NTH},? \d{{4}})"
)
# A month in another language is matched too, so that the message can name the date as the cause.
_DATE = rf"(?:{_WEEKDAY},? )?(?:{DAY}|\d{{1,2}}\.? \w{{3,12}}\.? \d{{4}})"
_STAMP = rf"(?:{_DATE}(?:(?:T|,? (?:at )?){_CLOCK})?|{_CLOCK})"
_WORD = r"[^\W_](?:[\w.'’\u0300-\u036f-]{0,28}[^\W_]|[\w.'’\u0300-\u036f-]{0,28}[.\u0300-\u036f])?"
_EMPHASIS = r"[*_]{0,3}"
_LABEL = re.compile(
    rf"(?:(?P<heading>#{{1,6}}) {{1,3}})?(?P<emphasis>{_EMPHASIS})"
    rf"(?:[\[(]?(?P<before>{_STAMP})[\])]?(?: -)?[ \t]{{1,3}}(?P<late>{_EMPHASIS}))?"
    r"(?:[\u2600-\u27bf\U0001f300-\U0001faff\ufe0f\u200d]{1,5} ?)?"
    rf"(?P<name>{_WORD}(?: {_WORD}){{0,2}}?)(?P<said> said)?{_EMPHASIS}"
    rf"(?: [\[(](?:(?P<after>{_STAMP})|[^()\[\]]{{1,40}})[\])]{_EMPHASIS})?"
    r"(?:(?P<colon> ?:(?:[*_]{1,3}(?=\s|$)|\*\*|(?=\s|$))|：)[ \t]{0,8}|[ \t]{0,8}$)"
)
_FENCE = re.compile(r"(?:[^:`~]{1,40}:\*{0,2} )?[ \t]{0,12}(`{3,}+|~{3,}+)([^`]*+)$")


class Label(NamedTuple):
    name: str
    form: str
    """One of "heading", "said", "bold" and "plain"."""
    stamp: str | None
    rest: str


class Line(NamedTuple):
    """A line that is neither blank nor inside a code fence."""

    number: int
    """From 0."""
    text: str
    label: Label | None
    after_blank: bool


class Turn(NamedTuple):
    role: Role
    start: int
    body: int
    """The first line that is taken as it is."""
    first: str = ""
    """The words on the lines before `body`, without their marker."""
    speaker: str | None = None
    stamp: str | None = None


def lines_of(texts: list[str]) -> list[Line]:
    hidden = fenced(texts)
    return [
        Line(number, text, _label(text), number == 0 or not texts[number - 1].strip())
        for number, text in enumerate(texts)
        if text.strip() and number not in hidden
    ]


def _label(text: str) -> Label | None:
    # Text copied from a web page has no-break spaces, and WhatsApp writes direction marks.
    text = text.removeprefix("\u200e")
    found = _LABEL.match(text.replace("\xa0", " "))
    if not found:
        return None
    if found["said"] and found["colon"]:
        form = "said"
    elif found["heading"]:
        form = "heading"
    elif found["emphasis"] or found["late"]:
        form = "bold"
    elif found["colon"]:
        form = "plain"
    else:
        return None
    return Label(found["name"], form, found["before"] or found["after"], text[found.end() :])


def fenced(texts: list[str]) -> set[int]:
    """A fence that is never closed, as in a reply that was cut off, hides nothing."""
    marks = [(n, found) for n, text in enumerate(texts) if (found := _FENCE.match(text))]
    closers = {n: found[1] for n, found in marks if found[0].strip() == found[1]}
    closable = set()
    longest = {"`": 0, "~": 0}
    for number, found in reversed(marks):
        sign, length = found[1][0], len(found[1])
        if longest[sign] >= length:
            closable.add(number)
        if number in closers:
            longest[sign] = max(longest[sign], length)

    inside: set[int] = set()
    opening, start = "", 0
    for number, found in marks:
        if not opening and number in closable:
            opening, start = found[1], number
        elif opening and closers.get(number, "").startswith(opening):
            inside.update(range(start + 1, number + 1))
            opening = ""
    return inside
