"""The difference between two versions of a text, word by word."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby
from typing import Literal

from palacelog.text.terms import UNSPACED_CHARACTER

Piece = tuple[Literal["kept", "removed", "added"], str]

_WORD = re.compile(rf"{UNSPACED_CHARACTER}|(?:(?!{UNSPACED_CHARACTER})\w)+|\s+|.")
# Matching can take the product of the two lengths in steps. A judgement: about a second of them.
_MAX_STEPS = 4_000_000


def difference(before: str, after: str) -> list[Piece]:
    """Without its added pieces it spells `before`, and without its removed ones `after`."""
    pieces: list[Piece] = []
    for old, new in _aligned(before.splitlines(keepends=True), after.splitlines(keepends=True)):
        runs = [(old, new)] if old == new else _aligned(_WORD.findall(old), _WORD.findall(new))
        for was, now in runs:
            pieces += [("kept", was)] if was == now else [("removed", was), ("added", now)]
    groups = groupby((piece for piece in pieces if piece[1]), key=lambda piece: piece[0])
    return [(kind, "".join(text for _, text in group)) for kind, group in groups]


def _aligned(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Runs of the old parts, each with the run that takes its place."""
    start = _shared(old, new)
    end = _shared(old[start:][::-1], new[start:][::-1])
    first, second = old[start : len(old) - end], new[start : len(new) - end]
    yield ("".join(old[:start]),) * 2
    if len(first) * len(second) > _MAX_STEPS:
        yield "".join(first), "".join(second)
    else:  # White space alone is no match, or it would cut a rewritten sentence into shreds.
        for _, i, j, k, m in SequenceMatcher(str.isspace, first, second).get_opcodes():
            yield "".join(first[i:j]), "".join(second[k:m])
    yield ("".join(old[len(old) - end :]),) * 2


def _shared(old: Sequence[str], new: Sequence[str]) -> int:
    differing = (index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))
