"""Works out whether the bot is ready, at a cost that does not grow with the number of requests."""

import asyncio

from halo_bot.core.health import DATABASE, LEADER, POLICY, Readiness, readiness
from halo_bot.runtime.clock import Clock
from halo_bot.runtime.policy_file import PolicyFile
from halo_bot.runtime.rate_limiter import RateLimiter
from halo_bot.store import chats, health, write_check
from halo_bot.store.database import Database, DatabaseError
from halo_bot.store.lock_wait import fail_fast_on_lock

READY_TIMEOUT = 3.0
CHECKS_PER_SECOND, CHECK_BURST = 5, 20
# Once a write has failed, a real one is tried this often, in seconds, until one works.
WRITE_CHECK_INTERVAL = 2.0


class ReadinessCheck:
    def __init__(self, database: Database, clock: Clock, policy: PolicyFile) -> None:
        self._database = database
        self._clock = clock
        self._policy = policy
        self._checks = RateLimiter(CHECKS_PER_SECOND, CHECK_BURST)
        self._writes = RateLimiter(1 / WRITE_CHECK_INTERVAL, burst=1)
        self._latest: asyncio.Task[Readiness] | None = None

    async def result(self) -> Readiness:
        """Returns a new check's result, or the latest if one is running or there were too many."""
        now = self._clock.monotonic()
        if self._latest is None or (self._latest.done() and self._checks.try_acquire(None, now)):
            self._latest = asyncio.create_task(self._check())
        return await asyncio.shield(self._latest)

    async def _check(self) -> Readiness:
        try:
            with fail_fast_on_lock():
                async with asyncio.timeout(READY_TIMEOUT):
                    if await self._database_works():
                        return await self._read_components()
        except (DatabaseError, OSError):  # a timeout is an OSError, as is a lock file's failure
            pass
        return Readiness([DATABASE], [])

    async def _database_works(self) -> bool:
        database = self._database
        if not database.write_failed:
            await write_check.check_without_writing(database)
        elif self._writes.try_acquire(None, self._clock.monotonic()):
            await write_check.check_by_writing(database)
        return not (database.write_failed or database.met_damage_recently())

    async def _read_components(self) -> Readiness:
        statuses, paired = await self._database.run(
            lambda tx: (health.load(tx), chats.paired_people(tx))
        )
        if not (statuses and await self._database.is_led()):
            return Readiness([LEADER], [])
        ready = readiness(statuses, paired)
        # The statuses are the leader's, and this process may have a file of its own.
        if self._policy.problem and POLICY not in ready.degraded:
            ready.degraded.append(POLICY)
        return ready
