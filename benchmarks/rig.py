"""A relay in a process of its own, with fakes of its own in this one."""

import asyncio
import re
import sys
import time
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import insert, select

from halo_bot.demo.fakes.lagrange import Lagrange, approval
from halo_bot.store import tables
from tests.support.networks import NETWORK_FIXTURES
from tests.support.process import Process
from tests.support.world import World

ROOT = Path(__file__).parents[1]
BASELINE = ("benchmarks.baseline",)
UNPACED = ("benchmarks.unpaced", "serve", "--no-http")
BOT = ("halo_bot", "serve", "--port", "0")


@asynccontextmanager
async def rig(program, networks=("telegram",), *, paced=False, database_url=None, prepare=None):
    """Yields a paired world, and the process that relays for it."""
    async with AsyncExitStack() as stack:
        fixtures = [NETWORK_FIXTURES[name](rate_limits=paced) for name in networks]
        for network in fixtures:
            await stack.enter_async_context(network.service)
        storage = {"HALO_HOME": stack.enter_context(TemporaryDirectory())}
        storage |= {"HALO_DATABASE_URL": database_url} if database_url else {}
        world = World(storage, await stack.enter_async_context(Lagrange()), fixtures)
        await world.start()
        for network in fixtures:
            await world.pair(network)
        if prepare:
            await prepare(world)
        await world.stop()
        await world.lagrange.until(
            lambda: not (world.lagrange.streams or world.network.service.polling)
        )

        follows = "LAGRANGE_KEY" in world.environment
        process = await Process().start(
            [sys.executable, "-m", *program], world.environment, cwd=ROOT
        )
        stack.push_async_callback(process.kill)
        await world.lagrange.until(
            lambda: world.network.service.polling and (world.lagrange.streams or not follows), 30
        )
        yield world, process


def resident_megabytes(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) * 1024 / 1e6


async def fill_history(world, count):
    """Takes one question through its life, then stores it so many more times."""
    _, card = await world.ask()
    await world.tap(card, "Reject")
    await world.reaches()
    await world.delivered()

    def multiply(tx, ids):
        for table, changes in (
            (tables.questions, lambda n: {"id": n, "subject": f"old-{n}"}),
            (tables.recipients, lambda n: {"question_id": n}),
            (tables.copies, lambda n: {"question_id": n, "token": f"old-{n}"}),
        ):
            row = dict(tx.sql.execute(select(table).limit(1)).mappings().one())
            tx.sql.execute(insert(table), [row | changes(n) for n in ids])

    # In batches, since a leader takes one very long transaction for a hung database.
    for first in range(10**6, 10**6 + count, 2000):
        await world.db(multiply, range(first, first + 2000))


async def _arrival(service, name, action):
    """Seconds from the action until the fake receives a call of that name."""
    before, result = len(service.calls), action()
    start = time.monotonic()  # the fake's own work is done, and it is about to tell the relay
    call = await service.until(
        lambda: next((c for c in service.calls[before:] if c.name == name), None)
    )
    await service.until(lambda: call.status)
    return call.at - start, result


async def event_to_message(world, text="Deploy 1.4 to production?"):
    seconds, _ = await _arrival(
        world.network.service, "sendMessage", lambda: world.send(approval(text))
    )
    return seconds


async def one_question(world):
    """The seconds from event to message, and from press to answer."""
    to_message = await event_to_message(world)
    await asyncio.sleep(0.03)  # lets the relay go idle, as it is between real questions
    card = world.phone.messages[-1]
    to_answer, _ = await _arrival(world.lagrange, "answer", lambda: world.phone.tap(card, "Reject"))
    await asyncio.sleep(0.06)
    return to_message, to_answer


def cpu_seconds(pid):
    """The processor time that a process's threads have used. It needs Linux."""
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(stat.read_text().split()[0]) for stat in threads) / 1e9
