"""Runs the hub's migrations on the connection that palacelog passes in."""

from alembic import context

from palacelog.replication.postgres import VERSION_TABLE, metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    version_table=VERSION_TABLE,
)
with context.begin_transaction():
    context.run_migrations()
