"""The real bot, with rate limits too high to matter, so that every chat counts as idle."""

from dataclasses import replace

from halo_bot.channels.slack.channel import SlackChannel
from halo_bot.channels.telegram.channel import TelegramChannel
from halo_bot.cli import main

if __name__ == "__main__":
    for channel in (TelegramChannel, SlackChannel):
        channel.rates = tuple(replace(rate, per_second=1e6) for rate in channel.rates)
    main()
