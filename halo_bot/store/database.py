"""Runs transactions: each is one plain function, and they run one at a time in a worker thread."""

import asyncio
import math
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import Concatenate, Generic, NamedTuple, ParamSpec, Protocol, TypeVar

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from halo_bot.store.failures import DatabaseError as DatabaseError
from halo_bot.store.failures import Failure, database_error, from_driver_error
from halo_bot.store.lock_wait import ATTEMPT_TIMEOUT, FAIL_FAST, LockTimer
from halo_bot.store.signals import DatabaseChanged, Signal, SignalBus

P = ParamSpec("P")
T = TypeVar("T")

# For this many seconds after a query met damage, the database counts as damaged.
DAMAGE_MEMORY = 60.0


class Lock(Protocol):
    """The lock that the one leading process holds."""

    async def try_acquire(self) -> bool: ...

    async def mark_wanted(self) -> None:
        """Tells a temporary leader to give way. The mark lasts until `release`."""

    async def lost(self) -> None:
        """Returns if the lock can no longer be counted on."""

    async def release(self) -> None:
        """Gives up the lock and the mark, if this holds them."""


class Backend(Protocol):
    """What differs between databases. Whatever touches the connection runs in the worker."""

    name: str  # for people; it holds no password
    lock_timeout: float  # how many seconds a transaction goes on trying while others hold a lock

    def begin(self) -> AbstractContextManager[Connection]:
        """Starts a transaction that excludes every other, in any process.

        It fails after waiting `ATTEMPT_TIMEOUT` for any one lock.
        """

    def find_damage(self, stop: threading.Event) -> str:
        """Describes the first damage found, if any. It has its own connection, for any thread."""

    def free_bytes(self) -> int | None:
        """Returns the free space on the database's disk, if that can be known."""

    def announce(self, connection: Connection) -> None:
        """Tells other processes, at commit, that something has changed. It must come last."""

    def changes(self, worker: ThreadPoolExecutor) -> AsyncIterator[None]:
        """Yields after other processes' announcements."""

    def leader_lock(self, worker: ThreadPoolExecutor) -> Lock: ...

    def is_led(self, connection: Connection) -> bool:
        """Whether any process holds the leader's lock."""

    def is_lead_wanted(self, connection: Connection) -> bool:
        """Whether any process has called `mark_wanted` on that lock."""

    def close(self) -> None: ...


@dataclass
class Tx:
    """One transaction: its connection, its time, and what follows if it commits.

    The functions in `after_commit` run first, before any other transaction starts. The event loop
    then emits the signals.
    """

    sql: Connection
    now: float
    signals: dict[Signal, None] = field(default_factory=dict)
    after_commit: list[Callable[[], None]] = field(default_factory=list)

    def emit(self, signal: Signal) -> None:
        self.signals[signal] = None


Step = Callable[[Tx], None]


class _Committed(NamedTuple, Generic[T]):
    value: T
    signals: list[Signal]


class _StepError(Exception):
    """A step of `Database.before_commit` has crashed."""


def _run_steps(tx: Tx, steps: Sequence[Step]) -> None:
    try:
        for step in steps:
            step(tx)
    except DBAPIError:
        raise
    except Exception as error:
        raise _StepError from error


