"""Implements the `Channel` protocol for Telegram, with python-telegram-bot's `Bot`."""

import logging
import re
from typing import NoReturn

from telegram import Bot, BotCommand, User
from telegram.constants import ParseMode
from telegram.error import BadRequest

from halo_bot.channels.telegram import incoming, markup
from halo_bot.channels.telegram.constants import NETWORK, OPEN_CHAT_PARAMETER, TITLE
from halo_bot.channels.telegram.errors import as_channel_errors, as_chat_errors
from halo_bot.channels.telegram.request import AiohttpRequest, call
from halo_bot.channels.telegram.transport import Transport
from halo_bot.channels.telegram.webhook import WebhookHandler
from halo_bot.core.card import MAX_FRAME_LENGTH, Page
from halo_bot.core.channel import (
    COMMANDS,
    PAIR,
    ChannelCall,
    ChannelError,
    FailureKind,
    PairingInstructions,
    Press,
    RateLimit,
    Receiver,
    RoomPress,
    Sender,
    WebhookReply,
    WebhookRequest,
    WebhookStatus,
)
from halo_bot.core.ids import Address, CardToken, MessageRef
from halo_bot.core.json_types import Json
from halo_bot.http_options import process_options

log = logging.getLogger(__name__)
_TOPIC_GONE = re.compile("message thread not found|topic_deleted", re.IGNORECASE)


