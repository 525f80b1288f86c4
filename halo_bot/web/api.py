"""Builds the HTTP API from its routes, and serves it."""

import socket

from fastapi import FastAPI
from starlette.routing import Match, Route, Router
from starlette.types import ASGIApp, Scope

from halo_bot import __version__
from halo_bot.app import App
from halo_bot.inbox.service import Inbox
from halo_bot.runtime.tasks import race, race_beside
from halo_bot.web.auth import KeyAuthenticator, RequireKey
from halo_bot.web.body_limits import BodyReader
from halo_bot.web.errors import add_error_handlers
from halo_bot.web.lazy_app import LazyApp
from halo_bot.web.readiness import ReadinessCheck
from halo_bot.web.routes import asks, ledger, monitoring, receipts, webhooks
from halo_bot.web.server import serve_http


async def serve_api(app: App, listener: socket.socket) -> None:
    """Serves the HTTP, A2A and MCP APIs, and the webhooks, on `listener`, until cancelled."""
    inbox = app.inbox()
    a2a, mcp = LazyApp("halo_bot.web.a2a", inbox), LazyApp("halo_bot.web.mcp", inbox)
    api = build_api(app, inbox, a2a, mcp)
    # The webhooks' channels close last, since Slack does not repeat a press that a stop cuts off.
    serving = race_beside(serve_http(api, listener), helper=app.run_webhooks())
    await race(serving, inbox.run(), a2a.run(), mcp.run())


def build_api(app: App, inbox: Inbox, a2a: ASGIApp, mcp: ASGIApp) -> FastAPI:
    api = FastAPI(title="halo-bot", version=__version__, swagger_ui_oauth2_redirect_url=None)
    api.state.authenticator = KeyAuthenticator(app.database, app.clock)
    api.state.body_reader = BodyReader()
    add_error_handlers(api)
    readiness = ReadinessCheck(app.database, app.clock, app.policy)
    api.include_router(asks.routes(inbox))  # first, since routes are tried in order
    api.include_router(monitoring.health_routes(readiness))
    api.include_router(monitoring.metrics_routes(app.database, readiness))
    api.include_router(ledger.routes(inbox))
    api.include_router(receipts.routes(inbox, app.secret_store))
    for spec in app.settings.networks.values():
        if spec.webhook_url:
            api.include_router(webhooks.routes(app.webhooks, spec))
    api.router.routes += [
        Route("/a/{person}/.well-known/agent-card.json", a2a, methods=["GET"]),
        # These get every method, and refuse the wrong ones themselves.
        Route("/a/{rest:path}", RequireKey(a2a)),
        Route("/mcp", RequireKey(mcp)),
        Route("/mcp/", RequireKey(mcp)),
    ]
    # A request that no route above takes gets 401 without a key. With one, it goes on to a router
    # of the same routes, which answers with 404, 405 or a redirect. So this must stay last.
    api.router.routes.append(_FallbackRoute("/", RequireKey(Router(api.routes))))
    return api


class _FallbackRoute(Route):
    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        return Match.FULL, {}
