"""Headers that never change, payloads that can be erased, and each origin's head."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "palacelog_heads",
        sa.Column("origin", sa.Text, primary_key=True),
        sa.Column("sequence", sa.BigInteger, nullable=False),
        sa.Column("hash", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "palacelog_events",
        sa.Column("type", sa.Text, nullable=False),
        sa.Column("version", sa.BigInteger, nullable=False),
        sa.Column("origin", sa.Text, primary_key=True),
        sa.Column("sequence", sa.BigInteger, primary_key=True),
        sa.Column("clock", sa.BigInteger, nullable=False),
        sa.Column("happened_at", sa.Text, nullable=False),
        sa.Column("recorded_at", sa.Text, nullable=False),
        sa.Column("operation", sa.Text, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("closes", sa.BigInteger, nullable=False),
        sa.Column("payload_hash", sa.LargeBinary, nullable=False),
        sa.Column("previous_hash", sa.LargeBinary, nullable=False),
        sa.Column("hash", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "palacelog_payloads",
        sa.Column("origin", sa.Text, primary_key=True),
        sa.Column("sequence", sa.BigInteger, primary_key=True),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("salt", sa.LargeBinary),
        sa.Column("body", sa.LargeBinary),
    )
    op.create_index(
        "palacelog_withheld",
        "palacelog_payloads",
        ["origin", "sequence"],
        postgresql_where=sa.text("state = 'withheld'"),
    )
    # The planner's statistics would keep samples of text that is purged later.
    op.execute("ALTER TABLE palacelog_payloads ALTER body SET STATISTICS 0")
    op.execute(
        "CREATE OR REPLACE FUNCTION palacelog_refuse() RETURNS trigger LANGUAGE plpgsql AS "
        "$$ BEGIN RAISE EXCEPTION 'the ledger is append-only'; END $$"
    )
    op.execute(
        "CREATE TRIGGER palacelog_events_never_change BEFORE UPDATE OR DELETE OR TRUNCATE "
        "ON palacelog_events EXECUTE FUNCTION palacelog_refuse()"
    )
