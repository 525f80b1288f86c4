"""Chooses, in the leader, between polling and the webhook, and tells Telegram which it is.

Telegram has one queue of updates for both. No call here drops it, so a switch loses none.
"""

import asyncio
import logging
import time
from contextlib import suppress
from typing import NoReturn

from telegram import Bot, User
from telegram.error import BadRequest

from halo_bot.channels.telegram.errors import as_channel_errors
from halo_bot.channels.telegram.incoming import UPDATE_TYPES
from halo_bot.channels.telegram.polling import Poller
from halo_bot.channels.telegram.webhook import secret_token
from halo_bot.core.channel import ChannelError, FailureKind, Receiver, Role, WebhookStatus
from halo_bot.core.text import mask, safe_line

log = logging.getLogger(__name__)
# Telegram keeps one person's presses in order, and one chat's messages, whatever this is.
MAX_CONNECTIONS = 10
# The rest are in seconds. This is how often the leader asks Telegram how the webhook does.
CHECK_INTERVAL = {Role.SERVER: 10.0, Role.WORKER: 3.0, Role.COMMAND: 1.0}
RECHECK_AFTER = 1.0
# How long a process without HTTP polls before it tries the webhook again.
WORKER_POLLS_FOR = 600
RESTORE_TIMEOUT = 5

FOREIGN_WEBHOOK = (
    "This bot has a webhook that another program set, so its presses go there. Delete it, or use "
    "another bot."
)


class Transport:
    """`url` is the webhook's address by this process's settings, or empty for polling."""

    def __init__(self, bot: Bot, url: str) -> None:
        self._bot = bot
        self._url = url
        self._poller = Poller(bot)
        self._is_set = False

    async def run(self, receiver: Receiver, me: User) -> NoReturn:
        if receiver.role is Role.COMMAND:
            await self._run_for_command(receiver, me)
        elif not self._url:
            await self._poll(receiver, me)
        elif receiver.role is Role.WORKER:
            await self._run_without_http(receiver, me)
        else:
            await self._keep_webhook(receiver)

    async def status(self) -> WebhookStatus:
        with as_channel_errors():
            info = await self._bot.get_webhook_info()
        error = _safe_error(info.last_error_message or "")
        failed_at = info.last_error_date.timestamp() if info.last_error_date else None
        return WebhookStatus(info.url, info.pending_update_count, error, failed_at)

    async def _poll(self, receiver: Receiver, me: User) -> NoReturn:
        """Polls, and first deletes the webhook if this bot set it. Another's makes a poll fail."""
        url = (await self.status()).url
        if url and await receiver.webhook_salt(url):
            await self._delete()
            log.info("Telegram's webhook is deleted, and the bot polls")
        await self._poller.run(receiver, me)

    async def _keep_webhook(self, receiver: Receiver) -> NoReturn:
        """Sets the webhook, and raises if it fails. It stays set when the bot stops."""
        while True:
            if (await self._ensure_webhook(receiver)).is_failing(time.time()):
                await asyncio.sleep(RECHECK_AFTER)  # the update may only have been on its way
                if (status := await self.status()).is_failing(time.time()):
                    if "401" in status.error:  # someone may have set it again, without our secret
                        await self._set(self._url, await receiver.claim_webhook(self._url))
                    problem = f"Telegram cannot deliver to {status.url}: {status.error}."
                    raise ChannelError(FailureKind.LATER, f"{problem} Check HALO_PUBLIC_URL.")
            receiver.listening()
            await asyncio.sleep(CHECK_INTERVAL[receiver.role])

    async def _run_without_http(self, receiver: Receiver, me: User) -> NoReturn:
        """Leaves the updates to the processes that serve HTTP, and polls if none takes them."""
        while True:
            await self._ensure_webhook(receiver)
            if await self._wait_until_stuck(receiver, self._url):
                log.warning("Nothing takes Telegram's updates at %s, so the bot polls", self._url)
                with suppress(TimeoutError):
                    async with asyncio.timeout(WORKER_POLLS_FOR):
                        await self._poll(receiver, me)

    async def _run_for_command(self, receiver: Receiver, me: User) -> NoReturn:
        """Leaves the bot's webhook alone while it works, as it does if it wakes a sleeping bot.

        If nothing takes the updates there, this polls for them, and puts the webhook back after.
        """
        while (url := (await self.status()).url) and (salt := await receiver.webhook_salt(url)):
            if await self._wait_until_stuck(receiver, url):
                try:
                    await self._poll(receiver, me)
                finally:
                    await self._restore(url, salt)
        await self._poller.run(receiver, me)

    async def _wait_until_stuck(self, receiver: Receiver, url: str) -> bool:
        """Returns True once updates wait at two checks in a row, or False if the URL changes."""
        waited = False
        while (status := await self.status()).url == url:
            if waited and status.pending:
                return True
            waited = bool(status.pending)
            receiver.listening()
            await asyncio.sleep(CHECK_INTERVAL[receiver.role])
        return False

    async def _ensure_webhook(self, receiver: Receiver) -> WebhookStatus:
        """Sets the webhook if it is missing, and once in any case, since its secret is hidden."""
        status = await self.status()
        if self._is_set and status.url == self._url:
            return status
        if status.url and status.url != self._url and not await receiver.webhook_salt(status.url):
            raise ChannelError(FailureKind.BLOCKED, FOREIGN_WEBHOOK)
        # The claim comes first, so that a crash cannot leave a webhook that looks like another's.
        await self._set(self._url, await receiver.claim_webhook(self._url))
        self._is_set = True
        log.info("Telegram posts its updates to %s", self._url)
        return await self.status()

    async def _restore(self, url: str, salt: str) -> None:
        try:
            async with asyncio.timeout(RESTORE_TIMEOUT):
                await self._set(url, salt)
        except (ChannelError, TimeoutError):
            log.error("Telegram's webhook could not be put back. The bot sets it when it starts.")

    async def _set(self, url: str, salt: str) -> None:
        with as_channel_errors():
            try:
                await self._bot.set_webhook(
                    url,
                    max_connections=MAX_CONNECTIONS,
                    allowed_updates=UPDATE_TYPES,
                    secret_token=secret_token(self._bot.token, salt),
                )
            except BadRequest as error:
                problem = f"Telegram will not post to {url}: {_safe_error(error.message)}."
                fix = "Correct HALO_PUBLIC_URL, or remove it to poll."
                raise ChannelError(FailureKind.BLOCKED, f"{problem} {fix}") from None

    async def _delete(self) -> None:
        with as_channel_errors():
            await self._bot.delete_webhook()
        self._poller = Poller(self._bot)  # an offset from before the webhook could skip updates


def _safe_error(message: str) -> str:
    return safe_line(mask(message), 100).rstrip(". ")
