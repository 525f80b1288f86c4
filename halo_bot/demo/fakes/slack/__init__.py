"""A fake for Slack's Web API, Socket Mode and request URLs, with the phones of the app's users."""

from halo_bot.demo.fakes.slack.api import Slack
from halo_bot.demo.fakes.slack.channel import ChannelPhone
from halo_bot.demo.fakes.slack.manifest import check_manifest
from halo_bot.demo.fakes.slack.phone import SlackPhone
from halo_bot.demo.fakes.slack.sockets import Envelope
from halo_bot.demo.fakes.slack.webhooks import Posted

__all__ = ["ChannelPhone", "Envelope", "Posted", "Slack", "SlackPhone", "check_manifest"]
