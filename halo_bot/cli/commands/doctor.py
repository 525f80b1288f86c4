"""`halo doctor`: tries each connection for real, and names the fix for each fault."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import replace
from pathlib import Path

from halo_bot.app import App, open_lagrange
from halo_bot.autostart.installation import start_command
from halo_bot.cli.commands.bot_conflict import BotConflictError, bot_conflict_warnings
from halo_bot.cli.commands.delivery_check import send_test_message
from halo_bot.cli.commands.doctor_machine import check_installed, check_path
from halo_bot.cli.commands.doctor_result import FAIL, OK, WARN, CheckResult
from halo_bot.cli.commands.doctor_webhook import check_webhook
from halo_bot.cli.commands.names import person_named
from halo_bot.cli.commands.pair import pair_command
from halo_bot.cli.commands.policy import check_policy
from halo_bot.cli.commands.temporary_leader import (
    network_problem,
    poll_until,
    receiving_problem,
    with_temporary_leader,
)
from halo_bot.core.channel import ChannelError, NetworkSpec
from halo_bot.core.chat import Chat
from halo_bot.core.errors import HaloError
from halo_bot.core.health import (
    POLICY,
    Component,
    HealthState,
    HealthStatus,
    chat_component,
    is_component_of,
)
from halo_bot.core.ids import ME, Person
from halo_bot.core.source import SourceError
from halo_bot.core.text import safe
from halo_bot.credentials import Connections
from halo_bot.environment import person_flag, program
from halo_bot.lagrange.login import Login
from halo_bot.services.signing_key import find_signing_key
from halo_bot.settings import NETWORKS
from halo_bot.store import chats, health, people, write_check
from halo_bot.store.database import Database, DatabaseError

# Another poller shows only when it polls again, which most do within a few seconds.
LISTEN_FOR = 4.0


async def doctor(app: App, typed: str | None = None, env_file: Path | None = None) -> None:
    """Prints the result of each check. With a person named, it leaves out what is only others'."""
    results = [await _check_database(app.database), *check_path()]
    if not app.settings.on_heroku:  # a dyno can have no service, and runs no agent
        results += check_installed(app.settings.home, env_file)
    if results[0].grade == OK:  # the other checks read and write it
        person = None if typed is None else (await app.database.run(person_named, typed)).name
        results += await check_policy(app)
        results += await _check_signing_key(app)
        results += await _check_connections(app, person)
    for result in results:
        print(f"{result.grade:<4}  {result.component}: {safe(result.message)}")
    if failures := sum(result.grade == FAIL for result in results):
        raise HaloError(f"{failures} of these failed. Each names its fix.")


async def _check_database(database: Database) -> CheckResult:
    try:
        await database.check_integrity()  # first, since a write can spread damage
        await write_check.check_by_writing(database)
    except DatabaseError as error:
        return CheckResult(FAIL, "Database", str(error))
    return CheckResult(OK, "Database", database.name)


async def _check_signing_key(app: App) -> list[CheckResult]:
    try:
        key = await app.database.run(find_signing_key, app.secret_store)
    except HaloError as error:
        return [CheckResult(FAIL, "Receipts", str(error))]
    if key and app.settings.database_url and not app.settings.secret:
        risk = "Their key opens only with this machine's secret.key. Set HALO_SECRET."
        return [CheckResult(WARN, "Receipts", risk)]
    return [CheckResult(OK, "Receipts", f"They are signed by the key {key.id}.")] if key else []


