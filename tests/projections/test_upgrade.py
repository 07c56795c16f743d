"""Views that an earlier release built answer until the new ones are whole."""

import sqlite3
from contextlib import closing

import pytest

from palacelog import Palace
from palacelog.locks import file_lock
from palacelog.projections import runner
from palacelog.projections.drawers.projector import Drawers
from palacelog.projections.views import Views
from palacelog.services import runtime
from palacelog.services.runtime import UPGRADING
from tests.hook_support import Session
from tests.projections.support import by_meaning
from tests.support import bytes_of, many_messages

NOTE = "We decided to graft the plums in March."


def generations(palace):
    return sorted(path.name for path in (palace.path / "derived").glob("views-*.db"))


@pytest.fixture
def notices():
    return []


@pytest.fixture
def upgraded(palace, tmp_path, monkeypatch, notices):
    """A palace whose views lack a table and a column, and whose readers have no time to work."""
    palace.mine(many_messages(tmp_path / "chats", 10), mode="convos", wing="orchard")
    palace.save(NOTE, wing="orchard")
    palace.wait()
    palace.close()
    with closing(sqlite3.connect(palace.path / "derived" / generations(palace)[0])) as views:
        views.executescript("DROP TABLE ties; ALTER TABLE drawers DROP is_title_by_model")
    monkeypatch.setattr(Drawers, "VERSION", Drawers.VERSION + 1)
    monkeypatch.setattr(runtime, "_UPGRADE_SECONDS", 0)
    with Palace(notify=notices.append) as upgraded:
        yield upgraded


def test_the_old_views_and_vectors_answer_and_say_so(upgraded, notices):
    old = generations(upgraded)
    upgraded.save("A later note.")
    found, (notice,) = by_meaning(upgraded)
    assert found
    assert UPGRADING in notice
    assert "without the newest 1 event;" in notice
    assert len(upgraded.drawers()) == 11
    assert notices == [notice]
    assert upgraded.status().lag["drawers"] == upgraded.status().events
    assert generations(upgraded) == old

    upgraded.wait()
    assert by_meaning(upgraded) == (True, [])
    assert len(upgraded.drawers()) == 12
    assert len(generations(upgraded)) == 1
    assert upgraded.verify().ok


def test_readers_take_up_the_replay_where_the_last_one_stopped(upgraded, monkeypatch):
    monkeypatch.setattr(runner, "BATCH_EVENTS", 1)
    ledger, positions = upgraded._services.runtime.ledger, []
    for _ in range(2):
        views, steps = Views(ledger, print), []
        views.upgrade(progress=lambda *step, s=steps: s.append(step), stopped=steps.__len__)
        positions.append(views.upgraded_position())
    assert 0 < positions[0] < positions[1] < ledger.head()
    assert len(upgraded.drawers()) == 11


def test_a_reader_replaces_small_views_at_once_unless_another_is_at_it(upgraded, monkeypatch):
    monkeypatch.setattr(runtime, "_UPGRADE_SECONDS", 600)
    with Palace() as reader:
        with file_lock(reader._config.layout, "rebuild"):
            assert UPGRADING in reader.search("plums").notices[0]
        assert UPGRADING not in str(reader.search("plums").notices)


def test_a_hook_does_not_wait_and_its_briefing_is_not_kept(upgraded, monkeypatch, tmp_path):
    monkeypatch.setattr(runtime, "_UPGRADE_SECONDS", 600)
    old = generations(upgraded)
    answer = Session(tmp_path).fire("SessionStart", source="startup")
    assert "graft the plums" in answer["hookSpecificOutput"]["additionalContext"]
    assert UPGRADING in answer["systemMessage"]
    assert generations(upgraded) == old
    assert not (upgraded.path / "derived" / "start-up.json").exists()


def test_the_old_views_do_not_show_what_was_forgotten_since(palace, monkeypatch):
    id = palace.save(NOTE).id
    palace.status()
    palace.forget(id)
    palace.close()
    monkeypatch.setattr(Drawers, "VERSION", Drawers.VERSION + 1)
    monkeypatch.setattr(runtime, "_UPGRADE_SECONDS", 0)
    assert palace.drawers() == []


def test_a_purge_leaves_neither_generation(upgraded, monkeypatch):
    monkeypatch.setattr(runner, "BATCH_EVENTS", 1)
    steps = []
    views = upgraded._services.runtime.views
    views.upgrade(progress=lambda *step: steps.append(step), stopped=steps.__len__)
    assert len(generations(upgraded)) == 2
    upgraded.purge(match="graft the plums")
    upgraded.close()
    assert b"plums" not in bytes_of(upgraded.path)
