"""The vectors projection: it follows the drawers, embeds what the cache lacks and fills Chroma."""

import math
import random
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
from filelock import Timeout
from sqlalchemy import Connection, func, select, union

from palacelog.errors import RefusedError
from palacelog.ledger.store import Ledger
from palacelog.locks import acquired
from palacelog.models.embedder import Embedder
from palacelog.projections.database import Damaged
from palacelog.projections.drawers.queries import with_passages
from palacelog.projections.runner import checkpoint
from palacelog.projections.scope import EVERYTHING
from palacelog.projections.tables import Query, among, drawers, passages, rooms
from palacelog.projections.vectors.cache import (
    Matrix,
    Texts,
    indexed_texts,
    personal_parts,
    sentence_texts,
)
from palacelog.projections.vectors.generation import Entry, Generation
from palacelog.projections.vectors.index import LOCK_TIMEOUT_SECONDS, VectorIndex
from palacelog.projections.views import Views
from palacelog.results import Progress, unreported
from palacelog.suspension import refuse_if_suspended
from palacelog.text.names import make_id

# Batch sizes are judgements: larger ones cost less per drawer, and smaller ones lose less work when
# interrupted and release Chroma's lock sooner.
_BATCH_DRAWERS = 2048
_FIELDS = (drawers.c.wing, drawers.c.hall, drawers.c.instant)

NAME = "vectors"

# A backlog begins with the drawers that are most wanted. Judgements: they are chosen again a few
# times a minute, and after some ten minutes of embedding the ledger's order, which is cheaper to
# follow, takes over.
_AHEAD_STEP = 1024
_MAX_AHEAD = 20_000
_OWN_PER_OTHER = 3
# A judgement: an index is filled again once this many of its slots, and a third, are dead.
_MIN_DROPPED = 1000

_TEXTS_PER_COMMIT = 64
_DRAWERS_PER_WRITE = 256  # A search may wait for one write.
_MAX_RETRIED = 16  # Refused drawers at a time. A judgement: each costs every `wait` a few requests.
# An embedder that refuses this too is out of order. It is no single word, which a server might
# take while it refuses all real text.
_ORDINARY_TEXT = "We met on Tuesday, and agreed to move the release to the end of the month."


class IndexItem(NamedTuple):
    """What the index has to hold for one drawer."""

    signature: str
    """Equal for two versions of a drawer that are indexed alike."""
    texts: Texts
    sentences: Texts
    fields: dict[str, str | float]


class Changes(NamedTuple):
    through: int
    """The event that the index has reached once it holds these."""
    drawers: dict[str, IndexItem | None]
    """Each as it is now, so that what is already retired is never embedded."""
    is_last: bool


def changes_after(connection: Connection, after: int) -> Changes:
    through = position = checkpoint(connection).number
    moments = (drawers.c.born, drawers.c.retired)
    for moment in moments:
        nth = select(moment).where(moment > after).order_by(moment).offset(_BATCH_DRAWERS)
        through = min(through, connection.scalar(nth.limit(1)) or position)
    changed = (select(drawers.c.id).where(column > after, column <= through) for column in moments)
    ids = connection.scalars(union(*changed)).all()
    return Changes(through, dict.fromkeys(ids) | _index_items(connection, ids), through == position)


def backlog(connection: Connection, after: int, ahead: Iterable[str] = ()) -> int:
    """How many live drawers are newer than event `after`, less those that were taken `ahead`."""
    newer = _waiting(func.count(), after, ahead)
    return int(connection.scalars(newer).one())


def _waiting(column: Any, after: int, ahead: Iterable[str]) -> Query:
    is_waiting = (drawers.c.born > after) & drawers.c.id.not_in(among(ahead))
    return EVERYTHING.select(column).where(is_waiting)


