"""`halo rooms`"""

import json
import sys

from halo_bot.app import App
from halo_bot.cli.commands.connections_report import timestamp
from halo_bot.cli.commands.delivery_check import DELIVERY_TIMEOUT
from halo_bot.cli.commands.names import clean_room_name, is_off
from halo_bot.cli.commands.pair import PROBLEM_CHECK_INTERVAL, pair_command, wait_for_code
from halo_bot.cli.commands.temporary_leader import (
    has_started,
    poll_until,
    wait_for_buttons_removed,
    with_temporary_leader,
)
from halo_bot.core.channel import NetworkSpec, PairingInstructions
from halo_bot.core.chat import Chat, code_hash
from halo_bot.core.errors import HaloError
from halo_bot.core.ids import Network
from halo_bot.core.json_types import Json
from halo_bot.core.user_input import strip_quotes
from halo_bot.environment import program
from halo_bot.ledger.changes import as_command
from halo_bot.services.pairing import new_code
from halo_bot.services.rooms import unpair
from halo_bot.settings import NETWORKS
from halo_bot.store import chats, health, keys, outbox, room_codes, rooms
from halo_bot.store.database import Tx
from halo_bot.terminal.console import print_stderr, warn
from halo_bot.terminal.qr import qr_text


async def add(app: App, typed: str, typed_network: str | None) -> None:
    """Shows a one-time code, and waits until a paired person has sent it in a shared chat."""
    name = clean_room_name(typed)
    if is_off(name):
        raise HaloError(f"No room can be called {name}, since `--room {name}` means no room.")
    spec = _network(app, typed_network, await app.database.run(chats.paired))
    code = new_code()
    instructions, hashed = await _instructions(app, spec, code), code_hash(code)
    if old := await app.database.run(rooms.find, name):
        warn(f"The room {name} is {_place(old)} now. This code moves it.")
    await app.database.run(room_codes.issue, hashed, spec.network, name)

    def paired(tx: Tx) -> Chat | None:
        issued = room_codes.find(tx, hashed, spec.network)
        if issued is None:
            raise HaloError("This code was withdrawn, or a newer one has replaced it.")
        return None if issued.used_by is None else rooms.find(tx, name)

    async def show_and_wait() -> None:
        await poll_until(app, lambda tx: has_started(tx, spec.title), PROBLEM_CHECK_INTERVAL)
        if instructions.link and "utf" in sys.stdout.encoding.lower():
            print(qr_text(instructions.link))
        print(*instructions.steps, sep="\n")
        print_stderr("It works once, for 10 minutes, and only from a paired person. Waiting…")
        again = f"{program()} rooms add {name} {spec.network}"
        room = await wait_for_code(app, spec, paired, again)
        print(f"Added the room {name}, which is {_place(room)}.")
        await _wait_for_welcome(app, name)

    try:
        await with_temporary_leader(app, show_and_wait)
    except BaseException:
        await app.database.run(room_codes.withdraw, name, hashed)
        raise
    print_stderr(f"Post a key's approvals there: {program()} keys set KEY --room {name}")


def _network(app: App, typed: str | None, paired: list[Chat]) -> NetworkSpec:
    """Returns the network that was named, or else the only one where somebody is paired."""
    known, in_use = app.settings.networks, {chat.network for chat in paired}
    choices = " or ".join(known)
    if typed is None and len(in_use) > 1:
        raise HaloError(f"People are paired on several networks. Add {choices} after the name.")
    network = next(iter(in_use or known)) if typed is None else Network(strip_quotes(typed).lower())
    if network not in known:
        raise HaloError(f"{typed!a} is not a network. Write {choices}.")
    spec = known[network]
    if spec.network not in in_use:
        raise HaloError(
            f"Only a paired person can add a room, and nobody is paired on {spec.title}. "
            f"Pair first: {pair_command(spec)}"
        )
    return spec


async def _instructions(app: App, spec: NetworkSpec, code: str) -> PairingInstructions:
    credentials = (await app.connections()).credentials.get(spec.network)
    if credentials is None:
        names = app.settings.networks[spec.network].variables
        raise HaloError(f"There is no {spec.title} token here. Set {names}, as the bot has it.")
    async with app.channel(spec, credentials) as channel:
        await channel.check()
        return await channel.room_pairing_instructions(code)


async def _wait_for_welcome(app: App, name: str) -> None:
    """Raises unless the bot's first message reaches the room, which stays added either way."""

    def settled(tx: Tx) -> Chat | None:
        room = rooms.find(tx, name)
        return room if room and (room.problem or not outbox.first(tx, room.id)) else None

    room = await poll_until(app, settled, DELIVERY_TIMEOUT)
    if room is None or room.problem:
        cause = room.problem if room else f"See why: {program()} status"
        raise HaloError(f"The bot has not been able to post there yet. {cause}")


async def remove(app: App, typed: str) -> None:
    name = clean_room_name(typed)

    def unpair_room(tx: Tx) -> tuple[Chat, list[str]]:
        room = rooms.find(tx, name)
        if room is None:
            raise HaloError(f"No room is named {name}. See them all: {program()} rooms list")
        room_codes.withdraw(tx, name)
        unpair(tx, room)
        return room, _keys_of(tx, name)

    room, its_keys = await app.database.run(as_command("rooms remove", unpair_room))
    print(f"Removed the room {name}.")
    print_stderr(f"Database: {app.database.name}")
    warn(
        *(
            f"The key {key} posts in {name}, so its approvals are refused until you add that "
            f"room again or change the key: {program()} keys set {key} --room NAME"
            for key in its_keys
        )
    )
    await wait_for_buttons_removed(app, [room])


async def show(app: App, *, as_json: bool) -> None:
    every = await app.database.run(_describe_rooms, await app.database.is_led())
    if as_json:
        print(json.dumps(every, indent=2))
    elif every:
        print(*map(_line, every), sep="\n")
    else:
        print_stderr(f"There are no rooms. Add one: {program()} rooms add NAME")


def _describe_rooms(tx: Tx, bot_is_running: bool) -> list[Json]:
    blocked = health.blocked_chats(tx) if bot_is_running else {}
    return [
        {
            "name": room.room,
            "network": room.network,
            "title": room.name,
            "address": room.address,
            "paired_at": timestamp(room.paired_at),
            "keys": _keys_of(tx, room.room),
            "problem": room.problem or blocked.get(room.id),
        }
        for room in rooms.every(tx)
    ]


def _keys_of(tx: Tx, room: str | None) -> list[str]:
    return [key.name for key in keys.valid(tx) if key.room == room]


def _line(room: Json) -> str:
    facts = [f"{room['title'] or room['address']} on {NETWORKS[room['network']].title}"]
    if room["keys"]:
        facts.append(f"keys: {', '.join(room['keys'])}")
    if room["problem"]:
        facts.append(f"problem: {room['problem']}")
    return f"{room['name']}\t{'; '.join(facts)}"


def _place(room: Chat) -> str:
    return f"{room.name or room.address} on {NETWORKS[room.network].title}"
