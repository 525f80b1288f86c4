"""Lets any process receive updates: the bot's webhooks, seen updates, and status requests."""

from alembic import op
from sqlalchemy import Column, Double, ForeignKey, Integer, Text

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.create_table(
        "halo_webhooks",
        Column("url", Text, primary_key=True),
        Column("salt", Text, nullable=False),
    )
    op.create_table(
        "halo_seen_updates",
        Column("network", Text, primary_key=True),
        Column("id", Text, primary_key=True),
        Column("at", Double, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_index("halo_seen_updates_at", "halo_seen_updates", ["at"])
    op.create_table(
        "halo_status_requests",
        Column("id", Integer, primary_key=True),
        Column("chat_id", Integer, ForeignKey("halo_chats.id"), nullable=False),
        Column("command", Text, nullable=False),
        sqlite_autoincrement=True,
    )
