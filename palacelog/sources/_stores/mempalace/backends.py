"""The rows of a palace's collections, from either backend's SQLite file. No vector is read."""

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple, Protocol

from palacelog._errors import SourceError
from palacelog.sources._stores.database import columns_of
from palacelog.sources._stores.values import decoded, text_of

FILE_NAMES = ("chroma.sqlite3", "sqlite_exact.sqlite3")
PARENT = ("parent_drawer_id", "parent_entry_id")
"""The rows that share one of these fields are one drawer."""
SOURCE = ("source_file", "wing", "extract_mode")
"""The rows that share all of these were cut from one text."""

_ORDER = (*PARENT, *SOURCE, "chunk_index")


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
