"""claude-mem's prompts, observations and session summaries."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from palacelog.errors import SourceError
from palacelog.sources.database import columns_of, copy_of, count_of, selecting
from palacelog.sources.stores.model import (
    Item,
    Memory,
    Skipped,
    Store,
    database_at,
    epoch_time,
    iso_time,
    list_of,
    name_of,
    text_of,
)
from palacelog.text.names import GENERAL

_OWN_PROJECT = "observer-sessions"
_HALLS = {"decision": "hall_facts", "discovery": "hall_discoveries"}
_ID_LETTERS = {"observation": "", "summary": "S", "prompt": "P"}  # As its results show them.
_HEADINGS = ("request", "investigated", "learned", "completed", "next_steps", "notes")

_SESSION_KEYS = ("session_db_id", "content_session_id", "memory_session_id")
_COMMON = (
    "id project content_session_id|claude_session_id memory_session_id|sdk_session_id "
    "created_at_epoch|started_at_epoch created_at|started_at"
)

_Filling = Callable[[Memory, sqlite3.Row], Memory]


@contextmanager
def open_claude_mem(path: Path, *, outside: Path) -> Iterator[Store]:
    file = database_at(path, ["claude-mem.db"], ".claude-mem")
    with copy_of(file, outside=outside) as connection:
        if not all(
            columns_of(connection, table) & {"memory_session_id", "sdk_session_id"}
            for table in ("sdk_sessions", "observations")
        ):
            raise SourceError("it is not a claude-mem database")
        _index_sessions(connection)
        tables = _tables(connection)
        rows = sum(count_of(connection, query) for _, query, _ in tables)
        yield Store([file], rows, (item for table in tables for item in _read(connection, *table)))


def _tables(connection: sqlite3.Connection) -> list[tuple[str, str, _Filling]]:
    def query(table: str, names: str) -> str:
        return selecting(connection, table, f"{_COMMON} session_db_id {names}")

    prompts = query("user_prompts", "prompt_number prompt_text")
    # A session's row repeats its first prompt, which an older file has nowhere else.
    openings = f"""
        SELECT * FROM ({query("sdk_sessions", "prompt_text|user_prompt")})
        WHERE trim(prompt_text) != '' AND content_session_id NOT IN (
            SELECT coalesce(content_session_id, '') FROM ({prompts}) WHERE prompt_number = 1)"""
    observations = "type title subtitle narrative text facts files_read files_modified"
    summaries = f"{' '.join(_HEADINGS)} files_read files_edited"
    return [
        ("session", openings, _prompt),
        ("prompt", prompts, _prompt),
        ("observation", query("observations", observations), _observation),
        ("summary", query("session_summaries", summaries), _summary),
    ]


def _index_sessions(connection: sqlite3.Connection) -> None:
    sessions = selecting(connection, "sdk_sessions", f"{_COMMON} session_db_id|id")
    connection.execute(f"CREATE TEMP TABLE known_sessions AS {sessions}")
    for key in _SESSION_KEYS:
        connection.execute(f"CREATE INDEX temp.known_by_{key} ON known_sessions ({key})")


def _session_of(connection: sqlite3.Connection, row: sqlite3.Row) -> sqlite3.Row:
    """The row of its session. An orphan stands in for its own."""
    for key in _SESSION_KEYS:
        if row[key] is not None:
            query = f"SELECT * FROM known_sessions WHERE {key} = ?"
            found: sqlite3.Row | None = connection.execute(query, (row[key],)).fetchone()
            if found:
                return found
    return row


def _read(connection: sqlite3.Connection, what: str, query: str, fill: _Filling) -> Iterator[Item]:
    for row in connection.execute(f"{query} ORDER BY id"):
        session = _session_of(connection, row)
        wing = name_of(row["project"]) or name_of(session["project"]) or GENERAL
        if wing == _OWN_PROJECT:
            yield Skipped("from claude-mem's own observer sessions")
            continue
        host_id = text_of(row["content_session_id"]) or text_of(session["content_session_id"])
        # Row numbers start at 1 in every store. The session and the time tell stores apart.
        parts = (what, row["id"], host_id or row["memory_session_id"], row["created_at_epoch"])
        is_numbered = what in _ID_LETTERS and isinstance(row["id"], int)
        bare = Memory(
            identity=" ".join(map(text_of, parts)),
            kind="exchange",
            text="",
            time=epoch_time(row["created_at_epoch"], per_second=1000)
            or iso_time(row["created_at"], is_utc=True)
            or epoch_time(session["created_at_epoch"], per_second=1000),
            wing=wing,
            session=host_id or None,
            former_id=f"{_ID_LETTERS[what]}{row['id']}" if is_numbered else None,
        )
        yield fill(bare, row)


def _prompt(bare: Memory, row: sqlite3.Row) -> Memory:
    return replace(bare, text=text_of(row["prompt_text"]))


def _observation(bare: Memory, row: sqlite3.Row) -> Memory:
    parts = [text_of(row[name]) for name in ("title", "subtitle", "narrative", "text")]
    parts.append("\n".join(f"- {fact}" for fact in list_of(row["facts"])))
    label = name_of(row["type"])
    return replace(
        bare,
        kind="observation",
        text="\n\n".join(part for part in dict.fromkeys(parts) if part.strip()),
        hall=_HALLS.get(label or "", "hall_events"),
        label=label,
        title=text_of(row["title"]) or None,
        files_read=list_of(row["files_read"]),
        files_changed=list_of(row["files_modified"]),
        by_model=True,
    )


def _summary(bare: Memory, row: sqlite3.Row) -> Memory:
    said = {name.replace("_", " ").capitalize(): text_of(row[name]) for name in _HEADINGS}
    return replace(
        bare,
        kind="summary",
        text="\n\n".join(f"{heading}: {text}" for heading, text in said.items() if text.strip()),
        hall="hall_events",
        title=text_of(row["request"]) or None,
        files_read=list_of(row["files_read"]),
        files_changed=list_of(row["files_edited"]),
        by_model=True,
    )
