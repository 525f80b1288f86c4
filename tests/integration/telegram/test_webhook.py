"""Telegram in webhook mode: what a request may change, and when it is confirmed."""

import asyncio
import copy
import time

import httpx
import pytest
from sqlalchemy import func, select, text

from halo_bot.core.durations import DAY
from halo_bot.core.ids import ME
from halo_bot.demo.fakes.telegram.webhook import SECRET_HEADER
from halo_bot.store import chats, seen_updates, tables
from tests.integration.chat import test_answering, test_commands, test_pairing
from tests.integration.chat.test_answering import form
from tests.support.buttons import APPROVAL, CONFIRMATION
from tests.support.rooms import add_room, confirming_step
from tests.support.world import eventually

pytestmark = pytest.mark.parametrize("webhooks", [True], ids=["webhook"])
on_both_databases = pytest.mark.parametrize("database_kind", ["sqlite", "postgres"])

# These are written for any network, and run here once more.
test_approving = test_answering.test_approve_asks_again_with_back_where_approve_was
test_many_taps = test_answering.test_many_taps_give_one_answer
test_status = test_commands.test_status_tells_what_waits_what_runs_and_the_health
test_a_flood = test_commands.test_a_flood_of_messages_gets_twenty_replies_and_presses_still_work
test_a_code_works_once = test_pairing.test_a_code_works_once


@pytest.fixture
def telegram(stopped):
    return stopped.network.service


@pytest.fixture
async def post(telegram):
    """Posts to the bot's webhook, with the right secret unless other headers are given."""
    async with httpx.AsyncClient(trust_env=False, verify=False) as client:

        async def post(update=None, headers=None, **options):
            headers = {SECRET_HEADER: telegram.poster.secret} if headers is None else headers
            response = await client.post(telegram.webhook, json=update, headers=headers, **options)
            return response.status_code

        yield post


def last_update(telegram):
    return copy.deepcopy(telegram.poster.deliveries[-1].body)


async def count_seen(world):
    return await world.db(lambda tx: tx.sql.scalar(select(func.count(tables.seen_updates.c.id))))


async def test_the_bot_sets_its_webhook_and_never_polls(world, telegram):
    assert telegram.webhook == f"{world.url}/webhooks/telegram"
    assert len(telegram.poster.secret) == 64
    assert telegram.count("getUpdates") == 0


async def test_a_room_is_paired_and_approves(served, http):
    room = await add_room(served)
    http.headers["Authorization"] = f"Bearer {await served.agent_key('deploy', room='deploys')}"
    await http.post("/v1/asks", json={"text": "Deploy?"})
    card = await served.card("Deploy?", room)
    await served.tap(await confirming_step(room, card, served.phone), "Yes, approve")
    await served.closed(card, "Approved")


async def test_a_request_without_the_secret_changes_nothing(world, telegram, post):
    await world.reply("help")
    mute, seen = last_update(telegram), await count_seen(world)
    mute["message"] |= {"text": "/mute", "message_id": 999}
    secret = telegram.poster.secret
    for wrong in ("", secret[:-1], f"{secret}0", secret.upper(), telegram.token, "é".encode()):
        assert await post(mute, {SECRET_HEADER: wrong}) == 401
    assert await post(mute, {}) == 401
    assert (await world.db(chats.muted_until, ME), await count_seen(world)) == (None, seen)

    assert await post(mute) == 200
    assert await world.db(chats.muted_until, ME)


@on_both_databases
async def test_replayed_taps_neither_confirm_nor_toggle(world, telegram, post, monkeypatch):
    monkeypatch.setattr("halo_bot.store.copies.MAX_PRESS_IDS", 1)  # the card forgets them
    _, card = await world.ask()
    await world.tap(card, "Approve")
    first_tap = last_update(telegram)
    await world.tap(card, "Back")
    world.send(form(("Pick", True, ["A", "B"])))
    picks = await world.card("Choose.")
    await world.tap(picks, "A")
    toggle = last_update(telegram)
    await world.tap(picks, "B")

    await world.restart()
    assert await asyncio.gather(*map(post, [first_tap, toggle] * 3)) == [200] * 6
    await world.delivered()
    assert (card.labels, picks.labels[:2]) == (APPROVAL, ["✓ A", "✓ B"])


