"""`halo serve`"""

import asyncio
import logging
import os
import socket
import threading
from collections.abc import Coroutine
from contextlib import AsyncExitStack, ExitStack, suppress
from typing import Any

from halo_bot import __version__, logs
from halo_bot.app import App
from halo_bot.cli.commands.bot_conflict import bot_conflict_warnings
from halo_bot.cli.commands.pair import pair, pair_command
from halo_bot.cli.commands.runner import stop_signal
from halo_bot.client.discovery import read_local
from halo_bot.core.channel import ChannelError, NetworkSpec
from halo_bot.core.chat import Chat
from halo_bot.core.errors import HaloError
from halo_bot.core.ids import ME
from halo_bot.credentials import Connections
from halo_bot.environment import program
from halo_bot.runtime.backoff import backoff
from halo_bot.runtime.memory import keep_memory_flat, use_one_heap
from halo_bot.runtime.tasks import race
from halo_bot.settings import NETWORKS, SLACK, TELEGRAM
from halo_bot.store import chats, people
from halo_bot.store.database import DatabaseError
from halo_bot.terminal import exit_codes
from halo_bot.terminal.console import interactive, print_stderr
from halo_bot.web.local_discovery import publish_endpoint

log = logging.getLogger(__name__)
# A slow network must not keep the bot from starting, nor a hung database from stopping.
CHECK_TIMEOUT = 5.0
STOP_TIMEOUT = 8.0


async def serve(
    app: App, host: str = "127.0.0.1", port: int | None = None, *, http: bool = True
) -> None:
    use_one_heap()
    _ = app.policy  # a broken file stops the start here, before anything listens or pairs
    with ExitStack() as stack:
        listener = None
        if http:
            from halo_bot.web import api, server

            try:
                listener = server.bind(host, app.settings.port if port is None else port)
            except HaloError:
                if running := read_local(app.settings.home):
                    print_stderr(f"This bot is already running, at {running.url}.")
                raise
            stack.enter_context(listener)
        if interactive():
            await app.prepare()
            everyone = await app.database.run(people.everyone)
            if list(everyone) == [ME] and not everyone[ME].chats:
                await _pair_first_chat(app)

        logs.start_logging(app.settings.log_level)
        work: list[Coroutine[Any, Any, None]] = [_until_stopped(stop_signal()), _run(app, listener)]
        log.info("halo-bot %s, with the database %s", __version__, app.database.name)
        if listener:
            log.info("Listening on http://%s:%s", host, listener.getsockname()[1])
            work.append(api.serve_api(app, listener))
        try:
            await race(*work)
        except HaloError as error:
            log.error("%s", error)
            raise SystemExit(exit_codes.ERROR) from None
    log.info("Stopped")


async def _pair_first_chat(app: App) -> None:
    spec = _first_network(app, await app.connections())
    if spec is SLACK and app.settings.networks[SLACK.network].webhook_url:
        return  # Slack posts the code to the webhook, so the bot must be serving by then
    print_stderr("No chat is paired yet, so first pair one.")
    await pair(app, spec)


async def _until_stopped(stop: asyncio.Event) -> None:
    """Returns at a stop signal, and makes sure that the process exits within `STOP_TIMEOUT`."""
    await stop.wait()
    # Leaving at any moment is safe: it is only a crash.
    deadline = threading.Timer(STOP_TIMEOUT, os._exit, [0])
    deadline.daemon = True
    deadline.start()


async def _run(app: App, listener: socket.socket | None) -> None:
    connections, paired = await _once_the_database_is_up(app)
    async with AsyncExitStack() as stack:
        if listener and not app.settings.on_heroku:  # where no agent shares the disk
            await stack.enter_async_context(publish_endpoint(app, listener))
        await _check(app, connections, paired)
        await race(app.run(http=listener is not None), keep_memory_flat())


async def _check(app: App, connections: Connections, paired: list[Chat]) -> None:
    """Logs what is missing or in conflict at the start."""
    if not paired:
        command = pair_command(_first_network(app, connections))
        log.warning("No chat is paired. Pair one: %s", command)
    for network in {chat.network for chat in paired} - set(connections.credentials):
        log.warning("A %s chat is paired, but has no token here", NETWORKS[network].title)
    if not connections.logins:
        log.info("No Lagrange is followed. To add one: %s init --server URL", program())
    for login in connections.logins.values():
        log.info("Following %s", login.server)

    if credentials := connections.credentials.get(TELEGRAM.network):
        with suppress(ChannelError, TimeoutError):
            async with (
                asyncio.timeout(CHECK_TIMEOUT),
                app.channel(TELEGRAM, credentials) as channel,
            ):
                for warning in await bot_conflict_warnings(channel, connections.logins.values()):
                    log.warning("%s", warning)


async def _once_the_database_is_up(app: App) -> tuple[Connections, list[Chat]]:
    """Waits until the database can be opened, and returns the connections and the paired chats.

    Exiting would be worse: an outage can last for hours, and hosts restart a process that keeps
    exiting ever more slowly.
    """
    failures = 0
    while True:
        try:
            await app.prepare(serving=True)
            with suppress(HaloError):  # `run` tries again, but asks can arrive before it starts
                await app.record_policy()
            return await app.connections(), await app.database.run(chats.paired)
        except DatabaseError as error:
            if not error.transient:
                raise
            failures += 1
            if failures % 30 == 1:
                log.warning("Waiting for the database. %s", error)
            await asyncio.sleep(backoff(failures, limit=2))


def _first_network(app: App, connections: Connections) -> NetworkSpec:
    """Returns the network that has a token, or else the one that the settings point to."""
    default = SLACK if app.settings.networks[SLACK.network].webhook_url else TELEGRAM
    return NETWORKS[next(iter(connections.credentials), default.network)]
