"""What holds for every format that is a SQLite file."""

import json
import sqlite3
from contextlib import closing

import pytest

from palacelog.sources.chats.model import Skipped
from palacelog.sources.chats.reader import read_chats
from tests.sources.chats.chat_samples import TABLES, database, texts, turns, zipped
from tests.sources.chats.test_contract import SAID


@pytest.fixture(params=TABLES)
def name(request):
    return request.param


def test_turns_come_out_word_for_word_with_their_dates_and_project(name, read):
    [chat] = read(database(TABLES[name](SAID)))
    assert (chat.format, chat.session, chat.cwd) == (name, "s1", "/gone/orchard")
    assert (turns(chat), chat.ignored) == (SAID, {})
    assert {message.time.isoformat()[:13] for message in chat.messages} == {"2026-03-02T09"}
    assert len({message.id for message in chat.messages}) == len(SAID)


def test_earlier_messages_stay_the_same_as_a_chat_grows(name, read):
    [before], [after] = (read(database(TABLES[name](said))) for said in (SAID[:2], SAID))
    assert after.messages[:2] == before.messages


def test_json_may_be_a_blob_with_a_byte_order_mark(name, read):
    def blob(cell):
        return json.dumps(cell).encode("utf-8-sig") if isinstance(cell, dict) else cell

    tables = TABLES[name](SAID)
    blobs = {t: [{k: blob(v) for k, v in row.items()} for row in tables[t]] for t in tables}
    assert read(database(blobs)) == read(database(tables))


def test_lone_surrogates_and_nuls_become_the_replacement_character(name, read):
    [chat] = read(database(TABLES[name]([("user", "a\ud83d b\0")])))
    assert texts(chat) == ["a\ufffd b\ufffd"]


def test_a_database_in_use_gives_its_committed_rows_and_is_left_alone(name, tmp_path):
    path, grown = tmp_path / "host" / "state.db", tmp_path / "grown"
    path.parent.mkdir()
    path.write_bytes(database(TABLES[name](SAID[:1])))
    grown.write_bytes(database(tables := TABLES[name](SAID)))
    with closing(sqlite3.connect(path, isolation_level=None)) as host:
        host.execute("PRAGMA journal_mode = WAL")
        host.execute("ATTACH ? AS grown", (str(grown),))
        for table in tables:
            host.execute(f"DELETE FROM main.{table}")
            host.execute(f"INSERT INTO main.{table} SELECT * FROM grown.{table}")
        host.execute("BEGIN EXCLUSIVE")
        host.execute(f"DELETE FROM main.{table}")

        def state():
            return {p: (p.stat().st_size, p.stat().st_mtime_ns) for p in path.parent.iterdir()}

        before = state()
        [chat] = read_chats(path)
        assert (turns(chat), state()) == (SAID, before)
        [side] = read_chats(path.with_name("state.db-wal"))
        assert side == Skipped("a part of a database, which is read with it")


def test_what_cannot_be_read_says_why(name, read):
    data = database(TABLES[name](SAID))
    [cut], [packed] = read(data[:5000]), read(zipped({"a.db": data}))
    assert cut.failed and "cannot be read" in cut.reason
    assert packed.failed and "unpack it first" in packed.reason
    assert read(database({"ItemTable": [{"key": "a"}]})) == [
        Skipped("a database, but not of chats")
    ]


def test_a_backup_is_read_only_without_its_original(name, read):
    data = database(TABLES[name](SAID))
    assert read(data, "state.vscdb.backup") == read(data, "state.vscdb")
    assert read(data, "state.vscdb.backup") == [Skipped("an older copy of the database beside it")]
