from halo_bot.core.channel import Call, Rate
from halo_bot.relay.pacer import Pacer


def test_chats_wait_for_a_shared_limit_in_order_and_feedback_goes_first():
    pacer = Pacer((Rate(frozenset({Call.EDIT}), per_second=1, burst=1, per_chat=False),))
    assert pacer.reserve(0, Call.EDIT, now=0) == 0
    waits = [pacer.line_up(chat, Call.EDIT, now=0) for chat in (1, 2, 3)]
    assert pacer.delay(4, Call.EDIT, now=0) < waits[0] < waits[1] < waits[2]
    assert pacer.line_up(1, Call.EDIT, now=0) == waits[0]
    assert pacer.line_up(1, Call.SEND, now=0) == 0
