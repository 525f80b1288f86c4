"""What each channel makes of groups and channels, with no bot behind it."""

import asyncio
from contextlib import asynccontextmanager, suppress

import pytest

from halo_bot.core.card import Button, File, Page, line
from halo_bot.core.channel import (
    PAIR,
    ChannelError,
    ChatMovedError,
    Command,
    FailureKind,
    Role,
    RoomAccess,
    RoomCommand,
    RoomMoved,
    RoomPress,
)
from halo_bot.demo.fakes.server import Status
from halo_bot.settings import load_settings
from tests.support.networks import NETWORK_FIXTURES

CARD = Page((line("Deploy?"),), ((Button("Approve", "approve"),),))
CLOSED = Page((line("Approved"),))
TELEGRAM = pytest.mark.parametrize("name", ["telegram"])
SLACK = pytest.mark.parametrize("name", ["slack"])


class Listener:
    """A channel, and the `Receiver` that keeps what it passes on."""

    role = Role.SERVER

    def __init__(self, network, channel):
        self.network, self.service, self.channel = network, network.service, channel
        self.ready = asyncio.Event()
        self._heard = asyncio.Queue()

    def listening(self):
        self.ready.set()

    async def on_room_event(self, event, update_id):
        self._heard.put_nowait(event)

    on_press = on_command = on_room_event

    async def next(self, kind):
        heard = await asyncio.wait_for(self._heard.get(), 10)
        assert isinstance(heard, kind)
        return heard

    async def nothing_heard(self):
        self.network.ada.command("help")
        await self.next(Command)

    async def address_of(self, group):
        group.command("help")
        return (await self.next(RoomCommand)).chat.address

    async def refusal(self, address, page=CARD, topic=""):
        with pytest.raises(ChannelError) as raised:
            await self.channel.send(address, page, "token", topic)
        return raised.value


@asynccontextmanager
async def listening(network, home):
    async with network.service:
        settings = load_settings({"HALO_HOME": str(home), **network.environment})
        spec = settings.networks[network.name]
        channel = spec.open(network.environment, network.environment[spec.url_variable])
        listener = Listener(network, channel)
        task = asyncio.create_task(channel.listen(listener))
        await asyncio.wait_for(listener.ready.wait(), 10)
        yield listener
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task
        await channel.aclose()


@pytest.fixture(params=NETWORK_FIXTURES)
def name(request):
    return request.param


@pytest.fixture
async def bot(name, tmp_path):
    async with listening(NETWORK_FIXTURES[name](), tmp_path) as listener:
        yield listener


@pytest.fixture
def group(bot):
    return bot.network.group(bot.network.ada)


@pytest.fixture
async def address(bot, group):
    return await bot.address_of(group)


async def test_a_code_arrives_with_its_sender_and_the_chats_title(bot, group):
    bot.network.send_code(group, "CODE")
    command = await bot.next(RoomCommand)
    assert (command.name, command.argument, command.topic) == (PAIR, "CODE", "")
    assert command.member.account == bot.network.ada_account
    assert command.chat.title.removeprefix("#") == "team"


async def test_a_press_names_the_presser_and_the_reply_is_for_them_alone(bot, group, address):
    message = await bot.channel.send(address, CARD, "token")
    [card] = group.received
    eves = bot.network.group(bot.network.eve).tap(card, "Approve")
    eve = await bot.next(RoomPress)
    adas = group.tap(card, "Approve")
    ada = await bot.next(RoomPress)
    assert (ada.chat.address, ada.message, ada.token) == (address, message, "token")
    assert eve.member.account != ada.member.account == bot.network.ada_account

    refusal = "Only <!channel> & <https://x.example|Ada> can *answer*."
    await bot.channel.tell_presser(eve, refusal)
    await bot.channel.lead_to_private_chat(ada, "Confirm in private.")
    assert (eves.toast, eves.alert, eves.link) == (refusal, True, None)
    assert bot.network.leads_to(adas, bot.network.ada)
    assert group.received == [card]
    assert not card.edits


@pytest.mark.parametrize("change", ["remove_bot", "restrict_bot"])
async def test_a_chat_that_takes_no_posts_says_why_and_can_recover(bot, group, address, change):
    getattr(group, change)()
    for page in (CARD, Page(CARD.lines, file=File("text.txt", "Long"))):
        error = await bot.refusal(address, page)
        assert error.kind is FailureKind.UNREACHABLE
        assert ("is not in the" if change == "remove_bot" else "may not post") in str(error)
    if (bot.network.name, change) != ("slack", "restrict_bot"):
        lost = await bot.next(RoomAccess)
        assert (lost.chat.address, lost.problem) == (address, str(error))

    group.add_bot()
    assert (await bot.next(RoomAccess)).problem == ""
    await bot.channel.send(address, Page(CARD.lines, file=File("text.txt", "Long")), "token")
    assert group.received[0].file.content == b"Long"


@TELEGRAM
async def test_the_link_adds_the_bot_and_sends_the_code(bot):
    group = bot.network.group(bot.network.ada, has_bot=False)
    instructions = await bot.channel.room_pairing_instructions("CODE")
    group.open_link(instructions.link)
    await bot.next(RoomAccess)
    group.say(next(step for step in instructions.steps if step.startswith("/")))
    for _ in range(2):
        command = await bot.next(RoomCommand)
        assert (command.name, command.argument) == (PAIR, "CODE")

    bot.service.can_join_groups = False
    assert "/setjoingroups" in (await bot.channel.room_pairing_instructions("CODE")).steps[0]


