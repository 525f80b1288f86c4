"""The people whom the bot serves."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Row, bindparam, delete, insert, select, update

from halo_bot.core.chat import Chat
from halo_bot.core.ids import Person
from halo_bot.store import aliases, ask_checks, chats, prepared
from halo_bot.store.database import Tx
from halo_bot.store.signals import DatabaseChanged
from halo_bot.store.tables import aliases as alias_rows
from halo_bot.store.tables import chats as chat_rows
from halo_bot.store.tables import codes, follows, grants, people, runs


@dataclass(frozen=True)
class Timers:
    """When a person is reminded and their backup is called, in seconds from being asked."""

    remind_after: float | None = None
    backup: Person | None = None
    backup_after: float | None = None


@dataclass(frozen=True)
class PersonRecord:
    name: Person
    timers: Timers
    chats: list[Chat]
    away_until: float | None = None  # None unless they are away now
    muted_until: float | None = None  # None unless they are muted now


_PRESENT = people.c.removed_at.is_(None)
_TIMERS = people.c.remind_after, people.c.backup, people.c.backup_after
_ENDS = people.c.away_until, people.c.muted_until
_EVERYONE = (
    select(people.c.name.label("person_name"), *_TIMERS, *_ENDS, chat_rows)
    .select_from(people.outerjoin(chat_rows))
    .where(_PRESENT)
    .order_by(people.c.name, chat_rows.c.id)
)
_BY_NAME = _EVERYONE.where(people.c.name == bindparam("name"))
_AWAY = select(people.c.name, people.c.away_until).where(people.c.away_until > bindparam("now"))


def _records(rows: Iterable[Row[Any]], now: float) -> dict[Person, PersonRecord]:
    found: dict[Person, PersonRecord] = {}
    for row in rows:
        ends = (end if end and end > now else None for end in (row.away_until, row.muted_until))
        record = found.setdefault(
            row.person_name, PersonRecord(row.person_name, Timers(*row[1:4]), [], *ends)
        )
        if row.id is not None:
            record.chats.append(chats.from_row(row))
    return found


def find(tx: Tx, name: Person) -> PersonRecord | None:
    return _records(prepared.rows(tx, _BY_NAME, {"name": name}), tx.now).get(name)


def find_by_login(tx: Tx, login: str) -> PersonRecord | None:
    """Returns the person who has this name or alias."""
    return find(tx, aliases.owner(tx, login) or Person(login))


def everyone(tx: Tx) -> dict[Person, PersonRecord]:
    return _records(tx.sql.execute(_EVERYONE), tx.now)


def named(tx: Tx, names: Iterable[Person]) -> dict[Person, PersonRecord]:
    return _records(tx.sql.execute(_EVERYONE.where(people.c.name.in_(list(names)))), tx.now)


def away(tx: Tx) -> dict[Person, float]:
    """Maps each person who is away now to the end of their absence."""
    return {row.name: row.away_until for row in prepared.rows(tx, _AWAY, {"now": tx.now})}


def add(tx: Tx, name: Person) -> None:
    """Adds a person. One who takes a removed person's name inherits nothing from them."""
    if not tx.sql.execute(
        update(people).where(people.c.name == name).values(removed_at=None)
    ).rowcount:
        tx.sql.execute(insert(people).values(name=name))
    tx.emit(DatabaseChanged())


def set_timers(tx: Tx, name: Person, timers: Timers) -> None:
    tx.sql.execute(update(people).where(people.c.name == name).values(vars(timers)))
    ask_checks.check_again(tx, name)
    tx.emit(DatabaseChanged())


def set_away(tx: Tx, name: Person, until: float | None) -> None:
    tx.sql.execute(update(people).where(people.c.name == name).values(away_until=until))
    ask_checks.check_again(tx, name)
    tx.emit(DatabaseChanged())


def remove(tx: Tx, name: Person) -> list[Person]:
    """Marks the person as removed, and returns those who thereby lost their backup."""
    for table in (alias_rows, codes, follows, grants, runs):
        tx.sql.execute(delete(table).where(table.c.person == name))
    set_timers(tx, name, Timers())
    gone = update(people).where(people.c.name == name)
    tx.sql.execute(gone.values(removed_at=tx.now, muted_until=None, away_until=None))
    backed = update(people).where(people.c.backup == name).values(backup=None, backup_after=None)
    return list(tx.sql.scalars(backed.returning(people.c.name)))
