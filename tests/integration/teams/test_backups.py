from halo_bot.core.durations import DAY, MINUTE
from halo_bot.services import escalation
from halo_bot.services.people import remove_person
from halo_bot.store import people
from halo_bot.store.people import Timers
from tests.support.inbox import BOTH_DATABASES, end_of, post
from tests.support.ledger import events
from tests.support.teams import cards, shows
from tests.support.world import data_of


async def back_up(world, person, backup, remind=None):
    await world.db(people.set_timers, person, Timers(remind, backup, 30 * MINUTE))


async def change_backup(world, person, backup):
    timers = Timers(None, backup, backup and MINUTE)
    await world.db(escalation.set_timers, await world.db(people.find, person), timers)


async def let_pass(world, seconds):
    """For showing that something is not sent: by now, it would have been."""
    world.clock.jump(seconds)
    await world.run_timers()
    await world.delivered()


@BOTH_DATABASES
async def test_one_reminder_then_the_backup_across_restarts(served, http, team):
    await back_up(served, "bob", "cy", remind=15 * MINUTE)
    session = (await post(http, "/v1/sessions"))["id"]
    ask = await post(http, text="Deploy?", to=["bob"], session=session, operation="deploy")
    first = await served.card("Deploy?", team["bob"])
    await let_pass(served, 14 * MINUTE)
    assert served.cards_with("Deploy?", team["bob"]) == [first]
    await served.restart()
    served.clock.jump(MINUTE)
    await served.card("Reminder", team["bob"])
    assert served.cards_with("Deploy?", team["cy"]) == []

    await served.stop()
    served.clock.jump(15 * MINUTE)
    await served.start()
    cys = await served.card("you may answer in place of bob", team["cy"])
    await shows(team["bob"], first, "Also asked, as a backup: cy for bob")
    await let_pass(served, DAY)
    assert [len(served.cards_with("Deploy?", team[name])) for name in team] == [0, 2, 1]

    await served.approve(cys, team["cy"])
    assert not any(
        "Allow for this session" in str(call.params) for call in served.network.service.calls
    )
    await served.closed(first, "Approved by cy in place of bob")
    [decision] = (await end_of(http, ask))["decisions"]
    assert (decision["person"], decision["on_behalf_of"]) == ("cy", "bob")
    assert (await events(http))[-1]["decisions"][0]["on_behalf_of"] == "bob"
    report = await http.get("/report", headers={"Accept": "text/plain"})
    assert "cy approved in Telegram, in place of bob" in report.text


async def test_a_backup_and_their_person_are_one_vote(served, http, team):
    await back_up(served, "bob", "cy")
    ask = await post(http, text="Deploy?", to=["me", "bob"], quorum=2)
    bobs = await served.card("Deploy?", team["bob"])
    await served.tap(bobs, "Approve", phone=team["bob"])
    await team["bob"].until(lambda: "Yes, approve" in bobs.labels)
    stale_yes = data_of(bobs, "Yes, approve")
    served.clock.jump(30 * MINUTE)
    await served.approve(await served.card("Deploy?", team["cy"]), team["cy"])
    await shows(team["bob"], bobs, "1 of 2 approvals: cy in place of bob")
    assert bobs.labels == ["Reject", "Reject because…"]

    tap = team["bob"].press(bobs, stale_yes)
    await team["bob"].until(lambda: tap.toast)
    assert (await end_of(http, ask, 0))["state"] == "waiting"
    await served.tap(bobs, "Reject", phone=team["bob"])
    assert (await end_of(http, ask))["state"] == "rejected"


async def test_an_approver_who_is_also_a_backup_has_one_vote(served, http, team):
    await back_up(served, "bob", "cy", remind=MINUTE)
    await back_up(served, "cy", "me", remind=MINUTE)
    ask = await post(http, text="Deploy?", to=["bob", "cy"], quorum=2)
    _, cys = await cards(served, team, "Deploy?", ["bob", "cy"])
    await served.approve(cys, team["cy"])
    await served.closed(cys, "1 of 2")
    await let_pass(served, 30 * MINUTE)
    assert [len(served.cards_with("Deploy?", team[name])) for name in team] == [0, 2, 1]
    assert (cys.labels, (await end_of(http, ask, 0))["state"]) == ([], "waiting")


