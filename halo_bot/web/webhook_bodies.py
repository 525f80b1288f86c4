"""Reads the bodies of webhook requests, which anyone may send, within limits of size and time."""

import asyncio

from starlette.requests import Request

from halo_bot.core.errors import RequestError
from halo_bot.core.question import MAX_BYTES
from halo_bot.web.body_limits import BODY_TIMEOUT

MAX_UNFINISHED_BYTES = 8 * MAX_BYTES


class WebhookBodyReader:
    """Gives up the oldest unfinished bodies when they hold too much memory together.

    A network sends its body at once. Refusing new requests instead, as for an agent's key, would
    let a few stalled ones shut out every press.
    """

    def __init__(self) -> None:
        self._unfinished: dict[asyncio.Timeout, int] = {}  # bytes so far, the oldest body first

    async def read(self, request: Request) -> bytes:
        """Raises `RequestError` past a limit, and `ClientDisconnect` if the sender has left."""
        _check_size(int(request.headers.get("content-length", 0)))
        body, timeout = bytearray(), asyncio.timeout(BODY_TIMEOUT)
        try:
            async with timeout:
                async for chunk in request.stream():
                    body += chunk
                    _check_size(len(body))
                    self._unfinished[timeout] = len(body)
                    self._make_room()
            return bytes(body)
        except TimeoutError:
            raise RequestError("request_timeout", "The body did not arrive in time.") from None
        finally:
            self._unfinished.pop(timeout, None)
            body.clear()  # an error's traceback would keep it until the next garbage collection

    def _make_room(self) -> None:
        excess = sum(self._unfinished.values()) - MAX_UNFINISHED_BYTES
        while excess > 0:
            oldest = next(iter(self._unfinished))
            excess -= self._unfinished.pop(oldest)
            if not oldest.expired():
                oldest.reschedule(0)


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise RequestError("too_large", "The body is over 1 MB.")
