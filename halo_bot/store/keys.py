"""Agents' keys. Only their hashes are stored."""

import json
import math
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from sqlalchemy import bindparam, insert, select, update

from halo_bot.core.digest import hash_of
from halo_bot.core.errors import HaloError
from halo_bot.core.ids import Person
from halo_bot.core.policy import KeyBinding
from halo_bot.store import prepared
from halo_bot.store.database import Tx
from halo_bot.store.signals import DatabaseChanged
from halo_bot.store.tables import keys

SHAPE = re.compile(r"halo_[0-9a-f]{48}")
# Each machine that serves has a key of this name for its own agents.
LOCAL = "local"
_VALID = keys.c.revoked_at.is_(None)
_KEYS = select(keys).where(_VALID)
_IN_GRACE = keys.c.old_secret_until > bindparam("now")
_BY_HASH = _KEYS.where(
    (keys.c.hash == bindparam("hash")) | ((keys.c.old_hash == bindparam("hash")) & _IN_GRACE)
)
_SECRETS = select(keys.c.hash, keys.c.old_hash, keys.c.old_secret_until).where(
    keys.c.id == bindparam("id")
)
_BY_ID = _KEYS.where(keys.c.id == bindparam("id"))


@dataclass(frozen=True)
class Key:
    id: int
    name: str
    allow_rules: bool
    created_at: float
    approvers: tuple[Person, ...] | None = None  # None unless it is bound
    quorum: int = 1
    room: str | None = None
    link_prefix: str | None = None
    callback_prefix: str | None = None
    rotated_at: float | None = None
    old_secret_until: float | None = None  # when the secret from before the rotation ends
    # Of the secret that the key was found by, which may be the old one. Otherwise, of the newest.
    secret_hash: str = field(default="", repr=False)

    @property
    def binding(self) -> KeyBinding:
        return KeyBinding(self.approvers, self.quorum, self.room, self.link_prefix)


def _key(row: Any) -> Key:
    approvers = None if row.approvers is None else tuple(json.loads(row.approvers))
    return Key(
        row.id,
        row.name,
        bool(row.allow_rules),
        row.created_at,
        approvers,
        row.quorum,
        room=row.room,
        link_prefix=row.link_prefix,
        callback_prefix=row.callback_prefix,
        rotated_at=row.rotated_at,
        old_secret_until=row.old_secret_until,
        secret_hash=row.hash,
    )


def create(
    tx: Tx,
    name: str,
    *,
    allow_rules: bool = False,
    to: Sequence[Person] = (),
    quorum: int = 1,
    room: str | None = None,
    link_prefix: str | None = None,
) -> str:
    """Makes a key and returns its secret, which cannot be read again later."""
    if name == LOCAL or named(tx, name):
        raise HaloError(
            f"The name {name} is taken. Choose another, or change that key with "
            "`halo keys rotate` or `halo keys set`."
        )
    approvers = json.dumps(list(to)) if to else None
    return _add(
        tx,
        name=name,
        allow_rules=allow_rules,
        approvers=approvers,
        quorum=quorum,
        room=room,
        link_prefix=link_prefix,
    )


def create_local(tx: Tx) -> str:
    return _add(tx, name=LOCAL, allow_rules=True)


def _add(tx: Tx, **values: object) -> str:
    secret = _new_secret()
    tx.sql.execute(insert(keys).values(hash=hash_of(secret), created_at=tx.now, **values))
    return secret


def _new_secret() -> str:
    return f"halo_{secrets.token_hex(24)}"


def rotate(tx: Tx, key_id: int, grace: float = 0) -> str:
    """Returns the key's new secret. The one it replaces lasts `grace` seconds, and no older one."""
    secret = _new_secret()
    _update(
        tx,
        key_id,
        hash=hash_of(secret),
        rotated_at=tx.now,
        old_hash=keys.c.hash if grace else None,
        old_secret_until=tx.now + grace if grace else None,
    )
    return secret


def find(tx: Tx, secret: str) -> Key | None:
    return find_by_hash(tx, hash_of(secret))


def find_by_hash(tx: Tx, secret_hash: str) -> Key | None:
    row = prepared.first(tx, _BY_HASH, {"hash": secret_hash, "now": tx.now})
    return replace(_key(row), secret_hash=secret_hash) if row else None


def seconds_left(tx: Tx, key: Key) -> float:
    """Returns how long until a rotation ends the secret that this key was found by.

    It ignores a revocation, so that whoever waits still learns that their ask was canceled.
    """
    row = prepared.one(tx, _SECRETS, {"id": key.id})
    if key.secret_hash == row.hash:
        return math.inf
    return max(0.0, row.old_secret_until - tx.now) if key.secret_hash == row.old_hash else 0.0


def named(tx: Tx, name: str) -> Key | None:
    row = tx.sql.execute(_KEYS.where(keys.c.name == name)).first()
    return _key(row) if row else None


def last_revoked(tx: Tx, name: str) -> Key | None:
    """Returns the newest revoked key that had this name."""
    query = select(keys).where(keys.c.name == name, ~_VALID).order_by(keys.c.id.desc())
    row = tx.sql.execute(query).first()
    return _key(row) if row else None


def get(tx: Tx, key_id: int) -> Key | None:
    """Returns the key, or None once it is revoked."""
    row = tx.sql.execute(_BY_ID, {"id": key_id}).first()
    return _key(row) if row else None


def hashes(tx: Tx) -> set[str]:
    """Returns the hashes of all the secrets that work now."""
    current, old = select(keys.c.hash), select(keys.c.old_hash).where(_IN_GRACE)
    return set(tx.sql.scalars(current.where(_VALID).union(old.where(_VALID)), {"now": tx.now}))


def valid(tx: Tx) -> list[Key]:
    return [_key(row) for row in tx.sql.execute(_KEYS.order_by(keys.c.name))]


def mark_revoked(tx: Tx, name: str) -> list[int]:
    """Revokes the keys of this name, and returns their ids."""
    revoked = update(keys).where(keys.c.name == name, _VALID).values(revoked_at=tx.now)
    return list(tx.sql.scalars(revoked.returning(keys.c.id)))


def set_binding(tx: Tx, key_id: int, binding: KeyBinding) -> None:
    _update(
        tx,
        key_id,
        approvers=None if binding.approvers is None else json.dumps(binding.approvers),
        quorum=binding.quorum,
        room=binding.room,
        link_prefix=binding.link_prefix,
    )


def shift_times(tx: Tx, seconds: float) -> None:
    """Moves the end of every old secret, after the clock was set back."""
    tx.sql.execute(update(keys).values(old_secret_until=keys.c.old_secret_until + seconds))


def _update(tx: Tx, key_id: int, **values: object) -> None:
    tx.sql.execute(update(keys).where(keys.c.id == key_id).values(values))
    tx.emit(DatabaseChanged())
