"""Calls Lagrange over HTTP, and classifies each failure by whether it can have had an effect."""

import gc
import json
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from http import HTTPStatus
from typing import TypeVar

import aiohttp
import httpx
from httpx_sse import EventSource, ServerSentEvent
from pydantic import ValidationError

from halo_bot.aiohttp_session import (
    NOT_SENT_ERRORS,
    REQUEST_ERRORS,
    RoutingSession,
    describe,
    timeouts,
)
from halo_bot.core.json_types import Json
from halo_bot.core.source import NotDelivered, PermanentSourceError, SourceError
from halo_bot.http_options import process_options
from halo_bot.lagrange.login import Login
from halo_bot.lagrange.models import Model

M = TypeVar("M", bound=Model)
_EVENT_STREAM = "text/event-stream"
_GET_TIMEOUTS = timeouts(read=20)
_POST_TIMEOUTS = timeouts(read=20, write=20)
# Many servers and proxies close a connection after 5 idle seconds. An answer that was posted on one
# just then would be in doubt, so a connection is given up sooner.
KEEP_ALIVE = 4.0
# The stream has a keepalive every 20 s, so this much silence means that it is dead or buffered.
STREAM_READ_TIMEOUT = 50.0
SILENT_STREAM = (
    "The event stream is silent, so questions come up to 15 s late. If a proxy is in front of "
    "Lagrange, turn its buffering off for /api/events."
)


class NotFound(PermanentSourceError):
    """Lagrange's own 404."""


class NoSuchRoute(SourceError):
    """The reply is not from Lagrange's API. An unknown path gets the web app, with status 200."""


class UnexpectedResponse(SourceError):
    """The reply is JSON, but not as expected. `data` is what could be read of it."""

    def __init__(self, path: str, data: object) -> None:
        super().__init__(f"Lagrange's reply to {path} has a shape that is not known.")
        self.data = data


class Client:
    def __init__(self, login: Login) -> None:
        self._login = login
        self._headers = {"Authorization": f"Bearer {login.key}"}
        self._session = RoutingSession(process_options(), keep_alive=KEEP_ALIVE)

    async def get(self, path: str, model: type[M], **params: str | int) -> M:
        return self.parse(path, await self.get_content(path, **params), model)

    async def get_content(self, path: str, **params: str | int) -> bytes:
        with self._as_source_errors():
            status, content = await self._session.fetch(
                "GET", self._url(path), params=params, headers=self._headers, timeout=_GET_TIMEOUTS
            )
        self._raise_for_status(status, content)
        return content

    def parse(self, path: str, content: bytes, model: type[M]) -> M:
        try:
            data = _loads_unless_deep(content)
        except RecursionError:
            text = content.decode(errors="replace")
            raise UnexpectedResponse(path, _loads_truncated(text)) from None
        except ValueError:
            raise self._not_lagrange() from None
        try:
            return model.model_validate(data)
        except ValidationError:
            raise UnexpectedResponse(path, data) from None

    async def post(self, path: str, body: Json) -> None:
        with self._as_source_errors():
            status, content = await self._session.fetch(
                "POST", self._url(path), json=body, headers=self._headers, timeout=_POST_TIMEOUTS
            )
        self._raise_for_status(status, content)
        if status != HTTPStatus.ACCEPTED:
            raise self._not_lagrange()

    @asynccontextmanager
    async def events(self, since: str) -> AsyncIterator[AsyncIterator[ServerSentEvent]]:
        request = self._session.request(
            "GET",
            self._url("/api/events"),
            params={"since": since} if since else {},
            headers={**self._headers, "Accept": _EVENT_STREAM, "Cache-Control": "no-store"},
            timeout=timeouts(STREAM_READ_TIMEOUT),
            allow_redirects=False,
        )
        with self._as_source_errors():
            try:
                async with request as response:
                    if not _is_success(response.status):
                        self._raise_for_status(response.status, await response.read())
                    if response.content_type != _EVENT_STREAM:
                        raise self._not_lagrange()
                    yield _parse_events(response.content.iter_any())
            except aiohttp.SocketTimeoutError:
                raise SourceError(SILENT_STREAM) from None

    async def aclose(self) -> None:
        await self._session.close()

    def _url(self, path: str) -> str:
        return self._login.server.rstrip("/") + path

    @contextmanager
    def _as_source_errors(self) -> Iterator[None]:
        try:
            yield
        except REQUEST_ERRORS as error:
            kind = NotDelivered if isinstance(error, NOT_SENT_ERRORS) else SourceError
            raise kind(f"No reply from {self._login.server}: {describe(error)}.") from None

    def _raise_for_status(self, status: int, content: bytes) -> None:
        if _is_success(status):
            return
        detail = _error_message(content).replace(self._login.key, "lgk_…")
        message = f"Lagrange answered {status}" + (f": {detail}." if detail else ".")
        if status == 401:
            raise PermanentSourceError(
                "Lagrange does not know this key; it may be revoked. Save a new one."
            )
        if status == 404 and detail:
            raise NotFound(message)
        if status == 404:
            raise self._not_lagrange()
        if status in (408, 409, 429):
            raise NotDelivered(message)
        if 300 <= status < 400:
            raise PermanentSourceError(
                f"{self._login.server} redirects elsewhere. Use the server's final address."
            )
        raise PermanentSourceError(message) if status < 500 else SourceError(message)

    def _not_lagrange(self) -> NoSuchRoute:
        return NoSuchRoute(
            f"{self._login.server} did not answer as Lagrange does. Check the address."
        )


def _is_success(status: int) -> bool:
    return 200 <= status < 300


def _parse_events(chunks: AsyncIterator[bytes]) -> AsyncIterator[ServerSentEvent]:
    """Parses an event stream with httpx-sse, which reads only from a response of httpx."""
    response = httpx.Response(200, headers={"Content-Type": _EVENT_STREAM}, content=chunks)
    return EventSource(response).aiter_sse()


def _error_message(content: bytes) -> str:
    try:
        return str(json.loads(content)["error"])[:200].rstrip(".")
    except (ValueError, KeyError, TypeError):
        return ""


def _loads_unless_deep(content: bytes, max_depth: int = 800) -> object:
    """Parses JSON, and raises `RecursionError` if it is nested over `max_depth` levels.

    Newer Pythons parse far deeper JSON than the code that uses it can take.
    """
    data = json.loads(content)
    level = [data]
    for _ in range(max_depth):
        # The items of all the lists and dicts in one call, since a reply can hold a million.
        if not (level := gc.get_referents(*level)):
            return data
    raise RecursionError


def _loads_truncated(text: str, max_depth: int = 50) -> object:
    """Parses JSON that is too deep for Python, with null for the parts below `max_depth`."""
    kept, depth = [], 0
    for token in re.findall(r'"(?:[^"\\]|\\.)*+"|[\[\]{}]|[^"\[\]{}]+', text):
        depth += token in ("[", "{")
        if depth <= max_depth:
            kept.append(token)
        elif depth == max_depth + 1 and token in ("]", "}"):
            kept.append("null")
        depth -= token in ("]", "}")
    try:
        return json.loads("".join(kept))
    except ValueError:
        return None
