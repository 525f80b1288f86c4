"""The people and rooms that the inbox's asks go to. Lagrange's questions are for Ada alone."""

from halo_bot.core.channel import Sender
from halo_bot.core.ids import ME
from halo_bot.store import chats, people
from halo_bot.store.people import Timers
from tests.support.rooms import add_room

BOB, CY, DEE, STRANGER = "bob", "cy", "dee", "a stranger"
REMIND_AFTER, BACKUP_AFTER = 0.8, 1.2

NETWORKS = {ME: ("Telegram", "Slack"), BOB: ("Telegram",), CY: ("Slack",), DEE: ("Telegram",)}
REMINDED = (ME, BOB, DEE)
# Cy stands in for two, and has a backup who must not be called when Cy is only a backup.
BACKUPS = {BOB: CY, DEE: CY, CY: DEE}
ADA = {"Telegram": "Ada (@ada_l)", "Slack": "Ada (@ada)"}
# A room's name stands where a person's would: among the phones, and as the `person` of a copy.
ROOMS = {"Telegram": "deploys", "Slack": "releases"}


def guest_name(network, number):
    """A guest is put only one ask, so that their mute or their removal touches no other."""
    return f"{network.lower()}-{number}"


def networks_of(person):
    return NETWORKS.get(person) or (person.partition("-")[0].title(),)


def phones_on(network, guests):
    """By person. The stranger has one too, so that a card which is wrongly sent there is seen."""
    others = [name for name in (BOB, CY, DEE, *guests) if network.title in networks_of(name)]
    phones = {ME: network.ada, STRANGER: network.eve} | {n: network.phone_of(n) for n in others}
    for phone in phones.values():
        network.group(phone)  # everyone is a member of the room
    return phones | {ROOMS[network.title]: network.group(network.ada)}


def display_name(person, network):
    return ADA[network] if person == ME else person


async def gather(world, phones, guests):
    """Pairs everyone and the rooms, with the phones by network and person."""
    for name in NETWORKS:
        if name != ME:
            await world.db(people.add, name)
        for network in world.networks:
            if network.title in networks_of(name):
                await world.pair(network, phones[network.title][name], name)
    for name in NETWORKS:
        remind_after, backup = REMIND_AFTER if name in REMINDED else None, BACKUPS.get(name)
        timers = Timers(remind_after, backup, BACKUP_AFTER if backup else None)
        await world.db(people.set_timers, name, timers)
    for network in world.networks:
        own = [name for name in guests if network.title in networks_of(name)]
        await world.db(_pair_guests, network, {name: phones[network.title][name] for name in own})
        await add_room(world, ROOMS[network.title], network=network)


def chat_id(phone):
    return str(phone.chat_id) if hasattr(phone, "chat_id") else phone.channel_id


def _pair_guests(tx, network, phones):
    """Straight in the database, after Ada's pattern, since a soak has over a thousand of them."""
    ada = chats.on_network(tx, ME, network.name)
    for name, phone in phones.items():
        account = ada.account.replace(str(network.ada.user_id), str(phone.user_id))
        address = ada.address.replace(chat_id(network.ada), chat_id(phone))
        people.add(tx, name)
        chat = chats.add(tx, Sender(ada.network, account, address, name))
        chats.pair(tx, chat.id, name, name, chat.level)
        if network.title == "Telegram":
            phone._chat.known = True  # as if they had written to the bot
