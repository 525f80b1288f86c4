"""What one ask costs: its agent's wait for the 201, and the bot's processor time."""

import asyncio
import sys
import time

from benchmarks.figures import SAMPLES, WARM_UP, compare
from benchmarks.inbox import BASELINE, BOT, inbox_rig, wait_for_the_end
from benchmarks.rig import cpu_seconds

# Half of what the same benchmark gave for release 0.1.0.
REPLY_LIMIT, CPU_LIMIT = 1.9, 2.5


async def cost_of_ask(world, *taps):
    """The seconds until an ask's reply, and the processor's seconds until its card is closed."""
    used, shown, start = cpu_seconds(world.process.pid), len(world.phone.messages), time.monotonic()
    ask = await world.call("POST", "/v1/asks", {"text": "Deploy 1.4?", "lease": 30})
    to_reply = time.monotonic() - start
    waiting = asyncio.create_task(wait_for_the_end(world, ask))
    [card] = await world.phone.until(lambda: world.phone.messages[shown:])
    for label in taps:
        await asyncio.sleep(0.03)
        await world.phone.until(lambda label=label: label in card.labels)
        world.phone.tap(card, label)
    await waiting
    await asyncio.sleep(0.06)  # for the toast and the last edit
    return to_reply, cpu_seconds(world.process.pid) - used


async def cost(new_database):
    if sys.platform != "linux":
        print("      The cost of an ask: not measured, since it reads /proc")
        return
    async with inbox_rig(BASELINE) as baseline, inbox_rig(BOT, new_database()) as bot:
        rounds = [
            (
                await cost_of_ask(bot, "Approve", "Yes, approve"),
                await cost_of_ask(baseline, "Reject"),
            )
            for _ in range(WARM_UP + SAMPLES)
        ]
    ours, theirs = (list(zip(*side, strict=True)) for side in zip(*rounds[WARM_UP:], strict=True))
    compare("Ask to its reply, against the baseline", ours[0], theirs[0], REPLY_LIMIT)
    compare(
        "Processor time of an approved ask, against the baseline", ours[1], theirs[1], CPU_LIMIT
    )
