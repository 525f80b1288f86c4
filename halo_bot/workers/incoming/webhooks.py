"""Passes the networks' webhook requests to their channels, in any process that serves HTTP."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from halo_bot.core.channel import Channel, Role, WebhookReply, WebhookRequest
from halo_bot.core.errors import HaloError, RequestError
from halo_bot.core.ids import Network
from halo_bot.runtime.clock import Clock
from halo_bot.store.database import Database
from halo_bot.workers.incoming.router import IncomingRouter
from halo_bot.workers.runner import worker_context

# A request that woke the process waits this long, in seconds, for the channels to open.
START_TIMEOUT = 10.0


class WebhookDispatcher:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self._routers: dict[Network, IncomingRouter] = {}
        self._open = asyncio.Event()

    async def serve(self, channels: Sequence[Channel]) -> None:
        """Lets `handle` use these channels, until cancelled."""
        async with worker_context(self._database, self._clock) as context:
            self._routers = {c.network: IncomingRouter(context, c, Role.SERVER) for c in channels}
            self._open.set()
            try:
                await asyncio.gather(*map(_warm_up, channels))
                await asyncio.Event().wait()
            finally:
                self._open.clear()

    async def handle(self, network: Network, request: WebhookRequest) -> WebhookReply:
        """Returns the reply once the request's effect is committed, or raises `HaloError`."""
        with suppress(TimeoutError):
            async with asyncio.timeout(START_TIMEOUT):
                await self._open.wait()
        if not self._open.is_set():
            raise HaloError("The bot is starting.")
        if (router := self._routers.get(network)) is None:
            raise RequestError("not_found", "This network is not connected.")
        return await router.channel.handle_webhook(request, router)


async def _warm_up(channel: Channel) -> None:
    """Has the channel look up who the bot is, so that the first press need not wait for that."""
    with suppress(Exception):  # a request looks it up again, and the leader reports a failure
        await channel.check()
