from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from palacelog.errors import LedgerError
from palacelog.ledger.events import FileMined, NoteSaved
from palacelog.ledger.store import Ledger, Operation
from palacelog.ledger.verify import verify_ledger
from tests.ledger.samples import add, file, note, start, types

WRITERS, NOTES = 4, 25

WRITER = f"""
print("ready", flush=True)
input()
ledger = Ledger(layout)
for n in range({NOTES}):
    ledger.append(Operation.begin("save"), [note(f"own {{sys.argv[2]}} {{n}}")])
    ledger.append(Operation.begin("save"), [note(f"shared {{n}}")])
"""

ENDLESS_MINE = """
ledger = Ledger(layout)
for n in range(10_000):
    words = [f"{sys.argv[2]}v{n}p{p}" for p in range(20)]
    ledger.append(Operation.begin("mine"), [file(*words, path=f"{sys.argv[2]}-{n}.md")])
    print(f"{sys.argv[2]}-{n}.md", flush=True)
"""

# The edit outgrows SQLite's cache, so part of it is on disk when the process stalls.
STALLED_EDIT = """
def stall(statement):
    if statement == "COMMIT":
        print("stalled", flush=True)
        input()

ledger = Ledger(layout)
with ledger.connection() as connection:
    connection.execute("PRAGMA cache_size = 1")
    connection.set_trace_callback(stall)
ledger.append(Operation.begin("mine"), [file(*(f"edit{n}" for n in range(300)))])
"""


def test_processes_that_create_and_append_at_once_lose_nothing_and_repeat_nothing(layout):
    writers = [start(WRITER, layout, number) for number in range(WRITERS)]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        print(file=writer.stdin, flush=True)
    for writer in writers:
        writer.communicate()
    assert [writer.returncode for writer in writers] == [0] * WRITERS
    with closing(Ledger(layout)) as ledger:
        events = ledger.events(0, ledger.head())
    expected = [f"own {writer} {n}" for writer in range(WRITERS) for n in range(NOTES)]
    expected += [f"shared {n}" for n in range(NOTES)]
    assert sorted(event.payload.text for event in events) == sorted(expected)
    assert len({event.header.origin for event in events}) == 1
    assert verify_ledger(layout.ledger) == []


def test_threads_may_share_one_ledger(ledger):
    texts = {f"note {n}" for n in range(60)}
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda text: ledger.append(Operation.begin("save"), [note(text)]), texts))
    assert {saved.text for saved in ledger.all_live(NoteSaved)} == texts
    assert verify_ledger(ledger.layout.ledger) == []


def test_killed_writers_leave_whole_units_and_all_that_was_acknowledged(ledger):
    acknowledged = set()
    for name, appends in (("a", 1), ("b", 3), ("c", 8)):
        with start(ENDLESS_MINE, ledger.layout, name) as writer:
            lines = [writer.stdout.readline() for _ in range(appends)]
            writer.kill()
            acknowledged.update(line.strip() for line in (*lines, *writer.stdout) if "\n" in line)
    assert len(acknowledged) >= 12
    assert acknowledged <= {version.path for version in ledger.all_live(FileMined)}
    for unit in ledger.units(0, about=ledger.head()):
        assert types(unit) == ["chunk.mined"] * 20 + ["file.mined"]
    assert verify_ledger(ledger.layout.ledger) == []


def test_a_kill_in_the_middle_of_an_edit_leaves_the_old_version(layout):
    with closing(Ledger(layout)) as ledger:
        old = add(ledger, file("apple"))
    with start(STALLED_EDIT, layout) as writer:
        assert writer.stdout.readline() == "stalled\n"
        writer.kill()
        writer.wait()
    assert layout.ledger.with_name("ledger.db-wal").stat().st_size > 0
    with closing(Ledger(layout)) as ledger:
        assert ledger.events(0, ledger.head()) == old
        assert len(add(ledger, file("pear"))) == 2
    assert verify_ledger(layout.ledger) == []


def test_a_writer_that_never_lets_go_blocks_no_reader_and_is_named_to_writers(ledger):
    events = add(ledger, note("apple"))
    with ledger.connection() as connection:
        connection.execute("BEGIN IMMEDIATE")
        with closing(Ledger(ledger.layout, timeout=0.01)) as other:
            assert other.events(0, 1) == events
            with pytest.raises(LedgerError, match="locked by another process"):
                add(other, note("pear"))
