"""Parses Slack's payloads into presses, commands and the events of channels, as a Bolt app.

Only members of the workspace are heard. An outsider's press in a channel is passed on too, under
an account that can never be paired, so that they can be told that it did not count.
"""

import asyncio
import json
import logging
import re
from contextlib import suppress
from hashlib import sha256
from html import unescape
from weakref import WeakValueDictionary

from slack_bolt import BoltResponse
from slack_bolt.async_app import AsyncAck, AsyncApp, AsyncBoltContext, AsyncBoltRequest
from slack_bolt.authorization import AuthorizeResult
from slack_sdk.web.async_client import AsyncWebClient

from halo_bot.channels.slack.constants import ACCESS_EVENTS, MOVE_EVENT, is_direct
from halo_bot.channels.slack.typed_commands import parse_typed_command
from halo_bot.channels.slack.workspace import Identity, Workspace
from halo_bot.core.channel import (
    PAIR,
    ChannelError,
    Command,
    Incoming,
    Member,
    Press,
    Receiver,
    RoomAccess,
    RoomCommand,
    RoomMoved,
    RoomPress,
    parse_button_data,
    pass_on,
)
from halo_bot.core.ids import Account, MessageRef
from halo_bot.core.json_types import Json


class UserLocks:
    """One lock for each payload type and user.

    A user's presses keep their order, and never wait for another user or for a slow command.
    """

    def __init__(self) -> None:
        self._locks = WeakValueDictionary[tuple[str, str], asyncio.Lock]()

    def lock_for(self, request: AsyncBoltRequest) -> asyncio.Lock:
        key = request.body.get("type", ""), request.context.user_id or ""
        return self._locks.setdefault(key, asyncio.Lock())


def bolt_app(
    workspace: Workspace, me: Identity, command: str, receiver: Receiver, signing_secret: str = ""
) -> AsyncApp:
    """Builds the Bolt app. Without a `signing_secret`, it must get payloads from a socket only."""

    # A custom `authorize` also stops a stray SLACK_CLIENT_ID from switching Bolt to OAuth.
    async def authorize() -> AuthorizeResult:
        return AuthorizeResult(enterprise_id=None, team_id=me.team, bot_user_id=me.bot_user)

    # Bolt's warnings quote whole payloads, pairing codes included.
    quiet = logging.getLogger("slack_bolt.halo")
    quiet.setLevel(logging.ERROR)
    app = AsyncApp(
        name="halo-bot",
        logger=quiet,
        client=AsyncWebClient(base_url=workspace.api_url),
        authorize=authorize,
        process_before_response=True,
        signing_secret=signing_secret,
        request_verification_enabled=bool(signing_secret),
    )

    async def store(incoming: Incoming | None, body: Json) -> None:
        if incoming:
            await pass_on(incoming, receiver, _update_id(body))

    @app.block_action(re.compile(""))
    async def on_press(body: Json, ack: AsyncAck) -> None:
        await store(await _press(body, workspace, me), body)
        await ack()

    # Slack delivers only this app's own command, so it works under whatever name it has there.
    @app.command(re.compile(""))
    async def on_command(body: Json, ack: AsyncAck) -> None:
        await store(await _command(body, workspace, me), body)
        await ack()

    @app.event("message")
    async def on_message(body: Json) -> None:
        await store(await _typed_message(body["event"], workspace, me, command), body)

    @app.event(re.compile(f"^({'|'.join((*ACCESS_EVENTS, MOVE_EVENT))})$"))
    async def on_channel_event(body: Json) -> None:
        await store(await _channel_event(body["event"], workspace, me), body)

    @app.error
    async def keep_for_dispatch(error: Exception, context: AsyncBoltContext) -> None:
        context["error"] = error

    return app


async def dispatch(app: AsyncApp, request: AsyncBoltRequest) -> BoltResponse:
    """Returns Bolt's response once the payload is stored, or raises what kept it from that."""
    response = await app.async_dispatch(request)
    if error := request.context.pop("error", None):
        raise error
    return response


def _update_id(body: Json) -> str:
    """Returns an id that is the same whenever and however this payload arrives again.

    Presses and commands have no id, but no two are alike, since each has its own `trigger_id`.
    """
    return body.get("event_id") or sha256(json.dumps(body).encode()).hexdigest()[:32]


async def _press(body: Json, workspace: Workspace, me: Identity) -> Press | RoomPress | None:
    user, container, action = body["user"], body.get("container", {}), body["actions"][0]
    # An ephemeral message has only a link's button, and Slack reports a press on that too.
    if not (channel := container.get("channel_id")) or container.get("is_ephemeral"):
        return None
    # The payload's own team is where the app is installed, even for a guest from elsewhere.
    is_member = await workspace.is_member(user["id"], user.get("team_id"))
    token, action_name = parse_button_data(action.get("value", ""))
    press_id, message = action["action_ts"], MessageRef(container.get("message_ts", ""))
    if is_direct(channel):
        sender = me.sender(user["id"], channel)
        return Press(press_id, sender, message, token, action_name) if is_member else None
    chat = me.shared_chat(channel, body.get("channel", {}).get("name", ""))
    account = me.account(user["id"]) if is_member else Account(f"outsider/{user['id']}")
    return RoomPress(press_id, chat, Member(account), message, token, action_name)


async def _command(body: Json, workspace: Workspace, me: Identity) -> Command | RoomCommand | None:
    user, channel = body["user_id"], body["channel_id"]
    if not await workspace.is_member(user, body["team_id"]):
        return None
    if is_direct(channel) and channel != await workspace.direct_channel(user):
        return None
    words = unescape(body.get("text", "")).split()
    name, argument = words[0].strip("`/").lower() if words else "help", " ".join(words[1:])
    display_name = await workspace.name(user, body.get("user_name") or user) if name == PAIR else ""
    if is_direct(channel):
        return Command(me.sender(user, channel, display_name), name, argument)
    chat = me.shared_chat(channel, body.get("channel_name", ""))
    if name == PAIR and not chat.title:
        with suppress(ChannelError):
            chat = (await workspace.access(channel)).chat
    return RoomCommand(chat, Member(me.account(user), display_name), name, argument)


async def _channel_event(
    event: Json, workspace: Workspace, me: Identity
) -> RoomAccess | RoomMoved | None:
    if event["type"] == MOVE_EVENT:
        old, new = (me.shared_chat(event[key]) for key in ("old_channel_id", "new_channel_id"))
        return RoomMoved(old, new.address)
    if event["type"] == "member_joined_channel" and event.get("user") != me.bot_user:
        return None
    # Events can come late and out of order, and an unarchived channel may or may not have kept the
    # bot. So an event is only the occasion to ask Slack how things stand.
    return await workspace.access(event["channel"])


async def _typed_message(
    event: Json, workspace: Workspace, me: Identity, command: str
) -> Command | None:
    by_a_person = "bot_id" not in event and event.get("subtype") in (None, "file_share")
    if not (by_a_person and event.get("channel_type") == "im"):
        return None
    user, channel = event["user"], event["channel"]
    if not await workspace.is_member(user, event.get("team", me.team)):
        return None
    name, argument = parse_typed_command(event.get("text", ""), command)
    display_name = await workspace.name(user, user) if name == PAIR else ""
    return Command(me.sender(user, channel, display_name), name, argument, float(event["ts"]))
