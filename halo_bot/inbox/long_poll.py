"""Long polling: reads of an ask that wait for it to end, or to change."""

import asyncio
import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import NoReturn

from halo_bot.core.errors import RequestError
from halo_bot.core.ids import QuestionId
from halo_bot.core.question import Question, State
from halo_bot.inbox import asks as inbox_asks
from halo_bot.inbox.convert import ask_of
from halo_bot.inbox.waiting import revision_of
from halo_bot.runtime.clock import Clock
from halo_bot.schemas.asks import Ask
from halo_bot.store import asks, keys
from halo_bot.store.asks import AskRow
from halo_bot.store.database import Database, DatabaseError, Tx
from halo_bot.store.keys import Key
from halo_bot.store.signals import BlockedChatsChanged, DatabaseChanged, QuestionChanged, Signal

# The longest wait, in seconds. It is under the 30 s within which hosting routers want a reply.
MAX_WAIT = 25.0
MAX_LONG_POLLS = 1000
# `run` pauses this long before a refresh, so that many new waiters share one transaction.
_BATCH_DELAY = 0.02
# A transaction works out at most this many revisions, so that no press waits long behind it.
_REVISION_BATCH = 10


@dataclass(eq=False)
class _Waiter:
    key: Key
    row: AskRow
    renewed_at: float
    seen: str | None  # the revision that it has, if any other should end its wait
    check_secret: bool = False  # its key may have been rotated, so every answer needs a read
    closed_question: Question | None = None  # comes with the signal, and saves a read
    wake: asyncio.Event = field(default_factory=asyncio.Event)


def _is_awaited_change(ask: Ask, seen: str | None) -> bool:
    return ask.state != "waiting" or seen not in (None, ask.revision)


def _read(tx: Tx, key: Key, ask_id: str, *, check_key: bool = False) -> tuple[Ask, AskRow, float]:
    """Reads an ask, and also returns how many seconds the reader's secret has left."""
    if check_key:
        inbox_asks.reload_key(tx, key)
    secret_left = keys.seconds_left(tx, key)
    if not secret_left:
        raise RequestError("unauthorized", "This key was rotated, and this secret has ended.")
    return *inbox_asks.read(tx, key, ask_id), secret_left


