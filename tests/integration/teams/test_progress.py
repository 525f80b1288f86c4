"""What an asker learns while its ask waits."""

import asyncio
from datetime import UTC, datetime

import pytest

from halo_bot.app import open_app
from halo_bot.cli.commands.ask_progress import describe_changes
from halo_bot.core.durations import MINUTE
from halo_bot.services import escalation
from halo_bot.services.people import remove_person
from halo_bot.settings import load_settings
from halo_bot.store import people
from halo_bot.store.people import Timers
from tests.support.inbox import BOTH_DATABASES, end_of, next_change, post


def awaited(ask):
    return [(entry["person"], entry.get("backup_for")) for entry in ask["waiting_for"]]


async def test_a_vote_ends_only_the_waits_that_name_a_revision(served, http, team):
    ask = await post(http, text="Deploy?", to=["me", "bob"], quorum=2)
    assert (ask["quorum"], awaited(ask)) == (2, [("me", None), ("bob", None)])
    following = asyncio.create_task(next_change(http, ask))
    plain = asyncio.create_task(end_of(http, ask, wait=25))
    await served.approve(await served.card("Deploy?"))
    assert awaited(await following) == [("bob", None)]
    assert await next_change(http, ask) == await following  # a change between polls is not missed
    await served.approve(await served.card("Deploy?", team["bob"]), team["bob"])
    assert (await plain)["state"] == "approved"
    assert not {"waiting_for", "revision", "quorum"} & (await plain).keys()


@BOTH_DATABASES
async def test_a_change_by_another_process_ends_the_wait(served, http, team):
    ask = await post(http, text="Deploy?", to=["me", "bob"])
    following = asyncio.create_task(next_change(http, ask))
    async with open_app(load_settings(served.environment)) as other:
        await other.database.run(remove_person, "bob")
    assert awaited(await following) == [("me", None)]


@pytest.mark.e2e
async def test_the_command_tells_each_vote_and_backup_on_stderr(served, halo, team):
    asking = await halo.start("ask", "Deploy?", "--to", "me", "--to", "bob", "--quorum", "2")
    await asking.shows("Waiting")
    await served.approve(await served.card("Deploy?"))
    await asking.shows("1 of 2")
    await served.db(people.set_timers, "bob", Timers(None, "cy", 1))
    served.clock.jump(1)
    await served.run_timers()
    await asking.shows("backup")
    await served.approve(await served.card("Deploy?", team["cy"]), team["cy"])
    assert (await asking.exit_code(), asking.out) == (0, "")
    assert asking.err.splitlines() == [
        "Waiting (0 of 2 approvals) for Ada (@ada_l), bob.",
        "Vote: Ada (@ada_l) in telegram approved.",
        "Waiting (1 of 2 approvals) for bob.",
        "Waiting (1 of 2 approvals) for bob, cy (backup for bob).",
        "Approved by Ada (@ada_l) in telegram, cy in telegram for bob.",
    ]


async def test_an_absence_and_its_backup_show_in_the_log(served, http, team):
    await served.db(people.set_timers, "bob", Timers(None, "cy", 30 * MINUTE))
    ask = await post(http, text="Deploy?", to=["bob"])
    following = asyncio.create_task(next_change(http, ask))
    await served.db(escalation.set_away, "bob", datetime(2100, 1, 4, tzinfo=UTC).timestamp())
    assert list(describe_changes(ask, await following)) == [
        "Waiting for bob (away until 2100-01-04 00:00 UTC), cy (backup for bob)."
    ]