class Database:
    def __init__(self, backend: Backend, now: Callable[[], float]) -> None:
        self.name = backend.name
        self.signals = SignalBus()
        self.write_failed = False  # stays set until `write_check.check_by_writing` passes
        self._damage_met_at = -math.inf
        self._lock_timer = LockTimer()
        self._closing = False
        self._failed = False
        self._last_steps: list[Step] = []
        self._backend = backend
        self._now = now
        self._loop = asyncio.get_running_loop()
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="halo-database")

    async def run(
        self, work: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Runs `work(tx, ...)` in one transaction, and returns its result.

        All of it commits, or none. `work` must make no network call. If it meets a lock, it is
        rolled back and run again, for the backend's `lock_timeout` or as `fail_fast_on_lock` says.
        """
        fail_fast = FAIL_FAST.get()
        if fail_fast and self._lock_timer.is_long():
            raise self._locked_error()
        job = self._worker.submit(self._retry, lambda tx: work(tx, *args, **kwargs), fail_fast)
        result: asyncio.Future[T] = self._loop.create_future()
        job.add_done_callback(lambda _: self._loop.call_soon_threadsafe(self._report, job, result))
        try:
            return await (self._unless_locked(job, result) if fail_fast else result)
        finally:
            job.cancel()
            result.cancel()

    @contextmanager
    def before_commit(self, step: Step) -> Iterator[None]:
        """Runs `step` at the end of every transaction that has signals, until the block ends.

        A step is only a shortcut. If it crashes, the transaction is run again without any.
        """
        self._last_steps.append(step)
        try:
            yield
        finally:
            self._last_steps.remove(step)

    def _report(self, job: Future[_Committed[T]], result: asyncio.Future[T]) -> None:
        """Emits a finished job's signals, even if its caller has gone, and then wakes the caller.

        Both happen in one step of the event loop, so nothing that a signal starts gets far ahead.
        """
        if job.cancelled():
            return
        if error := job.exception():
            if not result.done():
                result.set_exception(error)
            return
        try:
            self.signals.emit(*job.result().signals)
        finally:
            if not result.done():
                result.set_result(job.result().value)

    async def _unless_locked(self, job: Future[_Committed[T]], result: asyncio.Future[T]) -> T:
        """Awaits `result`, but takes `job` off the queue and raises if a long lock holds it up."""
        while not (await asyncio.wait([result], timeout=ATTEMPT_TIMEOUT / 2))[0]:
            if self._lock_timer.is_long() and job.cancel():  # only if it has not started
                raise self._locked_error()
        return result.result()

    def _locked_error(self) -> DatabaseError:
        return database_error(self.name, Failure.LOCKED, "the wait was given up")

    def _retry(self, work: Callable[[Tx], T], fail_fast: bool) -> _Committed[T]:
        """Runs `_transact` until no lock is in its way, or it has waited long enough."""
        deadline = time.monotonic() + self._backend.lock_timeout
        while True:
            started = time.monotonic()
            try:
                return self._transact(work, self._last_steps[:])
            except DatabaseError as error:
                if error.failure is not Failure.LOCKED:
                    raise
                self._lock_timer.record(started)
                refused = fail_fast and self._lock_timer.is_long()
                if refused or self._closing or time.monotonic() > deadline:
                    raise
            time.sleep(0.005)  # some locks fail an attempt at once

    def _transact(self, work: Callable[[Tx], T], last_steps: Sequence[Step]) -> _Committed[T]:
        try:
            with self._backend.begin() as connection:
                tx = Tx(connection, self._now())
                result = work(tx)
                if tx.signals:
                    _run_steps(tx, last_steps)
                    self._backend.announce(connection)
        except _StepError:
            return self._transact(work, ())
        except DBAPIError as driver_error:
            error = from_driver_error(self.name, driver_error)
            self._record(error.failure)
            raise error from None
        for callback in tx.after_commit:
            callback()
        self._lock_timer.reset()
        if self._failed:
            # A transaction that seemed to fail may have committed, without its signals.
            self._failed = False
            tx.emit(DatabaseChanged())
        return _Committed(result, list(tx.signals))

    def _record(self, failure: Failure) -> None:
        self._failed = True
        if failure in (Failure.FULL, Failure.UNWRITABLE):
            self.write_failed = True
        elif failure is Failure.DAMAGED:
            self._damage_met_at = time.monotonic()

    def met_damage_recently(self) -> bool:
        return time.monotonic() - self._damage_met_at < DAMAGE_MEMORY

    async def check_integrity(self) -> None:
        """Reads the whole database, and raises `DatabaseError` if it is damaged or unreadable.

        It has a thread and a connection of its own, so transactions go on meanwhile.
        """
        stop = threading.Event()
        try:
            damage = await asyncio.to_thread(self._backend.find_damage, stop)
        except DBAPIError as error:
            raise from_driver_error(self.name, error) from None
        finally:
            stop.set()
        if damage:
            raise database_error(self.name, Failure.DAMAGED, damage, transient=False)

    def free_bytes(self) -> int | None:
        return self._backend.free_bytes()

    def leader_lock(self) -> Lock:
        return self._backend.leader_lock(self._worker)

    async def is_led(self) -> bool:
        return await self.run(lambda tx: self._backend.is_led(tx.sql))

    async def is_lead_wanted(self) -> bool:
        return await self.run(lambda tx: self._backend.is_lead_wanted(tx.sql))

    async def watch(self) -> None:
        """Emits `DatabaseChanged` after each write of another process, until cancelled."""
        async for _ in self._backend.changes(self._worker):
            self.signals.emit(DatabaseChanged())

    async def aclose(self) -> None:
        self._closing = True
        await self._loop.run_in_executor(self._worker, self._backend.close)
        self._worker.shutdown()
