"""Chats, the people they are paired to, and those people's mutes."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Row, bindparam, insert, select, update

from halo_bot.core.channel import Sender
from halo_bot.core.chat import Chat, Level
from halo_bot.core.ids import Account, ChatId, Network, Person
from halo_bot.store import prepared
from halo_bot.store.database import Tx
from halo_bot.store.signals import ChatDue
from halo_bot.store.tables import chats, copies, outbox, people

_BY_ID = select(chats).where(chats.c.id == bindparam("id"))
_HAS_OUTBOX = select(outbox.c.id).where(outbox.c.chat_id == chats.c.id).exists()
_FOR_SENDER = _BY_ID.add_columns(people.c.muted_until, _HAS_OUTBOX.label("has_outbox")).outerjoin(
    people
)
_HAS_DUE_COPY = (
    select(copies.c.due).where(copies.c.chat_id == chats.c.id, copies.c.due.is_not(None)).exists()
)
_HAS_WORK = select(_HAS_OUTBOX | _HAS_DUE_COPY).where(chats.c.id == bindparam("id"))
_BY_SENDER = select(chats).where(
    chats.c.network == bindparam("network"),
    chats.c.address == bindparam("address"),
    chats.c.account == bindparam("account"),
)
_OF_PERSON = select(chats).where(chats.c.person == bindparam("person")).order_by(chats.c.id)
_MUTED_UNTIL = select(people.c.muted_until).where(people.c.name == bindparam("person"))


def from_row(row: Row[Any]) -> Chat:
    return Chat(
        row.id,
        row.network,
        row.address,
        row.account,
        row.name,
        row.person,
        Level(row.level),
        row.paired_at,
        row.room,
        row.topic,
        row.problem,
    )


def get(tx: Tx, chat_id: ChatId) -> Chat:
    return from_row(tx.sql.execute(_BY_ID, {"id": chat_id}).one())


def for_sender(tx: Tx, chat_id: ChatId) -> tuple[Chat, float | None, bool]:
    """Returns the chat, the end of its person's mute, and whether its outbox holds anything."""
    row = prepared.one(tx, _FOR_SENDER, {"id": chat_id})
    return from_row(row), _unless_past(tx, row.muted_until), bool(row.has_outbox)


def has_work(tx: Tx, chat_id: ChatId) -> bool:
    """Returns whether the chat has anything to send or to edit, now or later."""
    return bool(prepared.one(tx, _HAS_WORK, {"id": chat_id})[0])


def of_sender(tx: Tx, sender: Sender) -> Chat | None:
    row = prepared.first(tx, _BY_SENDER, vars(sender))
    return from_row(row) if row else None


def of_account(tx: Tx, network: Network, account: Account) -> Chat | None:
    """Returns the account's private chat, if that is paired.

    An account has another address under another bot's token, so only one of its chats may be.
    """
    same = chats.c.network == network, chats.c.account == account, chats.c.person.is_not(None)
    row = tx.sql.execute(select(chats).where(*same)).first()
    return from_row(row) if row else None


def owner_of(tx: Tx, sender: Sender) -> Person | None:
    """Returns the person to whom this account is paired, in any of its chats."""
    chat = of_account(tx, sender.network, sender.account)
    return chat.person if chat else None


def of_person(tx: Tx, person: Person) -> list[Chat]:
    return [from_row(row) for row in prepared.rows(tx, _OF_PERSON, {"person": person})]


def on_network(tx: Tx, person: Person, network: Network) -> Chat | None:
    return next((chat for chat in of_person(tx, person) if chat.network == network), None)


def paired(tx: Tx) -> list[Chat]:
    rows = tx.sql.execute(select(chats).where(chats.c.person.is_not(None)).order_by(chats.c.id))
    return [from_row(row) for row in rows]


def paired_outside(tx: Tx, networks: Collection[Network]) -> list[Chat]:
    """Returns the paired chats on every network but these."""
    others = chats.c.person.is_not(None), chats.c.network.not_in(list(networks))
    return [from_row(row) for row in tx.sql.execute(select(chats).where(*others))]


def paired_people(tx: Tx, network: Network | None = None) -> set[Person]:
    """Returns those who have a paired chat on this network, or with None on any."""
    there = () if network is None else (chats.c.network == network,)
    return set(tx.sql.scalars(select(chats.c.person).where(chats.c.person.is_not(None), *there)))


def add(tx: Tx, sender: Sender) -> Chat:
    """Inserts a chat that is not paired yet."""
    new = insert(chats).values(**vars(sender), level=Level.MILESTONES, wrong_guesses=0)
    return from_row(tx.sql.execute(new.returning(chats)).one())


def _update(tx: Tx, chat_id: ChatId, **values: object) -> None:
    tx.sql.execute(update(chats).where(chats.c.id == chat_id).values(values))


def pair(tx: Tx, chat_id: ChatId, person: Person, name: str, level: Level) -> None:
    _update(tx, chat_id, person=person, name=name, level=level, paired_at=tx.now, wrong_guesses=0)


def unpair(tx: Tx, chat_id: ChatId) -> None:
    _update(tx, chat_id, person=None, paired_at=None)


def set_level(tx: Tx, chat_id: ChatId, level: Level) -> None:
    _update(tx, chat_id, level=level)


def wrong_guesses(tx: Tx, chat_id: ChatId) -> int:
    count: int = tx.sql.execute(_BY_ID, {"id": chat_id}).one().wrong_guesses
    return count


def count_wrong_guess(tx: Tx, chat_id: ChatId) -> None:
    _update(tx, chat_id, wrong_guesses=chats.c.wrong_guesses + 1)


def reset_wrong_guesses(tx: Tx, network: Network) -> None:
    tx.sql.execute(update(chats).where(chats.c.network == network).values(wrong_guesses=0))


def muted_until(tx: Tx, person: Person) -> float | None:
    """Returns the end of this person's mute, or None if they are not muted now."""
    return _unless_past(tx, tx.sql.scalar(_MUTED_UNTIL, {"person": person}))


def _unless_past(tx: Tx, until: float | None) -> float | None:
    return until if until is not None and until > tx.now else None


def set_mute(tx: Tx, person: Person, until: float | None) -> None:
    tx.sql.execute(update(people).where(people.c.name == person).values(muted_until=until))
    for chat in of_person(tx, person):
        tx.emit(ChatDue(chat.id))
