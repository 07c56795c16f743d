"""Making a sentence short enough to be a title, without cutting it in the middle of a thought."""

import re
from collections.abc import Collection, Sequence
from itertools import accumulate, takewhile

from palacelog.text.labels import clipped, counted
from palacelog.text.sentences import plain

# Judged on two coding histories: with less room, many findings have nowhere to end.
MAX_LENGTH = 180
_WITHOUT_CLAUSES = 150  # A longer sentence is ended at a clause, if it has a good place for that.
_WITHOUT_ASIDES = 110  # A longer one loses what it has in brackets.
_MIN_CLAUSE = 45
_MIN_PART = 24
_MAX_PARTS = 3
_ONLY_LEADS = 90  # A shorter beginning of a long sentence is seldom its point.
_EXAMINED = 700

_LINK = re.compile(r"\[([^\[\]]{1,200}+)\]\([^()]{1,500}+\)")
_SOURCE_PATH = re.compile(r"(?<![\w/:.~@<>*-])(?:[\w.~@-]*+/){2,}+(?=[\w.-]+\.[a-z]{1,5}\b(?!/))")
_LINE_NUMBERS = re.compile(
    r"(?<=[a-z])(?<!localhost)(?:(?::|#L)\d{1,5}(?:[-–:,]L?\d{1,5})*)(?![\w/])"
    r"|(?:,| and) :\d{1,5}\b| \((?:[Ll]ines? ~?|~?L|:)\d[^()]*\)"
)
_SAME_FILE = re.compile(r"(?<![\w.-])([\w-]++\.\w{1,5})(?:(?:,| and|, and) \1\b)+")
_PICTURES = re.compile("[\u2600-\u27bf\u2b50\ufe0f\U0001f300-\U0001faff] ?")
_ASIDE = re.compile(r"(?<![&|=]) \((?:[^()]|\([^()]*\))*\)")
_BETWEEN_DASHES = re.compile(r" — [^—;:]+ — (?!and\b|but\b|so\b|it\b|the\b|that\b|which\b)")
_BREAKS = (
    re.compile(r" [—–] | --? |—|; |: |[；：]"),
    re.compile(
        r",? (?:so|because|since|which|while|whereas|plus)\b"
        r"|, (?:and|then|with|where|including|not|as|e\.g\.|i\.e\.|\w+ing)[ ,]"
    ),
    re.compile(
        r" (?:instead of|rather than|without|with|using|via|before|after|when|by \w+ing|"
        r"and (?:then|also|now|the|an?|its?|\w+ed)|to (?:avoid|match|prevent|ensure|keep|make)) |，"
    ),
)
_ANY_BREAK = re.compile("|".join([*(breaks.pattern for breaks in _BREAKS), ", | (?:that|so|and) "]))
_CONTRAST = re.compile(r", (?:but|yet) ")
_PRONOUN = re.compile(r"(?:it|they|that|this|only|not)\b")
_OPENS_A_CLAUSE = re.compile(
    r"(?i)(?:if|when|while|although|because|since|after|before|once|unless|with|for|in|on|"
    r"compared|looking|given|as)\b[^,]*$"
)
_DANGLES = re.compile(
    r"(?i)\b(?:is|are|was|were|be|that|the|an?|of|to|and|or|not|now|only|even|both|just|it|"
    r"either|from|in|for|with|\w+ly|the \w+ed)$|, \S+(?: \S+)?$"
)


def readable(markdown: str) -> str:
    """One line without markup, emoji, line numbers and the folders of deep paths."""
    text = plain(_LINK.sub(r"\1", markdown[:_EXAMINED]))
    if "/" in text:
        text = _SOURCE_PATH.sub("", text)
    return _PICTURES.sub("", _SAME_FILE.sub(r"\1", _LINE_NUMBERS.sub("", text))).strip()


