"""The SQL projections: one SQLite file for each generation, and a pointer to the current one."""

import math
import os
import re
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec
from filelock import Timeout
from sqlalchemy import Connection

from palacelog.disk import as_unwritable, why_unwritable
from palacelog.errors import PalaceError, Unwritable
from palacelog.layout import write_atomically
from palacelog.ledger.events import Event, PurgeDone
from palacelog.ledger.mentions import of_kinds
from palacelog.ledger.store import Ledger
from palacelog.locks import acquired
from palacelog.projections import analyses, runner
from palacelog.projections.database import Busy, Damaged, DerivedFile, MemoryFile
from palacelog.projections.erasure import NeedsReplay
from palacelog.projections.outdated import Outdated, add_what_is_missing, may_stand_in
from palacelog.results import Progress, unreported
from palacelog.suspension import refuse_if_suspended
from palacelog.text.names import make_id

_T = TypeVar("_T")
_GENERATION = re.compile(r"views-[0-9a-f]+\.db")
_OLDER = "views that an older palacelog built"
_LOCK_SECONDS = 0.2  # Between looks at the deadline, while another process upgrades.


class Views:
    """The current generation of the SQL projections: reading, updating and rebuilding it."""

    def __init__(self, ledger: Ledger, notify: Callable[[str], None]) -> None:
        self._ledger = ledger
        self._notify = notify
        self._folder = ledger.layout.derived
        self._pointer = self._folder / "views.current"
        self._file = DerivedFile(self._folder / "views-0.db")
        self._in_memory: MemoryFile | None = None
        self._built_by: tuple[DerivedFile | None, dict[str, int]] = (None, {})
        self._fitted: DerivedFile | None = None

    def read(self, query: Callable[[Connection], _T]) -> _T:
        """Run `query` on one snapshot, as the views stand."""

        def run(file: DerivedFile) -> _T:
            with suppress(Outdated), file.reading() as connection:
                self._check(connection)
                return query(connection)
            return self._read_outdated(file, query)

        if in_memory := self._in_memory:
            with suppress(Damaged):  # As after a purge, which shows that the disk has room again.
                return run(in_memory)
            self._in_memory = None
        return self._with_repair(run)

    def _read_outdated(self, file: DerivedFile, query: Callable[[Connection], _T]) -> _T:
        if self._fitted is not file:
            add_what_is_missing(file)
            self._fitted = file
        with file.reading() as connection:
            found = self._check_events(connection)
            self._built_by = file, found.versions
            if not may_stand_in(self._ledger, found.number):
                raise Outdated(_OLDER)
            try:
                return query(connection)
            except msgspec.DecodeError:  # A column's JSON has changed its shape.
                raise Outdated(_OLDER) from None

    def versions(self) -> dict[str, int]:
        """Those of the projectors that built the current generation. It repairs nothing."""
        file, (known, versions) = self.current_file(), self._built_by
        if known is not file:
            try:
                with file.reading() as connection:
                    versions = runner.checkpoint(connection).versions
            except Damaged:
                return runner.versions()  # As its replacement will have.
            self._built_by = file, versions
        return versions

    def is_outdated(self) -> bool:
        """Whether an earlier release's views are answering."""
        return not self._in_memory and self.versions() != runner.versions()

    def upgrade(
        self,
        seconds: float = math.inf,
        progress: Progress = unreported,
        stopped: Callable[[], bool] = lambda: False,
        *,
        waits: bool = True,
    ) -> None:
        """Replace outdated views. What was replayed when time ran out is kept for the next call.

        Without `waits` it returns at once if another thread or process is doing that.
        """
        deadline = time.monotonic() + seconds

        def goes_on() -> bool:
            return self.is_outdated() and time.monotonic() < deadline and not stopped()

        while goes_on():
            try:
                with acquired(self._ledger.layout, "rebuild", _LOCK_SECONDS if waits else 0):
                    while goes_on():
                        self._advance_successor(progress)
            except Timeout:
                if not waits:
                    return
                refuse_if_suspended(self._ledger.layout)
                progress("Replaying", self.upgraded_position(), self._ledger.head())

    def upgraded_position(self) -> int:
        """How far the views of today's projectors have come."""
        if not self.is_outdated():
            return self.position()
        with suppress(Damaged), self._successor().reading() as connection:
            return self._check(connection).number
        return 0

    def _successor(self) -> DerivedFile:
        """Every process gives it the same name, so each takes it up where the last one stopped."""
        name = make_id(self.current_file().path.name, runner.versions())[:12]
        return DerivedFile(self._folder / f"views-{name}.db")

    def _advance_successor(self, progress: Progress) -> None:
        self._refuse_newer(self.versions())
        file, head = self._successor(), self._ledger.head()
        try:
            with file.reading() as connection:
                self._check(connection)
        except Damaged:
            self._created(file)
        try:
            with file.writing() as connection:
                position = runner.advance(connection, self._ledger, head)
        except Damaged:
            file.delete()
            raise
        progress("Replaying", position, head)
        if position >= head:
            self._point_at(file)
            self._delete_others()

    def position(self) -> int:
        return self.read(runner.checkpoint).number

    def is_current(self) -> bool:
        """Whether they can be read without a replay, and no older generation is left."""
        file = self.current_file()
        try:
            with file.reading() as connection:
                self._check(connection)
        except Damaged:
            return False
        return all(path.name.startswith(file.path.name) for path in self._folder.glob("views-*"))

    def catch_up(
        self,
        seconds: float = math.inf,
        progress: Progress = unreported,
        stopped: Callable[[], bool] = lambda: False,
    ) -> int:
        """Take in the events that the ledger has now, and return how many are left at the end."""
        self._in_memory = None
        head, deadline = self._ledger.head(), time.monotonic() + seconds
        self.upgrade(seconds, progress, stopped)
        if self.is_outdated():
            return max(1, head - self.upgraded_position())

        def step(file: DerivedFile) -> int:
            try:
                with file.writing(busy_timeout=0.05) as connection:
                    self._check(connection)
                    return runner.advance(connection, self._ledger, head)
            except Busy:  # Another process is doing the same work.
                refuse_if_suspended(self._ledger.layout)
                return self.position()

        start = position = self.position()
        while position < head and time.monotonic() < deadline and not stopped():
            position = self._with_repair(step)
            progress("Indexing", max(0, min(position, head) - start), head - start)
        return max(0, head - position)

    def catch_up_to_read(self, seconds: float, most: float, upgrade_seconds: float) -> int:
        """Like `catch_up`, unless more than `most` events are left, and whatever the disk's state.

        Outdated views get `upgrade_seconds` of work on their successor, and otherwise stay.

        On a full or read-only disk the views are brought up to date in memory, and `read` answers
        from there until the disk can be written again.
        """
        if not (self._in_memory and why_unwritable(self._folder)):
            self._in_memory = None
            try:
                self.upgrade(upgrade_seconds, waits=False)
                left = self._ledger.head() - self.position()
                is_due = 0 < left <= most and not self.is_outdated()
                return self.catch_up(seconds) if is_due else left
            except (Unwritable, OSError) as error:
                if not (unwritable := as_unwritable(error, self._folder)):
                    raise
                self._notify(f"{unwritable}. The indexes are brought up to date in memory.")
        file = self._in_memory or self._copy_into_memory()
        with file.reading() as connection:
            is_behind = runner.checkpoint(connection).number < self._ledger.head()
        if is_behind:
            self._replay(file, self._ledger.head(), unreported)
        self._in_memory = file
        return 0

    def _copy_into_memory(self) -> MemoryFile:
        file = MemoryFile(self._folder)
        try:
            file.fill_from(self.current_file())
            with file.reading() as connection:
                self._check(connection)
        except Damaged:
            file = MemoryFile(self._folder)
            with file.writing() as connection:
                runner.create(connection, self._ledger)
        return file

    def rebuild(self, progress: Progress = unreported) -> None:
        """Replay into a new generation. The old one answers until the new one is whole."""
        with self._generation() as file:
            self._replay(file, self._ledger.head(), progress)
            self._point_at(file)

    @contextmanager
    def erasing(self, events: Collection[Event]) -> Iterator[None]:
        """Surround the append that purges these events, to spare the views a replay if possible.

        From that append on, the current generation answers nobody. The events' traces are deleted
        from it, and what is left is copied into a new one. Whatever stops this halfway leaves
        views from before a purge, which are replayed. So does any change in between, since it
        could have been made with or without the erased payloads.
        """
        with self._rebuilding():
            old, before = self.current_file(), None
            with suppress(Damaged), old.reading() as connection:
                self._check(connection)
                before = runner.checkpoint(connection)
            yield
            # The replay that follows meets a lasting failure again, and reports it.
            with suppress(NeedsReplay, PalaceError, OSError):
                with old.writing() as connection:
                    done = of_kinds(self._ledger, PurgeDone)
                    purges = [e.number for e in done if before and e.number > before.purge]
                    if runner.checkpoint(connection) != before or len(purges) != 1:
                        raise NeedsReplay("the views or the ledger changed meanwhile")
                    runner.erase(connection, self._ledger, events)
                new = self._new_file()
                new.fill_from(old)
                with new.writing() as connection:
                    runner.record_purge(connection, purges[0])
                self._point_at(new)

    def copy_into(self, folder: Path) -> None:
        def copy(file: DerivedFile) -> None:
            file.copy_to(folder / file.path.name)
            write_atomically(folder / self._pointer.name, file.path.name.encode())

        self._with_repair(copy)

    def verify(self, progress: Progress = unreported) -> tuple[str, list[str]]:
        """Compare the views with a replay. Return their digest and what is wrong with them."""

        def inspect(connection: Connection) -> tuple[int, runner.Digests, list[str]]:
            findings = connection.exec_driver_sql("PRAGMA integrity_check(5)").scalars()
            broken = [
                f"views: SQLite reports: {finding}" for finding in findings if finding != "ok"
            ]
            return runner.checkpoint(connection).number, runner.digests(connection), broken

        self._in_memory = None
        position, actual, problems = self.read(inspect)
        with self._generation() as file:
            self._replay(file, position, progress, afresh=True)
            with file.reading() as connection:
                expected = runner.digests(connection)
        problems += [
            f"{name}: differs from a replay of the ledger; run `palacelog rebuild`"
            for name in runner.versions()
            if any(ours[name] != right[name] for ours, right in zip(actual, expected, strict=True))
        ]
        if problems:  # Should the cache be to blame, a rebuild would repeat the fault.
            analyses.erase(self._ledger.layout)
        return actual.overall, problems

    def _with_repair(self, work: Callable[[DerivedFile], _T]) -> _T:
        """Run `work` on the current generation, which is replaced first if it proves damaged."""
        for _ in range(3):
            file = self.current_file()
            try:
                return work(file)
            except Damaged as damage:
                self._replace(file, damage)
        return work(self.current_file())

    def _replace(self, broken: DerivedFile, damage: Damaged) -> None:
        if self.is_outdated():
            self._notify(f"Replaying the ledger, because of {_OLDER}")
            self.upgrade()
            return
        with self._generation() as file:
            if self.current_file().path != broken.path:
                return  # Another process was first.
            if broken.path.exists():
                self._notify(f"Replaying the ledger, because of {damage}")
                self._replay(file, self._ledger.head(), unreported)
            self._point_at(file)

    def _check(self, connection: Connection) -> runner.Checkpoint:
        found = self._check_events(connection)
        if found.versions != runner.versions():
            raise Outdated(_OLDER)
        return found

    def _refuse_newer(self, versions: dict[str, int]) -> None:
        ours = runner.versions()
        if any(version > ours.get(name, 0) for name, version in versions.items()):
            raise PalaceError(
                f"{self._folder} was built by a newer palacelog; upgrade this one, "
                "or run `palacelog rebuild`"
            )

    def _check_events(self, connection: Connection) -> runner.Checkpoint:
        found = runner.checkpoint(connection)
        self._refuse_newer(found.versions)
        if found.purge != self._ledger.last_purge():
            raise Damaged("a purge")
        if found.delivery != self._ledger.last_delivery():
            raise Damaged("payloads that had been withheld")
        if found.hash != self._ledger.hash_at(found.number):
            raise Damaged("views that were built from another ledger")
        return found

    def current_file(self) -> DerivedFile:
        try:
            name = self._pointer.read_text("ascii", errors="replace")
        except FileNotFoundError:
            name = ""
        file = self._file
        if not _GENERATION.fullmatch(name):
            name = "views-0.db"  # It never exists.
        if file.path.name != name:
            file = self._file = DerivedFile(self._folder / name)
        return file

    @contextmanager
    def _generation(self) -> Iterator[DerivedFile]:
        """An empty generation."""
        with self._rebuilding():
            yield self._created(self._new_file())

    @contextmanager
    def _rebuilding(self) -> Iterator[None]:
        """Be alone in making a generation. Afterwards every one but the current is deleted."""
        with acquired(self._ledger.layout, "rebuild"):
            try:
                yield
            finally:
                self._delete_others()

    def _delete_others(self) -> None:
        current = self.current_file().path.name
        names = {path.name.partition(".db")[0] for path in self._folder.glob("views-*")}
        for name in {f"{name}.db" for name in names} - {current}:
            DerivedFile(self._folder / name).delete()

    def _new_file(self) -> DerivedFile:
        return DerivedFile(self._folder / f"views-{os.urandom(6).hex()}.db")

    def _created(self, file: DerivedFile) -> DerivedFile:
        file.create()
        with file.writing() as connection:
            runner.create(connection, self._ledger)
        return file

    def _replay(
        self, file: DerivedFile, through: int, progress: Progress, *, afresh: bool = False
    ) -> None:
        with file.filling() as connection:
            position = runner.checkpoint(connection).number
            while position < through:
                position = runner.advance(connection, self._ledger, through, afresh=afresh)
                progress("Replaying", position, through)

    def _point_at(self, file: DerivedFile) -> None:
        write_atomically(self._pointer, file.path.name.encode())
