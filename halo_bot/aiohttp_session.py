"""Sends the bot's requests with aiohttp, each by the route that `HttpOptions` gives its URL."""

from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from typing import Any
from urllib.parse import urlsplit

import aiohttp
from yarl import URL

from halo_bot.core.proxies import RouteError
from halo_bot.http_options import HttpOptions, Route

REQUEST_ERRORS = (aiohttp.ClientError, TimeoutError, RouteError)
# After one of these errors a POST was certainly not sent, so it is safe to send it again. aiohttp
# repeats a GET once if the connection breaks, but never a POST.
NOT_SENT_ERRORS = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, RouteError)
# In seconds: for one of a host's addresses, and for all, with the name's lookup and any proxy.
ADDRESS_TIMEOUT, CONNECT_TIMEOUT = 5.0, 10.0
# For this many seconds, an idle connection is used again.
KEEP_ALIVE = 15.0
_DEFAULT_TIMEOUT = aiohttp.ClientTimeout(30, sock_connect=ADDRESS_TIMEOUT)
# A gateway's cookie or security policy can be longer than aiohttp's default of 8 kB.
_MAX_HEADER_SIZE = 100_000


def timeouts(read: float, write: float | None = None) -> aiohttp.ClientTimeout:
    """Returns timeouts that allow `read` seconds of silence from the server.

    aiohttp has no timeout for writing, so `write` goes into a limit on the whole request.
    """
    total = None if write is None else CONNECT_TIMEOUT + write + read
    return aiohttp.ClientTimeout(
        total, connect=CONNECT_TIMEOUT, sock_connect=ADDRESS_TIMEOUT, sock_read=read
    )


def describe(error: BaseException) -> str:
    """Returns why a request failed. aiohttp's own text can quote a URL, and so a secret."""
    match error:
        case RouteError():
            return str(error).rstrip(".")
        case aiohttp.ClientConnectorError():
            cause = error.os_error.strerror or type(error.os_error).__name__
            return f"no connection could be made ({cause})"
        case aiohttp.ConnectionTimeoutError():
            return "no connection could be made in time"
        case TimeoutError():
            return "the request timed out"
        case aiohttp.ClientConnectionError() | aiohttp.ClientPayloadError():
            return "the connection broke"
        case aiohttp.InvalidURL():
            return "the address is not valid"
        case aiohttp.ClientResponseError():
            return "the reply was not valid HTTP"
    return type(error).__name__


class RoutingSession:
    """Offers `fetch`, and the part of `aiohttp.ClientSession` that Slack's SDK uses.

    It keeps no cookies. `fallbacks` names more variables to look for a proxy in.
    """

    # If this were ever true, the SDK would open a session of its own, which follows no route.
    closed = False

    def __init__(
        self, options: HttpOptions, fallbacks: Sequence[str] = (), keep_alive: float = KEEP_ALIVE
    ) -> None:
        self._options = options
        self._fallbacks = fallbacks
        self._keep_alive = keep_alive
        self._routes: dict[tuple[str, str], Route] = {}  # by scheme and host
        self._sessions: dict[Route, aiohttp.ClientSession] = {}

    async def fetch(self, method: str, url: str, **arguments: Any) -> tuple[int, bytes]:
        """Returns the reply's status and body, and follows no redirect."""
        with self._session_for(url) as session:
            async with session.request(method, url, allow_redirects=False, **arguments) as response:
                return response.status, await response.read()

    @asynccontextmanager
    async def request(
        self, method: str, url: str, *, proxy: object = None, ssl: object = None, **arguments: Any
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Makes a request, ignoring the `proxy` and `ssl` that the SDK has chosen."""
        with self._session_for(url) as session:
            response = await session.request(method, url, **arguments)
        async with response:
            yield response

    async def ws_connect(self, url: str, **arguments: Any) -> aiohttp.ClientWebSocketResponse:
        with self._session_for(url) as session:
            socket: aiohttp.ClientWebSocketResponse = await session.ws_connect(url, **arguments)
        return socket

    async def close(self) -> None:
        for session in self._sessions.values():
            await session.close()

    @contextmanager
    def _session_for(self, url: str) -> Iterator[aiohttp.ClientSession]:
        origin = urlsplit(url)[:2]
        if origin not in self._routes:
            route = self._options.route(url, self._fallbacks)
            _check_host(urlsplit(url).hostname or "")
            if route.proxy:
                _check_host(route.proxy.host)
            self._routes[origin] = route
        route = self._routes[origin]
        if route not in self._sessions:
            self._sessions[route] = _open_session(route, self._keep_alive)
        try:
            yield self._sessions[route]
        except aiohttp.ClientHttpProxyError as error:
            # Its own text holds the proxy's URL, which may hold the password.
            raise route.explain(OSError(f"{error.status} {error.message}")) or error from None
        except aiohttp.ClientConnectorError as error:
            raise route.explain(error.os_error) or error from None
        except aiohttp.ConnectionTimeoutError as error:
            raise route.explain(TimeoutError()) or error from None


def _check_host(host: str) -> None:
    """Refuses a name such as `a..b`, whose lookup would raise an error that aiohttp lets out."""
    try:
        host.encode("idna")
    except UnicodeError:
        raise RouteError(f"{host} is not a valid host name.") from None


def _open_session(route: Route, keep_alive: float) -> aiohttp.ClientSession:
    proxy, proxy_url = route.proxy, None
    connector: aiohttp.TCPConnector
    if proxy and proxy.scheme == "socks5":
        from halo_bot.socks_connector import SocksConnector

        connector = SocksConnector(proxy, route.tls, keep_alive)
    else:
        connector = aiohttp.TCPConnector(ssl=route.tls, limit=0, keepalive_timeout=keep_alive)
        proxy_url = URL(proxy.url) if proxy else None
        if proxy_url and proxy and proxy.login:
            proxy_url = proxy_url.with_user(proxy.login[0]).with_password(proxy.login[1])
    return aiohttp.ClientSession(
        connector=connector,
        proxy=proxy_url,
        timeout=_DEFAULT_TIMEOUT,
        cookie_jar=aiohttp.DummyCookieJar(),
        max_field_size=_MAX_HEADER_SIZE,
    )
