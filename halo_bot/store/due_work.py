"""Sums up the sends and edits that are due in each chat."""

from sqlalchemy import func, select

from halo_bot.core.ids import ChatId
from halo_bot.store.database import Tx
from halo_bot.store.tables import copies, outbox

# Starts with the most urgent `Priority`. The rest only serves to show that the work has changed.
DueWork = tuple[int, ...]

_SUMS = (
    select(
        copies.c.chat_id,
        func.min(copies.c.due),
        func.count(),
        func.sum(copies.c.question_id + copies.c.revision),
    )
    .where(copies.c.due.is_not(None))
    .group_by(copies.c.chat_id),
    select(outbox.c.chat_id, func.min(outbox.c.due), func.count(), func.max(outbox.c.id)).group_by(
        outbox.c.chat_id
    ),
)


def by_chat(tx: Tx) -> dict[ChatId, DueWork]:
    found: dict[ChatId, DueWork] = {}
    for query in _SUMS:
        for chat_id, priority, *sums in tx.sql.execute(query):
            earlier = found.get(chat_id, (priority,))
            found[chat_id] = (min(priority, earlier[0]), *earlier[1:], *sums)
    return found
