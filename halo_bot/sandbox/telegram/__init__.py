"""A stand-in for Telegram's Bot API, with the phones of the people who write to the bot."""

from halo_bot.sandbox.telegram.api import Telegram
from halo_bot.sandbox.telegram.phone import TelegramPhone

__all__ = ["Telegram", "TelegramPhone"]
