"""Indexes the open asks by their agent and by their next timer, and the people who are away."""

from alembic import op
from sqlalchemy import Column, Double, text

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    # The default is for an older process that still takes an ask, which must expire all the same.
    op.add_column("halo_asks", Column("check_at", Double, server_default="0"))
    op.execute(
        "UPDATE halo_asks SET check_at = NULL"
        " WHERE question_id IN (SELECT id FROM halo_questions WHERE closed_at IS NOT NULL)"
    )
    for name, table, column, condition in (
        ("halo_asks_check", "halo_asks", "check_at", text("check_at IS NOT NULL")),
        ("halo_questions_agent", "halo_questions", "agent", text("closed_at IS NULL")),
        ("halo_people_away", "halo_people", "away_until", text("away_until IS NOT NULL")),
    ):
        op.create_index(name, table, [column], sqlite_where=condition, postgresql_where=condition)
