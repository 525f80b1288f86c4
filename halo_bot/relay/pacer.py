"""Keeps a network's calls within its rate limits."""

from halo_bot.core.channel import Call, Rate
from halo_bot.core.ids import ChatId

_Bucket = tuple[Rate, ChatId | None]


class Pacer:
    def __init__(self, rates: tuple[Rate, ...]) -> None:
        self._rates = rates
        self._full_at: dict[_Bucket, float] = {}
        self._paused_until: dict[tuple[ChatId, Call], float] = {}

    def delay(self, chat: ChatId, call: Call, now: float) -> float:
        """Seconds until this call would be allowed."""
        waits = (
            self._full_at.get((rate, key), now) - (rate.burst - 1) / rate.per_second - now
            for rate, key in self._buckets(chat, call)
        )
        return max([0.0, self._paused_until.get((chat, call), now) - now, *waits])

    def reserve(self, chat: ChatId, call: Call, now: float) -> float:
        """Takes the next turn for this call, and returns the seconds until it comes."""
        delay = self.delay(chat, call, now)
        for rate, key in self._buckets(chat, call):
            full_at = max(self._full_at.get((rate, key), now), now + delay)
            self._full_at[rate, key] = full_at + 1 / rate.per_second
        return delay

    def pause(self, chat: ChatId, call: Call, until: float) -> None:
        """After a failure: holds this call, and those that share a limit with it."""
        for held in {call}.union(*(rate.calls for rate, _ in self._buckets(chat, call))):
            self._paused_until[chat, held] = until

    def _buckets(self, chat: ChatId, call: Call) -> list[_Bucket]:
        return [(r, chat if r.per_chat else None) for r in self._rates if call in r.calls]
