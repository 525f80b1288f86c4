"""Looks up the bot's identity, and its users, in the workspace where the app is installed."""

import re
import time
from contextlib import suppress
from dataclasses import dataclass

from slack_sdk.web.async_client import AsyncWebClient

from halo_bot.channels.slack.constants import ARCHIVED, NETWORK, NOT_IN_CHANNEL
from halo_bot.channels.slack.errors import as_channel_errors, as_chat_errors
from halo_bot.core.channel import ChannelError, FailureKind, RoomAccess, Sender, SharedChat
from halo_bot.core.durations import HOUR
from halo_bot.core.ids import Account, Address
from halo_bot.core.json_types import Json
from halo_bot.core.text import safe_line
from halo_bot.core.user_input import strip_quotes

# How long an answer of `users.info` about someone's teams is reused.
MEMBERSHIP_LIFETIME = HOUR


@dataclass(frozen=True)
class Identity:
    team: str
    enterprise: str | None
    team_name: str
    url: str  # of the workspace, ending in a slash
    bot: str
    bot_user: str
    bot_name: str
    scopes: frozenset[str] | None  # None if Slack did not say

    def includes(self, user: Json) -> bool:
        """Returns whether a user, as `users.info` describes them, belongs to this workspace.

        On Enterprise Grid, a member's own team can be any team of the organization.
        """
        enterprise = user.get("enterprise_user", {}).get("enterprise_id")
        in_organization = self.enterprise is not None and enterprise == self.enterprise
        return in_organization or user.get("team_id") == self.team

    def is_installation(self, team: str | None, enterprise: str | None) -> bool:
        """Returns whether a payload that was sent for this team and organization is this bot's."""
        return team == self.team or (self.enterprise is not None and enterprise == self.enterprise)

    def sender(self, user: str, channel: str, name: str = "") -> Sender:
        return Sender(NETWORK, self.account(user), self._address(channel), name)

    def account(self, user: str) -> Account:
        return Account(f"{self.team}/{user}")

    def shared_chat(self, channel: str, name: str = "") -> SharedChat:
        # Payloads give every private channel this one name.
        title = "" if name in ("", "privategroup") else f"#{safe_line(name, 60)}"
        return SharedChat(NETWORK, self._address(channel), title)

    def channel_of(self, address: Address) -> str:
        channel = address.rpartition("/")[2]
        if address != self._address(channel):
            raise ChannelError(
                FailureKind.UNREACHABLE, "This chat was paired with another app. Pair again."
            )
        return channel

    def _address(self, channel: str) -> Address:
        return Address(f"{self.team}/{self.bot_user}/{channel}")


def user_of(account: Account) -> str:
    return account.rpartition("/")[2]


