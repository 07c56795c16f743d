from pathlib import Path

import psycopg

from tests.backup.support import digest
from tests.support import bytes_of, lines, texts, write


def meet(remote, *palaces):
    """Replicate until each has heard of all."""
    return [one.replicate(remote, apply=True) for one in (*palaces, *palaces[:-1])]


def held(palace):
    return sorted(texts(palace.drawers()))


def agree(*palaces):
    return len({digest(palace) for palace in palaces}) == 1


def bytes_on(remote):
    """For a database, every byte of its files."""
    if isinstance(remote, Path):
        return bytes_of(remote)
    with psycopg.connect(remote, autocommit=True) as connection:
        connection.execute("CHECKPOINT")
        query = (
            "SELECT current_setting('data_directory'), oid FROM pg_database "
            "WHERE datname = current_database()"
        )
        data, oid = connection.execute(query).fetchone()
    return bytes_of(Path(data, "base", str(oid)))


def chat(folder, session, *said):
    messages = (
        {
            "session": session,
            "role": ("user", "assistant")[n % 2],
            "text": text,
            "time": "2026-03-02",
        }
        for n, text in enumerate(said)
    )
    return write(folder, {f"{session}.jsonl": lines(messages)}) / f"{session}.jsonl"
