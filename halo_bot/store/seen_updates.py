"""The ids of the updates that the networks have delivered, so that none is applied twice."""

from sqlalchemy import delete, select, text, tuple_

from halo_bot.core.ids import Network
from halo_bot.store.database import Tx
from halo_bot.store.tables import seen_updates

# SQLAlchemy has no form of this that is common to both databases, though the SQL is.
_ADD = text(
    f"INSERT INTO {seen_updates.name} (network, id, at) VALUES (:network, :id, :at)"
    " ON CONFLICT DO NOTHING RETURNING 1"
)


def add(tx: Tx, network: Network, update_id: str) -> bool:
    """Records an update, and returns whether it is new."""
    values = {"network": network, "id": update_id, "at": tx.now}
    return tx.sql.execute(_ADD, values).first() is not None


def prune(tx: Tx, before: float, limit: int) -> bool:
    """Deletes up to `limit` updates seen before then. Returns True if more may be left."""
    key = seen_updates.c.network, seen_updates.c.id
    old = select(*key).where(seen_updates.c.at < before).limit(limit)
    return tx.sql.execute(delete(seen_updates).where(tuple_(*key).in_(old))).rowcount == limit
