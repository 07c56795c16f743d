"""The current generation of the vector index, and its replacement when it is found damaged."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from palacelog.disk import as_unwritable
from palacelog.errors import PalaceError, RemoteError, Unwritable
from palacelog.layout import write_atomically
from palacelog.ledger.store import Ledger
from palacelog.projections import runner
from palacelog.projections.database import Busy, Damaged
from palacelog.projections.drawers.projector import Drawers
from palacelog.projections.vectors.cache import VectorCache
from palacelog.projections.vectors.chroma import Chroma
from palacelog.projections.vectors.generation import Generation, State
from palacelog.settings import Settings
from palacelog.text.labels import counted
from palacelog.text.names import make_id

VERSION = 1
# How long background work waits for Chroma's lock. A search passes a shorter time.
LOCK_TIMEOUT_SECONDS = 60.0

_T = TypeVar("_T")
_GENERATION = re.compile(r"chroma-(\d+)-[0-9a-f]+")
# A damaged index can miss half of its rows, which a sample of this size is all but sure to show.
_SAMPLE_SIZE = 32
# A vector's cosine with itself, less rounding to 16 bits.
_SELF_MATCH_COSINE = 0.999
_MAX_NAMED = 10  # Drawers in one notice: a few lines.


def refusal_notice(ids: Sequence[str]) -> str:
    named = ", ".join(ids[:_MAX_NAMED]) + (", ..." if len(ids) > _MAX_NAMED else "")
    return f"The embedder refuses {counted(len(ids), 'drawer')}, which only keywords find: {named}"


class VectorIndex:
    def __init__(
        self,
        ledger: Ledger,
        embedder: str,
        settings: Settings,
        versions: Callable[[], Mapping[str, int]] = runner.versions,
    ) -> None:
        """`versions` gives those of the views, so that outdated views keep their index."""
        self._versions = versions
        self.cache = VectorCache(ledger.layout, embedder)
        where = (settings.collection_name, settings.chroma_url)
        self.chroma = Chroma(ledger.layout, *where)
        self._ledger = ledger
        self._basis = (embedder, *where, VERSION)
        self._folder = ledger.layout.derived
        self._pointer = self._folder / "chroma.current"
        self._current = Generation(self._folder / "chroma-0-0")  # It never exists.
        self._sampled: Generation | None = None

    def position(self) -> int:
        """The event that the index has reached, without repairing or waiting for anything."""
        try:
            return self._checked_state(self.current()).number
        except (Damaged, Unwritable, OSError):  # A lost cache cannot be made on a full disk.
            return 0

    def refused(self) -> list[str]:
        """The drawers that it lacks because the embedder refused their text."""
        try:
            self._checked_state(generation := self.current())
            return generation.refused()
        except Damaged:  # Its replacement tries every text again.
            return []

    def state(self, lock_timeout: float = LOCK_TIMEOUT_SECONDS) -> State:
        """Like `position`, but a damaged index is first replaced by an empty one."""

        def inspect(generation: Generation) -> State:
            if not generation.is_sealed():
                with self.chroma.locked(lock_timeout):
                    generation.check_seal()
            return self._checked_state(generation)

        return self.with_repair(inspect, lock_timeout)

    def nearest(
        self, vector: NDArray[Any], count: int, where: Any, lock_timeout: float
    ) -> list[str]:
        """The ids of the drawers with the nearest vectors."""

        def query(generation: Generation) -> list[str]:
            with self.chroma.locked(lock_timeout):
                if not (self._checked_state(generation).number or generation.has_entries()):
                    return []
                if self._sampled is not generation or not generation.is_sealed():
                    self.check_contents(generation)
                (found,) = self.chroma.nearest(generation, vector[np.newaxis], count, where)
            return list(dict.fromkeys(id.partition(":")[0] for id in found))

        try:
            return self.with_repair(query, lock_timeout)
        except RemoteError:
            self._sampled = None  # The server may come back with less than it had.
            raise

    def check_contents(self, generation: Generation) -> None:
        """Raise Damaged unless Chroma holds every vector, and sampled ones find themselves."""
        generation.check_seal()
        total, entries = generation.sample(_SAMPLE_SIZE)
        if total and (count := self.chroma.count(generation)) != total:
            raise Damaged(f"it holds {count} vectors instead of {total}")
        cached = self.cache.get(entry.first_text for entry in entries)
        if any(entry.first_text not in cached for entry in entries):
            raise Damaged("some of its vectors are missing from the cache")
        if entries:
            vectors = np.stack([cached[entry.first_text][0] for entry in entries])
            found = self.chroma.nearest(generation, vectors, 1)
            lost = sum(max(cosines.values(), default=0) < _SELF_MATCH_COSINE for cosines in found)
            if lost > len(entries) // 8:  # A sound graph index misses one now and then.
                raise Damaged(f"{lost} of {len(entries)} sampled vectors did not find themselves")
        self._sampled = generation

    def with_repair(
        self, work: Callable[[Generation], _T], lock_timeout: float = LOCK_TIMEOUT_SECONDS
    ) -> _T:
        """Run `work` on the current generation, replaced by an empty one if it proves damaged."""
        for _ in range(2):
            generation = self.current()
            try:
                return work(generation)
            except Damaged as damage:
                self._replace(generation, damage, lock_timeout)
        return work(self.current())

    def current(self) -> Generation:
        try:
            name = self._pointer.read_text("ascii", errors="replace")
        except FileNotFoundError:
            name = ""
        if not _GENERATION.fullmatch(name):
            name = "chroma-0-0"
        generation = self._current
        if generation.folder.name != name:
            generation = self._current = Generation(self._folder / name)
        return generation

    def create(self, damage: str | None = None) -> Generation:
        generation = Generation(self._folder / f"chroma-{VERSION}-{os.urandom(6).hex()}")
        generation.create(State(self._whole_basis(), damage=damage))
        return generation

    def point_at(self, generation: Generation) -> None:
        with self.chroma.locked(LOCK_TIMEOUT_SECONDS):
            old = self.current()
            self.chroma.disconnect()
            write_atomically(self._pointer, generation.folder.name.encode())
            old.delete()

    def sweep(self) -> None:
        """Delete what killed rebuilds left. The caller makes sure that none is running."""
        if set(self._folder.glob("chroma-*")) - {self.current().folder}:
            with self.chroma.locked(LOCK_TIMEOUT_SECONDS):
                self.chroma.disconnect()
                for folder in set(self._folder.glob("chroma-*")) - {self.current().folder}:
                    Generation(folder).delete()

    def _replace(self, broken: Generation, damage: Damaged, lock_timeout: float) -> None:
        with self.chroma.locked(lock_timeout):
            if self.current().folder != broken.folder:
                return  # Another process was first.
            built_by = _GENERATION.fullmatch(broken.folder.name)
            if built_by and int(built_by[1]) > VERSION:
                raise Busy(f"{broken.folder} was built by a newer palacelog; upgrade this one")
            cause = str(damage) if self._pointer.exists() else None
            try:
                self.point_at(self.create(cause))
            except OSError as error:
                failure = PalaceError(f"{error.filename}: {error.strerror}")
                raise as_unwritable(error, self._folder) or failure from error

    def _whole_basis(self) -> str:
        rewrites = (self._ledger.last_purge(), self._ledger.last_delivery())
        return make_id(self.cache.id(), *rewrites, *self._basis, self._versions().get(Drawers.NAME))

    def _checked_state(self, generation: Generation) -> State:
        state = generation.state()
        if state.basis != self._whole_basis():
            raise Damaged(
                "it was built with another model, vector cache or version, or before a purge "
                "or a delivery of withheld payloads"
            )
        if state.hash != self._ledger.hash_at(state.number):
            raise Damaged("it was built from another ledger")
        return state
