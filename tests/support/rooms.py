"""Pairing a room, and answering from it."""

from halo_bot.core.chat import code_hash
from halo_bot.services.pairing import new_code
from halo_bot.store import room_codes

ROOM_CARD = ["Approve", "Reject"]


async def room_code(world, name="deploys", network=None):
    code = new_code()
    await world.db(room_codes.issue, code_hash(code), (network or world.network).name, name)
    return code


async def add_room(world, name="deploys", title="team", network=None):
    """Pairs the shared chat of this title, and returns Ada's view of it."""
    network = network or world.network
    group = network.group(network.ada, title)
    before = len(group.received)
    network.send_code(group, await room_code(world, name, network))
    await group.until(lambda: any("as the room" in m.text for m in group.received[before:]))
    return group


async def told(view, card, label):
    """Presses a button of a room's card, and returns what the presser alone is told."""
    tap = view.tap(card, label)
    return await view.until(lambda: tap.toast, what=f"a reply to {label}")


async def confirming_step(view, card, phone):
    """Presses Approve on a room's card, and returns the private copy that follows."""
    before = len(phone.received)
    tap = view.tap(card, "Approve")
    await view.until(lambda: tap.toast or tap.link)
    return await phone.until(
        lambda: next((m for m in phone.received[before:] if "Yes, approve" in m.labels), None)
    )
