"""Small stores in the layouts of the two tools."""

import json
import sqlite3
from contextlib import closing

FILED = "2025-05-06T07:08:09+00:00"
EPOCH = 1_750_000_000_000


def database(path, **tables):
    """Each table is a list of rows, or its columns' names in a string when it is empty."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as connection, connection:
        for name, rows in tables.items():
            is_empty = isinstance(rows, str)
            columns = rows.split() if is_empty else list({key: 0 for row in rows for key in row})
            connection.execute(f"CREATE TABLE {name} ({', '.join(columns)})")
            connection.executemany(
                f"INSERT INTO {name} VALUES ({', '.join('?' * len(columns))})",
                [] if is_empty else [[row.get(key) for key in columns] for row in rows],
            )
    return path


def drawer(id, text, **fields):
    """A field that is None is left out."""
    fields = {"wing": "mill", "room": "wheel", "filed_at": FILED, **fields}
    return id, text, {key: value for key, value in fields.items() if value is not None}


def chroma(folder, drawers=(), **others):
    collections = others or {"mempalace_drawers": drawers}
    rows = list(enumerate((name, *row) for name, held in collections.items() for row in held))
    return database(
        folder / "chroma.sqlite3",
        collections=[{"id": name, "name": name} for name in collections],
        segments=[{"id": name, "scope": "METADATA", "collection": name} for name in collections],
        embeddings=[
            {"id": n, "segment_id": name, "embedding_id": id, "created_at": "2024-01-02 03:04:05"}
            for n, (name, id, _, _) in rows
        ]
        or "id segment_id embedding_id created_at",
        embedding_metadata=[
            {
                "id": n,
                "key": key,
                "string_value": value if isinstance(value, str) else None,
                "int_value": value if isinstance(value, int) else None,
                "float_value": value if isinstance(value, float) else None,
            }
            for n, (_, _, text, fields) in rows
            for key, value in {**fields, "chroma:document": text}.items()
        ]
        or "id key string_value int_value float_value",
    )


def exact(folder, drawers):
    return database(
        folder / "sqlite_exact.sqlite3",
        collections=[{"id": 1, "name": "mempalace_drawers"}],
        documents=[
            {"collection_id": 1, "id": id, "document": text, "metadata_json": json.dumps(fields)}
            for id, text, fields in drawers
        ],
    )


def graph(folder, *triples):
    """Each triple is three words, then its start and its end."""
    names = ("subject", "predicate", "object", "valid_from", "valid_to")
    return database(
        folder / "knowledge_graph.sqlite3",
        entities=[{"id": "ada", "name": "Ada"}],
        triples=[
            dict(zip(names, (*words.split(maxsplit=2), *period), strict=True))
            for words, *period in triples
        ],
    )


def observation(id, title, **fields):
    return {
        "id": id,
        "memory_session_id": "m",
        "project": "mill",
        "type": "change",
        "title": title,
        "created_at_epoch": EPOCH + id,
        **fields,
    }


def claude_mem(folder, observations, session="host-1", **tables):
    sessions = [
        {"id": 1, "content_session_id": session, "memory_session_id": "m", "project": "mill"}
    ]
    return database(
        folder / "claude-mem.db", sdk_sessions=sessions, observations=observations, **tables
    )


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}
