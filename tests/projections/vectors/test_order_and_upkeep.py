"""Which drawers are embedded first, and which vectors upkeep frees."""

import sqlite3
from contextlib import closing

import pytest

from palacelog import Palace
from palacelog.backup import maintenance
from palacelog.projections.vectors import projector, queries
from tests.projections.support import by_meaning
from tests.support import lines, many_messages, prose, write


def mine_history(palace, folder, wing, numbers):
    """Message n is said in the year 2000 + n."""
    said = [
        {"session": f"s{n}", "id": f"m{n}", "text": prose(n, 6), "time": f"{2000 + n}-01-01T00:00Z"}
        for n in numbers
    ]
    write(folder / wing, {"chat.jsonl": lines(said)})
    palace.mine(folder / wing, mode="convos", wing=wing, wait=False)


@pytest.mark.parametrize(
    ("inside", "first"), [("orchard", {9, 8, 7, 6, 19}), ("elsewhere", {19, 18, 17, 16, 9})]
)
def test_the_newest_of_the_current_project_come_first(
    configure, tmp_path, monkeypatch, inside, first
):
    monkeypatch.setattr(projector, "_DRAWERS_PER_WRITE", 5)
    monkeypatch.setattr(projector, "_AHEAD_STEP", 5)
    monkeypatch.setattr(queries, "_MAX_SCANNED", 0)
    with Palace(inside=write(tmp_path / "projects" / inside, {"a.md": "a"})) as palace:
        mine_history(palace, tmp_path, "orchard", range(10))
        mine_history(palace, tmp_path, "cellar", range(10, 20))
        runtime = palace._services.runtime
        runtime.vectors.catch_up(stopped=lambda: bool(runtime.index.current().ahead()))

        year = {drawer.id: int(drawer.time[:4]) - 2000 for drawer in palace.drawers()}
        assert {year[id] for id in runtime.index.current().entries()} == first
        assert runtime.vectors.backlog() == 15
        vector = runtime.embedder().embed_query(f"User: {prose(9, 6)}")
        assert year[runtime.index.nearest(vector, 1, None, 60)[0]] == 9

        palace.forget(next(id for id in year if year[id] == 9))
        palace.wait()
        assert len(runtime.index.current().entries()) == 19
        assert palace.verify().ok


def cached(palace):
    with closing(sqlite3.connect(palace.path / "derived" / "vectors.db")) as cache:
        return cache.execute("SELECT count(*) FROM vectors").fetchone()[0]


def test_upkeep_frees_the_vectors_of_what_was_replaced_long_ago(palace, tmp_path, monkeypatch):
    monkeypatch.setattr(projector, "_MIN_DROPPED", 1)
    monkeypatch.setattr(queries, "_MAX_SCANNED", 0)
    palace.mine(many_messages(tmp_path, 10), mode="convos")
    palace.wait()
    index, before = palace._services.runtime.index, cached(palace)
    palace.forget([drawer.id for drawer in palace.drawers() if prose(7, 6) not in drawer.text])
    palace.wait()
    assert index.current().dropped() == 9

    palace.maintain()
    assert (cached(palace), index.current().dropped()) == (before, 0)
    monkeypatch.setattr(maintenance, "_KEPT_VECTOR_DAYS", 0)
    palace.maintain()
    assert cached(palace) == 1
    assert by_meaning(palace) == (True, [])

    palace.undo()
    palace.wait()
    assert by_meaning(palace, 3) == (True, [])
    assert palace.verify().ok