async def test_replayed_commands_change_nothing(unpaired, telegram, post):
    world = unpaired
    await world.pair()
    await world.reply("mute")
    await world.reply("unmute")
    await world.reply("status")
    assert "button" in (await world.reply("unknown")).text
    replies = len(world.phone.received)
    for delivery in telegram.poster.deliveries[:]:
        if delivery.body["message"]["text"] != "/unmute":
            assert await post(delivery.body) == 200
    await world.reply("help")
    await world.delivered()
    assert len(world.phone.received) == replies + 1
    assert await world.db(chats.muted_until, ME) is None


@on_both_databases
async def test_a_message_is_too_old_long_before_its_record_is_pruned(world, telegram, post):
    await world.reply("mute", "7d")
    mute = last_update(telegram)
    await world.reply("unmute")
    assert await world.db(seen_updates.prune, time.time() + 1, 1)
    world.clock.jump(31 * DAY)
    await eventually(lambda: count_seen(world), until=lambda count: count == 0)
    mute["message"]["date"] -= 3 * DAY
    assert await post(mute) == 200
    assert await count_seen(world) == 0


async def test_an_update_id_that_was_used_before_a_quiet_week_counts_again(world, telegram):
    _, card = await world.ask()
    for label in ("Approve", "Back"):
        telegram.restart_update_ids(5)
        await world.tap(card, label)
    telegram.restart_update_ids(5)
    assert "Muted" in (await world.reply("mute")).text


async def test_what_cannot_be_read_is_confirmed_and_blocks_nothing(world, telegram, post):
    for body in (b"", b"\xff", b"[]", b"null", b"{}", b"[" * 100_000, b'{"message": 1}'):
        assert await post(content=body) == 200
    assert await post(content=b" " * 2_000_000) == 413
    telegram.receive("message", {"chat": {"id": world.phone.chat_id}, "date": "never"})
    assert "/status" in (await world.reply("help")).text


@on_both_databases
async def test_a_press_that_is_not_stored_is_refused_and_counts_when_it_comes_again(
    world, telegram
):
    async def rename(old, new):
        await world.db(lambda tx: tx.sql.execute(text(f"ALTER TABLE {old} RENAME TO {new}")))

    _, card = await world.ask()
    await world.delivered()
    await rename("halo_copies", "away")  # so it fails after its id was recorded
    tap = world.phone.tap(card, "Approve")
    await telegram.until(lambda: any(d.status == 503 for d in telegram.poster.deliveries))
    await rename("away", "halo_copies")
    await telegram.until(lambda: tap.acknowledged and card.labels == CONFIRMATION)


async def test_a_press_while_the_bot_is_down_counts_when_it_starts(world, telegram):
    task, card = await world.ask()
    await world.stop()
    world.phone.tap(card, "Reject")
    await telegram.until(telegram.poster.last_error)
    await world.start()
    assert (await world.answered(task))["decision"] == "reject"
    assert telegram.count("deleteWebhook") == 0


async def test_a_new_bot_token_ends_the_old_secret(world, telegram, post):
    old = {SECRET_HEADER: telegram.poster.secret}
    await world.stop()
    world.environment["TELEGRAM_BOT_TOKEN"] = telegram.token = telegram.token + "-new"
    world.phone.command("mute")
    await world.start()
    await world.phone.until(lambda: world.cards_with("Muted"))
    assert await post(last_update(telegram), old) == 401


async def test_a_path_in_the_public_url_works_whether_or_not_a_proxy_removes_it(world, telegram):
    world.environment["HALO_PUBLIC_URL"] = f" {world.url}/bots/halo/ "
    await world.restart()
    assert telegram.webhook == f"{world.url}/bots/halo/webhooks/telegram"
    await world.reply("help")
    telegram.poster.route = lambda url: url.replace("/bots/halo", "")
    await world.reply("help")
