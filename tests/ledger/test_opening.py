import os
import stat
import sys
from contextlib import closing

import pytest

from palacelog.errors import LedgerError
from palacelog.layout import Layout
from palacelog.ledger.store import Ledger
from tests.ledger.samples import add, note, sql

posix = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no file modes")


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture
def open_umask():
    previous = os.umask(0)
    yield
    os.umask(previous)


@posix
@pytest.mark.parametrize("exists", [False, True], ids=["new folder", "empty folder"])
def test_a_palace_is_private_to_its_user(layout, open_umask, exists):
    if exists:
        layout.root.mkdir()
    with closing(Ledger(layout)) as ledger:
        add(ledger, note("apple"))
        paths = [layout.root, *layout.root.rglob("*")]
        assert "ledger.db-wal" in {path.name for path in paths}
        assert {(path.is_dir(), mode(path)) for path in paths} == {(True, 0o700), (False, 0o600)}


@posix
def test_a_folder_that_holds_other_things_keeps_its_mode(layout, open_umask):
    layout.root.mkdir(0o755)
    (layout.root / "README").touch()
    Ledger(layout).close()
    assert (mode(layout.root), mode(layout.ledger)) == (0o755, 0o600)


def test_a_palace_may_lie_at_any_path(tmp_path):
    with closing(Ledger(Layout(tmp_path / "not yet" / "100% pałac #1"))) as ledger:
        assert len(add(ledger, note("apple"))) == 1


def test_a_ledger_from_a_newer_version_is_refused_and_left_alone(layout):
    Ledger(layout).close()
    sql(layout.ledger, "UPDATE alembic_version SET version_num = '9999'")
    before = layout.ledger.read_bytes()
    with pytest.raises(LedgerError, match=r"newer palacelog \(format 9999.*upgrade palacelog"):
        Ledger(layout)
    assert layout.ledger.read_bytes() == before


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[: len(data) // 2], lambda data: b"plain text" * 500],
    ids=["emptied", "cut", "overwritten"],
)
def test_a_damaged_ledger_is_refused_and_never_replaced(layout, damage):
    Ledger(layout).close()
    damaged = damage(layout.ledger.read_bytes())
    layout.ledger.write_bytes(damaged)
    with pytest.raises(LedgerError, match=r"ledger\.db is damaged"):
        Ledger(layout)
    assert layout.ledger.read_bytes() == damaged


def test_another_programs_database_is_refused(layout):
    layout.root.mkdir()
    sql(layout.ledger, "CREATE TABLE accounts (name)")
    with pytest.raises(LedgerError, match="not a palacelog ledger"):
        Ledger(layout)
    assert sql(layout.ledger, "SELECT name FROM sqlite_master") == [("accounts",)]


def test_no_ledger_is_started_over_the_wal_file_of_a_missing_one(layout):
    layout.root.mkdir()
    (layout.root / "ledger.db-wal").write_bytes(b"events")
    with pytest.raises(LedgerError, match="missing but its -wal file is there"):
        Ledger(layout)
    assert not layout.ledger.exists()


def test_a_file_in_place_of_the_palace_is_named(layout):
    layout.root.touch()
    with pytest.raises(LedgerError, match=r"palace: not a folder"):
        Ledger(layout)
