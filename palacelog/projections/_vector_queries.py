"""Finding drawers by meaning: through Chroma in a wide scope, and exactly in a narrow one."""

import threading
from collections import OrderedDict
from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select

from palacelog.projections._scope import Scope
from palacelog.projections._tables import among, drawers, passages
from palacelog.projections._vector_cache import embedded_texts
from palacelog.projections._vector_changes import chroma_filter
from palacelog.projections._vector_index import VectorIndex
from palacelog.projections._views import Views

Vector = NDArray[np.float32]

_MOST_SCANNED = 1000
_MOST_REMEMBERED = 8000
_PATIENCE = 3.0


class VectorQueries:
    def __init__(self, views: Views, index: VectorIndex) -> None:
        self._views = views
        self._index = index
        self._remembered: OrderedDict[str, NDArray[np.float32]] = OrderedDict()
        self._lock = threading.Lock()

    def nearest(self, vector: Vector, scope: Scope, count: int) -> list[str]:
        """The hashes of about `count` passages in a scope, those nearest to `vector`."""
        in_scope = scope.select(passages.c.hash).join(passages, drawers.c.passage == passages.c.id)

        def scanned(most: int) -> list[str] | None:
            hashes = self._views.read(lambda views: views.scalars(in_scope.limit(most + 1)).all())
            if len(hashes) > most:
                return None
            cosines = self.cosines(vector, hashes)
            return sorted(cosines, key=lambda hash: (-cosines[hash], hash))[:count]

        def from_chroma(count: int, where: object) -> list[str]:
            ids = self._index.nearest(vector, count, where, _PATIENCE)
            found = in_scope.where(drawers.c.id.in_(among(ids)))
            return self._views.read(lambda views: list(views.scalars(found)))

        if (found := scanned(_MOST_SCANNED)) is not None:
            return found
        found = from_chroma(count * 2 if scope.narrowed else count, None)
        if len(found) >= count // 4 or not scope.narrowed:
            return found
        # Chroma's own filter costs ten times the search, so it is the last resort.
        if not (scope.room or scope.kinds or scope.file):
            return from_chroma(count, chroma_filter(scope))
        return scanned(_MOST_REMEMBERED) or from_chroma(count * 10, chroma_filter(scope))

    def cosines(self, vector: Vector, hashes: Collection[str]) -> dict[str, float]:
        """The cosine of each passage's nearest window. Those not yet embedded are left out."""
        matrices = self._matrices(hashes)
        if not matrices:
            return {}
        starts = np.cumsum([0, *map(len, matrices.values())])[:-1]
        windows = (np.concatenate(list(matrices.values())) * vector).sum(axis=1)
        return dict(zip(matrices, np.maximum.reduceat(windows, starts).tolist(), strict=True))

    def _matrices(self, hashes: Collection[str]) -> dict[str, NDArray[np.float32]]:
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

    def _load(self, hashes: list[str]) -> dict[str, NDArray[np.float32]]:
        query = select(passages.c.hash, passages.c.text, passages.c.segments).where(
            passages.c.hash.in_(among(hashes))
        )
        rows = self._views.read(lambda views: views.execute(query).all())
        texts = {hash: embedded_texts(text, segments) for hash, text, segments in rows}
        cached = self._index.cache.get(one for parts in texts.values() for one in parts)
        return {
            hash: np.concatenate([cached[one] for one in parts], dtype=np.float32)
            for hash, parts in texts.items()
            if all(one in cached for one in parts)
        }
