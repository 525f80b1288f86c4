"""Implements the `Channel` protocol for Slack."""

import asyncio
import re
from typing import cast

import aiohttp
from slack_sdk.web.async_client import AsyncWebClient

from halo_bot.channels.slack import markup
from halo_bot.channels.slack.constants import (
    COMMAND,
    MESSAGES_TAB_FIX,
    NETWORK,
    SCOPES,
    TITLE,
    is_direct,
)
from halo_bot.channels.slack.errors import (
    as_chat_errors,
    missing_scopes,
)
from halo_bot.channels.slack.listener import Listener
from halo_bot.channels.slack.session import RoutingSession
from halo_bot.channels.slack.webhook import WebhookHandler
from halo_bot.channels.slack.workspace import Workspace, user_of
from halo_bot.core.card import File, Page, line
from halo_bot.core.channel import (
    NO_TOKEN,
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
    WebhookNote,
    WebhookReply,
    WebhookRequest,
)
from halo_bot.core.ids import Account, Address, CardToken, MessageRef
from halo_bot.core.json_types import Json
from halo_bot.http_options import process_options

FILE_POLL_DELAYS = (0, 0.5, 1, 2, 4, 8, 15)


class SlackChannel:
    network = NETWORK
    title = TITLE
    command_prefix = f"{COMMAND} "
    # With the largest form's buttons, this stays under the 11,000 characters of a whole message.
    max_length = 3000
    # These stay just under Slack's limits: one post a second to a channel, and 50 updates a minute
    # to a workspace.
    rates: tuple[RateLimit, ...] = (
        RateLimit(frozenset({ChannelCall.SEND}), per_second=0.98, burst=3, per_chat=True),
        RateLimit(frozenset({ChannelCall.EDIT}), per_second=45.5 / 60, burst=4, per_chat=False),
    )
    room_rates: tuple[RateLimit, ...] = ()

    def __init__(
        self,
        bot_token: str,
        app_token: str,
        url: str,
        command: str = COMMAND,
        webhook_url: str = "",
        signing_secret: str = "",
    ) -> None:
        """With a `webhook_url` and its `signing_secret`, the `app_token` may be empty."""
        self.command_prefix = f"{command} "
        self._command = command
        self._app_token = app_token
        self._session = RoutingSession(process_options())
        session = cast(aiohttp.ClientSession, self._session)
        # The default retry handlers repeat a call whose reply was lost, so they are turned off.
        self._client = AsyncWebClient(bot_token, url, session=session, retry_handlers=[])
        self._workspace = Workspace(self._client)
        self._listener = Listener(
            self._client,
            self._session,
            self._workspace,
            app_token=app_token,
            command=command,
            webhook_url=webhook_url,
        )
        self._webhook = (
            WebhookHandler(signing_secret, self._workspace, command) if webhook_url else None
        )

    async def check(self) -> str:
        me = await self._workspace.identity(refresh=True)
        if me.scopes is not None and (missing := [s for s in SCOPES if s not in me.scopes]):
            raise missing_scopes(missing)
        if self._webhook:
            await self._workspace.app_id()  # which each request is compared with
        else:
            await self._listener.socket_url()
        token_app = re.match(r"xapp-\d+-(A\w+)-", self._app_token)
        if token_app and token_app[1] != await self._workspace.app_id():
            message = "The two Slack tokens are from different apps. Take both from the same one."
            raise ChannelError(FailureKind.BLOCKED, message)
        return f"@{me.bot_name} in {me.team_name}"

    async def pairing_instructions(self, code: str) -> PairingInstructions:
        team, app = (await self._workspace.identity()).team, await self._workspace.app_id()
        link = f"https://slack.com/app_redirect?app={app}&team={team}"
        steps = (
            f"Scan the code with your phone, or open {link}",
            "In the app's Messages tab, send:",
            f"{self.command_prefix}{PAIR} {code}",
            f"No reply? Another app may have taken {self._command}. Send only: {PAIR} {code}",
            f"Can't type there? {MESSAGES_TAB_FIX}",
        )
        return PairingInstructions(link, steps)

    async def room_pairing_instructions(self, code: str) -> PairingInstructions:
        steps = (
            "In the channel, send these two lines, one after the other:",
            f"/invite @{(await self._workspace.identity()).bot_name}",
            f"{self.command_prefix}{PAIR} {code}",
        )
        return PairingInstructions("", steps)

    async def open_direct_chat(self, user: str) -> Sender:
        return await self._workspace.member(user)

    async def listen(self, receiver: Receiver) -> None:
        await self._listener.listen(receiver)

    async def handle_webhook(self, request: WebhookRequest, receiver: Receiver) -> WebhookReply:
        if not self._webhook:
            return WebhookReply(404, "Slack is in Socket Mode.")
        return await self._webhook.handle(request, receiver)

    async def send(
        self, address: Address, page: Page, token: CardToken, topic: str = ""
    ) -> MessageRef:
        channel = (await self._workspace.identity()).channel_of(address)
        if page.file:
            return await self._upload(channel, page.file, markup.notification(page))
        with as_chat_errors(channel):
            posted = await self._client.chat_postMessage(
                channel=channel,
                unfurl_links=False,
                unfurl_media=False,
                mrkdwn=False,
                **_content(page, token),
            )
        return MessageRef(posted["ts"])

    async def _upload(self, channel: str, file: File, comment: str) -> MessageRef:
        """Uploads `file`, and returns once it is visible in the conversation."""
        try:
            with as_chat_errors(channel):
                uploaded = await self._client.files_upload_v2(
                    channel=channel, filename=file.name, content=file.text, initial_comment=comment
                )
        except ChannelError as error:
            if error.kind not in (FailureKind.BLOCKED, FailureKind.FAILED):
                raise
            # If the token still works, the workspace refuses files. Report that as REFUSED, so that
            # it does not block other cards.
            await self._workspace.identity(refresh=True)
            raise ChannelError(FailureKind.REFUSED, str(error)) from None

        # Slack shows a file some time after its upload, or never. Wait for it, because the buttons
        # must come after the file.
        for pause in FILE_POLL_DELAYS:
            await asyncio.sleep(pause)
            if await self._workspace.shows_file(channel, uploaded["file"]["id"]):
                return MessageRef(uploaded["file"]["id"])
        raise ChannelError(
            FailureKind.REFUSED, "Slack took the file with its text, but does not show it."
        )

    async def edit(
        self, address: Address, message: MessageRef, page: Page, token: CardToken
    ) -> None:
        channel = (await self._workspace.identity()).channel_of(address)
        try:
            with as_chat_errors(channel):
                await self._client.chat_update(channel=channel, ts=message, **_content(page, token))
        except ChannelError as error:
            # For an edit in a private chat, it may mean this message only.
            if error.kind is FailureKind.UNREACHABLE and is_direct(channel):
                raise ChannelError(FailureKind.FAILED, str(error)) from None
            raise

    async def toast(self, press: Press, message: str, *, counted: bool) -> None:
        """Shows `message` as an ephemeral message, but only if the press did not count.

        Slack has no toasts, and the card already shows a press that counted.
        """
        if message and not counted:
            await self._post_ephemeral(press.sender.address, press.sender.account, message)

    async def tell_presser(self, press: RoomPress, message: str) -> None:
        if message:
            await self._post_ephemeral(press.chat.address, press.member.account, message)

    async def lead_to_private_chat(self, press: RoomPress, message: str) -> None:
        me, account = await self._workspace.identity(), press.member.account
        link = f"{me.url}archives/{await self._workspace.direct_channel(user_of(account))}"
        button = markup.link_block("Open the private chat", link)
        await self._post_ephemeral(press.chat.address, account, message, button)

    async def _post_ephemeral(
        self, address: Address, account: Account, message: str, *more_blocks: Json
    ) -> None:
        channel = (await self._workspace.identity()).channel_of(address)
        content = _content(Page((line(message),)), NO_TOKEN)
        content["blocks"] += more_blocks
        with as_chat_errors(channel):
            await self._client.chat_postEphemeral(channel=channel, user=user_of(account), **content)

    async def webhook_status(self) -> WebhookNote | None:
        """Says how the Socket Mode switch stands, which only an app-level token can find out."""
        if not self._webhook:
            return None
        unknown = (
            "Slack does not tell where it posts, or whether the signing secret is right. "
            f"To check both, send {self._command} status."
        )
        if not self._app_token:
            return WebhookNote(unknown)
        try:
            await self._listener.socket_url()
        except ChannelError as error:
            if error.kind is not FailureKind.BLOCKED:
                raise
            return WebhookNote(f"{error} With Socket Mode off, none is needed.", is_warning=True)
        if self._listener.socket_mode:
            problem = (
                "Socket Mode is on, so Slack still uses the socket. In the app's manifest, "
                "set the three request URLs and turn it off, in one save."
            )
            return WebhookNote(problem, is_warning=True)
        return WebhookNote(f"Socket Mode is off. {unknown}")

    async def aclose(self) -> None:
        await self._listener.aclose()
        await self._session.close()


def _content(page: Page, token: CardToken) -> Json:
    # Unless parsing is off, posts and updates both make links in the top-level text.
    return {
        "text": markup.notification(page),
        "blocks": markup.blocks(page, token),
        "parse": "none",
    }
