"""Receives Telegram's updates by long polling.

python-telegram-bot's own updater confirms an update before it is handled, which loses presses.
This loop confirms an update only after the receiver has stored it.
"""

import time
from typing import NoReturn

from telegram import Bot, Update, User
from telegram.error import Conflict

from halo_bot.channels.telegram import incoming
from halo_bot.channels.telegram.errors import as_channel_errors
from halo_bot.channels.telegram.request import call
from halo_bot.core.channel import Receiver, pass_on

# All three are in seconds.
LONG_POLL_TIMEOUT = 25
OFFSET_LIFETIME = 120
CONFLICT_COOLDOWN = 20


class Poller:
    """Calls `getUpdates` in a loop, and keeps its offset from one `run` to the next."""

    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self._offset: int | None = None
        self._offset_at = self._conflict_at = 0.0

    async def run(self, receiver: Receiver, me: User) -> NoReturn:
        """Passes what arrives to `receiver`, until a poll or the receiver raises."""
        timeout = 0  # the first poll returns at once, to show whether polling works
        while True:
            # After an idle week, ids can restart lower, and an old offset would skip them.
            offset = self._offset if time.time() - self._offset_at < OFFSET_LIFETIME else None
            updates = await self._poll(offset, timeout)
            # Two programs that poll one bot take turns to fail, so one good poll does not prove
            # that the other has stopped.
            if time.time() - self._conflict_at > CONFLICT_COOLDOWN:
                receiver.listening()
            for update in sorted(updates, key=lambda update: update.update_id):
                # A card remembers its latest presses, which is enough where nobody can replay one.
                update_id = "" if update.callback_query else incoming.unique_id(update, me)
                await pass_on(incoming.parse(update, me), receiver, update_id)
            self._offset = max((update.update_id + 1 for update in updates), default=None)
            self._offset_at, timeout = time.time(), LONG_POLL_TIMEOUT

    async def _poll(self, offset: int | None, seconds: int) -> list[Update]:
        with as_channel_errors():
            try:
                updates = await call(
                    self._bot,
                    "getUpdates",
                    held_for=seconds,
                    offset=offset,
                    timeout=seconds,
                    allowed_updates=incoming.UPDATE_TYPES,
                )
            except Conflict:
                self._conflict_at = time.time()
                raise
        return [incoming.to_update(update, self._bot) for update in updates]
