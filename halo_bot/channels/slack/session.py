"""Sends Slack's API calls, uploads and sockets, each by the route to its own host."""

from halo_bot import aiohttp_session
from halo_bot.http_options import HttpOptions


class RoutingSession(aiohttp_session.RoutingSession):
    def __init__(self, options: HttpOptions) -> None:
        # Slack's own SDK uses HTTP_PROXY for HTTPS too, so people who run Slack apps rely on that.
        super().__init__(options, fallbacks=("HTTP_PROXY",))
