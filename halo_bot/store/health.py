"""The health of the leader's components, saved for other processes to read."""

from sqlalchemy import delete, insert, select

from halo_bot.core.health import Component, HealthState, HealthStatus
from halo_bot.core.ids import ChatId
from halo_bot.store import prepared
from halo_bot.store.database import Tx
from halo_bot.store.signals import BlockedChatsChanged
from halo_bot.store.tables import health

_BLOCKED = select(health.c.blocked_chat, health.c.problem).where(health.c.blocked_chat.is_not(None))


def load(tx: Tx) -> dict[Component, HealthStatus]:
    return {
        row.part: HealthStatus(
            HealthState(row.state), row.problem, row.since, row.person, row.blocked_chat
        )
        for row in tx.sql.execute(select(health).order_by(health.c.part))
    }


def blocked_chats(tx: Tx) -> dict[ChatId, str]:
    """Returns the chats that nothing can reach now, each with the reason."""
    return {row.blocked_chat: row.problem for row in prepared.rows(tx, _BLOCKED, {})}


def save(tx: Tx, statuses: dict[Component, HealthStatus]) -> None:
    """Replaces everything that was saved before."""
    blocked_before = blocked_chats(tx)
    tx.sql.execute(delete(health))
    if statuses:
        tx.sql.execute(insert(health), [{"part": c, **vars(s)} for c, s in statuses.items()])
    if blocked_chats(tx) != blocked_before:
        tx.emit(BlockedChatsChanged())
