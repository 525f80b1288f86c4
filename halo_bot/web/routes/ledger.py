"""The ledger's HTTP routes."""

import asyncio
import json
import re
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response

from halo_bot.core.json_types import Json
from halo_bot.inbox.service import Inbox
from halo_bot.ledger.formats import FORMATS, Format
from halo_bot.runtime.memory import postpone_full_collections
from halo_bot.schemas.errors import Error
from halo_bot.schemas.events import EventRequest, EventsRequest, ReportRequest
from halo_bot.schemas.report import Report
from halo_bot.web.auth import agent_router, request_key
from halo_bot.web.routes.asks import IdempotencyKey

_REPORT_RESPONSE: Json = {
    "model": Report,
    "content": {chosen.media_type: {} for chosen in FORMATS.values()},
}


def routes(inbox: Inbox) -> APIRouter:
    router = agent_router(responses={"4XX": {"model": Error}})

    @router.post("/events", status_code=201)
    async def record(
        request: Request, body: EventRequest, idempotency_key: IdempotencyKey = None
    ) -> Response:
        """Records a step of this key's agent, and gives the event, with its `id`."""
        return _json_response(
            await inbox.record(request_key(request.scope), body, idempotency_key), 201
        )

    @router.get("/events")
    async def events(request: Request, query: Annotated[EventsRequest, Query()]) -> Response:
        """Gives `{events, more}`: this key's agent's events, oldest first."""
        found, more = await inbox.events(request_key(request.scope), query)
        return _json_response({"events": found, "more": more})

    @router.get("/report", responses={200: _REPORT_RESPONSE})
    async def report(
        request: Request,
        query: Annotated[ReportRequest, Query()],
        accept: Annotated[str, Header(include_in_schema=False)] = "",
    ) -> Response:
        """The report on this key's agent, in the format that `Accept` prefers."""
        chosen = _preferred_format(accept)
        with postpone_full_collections():
            body = await asyncio.to_thread(
                chosen.write, await inbox.report(request_key(request.scope), query)
            )
        headers = {"Vary": "Accept", "X-Content-Type-Options": "nosniff"}
        return Response(body, headers=headers, media_type=chosen.media_type)

    return router


def _json_response(body: object, status: int = 200) -> Response:
    return Response(json.dumps(body), status, media_type="application/json")


def _preferred_format(accept: str) -> Format:
    """Returns the format that `accept` weights highest, the first in a tie, or else JSON."""
    by_type = {chosen.media_type: chosen for chosen in FORMATS.values()}
    best, best_weight = FORMATS["json"], 0.0
    for entry in accept.lower().split(","):
        named = by_type.get(entry.partition(";")[0].strip())
        quality = re.search(r";\s*q=([01](?:\.\d*)?)", entry)
        weight = float(quality[1]) if quality else 1.0
        if named and weight > best_weight:
            best, best_weight = named, weight
    return best
