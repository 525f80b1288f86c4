"""The agent that asks the built-in inbox over HTTP. It repeats each request until it is served."""

import asyncio
import time
from itertools import cycle

import aiohttp

from tests.e2e.faults.rules import BOUND_AGENT


class Refused(Exception):
    """The inbox refused for good. It is expected only of a request that lowers a quorum."""


class Asker:
    """It takes the replicas' `urls` in turn, as a load balancer would."""

    def __init__(self, urls, keys, callback_url, injector):
        self.session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0), timeout=aiohttp.ClientTimeout(total=30)
        )
        self._urls = cycle(urls)
        self._keys = keys
        self._callback_url = callback_url
        self._injector = injector

    async def open(self, ask):
        ask.record.first_posted = time.time()
        if ask.plan.key == BOUND_AGENT:
            await self._try_lower_quorum(ask)
        await self._post(ask)
        if self._injector.injects("ask whose reply the agent lost", 0.3):
            await asyncio.sleep(ask.chance.uniform(0, 0.5))
            await self._post(ask)

    async def wait(self, ask):
        while not ask.record.ending:
            await self._about(ask, "GET", f"/v1/asks/{ask.record.latest['id']}?wait=25")

    async def withdraw(self, ask):
        ask.record.note("the agent withdraws it")
        ask.record.withdrawn = True
        await self._about(ask, "DELETE", f"/v1/asks/{ask.record.latest['id']}")

    async def repeat(self, ask):
        """As an agent does that starts again after the end, and so after every kill between."""
        await self._post(ask)

    async def events(self):
        """By the name of the key that reads them."""
        return {key: await self._events_of(key) for key in self._keys}

    async def _events_of(self, key):
        events, more = [], True
        while more:
            after = {"after": events[-1]["id"]} if events else {}
            page = await self._request(key, "GET", "/events", params=after)
            events += page["events"]
            more = page["more"]
        return events

    async def _try_lower_quorum(self, ask):
        try:
            body = ask.request() | {"quorum": 1}
            await self._request(ask.plan.key, "POST", "/v1/asks", json=body)
        except Refused as refusal:
            if "cannot lower" not in str(refusal):
                raise
            ask.record.lower_quorum_refused = True
        else:
            ask.record.lower_quorum_refused = False

    async def _post(self, ask):
        body = ask.request() | ({"callback_url": self._callback_url} if ask.has_callback else {})
        await self._about(ask, "POST", "/v1/asks", json=body, headers={"Idempotency-Key": ask.name})

    async def _about(self, ask, method, path, **options):
        reply = await self._request(ask.plan.key, method, path, **options)
        reply.pop("callback", None)  # the only part that changes after the end
        ask.record.replies.append(reply)
        ask.record.note(f"{method} gives {reply['id']} as {reply['state']}: {reply['decisions']}")

    async def _request(self, key, method, path, headers=None, **options):
        headers = {"Authorization": f"Bearer {self._keys[key]}"} | (headers or {})
        repeated = False
        while True:
            url = next(self._urls) + path
            try:
                async with self.session.request(method, url, headers=headers, **options) as reply:
                    if reply.ok:
                        return await reply.json()
                    if reply.status not in (429, 503):
                        raise Refused(f"{method} {path}: {reply.status} {await reply.text()}")
            except (aiohttp.ClientConnectionError, aiohttp.ClientPayloadError, TimeoutError):
                self._injector.counts[f"{method} that the agent had to repeat"] += not repeated
            repeated = True
            await asyncio.sleep(0.1)
