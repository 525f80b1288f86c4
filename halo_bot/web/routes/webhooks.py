"""`/webhooks/{network}`. It needs no key: each channel checks that its network sent the request."""

import logging
from urllib.parse import unquote, urlsplit

from fastapi import APIRouter, Request, Response
from starlette.requests import ClientDisconnect

from halo_bot.core.channel import NetworkSpec, WebhookRequest, webhook_path
from halo_bot.core.errors import HaloError, RequestError
from halo_bot.web.webhook_bodies import WebhookBodyReader
from halo_bot.workers.incoming.webhooks import WebhookDispatcher

log = logging.getLogger(__name__)


def routes(dispatcher: WebhookDispatcher, spec: NetworkSpec) -> APIRouter:
    """Returns the route of a network that is in webhook mode."""
    router = APIRouter(include_in_schema=False)
    bodies = WebhookBodyReader()

    async def receive(request: Request) -> Response:
        try:
            body = await bodies.read(request)
            reply = await dispatcher.handle(spec.network, WebhookRequest(request.headers, body))
        except ClientDisconnect:
            return Response(status_code=400)
        except RequestError:
            raise
        except HaloError as error:
            log.warning("A request from %s was not stored: %s", spec.title, error)
            # The cause stays in the log, since the caller may be anyone.
            return Response("The request was not stored. Send it again.", 503)
        return Response(reply.body, reply.status, media_type=reply.content_type)

    # A proxy may or may not take the public URL's own path off.
    for path in {webhook_path(spec.network), unquote(urlsplit(spec.webhook_url).path)}:
        router.add_api_route(path, receive, methods=["POST"])
    return router
