"""What the user purged or forgot, as the append path needs to know it."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from palacelog.ledger import queries
from palacelog.ledger.events import ChunkMined, FileMined, ForgetSet, MarkSet, Payload
from palacelog.ledger.marks import PASSAGE_MARKS, PurgedWords
from palacelog.text.wording import words_of

# Judgements: runs of six words survive re-wrapping and are rarely repeated by chance, a shorter
# line needs some letters to say anything, and a few shared signs do not make one file another.
_RUN_WORDS = 6
_LINE_LETTERS = 8
_FEW_SIGNS = 4


class _ForgottenIn(NamedTuple):
    """A file with forgotten chunks."""

    project: str
    signs: set[int]
    """Of all its text."""
    forgotten: dict[int, str]
    """The signs that only forgotten chunks have, each with such a chunk."""


class KeptOut:
    """Reads the marks and the forgotten chunks on demand, and again when they have changed."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._marks_version = self._forgets_version = (0, 0)
        self.purged = PurgedWords(())
        self._files: dict[str, _ForgottenIn] = {}

    def refresh(self) -> bool:
        """Bring `purged` up to date, and return whether it was behind."""
        version = self._version(PASSAGE_MARKS)
        if is_behind := version != self._marks_version:
            marks = self._live_under(PASSAGE_MARKS)
            self.purged = PurgedWords(mark for mark in marks if isinstance(mark, MarkSet))
            self._marks_version = version
        return is_behind

    def forgotten_among(self, project: str, file: str, chunks: Mapping[str, str]) -> dict[str, str]:
        """For each of a file's chunks that has words of a forgotten one, that chunk's id.

        The forgotten chunk is of this file, or of one in its project that shares half of its text
        with it, as a file does that was renamed or copied.
        """
        if (version := self._version(ForgetSet.key_of(""))) != self._forgets_version:
            self._files, self._forgets_version = dict(self._read_files()), version
        related = {id: other for id, other in self._files.items() if other.project == project}
        if not related:
            return {}
        signs = {id: _signs(text) for id, text in chunks.items()}
        whole: set[int] = set().union(*signs.values())
        return {
            id: min(other.forgotten[sign] for sign in shared)
            for other_id, other in related.items()
            if other_id == file or _is_much_the_same(whole, other.signs)
            for id in chunks
            if (shared := signs[id] & other.forgotten.keys())
        }

    def _read_files(self) -> Iterator[tuple[str, _ForgottenIn]]:
        forgets = [f for f in self._live_under(ForgetSet.key_of("")) if isinstance(f, ForgetSet)]
        hidden, by_file = {forget.id for forget in forgets}, defaultdict(list)
        for forget in forgets:
            if not forget.follows and (chunk := self._chunk(forget.id)):
                by_file[chunk.file].append(chunk)
        for id, chunks in by_file.items():
            versions = queries.versions(self._connection, FileMined.key_of(id))
            if file := next(
                (v.payload for v in versions if isinstance(v.payload, FileMined)), None
            ):
                others = (self._chunk(other) for other, _, _ in file.chunks if other not in hidden)
                shown = {sign for chunk in others if chunk for sign in _signs(chunk.text)}
                own = {sign: chunk.id for chunk in chunks for sign in _signs(chunk.text) - shown}
                yield id, _ForgottenIn(file.project, shown | own.keys(), own)

    def _chunk(self, id: str) -> ChunkMined | None:
        chunk = queries.live(self._connection, ChunkMined.key_of(id))
        return chunk if isinstance(chunk, ChunkMined) else None

    def _live_under(self, prefix: str) -> list[Payload | None]:
        return [event.payload for event in queries.live_under(self._connection, prefix)]

    def _version(self, prefix: str) -> tuple[int, int]:
        query = "SELECT count(*), coalesce(max(number), 0) FROM keys WHERE key BETWEEN ? AND ?"
        count, last = self._connection.execute(query, (prefix, prefix + "~")).fetchone()
        return count, last


def _signs(text: str) -> set[int]:
    """Hashes of what a text is known by after an edit: its runs of words, and its lines."""
    words = words_of(text)
    lines = [" ".join(words_of(line)) for line in text.split("\n")]
    least = min(_LINE_LETTERS, max(map(len, lines))) or 1
    runs = zip(*(words[start:] for start in range(_RUN_WORDS)), strict=False)
    return {*map(hash, runs), *(hash(line) for line in lines if len(line) >= least)}


def _is_much_the_same(one: set[int], other: set[int]) -> bool:
    fewer, more = sorted([len(one), len(other)])
    return 2 * len(one & other) >= (fewer if fewer >= _FEW_SIGNS else more)
