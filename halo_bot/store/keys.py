"""Keys for the bot's HTTP routes. Only their hashes are stored."""

import hashlib
import secrets
from dataclasses import dataclass

from sqlalchemy import bindparam, insert, select, update

from halo_bot.core.errors import HaloError
from halo_bot.store.database import Tx
from halo_bot.store.tables import keys

PREFIX = "halo_"
_VALID = keys.c.revoked_at.is_(None)
_KEYS = select(keys.c.id, keys.c.name, keys.c.created_at).where(_VALID)
_BY_HASH = _KEYS.where(keys.c.hash == bindparam("hash"))


@dataclass(frozen=True)
class Key:
    id: int
    name: str
    created_at: float


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def create(tx: Tx, name: str) -> str:
    """Returns the key itself, which cannot be had again."""
    if tx.sql.execute(_KEYS.where(keys.c.name == name)).first():
        raise HaloError(f"A key named {name} exists already. Revoke it, or choose another name.")
    secret = PREFIX + secrets.token_hex(24)
    tx.sql.execute(insert(keys).values(name=name, hash=_hash(secret), created_at=tx.now))
    return secret


def find(tx: Tx, secret: str) -> Key | None:
    row = tx.sql.execute(_BY_HASH, {"hash": _hash(secret)}).first()
    return Key(*row) if row else None


def valid(tx: Tx) -> list[Key]:
    return [Key(*row) for row in tx.sql.execute(_KEYS.order_by(keys.c.name))]


def revoke(tx: Tx, name: str) -> bool:
    named = update(keys).where(keys.c.name == name, _VALID)
    return tx.sql.execute(named.values(revoked_at=tx.now)).rowcount > 0
