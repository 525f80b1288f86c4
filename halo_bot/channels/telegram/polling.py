"""Receives Telegram's updates by long polling.

python-telegram-bot's own updater confirms an update before it is handled, which loses presses.
This loop confirms an update only after the receiver has stored it.
"""

import time
from typing import NoReturn

from telegram import Bot, User
from telegram.error import Conflict

from halo_bot.channels.telegram import incoming
from halo_bot.channels.telegram.errors import as_channel_errors
from halo_bot.channels.telegram.request import call
from halo_bot.core.channel import Press, Receiver, RoomPress, pass_on
from halo_bot.core.json_types import Json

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
            for data in sorted(updates, key=lambda data: data["update_id"]):
                if update := incoming.parse_update(data, self._bot, me):
                    # A card remembers its latest presses, which is enough where none is replayed.
                    is_press = isinstance(update.event, Press | RoomPress)
                    await pass_on(update.event, receiver, "" if is_press else update.unique_id)
            self._offset = max((data["update_id"] + 1 for data in updates), default=None)
            self._offset_at, timeout = time.time(), LONG_POLL_TIMEOUT

    async def _poll(self, offset: int | None, seconds: int) -> list[Json]:
        with as_channel_errors():
            try:
                updates: list[Json] = await call(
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
        return updates
