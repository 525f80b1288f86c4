"""The queue behind `getUpdates` and the webhook."""

import time
from dataclasses import dataclass, field

from halo_bot.demo.fakes.server import Json

PRESS = "callback_query"
PRESS_LIFETIME = 150
MESSAGE_LIFETIME = 24 * 3600


@dataclass
class Update:
    id: int
    kind: str
    payload: Json
    at: float = field(default_factory=time.monotonic)
    # A repeat must reach the bot once, although its id has been confirmed already.
    owed: bool = False

    @property
    def expired(self) -> bool:
        lifetime = PRESS_LIFETIME if self.kind == PRESS else MESSAGE_LIFETIME
        return time.monotonic() - self.at > lifetime

    @property
    def queue(self) -> tuple[str, int]:
        """A webhook gets one person's presses in order, and likewise one chat's messages."""
        return self.kind, self.payload.get("from" if self.kind == PRESS else "chat", {}).get("id")

    @property
    def json(self) -> Json:
        return {"update_id": self.id, self.kind: self.payload}


class Updates:
    def __init__(self) -> None:
        self.next_id = 700_000_001
        # Empty means every kind. Like Telegram's, it applies only to updates made later.
        self.allowed: list[str] = []
        self._queue: list[Update] = []

    def __len__(self) -> int:
        return sum(not update.expired for update in self._queue)

    def add(self, kind: str, payload: Json) -> Update:
        update = Update(self.next_id, kind, payload)
        if not self.allowed or kind in self.allowed:
            self.next_id += 1
            self._queue.append(update)
        return update

    def repeat(self, update: Update) -> None:
        self._queue.insert(0, Update(update.id, update.kind, update.payload, owed=True))

    def drop(self, kind: str | None = None) -> None:
        """Forget the updates of one kind, or all."""
        self._queue = [update for update in self._queue if kind not in (None, update.kind)]

    def confirm(self, offset: int) -> None:
        """Forget the updates below the offset. A negative one keeps that many of the newest."""
        if offset < 0:
            self._queue = self._queue[offset:]
        self._queue = [u for u in self._queue if (u.id >= offset or u.owed) and not u.expired]

    def hand_out(self, limit: int) -> list[Json]:
        """The oldest updates. They stay queued until they are confirmed."""
        batch = self._queue[:limit]
        for update in batch:
            update.owed = False
        return [update.json for update in batch]

    def queues(self) -> set[object]:
        return {update.queue for update in self._queue if not update.expired}

    def first_of(self, queue: object) -> Update | None:
        return next((u for u in self._queue if u.queue == queue and not u.expired), None)

    def remove(self, update: Update) -> None:
        self._queue = [u for u in self._queue if u is not update and not u.expired]
