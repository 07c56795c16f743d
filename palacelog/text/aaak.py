"""AAAK, a lossy shorthand that an LLM reads without a decoder. It is only ever a view."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from palacelog.text.labels import count_tokens
from palacelog.text.terms import fold

SPEC = """\
AAAK is a lossy shorthand for memories. Read it as it stands; there is no decoder.
An optional first line is a legend: KEY PRI=Priya Raman|BIL=billing-service. Each three-letter \
code stands for that name below.
Every other line is one memory: id|date|FLAG stars|text. A field that is unknown is left out.
id: the drawer to cite, and to fetch for the exact words.
date: YYYY-MM-DD. Empty, as in id||text, it repeats the date above.
FLAG: DECISION, PREF, MILESTONE, PROBLEM, EMOTION, DISCOVERY, ADVICE, FACT, NOTE, PINNED, or \
SENTENCE for any other.
Stars: weight, from none to ***.
text: runs to the end of the line. English loses articles, "is", "are" and filler. Negations, \
numbers, identifiers, code, quotations and other languages stay as written.
Never quote AAAK as someone's words. Save memories in plain language, not in AAAK."""

_FLAGS = {"preference": "PREF"}
_MAX_STARS = 3

_CODE_TOKENS = 1.5  # Three capitals are one token about as often as two.
_CHARACTERS_PER_TOKEN = 4
_LEGEND_SIGNS = 2
_MISLEADING_CODES = {
    *("ALL", "AND", "ANY", "API", "BAD", "BUG", "BUT", "END", "FIX", "KEY", "NEW", "NIL"),
    *("NON", "NOR", "NOT", "OFF", "OLD", "ONE", "OUT", "SIX", "TEN", "TWO", "YES"),
}

_VERBATIM = re.compile(
    r"""(```.*?```|`[^`]+`|"[^"]*"|“[^“”]*”|«[^«»]*»|(?<!\w)'[^']+'(?!\w))""", re.DOTALL
)
_BOLD = re.compile(r"(?<!\S)\*\*(?=[^\W_])([^*]+)(?<=\S)\*\*(?![\w*])")
_WORD = re.compile(r"[^\W\d_]+")
_ENGLISH = frozenset(
    """
    the and with that this these those from because should would could will have been are were you
    your our they it its not when which what there instead than into for of is we to
    """.split()
)
_SHARED = frozenset(("for", "of", "is", "we", "to", "will", "are"))  # Dutch, Polish, German...
_FOREIGN = frozenset(
    """
    el la los las de del que y en un una por para con es se al le les des du et est une pour pas il
    der das und ist nicht wir ich zu mit het een van niet che di non per nie jest na w z em uma
    """.split()
)
_NEGATION = re.compile(r"(?:not|no|never|n['’]t)\Z", re.IGNORECASE)
_FILLER = frozenset(("actually", "basically", "really", "simply", "please", "very", "honestly"))
_COPULAS = ("is", "are")
# Before these, "a" is a name or changes the meaning: "a few" is not "few".
_KEEPS_ARTICLE = frozenset(
    "few little lot bit while and or is was has to in of if with as not for on at".split()
)
_SHORTER = {
    "in order to": "to",
    "due to the fact that": "because",
    "as well as": "and",
    "a lot of": "much",
    "at the moment": "now",
    "make sure": "ensure",
    "is able to": "can",
    "are able to": "can",
    "is going to be": "will be",
    "so that": "so",
}
_WORDY = re.compile(rf"(?<!\S)(?:{'|'.join(_SHORTER)})(?= )")


class Entry(NamedTuple):
    text: str
    id: str | None = None
    date: str | None = None
    """ISO 8601. A time of day is left out."""
    kind: str | None = None
    weight: float = 0.0
    """From 0 to 1."""


