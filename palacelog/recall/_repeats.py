"""Telling when two statements say nearly the same."""

import re
from collections.abc import Iterable

from palacelog._results.shape import Cited
from palacelog._text.terms import spaced

_NEARLY_THE_SAME = 0.6


def words_of(text: str) -> set[str]:
    return set(re.findall(r"\w+", spaced(text)))


def are_alike(one: set[str], other: set[str]) -> bool:
    shared = len(one & other)
    return shared >= _NEARLY_THE_SAME * max(len(one) + len(other) - shared, 1)


def without_repeats(lines: Iterable[Cited]) -> list[Cited]:
    """Keep the first of each set of near repeats."""
    kept: list[tuple[Cited, set[str]]] = []
    for line in lines:
        words = words_of(line.text)
        if not any(are_alike(words, other) for _, other in kept):
            kept.append((line, words))
    return [line for line, _ in kept]
