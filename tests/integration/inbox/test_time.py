"""Deadlines and leases, when the machine pauses or its clock is set back."""

import asyncio
import time

import pytest

from halo_bot.app import open_app
from halo_bot.core.health import DEADLINES
from halo_bot.inbox import asks as inbox_asks
from halo_bot.runtime.clock import Clock
from halo_bot.settings import load_settings
from halo_bot.store import keys
from tests.support.inbox import BOTH_DATABASES, end_of, post


async def test_a_sleep_says_how_late_it_woke():
    asyncio.get_running_loop().call_soon(time.sleep, 0.1)
    assert await Clock().sleep(0.01) >= 0.09
    woken = asyncio.Event()
    woken.set()
    assert await Clock().sleep(60, woken) == 0


async def test_a_pause_longer_than_the_lease_keeps_the_question_open(served, http):
    ask = await post(http, text="Deploy?", lease=30)
    card = await served.card("Deploy?")
    served.clock.pause(45)
    await served.reply("help")
    assert (await end_of(http, ask, 0))["state"] == "waiting"
    served.clock.jump(31)
    await served.closed(card, "no longer waiting")


async def test_a_deadline_keeps_its_distance_when_the_clock_is_set_back(served, http):
    before = await post(http, text="Before?", expires_in=8)
    card = await served.card("Before?")
    served.clock.set_back(3600)
    after = await post(http, text="After?", expires_in=20)
    await served.card("After?")

    served.clock.jump(9)
    await served.closed(card, "Expired")
    assert (await end_of(http, before, 0))["state"] == "expired"
    assert (await end_of(http, after, 0))["state"] == "waiting"
    served.clock.jump(12)
    assert (await end_of(http, after))["state"] == "expired"


async def test_a_set_back_to_when_an_ask_was_opened_does_not_extend_it(served, http):
    await post(http, text="Deploy?", expires_in=100)
    card = await served.card("Deploy?")
    await post(http, text="Timer?", expires_in=75)
    timer = await served.card("Timer?")
    served.clock.jump(75)
    await served.closed(timer, "Expired")
    served.clock.set_back(80)
    served.clock.jump(26)
    await served.closed(card, "Expired")


async def test_an_ask_expires_if_the_clock_was_set_back_while_the_bot_was_down(served, http):
    await post(http, text="Deploy?", expires_in=8)
    card = await served.card("Deploy?")
    await served.delivered()
    await served.stop()
    served.clock.set_back(3600)
    await served.start()
    await served.closed(card, "The clock was set back")


@BOTH_DATABASES
@pytest.mark.parametrize("read_again", [True, False])
async def test_a_lease_ends_if_the_clock_was_set_back_while_the_bot_was_down(
    served, http, read_again
):
    ask = await post(http, text="Deploy?", lease=30)
    card = await served.card("Deploy?")
    await served.delivered()
    await served.run_timers()
    await served.stop()
    served.clock.set_back(3600)
    if read_again:  # through another replica, before any process leads
        async with open_app(load_settings(served.environment), clock=served.clock) as other:
            await other.database.run(
                lambda tx: inbox_asks.read(tx, keys.named(tx, "ci"), ask["id"])
            )
    await served.start()
    await served.healthy(DEADLINES)
    await served.reply("help")
    served.clock.jump(31)
    await served.closed(card, "no longer waiting")
