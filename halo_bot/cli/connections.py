"""`halo connections`"""

import asyncio
import json
from dataclasses import dataclass

from halo_bot.app import App
from halo_bot.cli.assisting import assisted, until
from halo_bot.cli.pair import pair, pair_command, send_test
from halo_bot.cli.report import connection_lines, connections_report
from halo_bot.cli.terminal import confirm, interactive, note
from halo_bot.core.channel import Setup
from halo_bot.core.chat import Chat, Level
from halo_bot.core.errors import HaloError
from halo_bot.core.ids import ME
from halo_bot.environment import program
from halo_bot.relay import errands, leader, pairing
from halo_bot.settings import NETWORKS, TELEGRAM
from halo_bot.store import chats
from halo_bot.store.database import Tx

FAREWELL_PATIENCE = 8.0


@dataclass(frozen=True)
class Request:
    setup: Setup | None
    pair: bool
    test: bool
    level: Level | None
    disconnect: bool
    as_json: bool


async def connections(app: App, request: Request) -> None:
    setup = request.setup or TELEGRAM
    result = note if request.as_json else print
    if request.pair:
        await pair(app, setup, quiet_stdout=request.as_json)
    if request.level:
        await app.database.run(chats.set_level, (await _chat(app, setup)).id, request.level)
        result(f"The {setup.title} chat's level is now {request.level}.")
    if request.test:
        result(f"Sent a test message to {(await _test(app, setup)).name} on {setup.title}.")
    if request.disconnect:
        result(await _disconnect(app, setup))

    changed = request.pair or request.level or request.disconnect
    if changed:
        note(f"Database: {app.database.name}")
    if request.as_json or not (changed or request.test):
        report = await connections_report(
            app, [request.setup] if request.setup else NETWORKS.values()
        )
        print(
            json.dumps(report, indent=2) if request.as_json else "\n".join(connection_lines(report))
        )
    if request.pair:
        await _offer_to_serve(app, may_ask=not request.as_json)


async def _chat(app: App, setup: Setup) -> Chat:
    chat = await app.database.run(chats.on_network, ME, setup.network)
    if chat is None:
        raise HaloError(f"No {setup.title} chat is paired. Pair one: {pair_command(setup)}")
    return chat


async def _test(app: App, setup: Setup) -> Chat:
    chat = await _chat(app, setup)
    await assisted(app, lambda: send_test(app, setup, chat))
    return chat


async def _disconnect(app: App, setup: Setup) -> str:
    def unpair(tx: Tx) -> Chat | None:
        chats.withdraw_code(tx, setup.network, ME)
        if chat := chats.on_network(tx, ME, setup.network):
            pairing.unpair(tx, chat)
        return chat

    def is_tidy(tx: Tx) -> bool:
        return chat is None or chat.id not in errands.waiting_chats(tx)

    def forget_token(tx: Tx) -> bool:
        in_use = any(other.network == setup.network for other in chats.paired(tx))
        return not in_use and app.vault.forget(tx, setup.network)

    chat = await app.database.run(unpair)
    # The token is still needed to take the buttons off the chat's open questions.
    if chat and setup.network in (await app.connections()).credentials:
        await assisted(app, lambda: until(app, is_tidy, FAREWELL_PATIENCE))
    forgot = await app.database.run(forget_token)
    done = (
        f"Disconnected {chat.name} on {setup.title}."
        if chat
        else f"No {setup.title} chat was paired."
    )
    return done + (" The saved token is forgotten." if forgot else "")


async def _offer_to_serve(app: App, *, may_ask: bool) -> None:
    # A bot that stood by while this process led needs a moment to take over.
    if await app.database.is_led():
        return
    await asyncio.sleep(leader.TRY_EVERY * 1.2)
    if await app.database.is_led():
        return
    note(f"Nothing is relayed until the bot runs: {program()} serve")
    if may_ask and interactive() and confirm("Start it now?"):
        from halo_bot.cli.serve import serve

        await serve(app)
