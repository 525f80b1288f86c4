"""Slash commands and presses, from being sent to the app's responses."""

import secrets
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from aiohttp import web

from halo_bot.demo.fakes.chat import Tap
from halo_bot.demo.fakes.server import Json
from halo_bot.demo.fakes.slack import payloads
from halo_bot.demo.fakes.slack.content import read_post, read_update
from halo_bot.demo.fakes.slack.sockets import COMMAND, PRESS, Delivery
from halo_bot.demo.fakes.slack.wire import SlackError, flag
from halo_bot.demo.fakes.slack.workspace import Conversation, Post, User, Workspace

if TYPE_CHECKING:
    from halo_bot.demo.fakes.slack.api import Slack

# What one `response_url` is good for.
MAX_RESPONSES = 5
MAX_RESPONSE_SECONDS = 30 * 60


@dataclass
class _Origin:
    """Where an interaction took place, and so where the responses to it go."""

    user: User
    conversation: Conversation
    post: Post | None = None
    responses: int = 0
    at: float = field(default_factory=time.monotonic)


class Interactions:
    def __init__(self, service: "Slack", workspace: Workspace, refused: list[str]) -> None:
        self._service = service
        self._workspace = workspace
        self._refused = refused
        self._origins: dict[str, _Origin] = {}
        self._presses: dict[Tap, Delivery] = {}

    def command(self, user: User, conversation: Conversation, text: str) -> None:
        origin = _Origin(user, conversation)

        def on_ack(response: Json) -> None:
            try:
                if response.get("text") or response.get("blocks"):
                    self._show(origin, response)
            except SlackError as error:  # A socket has no way to tell the app.
                self._refused.append(f"ack: {error.reason}")

        def on_failure() -> None:
            user.ephemerals.append(f"{payloads.COMMAND} failed because the app did not respond")

        payload = payloads.slash_command(user, conversation, text, self._response_url(origin))
        if enterprise := self._service.enterprise_id:
            payload["enterprise_id"] = enterprise
        self._service.deliver(Delivery(COMMAND, payload, on_ack, on_failure))

    def press(self, user: User, conversation: Conversation, post: Post, action: Json) -> Tap:
        tap = user.latest_tap = Tap()

        def on_ack(_: Json) -> None:
            tap.acknowledged = True

        def on_failure() -> None:
            tap.failed = True

        action = action | {"action_ts": self._workspace.timestamp()}
        url = self._response_url(_Origin(user, conversation, post))
        payload = payloads.block_actions(user, conversation, post, action, url)
        if enterprise := self._service.enterprise_id:  # the installation's, whoever pressed
            payload["enterprise"] = {"id": enterprise}
        self._presses[tap] = Delivery(PRESS, payload, on_ack, on_failure)
        self.deliver(tap)
        return tap

    def press_in_reply(self, tap: Tap) -> None:
        """Such a payload has no `message`, since Slack keeps no ephemeral one."""
        payload = {k: v for k, v in self._presses[tap].payload.items() if k != "message"}
        now = self._workspace.timestamp()
        payload["container"] = payload["container"] | {"is_ephemeral": True, "message_ts": now}
        payload["actions"] = [{"type": "button", "action_id": "link", "action_ts": now}]
        self._service.deliver(Delivery(PRESS, payload))

    def deliver(self, tap: Tap) -> None:
        self._service.deliver(self._presses[tap])

    def respond(self, key: str, response: Json) -> web.Response:
        """Serve a `response_url`. Unlike the Web API, it tells of errors by its status."""
        origin = self._origins.get(key)
        try:
            if not origin or time.monotonic() - origin.at > MAX_RESPONSE_SECONDS:
                raise SlackError("expired_url")
            if origin.responses >= MAX_RESPONSES:
                raise SlackError("used_url")
            origin.responses += 1
            self._show(origin, response)
        except SlackError as error:
            self._refused.append(f"response_url: {error.reason}")
            return web.Response(
                status=404 if error.reason.endswith("_url") else 400, text=str(error)
            )
        return web.Response(text="ok")

    def _response_url(self, origin: _Origin) -> str:
        key = secrets.token_hex(12)
        self._origins[key] = origin
        return f"{self._service.url}/respond/{key}"

    def _show(self, origin: _Origin, response: Json) -> None:
        """The response to a press takes the place of the pressed message unless it says not to."""
        post = origin.post
        delete = flag(response, "delete_original", default=False)
        if post and (delete or flag(response, "replace_original", default=True)):
            if post.ts not in post.conversation.posts:
                raise SlackError("message_not_found")
            if delete:
                self._workspace.delete(post)
            else:
                self._workspace.edit(post, read_update(response, post.content))
        elif response.get("response_type") == "in_channel":
            self._workspace.add(origin.conversation, self._workspace.bot, read_post(response))
        else:
            origin.user.show_ephemeral(read_post(response))
