"""Everyone in a room reads its cards. Only those who were asked answer, each confirming alone."""

import pytest

from halo_bot.core.channel import button_data
from halo_bot.core.durations import HOUR, MINUTE
from halo_bot.services.people import remove_person
from halo_bot.store import chats, people
from halo_bot.store.people import Timers
from tests.integration.grants.helpers import HOUR_LONG, SESSION, SHOP, rule_for
from tests.support.buttons import APPROVAL, CONFIRMATION
from tests.support.inbox import BOTH_DATABASES, end_of, post
from tests.support.rooms import ROOM_CARD, add_room, confirming_step, told
from tests.support.teams import shows, votes
from tests.support.world import data_of


def forged(card, action):
    return button_data(data_of(card, "Reject").partition(":")[0], action)


async def is_waiting(http, ask):
    now = await end_of(http, ask, 0)
    return (now["state"], now["decisions"]) == ("waiting", [])


@BOTH_DATABASES
async def test_two_people_approve_from_the_room_and_every_copy_keeps_step(served, http, room):
    ada, bob = served.phone, await served.join("bob")
    ask = await post(http, text="Deploy?", to=["me", "bob"], quorum=2)
    card, bobs = await served.card("Deploy?", room), await served.card("Deploy?", bob)
    assert (card.labels, "0 of 2 approvals" in card.text) == (ROOM_CARD, True)

    adas_step = await confirming_step(room, card, ada)
    assert (adas_step.labels, "Deploy?" in adas_step.text) == (CONFIRMATION, True)
    assert await is_waiting(http, ask)
    await served.tap(adas_step, "Yes, approve")
    await shows(room, card, "1 of 2 approvals: Ada")
    await shows(bob, bobs, "1 of 2 approvals: Ada")
    assert (card.labels, "Waiting for bob." in card.text) == (ROOM_CARD, True)

    bobs_step = await confirming_step(served.network.group(bob), card, bob)
    await served.tap(bobs_step, "Yes, approve", phone=bob)
    ended = await end_of(http, ask)
    assert (ended["state"], votes(ended)) == ("approved", [("me", "approved"), ("bob", "approved")])
    for copy in (card, bobs, adas_step, bobs_step):
        await served.closed(copy, "Approved.")
    assert served.cards_with("Deploy?", room) == [card]


async def test_approve_leads_to_the_private_chat_and_reject_counts_at_once(served, http, room):
    ask = await post(http, text="Deploy?")
    card, private = await served.card("Deploy?", room), await served.card("Deploy?")
    tap = room.tap(card, "Approve")
    await room.until(lambda: served.network.leads_to(tap, served.phone))

    assert await told(room, card, "Reject") == "Rejected."
    assert votes(await end_of(http, ask)) == [("me", "rejected")]
    for copy in (card, private):
        await served.closed(copy, "Rejected by Ada")


async def test_a_first_tap_arms_only_the_copy_that_it_sends(served, http, room):
    bob = await served.join("bob")
    ask = await post(http, text="Deploy?", to=["me", "bob"])
    card, bobs = await served.card("Deploy?", room), await served.card("Deploy?", bob)
    adas, bob_in_room = await served.card("Deploy?"), served.network.group(bob)
    step = await confirming_step(room, card, served.phone)

    for view, message, data in (
        (room, card, forged(card, "confirm")),
        (room, card, data_of(step, "Yes, approve")),
        (bob_in_room, card, forged(card, "confirm")),
        (bob_in_room, card, data_of(step, "Yes, approve")),
        (bob, bobs, forged(bobs, "confirm")),
        (bob, bobs, data_of(step, "Yes, approve")),
        (served.phone, adas, forged(adas, "confirm")),
        (served.phone, adas, forged(card, "reject")),
    ):
        tap = view.press(message, data)
        await view.until(lambda tap=tap: tap.toast)
    await confirming_step(room, card, served.phone)  # a second tap on Approve confirms nothing
    await served.delivered()
    assert await is_waiting(http, ask)
    assert (card.labels, adas.labels, bobs.labels) == (ROOM_CARD, APPROVAL, APPROVAL)


@pytest.mark.parametrize(
    ("begun_in_room", "database_kind"), [(True, "sqlite"), (False, "postgres")]
)
async def test_only_the_latest_press_in_a_room_can_be_confirmed(served, http, room, begun_in_room):
    await post(http, text="Other?")
    older = await post(http, text="Older?")
    abandoned = await served.card("Older?")
    if begun_in_room:
        abandoned = await confirming_step(room, await served.card("Older?", room), served.phone)
    else:
        await served.tap(abandoned, "Approve")
        await served.phone.until(lambda: abandoned.labels == CONFIRMATION)
    late_yes = data_of(abandoned, "Yes, approve")
    await confirming_step(room, await served.card("Other?", room), served.phone)
    await served.phone.until(lambda: abandoned.labels == APPROVAL)
    tap = served.phone.press(abandoned, late_yes)
    assert "Nothing was approved" in await served.phone.until(lambda: tap.toast)
    assert await is_waiting(http, older)


@pytest.mark.parametrize("webhooks", [False, True], ids=["default", "webhook"])
async def test_a_press_that_is_delivered_twice_sends_one_step(served, http, room):
    await post(http, text="Deploy?")
    card = await served.card("Deploy?", room)
    tap = room.tap(card, "Approve")
    await served.card("Approve this?")
    await served.delivered()
    served.network.service.redeliver(tap)
    await served.reply("help")
    await served.delivered()
    assert len(served.cards_with("Approve this?")) == 1


