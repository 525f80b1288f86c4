"""Agents' sessions: their rules, and the operations that a person has allowed for them."""

import secrets
from collections.abc import Collection

from sqlalchemy import insert, select

from halo_bot.core.ids import Person
from halo_bot.core.rules import Rules
from halo_bot.store.codec import Codec
from halo_bot.store.database import Tx
from halo_bot.store.tables import grants, sessions

_RULES = Codec(Rules)


def add(tx: Tx, key_id: int, label: str, rules: Rules) -> str:
    session_id = f"ses_{secrets.token_hex(12)}"
    row = {"id": session_id, "key_id": key_id, "label": label, "rules": _RULES.dump(rules)}
    tx.sql.execute(insert(sessions).values(**row, created_at=tx.now))
    return session_id


def find(tx: Tx, key_id: int, session_id: str) -> tuple[str, Rules] | None:
    """Its label and rules, if it is this key's."""
    query = select(sessions).where(sessions.c.id == session_id, sessions.c.key_id == key_id)
    row = tx.sql.execute(query).first()
    return (row.label, _RULES.load(row.rules)) if row else None


def label_of(tx: Tx, key_id: int, id_or_label: str) -> str:
    """What the ledger calls a conversation: its session's label, if it has one."""
    found = find(tx, key_id, id_or_label)
    return (found and found[0]) or id_or_label


def granted(tx: Tx, session_id: str, by: Collection[Person]) -> set[str]:
    """What one person allowed does not answer a question that is put to another."""
    query = select(grants).where(grants.c.session_id == session_id)
    return {row.operation for row in tx.sql.execute(query) if row.person in by}


def grant(tx: Tx, session_id: str, operation: str, by: Person) -> None:
    if operation not in granted(tx, session_id, [by]):
        tx.sql.execute(insert(grants).values(session_id=session_id, operation=operation, person=by))
