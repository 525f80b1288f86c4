from dataclasses import replace

import pytest

from halo_bot.core.channel import ChannelCall, RateLimit
from halo_bot.core.chat import NO_ACCOUNT, Chat, Level
from halo_bot.workers.delivery.pacer import Pacer


def private(number):
    return Chat(number, "network", "address", "account", "", None, Level.QUESTIONS, None)


def shared(number):
    return replace(private(number), account=NO_ACCOUNT)


def test_a_rooms_limit_holds_up_only_that_room():
    slow = RateLimit(frozenset(ChannelCall), per_second=0.25, burst=1, per_chat=True)
    pacer, room, other_room = Pacer((), (slow,)), shared(1), shared(2)
    waits = [
        pacer.reserve(chat, ChannelCall.SEND, now=0)
        for chat in (room, room, other_room, private(3), private(3))
    ]
    assert waits == [0, 4, 0, 0, 0]


def test_chats_wait_for_a_shared_limit_in_order_and_feedback_goes_first():
    pacer = Pacer(
        (RateLimit(frozenset({ChannelCall.EDIT}), per_second=1, burst=1, per_chat=False),)
    )
    assert pacer.reserve(private(0), ChannelCall.EDIT, now=0) == 0
    waits = [pacer.line_up(private(chat), ChannelCall.EDIT, now=0) for chat in (1, 2, 3)]
    assert pacer.delay(private(4), ChannelCall.EDIT, now=0) < waits[0] < waits[1] < waits[2]
    assert pacer.line_up(private(1), ChannelCall.EDIT, now=0) == waits[0]
    assert pacer.line_up(private(1), ChannelCall.SEND, now=0) == 0


@pytest.mark.parametrize("chats", [2, 4, 5, 30])
def test_chats_that_always_have_work_take_turns(chats):
    pacer = Pacer(
        (RateLimit(frozenset({ChannelCall.EDIT}), per_second=1, burst=4, per_chat=False),)
    )
    wakes, served = dict.fromkeys(range(chats), 0.0), []
    while len(served) < 4 + 10 * chats:
        chat, now = min(wakes.items(), key=lambda item: item[1])
        if pacer.delay(private(chat), ChannelCall.EDIT, now):
            wakes[chat] += pacer.line_up(private(chat), ChannelCall.EDIT, now)
        else:
            pacer.reserve(private(chat), ChannelCall.EDIT, now)
            served.append(chat)
            wakes[chat] += 0.01
    assert all(9 <= served[4:].count(chat) <= 11 for chat in range(chats))
    assert now < 10 * chats + 1


def test_a_pause_holds_its_own_chat_until_it_ends_whatever_other_chats_do():
    pacer = Pacer(())
    pacer.pause(private(1), ChannelCall.SEND, now=0, seconds=10)
    pacer.pause(private(2), ChannelCall.SEND, now=0, seconds=1)
    pacer.pause(private(3), ChannelCall.SEND, now=4, seconds=2)
    assert [pacer.delay(private(chat), ChannelCall.SEND, now=4) for chat in (1, 2, 3)] == [6, 0, 2]
    assert {chat for chat, _ in pacer._paused_until} == {1, 3}  # one that has ended is dropped
