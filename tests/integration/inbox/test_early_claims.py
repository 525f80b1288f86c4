"""An idle chat's next send is claimed in the transaction that makes it due."""

import asyncio

import pytest

from halo_bot.store import copies, questions
from halo_bot.store.copies import DeliveryState
from halo_bot.store.signals import ChatDue
from tests.support.inbox import BOTH_DATABASES, post

pytestmark = BOTH_DATABASES


@pytest.fixture
async def idle(served, http):
    await post(http, text="First?")
    await served.card("First?")
    await served.delivered()
    return served


def newest_phases(tx):
    return [copy.phase for copy in copies.of_question(tx, questions.live_for(tx, None)[-1].id)]


async def test_the_transaction_that_opens_an_ask_also_begins_its_send(idle, http):
    seen = []

    def look(tx):
        if any(isinstance(signal, ChatDue) for signal in tx.signals):
            seen.append(newest_phases(tx))

    with idle.app.database.before_commit(look):
        await post(http, text="Second?")
    assert seen == [[DeliveryState.SENDING]]
    await idle.card("Second?")


async def test_a_claim_that_is_rolled_back_sends_nothing_twice(idle, http):
    with idle.app.database.before_commit(lambda tx: 1 / 0):
        await post(http, text="Second?")
    await idle.card("Second?")
    await idle.delivered()
    assert len(idle.cards_with("Second?")) == 1
    assert await idle.db(newest_phases) == [DeliveryState.SHOWN]


async def test_asks_that_race_with_the_sender_get_one_card_each(idle, http):
    async def agent(name):
        for number in range(8):
            await post(http, text=f"Race {name}{number}?")

    await asyncio.gather(*map(agent, "abc"))
    await idle.delivered()
    cards = [card.quoted[0] for card in idle.cards_with("Race")]
    assert len(cards) == len(set(cards)) == 24
