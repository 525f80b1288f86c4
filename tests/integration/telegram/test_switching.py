"""Who sets and deletes Telegram's webhook, and that no update is lost over it."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from halo_bot.app import open_app
from halo_bot.channels.telegram import transport
from halo_bot.core.channel import Role
from halo_bot.demo.fakes.server import Drop
from halo_bot.settings import load_settings


@pytest.fixture
def telegram(stopped):
    return stopped.network.service


@pytest.fixture(autouse=True)
def quick_checks(monkeypatch):
    monkeypatch.setattr(transport, "CHECK_INTERVAL", dict.fromkeys(Role, 0.05))
    monkeypatch.setattr(transport, "RECHECK_AFTER", 0.05)


@pytest.fixture
async def asleep(world):
    """A paired bot that set its webhook, and has stopped."""
    world.use_webhooks()
    await world.restart()
    await world.stop()
    return world


@asynccontextmanager
async def beside(world, work, **settings):
    """Runs `work(app)` as another process on the bot's database would."""
    async with open_app(load_settings(world.environment | settings)) as app:
        running = asyncio.create_task(work(app))
        yield app
        running.cancel()
        await asyncio.gather(running, return_exceptions=True)


async def test_switching_either_way_loses_nothing_and_repeats_nothing(world, telegram):
    _, first = await world.ask("First?")
    _, second = await world.ask("Second?")
    await telegram.until(lambda: telegram.polling)
    telegram.fail("getUpdates", Drop(), times=None)  # so the next update is never confirmed
    await world.reply("unmute")
    await world.stop()
    telegram.heal()
    assert telegram.pending == 1
    world.phone.tap(first, "Reject")
    world.use_webhooks()
    await world.start()
    await world.closed(first, "Rejected")

    await world.stop()
    world.phone.tap(second, "Reject")
    del world.environment["HALO_PUBLIC_URL"]
    await world.start()
    await world.closed(second, "Rejected")
    assert telegram.webhook is None
    assert len([m for m in world.phone.received if "mute" in m.text.lower()[:20]]) == 1


@pytest.mark.parametrize("webhook_mode", [True, False])
async def test_another_programs_webhook_is_named_and_left_alone(asleep, telegram, webhook_mode):
    telegram.webhook = theirs = "https://example.com/webhooks/telegram"
    if not webhook_mode:
        del asleep.environment["HALO_PUBLIC_URL"]
    await asleep.start(wait=False)
    assert "This bot has a webhook" in await asleep.problem("Telegram")
    assert telegram.webhook == theirs


async def test_a_deleted_webhook_is_set_again(asleep, telegram):
    await asleep.start()
    url, telegram.webhook = telegram.webhook, None
    await telegram.until(lambda: telegram.webhook == url)


async def test_a_webhook_that_was_set_again_without_the_secret_is_mended(asleep, telegram):
    await asleep.start()
    _, card = await asleep.ask()
    telegram.poster.secret = ""
    asleep.phone.tap(card, "Reject")
    await asleep.closed(card, "Rejected")


async def test_an_address_that_telegram_refuses_names_the_setting(asleep):
    asleep.environment["HALO_PUBLIC_URL"] = "https://halo.invalid:8765"
    await asleep.start(wait=False)
    problem = await asleep.problem("Telegram")
    assert "only on ports 80, 88, 443 or 8443. Correct HALO_PUBLIC_URL" in problem


async def test_an_address_that_leads_elsewhere_fails_until_updates_arrive(asleep, telegram):
    await asleep.start()
    telegram.poster.route = lambda _: f"{telegram.url}/elsewhere"
    asleep.phone.command("help")
    assert "404 Not Found. Check HALO_PUBLIC_URL." in await asleep.problem("Telegram")
    telegram.poster.route = lambda url: url
    await asleep.healthy("Telegram")


async def test_a_command_polls_only_if_nothing_takes_the_updates_and_restores_the_webhook(
    asleep, telegram
):
    before, checks = (telegram.webhook, telegram.poster.secret), telegram.count("getWebhookInfo")
    async with beside(asleep, lambda app: app.run_pairing(), HALO_PUBLIC_URL="") as app:
        await telegram.until(lambda: telegram.count("getWebhookInfo") > checks + 4)
        assert telegram.count("deleteWebhook") == 0
        asleep.app = app
        await asleep.join("bob")
        assert telegram.webhook is None
    assert (telegram.webhook, telegram.poster.secret) == before


async def test_a_bot_without_http_polls_if_nothing_serves_the_webhook_and_later_tries_it_again(
    asleep, telegram, monkeypatch
):
    monkeypatch.setattr(transport, "WORKER_POLLS_FOR", 1)
    async with beside(asleep, lambda app: app.run(http=False)):
        assert "Muted" in (await asleep.reply("mute")).text
        assert telegram.count("deleteWebhook") == 1
        await telegram.until(lambda: telegram.webhook)


async def test_a_leader_without_http_leaves_the_updates_to_a_process_that_has_it(
    asleep, telegram, monkeypatch
):
    monkeypatch.setitem(transport.CHECK_INTERVAL, Role.WORKER, 3)
    sets = telegram.count("setWebhook")
    async with beside(asleep, lambda app: app.run(http=False)):
        await telegram.until(lambda: telegram.count("setWebhook") > sets)
        await asleep.start(wait=False)
        assert "Nothing waits" in (await asleep.reply("waiting")).text
        assert telegram.count("deleteWebhook") == 0
