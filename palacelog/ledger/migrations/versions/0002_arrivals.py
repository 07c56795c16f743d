"""When events arrived from a remote, and an index of the payloads that were withheld."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "arrivals",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("after", sa.Integer, nullable=False),
        sa.Column("through", sa.Integer, nullable=False),
        sa.Column("arrived_at", sa.Text, nullable=False),
        sa.Column("delivered", sa.Integer, nullable=False),
    )
    op.create_index("arrivals_by_end", "arrivals", ["through"])
    op.create_index("deliveries", "arrivals", ["id"], sqlite_where=sa.text("delivered > 0"))
    op.create_index("withheld", "payloads", ["number"], sqlite_where=sa.text("state = 'withheld'"))