class LongPolls:
    """Tracks this process's waiting reads, wakes them, and renews the leases of their asks."""

    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self._waiters: dict[QuestionId, set[_Waiter]] = {}
        self._count_by_key: Counter[int] = Counter()
        self._refresh_needed = asyncio.Event()
        self._may_have_changed = False
        self._stopped = False

    async def read(
        self, key: Key, ask_id: str, wait: float, seen: str | None, *, check_key: bool
    ) -> Ask:
        """Returns the ask once it has ended, `wait` seconds have passed, or `run` has stopped.

        With `seen`, it also returns once the ask's revision is another.
        """
        signals: set[Signal] = set()
        # Collect signals during the read, or a change just after it would not wake the waiter.
        with self._database.signals.subscribe(signals.add):
            ask, row, secret_left = await self._database.run(
                _read, key, ask_id, check_key=check_key
            )
        deadline = self._clock.monotonic() + wait
        if _is_awaited_change(ask, seen) or wait <= 0 or self._stopped:
            return ask

        with self._register(key, row, seen) as waiter:
            if signals & {
                QuestionChanged(row.question_id),
                DatabaseChanged(),
                BlockedChatsChanged(),
            }:
                waiter.wake.set()
            while (
                not _is_awaited_change(ask, seen)
                and not self._stopped
                and (remaining := deadline - self._clock.monotonic()) > 0
            ):
                waiter.check_secret |= math.isfinite(secret_left)
                await self._clock.sleep(min(remaining, secret_left), waiter.wake)
                if waiter.closed_question and not waiter.check_secret:
                    return ask_of(waiter.closed_question)
                waiter.wake.clear()
                if not self._stopped:
                    ask, _, secret_left = await self._database.run(_read, key, ask_id)
            return ask

    async def run(self) -> NoReturn:
        """Wakes the waiters and renews their leases until cancelled, and then releases them all."""
        try:
            with self._database.signals.subscribe(self._on_signal):
                while True:
                    self._refresh_needed.clear()
                    with suppress(DatabaseError):
                        await self._refresh()
                    leases = [w.row.lease for w in self._all_waiters() if w.row.lease]
                    await self._clock.sleep(min(leases, default=300) / 6, self._refresh_needed)
                    await self._clock.sleep(_BATCH_DELAY)
        finally:
            self._stopped = True
            for waiter in self._all_waiters():
                waiter.wake.set()

    @contextmanager
    def _register(self, key: Key, row: AskRow, seen: str | None) -> Iterator[_Waiter]:
        if self._count_by_key[key.id] >= MAX_LONG_POLLS:
            raise RequestError("rate_limited", f"A key may have {MAX_LONG_POLLS} waits at once.")
        self._count_by_key[key.id] += 1
        waiter = _Waiter(key, row, self._clock.monotonic(), seen)
        self._waiters.setdefault(row.question_id, set()).add(waiter)
        if row.lease:
            self._refresh_needed.set()
        try:
            yield waiter
        finally:
            self._count_by_key[key.id] -= 1
            self._waiters[row.question_id].discard(waiter)
            if not self._waiters[row.question_id]:
                del self._waiters[row.question_id]

    def _on_signal(self, signal: Signal) -> None:
        if isinstance(signal, QuestionChanged):
            closed = signal.to if signal.to and signal.to.state is State.CLOSED else None
            for waiter in self._waiters.get(signal.question, ()):
                waiter.closed_question = closed
                waiter.wake.set()
        elif isinstance(signal, DatabaseChanged) and self._waiters:
            for waiter in self._all_waiters():
                waiter.check_secret = True
            self._compare_revisions()
        elif isinstance(signal, BlockedChatsChanged) and self._waiters:
            self._compare_revisions()

    def _compare_revisions(self) -> None:
        """Has `run` look for changes that came with no signal for their question."""
        self._may_have_changed = True
        self._refresh_needed.set()

    def _all_waiters(self) -> list[_Waiter]:
        return [waiter for waiters in self._waiters.values() for waiter in waiters]

    async def _refresh(self) -> None:
        """Renews the leases that are due, and wakes the waiters whose asks have ended or changed.

        It also wakes those whose key was rotated. The waiters share these transactions, instead of
        having one each.
        """
        now, waiters = self._clock.monotonic(), self._all_waiters()
        due = [w for w in waiters if w.row.lease and now - w.renewed_at > w.row.lease / 3]
        changed, self._may_have_changed = self._may_have_changed, False
        if not (due or changed):
            return

        def renew_and_find_changed(tx: Tx) -> list[_Waiter]:
            if due:
                asks.mark_read(tx, [waiter.row.id for waiter in due])
            checked = waiters if changed else due
            still_waiting = asks.still_waiting(tx, {w.row.question_id for w in checked})
            readers = {waiter.key for waiter in waiters} if changed else ()
            rotated = {key for key in readers if math.isfinite(keys.seconds_left(tx, key))}
            return [
                waiter
                for waiter in checked
                if waiter.row.question_id not in still_waiting or waiter.key in rotated
            ]

        to_wake = await self._database.run(renew_and_find_changed)
        for waiter in due:
            waiter.renewed_at = now
        for waiter in to_wake:
            waiter.wake.set()
        if changed:
            await self._wake_revised([w for w in waiters if w.seen and not w.wake.is_set()])

    async def _wake_revised(self, waiters: list[_Waiter]) -> None:
        def revised(tx: Tx, batch: list[_Waiter]) -> list[_Waiter]:
            return [w for w in batch if w.seen != revision_of(tx, w.row.question_id)]

        for start in range(0, len(waiters), _REVISION_BATCH):
            batch = waiters[start : start + _REVISION_BATCH]
            for waiter in await self._database.run(revised, batch):
                waiter.wake.set()
