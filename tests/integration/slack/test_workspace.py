"""What depends on the workspace: other apps, Enterprise Grid, and the errors of edits."""

import pytest

from halo_bot.runtime.backoff import backoff
from halo_bot.workers.delivery import retry
from halo_bot.workers.delivery.retry import MAX_OWN_FAILURES
from tests.support.world import data_of

pytestmark = pytest.mark.parametrize("webhooks", [False, True], ids=["socket", "webhook"])


async def test_typed_commands_work_where_another_app_has_the_slash_command(stopped, migrated):
    stopped.environment["SLACK_COMMAND"] = "halo-ada"
    await stopped.start()
    phone, slack = stopped.phone, stopped.network.service
    phone.say(f"pair {await stopped.code()}")
    assert "/halo-ada help" in (await phone.sees("Paired.")).text
    await stopped.ask()
    for typed, reply in [("yes", "Only buttons"), ("Status", "1 question"), ("mute 2h", "for 2h")]:
        phone.say(typed)
        await phone.sees(reply)
    assert await stopped.states() == ["open"]
    posts = [call.params for call in slack.calls if call.name == "chat.postMessage"]
    assert {post.get("mrkdwn") for post in posts} == {False}


async def test_on_enterprise_grid_only_the_organizations_teams_are_heard(stopped, migrated):
    slack = stopped.network.service
    slack.enterprise_id = "E0HALO"
    slack.enterprise_teams.add("T0SISTER")
    await stopped.start()
    await stopped.pair()
    _, card = await stopped.ask()
    looked_up = slack.count("users.info")
    await stopped.tap(card, "Approve")
    assert slack.count("users.info") == looked_up

    outsider = slack.phone("U0OUT", "Out", team_id="T0OUTSIDE")
    outsider.command("pair", await stopped.code())
    namesake = slack.phone(stopped.phone.user_id, "Ada", team_id="T0OUTSIDE")
    await stopped.phone.until(lambda: "Yes, approve" in card.labels)
    namesake.press(card, data_of(card, "Yes, approve"))
    await slack.until(lambda: all(envelope.acked_at for envelope in slack.envelopes))
    assert await stopped.paired() == [stopped.network.ada_account]
    assert namesake.ephemerals == outsider.received == []
    assert await stopped.states() == ["open"]

    sister = slack.phone("U0SIS", "Sis", team_id="T0SISTER")
    await stopped.pair(phone=sister)
    looked_up = slack.count("users.info")
    await stopped.tap(await stopped.card("Deploy", sister), "Reject", phone=sister)
    await stopped.reaches()
    assert slack.count("users.info") == looked_up


LASTING = ["is_inactive", "block_mismatch", "channel_not_found", "no_permission"]
TRANSIENT = ["ratelimited", "rate_limited", "message_limit_exceeded", "update_failed"]
TRANSIENT += ["team_added_to_org", "org_login_required"]


async def test_edits_that_always_fail_keep_no_other_cards_buttons_and_are_given_up(
    world, monkeypatch
):
    monkeypatch.setattr(retry, "backoff", lambda *arguments: backoff(*arguments) / 50)
    slack = world.network.service
    for code in LASTING + TRANSIENT:
        task, stuck = await world.ask(text := f"Edit gives {code}?")
        slack.edit_errors[stuck.id] = code
        world.lagrange.cancel(task)
        await slack.until(lambda code=code: f"chat.update: {code}" in slack.refused)
        for number in range(MAX_OWN_FAILURES + 1):
            task, later = await world.ask(f"After {code} {number}?")
            world.lagrange.cancel(task)
            await world.closed(later, "Canceled")
            if world.cards_with(text)[1:]:
                break
        await world.delivered()
        assert ["Canceled" in card.text for card in world.cards_with(text)] == [False, True], code
