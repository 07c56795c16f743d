"""Recognising purged words wherever they turn up again, without storing them.

A *passage* is a run of words, as `words_of` gives them, so layout, punctuation, letter case and
normal form make no difference. Its mark has three parts, which are tried in turn:

1. The lengths of its first words. This finds candidates with one look-up for each word of a text,
   and says nothing of their letters.
2. A few bits of a fast hash, which turn away most candidates and confirm none.
3. A salted scrypt, which decides.

Whatever spares a mine a slow hash spares it to someone who guesses, too. That is why the second
part is short, and why passages do not slide along a text: with overlapping ones, a known passage
would give away the rest of the text word by word.
"""

import hashlib
import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from zlib import crc32

from palacelog.ledger.events import MarkSet
from palacelog.text.wording import word_spans, words_of

PURGED = "[purged]"
"""What stands in place of purged words."""
PASSAGE_MARKS = MarkSet.key_of("passages-")
"""The prefix of the keys of these marks."""

Passage = tuple[str, ...]
Span = tuple[int, int]

# Stored marks depend on this value. Judgement: eight lengths rarely agree by chance.
_SHAPE_WORDS = 8
# The lengths of up to three words are shared by many, so more bits have to tell them apart. Both
# are judgements between the time that a hook takes and the time that a guess takes.
_FEW_WORDS, _BITS_FOR_FEW_WORDS, _BITS = 3, 10, 8
# scrypt's usual cost for interactive logins. A purge of many passages lowers it, so that making its
# marks, or meeting all of them again, takes no longer than 64 such hashes.
_FULL_COST, _LEAST_COST, _AT_FULL_COST = 2**14, 2**6, 64
# Judgements on how many words tell a text from ordinary ones: a whole sentence or message needs
# few, and lines of code or of a list need more.
_SENTENCE_WORDS, _SENTENCE_LETTERS, _RUN_WORDS = 5, 20, 12
_SENTENCE_END = r"(?<=[.!?])[\"'”’)\]]*\s+|(?<=[。！？])|\n"
_TOKEN = r"(?=.*\d)(?=.*[^\W\d])[^\s/\\]{10,}"


class PurgedWords:
    """The passages that live marks keep out of the whole palace."""

    def __init__(self, marks: Iterable[MarkSet]) -> None:
        self._marks: dict[bytes, dict[tuple[int, int, str, int], dict[int, set[str]]]] = {}
        for mark in marks:
            cost = 1 << min(max(mark.cost, _LEAST_COST), _FULL_COST).bit_length() - 1
            for shape, length, bits, check, digest in mark.passages:
                alike = self._marks.setdefault(shape.encode(), {})
                checks = alike.setdefault((length, min(max(bits, 0), 32), mark.salt, cost), {})
                checks.setdefault(check, set()).add(digest)
        self._widths = sorted({len(shape) for shape in self._marks if shape})

    def __bool__(self) -> bool:
        return bool(self._marks)

    def spans(self, text: str) -> list[Span]:
        """Where the text has purged words, in order. Passages that touch make one span."""
        words = words_of(text) if self._marks else []
        merged: list[list[int]] = []
        for first, after in sorted(self._find(words)):
            if merged and first <= merged[-1][1]:
                merged[-1][1] = max(merged[-1][1], after)
            else:
                merged.append([first, after])
        places = word_spans(text) if merged else []
        spans = ((places[first][0], places[after - 1][1]) for first, after in merged)
        return [(start, end) for start, end in spans if text[max(start - 1, 0) : end + 1] != PURGED]

    def redact(self, text: str, removed: Counter[str]) -> str:
        if spans := self.spans(text):
            removed["purged"] += len(spans)
        return redacted(text, spans, 0, len(text))

    def _find(self, words: Sequence[str]) -> Iterator[Span]:
        for first, shape in _candidates(words, self._marks, self._widths):
            for (length, bits, salt, cost), checks in self._marks[shape].items():
                if 0 < length <= len(words) - first:
                    joined = " ".join(words[first : first + length])
                    digests = checks.get(_check(joined, salt, bits))
                    if digests and slow_hash(joined, salt, cost) in digests:
                        yield first, first + length


def redacted(text: str, spans: Iterable[Span], start: int, end: int) -> str:
    """`text[start:end]`, with what the spans cover of it replaced."""
    parts = []
    for first, after in spans:
        if first < end and after > start:
            parts += [text[start : max(first, start)], PURGED]
            start = min(after, end)
    return "".join([*parts, text[start:end]])