@TELEGRAM
async def test_only_a_named_members_command_for_this_bot_is_heard(bot, group):
    bot.service.privacy_mode = False
    for text in ("hello", "/pair@other_bot CODE", "/pair@halo_demo_bot2 CODE", "see /pair CODE"):
        group.say(text)
    group.send_sticker()
    group.anonymous = True
    group.command("start", "CODE")
    await bot.nothing_heard()

    group.anonymous = False
    for text in ("/pair CODE", "/Start@HALO_demo_bot  CODE "):
        group.say(text)
        command = await bot.next(RoomCommand)
        assert (command.name, command.argument) == (PAIR, "CODE")


@TELEGRAM
async def test_opening_the_private_chat_is_no_command_and_an_alert_stands_in(bot, group, address):
    await bot.channel.send(address, CARD, "token")
    tap = group.tap(group.received[0], "Approve")
    await bot.channel.lead_to_private_chat(await bot.next(RoomPress), "Confirm in private.")
    bot.network.ada.open_link(tap.link)
    bot.network.ada.block()
    bot.network.ada.unblock()
    bot.network.ada.command("status")
    assert (await bot.next(Command)).name == "status"

    bot.service.fail("answerCallbackQuery", Status(400))
    tap = group.tap(group.received[0], "Approve")
    await bot.channel.lead_to_private_chat(await bot.next(RoomPress), "Confirm in private.")
    assert (tap.toast, tap.alert) == ("Confirm in private.", True)


@TELEGRAM
async def test_an_upgrade_is_told_by_updates_and_by_every_call(bot, group, address):
    message = await bot.channel.send(address, CARD, "token")
    group.upgrade()
    new = (await bot.next(RoomAccess)).chat.address
    for _ in range(2):
        moved = await bot.next(RoomMoved)
        assert (moved.chat.address, moved.new_address) == (address, new)
    assert (await bot.refusal(address)).new_address == new
    with pytest.raises(ChatMovedError):
        await bot.channel.edit(address, message, CLOSED, "token")
    await bot.channel.send(new, CLOSED, "token")
    assert group.received[-1].text == "Approved"


@TELEGRAM
async def test_a_card_goes_to_its_topic_or_to_general_once_that_is_deleted(bot, group):
    group.upgrade(announce=False)
    topic = group.create_topic()
    group.command("pair", "CODE")
    command = await bot.next(RoomCommand)
    address = command.chat.address
    await bot.channel.send(address, CARD, "token", command.topic)
    assert group.topic_of(group.received[0]) == topic

    group.close_topic(topic)
    error = await bot.refusal(address, topic=command.topic)
    assert (error.kind, "Reopen" in str(error)) == (FailureKind.UNREACHABLE, True)
    group.delete_topic(topic)
    await bot.channel.send(address, CARD, "token", command.topic)
    assert [group.topic_of(message) for message in group.received] == [None]


@SLACK
@pytest.mark.parametrize("private", [False, True])
async def test_an_archived_channel_is_back_only_once_it_has_the_bot(bot, private):
    group = bot.network.group(bot.network.ada, "ops", private=private)
    address = await bot.address_of(group)
    message = await bot.channel.send(address, CARD, "token")
    group.archive()
    assert "archived" in (await bot.next(RoomAccess)).problem
    assert "archived" in str(await bot.refusal(address))
    with pytest.raises(ChannelError, match="archived") as raised:
        await bot.channel.edit(address, message, CLOSED, "token")
    assert raised.value.kind is FailureKind.UNREACHABLE

    group.unarchive()
    assert ("/invite" in (await bot.next(RoomAccess)).problem) is not private


@SLACK
@pytest.mark.parametrize(("has_scopes", "title"), [(True, "#ops"), (False, "")])
async def test_a_private_channel_works_with_or_without_the_read_scopes(bot, has_scopes, title):
    if not has_scopes:
        bot.service.scopes -= {"channels:read", "groups:read"}
    await bot.channel.check()
    group = bot.network.group(bot.network.ada, "ops", private=True)
    group.command("pair", "CODE")
    chat = (await bot.next(RoomCommand)).chat
    assert chat.title == title
    await bot.channel.send(chat.address, CARD, "token")

    group.remove_bot()
    error = await bot.refusal(chat.address)
    assert "/invite" in str(error)
    if has_scopes:
        assert (await bot.next(RoomAccess)).problem == str(error)


@SLACK
async def test_an_outsider_with_a_members_id_is_another_account(bot, group, address):
    await bot.channel.send(address, CARD, "token")
    outsider = bot.network.group(bot.service.phone("U0ADA", "Eve", "T0OTHER"))
    outsider.command("pair", "CODE")
    await bot.nothing_heard()
    outsider.tap(group.received[0], "Approve")
    assert (await bot.next(RoomPress)).member.account != bot.network.ada_account


@SLACK
async def test_following_the_link_to_the_private_chat_is_no_press(bot, group, address):
    await bot.channel.send(address, CARD, "token")
    tap = group.tap(group.received[0], "Approve")
    await bot.channel.lead_to_private_chat(await bot.next(RoomPress), "Confirm in private.")
    group.follow_link(tap)
    group.tap(group.received[0], "Approve")
    assert (await bot.next(RoomPress)).action == "approve"


@SLACK
async def test_a_channels_new_id_is_told(bot, group, address):
    group.change_id("C0SHARED")
    moved = await bot.next(RoomMoved)
    assert (moved.chat.address, moved.new_address) == (address, await bot.address_of(group))
