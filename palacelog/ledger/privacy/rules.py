"""What a rule for finding secrets is, and how one is tried on a text."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache

Span = tuple[int, int, str]
"""Where something to remove starts and ends, and its kind."""

Judge = Callable[[re.Match[str]], Iterable[Span]]
"""Gives the secrets that a pattern's match holds or introduces."""

Rule = tuple[str, str, Judge]
"""Cues in lower case with `|` between them, the pattern to try where one starts, and its judge."""

Guard = Callable[[str, int], bool]
"""Whether a pattern that is slow to compile could find anything at this place in a text."""

# Bounds that keep the time linear in the text. Judgements: longer than any ordinary name or value.
MAX_EXAMINED = 200
_MAX_REREAD = 300


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.VERBOSE | re.ASCII)


def find_at_cue(
    text: str, haystack: str, cue: str, pattern: str, judge: Judge, guard: Guard | None = None
) -> Iterator[Span]:
    """Try `pattern` on `text` wherever `haystack`, which has the same offsets, holds `cue`."""
    position = haystack.find(cue)
    while guard and position >= 0 and not guard(text, position):
        position = haystack.find(cue, position + len(cue))
    if position < 0:
        return
    match_at = compiled(pattern).match
    while position >= 0:
        resume = position + len(cue)
        if match := match_at(text, position):
            # An innocent value can hold a secret, but rereading long ones would be quadratic.
            resume = max(resume, match.end() - _MAX_REREAD)
            for span in judge(match):
                yield span
                resume = max(resume, span[1])
        position = haystack.find(cue, resume)


def before(match: re.Match[str], length: int = MAX_EXAMINED) -> str:
    return match.string[max(0, match.start() - length) : match.start()]
