"""Transports for httpx that send each request by the route that `HttpOptions` gives its URL."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import httpx

from halo_bot.http_options import HttpOptions, Route

_CONNECT_ERRORS = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError)
# Each waiting ask and each long poll holds a connection, so their number is not limited.
_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=20)
# A request's `extensions` can hold options under this name, which replace the transport's.
OPTIONS = "http_options"


class RoutingTransport(httpx.BaseTransport):
    def __init__(self, options: HttpOptions) -> None:
        self._options = options
        self._pools: dict[Route, httpx.HTTPTransport] = {}

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        route = _route(request, self._options)
        if route not in self._pools:
            self._pools.setdefault(route, httpx.HTTPTransport(**_pool_arguments(route)))
        if route.proxy:
            request.extensions["trace"] = _socks_guard(request, route)
        with _as_route_errors(route):
            return self._pools[route].handle_request(request)

    def close(self) -> None:
        for pool in self._pools.values():
            pool.close()


class AsyncRoutingTransport(httpx.AsyncBaseTransport):
    def __init__(self, options: HttpOptions) -> None:
        self._options = options
        self._pools: dict[Route, httpx.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        route = _route(request, self._options)
        if route not in self._pools:
            self._pools[route] = httpx.AsyncHTTPTransport(**_pool_arguments(route))

        async def trace(event: str, details: dict[str, Any]) -> None:
            _socks_guard(request, route)(event, details)

        if route.proxy:
            request.extensions["trace"] = trace
        with _as_route_errors(route):
            return await self._pools[route].handle_async_request(request)

    async def aclose(self) -> None:
        for pool in self._pools.values():
            await pool.aclose()


def _route(request: httpx.Request, default: HttpOptions) -> Route:
    options: HttpOptions = request.extensions.get(OPTIONS, default)
    return options.route(str(request.url))


def _pool_arguments(route: Route) -> dict[str, Any]:
    arguments: dict[str, Any] = {"verify": route.tls, "limits": _LIMITS}
    if proxy := route.proxy:
        tls = route.tls if proxy.scheme == "https" else None
        arguments["proxy"] = httpx.Proxy(proxy.url, auth=proxy.login, ssl_context=tls)
    return arguments


@contextmanager
def _as_route_errors(route: Route) -> Iterator[None]:
    try:
        yield
    except _CONNECT_ERRORS as error:
        raise route.explain(error) or error from None


def _socks_guard(request: httpx.Request, route: Route) -> Callable[[str, dict[str, Any]], None]:
    """Returns an httpcore trace callback that gives a SOCKS handshake a timeout and clear errors.

    By itself, httpcore waits for ever on a silent proxy, and lets its SOCKS parser's errors out.
    """

    def on_event(event: str, details: dict[str, Any]) -> None:
        if event == "socks.setup_socks5_connection.started":
            stream = details["stream"]
            stream.read = partial(stream.read, timeout=request.extensions["timeout"]["connect"])
        elif event == "socks.setup_socks5_connection.failed":
            error = details["exception"]
            if isinstance(error, Exception):  # but not a cancellation
                raise route.explain(error) or error from None

    return on_event
