"""The `/v1` routes: asks, rehearsals, sessions and news."""

from typing import Annotated

from fastapi import APIRouter, Header, Query, Request
from pydantic import BaseModel

from halo_bot.core.withdrawal import Cause
from halo_bot.inbox.long_poll import MAX_WAIT
from halo_bot.inbox.service import Inbox
from halo_bot.runtime.tasks import race
from halo_bot.schemas.asks import (
    Ask,
    AskRequest,
    NewsRequest,
    Rehearsal,
    ResultRequest,
    SessionRequest,
)
from halo_bot.schemas.errors import Error
from halo_bot.web.auth import agent_router, rechecks_key, request_key

IdempotencyKey = Annotated[
    str | None, Header(max_length=255, description="Sent again, it gives the same result.")
]
WaitSeconds = Annotated[
    float, Query(ge=0, allow_inf_nan=False, description="Seconds; 25 at most count.")
]
SeenRevision = Annotated[
    str | None, Query(max_length=100, description="A `revision`. Any other ends the wait too.")
]


class Created(BaseModel):
    id: str


class Queued(BaseModel):
    queued: int


def routes(inbox: Inbox) -> APIRouter:
    router = agent_router(prefix="/v1", responses={"4XX": {"model": Error}})

    @router.post("/asks", status_code=201, response_model_exclude_none=True)
    @rechecks_key
    async def ask(
        request: Request, body: AskRequest, idempotency_key: IdempotencyKey = None
    ) -> Ask:
        """Asks a person, unless a rule decides."""
        return await inbox.ask(request_key(request.scope), body, idempotency_key)

    @router.get("/asks/{id}", response_model_exclude_none=True)
    @rechecks_key
    async def read(
        request: Request, id: str, wait: WaitSeconds = 0, seen: SeenRevision = None
    ) -> Ask:
        """Reads an ask, waiting for its end if told to. Only `approved` is an approval."""
        key = request_key(request.scope)

        async def read_on_disconnect() -> Ask:
            while (await request.receive())["type"] != "http.disconnect":
                pass
            return await inbox.read(key, id, check_key=True)

        # Stop waiting when the client disconnects, or the wait would keep renewing the lease.
        waiting = inbox.read(key, id, min(wait, MAX_WAIT), seen, check_key=True)
        return await race(waiting, read_on_disconnect())

    @router.delete("/asks/{id}", response_model_exclude_none=True)
    async def withdraw(request: Request, id: str, cause: Cause | None = None) -> Ask:
        """Withdraws an ask. Its card gives the `cause`. One that has ended stays as it ended."""
        return await inbox.withdraw(request_key(request.scope), id, cause)

    @router.post("/asks/{id}/result", response_model_exclude_none=True)
    async def add_result(request: Request, id: str, body: ResultRequest) -> Ask:
        """Reports, once, how an approved ask's command ended. Its cards then show that."""
        return await inbox.add_result(request_key(request.scope), id, body)

    @router.post("/rehearsals", response_model_exclude_none=True)
    async def rehearse(request: Request, body: AskRequest) -> Rehearsal:
        """Says how this ask would start, or why it would be refused. It asks nobody."""
        return await inbox.rehearse(request_key(request.scope), body)

    @router.post("/sessions", status_code=201)
    async def open_session(request: Request, body: SessionRequest) -> Created:
        """Makes a session, whose rules never change."""
        return Created(id=await inbox.open_session(request_key(request.scope), body))

    @router.post("/news", status_code=202, name="tell")  # the name gives the operation id
    async def send_news(
        request: Request, body: NewsRequest, idempotency_key: IdempotencyKey = None
    ) -> Queued:
        """Sends a text, or a run's notice and its one summary."""
        key = request_key(request.scope)
        return Queued(queued=await inbox.send_news(key, body, idempotency_key))

    return router
