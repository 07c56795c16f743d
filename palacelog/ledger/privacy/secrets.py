"""Finds literal secret values: by their shape, their surroundings or the name they are given.

No rule's pattern scans a text. Each is tried only where a substring search has found one of its
cues, and is compiled when that first happens, so an ordinary string costs a few searches.

The lengths and word lists balance missed secrets against ordinary text that is removed for good.
docs/privacy.md, under "Measured", says which texts they were tuned on.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cache

from palacelog.ledger.privacy import names, sentences, shapes, surroundings, tables
from palacelog.ledger.privacy.rules import Rule, Span, compiled, find_at_cue

_JSON_STRING = r"""
    : [ ]? " (?P<inside> [^"\\\n]*+ (?: \\. [^"\\\n]*+ )++ ) "
"""
_ONLY_LETTERS = bytes(byte if byte > 127 or chr(byte).isalpha() else 32 for byte in range(256))
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_MAX_NESTING = 3  # Of JSON in JSON's strings. A judgement: a request's body in a log in a result.
_START = 3  # The bytes by which a cue's word is looked up. Fewer are in too many words.
# Judgements, which bound the memory of a `_CueIndex` to a few megabytes.
_MAX_REMEMBERED = 40_000
_MAX_WORD_BYTES = 40


def find_secrets(text: str, allowed: Callable[[str], bool]) -> list[Span]:
    """Return the secrets in `text`, the most specific kinds first. Spans may overlap."""
    return [span for span in _secrets(text, _MAX_NESTING) if not allowed(text[span[0] : span[1]])]


def _secrets(text: str, nesting: int) -> Iterator[Span]:
    if len(text) < len("pwd=abc"):
        return
    # Both copies keep the text's offsets. Only İ is longer in lower case.
    yield from shapes.vendor_keys(text, text.encode("ascii", "replace"))
    folded = text.replace("İ", "i").lower()
    if "[redacted:" in folded:  # A marker's kind is no label for what follows it.
        folded = compiled(r"\[redacted:[a-z ]++\]").sub(lambda found: "_" * len(found[0]), folded)
    for cue, pattern, judge in _cue_index(is_ascii=text.isascii()).rules_for(folded):
        yield from find_at_cue(text, folded, cue, pattern, judge, names.GUARDS.get(pattern))
    if nesting and "\\" in text:
        for string in compiled(_JSON_STRING).finditer(text):
            yield from _in_json_string(string, nesting - 1)


def _words(text: str) -> list[bytes]:
    return text.encode(errors="replace").translate(_ONLY_LETTERS).split()


class _CueIndex(dict[bytes, tuple[int, ...]]):
    """For a word, the numbers of the rules whose cue's longest word it holds.

    Searching each text for several hundred cues would be most of the filter's work. Words recur,
    so each is searched once.
    """

    def __init__(self, *, is_ascii: bool) -> None:
        by_word: dict[bytes, list[Rule]] = {}
        for module in (shapes, surroundings, names, tables, sentences):
            for cues, pattern, judge in module.RULES:
                for cue in cues.split("|"):
                    if cue.isascii() or not is_ascii:
                        word = max(_words(cue), key=len, default=b"")
                        by_word.setdefault(word, []).append((cue, pattern, judge))
        self.rules: list[Rule] = []
        self._by_start: dict[bytes, list[tuple[bytes, int]]] = {}
        self._wordless: list[tuple[str, int]] = []
        for word, rules in by_word.items():
            for number, rule in enumerate(rules, len(self.rules)):
                if len(word) < _START:
                    self._wordless.append((rule[0], number))
                else:
                    self._by_start.setdefault(word[:_START], []).append((word, number))
            self.rules += rules

    def __missing__(self, word: bytes) -> tuple[int, ...]:
        starts = self._by_start.keys() & (word[at : at + _START] for at in range(len(word)))
        found = tuple(n for start in starts for part, n in self._by_start[start] if part in word)
        if len(self) >= _MAX_REMEMBERED:
            self.clear()
        if len(word) <= _MAX_WORD_BYTES:
            self[word] = found
        return found

    def rules_for(self, text: str) -> list[Rule]:
        """Those whose cue the text holds, in their order."""
        numbers = {number for cue, number in self._wordless if cue in text}
        numbers.update(*filter(None, map(self.__getitem__, set(_words(text)))))
        return [self.rules[n] for n in sorted(numbers) if self.rules[n][0] in text]


_cue_index = cache(_CueIndex)


def _in_json_string(string: re.Match[str], nesting: int) -> Iterator[Span]:
    """Search what the string stands for, and give the places in what is written."""
    places: list[int] = []  # Of each escape, in the decoded text.
    shifts = [0]  # How much longer the written text is, after so many escapes.

    def decoded(escape: re.Match[str]) -> str:
        places.append(escape.start() - shifts[-1])
        shifts.append(shifts[-1] + len(escape[0]) - 1)
        return chr(int(escape[1], 16)) if escape[1] else _ESCAPES.get(escape[2], escape[2])

    def written(place: int) -> int:
        return string.start("inside") + place + shifts[bisect_left(places, place)]

    text = compiled(r"\\ (?: u ([0-9a-fA-F]{4}) | (.) )").sub(decoded, string["inside"])
    for start, end, kind in _secrets(text, nesting):
        yield written(start), written(end), kind
