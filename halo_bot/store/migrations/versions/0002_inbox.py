"""The built-in inbox: sessions, asks, and the runs that agents report."""

from alembic import op
from sqlalchemy import Boolean, Column, Double, ForeignKey, Integer, Text, UniqueConstraint, false

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column(
        "halo_keys", Column("allow_rules", Boolean, nullable=False, server_default=false())
    )
    op.add_column("halo_outbox", Column("key_id", Integer))
    op.create_table(
        "halo_sessions",
        Column("id", Text, primary_key=True),
        Column("key_id", Integer, ForeignKey("halo_keys.id"), nullable=False),
        Column("label", Text, nullable=False),
        Column("rules", Text, nullable=False),
        Column("created_at", Double, nullable=False),
    )
    op.create_table(
        "halo_grants",
        Column("session_id", Text, ForeignKey("halo_sessions.id"), primary_key=True),
        Column("operation", Text, primary_key=True),
    )
    op.create_table(
        "halo_asks",
        Column("id", Text, primary_key=True),
        Column("question_id", Integer, ForeignKey("halo_questions.id"), nullable=False),
        Column("key_id", Integer, ForeignKey("halo_keys.id"), nullable=False),
        Column("idempotency", Text),
        Column("digest", Text, nullable=False),
        Column("session_id", Text, ForeignKey("halo_sessions.id")),
        Column("expires_at", Double),
        Column("lease", Double),
        Column("read_at", Double, nullable=False),
        UniqueConstraint("question_id", name="halo_asks_question"),
        UniqueConstraint("key_id", "idempotency", name="halo_asks_idempotency"),
    )
    op.create_table(
        "halo_runs",
        Column("person", Text, ForeignKey("halo_people.name"), primary_key=True),
        Column("id", Text, primary_key=True),
        Column("updated_at", Double, nullable=False),
        Column("run", Text, nullable=False),
    )
