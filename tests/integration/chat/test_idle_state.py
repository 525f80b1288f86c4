"""The sender keeps no retry or ringing state for a quiet chat."""

import gc

from halo_bot.workers.delivery.retry import ChatRetries
from halo_bot.workers.delivery.ringing import MAX_SILENCE, Ringer
from tests.support.world import eventually


def sender_state():
    gc.collect()
    return [each for each in gc.get_objects() if type(each) in (ChatRetries, Ringer)]


async def test_a_chat_that_has_gone_quiet_is_forgotten(world):
    await world.stop()
    before = sender_state()
    await world.start()

    async def added():
        return [type(each) for each in sender_state() if not any(each is old for old in before)]

    _, card = await world.ask("Deploy?")
    await world.delivered()
    assert Ringer in await added()

    world.clock.jump(MAX_SILENCE + 1)
    await world.tap(card, "Reject")
    await world.closed(card, "Rejected")
    await eventually(added, until=lambda state: not state)
    assert not (await world.ask("Deploy again?"))[1].silent
