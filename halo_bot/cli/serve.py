"""`halo serve`"""

import asyncio
import logging
from collections.abc import Coroutine
from contextlib import ExitStack, suppress
from typing import Any

from halo_bot import __version__, logs
from halo_bot.app import App, rival_bot_warnings
from halo_bot.cli.pair import pair, pair_command
from halo_bot.cli.running import stop_signal
from halo_bot.cli.terminal import interactive, note, program
from halo_bot.core.channel import ChannelError, Setup
from halo_bot.relay.supervisor import race
from halo_bot.settings import NETWORKS, TELEGRAM
from halo_bot.store import chats

log = logging.getLogger(__name__)
# A slow network must not keep the bot from starting.
CHECK_PATIENCE = 5.0


async def serve(
    app: App, host: str = "127.0.0.1", port: int | None = None, *, http: bool = True
) -> None:
    with ExitStack() as stack:
        work: list[Coroutine[Any, Any, object]] = []
        listener = None
        if http:
            from halo_bot import web

            listener = stack.enter_context(
                web.bind(host, app.settings.port if port is None else port)
            )
        if interactive() and not await app.database.run(chats.paired):
            note("No chat is paired yet, so first pair one.")
            await pair(app, await _first_network(app))

        logs.start_logging(app.settings.log_level)
        stop = stop_signal()
        log.info("halo-bot %s, with the database %s", __version__, app.database.name)
        if listener:
            log.info("Listening on http://%s:%s", host, listener.getsockname()[1])
            work.append(web.serve_http(web.build_api(), listener))
        await race(stop.wait(), _run(app), *work)
    log.info("Stopped")


async def _first_network(app: App) -> Setup:
    connected = (await app.connections()).credentials
    return NETWORKS[next(iter(connected))] if connected else TELEGRAM


async def _run(app: App) -> None:
    connections = await app.connections()
    paired = await app.database.run(chats.paired)
    if not paired:
        log.warning("No chat is paired. Pair one: %s", pair_command(await _first_network(app)))
    for network in {chat.network for chat in paired} - set(connections.credentials):
        log.warning("A %s chat is paired, but has no token here", NETWORKS[network].title)
    if not connections.logins:
        log.warning("No Lagrange is connected. Add one: %s init --server URL", program())
    for login in connections.logins.values():
        log.info("Following %s", login.server)

    if credentials := connections.credentials.get(TELEGRAM.network):
        with suppress(ChannelError, TimeoutError):
            async with (
                asyncio.timeout(CHECK_PATIENCE),
                app.channel(TELEGRAM, credentials) as channel,
            ):
                for warning in await rival_bot_warnings(channel, connections.logins.values()):
                    log.warning("%s", warning)
    await app.run()
