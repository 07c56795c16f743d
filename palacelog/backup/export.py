"""Exports: the events as JSON Lines, which can be imported again, and the drawers as Markdown."""

import os
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

import msgspec
from msgspec import Struct

from palacelog.backup.create import backup_lock, verify_and_drain
from palacelog.backup.files import absolute, checked_target, publishing, scratch_in
from palacelog.errors import PalaceError, SourceError, UsageError
from palacelog.layout import Layout, private_file, private_folder
from palacelog.ledger.copies import last_event
from palacelog.ledger.database import explained
from palacelog.ledger.events import Header
from palacelog.ledger.receive import Record, receive, records
from palacelog.ledger.store import Ledger, open_ledger
from palacelog.results import Drawer, EventsImported, Exported
from palacelog.services.config import Config
from palacelog.text.labels import counted
from palacelog.text.names import make_id, name_key

# Bounds the memory that a file without line breaks takes. It is far above any real event.
_MAX_LINE_BYTES = 2**28
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_BLOBS = ("payload_hash", "previous_hash")

# Of a wing's or a room's file name. A judgement: two of them leave room in Windows' 260-character
# paths.
_MAX_NAME_BYTES = 80
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|com\d|lpt\d")
_MARKUP = re.compile(r"[\\`*_\[\]<>#|&~]")


class _Line(Struct):
    """One event of an export, with everything that its hashes cover."""

    number: int
    of: int
    """How many events the export holds, so that a file cut between two lines shows."""
    type: str
    version: int
    origin: str
    sequence: int
    clock: int
    happened_at: str
    recorded_at: str
    operation: str
    action: str
    closes: int
    payload_hash: str
    previous_hash: str
    hash: str
    state: str
    salt: str | None
    body: str | None


def write_lines(connection: sqlite3.Connection, file: BinaryIO) -> int:
    """Write one snapshot of the ledger, and return how many events it has."""
    connection.execute("BEGIN")
    with connection:
        total, _ = last_event(connection)
        for record in records(connection):
            fields = record.header._asdict()
            line = _Line(
                number=record.number,
                of=total,
                **fields | {name: fields[name].hex() for name in _BLOBS},
                hash=record.hash.hex(),
                state=record.state,
                salt=None if record.salt is None else record.salt.hex(),
                body=record.body,
            )
            file.write(msgspec.json.encode(line) + b"\n")
    return total


def read_lines(path: Path) -> Iterator[Record]:
    """The events are not verified here; only that the file holds all of them."""
    if not path.is_file():
        raise SourceError("it is not a file")
    decoder = msgspec.json.Decoder(_Line)
    count = total = 0
    with path.open("rb") as file:
        for position, data in enumerate(iter(lambda: file.readline(_MAX_LINE_BYTES), b""), 1):
            if not (data := data.removeprefix(_BYTE_ORDER_MARK).strip()):
                continue
            try:
                line = decoder.decode(data)
                record = _record(line)
            except (msgspec.DecodeError, ValueError, RecursionError) as error:
                raise SourceError(f"line {position} is not an exported event: {error}") from None
            count, total = count + 1, max(total, line.of)
            yield record
    if count != total:
        raise SourceError(f"it holds {count:,} events, but {total:,} were exported")


def _record(line: _Line) -> Record:
    fields = {name: getattr(line, name) for name in Header._fields}
    fields |= {name: bytes.fromhex(fields[name]) for name in _BLOBS}
    header = Header(**fields)
    salt = None if line.salt is None else bytes.fromhex(line.salt)
    return Record(line.number, header, bytes.fromhex(line.hash), line.state, salt, line.body)


def export_events(
    config: Config, ledger: Ledger, path: str | os.PathLike[str], *, force: bool
) -> Exported:
    layout = ledger.layout
    target = checked_target(layout, path, force=force)
    with backup_lock(layout):
        verify_and_drain(ledger, config.notify)
        with (
            publishing(layout, target, force=force) as draft,
            draft.open("wb") as file,
            closing(open_ledger(layout)) as connection,
        ):
            count = write_lines(connection, file)
    return Exported(path=str(target), format="events", count=count)


def import_events(layout: Layout, path: Path) -> EventsImported:
    try:
        if not layout.has_ledger():  # A file of something else starts no palace.
            for _ in read_lines(path):
                pass
        # A connection of its own, so that other threads read and append between its batches.
        with explained(layout.ledger), closing(open_ledger(layout)) as connection:
            received = receive(connection, lambda: read_lines(path))
    except SourceError as error:
        raise SourceError(f"{path}: {error}") from None
    return EventsImported(
        new=received.new,
        known=received.known,
        erased=received.erased,
        unknown_types=dict(received.unknown_types),
    )


def export_markdown(
    layout: Layout, drawers: Sequence[Drawer], path: str | os.PathLike[str]
) -> Exported:
    """Write a folder for each wing, a file for each room, and an index."""
    target = absolute(path)
    if target.is_relative_to(layout.root):
        raise UsageError(f"{target} is inside the palace; choose a place outside it")
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise PalaceError(f"{target} is not an empty folder; name an empty or new one")
    wings: dict[str, dict[str, list[Drawer]]] = defaultdict(lambda: defaultdict(list))
    for drawer in drawers:
        wings[drawer.wing][drawer.room].append(drawer)
    with scratch_in(private_folder(target)) as scratch:
        index = ["# Palace"]
        for wing, folder in _file_names(wings).items():
            index.append(f"\n## {_escaped(wing)}\n")
            for room, stem in _file_names(wings[wing]).items():
                held, name = wings[wing][room], f"{folder}/{stem}.md"
                _write(
                    scratch / name, [f"# {_escaped(wing)} / {_escaped(room)}", *map(_section, held)]
                )
                index.append(f"- [{_escaped(room)}]({quote(name)}): {counted(len(held), 'drawer')}")
        for folder_written in list(scratch.iterdir()):
            folder_written.rename(target / folder_written.name)
        _write(target / "index.md", index)  # Last, so that only a whole export has one.
    return Exported(path=str(target), format="markdown", count=len(drawers))


def _file_names(names: Iterable[str]) -> dict[str, str]:
    """Names that every file system takes, and that differ even where case is ignored."""
    files: dict[str, str] = {}
    for name in sorted(names):
        key = name_key(name)
        safe = re.sub(r"[^\w-]+", "-", key).strip("-")
        safe = safe.encode()[:_MAX_NAME_BYTES].decode(errors="ignore")
        is_plain = (
            safe == key and safe not in files.values() and not _WINDOWS_DEVICE.fullmatch(safe)
        )
        # No name's key has an underscore, so these cannot meet a plain one.
        files[name] = safe if is_plain and safe else f"{safe}_{make_id(name)[:10]}"
    return files


def _section(drawer: Drawer) -> str:
    source = drawer.source and drawer.source + (f":{drawer.line}" if drawer.line else "")
    page = drawer.label if drawer.kind == "file" else None
    details = [drawer.time, drawer.kind, drawer.hall, source, page, drawer.id]
    # A fence keeps the words as they are, and a viewer from loading what they link to.
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", drawer.text)), default=0))
    return (
        f"\n## {_escaped(drawer.title or drawer.short_id)}\n\n"
        f"{' · '.join(_escaped(detail) for detail in details if detail)}\n\n"
        f"{fence}text\n{drawer.text}\n{fence}"
    )


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def _write(path: Path, lines: Sequence[str]) -> None:
    private_file(path).write_bytes(("\n".join(lines) + "\n").encode(errors="replace"))
