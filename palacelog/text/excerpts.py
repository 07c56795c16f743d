"""Quoting a part of a conversation word for word: whose words they are, and where to cut them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from palacelog.results import Drawer, MessageRef
from palacelog.text.labels import count_tokens
from palacelog.text.terms import STOP_WORDS, words_of

CUT = " [...]"
_STEM_LENGTH = 5
_FAR_BETTER = 1.5  # A judgement, like the length above.
_BREAKS = (r"\n\s*\n", r"\n|(?<=[.!?])\s|(?<=[。！？])", r"\s")
_LABELS = {"user": "User", "assistant": "Assistant", "agent": "Agent"}
_TRAILING_HEADINGS = re.compile(r"(?:\n+(?:#+ .*|-{3,}|```\w+))+\s*\Z")


class Words(NamedTuple):
    """What one drawer holds of one message."""

    drawer: Drawer
    message: MessageRef
    text: str


def words_in(drawer: Drawer) -> Iterator[Words]:
    """An exchange taken apart at its speakers' names. An edited one may have lost some."""
    text = f"\n\n{drawer.text}"
    found: list[tuple[MessageRef, re.Match[str]]] = []
    for message in drawer.messages:
        name = re.escape(message.speaker or _LABELS.get(message.role, message.role))
        label = re.compile(rf"\n\n{name}(?: \({re.escape(message.origin or '')}\))?: ")
        if match := label.search(text, found[-1][1].end() if found else 0):
            found.append((message, match))
    if drawer.messages and not found:
        yield Words(drawer, drawer.messages[0], drawer.text)
    ends = [*(match.start() for _, match in found[1:]), len(text)]
    for (message, match), end in zip(found, ends, strict=False):
        yield Words(drawer, message, text[match.end() : end].strip())


def stems_in(text: str) -> set[str]:
    """The starts of its words, by which to tell roughly whether two texts are about one thing."""
    return {word[:_STEM_LENGTH] for word in words_of(text) - STOP_WORDS["en"] if len(word) > 2}


def start_of_the_point(text: str, stems: set[str], tokens: int) -> int:
    """The paragraph from which a quote of this size has most of some stems.

    The text's own start is kept unless another is far better, since what comes later leans on it.
    """
    if count_tokens(text) <= tokens:
        return 0
    gaps = (gap.end() for gap in re.finditer(r"\n\s*\n(?=[^\s`|])", text))
    starts = [0, *(at for at in gaps if text.count("```", 0, at) % 2 == 0)]
    held = {at: len(stems & stems_in(within(text[at:], tokens))) for at in starts}
    best = max(starts, key=held.__getitem__)
    return best if held[best] > _FAR_BETTER * held[0] + 1 else 0


def within(text: str, tokens: int) -> str:
    """As much of a text's start as fits, up to the strongest break in its second half.

    A cut is marked. It is "" if nothing fits.
    """
    if count_tokens(text) <= tokens:
        return text
    room = tokens - count_tokens(CUT)
    head = text[: max(room, 0) * 4]
    while head and (cost := count_tokens(head)) > room:
        head = head[: len(head) * room // cost]
    for pattern in _BREAKS:
        starts = [gap.start() for gap in re.finditer(pattern, head)]
        if starts and starts[-1] > len(head) // 2:
            head = head[: starts[-1]]
            break
    head = _TRAILING_HEADINGS.sub("", head).rstrip()
    return head and head + CUT
