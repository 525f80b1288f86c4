"""A bot with many people and many open questions, beside an empty one."""

import signal
import sys
import time
from contextlib import AsyncExitStack, suppress

import aiohttp

from benchmarks.figures import SAMPLES, WARM_UP, compare
from benchmarks.inbox import BOT, inbox_rig, one_ask, open_ask, wait_for_the_end
from benchmarks.rig import ROOT, event_to_message, one_question
from halo_bot.store import stats
from tests.support.crowd import add_asks, add_people
from tests.support.process import Process
from tests.support.world import eventually

PEOPLE, ASKS, FROM_LAGRANGE = 1_000, 9_000, 1_000
RESTARTS = 5
LEGS = (
    "Ask to message",
    "Press to return",
    "Event to message",
    "Press to answer",
)


async def follow_lagrange(world):
    world.environment |= {"LAGRANGE_SERVER": world.lagrange.url, "LAGRANGE_KEY": world.key}


async def fill(world):
    await follow_lagrange(world)
    await add_asks(world, await add_people(world, PEOPLE), ASKS)
    assert (await world.db(stats.load)).open_questions == ASKS


async def restart(world, stack):
    """The seconds from a new process's start until it is ready, and has taken a waiting press."""
    ask, _ = await open_ask(world)
    await world.process.kill(signal.SIGTERM)
    await world.network.service.until(lambda: not world.network.service.polling)
    world.phone.tap(world.phone.messages[-1], "Reject")

    async def is_ready():
        with suppress(aiohttp.ClientError):
            return await world.call("GET", "/readyz")

    start = time.monotonic()
    command = [sys.executable, "-m", *BOT]
    world.process = await Process().start(command, world.environment, cwd=ROOT)
    stack.push_async_callback(world.process.kill)
    await eventually(is_ready, 60)
    return await wait_for_the_end(world, ask) - start


async def load(new_database):
    async with AsyncExitStack() as stack:
        empty = await stack.enter_async_context(inbox_rig(BOT, new_database(), follow_lagrange))
        full = await stack.enter_async_context(inbox_rig(BOT, new_database(), fill))
        for _ in range(FROM_LAGRANGE):
            await event_to_message(full, "Left open?")

        samples, restarts = {empty: [], full: []}, {empty: [], full: []}
        for _ in range(WARM_UP + SAMPLES // 3):
            for world, taken in samples.items():
                taken.append((*await one_ask(world), *await one_question(world)))
        for _ in range(RESTARTS):
            for world, taken in restarts.items():
                taken.append(await restart(world, stack))

    loaded = f"with {PEOPLE:,} people and {ASKS + FROM_LAGRANGE:,} open"
    for index, leg in enumerate(LEGS):
        of = {world: [legs[index] for legs in taken[WARM_UP:]] for world, taken in samples.items()}
        compare(f"{leg}, {loaded}", of[full], of[empty], 1.5)
    compare(f"Restart, {loaded}", restarts[full], restarts[empty], 2)
