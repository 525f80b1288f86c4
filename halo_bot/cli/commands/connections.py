"""`halo connections`"""

import asyncio
import json
from dataclasses import dataclass

from halo_bot.app import App
from halo_bot.cli.commands.connections_report import connection_lines, connections_report
from halo_bot.cli.commands.delivery_check import send_test_message
from halo_bot.cli.commands.names import person_named
from halo_bot.cli.commands.pair import pair, pair_command
from halo_bot.cli.commands.temporary_leader import (
    missing_network,
    network_problem,
    wait_for_buttons_removed,
)
from halo_bot.core.channel import NetworkSpec
from halo_bot.core.chat import Chat, Level
from halo_bot.core.errors import HaloError
from halo_bot.core.ids import Person
from halo_bot.environment import program
from halo_bot.ledger.changes import as_command
from halo_bot.runtime import leader
from halo_bot.services import pairing
from halo_bot.services.invitations import withdraw_invitations
from halo_bot.settings import NETWORKS, TELEGRAM
from halo_bot.store import chats, invitations, pairing_codes, rooms
from halo_bot.store.database import Tx
from halo_bot.terminal.console import confirm, interactive, print_stderr, warn


@dataclass(frozen=True)
class ConnectionsOptions:
    spec: NetworkSpec | None
    pair: bool
    test: bool
    level: Level | None
    disconnect: bool
    as_json: bool
    person: str


async def connections(app: App, options: ConnectionsOptions) -> None:
    spec = options.spec or TELEGRAM
    person = (await app.database.run(person_named, options.person)).name
    result = print_stderr if options.as_json else print
    if options.pair:
        await pair(app, spec, person, quiet_stdout=options.as_json)
    if options.level:
        await app.database.run(chats.set_level, (await _chat(app, spec, person)).id, options.level)
        result(f"The {spec.title} chat's level is now {options.level}.")
    if options.test:
        result(f"Sent a test message to {(await _test(app, spec, person)).name} on {spec.title}.")
    if options.disconnect:
        result(await _disconnect(app, spec, person))

    changed = options.pair or options.level or options.disconnect
    if changed:
        print_stderr(f"Database: {app.database.name}")
    if options.as_json or not (changed or options.test):
        report = await connections_report(
            app, [options.spec] if options.spec else NETWORKS.values(), person
        )
        print(
            json.dumps(report, indent=2) if options.as_json else "\n".join(connection_lines(report))
        )
    if options.pair:
        await _offer_to_serve(app, may_ask=not options.as_json)


async def _chat(app: App, spec: NetworkSpec, person: Person) -> Chat:
    chat = await app.database.run(chats.on_network, person, spec.network)
    if chat is None:
        raise HaloError(f"No {spec.title} chat is paired. Pair one: {pair_command(spec, person)}")
    return chat


async def _test(app: App, spec: NetworkSpec, person: Person) -> Chat:
    chat = await _chat(app, spec, person)
    running = await app.database.is_led()
    if not (running or spec.network in (await app.connections()).credentials):
        names = app.settings.networks[spec.network].variables
        raise HaloError(f"A chat is paired, but there is no token. Set {names}.")
    if running and (problem := await app.database.run(missing_network, spec.title)):
        raise HaloError(problem)
    await send_test_message(app, spec, chat)
    if running and (problem := await app.database.run(network_problem, spec.title)):
        warn(f"The running bot reports: {problem}")
    return chat


async def _disconnect(app: App, spec: NetworkSpec, person: Person) -> str:
    def unpair(tx: Tx) -> Chat | None:
        pairing_codes.withdraw(tx, spec.network, person)
        withdraw_invitations(tx, person, spec.network)
        if chat := chats.on_network(tx, person, spec.network):
            pairing.unpair(tx, chat)
        return chat

    def forget_token(tx: Tx) -> bool:
        in_use = spec.network in {other.network for other in (*chats.paired(tx), *rooms.every(tx))}
        return not (in_use or invitations.pending(tx, spec.network)) and app.secret_store.forget(
            tx, spec.network
        )

    chat = await app.database.run(as_command("connections --disconnect", unpair))
    # The token is still needed to take the buttons off the chat's open questions.
    await wait_for_buttons_removed(app, [chat] if chat else [])
    forgot = await app.database.run(forget_token)
    done = (
        f"Disconnected {chat.name} on {spec.title}."
        if chat
        else f"No {spec.title} chat was paired."
    )
    return done + (" The saved token is forgotten." if forgot else "")


async def _offer_to_serve(app: App, *, may_ask: bool) -> None:
    # A bot that stood by while this process led needs a moment to take over.
    if await app.database.is_led():
        return
    await asyncio.sleep(leader.RETRY_INTERVAL * 1.2)
    if await app.database.is_led():
        return
    print_stderr(f"Nothing is relayed until the bot runs: {program()} serve")
    if may_ask and interactive() and confirm("Start it now?"):
        from halo_bot.cli.commands.serve import serve

        await serve(app)
