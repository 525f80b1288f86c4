"""Receives Slack's payloads over Socket Mode, and passes them to a Bolt app.

The SDK's own client is not used. It closes a socket before it opens the next, which loses the
presses in between. It also retries an expired URL or a revoked token silently and for ever, and
handles presses out of order.
"""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress

import aiohttp
from aiohttp import ClientWebSocketResponse as Socket
from slack_bolt.async_app import AsyncApp
from slack_bolt.request.async_request import AsyncBoltRequest

from halo_bot.channels.slack import incoming
from halo_bot.channels.slack.errors import SocketModeOffError
from halo_bot.channels.slack.session import RoutingSession
from halo_bot.core.channel import ChannelError, FailureKind
from halo_bot.core.errors import HaloError
from halo_bot.core.json_types import Json

log = logging.getLogger(__name__)
Frame = Json
# Seconds between pings. A half-open socket is noticed within 1.5 times this.
HEARTBEAT = 5.0
# Slack wants an acknowledgement within 3 s, whether or not the work is done by then.
ACK_WITHIN = 2.0
# Seconds that a replaced socket stays open, to receive payloads that are still in transit.
OVERLAP = 3.0
# Seconds between attempts to store a press or a command. Slack never delivers one twice.
STORE_RETRY_DELAYS = (0.25, 1, 2, 5, 10, 30, 60)
_REFRESH_REASONS = ("warning", "refresh_requested")


async def connect(session: RoutingSession, url: str) -> Socket:
    timeout = aiohttp.ClientWSTimeout(ws_close=1.0)
    return await session.ws_connect(url, heartbeat=HEARTBEAT, timeout=timeout)


class Dispatcher:
    """Runs the tasks that handle envelopes, which can outlive the socket that they came by."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[None]] = set()
        self._locks = incoming.UserLocks()

    def submit(self, app: AsyncApp, socket: Socket, frame: Frame) -> None:
        stored = asyncio.create_task(self._dispatch(app, frame))
        for task in (stored, asyncio.create_task(_acknowledge(socket, frame, stored))):
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def _dispatch(self, app: AsyncApp, frame: Frame) -> None:
        request = AsyncBoltRequest(mode="socket_mode", body=frame.get("payload", {}))
        async with self._locks.lock_for(request):
            await _retry_until_stored(lambda: incoming.dispatch(app, request))

    async def aclose(self) -> None:
        if self._tasks:
            _, unfinished = await asyncio.wait(self._tasks, timeout=1)
            for task in unfinished:
                task.cancel()
            await asyncio.gather(*unfinished, return_exceptions=True)


async def _retry_until_stored(work: Callable[[], Awaitable[object]]) -> None:
    """Runs `work`, and retries it after a transient error, such as a database outage.

    After a permanent error or the last of `STORE_RETRY_DELAYS`, it logs the loss and returns.
    """
    for delay in (*STORE_RETRY_DELAYS, None):
        try:
            await work()
            return
        except HaloError as error:
            transient = not isinstance(error, ChannelError) or error.kind in (
                FailureKind.LATER,
                FailureKind.UNKNOWN,
            )
            if delay is None or not transient:
                log.warning("Something that Slack delivered was lost: %s", error)
                return
            await asyncio.sleep(getattr(error, "retry_after", None) or delay)
        except Exception:
            log.exception("Something that Slack delivered could not be read")
            return


async def _acknowledge(socket: Socket, frame: Frame, stored: asyncio.Task[None]) -> None:
    """Acknowledges the envelope once it is stored, or after `ACK_WITHIN` at the latest."""
    await asyncio.wait([stored], timeout=ACK_WITHIN)
    with suppress(aiohttp.ClientError, ConnectionError):
        await socket.send_json({"envelope_id": frame["envelope_id"]})


async def stay_connected(
    open_socket: Callable[[], Awaitable[tuple[Socket, float | None]]],
    on_hello: Callable[[], None],
    on_envelope: Callable[[Socket, Frame], None],
    group: asyncio.TaskGroup,
) -> None:
    """Opens a new socket whenever Slack asks for one. Returns when a working socket drops.

    `open_socket` also gives the seconds after which to replace the socket unasked, if any.
    """
    reader: asyncio.Task[None] | None = None
    lifetime: float | None = None
    while reader is None or not reader.done():
        try:
            socket, lifetime = await open_socket()
        except ChannelError as error:
            if reader is None or lifetime:
                raise
            await asyncio.wait([reader], timeout=error.retry_after or 1)
            continue
        if reader:
            asyncio.get_running_loop().call_later(OVERLAP, reader.cancel)
        ending = asyncio.Event()
        reader = group.create_task(_read(socket, on_hello, on_envelope, ending, bool(reader)))
        with suppress(TimeoutError):
            await asyncio.wait_for(ending.wait(), lifetime)


async def _read(
    socket: Socket,
    on_hello: Callable[[], None],
    on_envelope: Callable[[Socket, Frame], None],
    ending: asyncio.Event,
    overlapping: bool,
) -> None:
    got_hello = False
    try:
        async for message in socket:
            if message.type is not aiohttp.WSMsgType.TEXT:
                break
            frame = json.loads(message.data)
            if frame.get("type") == "hello":
                got_hello = True
                on_hello()
                if frame.get("num_connections", 1) > 1 + overlapping:
                    log.warning("This Slack app has other sockets, which may take its presses")
            elif frame.get("type") == "disconnect":
                if (reason := str(frame.get("reason"))[:40]) == "link_disabled":
                    raise SocketModeOffError
                if reason not in _REFRESH_REASONS:
                    problem = (
                        f"Slack closed the socket ({reason}). Keep Socket Mode on, for one bot."
                    )
                    raise ChannelError(FailureKind.BLOCKED, problem, retry_after=5)
                ending.set()
            elif "envelope_id" in frame:
                on_envelope(socket, frame)
        if not got_hello:
            raise ChannelError(FailureKind.LATER, "Slack closed the socket before it was ready.")
    finally:
        await socket.close()
        ending.set()
