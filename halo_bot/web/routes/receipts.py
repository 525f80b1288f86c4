"""The routes of an ask's receipt, and of the public key that verifies it.

The JWT library takes megabytes and most bots sign nothing, so it loads at the first request.
"""

import asyncio
import logging
from typing import TYPE_CHECKING

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from halo_bot.core.errors import HaloError
from halo_bot.core.json_types import Json
from halo_bot.inbox.asks import find_approved
from halo_bot.inbox.service import Inbox
from halo_bot.schemas.errors import Error
from halo_bot.store.secrets import SecretStore
from halo_bot.web.auth import agent_router, request_key

if TYPE_CHECKING:
    from halo_bot.receipts.tokens import SigningKey

log = logging.getLogger(__name__)


class SignedReceipt(BaseModel):
    receipt: str = Field(description="A JWT, signed with EdDSA.")


def routes(inbox: Inbox, secret_store: SecretStore) -> APIRouter:
    public, for_agents = APIRouter(), agent_router(responses={"4XX": {"model": Error}})
    loader = _KeyLoader(inbox, secret_store)

    @public.get("/.well-known/jwks.json")
    async def jwks() -> Json:
        """The public key that verifies receipts and checkpoints. It needs no key."""
        return (await loader.load()).jwks()

    @for_agents.get("/v1/asks/{id}/receipt")
    async def receipt(request: Request, id: str) -> SignedReceipt:
        """Returns the signed receipt of an approved ask."""
        from halo_bot.receipts.claims import receipt_of
        from halo_bot.receipts.tokens import TokenType

        key = request_key(request.scope)
        question = await inbox.transact(find_approved, key, id)
        claims = await asyncio.to_thread(receipt_of, question, key.name)  # masking may take long
        token = (await loader.load()).sign(TokenType.RECEIPT, claims.model_dump())
        return SignedReceipt(receipt=token)

    public.include_router(for_agents)
    return public


class _KeyLoader:
    """Reads the signing key for each request, so that all replicas follow its replacement."""

    def __init__(self, inbox: Inbox, secret_store: SecretStore) -> None:
        self._inbox = inbox
        self._secret_store = secret_store
        # Anyone may ask for the public key. A flood of that waits here, and not ahead of presses.
        self._lock = asyncio.Lock()
        self._logged = ""

    async def load(self) -> "SigningKey":
        from halo_bot.services.signing_key import ensure_signing_key

        try:
            async with self._lock:
                return await self._inbox.transact(ensure_signing_key, self._secret_store)
        except HaloError as error:
            if error.retryable:
                raise
            if str(error) != self._logged:
                self._logged = str(error)
                log.warning("%s", error)
            # The cause names paths, which a caller must not learn.
            message = "The bot cannot decrypt its signing key. Its log says what to do."
            raise HaloError(message, "unavailable") from None
