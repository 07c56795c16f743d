"""What a text is about, told from the text alone."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise

from palacelog._text.stop_words import STOP_WORDS, stop_words_of
from palacelog._text.terms import fold
from palacelog._text.vague_words import EMPTY, VAGUE

Passage = tuple[str, float]
"""Some text, and how much each of its words counts."""

# Words, and single marks that part them. Paths and addresses are one long mark.
_TOKEN = re.compile(r"[\w~.:-]{0,40}/[^\s)]+/[^\s)]*|[^\W_]+|[^\w\s-]|\n")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")
_NAME = re.compile(
    r"(?<=[a-z,] )[^\W\d_a-z][^\W_]+(?: [A-Z][a-z]+)?(?![\w(])|\b[A-Z]+[a-z]*[A-Z][A-Za-z0-9]*\b"
)
_DEFINED = re.compile(
    r"^[ \t]*(?:(?:pub|export|public|async) )*"
    r"(?:class|def|func|fn|function|struct|interface|enum|trait|type) ([A-Za-z]\w{2,})",
    re.MULTILINE,
)
_LONGEST_WORD = 24
_MOST_CHARACTERS = 20_000


def word_counts(passages: Iterable[Passage], *, is_code: bool = False) -> Counter[str]:
    """How much each telling word, and each pair of them, occurs. A pair is joined by a hyphen."""
    counts: dict[str, float] = {}
    for text, weight in passages:
        text = text[:_MOST_CHARACTERS]
        tokens = _TOKEN.findall((_HUMP.sub(" ", text) if is_code else text).lower())
        distinct = set(tokens)
        stop = stop_words_of(distinct if text.isascii() else set(map(fold, distinct)))
        telling = {token: word for token in distinct if (word := _telling(token, stop))}
        words = list(map(telling.get, tokens))
        pairs = [f"{a}-{b}" for a, b in pairwise(words) if a and b and a != b]
        for term, count in Counter([*filter(None, words), *pairs]).items():
            # A pasted log repeats its words, and is not the more about them for it.
            counts[term] = counts.get(term, 0) + weight * count**0.7
    return Counter(counts)


def key_phrases(counts: Counter[str], most: int, least: float = 1.5) -> list[str]:
    """The best words and pairs of `word_counts`, of which no two share a word."""
    scored = [
        (-count * (1.4 if "-" in term else 1), term)
        for term, count in counts.items()
        if count >= least and not VAGUE.issuperset(term.split("-"))
    ]
    found: list[str] = []
    taken: set[str] = set()
    for _, term in sorted(scored):
        if taken.isdisjoint(words := term.split("-")):
            found.append(term)
            taken.update(words)
            if len(found) == most:
                break
    return found


def named_things(text: str, most: int, *, is_code: bool = False) -> list[str]:
    """The names in prose, or what code defines, the most frequent first."""
    names = Counter((_DEFINED if is_code else _NAME).findall(text[:_MOST_CHARACTERS]))
    stop = STOP_WORDS["en"]
    return [
        name
        for name, _ in names.most_common()
        if is_code
        or (
            name[0].isupper()
            and (word := _telling(name.partition(" ")[0].lower(), stop))
            and word not in VAGUE
        )
    ][:most]


def slug(text: str, most_words: int = 3) -> str:
    """A room's name from a title or a branch: its first telling words."""
    words = re.findall(r"[^\W_]+", text.lower())
    stop = stop_words_of(set(map(fold, words)))
    kept = [word for word in words if not word.isdigit() and fold(word) not in stop]
    kept = [word for word in kept if word not in EMPTY or word == "go"] or kept
    return "-".join(word[:_LONGEST_WORD] for word in kept[:most_words])


@lru_cache(maxsize=50_000)
def _telling(token: str, stop: frozenset[str]) -> str | None:
    """The singular of a word that may be part of a topic."""
    if not (token.isalnum() and token[0].isalpha() and 1 < len(token) <= _LONGEST_WORD):
        return None
    if token in EMPTY or fold(token) in stop or sum(map(str.isdigit, token)) > 2:
        return None
    if "the" not in stop or len(token) < 5 or not token.isascii() or token in _ONLY_PLURAL:
        return token
    if token.endswith("ly") and token not in _NOT_ADVERBS:
        return None
    return _PLURAL.sub(lambda ending: "y" if ending[0] == "ies" else "", token)


_PLURAL = re.compile(r"(?<!ov|ok)ies$|(?:(?<=ss)|(?<=sh)|(?<=[nt]ch)|(?<=x))es$|(?<![suiaoc])s$")
_ONLY_PLURAL = {
    "kubernetes",
    "postgres",
    "windows",
    "jenkins",
    "series",
    "rails",
    "nodejs",
    "https",
}
_NOT_ADVERBS = {"family", "assembly", "supply", "reply", "anomaly", "italy", "plotly", "fastly"}
