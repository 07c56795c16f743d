import shutil
import stat
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import NullPool, create_engine

from palacelog.errors import LedgerError
from palacelog.ledger import database, store, upgrade
from palacelog.ledger.database import REVISIONS
from palacelog.ledger.schema import metadata
from palacelog.ledger.store import Ledger
from palacelog.ledger.verify import verify_ledger
from tests.ledger.samples import add, note, sql

ADD_TABLE = "CREATE TABLE later (id INTEGER)"


@pytest.fixture
def next_release(tmp_path, monkeypatch):
    """Gives a function that turns this release into one with another migration."""

    def install(*statements):
        folder = shutil.copytree(upgrade.MIGRATIONS, tmp_path / "100% migrations")
        (folder / "versions" / "next.py").write_text(
            f"from alembic import op\nrevision, down_revision = 'next', {REVISIONS[-1]!r}\n"
            f"def upgrade():\n    for statement in {statements!r}:\n        op.execute(statement)\n"
        )
        monkeypatch.setattr(upgrade, "MIGRATIONS", folder)
        for module in (database, store):
            monkeypatch.setattr(module, "REVISIONS", (*REVISIONS, "next"))

    return install


def revision(path):
    return sql(path, "SELECT version_num FROM alembic_version")[0][0]


def has_table(path, name):
    return bool(sql(path, "SELECT 1 FROM sqlite_master WHERE name = ?", name))


def test_the_migrations_arrive_at_the_schema(ledger):
    with create_engine(f"sqlite:///{ledger.layout.ledger}", poolclass=NullPool).connect() as opened:
        assert compare_metadata(MigrationContext.configure(opened), metadata) == []


def test_the_migrations_arrive_at_the_schemas_keys_and_order_of_columns(ledger, tmp_path):
    # Alembic compares neither, and appending inserts by position.
    declared = tmp_path / "declared.db"
    metadata.create_all(create_engine(f"sqlite:///{declared}", poolclass=NullPool))
    for table in metadata.tables:
        query = f"PRAGMA table_info({table})"
        assert sql(ledger.layout.ledger, query) == sql(declared, query)


def test_the_list_of_revisions_is_that_of_the_migrations():
    newest_first = ScriptDirectory(str(upgrade.MIGRATIONS)).walk_revisions()
    assert tuple(script.revision for script in newest_first) == REVISIONS[::-1]


def test_a_current_ledger_is_opened_without_a_safety_copy(ledger):
    Ledger(ledger.layout).close()
    assert not ledger.layout.backups.exists()


def test_an_old_ledger_is_migrated_after_a_safety_copy(ledger, layout, next_release):
    events = add(ledger, note("still in the -wal file"))
    next_release(ADD_TABLE)
    with closing(Ledger(layout)) as migrated:
        assert migrated.events(0, 1) == events
    assert (revision(layout.ledger), has_table(layout.ledger, "later")) == ("next", True)
    (copy,) = layout.backups.iterdir()
    assert sys.platform == "win32" or stat.S_IMODE(copy.stat().st_mode) == 0o600
    assert (revision(copy), has_table(copy, "later")) == (REVISIONS[-1], False)
    assert sql(copy, "SELECT hash FROM events") == [(events[0].header.hash(),)]
    assert verify_ledger(copy) == verify_ledger(layout.ledger) == []


def test_of_several_that_open_an_old_ledger_at_once_one_migrates(ledger, layout, next_release):
    next_release(ADD_TABLE)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: Ledger(layout).close(), range(4)))
    assert revision(layout.ledger) == "next"
    assert [revision(copy) for copy in list(layout.backups.iterdir())] == [REVISIONS[-1]]


def test_a_migration_that_fails_halfway_changes_nothing(ledger, layout, next_release):
    add(ledger, note("apple"))
    next_release(ADD_TABLE, "DELETE FROM heads", "DROP TABLE absent")
    with pytest.raises(LedgerError, match="left as it was: migration failed: no such table"):
        Ledger(layout)
    assert (revision(layout.ledger), has_table(layout.ledger, "later")) == (REVISIONS[-1], False)
    assert verify_ledger(layout.ledger) == []


def test_without_a_safety_copy_there_is_no_migration(ledger, layout, next_release):
    layout.backups.write_text("a file where the folder belongs")
    next_release(ADD_TABLE)
    with pytest.raises(LedgerError, match="backups"):
        Ledger(layout)
    assert revision(layout.ledger) == REVISIONS[-1]
