"""Limits on the size, time, encoding and nesting of the JSON bodies that agents send."""

import asyncio
import re
from collections import Counter

from starlette.types import Message, Receive

from halo_bot.core.errors import RequestError
from halo_bot.core.question import MAX_BYTES

MAX_JSON_DEPTH = 32
BODY_TIMEOUT = 30.0
# The bytes of bodies that are still arriving. One key's share leaves most of the total to others.
MAX_IN_FLIGHT_PER_KEY, MAX_IN_FLIGHT = 8 * MAX_BYTES, 64 * MAX_BYTES
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))


class BodyReader:
    """Reads bodies, and limits how many bytes of unfinished ones this process holds."""

    def __init__(self) -> None:
        self._in_flight: Counter[int] = Counter()

    async def read(self, receive: Receive, key_id: int, content_length: int) -> Message:
        """Returns the whole body as one ASGI message, or the disconnect message if the client left.

        Raises `RequestError` as soon as the body breaks a limit, or `content_length` says it will.
        """
        body, reserved = bytearray(), 0
        try:
            reserved = self._reserve(key_id, reserved, content_length)
            async with asyncio.timeout(BODY_TIMEOUT):
                while (message := await receive())["type"] == "http.request":
                    body += message.get("body", b"")
                    reserved = self._reserve(key_id, reserved, len(body))
                    if not message.get("more_body"):
                        return {"type": "http.request", "body": _checked(bytes(body))}
            return message
        except TimeoutError:
            problem = f"The body did not arrive within {BODY_TIMEOUT:g} seconds."
            raise RequestError("request_timeout", problem) from None
        finally:
            self._in_flight[key_id] -= reserved
            body.clear()  # an error's traceback would keep it until the next garbage collection

    def _reserve(self, key_id: int, reserved: int, size: int) -> int:
        """Grows a body's reservation to `size` bytes and returns it, or raises `RequestError`."""
        if (more := size - reserved) <= 0:
            return reserved
        if size > MAX_BYTES:
            raise RequestError("too_large", "The body is over 1 MB.")
        if self._in_flight[key_id] + more > MAX_IN_FLIGHT_PER_KEY:
            limit = MAX_IN_FLIGHT_PER_KEY // MAX_BYTES
            raise RequestError("rate_limited", f"A key may be sending {limit} MB at once.")
        if self._in_flight.total() + more > MAX_IN_FLIGHT:
            limit = MAX_IN_FLIGHT // MAX_BYTES
            raise RequestError("rate_limited", f"The bot can be receiving {limit} MB at once.")
        self._in_flight[key_id] += more
        return size


def _checked(body: bytes) -> bytes:
    if b"\0" in body:  # as in UTF-16, whose brackets the next check could not count
        raise RequestError("invalid", "The body is not JSON in UTF-8.")
    if _is_too_deep(body):
        raise RequestError("invalid", f"The JSON is nested more than {MAX_JSON_DEPTH} deep.")
    return body


def _is_too_deep(body: bytes) -> bool:
    depth = 0
    for bracket in _STRING.sub(b"", body).translate(None, _NOT_BRACKETS):
        depth += 1 if bracket in b"[{" else -1
        if depth > MAX_JSON_DEPTH:
            return True
    return False
