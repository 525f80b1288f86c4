"""Helpers for running asyncio tasks side by side, and for stopping them."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")
STOP_GRACE = 3.0


async def race(*work: Coroutine[Any, Any, T]) -> T:
    """Returns the result, or raises the error, of the coroutine that ends first.

    The others are cancelled, and have ended by then.
    """
    tasks = [asyncio.create_task(coroutine) for coroutine in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return next(task for task in tasks if task in done).result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def race_beside(work: Coroutine[Any, Any, T], *, helper: Coroutine[Any, Any, T]) -> T:
    """Like `race`, but cancels `helper` only once `work` has ended, its clean-up included."""
    helping = asyncio.create_task(helper)

    async def helper_result() -> T:
        return await asyncio.shield(helping)

    try:
        return await race(work, helper_result())
    finally:
        helping.cancel()
        await asyncio.gather(helping, return_exceptions=True)


async def finish_on_cancel(work: Coroutine[Any, Any, T]) -> T:
    """Awaits `work`, and gives it `STOP_GRACE` seconds more if the caller is cancelled.

    Use it for a network call and the record of its result. A crash between the two is survived, but
    costs a second copy of a card or an answer whose outcome is in doubt.
    """
    task = asyncio.create_task(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        with suppress(Exception):
            await asyncio.wait_for(task, STOP_GRACE)
        raise