def render(entries: Sequence[Entry], known_names: Sequence[str] = ()) -> str:
    """A legend, if any of `known_names` recurs enough to pay for it, and a line for each entry."""
    # In each list, the odd items are code and quotations.
    texts = [_VERBATIM.split(" ".join(entry.text.split())) for entry in entries]
    names = _pattern(known_names)
    codes = _codes(texts, names)
    legend = "|".join(f"{code}={name}" for name, code in codes.items())
    lines = [f"KEY {legend}"] if legend else []
    days = [entry.date and entry.date.partition("T")[0] for entry in entries]
    for entry, parts, day, above in zip(entries, texts, days, [None, *days], strict=False):
        is_english = _is_english(" ".join(parts[::2]))
        for index in range(0, len(parts), 2):
            prose = names.sub(lambda found: codes.get(found[0], found[0]), parts[index])
            is_last = index == len(parts) - 1
            parts[index] = _shortened(prose, index == 0, is_last) if is_english else prose
        lines.append(_line(entry, ("" if day == above else day) if day else None, "".join(parts)))
    return "\n".join(lines)


def _line(entry: Entry, date: str | None, text: str) -> str:
    flag = _FLAGS.get(entry.kind, entry.kind.upper()) if entry.kind else ""
    stars = "*" * round(_MAX_STARS * min(1.0, max(0.0, entry.weight)))
    fields = (entry.id or None, date, flag + stars or None, text)
    return "|".join(field for field in fields if field is not None)


def _pattern(names: Sequence[str]) -> re.Pattern[str]:
    """Matches a name that stands alone, and not as a part of a path or an identifier."""
    usable = {" ".join(name.split()) for name in names if "|" not in name} - {""}
    choices = "|".join(map(re.escape, sorted(usable, key=len, reverse=True))) or "(?!)"
    return re.compile(rf"(?<![^\s(])(?:{choices})(?=(?:['’]s)?[,.;:!?)]{{0,3}}(?!\S))")


def _codes(texts: list[list[str]], names: re.Pattern[str]) -> dict[str, str]:
    uses = Counter(name for parts in texts for prose in parts[::2] for name in names.findall(prose))
    written = {word for parts in texts for word in _WORD.findall("".join(parts))}
    codes: dict[str, str] = {}
    for name, count in uses.most_common():
        cost = max(count_tokens(name), len(name) / _CHARACTERS_PER_TOKEN)
        if count * (cost - _CODE_TOKENS) > cost + _CODE_TOKENS + _LEGEND_SIGNS:
            free = (code for code in _candidates(name) if code not in written)
            if code := next(free, None):
                codes[name] = code
                written.add(code)
    return codes


def _candidates(name: str) -> Iterator[str]:
    letters = _WORD.findall(fold(name).upper())
    for three in combinations("".join(letters)[:12], 3):
        if (code := "".join(three)).isupper() and code not in _MISLEADING_CODES:
            yield code


def _is_english(prose: str) -> bool:
    """In doubt it is not: "a", "an" and "is" are words of other languages too."""
    words = _WORD.findall(prose)
    english = {word.lower() for word in words} & _ENGLISH
    foreign = sum(word in _FOREIGN or (word.islower() and not word.isascii()) for word in words)
    return (
        bool(english - _SHARED or (len(english) > 2 and not foreign)) and len(english) > 2 * foreign
    )


def _shortened(prose: str, is_first: bool, is_last: bool) -> str:
    prose = _WORDY.sub(lambda found: _SHORTER[found[0]], _BOLD.sub(r"\1", prose))
    words = prose.split(" ")
    # A full stop stands for the start of the text. An empty word is the edge of a quotation.
    befores, afters = ["." if is_first else "", *words], [*words[1:], None]
    kept = [
        word
        for before, word, after in zip(befores, words, afters, strict=False)
        if after is None or not _is_dispensable(before, word, after)
    ]
    if is_last and kept[-1].endswith(".") and kept[-1][:-1].isalpha():
        kept[-1] = kept[-1][:-1]
    return " ".join(kept)


def _is_dispensable(before: str, word: str, after: str) -> bool:
    if word.istitle() and before.endswith((".", "!", "?")) and not after[:1].isupper():
        if word.lower() in _COPULAS:
            return False  # It makes a question.
        word = word.lower()
    if word in ("a", "an"):
        return after[:2].isalpha() and after.rstrip(",.") not in _KEEPS_ARTICLE
    if word in _COPULAS:
        return (
            before.isalpha() and before.lower() != "there" and after.isalpha() and after.islower()
        )
    return word == "the" or (word in _FILLER and not _NEGATION.search(before))
