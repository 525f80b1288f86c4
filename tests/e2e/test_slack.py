import json

import pytest

from halo_bot.demo.fakes.lagrange import approval
from tests.support.qr import photograph

CODE = r"(?<=^/halo pair )\w+$"
PAIR = ("connections", "slack", "--pair")
NO_TOKENS = {"SLACK_BOT_TOKEN": None, "SLACK_APP_TOKEN": None}


@pytest.fixture
def networks():
    return ["slack"]


async def test_a_newcomer_goes_from_nothing_to_an_answer_with_slack_alone(stopped, halo):
    slack = stopped.network.service
    pairing = await halo.start(*PAIR, terminal=True, **NO_TOKENS)
    await pairing.shows(r"^https://api\.slack\.com/apps\?new_app=1&manifest_json=")
    await pairing.shows("Bot token.*hidden")
    pairing.type(f' "{slack.bot_token}"\n')
    await pairing.shows("App-level token.*hidden")
    pairing.type(f"{slack.app_token}\n")
    stopped.phone.command("pair", (await pairing.shows(CODE)).lower())

    await pairing.shows("Paired with Ada.* on Slack")
    link = f"https://slack.com/app_redirect?app={slack.app_id}&team={slack.team_id}"
    assert photograph(pairing.out, ink=230, paper=20) == [link]
    await pairing.shows("Start it now")
    pairing.type("n\n")
    assert await pairing.exit_code() == 0
    assert slack.bot_token not in pairing.text
    assert slack.app_token not in pairing.text

    await halo.serve(**NO_TOKENS)
    _, card = await stopped.ask()
    await stopped.approve(card)
    await stopped.closed(card, "Approved by Ada")
    shown = await halo.run(
        "connections", "slack", "--test", "--level", "questions", "--json", **NO_TOKENS
    )
    assert json.loads(shown.out)["slack"]["level"] == "questions"
    await stopped.phone.sees("Test message.")
    assert (
        "token is forgotten"
        in (await halo.run("connections", "slack", "--disconnect", **NO_TOKENS)).out
    )


@pytest.mark.parametrize("webhooks", [True], ids=["webhook"])
async def test_a_newcomer_needs_no_app_level_token_in_webhook_mode(stopped, halo):
    slack = stopped.network.service
    setup = await halo.start("setup", "slack", terminal=True, **NO_TOKENS)
    await setup.shows("socket_mode_enabled%22%3Afalse")
    await setup.shows("Bot token.*hidden")
    setup.type(f"{slack.bot_token}\n")
    code = await setup.shows(CODE)
    await setup.shows("no bot runs to take that")

    port = stopped.url.rpartition(":")[2]
    bot = await halo.start("serve", terminal=True, PORT=port, HALO_LOG_LEVEL="debug", **NO_TOKENS)
    await bot.shows("Listening on")
    assert await slack.webhooks.verify(slack.webhooks.url)
    stopped.phone.command("pair", code)
    await setup.shows("Paired with Ada.* on Slack")
    await setup.shows("Step 2 of 4")
    await setup.kill()

    task, card = await stopped.ask()
    await stopped.approve(card)
    assert (await stopped.answered(task))["decision"] == "approve"
    shown = (await halo.run("doctor", **NO_TOKENS)).out
    assert f"ok    Slack webhook: {slack.webhooks.url} is reached from here" in shown
    assert "To check both, send /halo status." in shown
    assert slack.signing_secret not in setup.text + bot.text + shown
    assert slack.count("apps.connections.open") == 0


@pytest.mark.parametrize("webhooks", [True], ids=["webhook"])
async def test_in_webhook_mode_the_bot_can_start_before_it_has_a_token(stopped, halo):
    slack, port = stopped.network.service, stopped.url.rpartition(":")[2]
    bot = await halo.start("serve", terminal=True, PORT=port, **NO_TOKENS)
    await bot.shows("Pair one: .* connections slack --pair")
    pairing = await halo.start(*PAIR, terminal=True, **NO_TOKENS)
    await pairing.shows("Bot token.*hidden")
    pairing.type(f"{slack.bot_token}\n")
    stopped.phone.command("pair", await pairing.shows(CODE))
    await pairing.shows("Paired with Ada.* on Slack")
    assert await slack.webhooks.verify(slack.webhooks.url)


async def test_each_fault_of_the_set_up_gets_a_sentence_that_names_the_fix(stopped, halo):
    slack = stopped.network.service

    async def complaint(**settings):
        return (await halo.run(*PAIR, expect=1, **settings)).err

    assert "swapped" in await complaint(
        SLACK_BOT_TOKEN=slack.app_token, SLACK_APP_TOKEN=slack.bot_token
    )
    slack.app_scopes.clear()
    assert "Generate one with the scope connections:write" in await complaint()
    slack.scopes.remove("files:write")
    assert "lacks the scope files:write. Add it under OAuth & Permissions" in await complaint()


async def test_a_switched_off_messages_tab_gets_a_sentence_that_names_the_fix(stopped, halo):
    stopped.network.service.messages_tab = False
    pairing = await halo.start(*PAIR)
    stopped.phone.command("pair", await pairing.shows(CODE))
    assert await pairing.exit_code() == 1
    assert "messages tab is off. In the app's settings, under App Home" in pairing.err


@pytest.mark.parametrize("networks", [["telegram", "slack"]], ids=["both"])
async def test_a_revoked_token_shows_in_status_and_telegram_goes_on(world, halo):
    world.networks[1].service.revoke()
    world.send(approval("Deploy?"))
    card = await world.card("Deploy?")
    await world.problem("Slack chat of me")
    assert "Slack does not accept the bot token" in (await halo.run("status")).out
    await world.approve(card)
    await world.closed(card, "Approved")
