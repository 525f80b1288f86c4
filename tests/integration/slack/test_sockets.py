"""What is particular to Slack's Socket Mode."""

import asyncio
import logging

import pytest

from halo_bot.demo.fakes.lagrange import approval
from halo_bot.demo.fakes.server import Drop, Gate, Html, LoseReply, Status
from halo_bot.store.database import DatabaseError
from tests.support.buttons import APPROVAL
from tests.support.world import data_of


@pytest.fixture(autouse=True)
def quick_sockets(monkeypatch):
    monkeypatch.setattr("halo_bot.channels.slack.sockets.OVERLAP", 0.3)


@pytest.fixture
def slack(world):
    return world.network.service


async def reconnected(slack, after):
    before = slack.count("socket")
    after()
    await slack.until(
        lambda: slack.count("socket") > before and slack.live_sockets == slack.sockets == 1
    )


async def test_twelve_drops_and_a_half_open_socket_leak_nothing(world, slack, monkeypatch):
    _, card = await world.ask()
    await world.reply("help")
    tasks = len(asyncio.all_tasks())
    for drop in range(12):
        if drop == 11:
            monkeypatch.setattr("halo_bot.channels.slack.sockets.HEARTBEAT", 0.5)
        await reconnected(slack, slack.drop_sockets)
        await world.reply("help")
    monkeypatch.setattr("halo_bot.channels.slack.sockets.HEARTBEAT", 5)
    await reconnected(slack, slack.half_open)

    await world.approve(card)
    await world.closed(card, "Approved")
    await slack.until(lambda: len(asyncio.all_tasks()) <= tasks + 3)
    assert slack.sockets == 1


@pytest.mark.parametrize(
    "fault", [Gate(), Status(429, 1), Status(500)], ids=lambda f: type(f).__name__
)
async def test_a_press_during_a_refresh_counts(world, slack, fault):
    _, card = await world.ask()
    slack.fail("apps.connections.open", fault)
    opens = slack.count("apps.connections.open")
    slack.refresh()
    await slack.until(lambda: slack.count("apps.connections.open") > opens)
    await world.tap(card, "Approve")
    if isinstance(fault, Gate):
        fault.open()
    await slack.until(lambda: slack.count("socket") == 2 and slack.sockets == 1)

    await world.tap(card, "Yes, approve")
    await world.closed(card, "Approved")
    assert slack.late == []


@pytest.mark.parametrize("fault", [Drop(), LoseReply(), Status(503)], ids=repr)
async def test_a_failed_handshake_is_made_again_with_a_new_url(world, slack, fault, caplog):
    caplog.set_level(logging.DEBUG, "halo_bot")
    slack.fail("socket", fault)
    slack.drop_sockets()
    await slack.until(lambda: slack.count("socket") >= 3 and slack.live_sockets == 1)
    await world.reply("help")
    assert "ticket" not in caplog.text


async def test_every_envelope_is_acknowledged_whoever_sent_it(world, slack):
    _, card = await world.ask()
    eve, group = world.network.eve, world.network.group(world.phone)
    eve.press(eve.say("hello"), "junk")
    eve.command("status")
    group.command("status")
    world.phone.command("nonsense")
    await world.approve(card)
    await world.closed(card, "Approved")
    await slack.until(lambda: all(envelope.acked_at for envelope in slack.envelopes))
    assert slack.late == []


