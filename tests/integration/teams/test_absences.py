import asyncio
import json

import pytest

from halo_bot.core.durations import DAY
from halo_bot.services import escalation
from halo_bot.store import people
from halo_bot.store.people import Timers
from tests.support.inbox import BOTH_DATABASES, end_of, post


async def go_away(world, person, backup=None):
    await world.db(people.set_timers, person, Timers(None, backup, backup and 3 * DAY))
    await world.db(escalation.set_away, person, world.clock.now() + DAY)


@BOTH_DATABASES
async def test_the_backup_is_called_at_once_until_the_absence_ends(served, http, team, halo):
    await post(http, text="Before?", to=["bob"])
    await served.reply("mute", phone=team["bob"])
    done = await halo.run(
        "people", "set", "bob", "--backup", "cy", "--after", "3d", "--away-until", "1d"
    )
    assert "; away until " in done.out
    assert "; muted until " in done.out
    assert "in place of bob" in (await served.card("Before?", team["cy"])).text

    ask = await post(http, text="During?", to=["me", "bob"], quorum=2)
    assert "undelivered" not in ask
    awaited = [(one["person"], "away_until" in one) for one in ask["waiting_for"]]
    assert awaited == [("me", False), ("bob", True), ("cy", False)]
    await served.approve(await served.card("During?", team["cy"]), team["cy"])
    await served.approve(await served.card("During?"))
    ended = await end_of(http, ask)
    assert (ended["state"], ended["decisions"][0]["on_behalf_of"]) == ("approved", "bob")

    served.clock.jump(DAY)
    await post(http, text="After?", to=["bob"])
    await served.run_timers()
    await served.delivered()
    assert served.cards_with("After?", team["cy"]) == []


async def test_an_absence_can_end_early(served, http, team, halo):
    ask = await post(http, text="Deploy?", to=["bob"])
    params = {"wait": 25, "seen": ask["revision"]}
    following = asyncio.create_task(http.get(f"/v1/asks/{ask['id']}", params=params))
    await served.agent_key("deploy", to=["bob", "cy"], quorum=2)
    warned = (await halo.run("people", "set", "bob", "--away-until", "3d")).err
    assert "bob has no backup" in warned
    assert "deploy takes 2 of bob, cy, so its asks will wait for bob" in warned
    listed = json.loads((await halo.run("people", "list", "--json")).out)
    assert [person["name"] for person in listed if person["away_until"]] == ["bob"]
    [held_up] = (await asyncio.wait_for(following, 10)).json()["undelivered"]
    assert held_up["reason"].startswith(f"They are away until {listed[0]['away_until'][:10]}")

    assert "away" not in (await halo.run("people", "set", "bob", "--away-until", "OFF")).out
    assert "undelivered" not in await end_of(http, ask, 0)


@pytest.mark.parametrize(
    ("backup", "fields", "why"),
    [
        (None, {"to": ["bob"]}, "have no backup"),
        ("dee", {"to": ["bob"]}, "their backup dee has no paired chat"),
        ("cy", {"to": ["bob"], "requested_by": "cy"}, "their backup cy requested it"),
        ("me", {"to": ["bob"]}, "their backup me is away too"),
        ("cy", {"to": ["bob", "cy"], "quorum": 2}, "their backup cy cannot give another approval"),
        ("cy", {}, "their backup cy may not approve it"),
    ],
)
async def test_the_asker_is_told_when_nobody_can_stand_in(served, http, team, backup, fields, why):
    await served.db(people.add, "dee")
    await go_away(served, "me")
    await go_away(served, "bob", backup)
    if not fields:
        http.headers["Authorization"] = f"Bearer {await served.agent_key('bound', to=['bob'])}"
    ask = await post(http, text="Deploy?", **fields)
    [held_up] = ask["undelivered"]
    assert held_up["person"] == "bob"
    assert held_up["reason"].endswith(f" UTC, and {why}.")

    # Someone who is away still gets the question, and may answer it.
    await served.approve(await served.card("Deploy?", team["bob"]), team["bob"])
    assert "undelivered" not in await end_of(http, ask, 0)


async def test_an_absence_that_holds_nothing_up_is_not_reported(served, http, team):
    await go_away(served, "bob")
    assert "undelivered" not in await post(http, text="Any?", to=["bob", "cy"])
    await go_away(served, "me", "cy")
    both = await post(http, text="Both?", to=["me", "bob"], quorum=2)
    assert [entry["person"] for entry in both["undelivered"]] == ["bob"]


async def test_a_backup_whom_a_key_or_a_rule_leaves_out_is_warned_about(served, team, halo):
    policy = served.app.settings.policy_path
    policy.write_text('[[rule]]\nname = "prod"\nkey = "ci"\naction = "ask"\nto = ["me", "bob"]\n')
    await served.agent_key("ci", to=["me", "bob"])
    warned = (await halo.run("people", "set", "bob", "--backup", "cy")).err
    assert "cy, the backup of bob, can never be called for the key ci" in warned
    for said in (warned, (await halo.run("policy", "check")).err):
        assert 'can never be called under the policy\'s rule "prod"' in said
    policy.write_text("[[broken")
    await halo.run("people", "set", "bob", "--away-until", "3d")
