"""A2A tasks, and the messages that agents sent to them."""

from alembic import op
from sqlalchemy import Column, ForeignKey, Integer, Text, UniqueConstraint

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "halo_a2a_tasks",
        Column("id", Text, primary_key=True),
        Column("key_id", Integer, ForeignKey("halo_keys.id"), nullable=False),
        Column("person", Text, nullable=False),
        Column("context_id", Text, nullable=False),
        Column("ask_id", Text, ForeignKey("halo_asks.id"), nullable=False),
    )
    op.create_index("halo_a2a_tasks_owner", "halo_a2a_tasks", ["key_id", "person"])
    op.create_table(
        "halo_a2a_messages",
        Column("id", Integer, primary_key=True),
        Column("task_id", Text, ForeignKey("halo_a2a_tasks.id"), nullable=False),
        Column("key_id", Integer, ForeignKey("halo_keys.id"), nullable=False),
        Column("message_id", Text, nullable=False),
        Column("digest", Text, nullable=False),
        Column("message", Text, nullable=False),
        UniqueConstraint("key_id", "message_id", name="halo_a2a_messages_once"),
        sqlite_autoincrement=True,
    )
    op.create_index("halo_a2a_messages_task", "halo_a2a_messages", ["task_id", "id"])