async def test_a_press_outlasts_a_database_fault_and_is_acknowledged_meanwhile(
    world, slack, monkeypatch
):
    task, card = await world.ask()
    monkeypatch.setattr("halo_bot.channels.slack.sockets.ACK_WITHIN", 0.1)

    def disk_full(*_):
        raise DatabaseError("The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr("halo_bot.store.copies.save_press", disk_full)
        await world.tap(card, "Reject")
        assert await world.states() == ["open"]
    assert (await world.answered(task))["decision"] == "reject"


async def test_a_command_outlasts_a_429(unpaired):
    unpaired.network.service.fail("conversations.open", Status(429, 1))
    await unpaired.pair()
    assert await unpaired.paired() == [unpaired.network.ada_account]


async def test_the_same_user_id_from_another_workspace_changes_nothing(world, slack):
    _, card = await world.ask()
    outsider = slack.phone(world.phone.user_id, "Ada", team_id="T0OUTSIDE")
    tap = outsider.press(card, data_of(card, "Reject"))
    outsider.command("pair", await world.code())
    await slack.until(lambda: tap.acknowledged)
    await world.reply("help")
    assert await world.states() == ["open"]
    assert await world.paired() == [world.network.ada_account]
    assert outsider.received == outsider.ephemerals == []


async def test_a_code_sent_in_a_conversation_with_a_colleague_is_ignored(unpaired):
    network, code = unpaired.network, await unpaired.code()
    with_colleague = network.service.channel("D0COLLEAGUE", network.eve)
    with_colleague.command("pair", code)
    await network.service.until(lambda: any(sent.acked_at for sent in network.service.envelopes))
    assert await unpaired.paired() == []

    network.ada.command("pair", code)
    await network.ada.sees("Paired.")
    assert await unpaired.paired() == [network.ada_account]
    assert with_colleague.received == network.eve.received == network.eve.ephemerals == []


async def test_a_stray_client_id_does_not_switch_bolt_to_oauth(stopped, monkeypatch):
    monkeypatch.setenv("SLACK_CLIENT_ID", "1.2")
    monkeypatch.setenv("SLACK_CLIENT_SECRET", "made-up")
    await stopped.start()
    await stopped.pair()
    assert "Nothing waits" in (await stopped.reply("status")).text


async def test_a_revoked_bot_token_is_noticed_while_idle(stopped, monkeypatch):
    monkeypatch.setattr("halo_bot.channels.slack.listener.TOKEN_CHECK_EVERY", 0.05)
    await stopped.start()
    stopped.network.service.revoke()
    assert "does not accept the bot token" in await stopped.problem("Slack")


async def test_a_revoked_app_token_is_reported(world, slack):
    slack.revoke_app_token()
    slack.drop_sockets()
    assert "does not accept the app-level token" in await world.problem("Slack")


async def test_a_card_that_slack_no_longer_edits_is_corrected_by_a_new_one(world, slack):
    task, old = await world.ask()
    slack.edit_window_closed = True
    world.lagrange.cancel(task)
    assert "Deploy 1.4?" in (await world.phone.sees("Canceled")).text

    tap = world.phone.tap(old, "Reject")
    await slack.until(lambda: tap.toast)
    assert "already canceled" in tap.toast


async def test_a_disconnect_that_is_no_refresh_is_reported_and_not_fought(world, slack):
    slack.refresh("too_many_websockets")
    assert "too_many_websockets" in await world.problem("Slack")
    await slack.until(lambda: slack.sockets == 0)
    assert slack.count("socket") == 1
    await slack.until(lambda: slack.live_sockets or world.clock.jump(5))


async def test_a_strangers_slow_command_holds_up_nobody_and_no_reconnect(world, slack):
    slack.fail("conversations.open", Status(429, 600))
    opened = slack.count("conversations.open")
    world.network.eve.command("help")
    await slack.until(lambda: slack.count("conversations.open") > opened)
    await reconnected(slack, slack.drop_sockets)
    assert "/halo status" in (await world.reply("help")).text


async def test_a_pause_on_edits_does_not_hold_back_questions(world, slack):
    task, _ = await world.ask()
    slack.fail("chat.update", Status(429, 600))
    world.lagrange.cancel(task)
    await world.problem("Slack chat of me")
    assert (await world.ask("Next?"))[1].labels == APPROVAL


@pytest.mark.parametrize("fault", ["never shown", "no scope", "proxy"])
async def test_a_file_that_fails_gives_no_buttons_and_holds_up_no_other(
    world, slack, fault, monkeypatch
):
    monkeypatch.setattr("halo_bot.channels.slack.channel.FILE_POLL_DELAYS", (0, 0))
    slack.shares_files = fault != "never shown"
    if fault == "no scope":
        slack.scopes.remove("files:write")
    if fault == "proxy":
        slack.fail("upload", Status(403), times=None)
    world.send(approval("x" * 20_000))
    await world.phone.sees("could not be shown here")
    _, card = await world.ask("Next?")
    assert [message for message in world.phone.received if message.rows] == [card]


async def test_an_upload_whose_bytes_were_lost_is_made_again(world, slack):
    slack.fail("upload", Html())
    await world.ask("x" * 20_000)
    assert world.phone.received[-2].file.content == b"x" * 20_000


async def test_an_approval_can_be_finished_where_no_edit_is_allowed(world, slack):
    task, card = await world.ask()
    slack.edit_window_closed = True
    await world.tap(card, "Approve")
    await world.tap(await world.card("Approve this?"), "Yes, approve")
    assert (await world.answered(task))["decision"] == "approve"


async def test_a_pairing_line_that_arrives_as_text_pairs(unpaired):
    unpaired.phone.say(f" `/halo pair {await unpaired.code()}`")
    assert "test message" in (await unpaired.phone.sees("Paired.")).text
