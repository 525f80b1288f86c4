"""Channels, as their members see and manage them."""

from halo_bot.demo.fakes.chat import Tap
from halo_bot.demo.fakes.server import Json
from halo_bot.demo.fakes.slack import payloads
from halo_bot.demo.fakes.slack.phone import SlackPhone
from halo_bot.demo.fakes.slack.sockets import EVENT, Delivery
from halo_bot.demo.fakes.slack.workspace import BOT_USER_ID, TEAM_ID


class ChannelPhone(SlackPhone):
    """One member's view of a channel. The app hears nothing that is said there."""

    def follow_link(self, tap: Tap) -> None:
        """Press the link's button in the ephemeral reply to a tap. Slack tells the app of it."""
        self._slack.interactions.press_in_reply(tap)

    def add_bot(self) -> None:
        self._conversation.has_bot, self._conversation.read_only = True, False
        kind = "G" if self._conversation.private else "C"
        joined = {"user": BOT_USER_ID, "team": TEAM_ID, "channel_type": kind}
        self._announce({"type": "member_joined_channel", "inviter": self.user_id, **joined})

    def remove_bot(self) -> None:
        self._conversation.has_bot = False
        self._announce_change("left")

    def restrict_bot(self) -> None:
        """Let only some people post, until `add_bot`. No event tells of it."""
        self._conversation.read_only = True

    def archive(self) -> None:
        """A public channel loses its members, so the bot must be added again afterwards."""
        self._conversation.archived = True
        self._conversation.has_bot &= self._conversation.private
        self._announce_change("archive")

    def unarchive(self) -> None:
        self._conversation.archived = False
        self._announce_change("unarchive")

    def change_id(self, new_id: str) -> None:
        """As when a private channel is shared with another organization."""
        old_id, conversations = self._conversation.id, self._slack.workspace.conversations
        conversations[new_id] = conversations.pop(old_id)
        self._conversation.id = new_id
        ids = {"old_channel_id": old_id, "new_channel_id": new_id}
        self._deliver({"type": "channel_id_changed", **ids})

    def _announce_change(self, change: str) -> None:
        kind = "group" if self._conversation.private else "channel"
        self._announce({"type": f"{kind}_{change}", "actor_id": self.user_id})

    def _announce(self, event: Json) -> None:
        self._deliver(event | {"channel": self._conversation.id})

    def _deliver(self, event: Json) -> None:
        slack = self._slack
        if self._conversation.read_scope in slack.scopes:
            stamped = event | {"event_ts": slack.workspace.timestamp()}
            payload = payloads.event_callback(self._conversation, stamped)
            slack.deliver(Delivery(EVENT, payload))
        slack.changed()
