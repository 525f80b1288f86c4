"""Socket Mode, feeding a Bolt app.

The SDK's own client closes a socket before it opens the next, which loses the presses between. It
also retries a used-up URL or a revoked token for ever without telling, and handles presses out of
order.
"""

import asyncio
import json
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import aiohttp
from aiohttp import ClientWebSocketResponse as Socket
from slack_bolt.async_app import AsyncApp
from slack_bolt.request.async_request import AsyncBoltRequest

from halo_bot.core.channel import ChannelError

# A half-open socket is noticed within one and a half of these.
HEARTBEAT = 5.0
# Slack wants an acknowledgement within 3 s, whether or not the work is done by then.
ACK_WITHIN = 2.0
# How long a replaced socket stays open, for what is still on its way.
OVERLAP = 3.0


async def connect(session: aiohttp.ClientSession, url: str, proxy: str | None) -> Socket:
    timeout = aiohttp.ClientWSTimeout(ws_close=1.0)
    return await session.ws_connect(url, heartbeat=HEARTBEAT, timeout=timeout, proxy=proxy)


class Sockets:
    """Everything runs in `group`, so work in hand outlives the socket that brought it."""

    def __init__(
        self,
        app: AsyncApp,
        open_socket: Callable[[], Awaitable[Socket]],
        on_hello: Callable[[], None],
        group: asyncio.TaskGroup,
    ) -> None:
        self._app = app
        self._open = open_socket
        self._on_hello = on_hello
        self._group = group
        # Presses keep their order, and a slow command holds none of them up.
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def run(self) -> ChannelError | None:
        """Follows Slack's refreshes. Returns when no socket is left, with the error if any."""
        reader: asyncio.Task[None] | None = None
        while reader is None or not reader.done():
            try:
                socket = await self._open()
            except ChannelError as error:
                if reader is None:
                    return error
                await asyncio.wait([reader], timeout=error.retry_after or 1)
                continue
            if reader:
                asyncio.get_running_loop().call_later(OVERLAP, reader.cancel)
            ending = asyncio.Event()
            reader = self._group.create_task(self._read(socket, ending))
            await ending.wait()
        return None

    async def _read(self, socket: Socket, ending: asyncio.Event) -> None:
        try:
            async for message in socket:
                if message.type is not aiohttp.WSMsgType.TEXT:
                    break
                frame = json.loads(message.data)
                if frame.get("type") == "hello":
                    self._on_hello()
                elif frame.get("type") == "disconnect":
                    ending.set()
                elif "envelope_id" in frame:
                    stored = self._group.create_task(self._dispatch(frame))
                    self._group.create_task(_acknowledge(socket, frame["envelope_id"], stored))
        finally:
            await socket.close()
            ending.set()

    async def _dispatch(self, frame: dict[str, Any]) -> None:
        async with self._turns[frame.get("type", "")]:
            request = AsyncBoltRequest(mode="socket_mode", body=frame.get("payload", {}))
            await self._app.async_dispatch(request)


async def _acknowledge(socket: Socket, envelope_id: str, stored: asyncio.Task[None]) -> None:
    await asyncio.wait([stored], timeout=ACK_WITHIN)
    with suppress(aiohttp.ClientError, ConnectionError):
        await socket.send_json({"envelope_id": envelope_id})
