"""Making a sentence short enough to be a title, without cutting it in the middle of a thought."""

import re

from palacelog.text.labels import clipped
from palacelog.text.sentences import plain

MAX_LENGTH = 150
"""Judged on two coding histories: at 100, a third of the replies' findings had nowhere to end."""
_GOOD_LENGTH = 110
_MIN_CLAUSE = 45
_EXAMINED = 700

_LINK = re.compile(r"\[([^\[\]]{1,200}+)\]\([^()]{1,500}+\)")
_SOURCE_PATH = re.compile(r"(?<![\w/:.~@<>*-])(?:[\w.~@-]*+/){2,}+(?=[\w.-]+\.[a-z]{1,5}\b(?!/))")
_LINE_NUMBERS = re.compile(
    r"(?<=[a-z])(?:(?::|#L)\d{1,5}(?:[-–:,]L?\d{1,5})*)(?![\w/])"
    r"| \((?:[Ll]ines? ~?|~?L|:)\d[^()]*\)"
)
_PICTURES = re.compile("[\u2600-\u27bf\u2b50\ufe0f\U0001f300-\U0001faff] ?")
_ASIDE = re.compile(r" \((?:[^()]|\([^()]*\))*\)")
_BREAKS = (
    re.compile(r" [—–] | --? |—|; |: |[；：]"),
    re.compile(
        r",? (?:so|because|since|which|while|whereas|even though|although|though|but|plus)\b"
        r"|, (?:and|then|with|where|including|not|as|e\.g\.|i\.e\.|\w+ing)[ ,]"
    ),
    re.compile(
        r" (?:instead of|rather than|without|with|using|via|before|after|when|by \w+ing|"
        r"and (?:then|also|now|the|an?|its?|\w+ed)|to (?:avoid|match|prevent|ensure|keep|make)) |，"
    ),
)
_OPENS_A_CLAUSE = re.compile(
    r"(?i)(?:if|when|while|although|because|since|after|before|once|unless|with|for|in|on|"
    r"compared|looking|given|as)\b[^,]*$"
)
_DANGLES = re.compile(
    r"(?i)\b(?:is|are|was|were|be|that|the|an?|of|to|and|or|not|now|only|even|both|just|it|"
    r"either|from|in|for|with|\w+ly)$"
)


def readable(markdown: str) -> str:
    """One line without markup, emoji, line numbers and the folders of deep paths."""
    text = plain(_LINK.sub(r"\1", markdown[:_EXAMINED]))
    if "/" in text:
        text = _SOURCE_PATH.sub("", text)
    return _PICTURES.sub("", _LINE_NUMBERS.sub("", text)).strip()


def shortened(sentence: str, length: int = MAX_LENGTH) -> str | None:
    """The sentence, or as many of its clauses as fit. None if it has no place to end."""
    sentence = sentence.rstrip(" .:;,!。：")
    good = min(length, _GOOD_LENGTH)
    if len(sentence) <= good:
        return sentence
    bare = _ASIDE.sub("", sentence)
    if len(bare) <= length:
        return sentence if len(sentence) <= length and bare == sentence else bare
    for breaks in _BREAKS:
        heads = (bare[: found.start()].rstrip(" ,") for found in breaks.finditer(bare))
        whole = [head for head in heads if _MIN_CLAUSE <= len(head) <= length and _is_whole(head)]
        if whole:
            return whole[-1]
    return None


def headline(sentence: str, length: int = MAX_LENGTH) -> str:
    """`shortened` where that is possible and else clipped, with a capital unless it is a name."""
    return capitalised(shortened(sentence, length) or clipped(sentence, length))


def capitalised(text: str) -> str:
    first = text.partition(" ")[0].rstrip(",")
    return text[0].upper() + text[1:] if first.isalpha() and first.islower() else text


def _is_whole(head: str) -> bool:
    pairs = ("()", "[]", "{}", "“”")
    return (
        all(head.count(left) == head.count(right) for left, right in pairs)
        and head.count('"') % 2 == 0
        and not _OPENS_A_CLAUSE.match(head)
        and not _DANGLES.search(head[-20:])
    )
