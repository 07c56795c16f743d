"""One generation of the vector index: Chroma's files, a manifest of what they hold, and a seal.

The seal lists the files as they were after the last finished operation. Chroma crashes the
process on some damaged files, so files that do not match their seal are never opened.
"""

import os
import shutil
import stat
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Column, Connection, Integer, MetaData, Table, Text, func, select

from palacelog.layout import write_atomically
from palacelog.projections.database import Damaged, DerivedFile
from palacelog.projections.tables import among

_metadata = MetaData()
_state = Table(
    "state",
    _metadata,
    Column("basis", Text, nullable=False),
    Column("number", Integer, nullable=False),
    Column("hash", Text, nullable=False),
    Column("damage", Text),
)
_entries = Table(
    "entries",
    _metadata,
    Column("drawer", Text, primary_key=True),
    Column("signature", Text, nullable=False),
    Column("windows", Integer, nullable=False),
    Column("first_text", Text, nullable=False),
    sqlite_with_rowid=False,
)


class State(NamedTuple):
    basis: str
    """Stands for the embedder, and all else that cannot change within a generation."""
    number: int = 0
    hash: str = ""
    damage: str | None = None
    """What happened to the generation before, until this one has caught up."""


class Entry(NamedTuple):
    drawer: str
    signature: str
    windows: int
    """0 when the embedder refused the drawer's text."""
    first_text: str
    """The hash of the text that the drawer's first vector is cached under."""


class Generation:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.index = folder / "index"
        self._seal = folder / "seal"
        self._ahead = folder / "ahead"
        self._manifest = DerivedFile(folder / "manifest.db")

    def create(self, state: State) -> None:
        self._manifest.create()
        with self._manifest.writing() as connection:
            _metadata.create_all(connection, checkfirst=False)
            connection.execute(_state.insert(), state._asdict())
        self.seal()

    def delete(self) -> None:
        # Windows refuses while a reader has the manifest open. The next sweep tries again.
        shutil.rmtree(self.folder, ignore_errors=True)

    def state(self) -> State:
        with self._manifest.reading() as connection:
            if row := connection.execute(select(_state)).first():
                return State(*row)
        raise Damaged("its manifest is empty")

    def advance(self, state: State) -> None:
        with self._manifest.writing() as connection:
            connection.execute(_state.update(), state._asdict())

    def entries(self, drawers: Iterable[str] | None = None) -> dict[str, Entry]:
        query = select(_entries)
        if drawers is not None:
            query = query.where(_entries.c.drawer.in_(among(drawers)))
        with self._manifest.reading() as connection:
            return {row.drawer: Entry(*row) for row in connection.execute(query)}

    def has_entries(self) -> bool:
        with self._manifest.reading() as connection:
            return connection.scalar(select(_entries.c.drawer).limit(1)) is not None

    def ahead(self) -> list[str]:
        """The drawers that were taken in before their turn."""
        try:
            return self._ahead.read_text("ascii", errors="replace").split()
        except FileNotFoundError:
            return []

    def record_ahead(self, drawers: Sequence[str]) -> None:
        if drawers:
            write_atomically(self._ahead, "\n".join(drawers).encode())
        else:
            self._ahead.unlink(missing_ok=True)

    def dropped(self) -> int:
        """How many vectors were removed. Chroma only marks them, so they still take their room."""
        with self._manifest.reading() as connection:
            return _dropped(connection)

    def refused(self) -> list[str]:
        query = select(_entries.c.drawer).where(_entries.c.windows == 0)
        with self._manifest.reading() as connection:
            return list(connection.scalars(query))

    def record(self, written: Sequence[Entry], removed: Sequence[str], dropped: int) -> None:
        with self._manifest.writing() as connection:
            # The manifests of earlier releases have no column for it.
            connection.exec_driver_sql(f"PRAGMA user_version = {_dropped(connection) + dropped}")
            connection.execute(_entries.delete().where(_entries.c.drawer.in_(among(removed))))
            if written:
                rows = [entry._asdict() for entry in written]
                connection.execute(_entries.insert().prefix_with("OR REPLACE"), rows)

    def sample(self, size: int) -> tuple[int, list[Entry]]:
        """How many vectors there are, and some entries. Ids are hashes, so any run is random."""
        with self._manifest.reading() as connection:
            total = connection.scalar(select(func.sum(_entries.c.windows))) or 0
            embedded = select(_entries).where(_entries.c.windows > 0)
            first = embedded.order_by(_entries.c.drawer).limit(size)
            later = first.where(_entries.c.drawer >= os.urandom(4).hex())
            rows = [*connection.execute(later), *connection.execute(first)]
        return total, list(dict.fromkeys(Entry(*row) for row in rows))[:size]

    def is_sealed(self) -> bool:
        try:
            return self._seal.read_bytes() == self._listing()
        except FileNotFoundError:
            return False

    def check_seal(self) -> None:
        """Only the holder of Chroma's lock can tell damage from a write that is under way."""
        if not self.is_sealed():
            changed = self._seal.exists()
            raise Damaged("its files were changed" if changed else "it was not closed cleanly")

    def unseal(self) -> None:
        self.check_seal()
        self._seal.unlink()

    def seal(self) -> None:
        self._blank_unused_files()
        for path in [self.index, *self.index.rglob("*")]:
            with suppress(FileNotFoundError):
                if (mode := stat.S_IMODE(path.stat().st_mode)) & 0o077:
                    path.chmod(mode & 0o700)
        write_atomically(self._seal, self._listing())

    def _blank_unused_files(self) -> None:
        """Until its first flush Chroma fills two files with whatever this process's heap held.

        That may be purged text, or a secret that the privacy filter removed.
        """
        for links in self.index.glob("*/link_lists.bin"):
            if links.stat().st_size:  # It has been flushed.
                continue
            for name in ("data_level0.bin", "length.bin"):
                with links.with_name(name).open("r+b") as file:
                    if (content := file.read()).strip(b"\0"):
                        file.seek(0)
                        file.write(bytes(len(content)))

    def _listing(self) -> bytes:
        lines = [
            f"{path.relative_to(self.index).as_posix()} {status.st_size} {status.st_mtime_ns}\n"
            for path in sorted(self.index.rglob("*"))
            if stat.S_ISREG((status := path.stat()).st_mode) and not path.name.endswith("-shm")
        ]
        return "".join(["sealed\n", *lines]).encode()


def _dropped(connection: Connection) -> int:
    return int(connection.exec_driver_sql("PRAGMA user_version").scalar_one())
