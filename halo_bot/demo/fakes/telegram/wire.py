"""How Bot API requests and errors look on the wire."""

import json
from contextlib import suppress
from http.client import responses

from aiohttp import web

from halo_bot.demo.fakes.chat import File
from halo_bot.demo.fakes.server import Json

# A form carries only strings, so these parameters arrive in it as JSON text.
_ENCODED = {
    "allow_sending_without_reply",
    "allowed_updates",
    "chat_id",
    "commands",
    "disable_notification",
    "disable_web_page_preview",
    "drop_pending_updates",
    "limit",
    "link_preview_options",
    "max_connections",
    "message_id",
    "message_thread_id",
    "offset",
    "reply_markup",
    "reply_parameters",
    "reply_to_message_id",
    "show_alert",
    "timeout",
}

OTHER_POLLER = (
    "Conflict: terminated by other getUpdates request;"
    " make sure that only one bot instance is running"
)
WEBHOOK_ACTIVE = (
    "Conflict: can't use getUpdates method while webhook is active;"
    " use deleteWebhook to delete the webhook first"
)
NOT_MODIFIED = (
    "message is not modified: specified new message content and reply markup are exactly the same"
    " as a current content and reply markup of the message"
)
QUERY_TOO_OLD = "query is too old and response timeout expired or query ID is invalid"


class Upgraded(Exception):
    """The call named a group that has become the supergroup of this id."""

    def __init__(self, chat_id: int) -> None:
        self.chat_id = chat_id

    def response(self) -> web.Response:
        body = {
            "ok": False,
            "error_code": 400,
            "description": "Bad Request: group chat was upgraded to a supergroup chat",
            "parameters": {"migrate_to_chat_id": self.chat_id},
        }
        return web.json_response(body, status=400)


async def read_params(request: web.Request) -> Json:
    """The same parameters, whether they came in the query, a form, multipart or JSON."""
    params: Json = dict(request.query)
    if request.content_type == "application/json":
        with suppress(ValueError, TypeError):
            params.update(await request.json())
    else:
        for name, value in (await request.post()).items():
            if isinstance(value, web.FileField):
                with value.file:
                    params[name] = File(value.filename, value.file.read())
            else:
                params[name] = value
    for name in _ENCODED & params.keys():
        with suppress(ValueError, TypeError):
            params[name] = json.loads(params[name])
    return {name: value for name, value in params.items() if value is not None}


def error(code: int, reason: str | None, retry_after: int | None) -> web.Response:
    usual = {403: "Forbidden: bot was blocked by the user", 409: OTHER_POLLER}
    description = reason or usual.get(code) or responses.get(code, "Error")
    body: Json = {"ok": False, "error_code": code, "description": description}
    if code != 429:
        return web.json_response(body, status=code)
    seconds = 1 if retry_after is None else retry_after
    body["description"] = f"Too Many Requests: retry after {seconds}"
    body["parameters"] = {"retry_after": seconds}
    return web.json_response(body, status=code, headers={"Retry-After": str(seconds)})
