"""The way from the networks to the bot's webhooks: a load balancer, and its faults."""

import asyncio
from dataclasses import replace
from itertools import cycle

from halo_bot.demo.fakes.server import NO_REPLY, Drop, Gate, Status

REPEAT_RATE = REPLAY_RATE = 0.03
MAX_REPLAY_DELAY = 10.0


class WebhookFaults:
    """Takes the replicas' `urls` in turn, whether they are up or not."""

    def __init__(self, urls, injector, spawn):
        self._injector = injector
        self._spawn = spawn
        self._urls = cycle(urls)

    def intercept(self, telegram, slack):
        telegram.poster.route = lambda _: f"{next(self._urls)}/webhooks/telegram"
        self._post_update, telegram.poster._post = telegram.poster._post, self._from_telegram
        self._send_request, slack.webhooks.send = slack.webhooks.send, self._from_slack

    async def _from_telegram(self, update):
        async def send():
            return await self._post_update(update)

        error = await self._carry(send, accepted=lambda error: not error)
        return "Connection reset by peer" if error is None else error

    async def _from_slack(self, request):
        async def send():
            return await self._send_request(replace(request), f"{next(self._urls)}/webhooks/slack")

        lost = replace(request, status=NO_REPLY, failure="connection_failed")
        ended = await self._carry(send, accepted=lambda sent: not sent.failure) or lost
        request.status, request.reply, request.failure = ended.status, ended.reply, ended.failure
        return request

    async def _carry(self, send, accepted):
        """Returns what `send` does, or None if the request or its reply is lost."""
        fault, _ = self._injector.fault_for("webhook")
        if isinstance(fault, Drop | Status):
            return None
        if isinstance(fault, Gate) and not fault.after:
            await fault.hold()
        if self._injector.injects("webhook request sent twice at once", REPEAT_RATE):
            self._spawn(send())
        result = await send()
        if accepted(result) and self._injector.injects("replayed webhook request", REPLAY_RATE):
            self._spawn(self._replay(send))
        if isinstance(fault, Gate):
            await fault.hold()
        elif fault:
            self._injector.counts["lost reply to a webhook request"] += 1
            return None
        return result

    async def _replay(self, send):
        await asyncio.sleep(self._injector.chance("replays").uniform(0, MAX_REPLAY_DELAY))
        await send()
