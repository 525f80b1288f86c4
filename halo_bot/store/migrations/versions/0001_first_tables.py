"""People and their chats, questions and their copies, and news."""

from alembic import op
from sqlalchemy import Boolean, Column, Double, ForeignKey, Integer, Text, UniqueConstraint, text

revision = "0001"
down_revision = None


def upgrade() -> None:
    _people_and_chats()
    _questions()
    _news_and_health()


def _people_and_chats() -> None:
    people = op.create_table(
        "halo_people",
        Column("name", Text, primary_key=True),
        Column("muted_until", Double),
    )
    op.bulk_insert(people, [{"name": "me"}])
    op.create_table(
        "halo_secrets",
        Column("name", Text, primary_key=True),
        Column("sealed", Text, nullable=False),
    )
    op.create_table(
        "halo_keys",
        Column("id", Integer, primary_key=True),
        Column("name", Text, nullable=False),
        Column("hash", Text, nullable=False),
        Column("created_at", Double, nullable=False),
        Column("revoked_at", Double),
        UniqueConstraint("hash", name="halo_keys_hash"),
    )
    op.create_table(
        "halo_chats",
        Column("id", Integer, primary_key=True),
        Column("network", Text, nullable=False),
        Column("address", Text, nullable=False),
        Column("account", Text, nullable=False),
        Column("name", Text, nullable=False),
        Column("person", Text, ForeignKey("halo_people.name")),
        Column("level", Text, nullable=False),
        Column("paired_at", Double),
        Column("wrong_guesses", Integer, nullable=False),
        UniqueConstraint("network", "address", name="halo_chats_address"),
    )
    op.create_index("halo_chats_person", "halo_chats", ["person", "network"], unique=True)
    op.create_table(
        "halo_codes",
        Column("hash", Text, primary_key=True),
        Column("network", Text, nullable=False),
        Column("person", Text, ForeignKey("halo_people.name"), nullable=False),
        Column("expires_at", Double, nullable=False),
        Column("used_by", Integer, ForeignKey("halo_chats.id")),
    )


def _questions() -> None:
    op.create_table(
        "halo_questions",
        Column("id", Integer, primary_key=True),
        Column("origin", Text, nullable=False),
        Column("subject", Text, nullable=False),
        Column("version", Text, nullable=False),
        Column("state", Text, nullable=False),
        Column("quorum", Integer, nullable=False),
        Column("opened_at", Double, nullable=False),
        Column("closed_at", Double),
        Column("progress", Text, nullable=False),
        Column("detail", Text, nullable=False),
        Column("content", Text, nullable=False),
        sqlite_autoincrement=True,
    )
    live = text("closed_at IS NULL")
    op.create_index(
        "halo_questions_live",
        "halo_questions",
        ["origin", "subject"],
        unique=True,
        sqlite_where=live,
        postgresql_where=live,
    )
    closed = text("closed_at IS NOT NULL")
    op.create_index(
        "halo_questions_closed",
        "halo_questions",
        ["closed_at"],
        sqlite_where=closed,
        postgresql_where=closed,
    )
    op.create_table(
        "halo_recipients",
        Column("question_id", Integer, _question(), primary_key=True),
        Column("person", Text, ForeignKey("halo_people.name"), primary_key=True),
        Column("known_as", Text, nullable=False),
        Column("stands_in_for", Text, nullable=False),
        Column("reminders", Integer, nullable=False),
    )
    op.create_table(
        "halo_copies",
        Column("token", Text, primary_key=True),
        Column("question_id", Integer, _question(), nullable=False),
        Column("chat_id", Integer, ForeignKey("halo_chats.id"), nullable=False),
        Column("person", Text, ForeignKey("halo_people.name"), nullable=False),
        Column("occasion", Text, nullable=False),
        Column("phase", Text, nullable=False),
        Column("pages_sent", Integer, nullable=False),
        Column("message", Text),
        Column("draft", Text, nullable=False),
        Column("presses", Text, nullable=False),
        Column("due", Integer),
        Column("revision", Integer, nullable=False),
    )
    op.create_index("halo_copies_question", "halo_copies", ["question_id"])
    due = text("due IS NOT NULL")
    op.create_index(
        "halo_copies_due",
        "halo_copies",
        ["chat_id", "due", "question_id"],
        sqlite_where=due,
        postgresql_where=due,
    )


def _question() -> ForeignKey:
    return ForeignKey("halo_questions.id", ondelete="CASCADE")


def _news_and_health() -> None:
    op.create_table(
        "halo_outbox",
        Column("id", Integer, primary_key=True),
        Column("chat_id", Integer, ForeignKey("halo_chats.id"), nullable=False),
        Column("due", Integer, nullable=False),
        Column("pages_sent", Integer, nullable=False),
        Column("created_at", Double, nullable=False),
        Column("card", Text, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("halo_outbox_due", "halo_outbox", ["chat_id", "due", "id"])
    op.create_table(
        "halo_follows",
        Column("person", Text, ForeignKey("halo_people.name"), primary_key=True),
        Column("origin", Text, primary_key=True),
        Column("since", Double, nullable=False),
        Column("cursor", Text, nullable=False),
        Column("caught_up", Boolean, nullable=False),
        Column("failing_since", Double),
        Column("failure_told", Boolean, nullable=False),
    )
    op.create_table(
        "halo_news",
        Column("person", Text, ForeignKey("halo_people.name"), primary_key=True),
        Column("key", Text, primary_key=True),
        Column("at", Double, nullable=False),
    )
    op.create_table(
        "halo_health",
        Column("part", Text, primary_key=True),
        Column("problem", Text, nullable=False),
        Column("since", Double, nullable=False),
    )
