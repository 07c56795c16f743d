"""Tries a pattern where its cue occurs, and lets a judge decide what the match means."""

import re
from collections.abc import Callable, Iterator
from functools import cache

Span = tuple[int, int, str]
"""Where something to remove starts and ends, and its kind."""

Judge = Callable[[re.Match[str]], Span | None]


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.VERBOSE | re.ASCII)


def judged(text: str, haystack: str, cue: str, pattern: str, judge: Judge) -> Iterator[Span]:
    match_at = compiled(pattern).match
    position = haystack.find(cue)
    while position >= 0:
        resume = position + len(cue)
        if match := match_at(text, position):
            if span := judge(match):
                yield span
                resume = max(resume, span[1])
            else:
                # An innocent value can hold a secret, but rereading long ones would be quadratic.
                resume = max(resume, match.end() - 300)
        position = haystack.find(cue, resume)
