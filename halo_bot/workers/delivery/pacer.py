"""Keeps a network's calls within its rate limits."""

from halo_bot.core.channel import ChannelCall, RateLimit
from halo_bot.core.chat import Chat
from halo_bot.core.ids import ChatId
from halo_bot.runtime.rate_limiter import RateLimiter

# A queued chat wakes this long after a token is free, so that an urgent call can take it first.
_QUEUE_DELAY = 0.01
# A queued chat that is this late has no more work, and loses its place.
_QUEUE_TIMEOUT = 0.2


class Pacer:
    """Says how long a chat must wait before a call, given all the rate limits of its network.

    A shared chat is held to `room_rates` as well, which no private chat draws from.
    """

    def __init__(
        self, rates: tuple[RateLimit, ...], room_rates: tuple[RateLimit, ...] = ()
    ) -> None:
        self._private_rates = rates
        self._limiters = {r: RateLimiter(r.per_second, r.burst) for r in (*rates, *room_rates)}
        self._paused_until: dict[tuple[ChatId, ChannelCall], float] = {}
        self._prune_above = 0
        # For each limit that all chats share: the waiting chats, in order, and when each wakes.
        self._queues: dict[RateLimit, dict[ChatId, float]] = {
            rate: {} for rate in self._limiters if not rate.per_chat
        }

    def delay(self, chat: Chat, call: ChannelCall, now: float) -> float:
        """Returns the seconds until this call would be allowed."""
        allowed_at = (self._available_at(rate, chat, now) for rate in self._rates_for(chat, call))
        return max([now, self._paused_until.get((chat.id, call), now), *allowed_at]) - now

    def line_up(self, chat: Chat, call: ChannelCall, now: float) -> float:
        """Returns the `delay`, after queueing the chat behind others that wait for a shared limit.

        Queued chats wake one at a time, instead of all waking for every token. A chat that calls
        only `delay` goes ahead of the queue.
        """
        wake_at = now + self.delay(chat, call, now)
        rates = self._rates_for(chat, call)
        for rate, queue in self._queues.items():
            free_at = self._available_at(rate, chat, now)
            # A chat that must wait longer for its own limit would only leave a gap in the queue.
            if rate in rates and free_at > now and wake_at <= free_at + _QUEUE_DELAY:
                for idle in [other for other, due in queue.items() if due < now - _QUEUE_TIMEOUT]:
                    del queue[idle]
                ahead = [*queue, chat.id].index(chat.id)
                wake_at = queue[chat.id] = free_at + _QUEUE_DELAY + ahead / rate.per_second
        return wake_at - now

    def reserve(self, chat: Chat, call: ChannelCall, now: float) -> float:
        """Takes a token from each limit on this call, and returns the seconds to wait first."""
        delay = self.delay(chat, call, now)
        for rate in self._rates_for(chat, call):
            self._limiters[rate].reserve(_bucket_key(rate, chat), now, delay=delay)
            self._queues.get(rate, {}).pop(chat.id, None)
        return delay

    def pause(self, chat: Chat, call: ChannelCall, now: float, seconds: float) -> None:
        """Pauses this call in this chat after a failure, with the calls that share its limits."""
        for paused in {call}.union(*(rate.calls for rate in self._rates_for(chat, call))):
            self._paused_until[chat.id, paused] = now + seconds
        if len(self._paused_until) > self._prune_above:  # not each time: an outage pauses all chats
            self._paused_until = {key: end for key, end in self._paused_until.items() if end > now}
            self._prune_above = 2 * len(self._paused_until)

    def _rates_for(self, chat: Chat, call: ChannelCall) -> list[RateLimit]:
        rates = self._limiters if chat.is_shared else self._private_rates
        return [rate for rate in rates if call in rate.calls]

    def _available_at(self, rate: RateLimit, chat: Chat, now: float) -> float:
        return self._limiters[rate].available_at(_bucket_key(rate, chat), now)


def _bucket_key(rate: RateLimit, chat: Chat) -> ChatId | None:
    return chat.id if rate.per_chat else None
