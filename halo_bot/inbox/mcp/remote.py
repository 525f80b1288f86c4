"""The desk of a bot in another process, for the tools that are served on stdio."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import replace

from halo_bot.client.conversation import LONG_POLL, persist, posting, reading
from halo_bot.client.drivers import AsyncDriver
from halo_bot.core.errors import HaloError
from halo_bot.inbox.models import Ask, AskRequest, NewsRequest

_RETRY_AFTER = 0.5


class RemoteDesk:
    """`context` goes on every card, so that the person knows which terminal asks."""

    owner = None  # a process on stdio has one key

    def __init__(self, driver: AsyncDriver, context: Mapping[str, str]) -> None:
        self._driver = driver
        self._context = dict(context)

    async def ask(self, request: AskRequest, idempotency_key: str) -> Ask:
        body = request.model_dump(mode="json") | {"context": self._context}
        call = replace(posting("/v1/asks", body), idempotency_key=idempotency_key)
        return Ask.model_validate(await self._driver.run(persist(call)))

    async def read(self, ask_id: str, wait: float) -> Ask:
        """Outlasts an outage of the bot, up to the end of the wait."""
        deadline = time.monotonic() + wait
        while True:
            left = max(0.0, deadline - time.monotonic())
            try:
                # Tried once: a repeat must wait for what is left by then, and no longer.
                steps = persist(reading(ask_id, round(min(left, LONG_POLL), 3)), patience=0)
                ask = Ask.model_validate(await self._driver.run(steps))
            except HaloError as error:
                if not error.retryable or time.monotonic() + _RETRY_AFTER >= deadline:
                    raise
                await asyncio.sleep(_RETRY_AFTER)
            else:
                if ask.state != "waiting" or time.monotonic() >= deadline:
                    return ask

    async def tell(self, request: NewsRequest) -> int:
        call = posting("/v1/news", request.model_dump(mode="json"))
        return int((await self._driver.run(persist(call)))["queued"])
