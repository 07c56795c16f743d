"""Finding drawers by meaning: through Chroma in a wide scope, and exactly in a narrow one."""

import threading
from collections import OrderedDict
from collections.abc import Collection
from heapq import nlargest
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select

from palacelog.projections.drawers.queries import with_passages
from palacelog.projections.rooms import live_drawers
from palacelog.projections.scope import Scope
from palacelog.projections.tables import among, drawers, passages
from palacelog.projections.vectors.cache import Matrix, indexed_texts, personal_parts
from palacelog.projections.vectors.index import VectorIndex
from palacelog.projections.views import Views

Vector = NDArray[np.float32]

# Up to this many drawers, comparing every vector is quick and exact, and needs no Chroma.
_MAX_SCANNED = 1000
# Passages whose vectors are kept between searches. It trades memory for reads of the cache.
_MAX_IN_MEMORY = 8000
# Chroma's filter takes about a microsecond for each drawer of the palace. Scanning one vector, or
# asking for one more neighbour, takes well under this many.
_FILTERED_PER_VECTOR = 100
# After this long without Chroma's lock, a search answers by keyword alone.
_LOCK_TIMEOUT_SECONDS = 3.0


class Nearness(NamedTuple):
    """How near a passage is to a query."""

    cosine: float
    """Of its nearest window."""
    finest: float
    """Of its nearest window or sentence."""
    window: Vector


class _PassageVectors(NamedTuple):
    matrix: Matrix
    windows: int
    """How many rows come before those of the sentences."""


class VectorQueries:
    def __init__(self, views: Views, index: VectorIndex) -> None:
        self._views = views
        self._index = index
        self._in_memory: OrderedDict[str, _PassageVectors] = OrderedDict()
        self._lock = threading.Lock()

    def nearest(self, vector: Vector, scope: Scope, count: int) -> list[str]:
        """The hashes of about `count` passages in a scope, those nearest to `vector`."""

        def scan(limit: int) -> list[str] | None:
            beyond = scope.select(drawers.c.row).offset(limit).limit(1)
            if self._views.read(lambda views: views.scalar(beyond)):
                return None
            in_scope = with_passages(scope.select(passages.c.hash))
            hashes = self._views.read(lambda views: views.scalars(in_scope).all())
            if not (loaded := self._matrices(hashes)):
                return []
            starts = np.cumsum([0, *(len(vectors.matrix) for vectors in loaded.values())])[:-1]
            finest = np.maximum.reduceat(_cosines(loaded, vector)[1], starts).tolist()
            return [hash for _, hash in nlargest(count, zip(finest, loaded, strict=True))]

        def from_chroma(count: int, where: object) -> list[str]:
            ids = self._index.nearest(vector, count, where, _LOCK_TIMEOUT_SECONDS)
            found = with_passages(scope.select(passages.c.hash, few=drawers.c.id.in_(among(ids))))
            return self._views.read(lambda views: list(views.scalars(found).all()))

        size = self._views.read(live_drawers)
        may_be_few = scope.narrowed or size <= _MAX_SCANNED
        # Chroma knows no rooms, so one is scanned up to a greater size.
        limit = _MAX_SCANNED * 3 if scope.room else _MAX_SCANNED
        # A rare hall or an early moment has next to none of any query's neighbours.
        if scope.hall or scope.known_at is not None:
            limit = max(limit, min(_MAX_IN_MEMORY, size // _FILTERED_PER_VECTOR))
        if may_be_few and (found := scan(limit)) is not None:
            return found
        found = from_chroma(count * 3 if scope.narrowed else count, None)
        if len(found) >= count // 10 or not scope.narrowed:
            return found
        if scope.has_sql_only_filter:
            return scan(_MAX_IN_MEMORY) or from_chroma(count * 10, chroma_filter(scope))
        # Chroma's own filter takes longer as the palace grows, and a wider search does not.
        width = count * 3
        while (width := width * 4) * _FILTERED_PER_VECTOR <= size:
            if len(found := from_chroma(width, None)) >= count // 10:
                return found
        return from_chroma(count, chroma_filter(scope))

    def nearness(self, vector: Vector, hashes: Collection[str]) -> dict[str, Nearness]:
        """Passages that are not embedded yet are left out."""
        if not (loaded := self._matrices(hashes)):
            return {}
        rows, products = _cosines(loaded, vector)
        found, start, cosines = {}, 0, products.tolist()
        for hash, (matrix, windows) in loaded.items():
            best = max(range(start, start + windows), key=cosines.__getitem__)
            finest = max(cosines[start : start + len(matrix)])
            found[hash] = Nearness(cosines[best], finest, rows[best])
            start += len(matrix)
        return found

    def _matrices(self, hashes: Collection[str]) -> dict[str, _PassageVectors]:
        with self._lock:
            found = {hash: self._in_memory[hash] for hash in hashes if hash in self._in_memory}
        if missing := [hash for hash in hashes if hash not in found]:
            found |= self._load(missing)
        with self._lock:
            for hash, matrix in found.items():
                self._in_memory[hash] = matrix
                self._in_memory.move_to_end(hash)
            while len(self._in_memory) > _MAX_IN_MEMORY:
                self._in_memory.popitem(last=False)
        return found

    def _load(self, hashes: list[str]) -> dict[str, _PassageVectors]:
        query = select(passages.c.hash, passages.c.text, passages.c.segments).where(
            passages.c.hash.in_(among(hashes))
        )
        rows = self._views.read(lambda views: views.execute(query).all())
        keys = {hash: (indexed_texts(*row), personal_parts(*row)) for hash, *row in rows}
        cached = self._index.cache.get(key for both in keys.values() for key in chain(*both))
        return {
            hash: _PassageVectors(
                np.concatenate([cached[key] for key in chain(indexed, personal) if key in cached]),
                windows=sum(len(cached[key]) for key in indexed),
            )
            for hash, (indexed, personal) in keys.items()
            if all(key in cached for key in indexed)
        }


def _cosines(loaded: dict[str, _PassageVectors], vector: Vector) -> tuple[Vector, Vector]:
    """Every row, and its cosine. Not through BLAS, whose threads would fight the model's."""
    rows = np.concatenate([vectors.matrix for vectors in loaded.values()], dtype=np.float32)
    return rows, np.einsum("ij,j->i", rows, vector)


def chroma_filter(scope: Scope) -> dict[str, Any] | None:
    """The scope in Chroma's terms. It leaves out the room, which changes with its wing's size."""
    conditions: list[dict[str, Any]] = [{"hall": scope.hall}] if scope.hall else []
    if scope.wings:
        conditions.append({"wing": {"$in": list(scope.wings)}})
    if scope.since is not None:
        conditions.append({"instant": {"$gte": int(scope.since) - 1}})
    if scope.before is not None:
        conditions.append({"instant": {"$lte": int(scope.before) + 1}})
    return {"$and": conditions} if len(conditions) > 1 else next(iter(conditions), None)
