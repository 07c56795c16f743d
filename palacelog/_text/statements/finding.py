"""The statements of a text, and the hall that they put it in."""

from collections.abc import Sequence
from typing import NamedTuple

from palacelog._text.statements.sentences import is_clean, sentences

_CUES = {
    "decision": ("we decided", "we switched", "decidimos", "nous avons décidé"),
    "preference": ("i prefer", "always ", "never ", "wolę"),
}
_HALLS = {"decision": "hall_facts", "preference": "hall_preferences"}


class Statement(NamedTuple):
    start: int
    end: int
    kind: str
    weight: float
    standalone: bool


def find_statements(text: str, *, personal: bool) -> list[Statement]:
    return [
        Statement(start, end, kind, 0.9 if personal else 0.7, is_clean(text[start:end]))
        for start, end in sentences(text)
        for kind, cues in _CUES.items()
        if text[start:end].lower().startswith(cues)
    ]


def hall_of(statements: Sequence[Statement]) -> str | None:
    return _HALLS[statements[0].kind] if statements else None
