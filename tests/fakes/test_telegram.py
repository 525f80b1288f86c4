import asyncio

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from telegram import Bot, InlineKeyboardButton, InlineKeyboardMarkup, LinkPreviewOptions
from telegram.error import BadRequest, Conflict, Forbidden, InvalidToken, RetryAfter
from telegram.request import HTTPXRequest

from halo_bot.demo.fakes.chat import File
from halo_bot.demo.fakes.telegram import Telegram

ADA = 2**51 + 1


def connect(telegram):
    # Plain HTTP needs no certificates, which are slow to load.
    calls, polls = (HTTPXRequest(httpx_kwargs={"verify": False}) for _ in range(2))
    return Bot(telegram.token, f"{telegram.url}/bot", f"{telegram.url}/file/bot", calls, polls)


def keyboard(data="yes", width=1, height=1):
    return InlineKeyboardMarkup(
        [[InlineKeyboardButton("Yes", callback_data=data)] * width] * height
    )


@pytest.fixture
async def telegram():
    async with Telegram(rate_limits=False) as telegram:
        yield telegram


@pytest.fixture
async def bot(telegram):
    async with connect(telegram) as bot:
        yield bot


@pytest.fixture
async def ada(telegram, bot):
    phone = telegram.phone(ADA, "Ada")
    phone.say("hello")
    await bot.delete_webhook(drop_pending_updates=True)
    return phone


@pytest.fixture
async def card(bot, ada):
    await bot.send_message(ADA, "Ship it?", reply_markup=keyboard())
    return ada.received[0]


async def test_a_message_is_shown_as_telegram_would_show_it(bot, ada):
    markup = " <b>run.sh</b>\r\u202e\t/mute\u200b<pre>main.py &lt;</pre><pre>@adam</pre>\n"
    await bot.send_message(ADA, markup, parse_mode="HTML")
    [message] = ada.received
    assert message.text == "run.sh /mute\u200bmain.py <@adam"
    assert message.links == ["run.sh", "/mute"]
    assert message.quoted == ["main.py <", "@adam"]
    assert [style for style, _ in message.spans] == ["bold", "plain", "pre", "pre"]
    assert message.preview


async def test_the_limits_themselves_are_allowed(bot, ada):
    buttons = keyboard("é" * 32, width=5, height=20)
    await bot.send_message(ADA, f"<b>{'😀' * 2048}</b>", "HTML", reply_markup=buttons)
    await bot.send_document(ADA, b"x" * 2_000_000, filename="plan.txt", caption="c" * 1024)
    assert ada.received[1].file == File("plan.txt", b"x" * 2_000_000)


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"text": " \n"}, "empty"),
        ({"text": "😀" * 2048 + "x"}, "too long"),
        ({"text": "x" + "<b></b>" * 5000}, "too long"),
        ({"text": "<pre>a < b</pre>"}, "parse entities"),
        ({"reply_markup": keyboard("é" * 33)}, "data_invalid"),
        ({"reply_markup": keyboard("")}, "unallowed"),
        ({"reply_markup": keyboard(width=9)}, "too long"),
        ({"reply_markup": keyboard(height=101)}, "too long"),
        ({"reply_to_message_id": 99}, "not found"),
        ({"chat_id": 2}, "Chat not found"),
    ],
)
async def test_a_bad_message_is_refused(telegram, bot, ada, arguments, error):
    telegram.phone(2, "Never wrote")
    with pytest.raises(BadRequest, match=error):
        await bot.send_message(**{"chat_id": ADA, "text": "x", "parse_mode": "HTML"} | arguments)
    assert not ada.received


async def test_an_edit_replaces_everything_and_must_change_something(bot, ada, card):
    with pytest.raises(BadRequest, match="not modified"):
        await bot.edit_message_text("Ship it? ", ADA, card.id, reply_markup=keyboard())
    no_preview = LinkPreviewOptions(is_disabled=True)
    await bot.edit_message_text("Ship it?", ADA, card.id, link_preview_options=no_preview)
    assert (card.labels, card.edits, card.preview) == ([], 1, False)
    ada.delete(card)
    with pytest.raises(BadRequest, match="to edit not found"):
        await bot.edit_message_text("Gone", ADA, card.id)


async def test_a_press_is_acknowledged_once_and_in_time(telegram, bot, ada, card):
    tap, late = ada.tap(card, "Yes"), ada.press(card, "forged")
    first, second = (update.callback_query for update in await bot.get_updates())
    with pytest.raises(BadRequest, match="too_long"):
        await first.answer("x" * 201)
    await first.answer("Done")
    with pytest.raises(BadRequest, match="too old"):
        await first.answer()
    telegram.answer_window = 0
    with pytest.raises(BadRequest, match="too old"):
        await second.answer()
    assert (tap.toast, second.data, late.acknowledged) == ("Done", "forged", False)


