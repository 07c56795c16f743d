"""Reading rows straight from the pages of a SQLite file that SQLite itself refuses.

Every leaf page is read by itself, so neither the file's header, nor its schema, nor the pages above
a leaf need be whole. Nothing that comes out is to be believed until it matches a hash.
The layout is that of https://www.sqlite.org/fileformat2.html.
"""

import errno
import io
import struct
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO

_DEFAULT_PAGE_BYTES = 4096
_FILE_HEADER_BYTES = 100
_LOG_HEADER_BYTES = 32
_FRAME_HEADER_BYTES = 24
_TABLE_LEAF = b"\x0d"
_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}
_CONSTANTS = {0: None, 8: 0, 9: 1}
_MOST_COLUMNS = 64


def rows(path: Path) -> Iterator[tuple[int, list[Any]]]:
    """The row id and values of each readable row of any table. The files are only read."""
    with ExitStack() as stack:
        database, log = (
            stack.enter_context(file.open("rb")) if file.is_file() else io.BytesIO()
            for file in (path, Path(f"{path}-wal"))
        )
        pages = _Pages(database, log)
        for number in pages.numbers:
            yield from _rows_of(pages, number)


class _Pages:
    def __init__(self, database: BinaryIO, log: BinaryIO) -> None:
        self._database, self._log = database, log
        header = _read(database, 0, _FILE_HEADER_BYTES)
        stated = int.from_bytes(header[16:18]) if header.startswith(b"SQLite format 3") else 0
        stated = 65536 if stated == 1 else stated
        self.size = stated if stated >= 512 and stated.bit_count() == 1 else _DEFAULT_PAGE_BYTES
        self._frames = self._committed_frames()
        count = -(-database.seek(0, io.SEEK_END) // self.size)
        self.numbers = sorted({*range(1, count + 1), *self._frames})

    def __getitem__(self, number: int) -> bytes:
        if number in self._frames:
            return _read(self._log, self._frames[number], self.size)
        return _read(self._database, (number - 1) * self.size, self.size) if number else b""

    def _committed_frames(self) -> dict[int, int]:
        """Where the write-ahead log has the newest version of each page."""
        # The first frame is always of the current round, and outlives a broken log header.
        salts = _read(self._log, _LOG_HEADER_BYTES + 8, 8), _read(self._log, 16, 8)
        committed: dict[int, int] = {}
        pending: dict[int, int] = {}
        end = self._log.seek(0, io.SEEK_END)
        for offset in range(_LOG_HEADER_BYTES, end, _FRAME_HEADER_BYTES + self.size):
            frame = _read(self._log, offset, _FRAME_HEADER_BYTES)
            if frame[8:16] in salts:
                pending[int.from_bytes(frame[:4])] = offset + _FRAME_HEADER_BYTES
                if int.from_bytes(frame[4:8]):
                    committed.update(pending)
                    pending.clear()
        return committed


def _read(file: BinaryIO, offset: int, count: int) -> bytes:
    try:
        file.seek(offset)
        return file.read(count)
    except OSError as error:
        if error.errno != errno.EIO:
            raise
        return b""  # A bad sector. Its events are reported as lost.


def _rows_of(pages: _Pages, number: int) -> Iterator[tuple[int, list[Any]]]:
    page = pages[number]
    start = _FILE_HEADER_BYTES if number == 1 else 0
    if page[start : start + 1] != _TABLE_LEAF:
        return
    cells = min(int.from_bytes(page[start + 3 : start + 5]), pages.size // 2)
    for pointer in range(start + 8, start + 8 + 2 * cells, 2):
        try:
            yield _cell(pages, page, int.from_bytes(page[pointer : pointer + 2]))
        except (IndexError, ValueError, struct.error):
            continue  # A broken row. Its event is reported as lost.


def _cell(pages: _Pages, page: bytes, offset: int) -> tuple[int, list[Any]]:
    size, offset = _varint(page, offset)
    row_id, offset = _varint(page, offset)
    most, least = pages.size - 35, (pages.size - 12) * 32 // 255 - 23
    local = size if size <= most else least + (size - least) % (pages.size - 4)
    local = local if local <= most else least
    record = bytearray(page[offset : offset + local])
    following = page[offset + local : offset + local + 4]
    seen = set()
    while len(record) < size:
        overflow = pages[int.from_bytes(following)]
        if following in seen or len(overflow) <= 4:
            raise ValueError("the row's pages end early")
        seen.add(following)
        following = overflow[:4]
        record += overflow[4:]
    return row_id, _values(bytes(record[:size]))


def _values(record: bytes) -> list[Any]:
    end, offset = _varint(record, 0)
    start = end
    values: list[Any] = []
    while offset < end and len(values) < _MOST_COLUMNS:
        kind, offset = _varint(record, offset)
        size = (kind - 12) // 2 if kind >= 12 else _INTEGER_BYTES.get(kind, 8 * (kind == 7))
        data, start = record[start : start + size], start + size
        if kind in _CONSTANTS:
            values.append(_CONSTANTS[kind])
        elif kind in _INTEGER_BYTES:
            values.append(int.from_bytes(data, signed=True))
        elif kind >= 12:
            values.append(data.decode() if kind % 2 else data)
        else:
            values.append(struct.unpack(">d", data)[0])
    return values


def _varint(data: bytes, offset: int) -> tuple[int, int]:
    value = 0
    for position in range(offset, offset + 8):
        value = value << 7 | data[position] & 0x7F
        if data[position] < 0x80:
            return value, position + 1
    return value << 8 | data[offset + 8], offset + 9
