"""Which news a person has had, and how far each of their sources has been followed."""

import hashlib
import json
from dataclasses import dataclass

from sqlalchemy import insert, select, update

from halo_bot.core.card import Card
from halo_bot.core.chat import Level
from halo_bot.core.ids import Origin, Person
from halo_bot.store import chats, outbox
from halo_bot.store.database import Tx
from halo_bot.store.outbox import Due
from halo_bot.store.tables import follows, news


@dataclass(frozen=True)
class Follow:
    since: float
    cursor: str = ""
    caught_up: bool = False  # what was old at `since` has been passed over


def follow(tx: Tx, person: Person, origin: Origin) -> Follow:
    """Starts following, the first time."""
    query = select(follows).where(follows.c.person == person, follows.c.origin == origin)
    if row := tx.sql.execute(query).first():
        return Follow(row.since, row.cursor, row.caught_up)
    new = Follow(tx.now)
    tx.sql.execute(insert(follows).values(person=person, origin=origin, **vars(new)))
    return new


def save_cursor(tx: Tx, person: Person, origin: Origin, cursor: str) -> None:
    theirs = update(follows).where(follows.c.person == person, follows.c.origin == origin)
    tx.sql.execute(theirs.where(follows.c.cursor != cursor).values(cursor=cursor))


def catch_up(tx: Tx, person: Person, origin: Origin) -> None:
    theirs = update(follows).where(follows.c.person == person, follows.c.origin == origin)
    tx.sql.execute(theirs.values(caught_up=True))


def tell_once(tx: Tx, person: Person, what: tuple[str, ...], card: Card | None) -> None:
    """Queues the card unless `what` was told before. With no card, it only counts as told."""
    key = hashlib.sha256(json.dumps(what).encode()).hexdigest()
    if tx.sql.execute(select(news).where(news.c.person == person, news.c.key == key)).first():
        return
    tx.sql.execute(insert(news).values(person=person, key=key, at=tx.now))
    for chat in chats.of_person(tx, person):
        if card and chat.level is Level.MILESTONES:
            outbox.add(tx, chat.id, card, Due.NEWS)
