"""What the shared tests need to know of each network. A new network adds a class here."""

from halo_bot.channels.telegram.channel import TelegramChannel
from halo_bot.sandbox.telegram import Telegram


class TelegramSide:
    network = "telegram"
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

    def group(self, member):
        return self.service.group(-100_123, member)

    def send_code(self, phone, code):
        phone.command("start", code)


SIDES = {side.network: side for side in (TelegramSide,)}
