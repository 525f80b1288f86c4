"""The webhook addresses that this bot has given to a network, and the salt of their secret."""

import secrets

from sqlalchemy import insert, select

from halo_bot.store.database import Tx
from halo_bot.store.tables import webhooks


def salt_of(tx: Tx, url: str) -> str | None:
    """Returns the salt of an address, or None if this bot never used that address."""
    salt: str | None = tx.sql.scalar(select(webhooks.c.salt).where(webhooks.c.url == url))
    return salt


def claim(tx: Tx, url: str) -> str:
    """Records an address as this bot's own, and returns its salt, which never changes.

    Every address gets the same salt, so that processes agree on it while the address is changed.
    """
    if (salt := salt_of(tx, url)) is None:
        salt = tx.sql.scalar(select(webhooks.c.salt).limit(1)) or secrets.token_hex(32)
        tx.sql.execute(insert(webhooks).values(url=url, salt=salt))
    return salt
