"""A MemPalace palace's drawers, diaries, triples, tunnels and identity. No vector is read."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, groupby, pairwise
from pathlib import Path
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from palacelog.errors import SourceError, UsageError
from palacelog.ledger.drafts.triples import end_of, fact_id, start_of
from palacelog.ledger.privacy.filter import private_spans
from palacelog.ledger.privacy.rules import Span
from palacelog.ledger.privacy.secrets import find_secrets
from palacelog.sources.database import columns_of, copy_of, selecting
from palacelog.sources.stores.model import (
    Identity,
    Item,
    Memory,
    Skipped,
    Store,
    Triple,
    Tunnel,
    Unreadable,
    database_at,
    decoded,
    epoch_time,
    iso_time,
    name_of,
    text_of,
)
from palacelog.text.dates import parse_when
from palacelog.text.decoding import decode
from palacelog.text.names import GENERAL, HALLS

FILE_NAMES = ("chroma.sqlite3", "sqlite_exact.sqlite3")
PARENT = ("parent_drawer_id", "parent_entry_id")
"""The rows that share one of these fields are one drawer."""
SOURCE = ("source_file", "wing", "extract_mode")
"""The rows that share all of these were cut from one text."""

_ORDER = (*PARENT, *SOURCE, "chunk_index")

# The lengths of overlap to try between chunks, longest first. Judged: a shorter one may be chance.
_OVERLAPS = range(400, 15, -1)

# Judged: settings, tunnels and identity are read whole, and this is far above their real size.
_MAX_BYTES = 64_000_000

_COLUMNS = (
    "subject predicate object valid_from valid_to confidence extracted_at "
    "source_drawer_id source_closet"
)

_DRAWERS = "mempalace_drawers"
_DERIVED = ("_closets", "_compressed")
"""The suffixes of the collections that MemPalace derives from its drawers."""

_Reader = Callable[[Path], Iterator[Item]]


class Row(NamedTuple):
    id: str
    text: str
    fields: dict[str, object]
    stored_at: object = None
    """When the backend took it in, in UTC."""


class Collection(NamedTuple):
    id: object
    name: str
    rows: int
    filed: int
    """How many of its rows have a room and a text, as drawers do."""


class Backend(Protocol):
    def collections(self) -> list[Collection]: ...

    def rows(self, collection: Collection) -> Iterator[Row]:
        """By parent, then by source, then in the order of their chunks."""


def backend_of(connection: sqlite3.Connection) -> Backend:
    if columns_of(connection, "collections"):
        if columns_of(connection, "embedding_metadata"):
            return _Chroma(connection)
        if "metadata_json" in columns_of(connection, "documents"):
            return _Exact(connection)
    raise SourceError("it is not a MemPalace palace")


class _Chroma:
    """Never reads `embeddings_queue`, which still holds what was deleted."""

    _VALUE = "coalesce(string_value, int_value, float_value)"

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def collections(self) -> list[Collection]:
        query = f"""
            SELECT collections.id, name, count(row.id),
                count({self._field("room")} || substr({self._field("chroma:document")}, 1, 0))
            FROM collections LEFT JOIN segments
                ON collection = collections.id AND scope = 'METADATA'
            LEFT JOIN embeddings AS row ON segment_id = segments.id
            GROUP BY collections.id"""
        return [Collection(*row) for row in self._connection.execute(query)]

    def rows(self, collection: Collection) -> Iterator[Row]:
        order = ", ".join(map(self._field, _ORDER))
        query = f"""
            SELECT row.id, embedding_id, row.created_at FROM embeddings AS row
            JOIN segments ON segments.id = segment_id AND scope = 'METADATA'
            WHERE collection = ? ORDER BY {order}, embedding_id"""
        of_row = f"SELECT key, {self._VALUE} FROM embedding_metadata WHERE id = ?"
        for number, id, stored_at in self._connection.execute(query, (collection.id,)):
            fields = dict(map(tuple, self._connection.execute(of_row, (number,))))
            yield Row(text_of(id), text_of(fields.get("chroma:document")), fields, stored_at)

    def _field(self, key: str) -> str:
        return f"(SELECT {self._VALUE} FROM embedding_metadata WHERE id = row.id AND key = '{key}')"


class _Exact:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def collections(self) -> list[Collection]:
        query = f"""
            SELECT collections.id, name, count(documents.id), count({self._field("room")})
            FROM collections LEFT JOIN documents ON collection_id = collections.id
            GROUP BY collections.id"""
        return [Collection(*row) for row in self._connection.execute(query)]

    def rows(self, collection: Collection) -> Iterator[Row]:
        order = ", ".join(map(self._field, _ORDER))
        query = f"""
            SELECT id, document, metadata_json FROM documents
            WHERE collection_id = ? ORDER BY {order}, id"""
        for id, text, metadata in self._connection.execute(query, (collection.id,)):
            fields = decoded(metadata)
            yield Row(text_of(id), text_of(text), fields if isinstance(fields, dict) else {})

    def _field(self, key: str) -> str:
        return f"iif(json_valid(metadata_json), json_extract(metadata_json, '$.{key}'), NULL)"


def without_cut_spans(chunks: Sequence[Memory]) -> Iterator[Memory]:
    """Remove the parts of private spans and secrets that MemPalace cut across chunks.

    The ledger filters each drawer alone, and cannot tell that a chunk starts inside a private span
    or in the middle of a key. So the chunks of one source are joined again and scanned as a whole.
    """
    if len(chunks) == 1:
        yield chunks[0]
        return
    whole, starts = _stitched(chunks)
    spans = [*private_spans(whole, True), *find_secrets(whole, lambda _: False)]
    if chunks[0].kind == "exchange":  # An unclosed tag hides the rest of its exchange.
        asked = [
            at for at, chunk in zip(starts, chunks, strict=True) if chunk.text.startswith("> ")
        ]
        for first, last in pairwise([0, *asked, len(whole)]):
            found = private_spans(whole[first:last].rstrip(), False)
            spans += [(first + start, first + end, kind) for start, end, kind in found]
    spans = sorted(set(spans))
    for start, chunk in zip(starts, chunks, strict=True):
        end = start + len(chunk.text)
        cut = [
            (first - start, last - start, kind)
            for first, last, kind in spans
            if first < end and start < last and (first < start or end < last)
        ]
        yield _without(chunk, cut) if cut else chunk


def _stitched(chunks: Sequence[Memory]) -> tuple[str, list[int]]:
    """The text that the chunks were cut from, as near as can be told, and where each starts."""
    pieces, starts, length, previous = [], [], 0, ""
    for chunk in chunks:
        text = chunk.text
        shared = _overlap(previous, text) if chunk.kind == "file" else 0
        # A long exchange is cut at any character. Every other cut is at a line's end.
        runs_on = shared or (chunk.kind == "exchange" and not text.startswith("> "))
        pieces.append(text[shared:] if runs_on else f"\n{text}")
        length += len(pieces[-1])
        starts.append(length - len(text))
        previous = text
    return "".join(pieces), starts


def _overlap(before: str, after: str) -> int:
    sizes = (size for size in _OVERLAPS if size <= len(after) and before.endswith(after[:size]))
    return next(sizes, 0)


def _without(chunk: Memory, spans: Sequence[Span]) -> Memory:
    pieces, kinds, position = [], [], 0
    for start, end, kind in spans:
        if max(start, 0) >= position:
            mark = "" if kind == "private" else f"[REDACTED:{kind}]"
            pieces += [chunk.text[position : max(start, 0)], mark]
            kinds.append(kind)
        position = max(position, end)
    return replace(chunk, text="".join([*pieces, chunk.text[position:]]), removed=tuple(kinds))


def drawers_of(rows: Iterable[Row]) -> Iterator[Item]:
    """Holds the rows of one drawer, or of one source file, at a time."""
    for (parent, *_), group in groupby(rows, _whole):
        kept = []
        for row in group:
            if row.id.startswith("_reg_"):
                yield Skipped("MemPalace's own record of a mined file")
            else:
                kept.append(row)
        if kept and parent:
            yield _memory(kept[0]._replace(id=parent, text="".join(row.text for row in kept)))
        elif kept:
            yield from without_cut_spans([_memory(row) for row in kept])


def _whole(row: Row) -> tuple[str, ...]:
    """Its parent if it has one, and otherwise what it shares with the rest of its source."""
    for name in PARENT:
        if parent := text_of(row.fields.get(name)):
            return (parent,)
    if _kind(row) in ("file", "exchange") and row.fields.get("source_file"):
        return ("", *(text_of(row.fields.get(name)) for name in SOURCE))
    return ("", row.id)


def _kind(row: Row) -> str:
    field = row.fields.get
    if field("type") == "diary_entry":
        return "diary"
    if field("ingest_mode") == "convos":
        return "exchange"
    # A note that was added over MCP may name a file too, but only mining records more of it.
    is_mined = field("source_mtime") or field("line_start") or field("chunk_index")
    return (
        "file"
        if field("source_file") and (is_mined or field("added_by") == "mempalace")
        else "note"
    )


def _memory(row: Row) -> Memory:
    field, kind = row.fields.get, _kind(row)
    wing, hall = name_of(field("wing")) or GENERAL, text_of(field("hall"))
    is_diary = kind == "diary"
    return Memory(
        identity=row.id,
        kind=kind,
        text=row.text,
        time=iso_time(field("authored_at"))
        or iso_time(field("filed_at"))
        or epoch_time(field("source_mtime"))
        or iso_time(row.stored_at, is_utc=True),
        wing=wing,
        room=name_of(field("room")),
        hall=hall if hall in HALLS else None,
        title=name_of(field("topic")) if is_diary else None,
        source=text_of(field("source_file")) or None,
        agent=(name_of(field("agent")) or wing) if is_diary else None,
        by_model=is_diary,
    )


def collection_name(path: Path) -> str | None:
    settings = decoded(_text(path))
    if not isinstance(settings, dict):
        raise SourceError("it is not a JSON object")
    return text_of(settings.get("collection_name")) or None


def read_identity(path: Path) -> Iterator[Item]:
    if text := _text(path).strip():
        yield Identity(text, epoch_time(path.stat().st_mtime))


def read_tunnels(path: Path) -> Iterator[Item]:
    tunnels = decoded(_text(path))
    if not isinstance(tunnels, list):
        raise SourceError("it is not a JSON list")
    for tunnel in tunnels:
        fields = tunnel if isinstance(tunnel, dict) else {}
        one, other = _end(fields.get("source")), _end(fields.get("target"))
        if not (one and other):
            yield Skipped("a tunnel without two rooms")
        elif fields.get("kind") not in (None, "explicit"):
            yield Skipped("a tunnel that MemPalace derived")
        else:
            label = text_of(fields.get("label")) or None
            yield Tunnel(ends=(one, other), label=label, time=iso_time(fields.get("created_at")))


def _end(end: object) -> tuple[str, str] | None:
    fields = end if isinstance(end, dict) else {}
    wing, room = name_of(fields.get("wing")), name_of(fields.get("room"))
    return (wing, room) if wing and room else None


def _text(path: Path) -> str:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise SourceError(f"it is larger than {_MAX_BYTES:,} bytes")
        return decode(path.read_bytes())
    except OSError as error:
        raise SourceError(error.strerror or str(error)) from error


def read_triples(path: Path, *, outside: Path) -> Iterator[Item]:
    with copy_of(path, outside=outside) as connection:
        if not {"subject", "predicate", "object"} <= columns_of(connection, "triples"):
            raise SourceError("it is not a knowledge graph")
        connection.create_function("fact", 3, lambda *names: fact_id(*map(text_of, names)))
        entities = selecting(connection, "entities", "id name")
        # A row whose entity is gone still has the entity's id, which is its name in lower case.
        query = f"""
            SELECT *, fact(subject_name, predicate, object_name) AS fact FROM (
                SELECT triple.*, coalesce(one.name, subject) AS subject_name,
                    coalesce(other.name, object) AS object_name
                FROM ({selecting(connection, "triples", _COLUMNS)}) AS triple
                LEFT JOIN ({entities}) AS one ON one.id = subject
                LEFT JOIN ({entities}) AS other ON other.id = object)
            ORDER BY fact, extracted_at"""
        for _, rows in groupby(connection.execute(query), lambda row: row["fact"]):
            items = [_triple(row) for row in rows]
            yield from (item for item in items if isinstance(item, Skipped))
            yield from _merged([item for item in items if isinstance(item, Triple)])


def _triple(row: sqlite3.Row) -> Triple | Skipped:
    try:
        valid_from, valid_to = _bound(row["valid_from"]), _bound(row["valid_to"])
    except UsageError:
        return Skipped("a triple with an unreadable date")
    if end_of(valid_to) <= start_of(valid_from):
        return Skipped("a triple that ends before it starts")
    confidence = row["confidence"]
    return Triple(
        subject=text_of(row["subject_name"]),
        predicate=text_of(row["predicate"]),
        object=text_of(row["object_name"]),
        valid_from=valid_from,
        valid_to=valid_to,
        confidence=min(max(confidence, 0.0), 1.0) if isinstance(confidence, int | float) else 1.0,
        source=text_of(row["source_drawer_id"]) or text_of(row["source_closet"]) or None,
        time=iso_time(row["extracted_at"], is_utc=True),
    )


def _bound(value: object) -> str | None:
    text = text_of(value).strip()
    return parse_when(text).isoformat() if text else None


def _merged(periods: list[Triple]) -> Iterator[Item]:
    """One fact's periods, of which none may overlap another in a ledger."""
    merged: list[Triple] = []
    for period in sorted(periods, key=lambda triple: start_of(triple.valid_from)):
        if merged and start_of(period.valid_from) < end_of(merged[-1].valid_to):
            valid_to = max(merged[-1].valid_to, period.valid_to, key=end_of)
            merged[-1] = replace(merged[-1], valid_to=valid_to)
            yield Skipped("a triple that is joined with an overlapping one")
        else:
            merged.append(period)
    yield from merged


