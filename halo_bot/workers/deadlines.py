"""Runs the timers of asks: deadlines, leases, reminders and backups."""

import asyncio
import math
from typing import NoReturn

from halo_bot.core.health import DEADLINES
from halo_bot.core.question import Outcome, Resolution
from halo_bot.runtime.context import WorkerContext
from halo_bot.services import escalation
from halo_bot.services.questions import close_question, expire_if_due
from halo_bot.store import ask_checks, asks, grants, keys, questions
from halo_bot.store.asks import AskRow
from halo_bot.store.database import Tx
from halo_bot.store.signals import DatabaseChanged, Signal, TimerSet

# Deadlines are by the wall clock, which a sleeping laptop's timers fall behind.
MAX_SLEEP = 15.0
# A longer delay of a timer means a pause, and a larger change of the wall clock means a step.
TOLERANCE = 1.0
# How far the clocks of two hosts that share a database may differ.
MAX_SKEW = 5.0
# A transaction checks at most this many asks, so that no press waits long behind it.
CHECK_BATCH = 50
_CLOCK_SET_BACK = Resolution(
    Outcome.EXPIRED, reason="The clock was set back, so its deadline may have passed."
)
_ABANDONED = Resolution(Outcome.CANCELED, reason="The agent is no longer waiting.")


async def enforce_deadlines(context: WorkerContext) -> NoReturn:
    """Runs each timer when it is due, until cancelled.

    A lease counts only the time that the bot was running, so it starts afresh after the machine has
    slept or the process was paused. A deadline keeps its distance when the clock is set back.
    """
    database, clock = context.database, context.clock
    up_since, offset, late = clock.now(), clock.now() - clock.monotonic(), 0.0
    slept_at = clock.monotonic()
    wake, next_due = asyncio.Event(), float("inf")

    def on_signal(signal: Signal) -> None:
        if isinstance(signal, DatabaseChanged) or (
            isinstance(signal, TimerSet) and signal.due < next_due
        ):
            wake.set()

    seen = 0
    await database.run(_handle_times_in_the_future)
    with database.signals.subscribe(on_signal):
        while True:
            wake.clear()
            step = clock.now() - clock.monotonic() - offset
            if step < -TOLERANCE:
                # An ask that was opened since the step has its deadline by the new time already.
                stepped_at = slept_at + offset + step
                await database.run(asks.shift_times, step, keep_from=stepped_at, seen=seen)
                await database.run(grants.shift_times, step)
                await database.run(keys.shift_times, step)
            if abs(step) > TOLERANCE or late > TOLERANCE:
                up_since, offset = clock.now(), offset + step
            slept_at = clock.monotonic()
            next_due = float("inf")
            next_due, seen = await database.run(run_due, up_since)
            context.health.report(DEADLINES)
            # The clock may have been set back since the transaction.
            late = await clock.sleep(min(max(0.0, next_due - clock.now()), MAX_SLEEP), wake)


def _handle_times_in_the_future(tx: Tx) -> None:
    """Expires the asks whose age is unknown, since the clock was set back while no bot ran.

    Those with only a lease start it afresh.
    """
    for question_id in asks.read_after(tx, tx.now + MAX_SKEW):
        close_question(tx, questions.get(tx, question_id), _CLOCK_SET_BACK)
    ask_checks.restart_future_leases(tx)


def run_due(tx: Tx, up_since: float) -> tuple[float, int]:
    """Checks a batch of asks, if any is due. Returns when to run next, and `asks.newest`."""
    if (next_due := ask_checks.earliest(tx)) <= tx.now:
        # Most that come next were answered or renewed since, and then need no wake of their own.
        _check(tx, ask_checks.until(tx, tx.now + MAX_SLEEP, CHECK_BATCH), up_since)
        next_due = ask_checks.earliest(tx)
    return min(next_due, tx.now + MAX_SLEEP), asks.newest(tx)


def _check(tx: Tx, batch: dict[AskRow, bool], up_since: float) -> None:
    """Closes expired and lapsed asks, escalates the others, and schedules their next checks."""
    next_checks, waiting = {row.question_id: math.inf for row in batch}, []
    for row in (row for row, waits in batch.items() if waits):
        lapses_at = row.lease and max(row.read_at, up_since) + row.lease
        ends_at = min(filter(None, (row.expires_at, lapses_at)), default=math.inf)
        if ends_at > tx.now:
            next_checks[row.question_id] = ends_at
            waiting.append(row.question_id)
        else:
            question = expire_if_due(tx, questions.get(tx, row.question_id), row)
            close_question(tx, question, _ABANDONED)
    for timer in escalation.run_due_timers(tx, waiting) if waiting else ():
        due = timer.due if timer.due > tx.now else tx.now + MAX_SLEEP
        next_checks[timer.question_id] = min(next_checks[timer.question_id], due)
    ask_checks.schedule(tx, next_checks)
