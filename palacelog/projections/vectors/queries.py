"""Finding drawers by meaning: through Chroma in a wide scope, and exactly in a narrow one."""

import threading
from collections import OrderedDict
from collections.abc import Collection
from heapq import nlargest
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select

from palacelog.projections.drawers.queries import with_passages
from palacelog.projections.rooms import live_drawers
from palacelog.projections.scope import Scope
from palacelog.projections.tables import among, drawers, passages
from palacelog.projections.vectors.cache import Matrix, indexed_texts, spoken_parts
from palacelog.projections.vectors.index import VectorIndex
from palacelog.projections.vectors.projector import chroma_filter
from palacelog.projections.views import Views

Vector = NDArray[np.float32]

_MOST_SCANNED = 1000
_MOST_REMEMBERED = 8000
_PATIENCE = 3.0


class Nearness(NamedTuple):
    """How near a passage is to a query."""

    cosine: float
    """Of its nearest window."""
    finest: float
    """Of its nearest window or sentence."""
    window: Vector


class _Held(NamedTuple):
    matrix: Matrix
    windows: int
    """How many rows come before those of the sentences."""


class VectorQueries:
    def __init__(self, views: Views, index: VectorIndex) -> None:
        self._views = views
        self._index = index
        self._remembered: OrderedDict[str, _Held] = OrderedDict()
        self._lock = threading.Lock()

    def nearest(self, vector: Vector, scope: Scope, count: int) -> list[str]:
        """The hashes of about `count` passages in a scope, those nearest to `vector`."""

        def scanned(most: int) -> list[str] | None:
            beyond = scope.select(drawers.c.row).offset(most).limit(1)
            if self._views.read(lambda views: views.scalar(beyond)):
                return None
            in_scope = with_passages(scope.select(passages.c.hash))
            hashes = self._views.read(lambda views: views.scalars(in_scope).all())
            if not (held := self._matrices(hashes)):
                return []
            starts = np.cumsum([0, *(len(one.matrix) for one in held.values())])[:-1]
            finest = np.maximum.reduceat(_cosines(held, vector)[1], starts).tolist()
            return [hash for _, hash in nlargest(count, zip(finest, held, strict=True))]

        def from_chroma(count: int, where: object) -> list[str]:
            ids = self._index.nearest(vector, count, where, _PATIENCE)
            found = with_passages(scope.select(passages.c.hash, few=drawers.c.id.in_(among(ids))))
            return self._views.read(lambda views: list(views.scalars(found).all()))

        may_be_few = scope.narrowed or self._views.read(live_drawers) <= _MOST_SCANNED
        # Chroma knows no rooms, so one is scanned up to a greater size.
        most = _MOST_SCANNED * 3 if scope.room else _MOST_SCANNED
        if may_be_few and (found := scanned(most)) is not None:
            return found
        found = from_chroma(count * 3 if scope.narrowed else count, None)
        if len(found) >= count // 10 or not scope.narrowed:
            return found
        # Chroma's own filter costs ten times the search, so it is the last resort.
        if not scope.has_sql_only_filter:
            return from_chroma(count, chroma_filter(scope))
        return scanned(_MOST_REMEMBERED) or from_chroma(count * 10, chroma_filter(scope))

    def nearness(self, vector: Vector, hashes: Collection[str]) -> dict[str, Nearness]:
        """Passages that are not embedded yet are left out."""
        if not (held := self._matrices(hashes)):
            return {}
        rows, products = _cosines(held, vector)
        found, start, cosines = {}, 0, products.tolist()
        for hash, (matrix, windows) in held.items():
            best = max(range(start, start + windows), key=cosines.__getitem__)
            finest = max(cosines[start : start + len(matrix)])
            found[hash] = Nearness(cosines[best], finest, rows[best])
            start += len(matrix)
        return found

    def _matrices(self, hashes: Collection[str]) -> dict[str, _Held]:
        with self._lock:
            found = {hash: self._remembered[hash] for hash in hashes if hash in self._remembered}
        if missing := [hash for hash in hashes if hash not in found]:
            found |= self._load(missing)
        with self._lock:
            for hash, matrix in found.items():
                self._remembered[hash] = matrix
                self._remembered.move_to_end(hash)
            while len(self._remembered) > _MOST_REMEMBERED:
                self._remembered.popitem(last=False)
        return found

    def _load(self, hashes: list[str]) -> dict[str, _Held]:
        query = select(passages.c.hash, passages.c.text, passages.c.segments).where(
            passages.c.hash.in_(among(hashes))
        )
        rows = self._views.read(lambda views: views.execute(query).all())
        keys = {hash: (indexed_texts(*row), spoken_parts(*row)) for hash, *row in rows}
        cached = self._index.cache.get(key for both in keys.values() for key in chain(*both))
        return {
            hash: _Held(
                np.concatenate([cached[key] for key in chain(indexed, spoken) if key in cached]),
                windows=sum(len(cached[key]) for key in indexed),
            )
            for hash, (indexed, spoken) in keys.items()
            if all(key in cached for key in indexed)
        }


def _cosines(held: dict[str, _Held], vector: Vector) -> tuple[Vector, Vector]:
    """Every row, and its cosine. Not through BLAS, whose threads would fight the model's."""
    rows = np.concatenate([one.matrix for one in held.values()], dtype=np.float32)
    return rows, np.einsum("ij,j->i", rows, vector)