@contextmanager
def open_mempalace(path: Path, *, outside: Path) -> Iterator[Store]:
    file = database_at(path, FILE_NAMES, "palace")
    near, home = [file.parent, file.parent.parent], [Path.home() / ".mempalace"]

    def found(name: str, *choices: Sequence[Path]) -> list[Path]:
        """The files of that name in the first of the choices that has any."""
        files = (
            [folder / name for folder in folders if (folder / name).is_file()]
            for folders in choices
        )
        return next(filter(None, files), [])

    parts: list[tuple[Path, _Reader]] = [
        *(
            (graph, partial(read_triples, outside=outside))
            for graph in found("knowledge_graph.sqlite3", near, home)
        ),
        *((tunnels, read_tunnels) for tunnels in found("tunnels.json", near)),
        *((identity, read_identity) for identity in found("identity.txt", near, home)[:1]),
    ]
    with copy_of(file, outside=outside) as connection:
        backend = backend_of(connection)
        collections = backend.collections()
        noted: list[Item] = []
        names = []
        # The settings matter only when there is a choice.
        if sum(not collection.name.endswith(_DERIVED) for collection in collections) > 1:
            for settings in found("config.json", near, home):
                try:
                    names.append(collection_name(settings))
                except SourceError as error:
                    noted.append(Unreadable(settings, str(error)))
        drawers = _drawers_among(collections, names)
        noted += [
            Skipped(f"in the collection {collection.name}", collection.rows)
            for collection in collections
            if collection != drawers and collection.rows
        ]
        items = chain(noted, drawers_of(backend.rows(drawers)), *(_read(*part) for part in parts))
        yield Store([file, *(part for part, _ in parts)], drawers.rows, items)


def _drawers_among(collections: Sequence[Collection], configured: list[str | None]) -> Collection:
    """The collection that the settings name, else the usual one, else the fullest."""
    candidates = [
        collection
        for collection in collections
        if collection.name in (*configured, _DRAWERS)
        or (collection.filed and not collection.name.endswith(_DERIVED))
    ]
    if not candidates:
        raise SourceError("it is not a MemPalace palace: no collection holds drawers")
    return max(
        candidates,
        key=lambda collection: (
            collection.rows > 0,
            collection.name in configured,
            collection.name == _DRAWERS,
            collection.filed,
        ),
    )


def _read(path: Path, reader: _Reader) -> Iterator[Item]:
    try:
        yield from reader(path)
    except SourceError as error:
        yield Unreadable(path, str(error))
