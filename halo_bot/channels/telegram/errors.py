"""Converts python-telegram-bot's errors to `ChannelError`."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from telegram.error import (
    BadRequest,
    ChatMigrated,
    Conflict,
    Forbidden,
    InvalidToken,
    RetryAfter,
    TelegramError,
)
from telegram.warnings import PTBDeprecationWarning

from halo_bot.aiohttp_session import NOT_SENT_ERRORS
from halo_bot.channels.telegram.constants import CANNOT_POST, NOT_IN_GROUP
from halo_bot.channels.telegram.incoming import address
from halo_bot.core.channel import ChannelError, ChatMovedError, FailureKind
from halo_bot.core.proxies import RouteError
from halo_bot.core.text import mask

_DELETED = re.compile("message to edit not found|message_id_invalid", re.IGNORECASE)
_NO_RIGHTS = re.compile(
    "rights to send|chat_write_forbidden|chat_restricted|chat_send_plain_forbidden", re.IGNORECASE
)
# A group can forbid files and still take text, so this concerns only the one message.
_NO_FILES = re.compile("rights to send documents", re.IGNORECASE)
# The library has no class for status 413, and names it only in its text.
_TOO_LARGE = re.compile(r"\(413\)|entity too large", re.IGNORECASE)
# The library warns at every 429 that the type of `retry_after` will change. Both are handled.
warnings.filterwarnings("ignore", message=".*retry_after", category=PTBDeprecationWarning)


@contextmanager
def as_channel_errors() -> Iterator[None]:
    """Re-raises any `TelegramError` from its block as a `ChannelError`."""
    try:
        yield
    except TelegramError as error:
        # No cause is chained, since the library's own errors can hold the token.
        raise _to_channel_error(error) from None


@contextmanager
def as_chat_errors(bot_id: str, chat_id: int) -> Iterator[None]:
    """Like `as_channel_errors`, for a call to one chat, which may be a group."""
    with as_channel_errors():
        try:
            yield
        except ChatMigrated as error:
            raise ChatMovedError(address(bot_id, error.new_chat_id)) from None
        except (BadRequest, Forbidden) as error:
            if chat_id < 0 and (problem := _group_problem(error)):
                raise ChannelError(FailureKind.UNREACHABLE, problem) from None
            raise


def _group_problem(error: BadRequest | Forbidden) -> str:
    """Returns why nothing can be posted in the group, if that is what the error says."""
    detail = error.message.lower()
    if _NO_RIGHTS.search(detail) and not _NO_FILES.search(detail):
        return CANNOT_POST
    if "topic_closed" in detail:
        return "The group's topic is closed. Reopen it."
    if "chat was deleted" in detail or "deactivated" in detail:
        return "The group was deleted. Pair another."
    return NOT_IN_GROUP if isinstance(error, Forbidden) or "chat not found" in detail else ""


def _to_channel_error(error: TelegramError) -> ChannelError:
    detail = mask(error.message)[:200].rstrip(". ")
    match error:
        case RetryAfter():
            wait = error.retry_after
            seconds = wait.total_seconds() if isinstance(wait, timedelta) else float(wait)
            return ChannelError(FailureKind.LATER, "Telegram asks for a pause.", seconds)
        case InvalidToken():
            message = "Telegram does not accept the bot token. Get the current one from @BotFather."
            return ChannelError(FailureKind.BLOCKED, message)
        case Conflict() if "webhook" in detail.lower():
            message = (
                "This bot has a webhook, so it cannot be polled. Delete it, or use another bot."
            )
            return ChannelError(FailureKind.BLOCKED, message)
        case Conflict():
            message = "Another program is polling this bot. Stop it, or use another bot."
            return ChannelError(FailureKind.LATER, message, retry_after=1.0)
        case Forbidden():
            return ChannelError(
                FailureKind.UNREACHABLE, f"{detail}. Unblock the bot in Telegram, or pair again."
            )
        case BadRequest() if "chat not found" in detail.lower():
            return ChannelError(
                FailureKind.UNREACHABLE, "Telegram does not know this chat. Pair again."
            )
        case BadRequest() if _DELETED.search(detail):
            return ChannelError(FailureKind.GONE, "The message was deleted.")
        case BadRequest():
            return ChannelError(FailureKind.REFUSED, f"Telegram refused it: {detail}.")
        case _ if isinstance(error.__cause__, RouteError):
            return ChannelError(FailureKind.LATER, f"Telegram cannot be reached. {error.__cause__}")
        case _ if _TOO_LARGE.search(error.message):
            return ChannelError(FailureKind.REFUSED, "Telegram refused it as too large.")
    kind = (
        FailureKind.LATER if isinstance(error.__cause__, NOT_SENT_ERRORS) else FailureKind.UNKNOWN
    )
    return ChannelError(kind, f"No reply from Telegram: {detail}.")
