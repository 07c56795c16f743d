"""Runs migrations on the connection that palacelog passes in, or on alembic.ini's database."""

from alembic import context
from sqlalchemy import Connection, create_engine

from palacelog.ledger.schema import metadata


def _run(connection: Connection) -> None:
    context.configure(connection=connection, target_metadata=metadata, render_as_batch=True)
    with context.begin_transaction():
        context.run_migrations()


if given := context.config.attributes.get("connection"):
    _run(given)
else:
    with create_engine(context.config.get_main_option("sqlalchemy.url", "")).begin() as opened:
        _run(opened)
