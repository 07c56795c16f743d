"""Events, their payloads, each origin's head, and the key table."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_REFUSALS = {
    "events_never_change": "BEFORE UPDATE ON events",
    "events_never_go": "BEFORE DELETE ON events",
    # INSERT OR REPLACE deletes a row without firing delete triggers.
    "events_are_never_replaced": """BEFORE INSERT ON events WHEN
        EXISTS (SELECT 1 FROM events WHERE number = NEW.number) OR
        EXISTS (SELECT 1 FROM events WHERE origin = NEW.origin AND sequence = NEW.sequence)""",
    "payloads_never_go": "BEFORE DELETE ON payloads",
    "payloads_are_never_replaced": """BEFORE INSERT ON payloads WHEN
        EXISTS (SELECT 1 FROM payloads WHERE number = NEW.number)""",
    "payloads_are_only_erased_or_delivered": """BEFORE UPDATE ON payloads WHEN NOT (
        NEW.number = OLD.number AND (
            NEW.state = 'purged' OR (OLD.state = 'withheld' AND NEW.state = 'present')))""",
}


def upgrade() -> None:
    op.create_table(
        "events",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("type", sa.Text, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("sequence", sa.Integer, nullable=False),
        sa.Column("clock", sa.Integer, nullable=False),
        sa.Column("happened_at", sa.Text, nullable=False),
        sa.Column("recorded_at", sa.Text, nullable=False),
        sa.Column("operation", sa.Text, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("closes", sa.Integer, nullable=False),
        sa.Column("payload_hash", sa.LargeBinary, nullable=False),
        sa.Column("previous_hash", sa.LargeBinary, nullable=False),
        sa.Column("hash", sa.LargeBinary, nullable=False),
        sa.UniqueConstraint("origin", "sequence", name="events_by_origin"),
    )
    op.create_index("events_by_operation", "events", ["operation"])
    op.create_table(
        "payloads",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("salt", sa.LargeBinary),
        sa.Column("body", sa.Text),
        sa.CheckConstraint(
            "(state = 'present' AND salt IS NOT NULL AND body IS NOT NULL) OR "
            "(state IN ('purged', 'withheld') AND salt IS NULL AND body IS NULL)"
        ),
    )
    op.create_table(
        "heads",
        sa.Column("origin", sa.Text, primary_key=True),
        sa.Column("sequence", sa.Integer, nullable=False),
        sa.Column("clock", sa.Integer, nullable=False),
        sa.Column("hash", sa.LargeBinary, nullable=False),
        sa.Column("seat", sa.Text),
    )
    op.create_table(
        "keys",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("fingerprint", sa.LargeBinary, nullable=False),
        sqlite_with_rowid=False,
    )
    for name, when in _REFUSALS.items():
        op.execute(
            f"CREATE TRIGGER {name} {when} "
            "BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END"
        )
