"""Elects one process as the leader, which alone polls the chats, follows sources and sends."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from typing import Any, NoReturn

from halo_bot.runtime.tasks import race
from halo_bot.store.database import Database, DatabaseError, Lock

log = logging.getLogger(__name__)
RETRY_INTERVAL = 0.5
Work = Callable[[], Coroutine[Any, Any, None]]


async def lead(database: Database, work: Work) -> NoReturn:
    """Runs `work` whenever this process holds the lock, and stands by while another does."""
    lock = database.leader_lock()
    while True:
        try:
            if not await lock.try_acquire():
                log.info("Standing by: another process leads, or the database is away")
                while not await lock.try_acquire():
                    await lock.mark_wanted()
                    await asyncio.sleep(RETRY_INTERVAL)
            log.info("Leading")
            await _work_as_leader(work, lock)
        except DatabaseError as error:
            log.warning("%s", error)
            await asyncio.sleep(RETRY_INTERVAL)
        finally:
            await lock.release()


async def lead_temporarily(database: Database, work: Work) -> NoReturn:
    """Runs `work` while no process that called `lead` wants the lock, and gives way to one."""
    lock = database.leader_lock()
    while True:
        try:
            if not await database.is_lead_wanted() and await lock.try_acquire():
                await race(work(), _until_lost(lock), _until_wanted(database))
        except DatabaseError as error:
            log.warning("%s", error)
        finally:
            await lock.release()
        await asyncio.sleep(RETRY_INTERVAL)


async def _work_as_leader(work: Work, lock: Lock) -> None:
    """Runs `work` until the lock is lost. The work may meet an outage before the lock does."""
    try:
        await race(work(), _until_lost(lock))
    except DatabaseError:
        log.warning("The lead is given up after a database error; sending stops")
        raise


async def _until_lost(lock: Lock) -> None:
    await lock.lost()
    log.warning("The lead is lost with the database's connection; sending stops")


async def _until_wanted(database: Database) -> None:
    while not await database.is_lead_wanted():  # noqa: ASYNC110 - a lock cannot be awaited
        await asyncio.sleep(RETRY_INTERVAL)
