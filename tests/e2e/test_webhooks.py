"""Webhook mode with real processes, and what the commands say of it."""

import json

import httpx
import pytest

from halo_bot.channels.telegram import transport
from halo_bot.core.channel import Role
from halo_bot.demo.fakes.lagrange import approval
from tests.support.qr import LINK
from tests.support.world import eventually

in_webhook_mode = pytest.mark.parametrize("webhooks", [True], ids=["webhook"])


@in_webhook_mode
@pytest.mark.parametrize("database_kind", ["postgres"])
async def test_a_standby_takes_presses_and_a_takeover_loses_none(world, halo):
    telegram = world.network.service
    await world.stop()
    leader = await halo.serve(HALO_LOG_LEVEL="debug")
    await leader.shows("Telegram posts its updates to")
    standby = await halo.serve(HALO_LOG_LEVEL="debug")
    await standby.shows("Standing by")
    address = await standby.shows(r"http://127\.0\.0\.1:\d+")
    telegram.poster.route = lambda _: f"{address}/webhooks/telegram"

    task, card = await world.ask("First?")
    assert (await world.approve(card)).toast
    assert (await world.answered(task))["decision"] == "approve"
    await world.closed(card, "Approved by Ada")

    task = world.send(approval("Second?"))
    card = await world.card("Second?")
    assert "Second?" in (await world.reply("status")).text
    await leader.kill()
    await world.tap(card, "Reject")
    assert (await world.answered(task))["decision"] == "reject"
    await world.closed(card, "Rejected by Ada")

    await standby.kill(15)
    assert telegram.webhook
    assert telegram.poster.secret not in leader.text + standby.text


@in_webhook_mode
async def test_pairing_from_a_shell_without_the_setting_keeps_the_webhook(world, halo):
    telegram, url = world.network.service, world.network.service.webhook
    for phone in (world.network.eve, world.phone):  # first beside the bot, and then without it
        pairing = await halo.start("connections", "--pair", HALO_PUBLIC_URL=None)
        phone.open_link(await pairing.shows(LINK))
        assert await pairing.exit_code() == 0
        assert telegram.webhook == url
        assert telegram.count("deleteWebhook") == (phone is world.phone)
        await world.stop()


@pytest.mark.parametrize("networks", [["telegram", "slack"]], ids=["both"])
async def test_status_and_doctor_say_how_presses_arrive(world, halo):
    await world.serve()
    world.environment["HALO_PUBLIC_URL"] = world.url
    await world.restart()
    url = f"{world.url}/webhooks/telegram"
    on_socket = "Slack webhook: Slack stays on its socket, since SLACK_SIGNING_SECRET is not set."
    shown = (await halo.run("status")).out
    assert f"Telegram webhook: {url}\n{on_socket}" in shown
    report = json.loads((await halo.run("status", "--json")).out)
    assert report["webhooks"] == {"telegram": url, "slack": None}
    shown = (await halo.run("doctor")).out
    assert f"ok    Telegram webhook: Telegram posts to {url}; 0 waiting there." in shown
    assert f"ok    Telegram webhook: {url} is reached from here" in shown
    assert f"warn  {on_socket}" in shown
    assert "is ready for presses." in shown
    await world.stop()
    assert "is ready for presses, once the bot runs." in (await halo.run("doctor")).out


@in_webhook_mode
async def test_an_address_that_leads_elsewhere_is_named(world, halo, monkeypatch):
    monkeypatch.setitem(transport.CHECK_INTERVAL, Role.SERVER, 0.1)
    world.environment["HALO_PUBLIC_URL"] = world.network.service.url
    await world.restart()
    world.phone.command("help")
    async with httpx.AsyncClient(trust_env=False, verify=False) as http:
        await eventually(
            lambda: http.get(f"{world.url}/readyz"),
            until=lambda reply: reply.json()["failing"] == ["Telegram"],
        )
    shown = (await halo.run("doctor", expect=1)).out
    assert "1 waiting there. The last error" in shown
    assert "replies with status 404. Check HALO_PUBLIC_URL." in shown
    assert "FAIL  Telegram: Telegram cannot deliver to" in shown
