"""Which parts of a passage are embedded, and the cache of their vectors.

The cache holds every vector that was computed, by embedder and text, so none is computed twice.
"""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import (
    Column,
    Connection,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    select,
)

from palacelog.layout import Layout
from palacelog.locks import file_lock
from palacelog.projections.database import Damaged, DerivedFile
from palacelog.projections.drawers.model import decode_segments
from palacelog.projections.tables import among
from palacelog.text.names import make_id
from palacelog.text.sentences import sentences

Texts = dict[str, list[str]]
"""For each key, the texts whose vectors are cached under it as one matrix."""

# The messages whose sentences are embedded too. A shorter one makes a single point, and a longer
# one was probably pasted.
_SPLIT_LENGTHS = range(60, 3000)
# Judgements, in characters: a fragment embeds badly alone, and a long group blurs its details.
_MIN_GROUP_LENGTH = 30
_GROUP_LENGTH = 110
_MAX_GROUPS = 16  # Bounds what one message costs to embed.
_SPEAKER = re.compile(r"^\w[\w .-]{0,30}: ", re.MULTILINE)

Matrix = NDArray[np.float16]
"""One row for each window of a text."""

_T = TypeVar("_T")
_metadata = MetaData()
_identity = Table("birth", _metadata, Column("id", Text, nullable=False))
_vectors = Table(
    "vectors",
    _metadata,
    Column("embedder", Text, nullable=False),
    Column("hash", Text, nullable=False),
    Column("windows", Integer, nullable=False),
    Column("matrix", LargeBinary, nullable=False),
    Index("vectors_by_text", "hash", "embedder", unique=True),
)


def indexed_texts(text: str, segments: str) -> Texts:
    """Each side of an exchange. Chroma holds their vectors."""
    parts = (text[start:end] for start, end, _ in decode_segments(segments))
    return {make_id(part): [part] for part in parts}


def personal_parts(text: str, segments: str) -> dict[str, str]:
    """A person's own words, by the key of their sentences' vectors.

    People mention what matters in passing, and the vector of a whole message hardly shows that.
    These vectors only score candidates, and so stay out of Chroma.
    """
    parts = (text[start:end] for start, end, personal in decode_segments(segments) if personal)
    return {make_id("sentences", part): part for part in parts if len(part) in _SPLIT_LENGTHS}


def sentence_texts(text: str, segments: str) -> Texts:
    found = {key: _sentence_groups(part) for key, part in personal_parts(text, segments).items()}
    return {key: groups[:_MAX_GROUPS] for key, groups in found.items() if len(groups) > 1}


def _sentence_groups(text: str) -> list[str]:
    """Sentences, with short ones joined to the next of their paragraph."""
    found: list[str] = []
    for paragraph in _SPEAKER.sub("", text).split("\n\n"):
        first = len(found)
        for start, end in sentences(paragraph):
            last = len(found[-1]) if len(found) > first else _GROUP_LENGTH
            if last < _MIN_GROUP_LENGTH or last + end - start < _GROUP_LENGTH:
                found[-1] += f" {paragraph[start:end]}"
            else:
                found.append(paragraph[start:end])
    return found


class VectorCache:
    def __init__(self, layout: Layout, embedder: str) -> None:
        self._layout = layout
        self._embedder = embedder
        self._file = DerivedFile(layout.derived / "vectors.db")

    def id(self) -> str:
        """Changes when the cache is lost, which tells an index that it must be filled again."""
        return self._with_repair(lambda: self._read(_id))

    def get(self, hashes: Iterable[str]) -> dict[str, Matrix]:
        wanted = select(_vectors.c.hash, _vectors.c.windows, _vectors.c.matrix).where(
            _vectors.c.embedder == self._embedder, _vectors.c.hash.in_(among(hashes))
        )

        def query(connection: Connection) -> dict[str, Matrix]:
            try:
                return {
                    hash: np.frombuffer(matrix, "<f2").reshape(windows, -1)
                    for hash, windows, matrix in connection.execute(wanted).all()
                }
            except (ValueError, TypeError):
                raise Damaged(f"{self._file.path}: it holds a broken vector") from None

        return self._with_repair(lambda: self._read(query))

    def put(self, matrices: Mapping[str, Matrix]) -> None:
        rows = [
            {"hash": hash, "windows": len(matrix), "matrix": matrix.astype("<f2").tobytes()}
            for hash, matrix in matrices.items()
        ]
        insert = _vectors.insert().prefix_with("OR REPLACE").values(embedder=self._embedder)

        def write() -> None:
            with self._file.writing() as connection:
                connection.execute(insert, rows)

        if rows:
            self._with_repair(write)

    def keep_only(self, hashes: Iterable[str]) -> None:
        """Erase the vectors of every other text, whatever their embedder."""

        def erase() -> None:
            with self._file.writing() as connection:
                connection.execute(_vectors.delete().where(_vectors.c.hash.not_in(among(hashes))))
            self._file.scrub()

        self._with_repair(erase)

    def reclaim(self, keeping: Iterable[str]) -> None:
        """Free the room of other texts' vectors, and of other embedders'."""
        is_kept = (_vectors.c.embedder == self._embedder) & _vectors.c.hash.in_(among(keeping))

        def delete() -> None:
            with self._file.writing() as connection:
                deleted = connection.execute(_vectors.delete().where(~is_kept)).rowcount
            if deleted:
                self._file.scrub()

        self._with_repair(delete)

    def _read(self, query: Callable[[Connection], _T]) -> _T:
        with self._file.reading() as connection:
            return query(connection)

    def _with_repair(self, work: Callable[[], _T]) -> _T:
        """Run `work`, on a new and empty cache if the file is missing or damaged."""
        try:
            return work()
        except Damaged:
            with file_lock(self._layout, "vector-cache"):
                try:
                    return work()  # Another process may have been creating it.
                except Damaged:
                    self._file.create()
                    with self._file.writing() as connection:
                        _metadata.create_all(connection, checkfirst=False)
                        connection.execute(_identity.insert().values(id=os.urandom(8).hex()))
                return work()


def _id(connection: Connection) -> str:
    return str(connection.scalar(select(_identity.c.id)))
