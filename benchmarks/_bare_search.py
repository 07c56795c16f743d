"""What a search cannot do without: one FTS5 top 100, one embedding and one Chroma top 100."""

import sqlite3
import time
from contextlib import closing

from palacelog import Palace
from palacelog.recall.query import parse
from palacelog.services.requests import local_now

_BEST = "SELECT rowid FROM keywords WHERE keywords MATCH ? ORDER BY bm25(keywords) LIMIT 100"


def seconds(palace: Palace, question: str) -> float:
    """On the palace's own indexes and model, each opened beforehand."""
    parts, match = palace._services.runtime, parse(question, local_now()).match
    derived = palace.path / "derived"
    views = derived / (derived / "views.current").read_text()
    with closing(sqlite3.connect(views)) as connection, parts.index.chroma.locked(60):
        connection.execute("SELECT 1 FROM keywords LIMIT 1").fetchall()
        collection = parts.index.chroma._collection(parts.index.current())
        started = time.perf_counter()
        connection.execute(_BEST, [match]).fetchall()
        collection.query(parts.embedder().embed_query(question), n_results=100, include=[])
        return time.perf_counter() - started
