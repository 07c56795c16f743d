"""Cutting a person's typed words into clauses, and leaving out what they only suppose or report."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from palacelog.text.sentences import blocks, sentences_between

_MAX_SENTENCE = 600  # A longer run without a stop is pasted data.

_SUPPOSES = re.compile(
    r"(?i)\b(?:what if|what about if|let'?s (?:say|assume|pretend)|suppos(?:e|ing)|imagine|"
    r"hypothetical\w*|in theory|pretend|assuming|thought experiment|i wonder|"
    r"(?:could|would)(?! you| like)\b[^.?!]{0,60}\bif|"
    r"if (?:we|i|you) (?:would|were|had))\b|\bif:?\s*$"
)
_REPORTS = re.compile(
    r"(?i)\b(?:(?<!\bi )(?<!\byou )(?:says|said|wrote|writes|suggests|suggested|reads)|"
    r"according to|translate|rephrase|proofread|for example|e\.g)\b"
)
_ANNOUNCES = re.compile(
    r"(?i)\b(?:(?:ground|house|some|few|our|my|team|project|coding) (?:rules|conventions)|"
    r"from now on|going forward|in (?:the )?future)\b[^.?!:]{0,40}:\s*$"
)
_BREAK = re.compile(
    r"(?i)`[^`]*`|\"[^\"]*\"|“[^”]*”|\([^()]*\)"
    r"|(?P<pause>[,;:] +| [-–—]+ |—|\.{2,} *)|(?P<joint> (?:and|but|then|so|&|\+) | (?=can you ))"
)
_LEAD = re.compile(
    r"(?i)(?:(?:ok(?:ay)?|oh|well|hm+|great|good|nice|cool|thanks|yes|yeah|yep|sure|alright|sorry|"
    r"and|but|so|then|plus|btw|actually|again|i think|"
    r"no(?=,| (?:just|wait|i|it|we|you|please|do|don.?t)\b)|nope)\b[\s,.!:]*|/[\w:-]+ +)*"
)
_CONDITION = re.compile(
    r"(?i)(?:if|when(?:ever)?(?! (?:is|are|do|does|did|will|was)\b)|before|after|once|unless|until|"
    r"(?:every|each|any|next) time|from (?:now|here) on|going forward|in (?:the )?future|"
    r"as a (?:general )?rule|(?:new )?rule$|for (?:now|this|future)|this time|today|"
    r"in (?:this|our) \w+)\b"
)
_TIME_AHEAD = re.compile(
    r"(?i)(?:from (?:now|here) on|going forward|in (?:the )?future|"
    r"in (?:this|our) (?:repo|repository|project|codebase|team)),? +"
)
_CONTINUES = re.compile(r"(?i)(?:not|instead|rather than|because|since|unless|only|except)\b")
_QUESTION = re.compile(
    r"(?i)(?:what|why|how(?! many times)|where|which|who|when (?:is|are|do|does|did|will|was)|"
    r"is|are|was|were|does|did|has|should(?:n'?t)?|shall|"
    r"isn'?t|do (?:we|you|i|they)|have (?:we|you)|"
    r"(?:can|could|would|will) (?!you\b|we\b|u\b)\w+|any)\b"
)


class Clause(NamedTuple):
    main: str
    condition: str
    """What comes before it and says when it holds, such as "before you push"."""
    quote: str
    """Both, word for word."""
    is_asked: bool
    """Whether it is a part of a real question, and not of a polite request."""
    is_step: bool
    """Whether it is an item of a list that was not announced as one of rules."""
    is_announced: bool


class Sentence(NamedTuple):
    start: int
    end: int
    is_step: bool
    is_announced: bool


def asserted_sentences(text: str) -> Iterator[Sentence]:
    """The sentences that a person means, each up to where they begin to suppose or to report.

    A supposition lasts to the end of its paragraph. One that ends in a colon, like a report, also
    covers the list or the paragraph that follows.
    """
    lead_in = ""
    for block in blocks(text):
        is_void = bool(_SUPPOSES.search(lead_in) or _REPORTS.search(lead_in))
        is_announced = block.item and bool(_ANNOUNCES.search(lead_in))
        words = text[block.start : block.end]
        if not block.item:
            lead_in = words[-_MAX_SENTENCE:] if words.endswith(":") else ""
        if is_void:
            continue
        for start, end in sentences_between(text, block.start, block.end):
            if end - start > _MAX_SENTENCE:
                continue
            sentence = text[start:end]
            supposed = _SUPPOSES.search(sentence)
            if (void := supposed or _REPORTS.search(sentence)) is not None:
                end = start + max(sentence.rfind(", ", 0, void.start()), 0)
            if end > start:
                yield Sentence(start, end, block.item and not is_announced, is_announced)
            if supposed:
                break


def clauses(text: str, begins_request: Callable[[str], bool]) -> Iterator[Clause]:
    """`begins_request` tells the "and" between two requests from the one between two nouns."""
    for first, last, is_step, is_announced in asserted_sentences(text):
        sentence = text[first:last]
        opened: int | None = None
        is_asked = False
        for start, end in _spans(sentence, begins_request):
            if ahead := _TIME_AHEAD.match(sentence, start, end):
                opened, start = start if opened is None else opened, ahead.end()
            main = sentence[start:end]
            if _CONDITION.match(main):
                opened = start if opened is None else opened
                continue
            if _QUESTION.match(main):
                is_asked = True
            elif main.lower().startswith(("can you", "could you", "please")):
                is_asked = False
            opened = start if opened is None else opened
            quote = " ".join(sentence[opened:end].split())
            condition = sentence[opened:start].strip(" ,:")
            yield Clause(" ".join(main.split()), condition, quote, is_asked, is_step, is_announced)
            opened = None


def _spans(sentence: str, begins_request: Callable[[str], bool]) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    start = _after_lead(sentence, 0)
    for found in _BREAK.finditer(sentence):
        if not found.lastgroup or found.start() < start:
            continue
        following = _after_lead(sentence, found.end())
        rest = sentence[following:]
        if _CONTINUES.match(rest) or (found["joint"] and not begins_request(rest)):
            continue
        # A condition that ends its sentence belongs to the clause before it.
        if _CONDITION.match(rest) and len(rest.split()) <= 5 and "," not in rest:
            continue
        spans.append((start, found.start()))
        start = following
    return [(start, end) for start, end in [*spans, (start, len(sentence))] if start < end]


def _after_lead(sentence: str, position: int) -> int:
    lead = _LEAD.match(sentence, position)
    return lead.end() if lead else position
