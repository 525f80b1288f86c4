"""Waiting for a condition, and for work that may be slow but must not stand still."""

import asyncio
import math
import time
from weakref import WeakKeyDictionary

INTERVAL = 0.03
# Generous, since only a run that fails goes this long without progress.
PATIENCE = 60.0

_waiters = WeakKeyDictionary()  # by event loop


async def until(condition, within=math.inf):
    """Whether the condition came true in time.

    One timer looks at all conditions, which costs much less than waking a task for each.
    """
    loop, deadline = asyncio.get_running_loop(), time.monotonic() + within
    while not condition():
        if time.monotonic() >= deadline:
            return False
        if loop not in _waiters:
            _waiters[loop] = []
            loop.call_later(INTERVAL, _wake_waiters, loop)
        woken = loop.create_future()
        _waiters[loop].append((condition, deadline, woken))
        await woken
    return True


def _wake_waiters(loop):
    now, waiting = time.monotonic(), []
    for waiter in _waiters.pop(loop):
        condition, deadline, woken = waiter
        if woken.cancelled():
            continue
        try:
            if now >= deadline or condition():
                woken.set_result(None)
            else:
                waiting.append(waiter)
        except Exception as error:
            woken.set_exception(error)
    if waiting:
        _waiters[loop] = waiting
        loop.call_later(INTERVAL, _wake_waiters, loop)


class Patience:
    """Lasts for as long as the work that is left keeps reaching a new low."""

    def __init__(self):
        self._least = math.inf
        self._since = time.monotonic()

    def lasts(self, left):
        if left < self._least:
            self._least, self._since = left, time.monotonic()
        return time.monotonic() - self._since < PATIENCE


async def finish(tasks):
    """Waits until the tasks are done or stand still, and returns those that are not done."""
    patience, pending = Patience(), set(tasks)
    while pending and patience.lasts(len(pending)):
        _, pending = await asyncio.wait(pending, timeout=1)
    return pending