async def test_no_backup_who_requested_it_or_whom_the_key_does_not_name(served, http, team):
    await back_up(served, "bob", "cy")
    await post(http, text="Requested?", to=["bob"], requested_by="cy")
    for name, approvers in (("Narrow", ["bob", "me"]), ("Wide", ["bob", "cy"])):
        key = {"Authorization": f"Bearer {await served.agent_key(name, to=approvers)}"}
        await post(http, headers=key, text=f"{name}?", to=["bob"])
    await let_pass(served, 30 * MINUTE)
    assert [card.quoted for card in team["cy"].received if card.rows] == [["Wide?"]]


async def test_lagranges_questions_keep_lagranges_policy(world):
    bob = await world.join("bob")
    await back_up(world, "me", "bob", remind=MINUTE)
    await world.ask("Deploy?")
    await let_pass(world, DAY)
    assert (len(world.cards_with("Deploy?")), world.cards_with("Deploy?", bob)) == (1, [])


async def test_a_backup_who_is_replaced_can_no_longer_answer(served, http, team):
    await change_backup(served, "bob", "cy")
    ask = await post(http, text="Lunch?", kind="offer", to=["bob"])
    served.clock.jump(MINUTE)
    cys = await served.card("Lunch?", team["cy"])
    yes = data_of(cys, "Yes")
    await change_backup(served, "bob", None)
    tap = team["cy"].press(cys, yes)
    assert await team["cy"].until(lambda: tap.toast) == "You are no longer asked."
    await served.closed(cys, "no longer asked")
    assert (await end_of(http, ask, 0))["state"] == "waiting"
    await change_backup(served, "bob", "cy")
    await served.tap(await served.card("Reminder", team["cy"]), "Yes", phone=team["cy"])
    assert (await end_of(http, ask))["state"] == "approved"


async def test_a_reminder_that_a_mute_held_is_dropped_once_they_have_voted(served, http, team):
    await back_up(served, "me", None, remind=MINUTE)
    await post(http, text="Deploy?", to=["me", "bob"], quorum=2)
    card = await served.card("Deploy?")
    await served.reply("mute")
    served.clock.jump(MINUTE)
    await served.run_timers()
    await served.approve(card)
    await served.reply("unmute")
    await served.delivered()
    assert served.cards_with("Deploy?") == [card]


async def test_a_backup_hears_of_a_second_call_and_a_dismissed_one_gets_nothing(served, http, team):
    await change_backup(served, "me", "cy")
    await back_up(served, "bob", "cy")
    await post(http, text="Deploy?", to=["me", "bob"], quorum=2)
    await let_pass(served, MINUTE)
    await served.approve(await served.card("Deploy?"))
    await let_pass(served, 30 * MINUTE)
    assert "in place of bob" in (await served.card("Reminder", team["cy"])).text

    await served.reply("mute", phone=team["cy"])
    await post(http, text="Secret?")
    served.clock.jump(MINUTE)
    await served.run_timers()
    await change_backup(served, "me", None)
    await served.reply("unmute", phone=team["cy"])
    await served.delivered()
    assert served.cards_with("Secret?", team["cy"]) == []


async def test_a_voided_vote_frees_its_place_for_the_next_backup(served, http, team):
    dee = await served.join("dee")
    await change_backup(served, "bob", "cy")
    await post(http, text="Deploy?", to=["me", "bob"], quorum=2)
    await let_pass(served, MINUTE)
    await served.approve(await served.card("Deploy?", team["cy"]), team["cy"])
    await change_backup(served, "bob", "dee")
    await let_pass(served, MINUTE)
    await served.db(remove_person, "cy")
    await served.card("you may answer in place of bob", dee)


async def test_dismissing_a_backup_closes_what_needed_them(served, http, team):
    await change_backup(served, "bob", "me")
    await change_backup(served, "me", "cy")
    ask = await post(http, text="Deploy?", to=["me", "bob"], quorum=2)
    await let_pass(served, MINUTE)
    await served.db(remove_person, "bob")
    assert (await end_of(http, ask, 0))["state"] == "waiting"
    await change_backup(served, "me", None)
    assert "too few people" in (await end_of(http, ask))["reason"]


async def test_a_backup_gets_their_own_reminder(served, http, team):
    await change_backup(served, "bob", "cy")
    await back_up(served, "cy", None, remind=1)
    await post(http, text="Deploy?", to=["bob"])
    served.clock.jump(MINUTE)
    await served.card("Deploy?", team["cy"])
    await served.delivered()
    served.clock.jump(1)
    await served.card("Reminder", team["cy"])