async def _check_connections(app: App, person: Person | None) -> list[CheckResult]:
    connections, paired = await app.connections(), await app.database.run(chats.paired)
    specs, others, flag = list(NETWORKS.values()), set(), ""
    if person:
        logins = {name: login for name, login in connections.logins.items() if name == person}
        connections = replace(connections, logins=logins)
        paired = [chat for chat in paired if chat.person == person]
        specs = [spec for spec in specs if any(chat.network == spec.network for chat in paired)]
        others, flag = set(await app.database.run(people.everyone)) - {person}, person_flag(person)

    results = []
    if running := await app.database.is_led():
        results.append(CheckResult(OK, "Bot", "It runs."))
    else:
        start = start_command(app.settings.home)
        results.append(CheckResult(WARN, "Bot", f"It is not running. Start it: {start}"))
    if not connections.logins:
        results.append(
            CheckResult(OK, "Lagrange", f"None. To add one: {program()} init --server URL{flag}")
        )
    if not (connections.credentials and specs):
        results.append(
            CheckResult(FAIL, "Chats", f"None. Pair one: {program()} connections --pair{flag}")
        )

    checks = [_check_lagrange(*theirs) for theirs in connections.logins.items()]
    checks += [_check_network(app, spec, connections, paired, running) for spec in specs]

    async def collect(check: AsyncIterator[CheckResult]) -> list[CheckResult]:
        return [result async for result in check]

    async def check_all() -> list[list[CheckResult]]:
        return await asyncio.gather(*map(collect, checks))

    results += [result for found in await with_temporary_leader(app, check_all) for result in found]
    if running and all(result.grade != FAIL for result in results):
        results += _check_running_bot(await app.database.run(health.load), others)
    return results


async def _check_lagrange(person: Person, login: Login) -> AsyncIterator[CheckResult]:
    fix = f"{program()} init --server {login.server}{person_flag(person)}"
    async with open_lagrange(login) as lagrange:
        try:
            me, waiting = await lagrange.me(), len(await lagrange.list_waiting())
        except SourceError as error:
            yield CheckResult(FAIL, "Lagrange", f"{error} To change the login: {fix}")
            return
        yield CheckResult(OK, "Lagrange", f"{me.user.handle} at {login.server}; {waiting} waiting.")
        if me.key.role == "viewer":
            yield CheckResult(
                FAIL, "Lagrange", f"A viewer's key cannot answer. Use a member's: {fix}"
            )
        try:
            await lagrange.check_events(LISTEN_FOR)
        except SourceError as error:
            yield CheckResult(FAIL, "Lagrange events", str(error))
        else:
            yield CheckResult(OK, "Lagrange events", "The stream flows.")


async def _check_network(
    app: App, spec: NetworkSpec, connections: Connections, all_paired: list[Chat], running: bool
) -> AsyncIterator[CheckResult]:
    title = spec.title
    paired = [chat for chat in all_paired if chat.network == spec.network]
    if spec.network not in connections.credentials:
        if paired:
            names = app.settings.networks[spec.network].variables
            yield CheckResult(FAIL, title, f"A chat is paired, but there is no token. Set {names}.")
        return
    try:
        async with app.channel(spec, connections.credentials[spec.network]) as channel:
            name = await channel.check()
            for warning in await bot_conflict_warnings(channel, connections.logins.values()):
                yield CheckResult(WARN, title, warning)
            for result in await check_webhook(app, channel):
                yield result
    except (ChannelError, BotConflictError) as error:
        yield CheckResult(FAIL, title, str(error))
        return

    problem = await poll_until(app, lambda tx: network_problem(tx, title), LISTEN_FOR)
    problem = problem or await app.database.run(receiving_problem, title)
    ready = f"{name} is ready for presses{'' if running else ', once the bot runs'}."
    yield CheckResult(FAIL if problem else OK, title, problem or ready)
    if not paired:
        yield CheckResult(FAIL, title, f"No chat is paired. Pair one: {pair_command(spec)}")
    for chat in paired:
        component = f"{title} chat" if chat.person == ME else chat_component(title, chat.person)
        try:
            await send_test_message(app, spec, chat)
        except HaloError as error:
            yield CheckResult(FAIL, component, str(error))
        else:
            yield CheckResult(OK, component, f"{chat.name} got a test message.")


def _check_running_bot(
    statuses: dict[Component, HealthStatus], left_out: set[Person]
) -> list[CheckResult]:
    """Reports what fails in the running bot though it works here, which means other settings."""
    fix = "It works from here, so restart the bot with these settings."
    return [
        CheckResult(FAIL, f"The running bot's {component}", f"{status.problem} {fix}")
        for component, status in statuses.items()
        if status.state is HealthState.FAILING
        and component != POLICY  # which has its own check, and a restart would lose the rules
        and not any(is_component_of(component, person) for person in left_out)
    ]
