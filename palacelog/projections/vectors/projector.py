"""The vectors projection: it follows the drawers, embeds what the cache lacks and fills Chroma."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
from filelock import Timeout
from sqlalchemy import Connection, func, select, union

from palacelog.ledger.store import Ledger
from palacelog.locks import file_lock
from palacelog.models.embedder import Embedder
from palacelog.projections.database import Damaged
from palacelog.projections.drawers.queries import with_passages
from palacelog.projections.runner import checkpoint
from palacelog.projections.scope import Scope
from palacelog.projections.tables import among, drawers, passages
from palacelog.projections.vectors.cache import (
    Matrix,
    Texts,
    indexed_texts,
    sentence_texts,
    spoken_parts,
)
from palacelog.projections.vectors.generation import Entry, Generation
from palacelog.projections.vectors.index import LOCK_TIMEOUT_SECONDS, VectorIndex
from palacelog.projections.views import Views
from palacelog.results import Progress, unreported
from palacelog.text.names import make_id

# What the vector index has to hold, read from the drawers projection.

_BATCH_DRAWERS = 2048
_FIELDS = (drawers.c.wing, drawers.c.hall, drawers.c.instant)


class Wanted(NamedTuple):
    signature: str
    """Equal for two versions of a drawer that are indexed alike."""
    texts: Texts
    sentences: Texts
    fields: dict[str, str | float]


class Changes(NamedTuple):
    through: int
    """The event that the index has reached once it holds these."""
    drawers: dict[str, Wanted | None]
    """Each as it is now, so that what is already retired is never embedded."""
    is_last: bool


def changes_after(connection: Connection, after: int) -> Changes:
    through = position = checkpoint(connection).number
    moments = (drawers.c.born, drawers.c.retired)
    for moment in moments:
        nth = select(moment).where(moment > after).order_by(moment).offset(_BATCH_DRAWERS)
        through = min(through, connection.scalar(nth.limit(1)) or position)
    changed = (select(drawers.c.id).where(one > after, one <= through) for one in moments)
    ids = connection.scalars(union(*changed)).all()
    return Changes(through, dict.fromkeys(ids) | _wanted(connection, ids), through == position)


def backlog(connection: Connection, after: int) -> int:
    """How many live drawers are newer than event `after`."""
    newer = Scope().select(func.count()).where(drawers.c.born > after)
    return int(connection.scalars(newer).one())


def signatures(connection: Connection, through: int) -> dict[str, str | None]:
    """What an index that has reached `through` holds. None marks drawers that changed since."""
    live = with_passages(Scope().select(drawers.c.id, passages.c.hash, *_FIELDS))
    found: dict[str, str | None] = {row[0]: make_id(*row[1:]) for row in connection.execute(live)}
    later = select(drawers.c.id).where((drawers.c.born > through) | (drawers.c.retired > through))
    return found | dict.fromkeys(connection.scalars(later))


def embedded_hashes(connection: Connection) -> set[str]:
    """Under these the vectors of every passage, live or retired, are cached."""
    rows = connection.execute(select(passages.c.text, passages.c.segments))
    return {hash for row in rows for hash in (*indexed_texts(*row), *spoken_parts(*row))}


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


def _wanted(connection: Connection, ids: Iterable[str]) -> dict[str, Wanted]:
    columns = (drawers.c.id, passages.c.text, passages.c.segments, passages.c.hash, *_FIELDS)
    live = with_passages(Scope().select(*columns)).where(drawers.c.id.in_(among(ids)))
    return {
        row.id: Wanted(
            make_id(*row[3:]),
            indexed_texts(row.text, row.segments),
            sentence_texts(row.text, row.segments),
            {
                "wing": row.wing,
                "hall": row.hall or "",
                "instant": int(row.instant),
            },
        )
        for row in connection.execute(live)
    }


NAME = "vectors"

_TEXTS_IN_A_COMMIT = 64
_DRAWERS_IN_A_WRITE = 256  # A search may wait for one write.


class Vectors:
    def __init__(
        self, ledger: Ledger, views: Views, index: VectorIndex, embedder: Callable[[], Embedder]
    ) -> None:
        self._ledger = ledger
        self._views = views
        self._index = index
        self._embedder = embedder
        self._stepped = 0  # Drawers of the running step, for threads that wait for it.

    def backlog(self) -> int:
        """How many drawers the index has yet to take in."""
        after = self._index.position()
        return self._views.read(lambda views: backlog(views, after))

    def catch_up(
        self,
        seconds: float = math.inf,
        progress: Progress = unreported,
        stopped: Callable[[], bool] = lambda: False,
        lock_timeout: float = LOCK_TIMEOUT_SECONDS,
    ) -> int:
        """Take in what the views have now, and return how many events are left at the end."""
        target, deadline = self._views.position(), time.monotonic() + seconds

        total = left = 0

        def is_over() -> bool:
            return time.monotonic() > deadline or stopped()

        def step(generation: Generation) -> None:
            nonlocal left
            left = self.backlog()
            try:
                self._step(generation, report, is_over, lock_timeout)
            finally:
                self._stepped = 0

        def report(stepped: int) -> None:
            self._stepped = stepped
            progress("Embedding", min(total - left + stepped, total), total)

        with self._index.chroma.kept():
            while (position := self._index.state(lock_timeout).number) < target and not is_over():
                left = self.backlog()
                total = max(total, left)
                try:
                    with self._writing(timeout=0.1):
                        self._index.healing(step, lock_timeout)
                except Timeout:  # Another thread or process is doing the same work.
                    self._index.chroma.give_way()
                    progress("Embedding", min(total - left + self._stepped, total), total)
        if total and position >= target:
            progress("Embedding", total, total)
        return max(0, target - position)

    def rebuild(self, progress: Progress = unreported) -> None:
        """Fill a new generation. The old one answers until the new one is whole."""
        target = self._views.position()
        total = self._views.read(lambda views: backlog(views, 0))
        done = 0
        with self._writing(timeout=-1), self._index.chroma.kept():
            generation = self._index.create()
            while generation.state().number < target:
                done += self._step(generation, lambda _: None, lambda: False)
                progress("Embedding", min(done, total), total)
            self._index.point_at(generation)

    def discard(self, keeping: Iterable[str]) -> None:
        """Erase the cached vectors of all but some texts, and an index from before the purge."""
        with self._writing(timeout=-1):
            self._index.cache.keep_only(keeping)
            if not self._index.position():
                self._index.point_at(self._index.create())

    def verify(self) -> list[str]:
        """Compare the index with the drawers. A damaged one is reported, and then replaced."""
        problems = []

        def inspect(generation: Generation) -> None:
            try:
                with self._index.chroma.locked(LOCK_TIMEOUT_SECONDS):
                    self._index.read_back(generation)
                self._compare(generation)
            except Damaged as damage:
                problems.append(f"{NAME}: {damage}; `palacelog wait` fills the index again")
                raise

        with self._writing(timeout=-1):
            if self._index.current().folder.exists():
                self._index.healing(inspect)
        return problems

    def _compare(self, generation: Generation) -> None:
        through = generation.state().number
        right = self._views.read(lambda views: signatures(views, through))
        held = {id: entry.signature for id, entry in generation.entries().items()}
        settled = (id for id in held.keys() | right.keys() if right.get(id, "") is not None)
        if wrong := sum(held.get(id) != right.get(id) for id in settled):
            raise Damaged(f"{wrong} drawers are missing from it, or out of date")

    @contextmanager
    def _writing(self, timeout: float) -> Iterator[None]:
        with file_lock(self._ledger.layout, "vectors").acquire(timeout=timeout, poll_interval=0.01):
            self._index.sweep()
            yield

    def _step(
        self,
        generation: Generation,
        report: Callable[[int], None],
        is_over: Callable[[], bool],
        lock_timeout: float = LOCK_TIMEOUT_SECONDS,
    ) -> int:
        """Take in one batch, unless time runs out, and return how many drawers were written."""
        state = generation.state()
        changes = self._views.read(lambda views: changes_after(views, state.number))
        if changes.through <= state.number:
            return 0
        held = generation.entries(changes.drawers)
        changed = {
            id: wanted
            for id, wanted in changes.drawers.items()
            if (wanted.signature if wanted else None)
            != (held[id].signature if id in held else None)
        }
        texts: Texts = {}
        for one in filter(None, changed.values()):
            texts |= one.texts | one.sentences
        matrices = self._index.cache.get(texts)
        missing = {hash: text for hash, text in texts.items() if hash not in matrices}

        def write(drawers: Mapping[str, Wanted | None]) -> None:
            with self._index.chroma.locked(lock_timeout):
                self._write(generation, drawers, held, matrices)

        embedded, pending = self._embedded(missing), iter(changed.items())
        with ThreadPoolExecutor(1) as writer:  # Chroma takes some while the next are embedded.
            written = writer.submit(lambda: None)
            while some := dict(islice(pending, _DRAWERS_IN_A_WRITE)):
                needed = {key for one in some.values() if one for key in one.texts | one.sentences}
                while not needed <= matrices.keys():
                    matrices |= next(embedded)
                    report(len(changes.drawers) * len(matrices) // len(texts))
                    if is_over() and len(matrices) < len(texts):
                        written.result()
                        return 0
                written.result()
                written = writer.submit(write, some)
            written.result()
        generation.advance(
            state._replace(
                number=changes.through,
                hash=self._ledger.hash_at(changes.through),
                damage=None if changes.is_last else state.damage,
            )
        )
        return len(changed)

    def _embedded(self, texts: Texts) -> Iterator[dict[str, Matrix]]:
        if not texts:
            return
        matrices = self._embedder().embed(list(chain.from_iterable(texts.values())))
        results = (
            (hash, np.concatenate(list(islice(matrices, len(parts))), dtype=np.float16))
            for hash, parts in texts.items()
        )
        while some := dict(islice(results, _TEXTS_IN_A_COMMIT)):
            self._index.cache.put(some)
            yield some

    def _write(
        self,
        generation: Generation,
        drawers: Mapping[str, Wanted | None],
        held: Mapping[str, Entry],
        matrices: Mapping[str, Matrix],
    ) -> None:
        rows, entries, stale = [], [], []
        for id, wanted in drawers.items():
            windows = 0
            if wanted:
                vectors = np.concatenate([matrices[hash] for hash in wanted.texts])
                windows = len(vectors)
                rows += [(f"{id}:{n}", vector, wanted.fields) for n, vector in enumerate(vectors)]
                entries.append(Entry(id, wanted.signature, windows, next(iter(wanted.texts))))
            if id in held:
                stale += [f"{id}:{n}" for n in range(windows, held[id].windows)]
        self._index.chroma.write(generation, rows, stale)
        generation.record(entries, [id for id, wanted in drawers.items() if not wanted])
        generation.seal()