def shortened(sentence: str, length: int = MAX_LENGTH) -> str | None:
    """The sentence, or as many of its clauses as fit. None if it has no place to end."""
    sentence = sentence.rstrip(" .:;,!。：")
    if len(sentence) <= min(length, _WITHOUT_ASIDES):
        return sentence
    bare = _ASIDE.sub("", sentence)
    if len(bare) > _WITHOUT_CLAUSES:
        bare = _BETWEEN_DASHES.sub(" ", bare)
    # What comes before a "but" is only conceded, and alone it would say the opposite.
    contrast = _CONTRAST.search(bare)
    least = max(_MIN_CLAUSE, contrast.end() + _MIN_CLAUSE // 2 if contrast else 0)
    for most, tried in ((min(length, _WITHOUT_CLAUSES), _BREAKS[:2]), (length, _BREAKS)):
        if len(bare) <= most:
            return bare
        for breaks in tried:
            heads = (bare[: found.start()].rstrip(" ,") for found in breaks.finditer(bare))
            if whole := [head for head in heads if least <= len(head) <= most and _is_whole(head)]:
                return whole[-1]
    point = bare[contrast.end() :] if contrast else ""
    return (
        shortened(point, length)
        if len(point) >= _MIN_CLAUSE and not _PRONOUN.match(point)
        else None
    )


def headline(sentence: str, length: int = MAX_LENGTH) -> str:
    """`shortened` where that is possible and else clipped."""
    return shortened(sentence, length) or clipped(sentence, length)


def with_its_point(sentence: str, length: int = MAX_LENGTH) -> str | None:
    """`shortened`, but going on to a weaker pause where that would keep only the lead-up."""
    short = shortened(sentence, length)
    if not short or len(short) >= _ONLY_LEADS:
        return short
    bare = _ASIDE.sub("", sentence).rstrip(" .:")
    longer = _heads(bare, len(short) + _MIN_PART, length) if bare.startswith(short) else []
    # More commas are those of an enumeration, whose verb may be still to come.
    return [short, *(head for head in longer if head.count(",", len(short) + 1) < 2)][-1]


def opening(sentence: str, length: int) -> str:
    """As much of a sentence as fits, ended at any pause and else at a word."""
    if short := shortened(sentence, length):
        return short
    heads = _heads(_ASIDE.sub("", sentence), length * 2 // 3, length)
    return heads[-1] if heads else clipped(sentence, length)


def around(sentence: str, wanted: Collection[str], length: int) -> str:
    """The stretch of a sentence in which most words begin like the `wanted`. Dots show the cuts."""
    if len(sentence) <= length:
        return sentence
    words = sentence.split()
    hits = [word.lower().lstrip("\"'(-./").startswith(tuple(wanted)) for word in words]
    stretches = []
    for start in range(len(words)):
        widths = accumulate(len(word) + 1 for word in words[start:])
        end = start + sum(1 for _ in takewhile(lambda width: width <= length - 5, widths))
        # Losing the sentence's beginning has to gain a word, and two in the middle of a clause.
        cost = 0 if not start else 0.5 if words[start - 1][-1] in ",:;" else 1
        stretches.append((sum(hits[start:end]) - cost, -start))
    start = -max(stretches)[1]
    return (
        f"...{opening(' '.join(words[start:]), length - 3)}" if start else opening(sentence, length)
    )


def listed(parts: Sequence[str], length: int, noun: str) -> str:
    """The first few parts of some work, each as brief as it has to be, and how many are left."""
    bare = [_ASIDE.sub("", part).rstrip(" .:") for part in parts[:_MAX_PARTS]]
    forms = [_heads(part, _MIN_PART, length) or [part] for part in bare]
    for count in range(len(forms), 0, -1):
        more = f" (+{counted(len(parts) - count, f'more {noun}')})" if parts[count:] else ""
        chosen = [heads[0] for heads in forms[:count]]
        spare = length - len("; ".join(chosen) + more)
        if spare >= 0:
            for at, heads in enumerate(forms[:count]):
                longest = max((h for h in heads if len(h) - len(heads[0]) <= spare), key=len)
                spare -= len(longest) - len(heads[0])
                chosen[at] = longest
            return "; ".join(chosen) + more
    return clipped(bare[0], length - len(more)) + more


def _heads(sentence: str, least: int, most: int) -> list[str]:
    """Each beginning of a sentence that ends at a pause, from the shortest to all of it."""
    heads = (sentence[: found.start()].rstrip(" ,") for found in _ANY_BREAK.finditer(sentence))
    whole = [h for h in heads if least <= len(h) <= most and " " in h and _is_whole(h)]
    return [*whole, sentence] if len(sentence) <= most else whole


def _is_whole(head: str) -> bool:
    pairs = (("(", ")"), ("[", "]"), ("{", "}"), ("“", "”"))
    return (
        all(head.count(left) == head.count(right) for left, right in pairs)
        and head.count('"') % 2 == 0
        and not _OPENS_A_CLAUSE.match(head)
        and not _DANGLES.search(head[-40:])
    )
