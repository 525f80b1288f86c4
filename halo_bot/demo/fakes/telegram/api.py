"""The Bot API's methods."""

import math
import re
import time
from collections.abc import Callable
from dataclasses import dataclass

from aiohttp import web

from halo_bot.demo.fakes.chat import File, Message, Tap
from halo_bot.demo.fakes.server import Call, FakeServer, Json, Refused, TokenBucket
from halo_bot.demo.fakes.telegram import wire
from halo_bot.demo.fakes.telegram.content import (
    Content,
    bad_request,
    read_caption,
    read_text,
    units,
)
from halo_bot.demo.fakes.telegram.group import GroupPhone, new_group
from halo_bot.demo.fakes.telegram.phone import Chat, TelegramPhone
from halo_bot.demo.fakes.telegram.updates import PRESS, Update, Updates
from halo_bot.demo.fakes.telegram.webhook import WebhookPoster

DEMO_TOKEN = "7000000001:made-up-token-for-the-local-standin"
MAX_POLL_SECONDS = 50
MAX_TOAST = 200


@dataclass
class _Press:
    tap: Tap
    update: Update


@dataclass
class _Poll:
    deadline: float


class Telegram(FakeServer):
    """One bot's side of Telegram. Its `base_url` is `url + "/bot"`."""

    def __init__(
        self, token: str = DEMO_TOKEN, username: str = "halo_demo_bot", rate_limits: bool = True
    ) -> None:
        super().__init__()
        self.token = token
        self.username = username
        self.rate_limits = rate_limits
        self.commands: list[Json] = []
        self.webhook: str | None = None
        self.revoked = False
        # Two of BotFather's settings, both on by default.
        self.privacy_mode = self.can_join_groups = True
        # The error that every edit of a message gets, by the message's id.
        self.edit_errors: dict[int, str] = {}
        # For how many seconds a press can be acknowledged.
        self.answer_window = 10.0
        self._chats: dict[int, Chat] = {}
        self._phones: dict[int, TelegramPhone] = {}
        self._group_phones: dict[tuple[int, int], GroupPhone] = {}
        self._presses: dict[str, _Press] = {}  # those that have not expired
        self._pressed: dict[Tap, Update] = {}
        self._updates = Updates()
        self.poster = WebhookPoster(self, self._updates)
        self._poll: _Poll | None = None
        self._limit = TokenBucket(rate=30, burst=30)
        self._methods: dict[str, Callable[[Json], object]] = {
            "getMe": self._get_me,
            "sendMessage": self._send_message,
            "sendDocument": self._send_document,
            "editMessageText": self._edit_message_text,
            "answerCallbackQuery": self._answer_callback_query,
            "setMyCommands": self._set_my_commands,
            "getWebhookInfo": self._get_webhook_info,
            "setWebhook": self._set_webhook,
            "deleteWebhook": self._delete_webhook,
        }

    async def __aexit__(self, *error: object) -> None:
        await super().__aexit__(*error)
        await self.poster.aclose()

    @property
    def user(self) -> Json:
        bot_id = int(self.token.partition(":")[0])
        return {"id": bot_id, "is_bot": True, "first_name": "Halo", "username": self.username}

    @property
    def pending(self) -> int:
        """How many updates are not yet confirmed."""
        return len(self._updates)

    @property
    def polling(self) -> bool:
        return self._poll is not None

    def phone(self, user_id: int, first_name: str, username: str | None = None) -> TelegramPhone:
        """A person's private chat with the bot."""
        names = {"first_name": first_name} | ({"username": username} if username else {})
        chat = self.add_chat(Chat({"id": user_id, "type": "private", **names}))
        user = {"id": user_id, "is_bot": False, **names}
        return self._phones.setdefault(user_id, TelegramPhone(self, user, chat))

    def group(
        self, chat_id: int, member: TelegramPhone, title: str = "Team", *, has_bot: bool = True
    ) -> GroupPhone:
        """A member's view of a group. The first call for an id creates the group."""
        chat = self.add_chat(new_group(chat_id, title, has_bot=has_bot))
        phone = GroupPhone(self, member.user, chat)
        return self._group_phones.setdefault((chat_id, member.user_id), phone)

    def add_chat(self, chat: Chat) -> Chat:
        """Returns the chat that has this one's id, which is this one unless there was another."""
        return self._chats.setdefault(chat.json["id"], chat)

    def revoke(self) -> None:
        self.revoked = True
        self.changed()

    def redeliver(self, tap: Tap) -> None:
        """Hand out the press again, with the same `update_id`, even if it was confirmed."""
        self._updates.repeat(self._pressed[tap])
        self.poster.wake()
        self.changed()

    def expire_presses(self) -> None:
        """As after 150 seconds: queued presses are lost, and none can be acknowledged."""
        self._updates.drop(PRESS)
        self._presses.clear()
        self.changed()

    def restart_update_ids(self, next_id: int) -> None:
        """As after an idle week: a waiting poll comes back empty, and ids start anew."""
        self._updates.next_id = next_id
        if self._poll:
            self._poll.deadline = 0
        self.changed()

    def receive(self, kind: str, payload: Json) -> Update:
        """Queue any update for the bot."""
        update = self._updates.add(kind, payload)
        self.poster.wake()
        self.changed()
        return update

    def receive_press(self, user: Json, message: Message, data: str) -> Tap:
        chat = next(chat for chat in self._chats.values() if chat.holds(message))
        query_id = str(4_000_000_000_000_000_000 + len(self._pressed))
        query = {
            "id": query_id,
            "from": user,
            "message": chat.describe(chat.posts[message.id]),
            "chat_instance": str(chat.json["id"]),
            "data": data,
        }
        press = self._presses[query_id] = _Press(Tap(), self.receive(PRESS, query))
        self._pressed[press.tap] = press.update
        return press.tap

    async def identify(self, request: web.Request) -> tuple[str, Json]:
        return request.path.rpartition("/")[2], await wire.read_params(request)

    def refusal(self, code: int, reason: str | None, retry_after: int | None) -> web.Response:
        return wire.error(code, reason, retry_after)

    async def serve(self, call: Call, request: web.Request) -> web.Response:
        if not request.path.startswith("/bot"):
            raise Refused(404, "Not Found")
        self._authorize(request)
        if call.name == "getUpdates":
            result: object = await self._get_updates(call.params, request)
        elif call.name in self._methods:
            try:
                result = self._methods[call.name](call.params)
            except wire.Upgraded as upgraded:
                return upgraded.response()
        else:
            raise Refused(404, "Not Found")
        return web.json_response({"ok": True, "result": result})

    def _authorize(self, request: web.Request) -> None:
        if self.revoked or request.path.rpartition("/")[0] != f"/bot{self.token}":
            raise Refused(401, "Unauthorized")

    async def _get_updates(self, params: Json, request: web.Request) -> list[Json]:
        if request.transport is None:  # Held at a gate until its client left.
            return []
        if "allowed_updates" in params:
            self._updates.allowed = params["allowed_updates"]
        timeout = min(params.get("timeout", 0), MAX_POLL_SECONDS)
        poll = self._poll = _Poll(time.monotonic() + timeout)
        self.changed()
        try:
            while poll.deadline:
                self._authorize(request)
                if self.webhook:
                    raise Refused(409, wire.WEBHOOK_ACTIVE)
                if self._poll is not poll:
                    raise Refused(409, wire.OTHER_POLLER)
                self._updates.confirm(params.get("offset", 0))
                left = poll.deadline - time.monotonic()
                if self._updates or left <= 0:
                    return self._updates.hand_out(min(max(params.get("limit", 100), 1), 100))
                await self.next_change(within=left)
            return []
        finally:
            if self._poll is poll:
                self._poll = None

    def _get_me(self, _: Json) -> Json:
        return self.user | {
            "can_join_groups": self.can_join_groups,
            "can_read_all_group_messages": not self.privacy_mode,
        }

    def _send_message(self, params: Json) -> Json:
        return self._send(params, read_text(params))

    def _send_document(self, params: Json) -> Json:
        document = params.get("document")
        if isinstance(document, str):
            document = params.get(document.removeprefix("attach://"))
        if not isinstance(document, File):
            raise bad_request("there is no document in the request")
        if not document.content:
            raise bad_request("file must be non-empty")
        return self._send(params, read_caption(params), document)

    def _send(self, params: Json, content: Content, file: File | None = None) -> Json:
        chat = self._writable_chat(params)
        if not chat.may_post:
            raise bad_request("not enough rights to send text messages to the chat")
        reply_to, topic = _replied_to(chat, params), _topic(chat, params)
        self._spend(chat)
        post = chat.add(self.user, content, topic)
        post.message.file = file
        post.message.reply_to = reply_to
        post.message.silent = bool(params.get("disable_notification"))
        post.message.preview = not file and _previews(params)
        return chat.describe(post)

    def _edit_message_text(self, params: Json) -> Json:
        content = read_text(params)
        chat = self._writable_chat(params)
        post = chat.posts.get(params.get("message_id", 0))
        if error := self.edit_errors.get(params.get("message_id", 0)):
            raise bad_request(error)
        if not post or post.deleted:
            raise bad_request("message to edit not found")
        if not post.message.from_bot:
            raise bad_request("message can't be edited")
        if post.message.file:
            raise bad_request("there is no text in the message to edit")
        self._spend(chat)
        if content == post.content:
            raise bad_request(wire.NOT_MODIFIED)
        post.content = content
        content.show_in(post.message)
        post.message.preview = _previews(params)
        post.message.edits += 1
        return chat.describe(post) | {"edit_date": int(time.time())}

    def _answer_callback_query(self, params: Json) -> bool:
        press = self._presses.get(str(params.get("callback_query_id")))
        if (
            not press
            or press.tap.acknowledged
            or time.monotonic() - press.update.at >= self.answer_window
        ):
            raise bad_request(wire.QUERY_TOO_OLD)
        toast = str(params.get("text", ""))
        if units(toast) > MAX_TOAST:
            raise bad_request("MESSAGE_TOO_LONG")
        link = params.get("url")
        if link and not re.fullmatch(rf"(https://)?t\.me/{self.username}\?start=[\w-]+", link):
            raise bad_request("URL_INVALID")
        press.tap.acknowledged = True
        press.tap.alert, press.tap.link = bool(params.get("show_alert")), link
        press.tap.toast = toast or None
        return True

    def _set_my_commands(self, params: Json) -> bool:
        commands = params.get("commands", [])
        for command in commands:
            if not re.fullmatch("[a-z0-9_]{1,32}", command.get("command", "")):
                raise bad_request("BOT_COMMAND_INVALID")
            if not 1 <= len(command.get("description", "")) <= 256:
                raise bad_request("BOT_COMMAND_DESCRIPTION_INVALID")
        self.commands = commands
        return True

    def _get_webhook_info(self, _: Json) -> Json:
        return {
            "url": self.webhook or "",
            "has_custom_certificate": False,
            "pending_update_count": self.pending,
            **self.poster.last_error(),
        }

    def _set_webhook(self, params: Json) -> bool:
        self.webhook = self.poster.set(params) or None
        self._updates.allowed = params.get("allowed_updates", self._updates.allowed)
        if params.get("drop_pending_updates"):
            self._updates.drop()
        return True

    def _delete_webhook(self, params: Json) -> bool:
        self.webhook = None
        self.poster.clear()
        if params.get("drop_pending_updates"):
            self._updates.drop()
        return True

    def _writable_chat(self, params: Json) -> Chat:
        chat = self._chats.get(params.get("chat_id", 0))
        if not chat or not chat.known:
            raise bad_request("chat not found")
        if chat.upgraded_to:
            raise wire.Upgraded(chat.upgraded_to.json["id"])
        if chat.forbidden:
            raise Refused(403, f"Forbidden: {chat.forbidden}")
        return chat

    def _spend(self, chat: Chat) -> None:
        if not self.rate_limits:
            return
        limits = [*chat.limits, self._limit]
        if delay := max(limit.delay() for limit in limits):
            raise Refused(429, "Too Many Requests", retry_after=math.ceil(delay))
        for limit in limits:
            limit.take()


def _previews(params: Json) -> bool:
    options = params.get("link_preview_options", {})
    return not (options.get("is_disabled") or params.get("disable_web_page_preview"))


def _topic(chat: Chat, params: Json) -> int | None:
    topic: int | None = params.get("message_thread_id")
    if topic and topic not in chat.topics:
        raise bad_request("message thread not found")
    if topic and not chat.topics[topic]:
        raise bad_request("TOPIC_CLOSED")
    return topic


def _replied_to(chat: Chat, params: Json) -> int | None:
    reply = params.get("reply_parameters", {})
    message_id = reply.get("message_id", params.get("reply_to_message_id"))
    post = chat.posts.get(message_id)
    if post and not post.deleted:
        return post.message.id
    if message_id and not (params | reply).get("allow_sending_without_reply"):
        raise bad_request("message to be replied not found")
    return None