def most_wanted(
    connection: Connection, after: int, ahead: Sequence[str], project: str
) -> list[str]:
    """The waiting drawers that are likeliest to be searched for, in that order.

    Those are the newest of the current project, with the newest of all mixed in. `project` is a
    hash of its wing's key. If it has no drawers, the wing of the newest drawer stands for it.
    """
    row = drawers.c
    wings = connection.scalars(select(rooms.c.wing).where(rooms.c.name == "")).all()
    latest = EVERYTHING.select(row.wing).order_by(row.instant.desc()).limit(1)
    wing = next((key for key in wings if make_id(key) == project), None) or connection.scalar(
        latest
    )
    newest = _waiting(row.id, after, ahead).order_by(row.instant.desc(), row.id).limit(_AHEAD_STEP)
    own = connection.scalars(newest.where(row.wing == wing)).all()
    others = connection.scalars(newest.where(row.wing != wing)).all()
    ranks = {id: n for n, id in enumerate(own)} | {
        id: (n + 1) * _OWN_PER_OTHER for n, id in enumerate(others)
    }
    return sorted(ranks, key=ranks.__getitem__)[:_AHEAD_STEP]


def signatures(connection: Connection, through: int) -> dict[str, str | None]:
    """What an index that has reached `through` holds. None marks drawers that changed since."""
    live = with_passages(EVERYTHING.select(drawers.c.id, passages.c.hash, *_FIELDS))
    found: dict[str, str | None] = {row[0]: make_id(*row[1:]) for row in connection.execute(live)}
    later = select(drawers.c.id).where((drawers.c.born > through) | (drawers.c.retired > through))
    return found | dict.fromkeys(connection.scalars(later))


def embedded_hashes(connection: Connection, live_after: int | None = None) -> set[str]:
    """Under these are cached the vectors of every passage, or of those live after some event."""
    query = select(passages.c.text, passages.c.segments)
    if live_after is not None:
        was_live = drawers.c.retired.is_(None) | (drawers.c.retired > live_after)
        query = query.where(passages.c.id.in_(select(drawers.c.passage).where(was_live)))
    rows = connection.execute(query)
    return {hash for row in rows for hash in (*indexed_texts(*row), *personal_parts(*row))}


