"""Creating a ledger and migrating an old one, with Alembic."""

import os
import sqlite3
import threading
import time
from contextlib import closing
from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from palacelog.errors import LedgerError
from palacelog.layout import Layout, private_file, private_folder
from palacelog.ledger import database
from palacelog.locks import file_lock

MIGRATIONS = Path(__file__).with_name("migrations")

_ALEMBIC = threading.Lock()  # It keeps the running migration in a global.


def upgrade(layout: Layout) -> None:
    if not any(private_folder(layout.root).iterdir()):
        layout.root.chmod(0o700)
    with file_lock(layout, "migrate"):
        if not layout.ledger.exists():
            _create(layout)
            return
        with closing(database.connect(layout.ledger)) as connection:
            revision = database.revision_of(connection, layout.ledger)
            if revision == database.REVISIONS[-1]:
                return
            name = f"ledger-format-{revision}-{time.strftime('%Y%m%d-%H%M%S')}.db"
            with closing(sqlite3.connect(private_file(layout.backups / name))) as copy:
                connection.backup(copy)
        migrate(layout.ledger)


def _create(layout: Layout) -> None:
    """Build the ledger under another name, so that a ledger.db without tables means damage."""
    database.refuse_if_lost(layout)
    temporary = layout.state / f"new-ledger-{os.urandom(4).hex()}.db"
    create_empty(temporary)
    temporary.replace(layout.ledger)


def create_empty(path: Path) -> None:
    migrate(private_file(path))
    with closing(database.connect(path)) as connection:
        connection.execute("PRAGMA journal_mode = WAL")


def migrate(path: Path) -> None:
    engine = create_engine("sqlite://", creator=lambda: database.connect(path), poolclass=NullPool)
    try:
        with engine.begin() as connection:
            # One transaction holds every step, so a failed migration changes nothing.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            run_migrations(connection, MIGRATIONS, database.REVISIONS[-1])
    except DBAPIError as error:
        raise LedgerError(f"{path} was left as it was: migration failed: {error.orig}") from error


def run_migrations(connection: Connection, scripts: Path, revision: str) -> None:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(scripts).replace("%", "%%"))
    with _ALEMBIC:
        command.upgrade(config, revision)