def is_all_purged(text: str) -> bool:
    return PURGED in text and not words_of(text.replace(PURGED, ""))


def passages_of(text: str) -> list[Passage]:
    """Divide a text into passages that are long enough not to be anyone else's words.

    A sentence is one by itself. Short sentences and lines are gathered into runs, and long ones
    divided. What is left at the end joins the passage before it. A text that is too short for all
    this, such as "yes" or `import os`, has none, unless it looks like a key or a code.
    """
    passages: list[Passage] = []
    run: list[str] = []
    for piece in re.split(_SENTENCE_END, text):
        words = words_of(piece)
        run += words
        is_sentence = piece.rstrip().endswith(tuple(".!?。！？")) and _is_telling(words)
        if is_sentence and len(run) > len(words) and len(words) < 2 * _RUN_WORDS:
            passages.append(tuple(words))  # It may be quoted without what led up to it.
        while len(run) >= 2 * _RUN_WORDS:
            passages.append(tuple(run[:_RUN_WORDS]))
            del run[:_RUN_WORDS]
        if is_sentence or len(run) >= _RUN_WORDS:
            passages.append(tuple(run))
            run = []
    if run and passages:
        passages.append((*passages[-1], *run))
    elif run:
        is_prose = len(text.split()) >= _SENTENCE_WORDS - 1 and _is_telling(run)
        if is_prose or re.fullmatch(_TOKEN, text.strip()):
            passages.append(tuple(run))
    return passages


def found_among(passages: Collection[Passage], texts: Iterable[str]) -> set[Passage]:
    """Those of the passages that some text holds."""
    lengths = defaultdict(set)
    for passage in passages:
        lengths[_shape(passage[:_SHAPE_WORDS])].add(len(passage))
    widths = sorted({len(shape) for shape in lengths})
    return {
        run
        for words in map(words_of, texts if passages else ())
        for first, shape in _candidates(words, lengths, widths)
        for length in lengths[shape]
        if (run := tuple(words[first : first + length])) in passages
    }


def marking(passages: Collection[Passage]) -> MarkSet:
    """The event that keeps these passages out."""
    salt = os.urandom(16).hex()
    cost = max(_LEAST_COST, _FULL_COST >> ((len(passages) - 1) // _AT_FULL_COST).bit_length())
    alike = Counter(_shape(passage[:_SHAPE_WORDS]) for passage in passages)
    marks = []
    for passage in passages:
        shape, joined = _shape(passage[:_SHAPE_WORDS]), " ".join(passage)
        # The rows of a table share a shape, and together must turn away as many as one row does.
        bits = _BITS_FOR_FEW_WORDS if len(passage) <= _FEW_WORDS else _BITS
        bits += (alike[shape] - 1).bit_length()
        hashes = _check(joined, salt, bits), slow_hash(joined, salt, cost)
        marks.append((shape.decode(), len(passage), bits, *hashes))
    id = PASSAGE_MARKS.partition(":")[2] + os.urandom(10).hex()
    return MarkSet(id=id, salt=salt, cost=cost, passages=tuple(sorted(marks)))


@lru_cache(maxsize=4096)
def slow_hash(text: str, salt: str, cost: int) -> str:
    data = text.encode(errors="replace")
    return hashlib.scrypt(data, salt=salt.encode(), n=cost, r=8, p=1, dklen=16).hex()


def _check(text: str, salt: str, bits: int) -> int:
    return crc32((salt + text).encode(errors="replace")) & (1 << bits) - 1


def _is_telling(words: Sequence[str]) -> bool:
    return len(set(words)) >= _SENTENCE_WORDS and sum(map(len, words)) >= _SENTENCE_LETTERS


def _shape(words: Sequence[str]) -> bytes:
    """A letter for each word's length. Ideographs, which have none, are told by three bits."""
    return bytes(
        [
            65 + ord(word) % 8 if len(word) == 1 and word > "\u3000" else 97 + len(word) % 26
            for word in words
        ]
    )


def _candidates(
    words: Sequence[str], shapes: Collection[bytes], widths: Iterable[int]
) -> list[tuple[int, bytes]]:
    """Each place where the words have one of the shapes."""
    whole = _shape(words)
    return [
        (first, shape)
        for width in widths
        for first in range(len(whole) - width + 1)
        if (shape := whole[first : first + width]) in shapes
    ]
