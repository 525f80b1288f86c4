"""Teams: reminders, backups, invitations, bound keys, and who allowed an operation."""

from alembic import op
from sqlalchemy import Column, Double, ForeignKey, Integer, Text, text

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    for table, column in (
        ("halo_people", Column("remind_after", Double)),
        ("halo_people", Column("backup", Text)),
        ("halo_people", Column("backup_after", Double)),
        ("halo_people", Column("removed_at", Double)),
        ("halo_keys", Column("approvers", Text)),
        ("halo_keys", Column("quorum", Integer, nullable=False, server_default="1")),
        ("halo_recipients", Column("since", Double, nullable=False, server_default="0")),
        ("halo_recipients", Column("backup", Text, nullable=False, server_default="")),
        ("halo_outbox", Column("token", Text, nullable=False, server_default="")),
        ("halo_outbox", Column("message", Text)),
    ):
        op.add_column(table, column)
    op.execute(
        "UPDATE halo_recipients SET since = "
        "(SELECT opened_at FROM halo_questions WHERE id = question_id)"
    )
    op.create_table(
        "halo_invitations",
        Column("token", Text, primary_key=True),
        Column("chat_id", Integer, ForeignKey("halo_chats.id"), nullable=False),
        Column("person", Text, ForeignKey("halo_people.name"), nullable=False),
        Column("name", Text, nullable=False),
        Column("expires_at", Double, nullable=False),
        Column("message", Text),
    )

    # SQLite cannot change a primary key, so this table is made anew.
    granted = op.get_bind().execute(text("SELECT session_id, operation FROM halo_grants")).all()
    op.drop_table("halo_grants")
    grants = op.create_table(
        "halo_grants",
        Column("session_id", Text, ForeignKey("halo_sessions.id"), primary_key=True),
        Column("operation", Text, primary_key=True),
        Column("person", Text, primary_key=True),
    )
    op.bulk_insert(grants, [{**row._asdict(), "person": "me"} for row in granted])
