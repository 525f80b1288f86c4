"""`halo`, with its pacing lifted and its waits shortened. Nothing else about the bot differs."""

from halo_bot.channels.slack import channel as slack
from halo_bot.channels.slack import sockets
from halo_bot.channels.telegram.channel import TelegramChannel
from halo_bot.cli import main
from halo_bot.core import life
from halo_bot.relay import clock, intake

CHANGES = (
    (TelegramChannel, "rates", ()),
    (slack.SlackChannel, "rates", ()),
    (slack, "FILE_LOOKS", (0, 0.1, 0.2, 0.4, 0.8, 1.5, 3)),
    (sockets, "HEARTBEAT", 1.0),
    (intake, "SWEEP_EVERY", 1.0),
    # The bot assumes that a post lands within this time or never, so it must stay well above
    # `weather.LONGEST_DELAY`.
    (life, "REPOST_AFTER", 0.6),
    (life, "OVERDUE_AFTER", 2.0),
    (clock.backoff, "__defaults__", (0.5,)),  # the longest backoff
)

if __name__ == "__main__":
    for owner, name, value in CHANGES:
        getattr(owner, name)  # a name that has moved must fail here, and not just slow the run
        setattr(owner, name, value)
    main()
