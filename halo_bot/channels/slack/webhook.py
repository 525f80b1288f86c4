"""Takes the requests that Slack posts to the bot while the app's Socket Mode is off."""

import logging
import re
import time

from slack_bolt.async_app import AsyncApp
from slack_bolt.request.async_request import AsyncBoltRequest
from slack_sdk.signature import SignatureVerifier

from halo_bot.channels.slack import incoming
from halo_bot.channels.slack.workspace import Workspace
from halo_bot.core.channel import Receiver, WebhookReply, WebhookRequest
from halo_bot.core.errors import HaloError

log = logging.getLogger(__name__)
TIMESTAMP, SIGNATURE = "x-slack-request-timestamp", "x-slack-signature"
# Anyone can cause a refusal, so each reason is logged at most once in this many seconds.
WARN_EVERY = 60.0
MAX_CLOCK_SKEW = 5 * 60  # the SDK's limit
UNSIGNED = "It is not signed."
STALE = "Its time is over 5 minutes from the bot's. Check this machine's clock."
WRONG_SIGNATURE = (
    "Its signature does not match. Check that SLACK_SIGNING_SECRET is the app's Signing Secret, "
    "not its Client Secret."
)
FOREIGN = "It is from another Slack app or workspace than the bot token."


class WebhookHandler:
    def __init__(self, signing_secret: str, workspace: Workspace, command: str) -> None:
        self._secret = signing_secret
        self._workspace = workspace
        self._command = command
        self._app: AsyncApp | None = None
        self._locks = incoming.UserLocks()
        self._quiet_until: dict[str, float] = {}

    async def handle(self, request: WebhookRequest, receiver: Receiver) -> WebhookReply:
        """Stores the payload, and only then replies with 200. Raises `HaloError` if it cannot."""
        if not self._is_signed(request):
            # Slack checks the certificate of a command's URL with a request that it need not sign.
            if re.search(rb"(^|&)ssl_check=1(&|$)", request.body[:200]):
                return WebhookReply()
            if SIGNATURE not in request.headers:  # not Slack's, as from `halo doctor` or a scanner
                return WebhookReply(401, UNSIGNED)
            return self._refuse(401, STALE if _is_stale(request) else WRONG_SIGNATURE)
        try:
            # The signature covers no other header, so no other may steer Bolt.
            signed = AsyncBoltRequest(
                body=request.body.decode(),
                headers={name: request.headers[name] for name in (TIMESTAMP, SIGNATURE)},
            )
            async with self._locks.lock_for(signed):
                return await self._dispatch(signed, receiver)
        except HaloError:
            raise
        except Exception as error:
            return self._refuse(400, f"Its payload cannot be read: {type(error).__name__}.")

    def _is_signed(self, request: WebhookRequest) -> bool:
        """Makes Bolt's check ahead of Bolt, which would parse a stranger's body first."""
        timestamp, signature = (request.headers.get(name, "") for name in (TIMESTAMP, SIGNATURE))
        try:
            return SignatureVerifier(self._secret).is_valid(request.body, timestamp, signature)
        except (ValueError, TypeError, OverflowError):  # from a malformed header or body
            return False

    async def _dispatch(self, signed: AsyncBoltRequest, receiver: Receiver) -> WebhookReply:
        me = await self._workspace.identity()
        if signed.body.get("type") != "url_verification" and "ssl_check" not in signed.body:
            # An app has one secret for all the workspaces where it is installed.
            is_here = me.is_installation(signed.context.team_id, signed.context.enterprise_id)
            if not is_here or signed.body.get("api_app_id") != await self._workspace.app_id():
                return self._refuse(403, FOREIGN)
        self._app = self._app or incoming.bolt_app(
            self._workspace, me, self._command, receiver, self._secret
        )
        response = await incoming.dispatch(self._app, signed)
        if response.status == 404:  # nothing listens for it, and sending it again would not help
            return WebhookReply()
        return WebhookReply(response.status, response.body, response.headers["content-type"][0])

    def _refuse(self, status: int, reason: str) -> WebhookReply:
        if time.monotonic() >= self._quiet_until.get(reason, 0):
            self._quiet_until[reason] = time.monotonic() + WARN_EVERY
            log.warning("A request to Slack's webhook was refused. %s", reason)
        return WebhookReply(status, reason)


def _is_stale(request: WebhookRequest) -> bool:
    timestamp = request.headers.get(TIMESTAMP, "")
    return timestamp.isdecimal() and abs(time.time() - float(timestamp)) > MAX_CLOCK_SKEW