def _index_items(connection: Connection, ids: Iterable[str]) -> dict[str, IndexItem]:
    columns = (drawers.c.id, passages.c.text, passages.c.segments, passages.c.hash, *_FIELDS)
    live = with_passages(EVERYTHING.select(*columns)).where(drawers.c.id.in_(among(ids)))
    return {
        row.id: IndexItem(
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


def _not_held(
    generation: Generation, items: Mapping[str, IndexItem | None]
) -> dict[str, IndexItem | None]:
    indexed = generation.entries(items)
    return {
        id: item
        for id, item in items.items()
        if (item.signature if item else None) != (indexed[id].signature if id in indexed else None)
    }


def _is_sparse(generation: Generation) -> bool:
    held, _ = generation.sample(0)
    return generation.dropped() >= max(_MIN_DROPPED, held / 2)


class Vectors:
    def __init__(
        self, ledger: Ledger, views: Views, index: VectorIndex, embedder: Callable[[], Embedder]
    ) -> None:
        self._ledger = ledger
        self._views = views
        self._index = index
        self._embedder = embedder
        self._done_in_step = 0  # Drawers of the running step, for threads that wait for it.

    def backlog(self) -> int:
        """How many drawers the index has yet to take in."""
        after, ahead = self._index.position(), self._index.current().ahead()
        return self._views.read(lambda views: backlog(views, after, ahead))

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

        def should_stop() -> bool:
            return time.monotonic() > deadline or stopped()

        def step(generation: Generation) -> None:
            nonlocal left
            left = self.backlog()
            try:
                is_long = left > _DRAWERS_PER_WRITE and len(generation.ahead()) < _MAX_AHEAD
                take = self._step_ahead if is_long else self._step
                take(generation, report, should_stop, lock_timeout)
            finally:
                self._done_in_step = 0

        def report(done_in_step: int) -> None:
            self._done_in_step = done_in_step
            progress("Embedding", min(total - left + done_in_step, total), total)

        with self._index.chroma.kept():
            while (
                position := self._index.state(lock_timeout).number
            ) < target and not should_stop():
                left = self.backlog()
                total = max(total, left)
                try:
                    with self._writing(timeout=0.1):
                        self._index.with_repair(step, lock_timeout)
                except Timeout:  # Another thread or process is doing the same work.
                    refuse_if_suspended(self._ledger.layout)
                    self._index.chroma.give_way()
                    progress("Embedding", min(total - left + self._done_in_step, total), total)
        if total and position >= target:
            progress("Embedding", total, total)
        return max(0, target - position)

    def rebuild(self, progress: Progress = unreported) -> None:
        """Fill a new generation. The old one answers until the new one is whole."""
        target = self._views.position()
        total = self._views.read(lambda views: backlog(views, 0))
        done = 0
        with self._writing(timeout=math.inf), self._index.chroma.kept():
            generation = self._index.create()
            while generation.state().number < target:
                done += self._step(generation, lambda _: None, lambda: False)
                progress("Embedding", min(done, total), total)
            self._index.point_at(generation)

    def retry_refused(self) -> list[str]:
        """Offer the embedder some of the texts that it refused. Returns the drawers still left."""

        def retry(generation: Generation) -> None:
            refused = generation.refused()
            ids = random.sample(refused, min(len(refused), _MAX_RETRIED))
            items = self._views.read(lambda views: _index_items(views, ids))
            self._take_in(generation, items, lambda _: None, lambda: False, LOCK_TIMEOUT_SECONDS)

        if self._index.refused():
            with self._writing(timeout=-1):
                self._index.with_repair(retry)
        return self._index.refused()

    def discard(self, keeping: Iterable[str]) -> None:
        """Erase the cached vectors of all but some texts, and an index from before the purge."""
        with self._writing(timeout=math.inf):
            self._index.cache.keep_only(keeping)
            if not self._index.position():
                self._index.point_at(self._index.create())

    def reclaim(self, replaced_by: int) -> None:
        """Free the room of the vectors of what was replaced by some event, and of other models."""
        with self._writing(timeout=math.inf):
            # An index that is being filled may be another model's, which the user may give up.
            if self.backlog():
                return
            after = min(replaced_by, self._index.position())
            self._index.cache.reclaim(self._views.read(lambda views: embedded_hashes(views, after)))
            is_sparse = self._index.position() and self._index.with_repair(_is_sparse)
        if is_sparse:
            self.rebuild()

    def verify(self) -> list[str]:
        """Compare the index with the drawers. A damaged one is reported, and then replaced."""
        problems = []

        def inspect(generation: Generation) -> None:
            try:
                with self._index.chroma.locked(LOCK_TIMEOUT_SECONDS):
                    self._index.check_contents(generation)
                self._compare(generation)
            except Damaged as damage:
                problems.append(f"{NAME}: {damage}; `palacelog wait` fills the index again")
                raise

        with self._writing(timeout=math.inf):
            if self._index.current().folder.exists():
                self._index.with_repair(inspect)
        return problems

    def _compare(self, generation: Generation) -> None:
        through = generation.state().number
        expected = self._views.read(lambda views: signatures(views, through))
        indexed = {id: entry.signature for id, entry in generation.entries().items()}
        unchanged = (
            id for id in indexed.keys() | expected.keys() if expected.get(id, "") is not None
        )
        if wrong := sum(indexed.get(id) != expected.get(id) for id in unchanged):
            raise Damaged(f"{wrong} drawers are missing from it, or out of date")

    @contextmanager
    def _writing(self, timeout: float) -> Iterator[None]:
        with acquired(self._ledger.layout, "vectors", timeout):
            self._index.sweep()
            yield

    def _step(
        self,
        generation: Generation,
        report: Callable[[int], None],
        should_stop: Callable[[], bool],
        lock_timeout: float = LOCK_TIMEOUT_SECONDS,
    ) -> int:
        """Take in one batch, unless time runs out, and return how many drawers were written."""
        state = generation.state()
        changes = self._views.read(lambda views: changes_after(views, state.number))
        if changes.through <= state.number:
            return 0
        changed = _not_held(generation, changes.drawers)

        def report_share(share: float) -> None:
            report(int(len(changes.drawers) * share))

        if not self._take_in(generation, changed, report_share, should_stop, lock_timeout):
            return 0
        generation.advance(
            state._replace(
                number=changes.through,
                hash=self._ledger.hash_at(changes.through),
                damage=None if changes.is_last else state.damage,
            )
        )
        if changes.is_last:
            generation.record_ahead([])
        return len(changed)

    def _step_ahead(
        self,
        generation: Generation,
        report: Callable[[int], None],
        should_stop: Callable[[], bool],
        lock_timeout: float,
    ) -> int:
        """Like `_step`, for the drawers that are most wanted. Their own step finds them done."""
        after, ahead, project = generation.state().number, generation.ahead(), ""
        with suppress(FileNotFoundError):
            project = self._ledger.layout.current_project.read_text("ascii", errors="replace")

        def read(views: Connection) -> dict[str, IndexItem]:
            ids = most_wanted(views, after, ahead, project)
            items = _index_items(views, ids)
            return {id: items[id] for id in ids}

        def report_share(share: float) -> None:
            report(int(len(items) * share))

        items = self._views.read(read)
        changed = _not_held(generation, items)
        if not self._take_in(generation, changed, report_share, should_stop, lock_timeout):
            return 0
        generation.record_ahead([*ahead, *items])
        return len(changed)

    def _take_in(
        self,
        generation: Generation,
        items: Mapping[str, IndexItem | None],
        report_share: Callable[[float], None],
        should_stop: Callable[[], bool],
        lock_timeout: float,
    ) -> bool:
        """Embed and write some drawers. Returns False when time ran out."""
        texts: Texts = {}
        for item in filter(None, items.values()):
            texts |= item.texts | item.sentences
        matrices: dict[str, Matrix | None] = {**self._index.cache.get(texts)}
        missing = {hash: text for hash, text in texts.items() if hash not in matrices}
        indexed = generation.entries(items)

        def write(drawers: Mapping[str, IndexItem | None]) -> None:
            with self._index.chroma.locked(lock_timeout):
                self._write(generation, drawers, indexed, matrices)

        embedded, pending = self._embed_and_cache(missing), iter(items.items())
        with ThreadPoolExecutor(1) as writer:  # Chroma takes some while the next are embedded.
            written = writer.submit(lambda: None)
            while chunk := dict(islice(pending, _DRAWERS_PER_WRITE)):
                needed = {
                    key for item in chunk.values() if item for key in item.texts | item.sentences
                }
                while not needed <= matrices.keys():
                    matrices |= next(embedded)
                    report_share(len(matrices) / len(texts))
                    if should_stop() and len(matrices) < len(texts):
                        written.result()
                        return False
                written.result()
                written = writer.submit(write, chunk)
            written.result()
        return True

    def _embed_and_cache(self, texts: Texts) -> Iterator[dict[str, Matrix | None]]:
        results = self._embed(texts)
        while chunk := dict(islice(results, _TEXTS_PER_COMMIT)):
            self._index.cache.put({key: found for key, found in chunk.items() if found is not None})
            yield chunk

    def _embed(self, texts: Texts) -> Iterator[tuple[str, Matrix | None]]:
        """Each key with its matrix, or with None if the embedder refuses its text.

        A refusal does not say which text of a request caused it, so what is left is halved until
        the text stands alone. Nor does it say whether any text caused it. So after each refusal the
        embedder is given an ordinary one, and if it refuses that too, the error is raised as the
        outage that it is, and nothing is skipped.
        """
        if not texts:
            return
        embedder, left = self._embedder(), dict(texts)
        try:
            matrices = embedder.embed(list(chain.from_iterable(texts.values())))
            for key, parts in texts.items():
                yield key, np.concatenate(list(islice(matrices, len(parts))), dtype=np.float16)
                del left[key]
        except RefusedError:
            list(embedder.embed([_ORDINARY_TEXT]))
            if len(texts) == 1:
                yield next(iter(texts)), None
            else:
                rest = iter(left.items())
                yield from self._embed(dict(islice(rest, len(left) // 2)))
                yield from self._embed(dict(rest))

    def _write(
        self,
        generation: Generation,
        drawers: Mapping[str, IndexItem | None],
        indexed: Mapping[str, Entry],
        matrices: Mapping[str, Matrix | None],
    ) -> None:
        rows, entries, stale = [], [], []
        for id, item in drawers.items():
            windows = 0
            if item:
                parts = [part for hash in item.texts if (part := matrices[hash]) is not None]
                vectors = list(chain.from_iterable(parts)) if len(parts) == len(item.texts) else []
                windows = len(vectors)
                rows += [(f"{id}:{n}", vector, item.fields) for n, vector in enumerate(vectors)]
                entries.append(Entry(id, item.signature, windows, next(iter(item.texts))))
            if id in indexed:
                stale += [f"{id}:{n}" for n in range(windows, indexed[id].windows)]
        self._index.chroma.write(generation, rows, stale)
        generation.record(entries, [id for id, item in drawers.items() if not item], len(stale))
        generation.seal()
