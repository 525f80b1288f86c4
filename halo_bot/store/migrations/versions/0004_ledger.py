"""The ledger."""

from alembic import op
from sqlalchemy import Column, Integer, Text, text

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    for name in ("agent", "session", "act_id", "outcome_id"):
        op.add_column("halo_questions", Column(name, Text, nullable=False, server_default=""))
    # Questions that are open now enter the ledger when they end.
    op.execute(
        """UPDATE halo_questions SET agent = coalesce((
            SELECT name FROM halo_keys JOIN halo_asks ON halo_keys.id = key_id
            WHERE question_id = halo_questions.id
        ), 'lagrange:?') WHERE closed_at IS NULL"""
    )
    op.create_table(
        "halo_events",
        Column("number", Integer, primary_key=True, autoincrement=False),
        Column("id", Text, nullable=False),
        Column("agent", Text, nullable=False),
        Column("session", Text, nullable=False),
        Column("at", Text, nullable=False),
        Column("idempotency", Text),
        Column("hash", Text, nullable=False),
        Column("body", Text, nullable=False),
    )
    op.create_index("halo_events_id", "halo_events", ["id"], unique=True)
    op.create_index("halo_events_agent", "halo_events", ["agent", "number"])
    keyed = text("idempotency IS NOT NULL")
    op.create_index(
        "halo_events_idempotency",
        "halo_events",
        ["agent", "idempotency"],
        unique=True,
        sqlite_where=keyed,
        postgresql_where=keyed,
    )
    count = op.create_table(
        "halo_event_count",
        Column("id", Integer, primary_key=True, autoincrement=False),
        Column("written", Integer, nullable=False),
    )
    op.bulk_insert(count, [{"id": 1, "written": 0}])
