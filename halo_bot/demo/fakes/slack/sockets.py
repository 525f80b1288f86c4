"""Socket Mode: the connections, and the envelopes that go down them."""

import asyncio
import json
import secrets
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Literal

from aiohttp import WSMsgType, web

from halo_bot.demo.fakes.server import Json, Refused, Stream, hang_up
from halo_bot.demo.fakes.slack.workspace import APP_ID

if TYPE_CHECKING:
    from halo_bot.demo.fakes.slack.api import Slack

EVENT = "events_api"
COMMAND = "slash_commands"
PRESS = "interactive"
EVENT_RETRIES = 3


@dataclass(eq=False)
class Envelope:
    """One attempt to deliver a payload. The times are those of `time.monotonic`."""

    type: str
    sent_at: float
    acked_at: float | None = None
    payload: Json = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class Delivery:
    type: str
    payload: Json
    # Given the payload of the acknowledgement, or nothing if that came too late to be used.
    on_ack: Callable[[Json], None] = lambda _: None
    # Called when a request over HTTP fails, of which Slack tells the person.
    on_failure: Callable[[], None] = lambda: None


@dataclass(eq=False)
class _Socket:
    request: web.Request
    # An expiring socket has been told to reconnect, and is replaced once the client has.
    state: Literal["open", "expiring", "replaced", "half-open"] = "open"
    outbox: asyncio.Queue[Json] = field(default_factory=asyncio.Queue)


class Sockets:
    def __init__(self, service: "Slack") -> None:
        self.envelopes: list[Envelope] = []
        self.ack_window = 3.0
        self._service = service
        self._sockets: list[_Socket] = []
        self._tickets: set[str] = set()
        self._unacknowledged: dict[str, tuple[Envelope, Delivery]] = {}
        # Events that wait for a socket, each with the number of its next retry.
        self._waiting: list[tuple[Delivery, int]] = []

    def __len__(self) -> int:
        return len(self._sockets)

    @property
    def live(self) -> list[_Socket]:
        return [socket for socket in self._sockets if socket.state in ("open", "expiring")]

    def is_late(self, envelope: Envelope) -> bool:
        return (envelope.acked_at or time.monotonic()) - envelope.sent_at > self.ack_window

    def new_url(self) -> str:
        ticket = secrets.token_hex(16)
        self._tickets.add(ticket)
        return f"ws{self._service.url.removeprefix('http')}/link/?ticket={ticket}&app_id={APP_ID}"

    def accept(self, ticket: str, request: web.Request) -> Stream:
        if ticket not in self._tickets:
            raise Refused(401, "invalid_ticket")
        self._tickets.remove(ticket)
        return partial(self._converse, _Socket(request))

    def deliver(self, delivery: Delivery, retry: int = 0) -> None:
        """Send by each live socket in turn. With none, only an event gets another chance."""
        if self._service.webhooks.url:  # a retry, after Socket Mode was turned off
            self._service.webhooks.deliver(delivery, retry)
        elif live := self.live:
            self._send(live[len(self.envelopes) % len(live)], delivery, retry)
        elif delivery.type == EVENT:
            self._waiting.append((delivery, max(retry, 1)))
        self._service.changed()

    def refresh(self, reason: str) -> None:
        for socket in self.live:
            socket.state = "expiring"
            socket.outbox.put_nowait({"type": "disconnect", "reason": reason})

    def turn_off(self) -> None:
        self.refresh("link_disabled")
        self._deliver_waiting()

    def drop(self) -> None:
        while self._sockets:
            hang_up(self._sockets.pop().request)
        self._service.changed()

    def half_open(self) -> None:
        for socket in self._sockets:
            socket.state = "half-open"
        self._service.changed()

    def _send(self, socket: _Socket, delivery: Delivery, retry: int) -> None:
        envelope = Envelope(delivery.type, time.monotonic(), payload=delivery.payload)
        envelope_id = str(uuid.uuid4())
        self.envelopes.append(envelope)
        self._unacknowledged[envelope_id] = envelope, delivery
        frame = {
            "type": delivery.type,
            "envelope_id": envelope_id,
            "payload": delivery.payload,
            "accepts_response_payload": delivery.type == COMMAND,
        }
        if delivery.type == EVENT:
            frame |= {"retry_attempt": retry, "retry_reason": "timeout" if retry else ""}
            # Slack spreads its retries over five minutes; here each follows the last at once.
            loop = asyncio.get_running_loop()
            loop.call_later(self.ack_window, self._retry, envelope, delivery, retry + 1)
        socket.outbox.put_nowait(frame)

    def _retry(self, envelope: Envelope, delivery: Delivery, retry: int) -> None:
        if envelope.acked_at is None and retry <= EVENT_RETRIES:
            self.deliver(delivery, retry)

    async def _converse(self, socket: _Socket) -> web.StreamResponse:
        # Pings and closes are answered by hand, so that a half-open socket can ignore them.
        stream = web.WebSocketResponse(autoping=False, autoclose=False)
        await stream.prepare(socket.request)
        self._welcome(socket)
        writer = asyncio.create_task(_write(socket, stream))
        try:
            async for frame in stream:
                if socket.state == "half-open":
                    continue
                if frame.type is WSMsgType.PING:
                    with suppress(ConnectionError):
                        await stream.pong(frame.data)
                elif frame.type is WSMsgType.TEXT:
                    self._acknowledge(frame.data)
        finally:
            writer.cancel()
            if socket in self._sockets:
                self._sockets.remove(socket)
            self._service.changed()
        if socket.state == "half-open" and socket.request.transport:
            await asyncio.Event().wait()  # Cancelled when the client gives the connection up.
        await stream.close(drain=False)
        return stream

    def _welcome(self, socket: _Socket) -> None:
        for old in self._sockets:
            if old.state == "expiring":
                old.state = "replaced"
        self._sockets.append(socket)
        hello = {"num_connections": len(self), "connection_info": {"app_id": APP_ID}}
        socket.outbox.put_nowait({"type": "hello", **hello})
        self._deliver_waiting()
        self._service.changed()

    def _deliver_waiting(self) -> None:
        while self._waiting:
            self.deliver(*self._waiting.pop(0))

    def _acknowledge(self, text: str) -> None:
        try:
            ack = json.loads(text)
            envelope, delivery = self._unacknowledged.pop(ack["envelope_id"])
        except (ValueError, TypeError, KeyError):
            return
        envelope.acked_at = time.monotonic()
        payload = ack.get("payload")
        delivery.on_ack(payload if isinstance(payload, dict) and not self.is_late(envelope) else {})
        self._service.changed()


async def _write(socket: _Socket, stream: web.WebSocketResponse) -> None:
    with suppress(ConnectionError):
        while (frame := await socket.outbox.get()) and socket.state != "half-open":
            await stream.send_json(frame)
