"""The leader's part in receiving from Slack: it keeps a socket, and says whether presses arrive.

A switch in the app's settings, Socket Mode, decides whether Slack uses a socket or the webhook.
A bot that has both a webhook and an app-level token keeps both open, so that the switch can be
flipped at any moment.
"""

import asyncio
import logging
from collections.abc import Coroutine
from functools import partial
from typing import Any, NoReturn

import aiohttp
from slack_sdk.web.async_client import AsyncWebClient

from halo_bot.channels.slack import incoming, sockets
from halo_bot.channels.slack.errors import APP_TOKEN_FIX, SocketModeOffError, as_channel_errors
from halo_bot.channels.slack.session import RoutingSession
from halo_bot.channels.slack.workspace import Workspace
from halo_bot.core.channel import ChannelError, FailureKind, Receiver, Role

log = logging.getLogger(__name__)
# An open socket keeps working after the bot token is revoked, so the token is checked at this
# interval, in seconds.
TOKEN_CHECK_EVERY = 60.0
# Slack does not say when Socket Mode is turned on again, nor promise to use a socket that was
# opened before. So while it is off, the socket is replaced at this interval.
SPARE_SOCKET_LIFETIME = 60.0
SPARE_SOCKET_RETRY = 5.0


class Listener:
    def __init__(
        self,
        client: AsyncWebClient,
        session: RoutingSession,
        workspace: Workspace,
        *,
        app_token: str,
        command: str,
        webhook_url: str,
    ) -> None:
        self._client = client
        self._session = session
        self._workspace = workspace
        self._app_token = app_token
        self._command = command
        self._webhook_url = webhook_url
        self._dispatcher = sockets.Dispatcher()
        # Whether Socket Mode was on when Slack last said, or None if it never did.
        self.socket_mode: bool | None = None

    async def listen(self, receiver: Receiver) -> None:
        await self._workspace.identity(refresh=True)
        receive = self._stand_by_webhook if self._webhook_url else self._read_sockets
        await self._while_token_works(receive(receiver))

    async def socket_url(self) -> str:
        """Returns a new socket's URL, and updates `socket_mode`."""
        with as_channel_errors(APP_TOKEN_FIX):
            opened = await self._client.apps_connections_open(app_token=self._app_token)
        # With Socket Mode off Slack only warns, and the socket then opens and stays silent.
        self.socket_mode = "Socket Mode is not turned on" not in str(opened["response_metadata"])
        if not (self.socket_mode or self._webhook_url):
            raise SocketModeOffError
        return str(opened["url"])

    async def aclose(self) -> None:
        await self._dispatcher.aclose()

    async def _while_token_works(self, work: Coroutine[Any, Any, None]) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                watching = group.create_task(self._watch_token())
                await work
                watching.cancel()
        except* ChannelError as errors:
            raise errors.exceptions[0] from None

    async def _watch_token(self) -> NoReturn:
        while True:
            await asyncio.sleep(TOKEN_CHECK_EVERY)
            try:
                await self._workspace.identity(refresh=True)
            except ChannelError as error:
                if error.kind is FailureKind.BLOCKED:
                    raise

    async def _stand_by_webhook(self, receiver: Receiver) -> None:
        """Keeps a socket if it can. That one fails is a problem only while Slack may use it."""
        while self._app_token:
            try:
                await self._read_sockets(receiver)
                return
            except SocketModeOffError:
                self.socket_mode = False
            except ChannelError as error:
                is_final = error.kind is FailureKind.BLOCKED and not error.retry_after
                if is_final and not self.socket_mode:
                    log.warning("No socket is kept, so keep Socket Mode off. %s", error)
                    break
                if self.socket_mode is not False:
                    raise
            self._rely_on_webhook(receiver)
            await asyncio.sleep(SPARE_SOCKET_RETRY)
        self._rely_on_webhook(receiver)
        await asyncio.Event().wait()

    def _rely_on_webhook(self, receiver: Receiver) -> None:
        if receiver.role is Role.COMMAND:
            problem = (
                f"Slack posts to {self._webhook_url}, and no bot runs to take that. "
                "Start `halo serve` there."
            )
            raise ChannelError(FailureKind.LATER, problem, retry_after=5)
        receiver.listening()

    async def _read_sockets(self, receiver: Receiver) -> None:
        me = await self._workspace.identity()
        app = incoming.bolt_app(self._workspace, me, self._command, receiver)

        async def open_socket() -> tuple[aiohttp.ClientWebSocketResponse, float | None]:
            url = await self.socket_url()
            if not self.socket_mode:
                self._rely_on_webhook(receiver)
            with as_channel_errors():
                socket = await sockets.connect(self._session, url)
            return socket, None if self.socket_mode else SPARE_SOCKET_LIFETIME

        on_envelope = partial(self._dispatcher.submit, app)
        try:
            async with asyncio.TaskGroup() as group:
                await sockets.stay_connected(open_socket, receiver.listening, on_envelope, group)
        except* ChannelError as errors:
            raise errors.exceptions[0] from None
