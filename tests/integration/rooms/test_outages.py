"""A room that shuts the bot out, or moves, loses no question."""

import asyncio

import pytest

from halo_bot.core.channel import SharedChat
from halo_bot.core.durations import HOUR
from halo_bot.demo.fakes.server import LoseReply, Status
from halo_bot.store import chats, rooms
from tests.support.inbox import BOTH_DATABASES, end_of, next_change, post
from tests.support.rooms import add_room, confirming_step
from tests.support.world import data_of, eventually

TELEGRAM = pytest.mark.parametrize("networks", [["telegram"]], ids=["telegram"])


async def undelivered(http, ask):
    async def read():
        return (await end_of(http, ask, 0)).get("undelivered")

    return await eventually(read)


@pytest.mark.parametrize(
    ("networks", "shut_out", "cause", "database_kind"),
    [
        (["telegram"], "remove_bot", "group", "postgres"),
        (["telegram"], "restrict_bot", "post", "sqlite"),
        (["slack"], "remove_bot", "invite", "sqlite"),
        (["slack"], "restrict_bot", "post", "sqlite"),
        (["slack"], "archive", "archived", "postgres"),
    ],
)
async def test_private_copies_arrive_and_the_asker_is_told(served, http, room, shut_out, cause):
    getattr(room, shut_out)()
    first, second = await post(http, text="First?"), await post(http, text="Second?")
    [problem] = await undelivered(http, first)
    assert (problem["person"], problem["room"]) == ("the room deploys", "deploys")
    assert cause in problem["reason"]
    await served.approve(await served.card("First?"))
    assert (await end_of(http, first))["state"] == "approved"
    await http.delete(f"/v1/asks/{(await post(http, text='Withdrawn?'))['id']}")

    await served.restart()
    assert await served.problem("Room deploys") == problem["reason"]
    ready = await eventually(lambda: http.get("/readyz"), until=lambda reply: reply.is_success)
    assert ready.json()["degraded"] == ["Room deploys"]

    if shut_out == "archive":
        room.unarchive()
    room.add_bot()
    served.clock.jump(15)
    await served.card("Second?", room)
    await served.healthy("Room deploys")
    assert "undelivered" not in await end_of(http, second, 0)
    await served.delivered()
    [missed] = served.cards_with("First?", room)
    assert ("Approved" in missed.text, missed.rows, room.received[-1]) == (True, [], missed)
    assert served.cards_with("Withdrawn?", room) == []


@TELEGRAM
@pytest.mark.parametrize("status", [None, 401, 400], ids=["removed", "revoked", "card refused"])
async def test_a_room_that_breaks_ends_the_askers_wait(served, http, room, status):
    await served.db(chats.set_mute, "me", served.clock.now() + HOUR)  # only the room is sent to
    await served.delivered()
    service, send = served.network.service, served.network.send_call
    service.fail(send, Status(429, retry_after=1))  # the wait begins during this pause
    if status:
        service.fail(send, Status(status), times=None)
    ask = await post(http, text="Deploy?")
    waiting = asyncio.create_task(next_change(http, ask))
    if not status:
        room.remove_bot()
    assert (await waiting)["undelivered"][-1]["room"] == "deploys"


async def test_a_card_that_missed_its_edit_catches_up_once_the_bot_is_back(served, http, room):
    ask = await post(http, text="Deploy?")
    card = await served.card("Deploy?", room)
    room.remove_bot()
    await undelivered(http, ask)  # the network's event tells it, since no call has failed
    await served.approve(await served.card("Deploy?"))
    room.add_bot()
    served.clock.jump(15)
    await served.closed(card, "Approved")


async def test_sends_of_unknown_outcome_are_repeated_and_either_copy_works(served, http, room):
    service, send = served.network.service, served.network.send_call
    await served.db(chats.set_mute, "me", served.clock.now() + HOUR)  # only the room is sent to
    service.fail(send, LoseReply())
    ask = await post(http, text="Deploy?")
    await room.until(lambda: len(served.cards_with("Deploy?", room)) == 2)
    cards = served.cards_with("Deploy?", room)

    service.fail(send, LoseReply())
    room.tap(cards[0], "Approve")
    await served.phone.until(lambda: len(served.cards_with("Approve this?")) == 2)
    await served.tap(served.cards_with("Approve this?")[1], "Yes, approve")
    assert (await end_of(http, ask))["state"] == "approved"
    for card in cards:
        await served.closed(card, "Approved")


async def test_a_deleted_card_is_posted_again_at_the_next_vote(served, http, room):
    await served.join("bob")
    await post(http, text="Deploy?", to=["me", "bob"], quorum=2)
    room.delete(await served.card("Deploy?", room))
    await served.approve(await served.card("Deploy?"))
    await served.card("1 of 2 approvals", room)


@TELEGRAM
async def test_a_room_on_a_network_without_a_token_is_told(served, http, room):
    await served.db(rooms.unpair, (await served.db(rooms.find, "deploys")).id)
    chat = await served.db(rooms.add_chat, SharedChat("slack", "T1/C1"))
    await served.db(rooms.pair, chat.id, "deploys", "", "")
    [problem] = await undelivered(http, await post(http, text="Deploy?"))
    assert "no Slack token" in problem["reason"]


@BOTH_DATABASES
@TELEGRAM
@pytest.mark.parametrize("announce", [True, False], ids=["by an update", "by an error"])
async def test_a_room_follows_its_group_to_a_supergroup(served, http, room, announce):
    first = await post(http, text="First?")
    old_card = await served.card("First?", room)
    await served.delivered()
    room.upgrade(announce=announce)
    second = await post(http, text="Second?")
    await served.card("Second?", room)
    await served.delivered()
    [_, new_card] = served.cards_with("First?", room)
    assert len(served.cards_with("Second?", room)) == 1
    assert (await served.db(rooms.find, "deploys")).address.endswith(str(room.chat_id))
    assert "undelivered" not in await end_of(http, second, 0)

    tap = room.press(new_card, data_of(old_card, "Reject"))
    assert "no longer in use" in await room.until(lambda: tap.toast)
    await served.tap(await confirming_step(room, new_card, served.phone), "Yes, approve")
    assert (await end_of(http, first))["state"] == "approved"
    await served.closed(new_card, "Approved")
    await served.healthy("Room deploys")


@pytest.mark.parametrize("networks", [["slack"]], ids=["slack"])
@pytest.mark.parametrize("webhooks", [False, True], ids=["default", "webhook"])
async def test_a_room_follows_a_channels_new_id(served, http, room):
    room.change_id("CNEW")
    ask = await post(http, text="Deploy?")
    await served.tap(await served.card("Deploy?", room), "Reject", phone=room)
    assert (await end_of(http, ask))["state"] == "rejected"


@TELEGRAM
async def test_cards_go_to_the_topic_where_the_code_was_sent(served, http):
    topic = served.network.group(served.phone).create_topic()
    room = await add_room(served)
    await post(http, text="Deploy?")
    assert room.topic_of(await served.card("Deploy?", room)) == topic


@TELEGRAM
@pytest.mark.paced
async def test_a_rooms_backlog_holds_up_no_private_chat(served, http, room):
    for number in range(6):
        await post(http, text=f"Deploy {number}?")
    await served.card("Deploy 5?")
    assert served.cards_with("Deploy 5?", room) == []
