import shutil
import sqlite3
from contextlib import closing

from tests.sources.stores.store_samples import EPOCH, claude_mem, database, observation, snapshot
from tests.support import texts


def test_an_older_file_is_read_by_its_own_column_names(palace, tmp_path):
    session = {"id": 1, "claude_session_id": "host-1", "sdk_session_id": "m", "project": "mill"}
    file = database(
        tmp_path / "old.db",
        sdk_sessions=[{**session, "user_prompt": "Fix the wheel", "started_at_epoch": EPOCH}],
        observations=[
            {"id": 1, "sdk_session_id": "m", "text": "It is oak", "created_at": "2025-01-02 03:04"}
        ],
    )
    palace.import_claude_mem(file)
    assert {(one.text, one.wing, one.session, one.time) for one in palace.drawers()} == {
        ("Fix the wheel", "mill", "host-1", "2025-06-15T15:06:40+00:00"),
        ("It is oak", "mill", "host-1", "2025-01-02T03:04:00+00:00"),
    }


def test_orphans_are_kept_and_the_observers_own_rows_are_not(palace, tmp_path):
    observations = [
        observation(1, "Oak", memory_session_id="gone"),
        observation(2, "Watching", project="observer-sessions"),
        observation(3, None),
    ]
    prompts = [{"id": 1, "session_db_id": 9, "content_session_id": "lost", "prompt_text": "Why?"}]
    report = palace.import_claude_mem(claude_mem(tmp_path, observations, user_prompts=prompts))
    assert report.skipped == {"from claude-mem's own observer sessions": 1, "without text": 1}
    assert {(one.text, one.wing, one.session) for one in palace.drawers()} == {
        ("Oak", "mill", None),
        ("Why?", "general", "lost"),
    }
    assert palace.import_claude_mem(tmp_path).events == 0


def test_a_list_column_may_hold_anything(palace, tmp_path):
    lists = {
        '["a.py", "b.py"]': ["a.py", "b.py"],
        "src/a b.py": ["src/a b.py"],
        "[id]/page.tsx": ["[id]/page.tsx"],
        '"a.py"': ["a.py"],
        "404": ["404"],
        "[null, {}]": [],
        "null": [],
    }
    rows = [observation(n, held, files_read=held) for n, held in enumerate(lists)]
    palace.import_claude_mem(claude_mem(tmp_path, rows))
    assert {one.title: one.work.files_read for one in palace.drawers()} == lists


def test_text_that_is_not_utf8_is_kept_as_far_as_it_goes(palace, tmp_path):
    file = claude_mem(tmp_path, [observation(1, "")])
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute("UPDATE observations SET title = CAST(x'4f616bff' AS TEXT)")
    palace.import_claude_mem(file)
    assert texts(palace.drawers()) == ["Oak\ufffd"]


def test_stores_that_share_row_numbers_stay_apart_and_copies_do_not(palace, tmp_path):
    laptop = claude_mem(tmp_path / "laptop", [observation(1, "Oak")])
    palace.import_claude_mem(laptop)
    palace.import_claude_mem(claude_mem(tmp_path / "desk", [observation(1, "Ash")], "host-2"))
    assert palace.import_claude_mem(shutil.copy(laptop, tmp_path / "copy.db")).events == 0
    assert sorted(texts(palace.drawers())) == ["Ash", "Oak"]


def test_a_store_that_is_open_gives_its_newest_rows_and_is_not_touched(palace, tmp_path):
    file = claude_mem(tmp_path, [observation(1, "Oak")])
    with closing(sqlite3.connect(file, isolation_level=None)) as writer:
        writer.execute("PRAGMA journal_mode = WAL")
        writer.execute("INSERT INTO observations (id, title) VALUES (2, 'Ash')")
        before = snapshot(tmp_path)
        palace.import_claude_mem(file)
        assert len(before) == 3 and snapshot(tmp_path) == before
    assert sorted(texts(palace.drawers())) == ["Ash", "Oak"]