class TelegramChannel:
    network = NETWORK
    title = TITLE
    command_prefix = "/"
    max_length = 4096 - MAX_FRAME_LENGTH
    # These stay just under Telegram's limits: one message a second to a chat, with short bursts
    # allowed, and 30 a second in total.
    rates: tuple[RateLimit, ...] = (
        RateLimit(frozenset(ChannelCall), per_second=0.98, burst=3, per_chat=True),
        RateLimit(frozenset(ChannelCall), per_second=28.5, burst=2, per_chat=False),
    )
    # A group takes 20 messages a minute, and edits may count.
    room_rates: tuple[RateLimit, ...] = (
        RateLimit(frozenset(ChannelCall), per_second=15.5 / 60, burst=4, per_chat=True),
    )

    def __init__(self, token: str, url: str, webhook_url: str = "") -> None:
        self._bot_id = token.partition(":")[0]
        self._http = AiohttpRequest(process_options())
        self._bot = Bot(
            token,
            base_url=f"{url}/bot",
            base_file_url=f"{url}/file/bot",
            request=self._http,
            get_updates_request=self._http,
        )
        self._me: User | None = None
        self._has_menu = False
        self._transport = Transport(self._bot, webhook_url)
        self._webhook = WebhookHandler(self._bot, webhook_url, self._identity)

    async def check(self) -> str:
        return f"@{(await self._identity(refresh=True)).username}"

    async def _identity(self, *, refresh: bool = False) -> User:
        if refresh or self._me is None:
            with as_channel_errors():
                self._me = await self._bot.get_me()
        return self._me

    async def pairing_instructions(self, code: str) -> PairingInstructions:
        link = f"https://t.me/{(await self.check())[1:]}?start={code}"
        return PairingInstructions(
            link, ("Scan the code with your phone, or open this, and press Start:", link)
        )

    async def room_pairing_instructions(self, code: str) -> PairingInstructions:
        me = await self._identity(refresh=True)
        link = f"https://t.me/{me.username}?startgroup={code}"
        steps: tuple[str, ...] = (
            "Scan the code with your phone, or open this, and pick the group:",
            link,
            "If the bot is in the group already, or to use one of its topics, send this there:",
            f"/{PAIR}@{me.username} {code}",
            "If you are an anonymous admin of the group, turn off Remain Anonymous first.",
        )
        if me.can_join_groups is False:
            steps = ("This bot may not join groups yet. Send /setjoingroups to @BotFather.", *steps)
        return PairingInstructions(link, steps)

    async def open_direct_chat(self, user: str) -> Sender:
        raise ChannelError(
            FailureKind.REFUSED, "A Telegram bot cannot write first. Pair by a code."
        )

    async def listen(self, receiver: Receiver) -> NoReturn:
        await self._register_menu()
        await self._transport.run(receiver, await self._identity())

    async def handle_webhook(self, request: WebhookRequest, receiver: Receiver) -> WebhookReply:
        return await self._webhook.handle(request, receiver)

    async def webhook_status(self) -> WebhookStatus:
        return await self._transport.status()

    async def _register_menu(self) -> None:
        if self._has_menu:
            return
        try:
            with as_channel_errors():
                await self._bot.set_my_commands([BotCommand(*item) for item in COMMANDS.items()])
            self._has_menu = True
        except ChannelError as error:
            log.debug("The command menu is not registered yet: %s", error)

    async def send(
        self, address: Address, page: Page, token: CardToken, topic: str = ""
    ) -> MessageRef:
        chat_id = self._chat_id(address)
        with as_chat_errors(self._bot_id, chat_id):
            try:
                message_id = await self._post(chat_id, int(topic) if topic else None, page, token)
            except BadRequest as error:
                if not (topic and _TOPIC_GONE.search(error.message)):
                    raise
                # Every member of a group can read every topic, so General shows it to nobody new.
                message_id = await self._post(chat_id, None, page, token)
        return MessageRef(str(message_id))

    async def _post(self, chat_id: int, topic: int | None, page: Page, token: CardToken) -> int:
        """Sends the page, and returns its message's id."""
        if page.file:
            # The byte order mark keeps phones from guessing another encoding.
            document = await self._bot.send_document(
                chat_id,
                page.file.text.encode("utf-8" if page.file.text.isascii() else "utf-8-sig"),
                filename=page.file.name,
                caption=markup.html(page),
                disable_notification=page.silent or None,
                parse_mode=ParseMode.HTML,
                message_thread_id=topic,
            )
            return document.message_id
        message = await call(
            self._bot,
            "sendMessage",
            chat_id=chat_id,
            disable_notification=page.silent or None,
            message_thread_id=topic,
            **_content(page, token),
        )
        return int(message["message_id"])

    async def edit(
        self, address: Address, message: MessageRef, page: Page, token: CardToken
    ) -> None:
        chat_id = self._chat_id(address)
        with as_chat_errors(self._bot_id, chat_id):
            try:
                await call(
                    self._bot,
                    "editMessageText",
                    chat_id=chat_id,
                    message_id=int(message),
                    **_content(page, token),
                )
            except BadRequest as error:
                if "message is not modified" not in error.message.lower():
                    raise

    async def toast(self, press: Press, message: str, *, counted: bool) -> None:
        with as_channel_errors():
            await self._bot.answer_callback_query(press.id, message or None)

    async def tell_presser(self, press: RoomPress, message: str) -> None:
        with as_channel_errors():
            await self._bot.answer_callback_query(
                press.id, message or None, show_alert=bool(message)
            )

    async def lead_to_private_chat(self, press: RoomPress, message: str) -> None:
        """Answers with a link alone, since a client that gets both may show only the text."""
        me = await self._identity()
        with as_channel_errors():
            try:
                link = f"https://t.me/{me.username}?start={OPEN_CHAT_PARAMETER}"
                await self._bot.answer_callback_query(press.id, url=link)
            except BadRequest:
                await self.tell_presser(press, message)

    async def aclose(self) -> None:
        await self._http.shutdown()

    def _chat_id(self, address: Address) -> int:
        chat_id = int(address.rpartition("/")[2])
        if address != incoming.address(self._bot_id, chat_id):
            raise ChannelError(
                FailureKind.UNREACHABLE, "This chat was paired with another bot. Pair again."
            )
        return chat_id


def _content(page: Page, token: CardToken) -> Json:
    return {
        "text": markup.html(page),
        "parse_mode": "HTML",
        "link_preview_options": {"is_disabled": True},
        "reply_markup": markup.keyboard(page, token),
    }