@BOTH_DATABASES
async def test_anyone_who_was_not_asked_is_told_so_alone(served, http, room):
    phones = {name: await served.join(name) for name in ("bob", "cy", "dee")}
    ask = await post(http, text="Deploy?", to=["me", "bob", "dee"], requested_by="bob")
    card = await served.card("Deploy?", room)
    await served.db(remove_person, "dee")

    for phone, reply in (
        (served.network.eve, "not paired"),
        (phones["bob"], "not asked"),
        (phones["cy"], "not asked"),
        (phones["dee"], "not paired"),
    ):
        for label in ROOM_CARD:
            assert reply in await told(served.network.group(phone), card, label)
    await served.delivered()
    assert await is_waiting(http, ask)
    assert [served.cards_with("Deploy?", phones[name]) for name in ("bob", "cy")] == [[], []]
    assert (room.received[1:], served.network.eve.received) == ([card], [])


async def test_one_person_counts_once_between_the_room_and_their_private_chat(served, http, room):
    await served.join("bob")
    ask = await post(http, text="Deploy?", to=["me", "bob"], quorum=2)
    card, private = await served.card("Deploy?", room), await served.card("Deploy?")
    step = await confirming_step(room, card, served.phone)
    second_yes = data_of(step, "Yes, approve")
    await served.approve(private)

    tap = served.phone.press(step, second_yes)
    assert "approval is counted" in await served.phone.until(lambda: tap.toast)
    for label in ROOM_CARD:
        assert "approval is counted" in await told(room, card, label)
    now = await end_of(http, ask, 0)
    assert (now["state"], votes(now)) == ("waiting", [("me", "approved")])


async def test_a_backup_can_press_once_called(served, http, room):
    cy = await served.join("cy")
    await served.db(people.set_timers, "me", Timers(None, "cy", MINUTE))
    ask = await post(http, text="Deploy?")
    card, cy_in_room = await served.card("Deploy?", room), served.network.group(cy)
    assert "not asked" in await told(cy_in_room, card, "Approve")

    served.clock.jump(MINUTE)
    await shows(room, card, ", cy.")
    await served.tap(await confirming_step(cy_in_room, card, cy), "Yes, approve", phone=cy)
    [vote] = (await end_of(http, ask))["decisions"]
    assert (vote["person"], vote["on_behalf_of"]) == ("cy", "me")


async def test_the_step_that_a_room_leads_to_gives_no_grant(served, http, room):
    ask = await post(http, command="git status", **SHOP)
    card, private = await served.card("git status", room), await served.card("git status")
    await served.tap(private, "Approve")
    await served.phone.until(lambda: {SESSION, HOUR_LONG} <= set(private.labels))
    step = await confirming_step(room, card, served.phone)
    assert (step.labels, "llow" in step.text) == (CONFIRMATION, False)

    for view, message in ((served.phone, step), (room, card)):
        for action in ("allow", "hour"):
            tap = view.press(message, forged(message, action))
            assert "does nothing" in await view.until(lambda tap=tap: tap.toast)
    await served.tap(step, "Yes, approve")
    assert (await end_of(http, ask))["state"] == "approved"
    assert await rule_for(http) is None


async def test_a_mute_holds_back_neither_the_room_nor_the_confirming_step(served, http, room):
    await served.db(chats.set_mute, "me", served.clock.now() + HOUR)
    ask = await post(http, text="Deploy?")
    step = await confirming_step(room, await served.card("Deploy?", room), served.phone)
    assert served.cards_with("Deploy?") == [step]
    await served.tap(step, "Yes, approve")
    assert (await end_of(http, ask))["state"] == "approved"


async def test_a_press_after_the_deadline_does_not_count(served, http, room):
    ask = await post(http, text="Deploy?", expires_in=60)
    card = await served.card("Deploy?", room)
    served.clock.set_back(-61)  # as after a laptop's sleep, which no timer notices
    assert "expired" in await told(room, card, "Approve")
    assert (await end_of(http, ask))["state"] == "expired"
    await served.closed(card, "Expired")


async def test_a_cards_data_does_nothing_in_another_chat(served, http, room):
    other, unpaired = await add_room(served, "ops", "ops"), served.network.group(served.phone, "x")
    ask = await post(http, text="Deploy?")
    reject = data_of(await served.card("Deploy?", room), "Reject")
    silent = unpaired.press(unpaired.say("hello"), reject)
    for view in (other, room):
        tap = view.press(view.received[0], reject)
        assert "no longer in use" in await view.until(lambda tap=tap: tap.toast)
    assert (silent.toast, unpaired.received, other.received[1:]) == (None, [], [])
    assert await is_waiting(http, ask)


@pytest.mark.parametrize("length", [9_000, 60_000], ids=["pages", "file"])
async def test_a_long_text_is_whole_in_the_room_and_at_the_confirming_step(
    served, http, room, length
):
    ask = await post(http, text="x" * length + " the end")
    card = await served.card("the end", room)
    await served.delivered()
    first_copy = served.phone.received[1:]
    step = await confirming_step(room, card, served.phone)
    assert len(served.phone.received[1:]) == 2 * len(first_copy) == 2 * len(room.received[1:]) > 2
    await served.tap(step, "Yes, approve")
    assert (await end_of(http, ask))["state"] == "approved"
