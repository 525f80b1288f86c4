"""What is particular to Telegram."""

import pytest

from halo_bot.core.channel import COMMANDS
from halo_bot.demo.fakes.lagrange import approval
from halo_bot.demo.fakes.server import Status
from halo_bot.store.database import DatabaseError


async def test_the_commands_are_in_telegrams_menu(world):
    assert [entry["command"] for entry in world.network.service.commands] == list(COMMANDS)


async def test_a_press_made_while_the_bot_was_down_counts(world):
    task, card = await world.ask()
    await world.delivered()
    await world.stop()
    world.phone.tap(card, "Reject")
    await world.start()
    assert (await world.answered(task))["decision"] == "reject"


async def test_a_press_is_confirmed_only_after_it_is_stored(world, monkeypatch):
    task, card = await world.ask()

    def disk_full(*_):
        raise DatabaseError("The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr("halo_bot.store.copies.save_press", disk_full)
        world.phone.tap(card, "Reject")
        await world.problem("Telegram")
        assert world.network.service.pending == 1
    assert (await world.answered(task))["decision"] == "reject"


async def test_a_press_that_is_too_old_to_acknowledge_still_counts(world):
    _, card = await world.ask()
    world.network.service.answer_window = 0
    world.phone.tap(card, "Reject")
    await world.closed(card, "Rejected")


async def test_an_update_that_cannot_be_read_holds_up_no_press(world):
    _, card = await world.ask()
    world.network.service.receive("message", {"chat": {"id": world.phone.chat_id}, "date": "never"})
    world.phone.tap(card, "Reject")
    await world.closed(card, "Rejected")


async def test_update_ids_may_start_again_lower(world):
    _, card = await world.ask()
    telegram = world.network.service
    await telegram.until(lambda: telegram.polling and not telegram.pending)
    polls = telegram.count("getUpdates")
    telegram.restart_update_ids(1)
    await telegram.until(lambda: telegram.count("getUpdates") > polls)
    await world.tap(card, "Reject")
    await world.closed(card, "Rejected")


async def test_a_question_waits_for_a_blocked_bot_to_be_unblocked(world):
    world.phone.block()
    world.send(approval("Blocked?"))
    assert "Unblock the bot" in await world.problem("Telegram chat of me")
    world.phone.unblock()
    await world.card("Blocked?")


async def test_a_webhook_is_reported_and_left_alone(world):
    await world.stop()
    world.network.service.webhook = "https://example.com/hook"
    await world.start(wait=False)
    assert "has a webhook" in await world.problem("Telegram")
    assert world.network.service.count("deleteWebhook") == 0


async def test_a_revoked_token_is_reported_without_the_token(world):
    await world.stop()
    world.network.service.revoke()
    await world.start(wait=False)
    problem = await world.problem("Telegram")
    assert "does not accept the bot token" in problem
    assert world.network.service.token not in problem


async def test_another_bots_token_does_not_touch_this_bots_chat(world):
    task, card = await world.ask()
    await world.delivered()
    await world.stop()
    other = "987654321:" + world.network.service.token.partition(":")[2]
    world.environment["TELEGRAM_BOT_TOKEN"] = world.network.service.token = other
    world.lagrange.cancel(task)
    await world.start()
    assert "paired with another bot" in await world.problem("Telegram chat of me")
    assert card.edits == 0


async def test_a_card_that_telegram_refuses_is_reported_and_holds_up_no_other(world):
    await world.delivered()
    world.network.service.fail("sendMessage", Status(400))
    world.send(approval("Refused?"))
    await world.phone.sees("could not be shown here")
    await world.ask("Next?")


async def test_a_card_that_cannot_be_edited_is_corrected_by_a_new_one(world):
    task, _ = await world.ask()
    world.network.service.fail("editMessageText", Status(400))
    world.lagrange.cancel(task)
    assert "Deploy 1.4?" in (await world.phone.sees("Canceled")).text


@pytest.mark.parametrize("typed", ["/HELP", " /help@halo_demo_bot", "/start"])
async def test_a_command_is_understood_as_people_type_it(world, typed):
    world.phone.say(typed)
    await world.phone.sees("/unmute")


async def test_a_sticker_gets_the_fixed_reply(world):
    world.phone.send_sticker()
    await world.phone.sees("Only buttons")
