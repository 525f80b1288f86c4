"""Takes the requests that Telegram posts to the bot's webhook."""

import hmac
import json
import logging
import time
from collections.abc import Awaitable, Callable

from telegram import Bot, User

from halo_bot.channels.telegram import incoming
from halo_bot.core.channel import Receiver, WebhookReply, WebhookRequest, pass_on
from halo_bot.core.durations import DAY

log = logging.getLogger(__name__)
SECRET_HEADER = "x-telegram-bot-api-secret-token"
# Telegram gives an update up after one day, so an older one is a replay.
MAX_AGE = 2 * DAY


def secret_token(bot_token: str, salt: str) -> str:
    """Returns the webhook's secret, which is the same in every process.

    Whoever has it can forge a press. So neither the bot token nor the database, which holds the
    salt, is enough to work it out, and a new bot token replaces it.
    """
    return hmac.new(bot_token.encode(), salt.encode(), "sha256").hexdigest()


class WebhookHandler:
    def __init__(self, bot: Bot, url: str, identity: Callable[[], Awaitable[User]]) -> None:
        self._bot = bot
        self._url = url
        self._identity = identity
        self._secret = b""

    async def handle(self, request: WebhookRequest, receiver: Receiver) -> WebhookReply:
        """Stores the update, and only then replies with 200, which makes Telegram forget it."""
        if not self._secret:
            salt = await receiver.claim_webhook(self._url)
            self._secret = secret_token(self._bot.token, salt).encode()
        if not hmac.compare_digest(request.headers.get(SECRET_HEADER, "").encode(), self._secret):
            return WebhookReply(401, "The secret token is missing or wrong.")

        me = await self._identity()
        try:
            update = incoming.to_update(json.loads(request.body), self._bot)
            event, update_id = incoming.parse(update, me), incoming.unique_id(update, me)
            sent_at = incoming.sent_at(update)
        except Exception as error:
            # Any other status would bring it back for a day, ahead of the chat's later updates.
            log.warning("An update from Telegram could not be read: %s", type(error).__name__)
            return WebhookReply(200, "Skipped, since it is not an update.")
        if sent_at is not None and time.time() - sent_at > MAX_AGE:
            return WebhookReply(200, "Skipped, since it is too old.")
        await pass_on(event, receiver, update_id)
        return WebhookReply()
