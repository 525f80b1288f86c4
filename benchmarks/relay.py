"""The relay between Lagrange and the chats."""

import asyncio
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from benchmarks.figures import SAMPLES, WARM_UP, baseline_limits, compare, report
from benchmarks.rig import (
    BASELINE,
    BOT,
    UNPACED,
    cpu_seconds,
    event_to_message,
    fill_history,
    one_question,
    resident_megabytes,
    rig,
)
from halo_bot.demo.fakes.lagrange import approval

OPEN, CLOSED = 2_000, 100_000


async def latency(new_database):
    database_url = new_database()
    async with (
        rig(BASELINE) as (baseline, _),
        rig(UNPACED, database_url=database_url) as (empty, _),
        rig(UNPACED, database_url=new_database(), prepare=partial(fill_history, count=CLOSED)) as (
            full,
            _,
        ),
    ):
        for _ in range(OPEN):
            await event_to_message(full, "Left open?")
        # The three take turns, so that whatever else the machine does falls on all alike.
        samples = {world: [] for world in (baseline, empty, full)}
        for _ in range(WARM_UP + SAMPLES):
            for world, taken in samples.items():
                taken.append(await one_question(world))
    for index, leg in enumerate(("Event to message", "Press to answer")):
        of = {world: [pair[index] for pair in taken[WARM_UP:]] for world, taken in samples.items()}
        compare(
            f"{leg}, against the baseline", of[empty], of[baseline], *baseline_limits(database_url)
        )
        compare(f"{leg}, with {OPEN:,} open and {CLOSED:,} closed", of[full], of[empty], 1.5)


async def noise(new_database):
    async with rig(BOT, paced=True, database_url=new_database()) as (world, _):
        lagrange = world.lagrange
        run = lagrange.start_run("A busy run")
        await asyncio.sleep(2)
        before, start, asked = len(lagrange.calls), time.monotonic(), []
        for tick in range(500):
            lagrange.noise(run, 20)
            if tick % 150 == 100:
                asked.append(asyncio.create_task(event_to_message(world)))
            await asyncio.sleep(start + (tick + 1) / 100 - time.monotonic())
        rate = 10_000 / (time.monotonic() - start)
        assert rate > 1_950, f"this machine made only {rate:.0f} events a second"
        slowest = max(await asyncio.gather(*asked))
        extra = len(lagrange.calls) - before - len(asked)
    figure = (
        f"{extra} requests caused; the slowest question among them took {slowest * 1000:.0f} ms"
    )
    report("2,000 irrelevant events a second", figure, "none, and 1 s", not extra and slowest <= 1)


async def burst(new_database):
    networks, count = ("telegram", "slack"), 60
    async with rig(BOT, networks, paced=True, database_url=new_database()) as (world, _):
        await asyncio.sleep(4)  # the networks' allowance for bursts is full again
        marks, start = [len(network.service.calls) for network in world.networks], time.monotonic()
        for number in range(count):
            world.send(approval(f"Burst {number}?"))
        for network, mark in zip(world.networks, marks, strict=True):
            await network.ada.until(
                lambda network=network: len(world.cards_with("Burst", network.ada)) == count, 120
            )
            calls = network.service.calls[mark:]
            took = max(call.at for call in calls if call.name == network.send_call) - start
            # The fakes let four pass at once, and then one a second.
            share, refused = (count - 4) / took, sum(call.status == 429 for call in calls)
            figure = f"{share:.0%} of the allowed rate, in {took:.1f} s, with {refused} 429s"
            report(
                f"{count} at once to {network.title}",
                figure,
                "90%, no 429",
                share >= 0.9 and not refused,
            )


async def idle(new_database):
    if sys.platform != "linux":
        print("      Idle: not measured, since it reads /proc")
        return
    async with rig(BOT, ("telegram", "slack"), database_url=new_database()) as (_, process):
        await asyncio.sleep(5)
        before = cpu_seconds(process.pid)
        await asyncio.sleep(60)
        after, megabytes = cpu_seconds(process.pid), resident_megabytes(process.pid)
    share = (after - before) / 60
    figure = f"{share:.2%} of a core, {megabytes:.0f} MB"
    report(
        "Idle, with both networks", figure, "under 1% and 100 MB", share < 0.01 and megabytes <= 100
    )


async def start_up(_):
    def seconds(*command):
        start = time.monotonic()
        subprocess.run(command, check=True, capture_output=True)
        return time.monotonic() - start

    halo, bare = (
        (Path(sys.executable).with_name("halo"), "--help"),
        (sys.executable, "-c", "import httpx, pydantic"),
    )
    ours, theirs = zip(*((seconds(*halo), seconds(*bare)) for _ in range(30)), strict=True)
    compare("halo --help, against importing httpx and pydantic", ours, theirs, 1.5)
