"""Connects aiohttp through a SOCKS5 proxy. It is imported only when such a proxy is set."""

from ssl import SSLContext
from typing import Any

import aiohttp
from aiohttp.connector import Connection
from aiohttp_socks import ProxyConnector

from halo_bot.core.proxies import Proxy


class SocksConnector(ProxyConnector):
    def __init__(self, proxy: Proxy, tls: SSLContext, keep_alive: float) -> None:
        user, password = proxy.login or (None, None)
        super().__init__(
            proxy.host,
            proxy.port,
            username=user,
            password=password,
            rdns=True,
            ssl=tls,
            limit=0,
            keepalive_timeout=keep_alive,
        )

    async def connect(self, req: aiohttp.ClientRequest, *args: Any, **kwargs: Any) -> Connection:
        """Connects, and reports any failure as aiohttp does. The library's errors share no base."""
        try:
            return await super().connect(req, *args, **kwargs)
        except Exception as error:
            cause = error if isinstance(error, OSError) else OSError(str(error))
            raise aiohttp.ClientProxyConnectionError(req.connection_key, cause) from None
