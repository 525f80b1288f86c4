"""python-telegram-bot's errors as ours."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import httpx
from telegram.error import BadRequest, Conflict, Forbidden, InvalidToken, RetryAfter, TelegramError
from telegram.warnings import PTBDeprecationWarning

from halo_bot.core.channel import ChannelError, Fault
from halo_bot.core.text import mask

_NEVER_LEFT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)
# The library warns at every 429 that the type of `retry_after` will change. Both are handled.
warnings.filterwarnings("ignore", message=".*retry_after", category=PTBDeprecationWarning)


@contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except TelegramError as error:
        # No cause is chained, since the library's own errors can hold the token.
        raise _ours(error) from None


def _ours(error: TelegramError) -> ChannelError:
    said = mask(error.message)[:200].rstrip(". ")
    match error:
        case RetryAfter():
            wait = error.retry_after
            seconds = wait.total_seconds() if isinstance(wait, timedelta) else float(wait)
            return ChannelError(Fault.LATER, "Telegram asks for a pause.", seconds)
        case InvalidToken():
            words = "Telegram does not accept the bot token. Get the current one from @BotFather."
            return ChannelError(Fault.BLOCKED, words)
        case Conflict() if "webhook" in said.lower():
            words = "This bot has a webhook, so it cannot be polled. Delete it, or use another bot."
            return ChannelError(Fault.BLOCKED, words)
        case Conflict():
            words = "Another program is polling this bot. Stop it, or use another bot."
            return ChannelError(Fault.LATER, words, retry_after=1.0)
        case Forbidden():
            return ChannelError(
                Fault.BLOCKED, f"{said}. Unblock the bot in Telegram, or pair again."
            )
        case BadRequest() if "chat not found" in said.lower():
            return ChannelError(Fault.BLOCKED, "Telegram does not know this chat. Pair again.")
        case BadRequest() if "message to edit not found" in said.lower():
            return ChannelError(Fault.GONE, "The message was deleted.")
        case BadRequest():
            return ChannelError(Fault.REFUSED, f"Telegram refused it: {said}.")
    fault = Fault.LATER if isinstance(error.__cause__, _NEVER_LEFT) else Fault.UNKNOWN
    return ChannelError(fault, f"No reply from Telegram: {said}.")