class Workspace:
    def __init__(self, client: AsyncWebClient) -> None:
        self.api_url = client.base_url
        self._client = client
        self._identity: Identity | None = None
        self._app_id = ""
        self._direct_channels: dict[str, str] = {}
        # By user: when the entry expires, and the teams under which they count as a member.
        self._teams: dict[str, tuple[float, set[str]]] = {}

    async def identity(self, *, refresh: bool = False) -> Identity:
        if refresh or self._identity is None:
            with as_channel_errors():
                me = await self._client.auth_test()
            scopes = me.headers.get("x-oauth-scopes")
            self._identity = Identity(
                team=me["team_id"],
                enterprise=me.get("enterprise_id"),
                team_name=safe_line(me["team"] or "", 40),
                url=me["url"],
                bot=me["bot_id"],
                bot_user=me["user_id"],
                bot_name=safe_line(me["user"] or "", 40),
                scopes=None if scopes is None else frozenset(scopes.replace(",", " ").split()),
            )
        return self._identity

    async def app_id(self) -> str:
        if not self._app_id:
            bot = (await self.identity()).bot
            with as_channel_errors():
                self._app_id = (await self._client.bots_info(bot=bot))["bot"]["app_id"]
        return self._app_id

    async def is_member(self, user: str, team: str | None) -> bool:
        """Returns whether the user whom a payload places in `team` belongs to this workspace.

        It calls Slack only for another team on Enterprise Grid. The payload cannot settle that
        case, because its `enterprise` is the installation's, whoever the user is.
        """
        me = await self.identity()
        if team == me.team or me.enterprise is None:
            return team == me.team
        expires_at, teams = self._teams.get(user, (0.0, set()))
        if expires_at <= time.monotonic():
            teams = await self._member_teams(user, me)
            self._teams[user] = time.monotonic() + MEMBERSHIP_LIFETIME, teams
        return team in teams if team else bool(teams)

    async def _member_teams(self, user_id: str, me: Identity) -> set[str]:
        """Returns the ids that a payload may give as this user's team, or none for an outsider."""
        try:
            with as_channel_errors():
                user = (await self._client.users_info(user=user_id))["user"]
        except ChannelError as error:
            if error.kind is FailureKind.REFUSED:  # Slack knows no such user here
                return set()
            raise
        if not me.includes(user):
            return set()
        teams = user.get("enterprise_user", {}).get("teams", ())
        return set(filter(None, (user.get("team_id"), me.enterprise, *teams)))

    async def direct_channel(self, user: str) -> str:
        """Returns the id of the user's conversation with the app.

        The ids of their conversations with other people start with D too.
        """
        if user not in self._direct_channels:
            with as_channel_errors():
                opened = await self._client.conversations_open(users=user)
            self._direct_channels[user] = opened["channel"]["id"]
        return self._direct_channels[user]

    async def access(self, channel: str) -> RoomAccess:
        """Returns a channel's name, and whether the bot is in it now. It needs `ROOM_SCOPES`."""
        me = await self.identity()
        try:
            with as_chat_errors(channel):
                info = (await self._client.conversations_info(channel=channel))["channel"]
        except ChannelError as error:
            if error.kind is not FailureKind.UNREACHABLE:
                raise
            return RoomAccess(me.shared_chat(channel), str(error))
        problem = "" if info.get("is_member") else NOT_IN_CHANNEL
        chat = me.shared_chat(channel, info.get("name", ""))
        return RoomAccess(chat, ARCHIVED if info.get("is_archived") else problem)

    async def shows_file(self, channel: str, file_id: str) -> bool:
        """Returns whether the file is among the conversation's latest messages.

        If the app may not read the conversation at all, it trusts the upload and returns True.
        """
        try:
            with as_channel_errors():
                history = await self._client.conversations_history(channel=channel, limit=30)
        except ChannelError as error:
            return error.blocks_chat or error.kind is FailureKind.FAILED
        files = (file for message in history["messages"] for file in message.get("files", ()))
        return any(file.get("id") == file_id for file in files)

    async def name(self, user: str, handle: str) -> str:
        real_name = ""
        with suppress(ChannelError), as_channel_errors():
            real_name = (await self._client.users_info(user=user))["user"].get("real_name", "")
        return _display_name(real_name, handle)

    async def member(self, typed: str) -> Sender:
        """Returns the `Sender` for a typed member id.

        Raises `ChannelError` unless it is an active person of this workspace.
        """
        if not (found := re.fullmatch(r"<?@?([UW][A-Z0-9]{2,20})>?", strip_quotes(typed).upper())):
            where = "It is under Copy member ID, in their profile."
            raise ChannelError(
                FailureKind.REFUSED, f"That is not a Slack member id, such as U0123ABCD. {where}"
            )
        me = await self.identity()
        with as_channel_errors():
            user = (await self._client.users_info(user=found[1]))["user"]
        if user.get("is_bot") or user.get("deleted") or not me.includes(user):
            raise ChannelError(
                FailureKind.REFUSED, f"{found[1]} is not an active person in {me.team_name}."
            )
        name = _display_name(user.get("real_name", ""), user.get("name", found[1]))
        return me.sender(user["id"], await self.direct_channel(user["id"]), name)


def _display_name(real_name: str, handle: str) -> str:
    at = f"@{safe_line(handle, 40)}"
    return f"{safe_line(real_name, 40)} ({at})" if real_name else at
