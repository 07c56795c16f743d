"""Every vector that was ever computed, by embedder and text, so that none is computed twice."""

import os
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

from palacelog._layout import Layout
from palacelog._locks import file_lock
from palacelog.projections._sqlite import Damaged, DerivedFile
from palacelog.projections._tables import among

Matrix = NDArray[np.float16]
"""One row for each window of a text."""

_T = TypeVar("_T")
_metadata = MetaData()
_birth = Table("birth", _metadata, Column("id", Text, nullable=False))
_vectors = Table(
    "vectors",
    _metadata,
    Column("embedder", Text, nullable=False),
    Column("hash", Text, nullable=False),
    Column("windows", Integer, nullable=False),
    Column("matrix", LargeBinary, nullable=False),
    Index("vectors_by_text", "hash", "embedder", unique=True),
)


class VectorCache:
    def __init__(self, layout: Layout, embedder: str) -> None:
        self._layout = layout
        self._embedder = embedder
        self._file = DerivedFile(layout.derived / "vectors.db")

    def id(self) -> str:
        """Changes when the cache is lost, which tells an index that it must be filled again."""
        return self._healing(lambda: self._read(_id))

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

        return self._healing(lambda: self._read(query))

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
            self._healing(write)

    def keep_only(self, hashes: Iterable[str]) -> None:
        """Erase the vectors of every other text, whatever their embedder."""

        def erase() -> None:
            with self._file.writing() as connection:
                connection.execute(_vectors.delete().where(_vectors.c.hash.not_in(among(hashes))))
            self._file.scrub()

        self._healing(erase)

    def _read(self, query: Callable[[Connection], _T]) -> _T:
        with self._file.reading() as connection:
            return query(connection)

    def _healing(self, work: Callable[[], _T]) -> _T:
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
                        connection.execute(_birth.insert().values(id=os.urandom(8).hex()))
                return work()


def _id(connection: Connection) -> str:
    return str(connection.scalar(select(_birth.c.id)))
