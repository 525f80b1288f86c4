"""Wakes the chats that have work, at the start and after another process has written.

Each wake costs a transaction. With a backlog in a thousand chats, waking them all at once, or again
after each write, would keep presses waiting.
"""

from collections.abc import Callable, Mapping

from halo_bot.core.ids import ChatId
from halo_bot.runtime.clock import Clock
from halo_bot.store.due_work import DueWork

WAKE_BATCH, WAKE_PAUSE = 10, 0.01


class Backlog:
    def __init__(self, wake: Callable[[ChatId], object], clock: Clock) -> None:
        self.rate_limited: set[ChatId] = set()  # these wake by themselves when their turn comes
        self._wake = wake
        self._clock = clock
        self._seen: Mapping[ChatId, DueWork] = {}

    async def wake_chats(self, due: Mapping[ChatId, DueWork]) -> None:
        """Wakes the most urgent first, and none that awaits its turn with the work that it had."""
        before, self._seen = self._seen, due
        chats = [c for c in due if c not in self.rate_limited or due[c] != before.get(c)]
        for number, chat_id in enumerate(sorted(chats, key=lambda chat: due[chat][0])):
            if number and number % WAKE_BATCH == 0:
                await self._clock.sleep(WAKE_PAUSE)
            self._wake(chat_id)
