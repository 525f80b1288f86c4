"""Delivery over HTTP, for an app whose Socket Mode is off."""

import asyncio
import hmac
import json
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import urlencode

import aiohttp

from halo_bot.demo.fakes.server import NO_REPLY, Json
from halo_bot.demo.fakes.slack.sockets import EVENT, EVENT_RETRIES, PRESS, Delivery

if TYPE_CHECKING:
    from halo_bot.demo.fakes.slack.api import Slack

_FORM = "application/x-www-form-urlencoded"


@dataclass(eq=False)
class Posted:
    """One attempt to deliver a payload. `status` is None until it ends, and may be `NO_REPLY`."""

    type: str
    body: bytes = field(repr=False)
    headers: dict[str, str] = field(repr=False)
    status: int | None = None
    reply: str = ""
    # Why it failed, in the words of `X-Slack-Retry-Reason`. Empty if it did not.
    failure: str = ""


class Webhooks:
    def __init__(self, slack: "Slack") -> None:
        self.url = ""
        self.posted: list[Posted] = []
        self.reply_window = 3.0
        # Slack retries an event at once, after a minute and after five.
        self.retry_delays = [0.0, 1.0, 5.0]
        self._slack = slack
        self._tasks: set[asyncio.Task[None]] = set()

    def deliver(self, delivery: Delivery, retry: int = 0, reason: str = "http_timeout") -> None:
        """Post the payload. If that fails, only an event gets another chance."""
        request = self.signed(delivery.type, delivery.payload)
        if retry:
            request.headers |= {"X-Slack-Retry-Num": str(retry), "X-Slack-Retry-Reason": reason}
        self.posted.append(request)
        task = asyncio.create_task(self._attempt(request, delivery, retry))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def signed(self, kind: str, payload: Json) -> Posted:
        """The request that would carry this payload now. It is not sent."""
        text = json.dumps(payload)
        if kind != EVENT:
            text = urlencode({"payload": text} if kind == PRESS else payload)
        content_type = "application/json" if kind == EVENT else _FORM
        body = text.encode()
        return Posted(kind, body, {"Content-Type": content_type, **self.signature(body)})

    def signature(self, body: bytes, timestamp: object = None) -> dict[str, str]:
        """The two headers that prove a body to be Slack's."""
        at = str(int(time.time()) if timestamp is None else timestamp)
        key = self._slack.signing_secret.encode()
        digest = hmac.new(key, f"v0:{at}:".encode() + body, "sha256").hexdigest()
        return {"X-Slack-Request-Timestamp": at, "X-Slack-Signature": f"v0={digest}"}

    async def verify(self, url: str) -> bool:
        """Make the checks that saving a request URL does: of events, and of the slash command."""
        challenge = secrets.token_hex(24)
        payload = {"type": "url_verification", "challenge": challenge}
        echo = await self.send(self.signed(EVENT, payload), url)
        ssl_check = Posted("ssl_check", b"ssl_check=1&token=made-up", {"Content-Type": _FORM})
        await self.send(ssl_check, url)
        return not (echo.failure or ssl_check.failure) and challenge in echo.reply

    async def send(self, request: Posted, url: str = "") -> Posted:
        """Send the request as it is, on a connection of its own, and fill in how it ended."""
        try:
            async with (
                asyncio.timeout(self.reply_window),
                aiohttp.request(
                    "POST", url or self.url, data=request.body, headers=request.headers
                ) as response,
            ):
                request.reply, request.status = await response.text(), response.status
                request.failure = "" if response.status // 100 == 2 else "http_error"
        except TimeoutError:
            request.status, request.failure = NO_REPLY, "http_timeout"
        except aiohttp.ClientError:
            request.status, request.failure = NO_REPLY, "connection_failed"
        return request

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _attempt(self, request: Posted, delivery: Delivery, retry: int) -> None:
        await self.send(request)
        if request.failure:
            delivery.on_failure()
        else:
            delivery.on_ack(_response_in(request.reply))
        self._slack.changed()
        if request.failure and delivery.type == EVENT and retry < EVENT_RETRIES:
            await asyncio.sleep(self.retry_delays[retry])
            if self.url:
                self.deliver(delivery, retry + 1, request.failure)
            else:
                self._slack.socket_mode.deliver(delivery, retry + 1)


def _response_in(reply: str) -> Json:
    """A reply is a message in JSON, or else its text."""
    with suppress(ValueError):
        if isinstance(response := json.loads(reply), dict):
            return response
    return {"text": reply}
