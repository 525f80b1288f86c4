"""What the shared tests need to know of each network. A new network adds a class here."""

import zlib

from halo_bot.channels.slack.channel import SlackChannel
from halo_bot.channels.telegram.channel import TelegramChannel
from halo_bot.demo.fakes.slack import Slack
from halo_bot.demo.fakes.telegram import Telegram


class TelegramNetwork:
    name = "telegram"
    title = "Telegram"
    channel = TelegramChannel
    send_call = "sendMessage"
    edit_call = "editMessageText"
    file_call = "sendDocument"

    def __init__(self, rate_limits=False):
        self.service = Telegram(rate_limits=rate_limits)
        # Ids above 32 bits, as real ones are.
        self.ada_account = "5000000001"
        self.ada = self.service.phone(5_000_000_001, "Ada", "ada_l")
        self.eve = self.service.phone(5_000_000_002, "Eve")

    @property
    def environment(self):
        return {"TELEGRAM_API_URL": self.service.url, "TELEGRAM_BOT_TOKEN": self.service.token}

    def use_webhook(self, environment):
        """Does what a user must for webhook mode, beyond setting HALO_PUBLIC_URL."""

    def phone_of(self, name):
        return self.service.phone(6_000_000_000 + zlib.crc32(name.encode()), name.title())

    def group(self, member, title="team", **options):
        """The member's view of the shared chat of this title, with `add_bot` and `remove_bot`."""
        return self.service.group(-zlib.crc32(title.encode()), member, title, **options)

    def leads_to(self, tap, phone):
        """Whether the reply to a tap in a shared chat takes the presser to this private chat."""
        return (tap.link or "").startswith(f"https://t.me/{self.service.username}?start=")

    def send_code(self, phone, code):
        phone.command("start", code)


class SlackNetwork:
    name = "slack"
    title = "Slack"
    channel = SlackChannel
    send_call = "chat.postMessage"
    edit_call = "chat.update"
    file_call = "files.completeUploadExternal"

    def __init__(self, rate_limits=False):
        self.service = Slack(rate_limits=rate_limits)
        self.ada_account = f"{self.service.team_id}/U0ADA"
        self.ada = self.service.phone("U0ADA", "Ada")
        self.eve = self.service.phone("U0EVE", "Eve")

    @property
    def environment(self):
        return {
            "SLACK_API_URL": self.service.api_url,
            "SLACK_BOT_TOKEN": self.service.bot_token,
            "SLACK_APP_TOKEN": self.service.app_token,
        }

    def use_webhook(self, environment):
        environment["SLACK_SIGNING_SECRET"] = self.service.signing_secret
        environment.pop("SLACK_APP_TOKEN", None)
        self.service.use_http(f"{environment['HALO_PUBLIC_URL']}/webhooks/slack")

    def phone_of(self, name):
        return self.service.phone(f"U1{name.upper()}", name.title())

    def group(self, member, title="team", **options):
        return self.service.channel(f"C{zlib.crc32(title.encode())}", member, title, **options)

    def leads_to(self, tap, phone):
        return (tap.link or "").endswith(f".slack.com/archives/{phone.channel_id}")

    def send_code(self, phone, code):
        phone.command("pair", code)


NETWORK_FIXTURES = {network.name: network for network in (TelegramNetwork, SlackNetwork)}
