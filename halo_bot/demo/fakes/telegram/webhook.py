"""Posts the queued updates to the bot's webhook. It connects to no host but this machine."""

import asyncio
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from http.client import responses
from urllib.parse import urlsplit

import aiohttp

from halo_bot.demo.fakes.server import FakeServer, Json
from halo_bot.demo.fakes.telegram.content import bad_request
from halo_bot.demo.fakes.telegram.updates import Update, Updates

SECRET_HEADER = "X-Telegram-Bot-Api-Secret-Token"
LOOPBACK = ("127.0.0.1", "localhost")
REPLY_TIMEOUT = 60


@dataclass
class Delivery:
    """One request to the webhook. Its status is None if no reply came."""

    url: str
    headers: dict[str, str]
    body: Json
    status: int | None = None


class WebhookPoster:
    """Keeps order only within one of `Update.queue`, and retries until a 2xx or the expiry."""

    def __init__(self, server: FakeServer, updates: Updates) -> None:
        self.secret = ""
        self.deliveries: list[Delivery] = []
        # Picks the address of each request from the webhook's, as a load balancer does.
        self.route: Callable[[str], str] = lambda url: url
        # The pauses between retries double up to this many seconds. Telegram's reach 60 or more.
        self.max_pause = 0.5
        self._server = server
        self._updates = updates
        self._url = ""
        self._connections = asyncio.Semaphore()
        self._error: Json = {}
        self._senders: dict[object, asyncio.Task[None]] = {}

    def set(self, params: Json) -> str:
        """Carries out `setWebhook`, and returns the URL."""
        url, secret = str(params.get("url", "")), str(params.get("secret_token", ""))
        parts = urlsplit(url)
        if url and parts.hostname not in LOOPBACK:
            if parts.scheme != "https":
                raise bad_request("bad webhook: An HTTPS URL must be provided for webhook")
            if parts.port not in (None, 80, 88, 443, 8443):
                raise bad_request(
                    "bad webhook: Webhook can be set up only on ports 80, 88, 443 or 8443"
                )
        if not re.fullmatch(r"[\w-]{0,256}", secret, re.ASCII):
            raise bad_request("secret token contains unallowed characters")
        self.clear()
        self._url, self.secret = url, secret
        self._connections = asyncio.Semaphore(int(params.get("max_connections", 40)))
        self.wake()
        return url

    def clear(self) -> None:
        """Ends the requests in progress. Their updates stay queued."""
        for sender in self._senders.values():
            sender.cancel()
        self._url, self.secret, self._error, self._senders = "", "", {}, {}

    async def aclose(self) -> None:
        senders = list(self._senders.values())
        self.clear()
        await asyncio.gather(*senders, return_exceptions=True)

    def last_error(self) -> Json:
        return self._error

    def wake(self) -> None:
        if self._url:
            for queue in self._updates.queues() - self._senders.keys():
                self._senders[queue] = asyncio.create_task(self._send_all(queue))

    async def _send_all(self, queue: object) -> None:
        pause = 0.0
        while update := self._updates.first_of(queue):
            async with self._connections:
                error = await self._post(update)
            if error:
                self._error = {"last_error_date": int(time.time()), "last_error_message": error}
            else:
                self._updates.remove(update)
            self._server.changed()
            await asyncio.sleep(pause if error else 0)
            pause = min(2 * pause or 0.05, self.max_pause) if error else 0.0
        del self._senders[queue]

    async def _post(self, update: Update) -> str:
        """Returns the error as Telegram words it, or an empty string."""
        headers = {SECRET_HEADER: self.secret} if self.secret else {}
        delivery = Delivery(self.route(self._url), headers, update.json)
        if urlsplit(delivery.url).hostname not in LOOPBACK:
            return "Connection refused"
        self.deliveries.append(delivery)
        try:
            async with aiohttp.request(
                "POST",
                delivery.url,
                json=delivery.body,
                headers=headers,
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(REPLY_TIMEOUT),
            ) as response:
                delivery.status = status = response.status
        except TimeoutError:
            return "Read timeout expired"
        except aiohttp.ClientConnectorError:
            return "Connection refused"
        except aiohttp.ClientError:
            return "Connection reset by peer"
        if status // 100 == 2:
            return ""
        return f"Wrong response from the webhook: {status} {responses.get(status, '')}"
