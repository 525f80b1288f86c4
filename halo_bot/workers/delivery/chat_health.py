"""Reports the health of each person's chat."""

from collections.abc import Collection, Mapping

from halo_bot.core.channel import ChannelError, FailureKind, NetworkSpec
from halo_bot.core.chat import Chat
from halo_bot.core.health import Component, chat_component
from halo_bot.core.ids import ChatId, Network, Person
from halo_bot.runtime.health import Health


class ChatHealth:
    """A chat is unhealthy while it has due work whose last attempt failed, or has no token."""

    def __init__(self, health: Health, networks: Mapping[Network, NetworkSpec]) -> None:
        self._health = health
        self._networks = networks
        self._failing: dict[ChatId, Component] = {}
        self._reported: dict[Component, Person] = {}  # failing, or healthy again
        self._without_token: set[ChatId] = set()

    def report_failure(self, chat: Chat, error: ChannelError, *, stuck: bool = False) -> None:
        if chat.person is None:  # its problems are no longer the bot's
            self._health.forget(self._failing.pop(chat.id, Component("")))
            return
        component = chat_component(self._networks[chat.network].title, chat.person)
        self._failing[chat.id] = component
        self._reported[component] = chat.person
        self._health.set_owner(component, chat.person)
        self._health.report(
            component,
            str(error),
            personal=error.kind is FailureKind.UNREACHABLE,
            blocked_chat=chat.id if error.blocks_chat or stuck else None,
        )

    def report_healthy(self, chat_id: ChatId) -> None:
        if component := self._failing.pop(chat_id, None):
            self._health.report(component)

    def remove_unpaired(self, paired: Collection[Person]) -> None:
        """Removes the components of everyone else, except those that are still failing."""
        unpaired = {c for c, person in self._reported.items() if person not in paired}
        for component in unpaired.difference(self._failing.values()):
            del self._reported[component]
            self._health.remove(component)

    def report_missing_tokens(self, chats: Collection[Chat]) -> None:
        """Marks these paired chats, and no others, as blocked for lack of their network's token."""
        lacking = {chat.id: chat for chat in chats}
        for chat_id in self._without_token - lacking.keys():
            self.report_healthy(chat_id)
        for chat_id in lacking.keys() - self._without_token:
            message = missing_token_message(self._networks[lacking[chat_id].network])
            self.report_failure(lacking[chat_id], ChannelError(FailureKind.UNREACHABLE, message))
        self._without_token = set(lacking)


def missing_token_message(spec: NetworkSpec) -> str:
    return f"The bot has no {spec.title} token. Set {spec.variables} where it runs."
