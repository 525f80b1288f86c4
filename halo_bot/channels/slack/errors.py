"""Converts the errors of Slack's SDK and of aiohttp to `ChannelError`."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import aiohttp
from slack_sdk.errors import SlackApiError, SlackClientError, SlackRequestError
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from halo_bot.channels.slack.constants import ARCHIVED, MESSAGES_TAB_FIX, NOT_IN_CHANNEL, is_direct
from halo_bot.core.channel import ChannelError, FailureKind
from halo_bot.core.proxies import RouteError

BOT_TOKEN_FIX = (
    "Slack does not accept the bot token ({}). Install the app again, and use its new one."
)
APP_TOKEN_FIX = (
    "Slack does not accept the app-level token ({}). Generate one with the scope "
    "connections:write, under Basic Information."
)
_BAD_TOKEN = {
    "account_inactive",
    "invalid_auth",
    "not_allowed_token_type",
    "not_authed",
    "token_expired",
    "token_revoked",
}
_BAD_MESSAGE = {
    "block_mismatch",
    "cant_update_message",
    "edit_window_closed",
    "invalid_arguments",
    "invalid_blocks",
    "invalid_blocks_format",
    "msg_blocks_too_long",
    "msg_too_long",
    "no_text",
}
_BAD_CHAT = {"channel_not_found", "is_archived", "is_inactive", "user_disabled"}
_CANNOT_POST = "The bot may not post in the channel. Allow it under its posting permissions."
_CHANNEL_PROBLEMS = {
    # A private channel that the bot is not in cannot be told from one that was deleted.
    "channel_not_found": NOT_IN_CHANNEL,
    "not_in_channel": NOT_IN_CHANNEL,
    "is_archived": ARCHIVED,
    "is_inactive": ARCHIVED,
    "restricted_action": _CANNOT_POST,
    "restricted_action_read_only_channel": _CANNOT_POST,
    "restricted_action_thread_only_channel": _CANNOT_POST,
}
_RATE_LIMITED = {"message_limit_exceeded", "rate_limited", "ratelimited"}
# `file_not_found` means that an upload's bytes were lost on their way.
_TRANSIENT = {"file_not_found", "org_login_required", "team_added_to_org", "update_failed"}
_SERVER_ERRORS = {"", "fatal_error", "internal_error", "request_timeout", "service_unavailable"}


class SocketModeOffError(ChannelError):
    def __init__(self) -> None:
        problem = (
            "The Slack app's Socket Mode is off. Turn it on in the app's settings, or set "
            "HALO_PUBLIC_URL and SLACK_SIGNING_SECRET."
        )
        super().__init__(FailureKind.BLOCKED, problem, retry_after=5)


@contextmanager
def as_channel_errors(token_fix: str = BOT_TOKEN_FIX) -> Iterator[None]:
    """Re-raises Slack's errors as `ChannelError`. `token_fix` is the message for a bad token."""
    # Only an error's kind is kept, since its text can hold an upload's or a socket's secret URL.
    try:
        yield
    except SlackApiError as error:
        raise _to_channel_error(error.response, token_fix) from None
    except RouteError as error:
        raise ChannelError(FailureKind.LATER, f"Slack cannot be reached. {error}") from None
    except SlackRequestError as error:
        # The SDK gives an upload's status only in its text.
        refused = re.search(r"status: 4(?!08|29)", str(error))
        kind = FailureKind.REFUSED if refused else FailureKind.UNKNOWN
        raise ChannelError(kind, "The upload to Slack failed.") from None
    except (aiohttp.ClientError, SlackClientError, TimeoutError) as error:
        not_sent = isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError)
        kind = FailureKind.LATER if not_sent else FailureKind.UNKNOWN
        raise ChannelError(kind, f"No reply from Slack: {type(error).__name__}.") from None


@contextmanager
def as_chat_errors(channel: str) -> Iterator[None]:
    """Like `as_channel_errors`, for a call to one conversation, which may be a shared chat."""
    with as_channel_errors():
        try:
            yield
        except SlackApiError as error:
            problem = _CHANNEL_PROBLEMS.get(_error_code(error.response))
            if problem and not is_direct(channel):
                raise ChannelError(FailureKind.UNREACHABLE, problem) from None
            raise


def missing_scopes(scopes: Iterable[str]) -> ChannelError:
    return ChannelError(
        FailureKind.BLOCKED,
        f"The Slack app lacks the scope {', '.join(scopes)}. Add it under OAuth & Permissions, and "
        "install the app again.",
    )


def _error_code(response: object) -> str:
    data = getattr(response, "data", None)
    return str(data.get("error", ""))[:60] if isinstance(data, dict) else ""


def _to_channel_error(response: object, token_fix: str) -> ChannelError:
    if not isinstance(response, AsyncSlackResponse):
        return ChannelError(FailureKind.UNKNOWN, "Slack's reply could not be read.")
    data = response.data if isinstance(response.data, dict) else {}
    code = _error_code(response)
    wait = str(response.headers.get("Retry-After", ""))
    # Unless Slack names a pause, a limit on an edit may concern that one message. It is then only
    # transient, so that the chat's other edits go ahead of it.
    pauses_chat = code in _RATE_LIMITED and (wait or not response.api_url.endswith("chat.update"))
    if response.status_code == 429 or pauses_chat:
        return ChannelError(
            FailureKind.LATER, "Slack asks for a pause.", int(wait) if wait.isdecimal() else 5
        )
    if response.status_code >= 500 or code in _SERVER_ERRORS:
        return ChannelError(FailureKind.UNKNOWN, f"Slack failed: {code or response.status_code}.")
    if code in _BAD_TOKEN or (code == "missing_scope" and token_fix is APP_TOKEN_FIX):
        return ChannelError(FailureKind.BLOCKED, token_fix.format(code))
    if code == "missing_scope":
        return missing_scopes([str(data.get("needed"))])
    if code == "messages_tab_disabled":
        return ChannelError(
            FailureKind.BLOCKED, f"The app's messages tab is off. {MESSAGES_TAB_FIX}"
        )
    if code == "user_not_found":
        return ChannelError(
            FailureKind.REFUSED, "Slack has no member with that id in this workspace."
        )
    if code == "message_not_found":
        return ChannelError(FailureKind.GONE, "The message was deleted.")
    if code in _BAD_CHAT:
        return ChannelError(FailureKind.UNREACHABLE, f"Slack cannot write to this chat: {code}.")
    if code in _TRANSIENT | _RATE_LIMITED:
        return ChannelError(FailureKind.LATER, f"Slack could not take it now: {code}.")
    kind = FailureKind.REFUSED if code in _BAD_MESSAGE else FailureKind.FAILED
    return ChannelError(kind, f"Slack refused it: {code}.")
