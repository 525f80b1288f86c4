"""Deletes old rows."""

from sqlalchemy import delete, select

from halo_bot.core.ids import INBOX
from halo_bot.store import callbacks, seen_updates
from halo_bot.store.database import Tx
from halo_bot.store.outbox import Priority
from halo_bot.store.tables import (
    codes,
    grant_lists,
    grants,
    news,
    outbox,
    questions,
    room_codes,
    runs,
)

# Keeps a transaction short enough that no press waits noticeably behind it.
PRUNE_BATCH = 500


def prune(tx: Tx, before: float) -> bool:
    """Deletes old news, runs, codes and grants, and a batch each of the seen updates, the
    callbacks and the source questions from before then.

    Returns True if more is left to delete.
    """
    tx.sql.execute(delete(news).where(news.c.at < before))
    tx.sql.execute(
        delete(outbox).where(outbox.c.due == int(Priority.NEWS), outbox.c.created_at < before)
    )
    tx.sql.execute(delete(runs).where(runs.c.updated_at < before))
    tx.sql.execute(delete(codes).where(codes.c.expires_at < before))
    tx.sql.execute(delete(room_codes).where(room_codes.c.expires_at < before))
    tx.sql.execute(delete(grants).where(grants.c.expires_at < before))
    tx.sql.execute(delete(grant_lists).where(grant_lists.c.created_at < before))
    old = (
        select(questions.c.id)
        .where(questions.c.closed_at < before, questions.c.origin != INBOX)
        .limit(PRUNE_BATCH)
    )
    deleted = tx.sql.execute(delete(questions).where(questions.c.id.in_(old))).rowcount
    more = [table.prune(tx, before, PRUNE_BATCH) for table in (callbacks, seen_updates)]
    return any(more) or deleted == PRUNE_BATCH
