"""Takes the requests that Telegram posts to the bot's webhook."""

import hmac
import json
import time
from collections.abc import Awaitable, Callable

from telegram import Bot, User

from halo_bot.channels.telegram import incoming
from halo_bot.core.channel import Receiver, WebhookReply, WebhookRequest, pass_on
from halo_bot.core.durations import DAY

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

        try:
            data = json.loads(request.body)
        except (ValueError, RecursionError):
            data = None
        update = incoming.parse_update(data, self._bot, await self._identity())
        if update is None:
            return WebhookReply(200, "Skipped, since it is not an update.")
        if update.sent_at is not None and time.time() - update.sent_at > MAX_AGE:
            return WebhookReply(200, "Skipped, since it is too old.")
        await pass_on(update.event, receiver, update.unique_id)
        return WebhookReply()
