"""One process leads. It alone polls, follows and sends."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from typing import Any, NoReturn

from halo_bot.relay.supervisor import race
from halo_bot.store.database import Database

log = logging.getLogger(__name__)
TRY_EVERY = 0.5


async def lead(database: Database, work: Callable[[], Coroutine[Any, Any, None]]) -> NoReturn:
    """Runs `work` whenever this process holds the lock, and stands by when another does."""
    lock = database.leader_lock()
    while True:
        if not await lock.try_acquire():
            log.info("Another process leads; standing by")
            while not await lock.try_acquire():  # noqa: ASYNC110 - a lock file cannot be awaited
                await asyncio.sleep(TRY_EVERY)
        try:
            await race(work(), lock.lost())
        finally:
            await lock.release()


async def someone_leads(database: Database) -> bool:
    lock = database.leader_lock()
    if await lock.try_acquire():
        await lock.release()
        return False
    return True
