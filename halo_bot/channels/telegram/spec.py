"""The `NetworkSpec` of Telegram: its token, set-up guide and API address."""

import re
from collections.abc import Mapping
from functools import partial

from halo_bot.channels.telegram.constants import NETWORK, TITLE
from halo_bot.core.channel import Channel, Credential, NetworkSpec, webhook_path
from halo_bot.core.errors import HaloError

TOKEN = "TELEGRAM_BOT_TOKEN"


def clean_token(pasted: str) -> str:
    """Returns the bot token in `pasted`, which may be BotFather's whole message."""
    tokens = set(re.findall(r"(?<!\d)(\d{5,16}) ?: ?([\w-]{30,})", pasted, re.ASCII))
    if len(tokens) > 1:
        raise HaloError("That holds more than one bot token. Give only the one to use.")
    if not tokens:
        raise HaloError(
            "That is not a Telegram bot token. @BotFather gives one like 123456789:AAH… "
            "after /newbot."
        )
    return ":".join(tokens.pop())


def _open(webhook_url: str, credentials: Mapping[str, str], url: str) -> Channel:
    from halo_bot.channels.telegram.channel import TelegramChannel

    return TelegramChannel(credentials[TOKEN], url, webhook_url)


def spec_for(public_url: str = "") -> NetworkSpec:
    """Returns Telegram's spec, which is in webhook mode if the bot has a public URL."""
    webhook_url = public_url and public_url + webhook_path(NETWORK)
    return NetworkSpec(
        network=NETWORK,
        title=TITLE,
        guide=("Open https://t.me/BotFather, send /newbot, and copy the token that it gives you.",),
        credentials=(Credential(TOKEN, "Bot token", clean_token),),
        url_variable="TELEGRAM_API_URL",
        default_url="https://api.telegram.org",
        open=partial(_open, webhook_url),
        webhook_url=webhook_url,
    )


SPEC = spec_for()
