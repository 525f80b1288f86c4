"""Fills a bot's database with many people and open asks, without a call to any network."""

from sqlalchemy import update

from halo_bot.core.channel import Sender
from halo_bot.core.chat import Level
from halo_bot.core.durations import DAY, HOUR
from halo_bot.inbox.asks import open_ask
from halo_bot.schemas.asks import AskRequest
from halo_bot.store import chats, keys, people, tables
from halo_bot.store.copies import DeliveryState
from halo_bot.store.people import Timers

ASKS_PER_KEY = 100
# None of these falls due within an hour.
_TERMS = (
    {"expires_in": DAY},
    {"lease": HOUR},
    {"expires_in": 2 * HOUR, "lease": HOUR},
    {},
)


async def add_people(world, count, prefix="p"):
    """Adds paired people and returns their names. Every other one has a reminder and a backup."""
    [first] = await world.db(chats.of_person, "me")
    names = [f"{prefix}{number}" for number in range(count)]

    def add(tx, numbers):
        for number in numbers:
            name = names[number]
            account = str(world.network.phone_of(name).user_id)
            address = first.address.replace(first.account, account)
            chat = chats.add(tx, Sender(first.network, account, address, ""))
            people.add(tx, name)
            chats.pair(tx, chat.id, name, name.title(), Level.QUESTIONS)
            if number % 2:
                people.set_timers(tx, name, Timers(2 * HOUR, names[number - 1], 4 * HOUR))

    for start in range(0, count, 100):
        await world.db(add, range(count)[start : start + 100])
    return names


async def add_asks(world, names, count):
    """Opens asks to these people in turn, and stores their cards as delivered."""
    config = world.app.inbox().config

    def add(tx, numbers):
        key = keys.find(tx, keys.create(tx, f"agent-of-{names[0]}-{numbers[0]}"))
        for number in numbers:
            to, terms = [names[number % len(names)]], _TERMS[number // 2 % len(_TERMS)]
            open_ask(tx, config, key, AskRequest(text=f"Deploy {number}?", to=to, **terms))
        copies = tables.copies
        shown = {"phase": DeliveryState.SHOWN, "message": "1", "due": None}
        tx.sql.execute(update(copies).where(copies.c.due.is_not(None)).values(shown))

    await world.delivered()
    for start in range(0, count, ASKS_PER_KEY):
        await world.db(add, range(count)[start : start + ASKS_PER_KEY])