async def test_a_press_names_who_pressed_even_on_a_deleted_message(telegram, bot, ada, card):
    ada.delete(card)
    telegram.phone(2, "Eve").tap(card, "Yes")
    [update] = await bot.get_updates()
    query = update.callback_query
    assert (query.from_user.id, query.message.chat.id) == (2, ADA)
    assert not query.message.is_accessible


async def test_updates_stay_until_confirmed_or_expired(telegram, bot, ada, card):
    tap = ada.tap(card, "Yes")
    [update] = await bot.get_updates()
    assert await bot.get_updates() == (update,)
    assert not await bot.get_updates(update.update_id + 1)
    telegram.redeliver(tap)
    assert await bot.get_updates(update.update_id + 1) == (update,)
    ada.send_sticker()
    telegram.expire_presses()
    assert telegram.pending == 1


async def test_a_kept_offset_loses_updates_once_ids_restart(telegram, bot, ada):
    poll = asyncio.create_task(bot.get_updates(offset=1000, timeout=50))
    await telegram.until(lambda: telegram.polling)
    telegram.restart_update_ids(5)
    ada.say("back")
    assert not await poll
    assert [update.update_id for update in await bot.get_updates()] == [5]
    assert not await bot.get_updates(offset=1000)


async def test_allowed_updates_persist(telegram, bot, ada, card):
    await bot.get_updates(allowed_updates=["message"])
    await bot.get_updates()
    ada.tap(card, "Yes")
    ada.open_link(f"https://t.me/{telegram.username}?start=c0de")
    [update] = await bot.get_updates()
    assert update.message.text == "/start c0de"
    assert list(update.message.parse_entities(["bot_command"]).values()) == ["/start"]


async def test_only_one_receiver_at_a_time(telegram, bot):
    poll = asyncio.create_task(bot.get_updates(timeout=50))
    await telegram.until(lambda: telegram.polling)
    async with connect(telegram) as other:
        await other.get_updates()
    with pytest.raises(Conflict, match="other getUpdates"):
        await poll
    telegram.webhook = "https://example.com/hook"
    with pytest.raises(Conflict, match="webhook is active"):
        await bot.get_updates()


async def test_a_blocked_or_revoked_bot_is_refused(telegram, bot, ada):
    ada.block()
    [update] = await bot.get_updates()
    assert update.my_chat_member.new_chat_member.status == "kicked"
    with pytest.raises(Forbidden):
        await bot.send_message(ADA, "x")
    ada.unblock()
    await bot.send_message(ADA, "x")
    telegram.revoke()
    with pytest.raises(InvalidToken):
        await bot.get_me()


@pytest.mark.filterwarnings("ignore:.*retry_after")
async def test_a_flood_is_refused_in_its_own_chat_only(telegram, bot, ada):
    telegram.rate_limits = True
    sends = (bot.send_message(ADA, "x") for _ in range(12))
    results = await asyncio.gather(*sends, return_exceptions=True)
    assert any(isinstance(result, RetryAfter) for result in results)
    assert len(ada.received) >= 4
    group = telegram.group(-100, ada)
    await bot.send_message(-100, "hello all")
    await group.sees("hello all")


async def test_a_message_sent_without_notification_is_silent(bot, ada):
    await bot.send_message(ADA, "Rings")
    await bot.send_message(ADA, "Rings too", disable_notification=False)
    await bot.send_message(ADA, "Silent", disable_notification=True)
    await bot.send_document(ADA, b"Silent", filename="a.txt", disable_notification=True)
    assert [message.silent for message in ada.received] == [False, False, True, True]


async def test_a_webhook_gets_each_update_in_order_until_it_replies_with_200(telegram, bot, ada):
    statuses, seen = [503, 302, 200, 200], []

    async def take(request):
        text = (await request.json())["message"]["text"]
        seen.append((text, request.headers["X-Telegram-Bot-Api-Secret-Token"]))
        return web.Response(status=statuses.pop(0))

    ada.command("one")
    ada.command("two")
    async with RawTestServer(take) as server:
        await bot.set_webhook(url := str(server.make_url("/hook")), secret_token="s3cret")
        await telegram.until(lambda: not telegram.pending)
    assert seen == [("/one", "s3cret")] * 3 + [("/two", "s3cret")]

    ada.command("three")
    await telegram.until(lambda: "Connection refused" in telegram.poster.last_error().values())
    info = await bot.get_webhook_info()
    assert (info.url, info.pending_update_count) == (url, 1)
    with pytest.raises(Conflict, match="webhook is active"):
        await bot.get_updates()
    await bot.delete_webhook()
    assert [update.message.text for update in await bot.get_updates()] == ["/three"]
