"""The `Channel` protocol: it sends pages as messages, and receives presses and commands.

A channel never retries a send or an edit, paces or stores: `workers.delivery` does that for every
network. Its transport must not lose what it received. It either leaves an update unconfirmed until
the `Receiver` has stored it (Telegram), or retries the `Receiver` (Slack).

A *shared chat* is a Telegram group or a Slack channel, and a *room* is one that has been paired.
What happens in a shared chat arrives as a `RoomEvent`, and never as a `Press` or a `Command`.
Cards go there through the same `send` and `edit` as to a private chat.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import Protocol

from halo_bot.core.card import Page
from halo_bot.core.errors import HaloError
from halo_bot.core.ids import Account, Address, CardToken, MessageRef, Network

NO_TOKEN = CardToken("")
# Telegram retries at least every two minutes, so an older error is not why updates wait.
WEBHOOK_ERROR_AGE = 150.0


class FailureKind(Enum):
    """Says whether a failed call had an effect, and whether to retry it."""

    LATER = auto()  # nothing happened; try again
    UNKNOWN = auto()  # it may have happened
    FAILED = auto()  # the network answered with an error that may or may not last
    BLOCKED = auto()  # nothing reaches any chat until someone fixes something, such as the token
    UNREACHABLE = auto()  # nothing reaches this one chat, as when its person has blocked the bot
    GONE = auto()  # the message to edit was deleted
    REFUSED = auto()  # this send or edit will never be accepted, though others will


class ChannelError(HaloError):
    def __init__(self, kind: FailureKind, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after = retry_after

    @property
    def blocks_chat(self) -> bool:
        """Whether every other call to this chat would fail too, until someone acts."""
        return self.kind in (FailureKind.BLOCKED, FailureKind.UNREACHABLE)


class ChatMovedError(ChannelError):
    """A send or an edit had no effect, because the shared chat has a new address.

    It says the same as `RoomMoved`. Either can come first, and either can come alone.
    """

    def __init__(self, new_address: Address) -> None:
        super().__init__(FailureKind.UNREACHABLE, "The group has become a supergroup.")
        self.new_address = new_address


class ChannelCall(StrEnum):
    SEND = "send"
    EDIT = "edit"


@dataclass(frozen=True)
class RateLimit:
    """A token bucket that the given calls draw from."""

    calls: frozenset[ChannelCall]
    per_second: float
    burst: int
    per_chat: bool


@dataclass(frozen=True)
class Sender:
    """An account in its private chat with the bot."""

    network: Network
    account: Account
    address: Address
    name: str


@dataclass(frozen=True)
class Press:
    id: str  # the same when a press is delivered again
    sender: Sender
    message: MessageRef
    token: CardToken  # untrusted, like the action: a press can carry any data
    action: str


def button_data(token: CardToken, action: str) -> str:
    """Returns a button's payload, which is under 64 bytes and says nothing about the question."""
    return f"{token}:{action}"


def parse_button_data(data: str) -> tuple[CardToken, str]:
    """Splits a button's payload into token and action. Malformed data gives `NO_TOKEN`."""
    found = re.fullmatch(r"([\w-]{1,40}):([ -~]{1,20})", data, re.ASCII)
    return (CardToken(found[1]), found[2]) if found else (NO_TOKEN, "")


@dataclass(frozen=True)
class Command:
    sender: Sender
    name: str  # lower case; empty for typed text that is not a command
    argument: str = ""
    sent_at: float | None = None  # by the network's clock, if the network says


# The command that carries a pairing code, whatever a network calls it.
PAIR = "pair"
COMMANDS = {
    "status": "What waits, live runs, and the connection's health",
    "waiting": "Send the open questions again",
    "runs": "Recent runs",
    "grants": "What you have allowed beforehand, with buttons to revoke it",
    "mute": "Hold questions and news for an hour, or say how long: 30m, 2h, 1d",
    "unmute": "End the mute",
    "help": "What this bot does",
}


@dataclass(frozen=True)
class SharedChat:
    """A group or a channel. Anyone can add the bot to one, so it may well not be a room."""

    network: Network
    address: Address  # the same for all its topics
    title: str = ""  # untrusted; empty if the network does not say


@dataclass(frozen=True)
class Member:
    """An account in a shared chat. Its `account` is the same as in its private chat's `Sender`."""

    account: Account
    name: str = ""


@dataclass(frozen=True)
class RoomPress:
    """A press in a shared chat, by anyone who can see the message.

    Everyone sees the same card there, so a step that is one person's, such as confirming, goes to
    their private chat: send them a copy at that step, and call `Channel.lead_to_private_chat`.
    Answer every other press with `Channel.tell_presser`.
    """

    id: str  # the same when a press is delivered again
    chat: SharedChat
    member: Member
    message: MessageRef
    token: CardToken  # untrusted, like the action
    action: str


@dataclass(frozen=True)
class RoomCommand:
    """A command to this bot in a shared chat. Other text and anonymous senders are left out.

    The whole chat may have seen it. A reply for the sender alone goes to their private chat.
    """

    chat: SharedChat
    member: Member
    name: str  # lower case; `PAIR` carries a room's code
    argument: str = ""
    topic: str = ""  # where in the chat it was sent; pass it to `Channel.send` to post there


@dataclass(frozen=True)
class RoomAccess:
    """The bot lost or regained the right to post in a shared chat, as when removed or added again.

    A network may never say so. A send then fails as `UNREACHABLE`, and later works again.
    """

    chat: SharedChat
    problem: str  # whole sentences with the cause and the fix; empty if the bot can post again


@dataclass(frozen=True)
class RoomMoved:
    """A shared chat has a new address, as when a group becomes a supergroup. It can come twice.

    Messages at the old address can no longer be edited, and their ids mean other messages at the
    new one. So open cards must be sent again, and the old copies given up.
    """

    chat: SharedChat  # at its old address
    new_address: Address


RoomEvent = RoomPress | RoomCommand | RoomAccess | RoomMoved
Incoming = Press | Command | RoomEvent


class Role(Enum):
    """The kind of process that a channel receives in."""

    SERVER = auto()  # `halo serve`
    WORKER = auto()  # `halo serve --no-http`, which cannot take a webhook's requests itself
    COMMAND = auto()  # leads for a moment, and must leave the bot's webhook as it found it


class Receiver(Protocol):
    """Stores the presses and commands that a channel receives.

    When a method returns, its work is stored. Only then may the network be told to forget the
    update. An `update_id` is committed with the effect, and an update that comes with the same one
    within 30 days changes nothing.
    """

    role: Role

    def listening(self) -> None: ...

    async def on_press(self, press: Press, update_id: str = "") -> None: ...

    async def on_command(self, command: Command, update_id: str = "") -> None: ...

    async def on_room_event(self, event: RoomEvent, update_id: str = "") -> None: ...

    async def claim_webhook(self, url: str) -> str:
        """Records `url` as this bot's own, and returns its random salt, the same in any process."""

    async def webhook_salt(self, url: str) -> str | None:
        """Returns the salt of `url`, or None if this bot never claimed it."""


async def pass_on(incoming: Incoming | None, receiver: Receiver, update_id: str = "") -> None:
    """Calls the receiver's method for this kind of thing."""
    if isinstance(incoming, Press):
        await receiver.on_press(incoming, update_id)
    elif isinstance(incoming, Command):
        await receiver.on_command(incoming, update_id)
    elif incoming is not None:
        await receiver.on_room_event(incoming, update_id)


@dataclass(frozen=True, repr=False)
class WebhookRequest:
    """An HTTP request to a network's webhook. Anyone may have sent it."""

    headers: Mapping[str, str]  # by lower-case name
    body: bytes


@dataclass(frozen=True)
class WebhookReply:
    status: int = 200
    body: str = ""
    content_type: str = "text/plain"


@dataclass(frozen=True)
class WebhookStatus:
    """What a network says of the bot's webhook."""

    url: str  # empty if there is none
    pending: int  # updates that wait to be delivered
    error: str = ""  # of the last delivery that failed, however long ago
    failed_at: float | None = None

    def is_failing(self, now: float) -> bool:
        return bool(self.pending and self.failed_at and now - self.failed_at < WEBHOOK_ERROR_AGE)


@dataclass(frozen=True)
class WebhookNote:
    """What little is known of a webhook that a person sets at the network, in whole sentences."""

    text: str
    is_warning: bool = False


def webhook_path(network: Network) -> str:
    return f"/webhooks/{network}"


@dataclass(frozen=True)
class PairingInstructions:
    """Tells a person how to send a pairing code to the bot."""

    link: str  # for the QR code
    steps: tuple[str, ...]  # printed a line each


class Channel(Protocol):
    """One chat network. Every method raises `ChannelError` on failure."""

    network: Network
    title: str
    command_prefix: str
    max_length: int  # UTF-16 units of a card's body that fit one message, beside its head and foot
    rates: tuple[RateLimit, ...]
    room_rates: tuple[RateLimit, ...]  # calls to a shared chat draw from these as well as `rates`

    async def check(self) -> str:
        """Proves that the credentials work, and returns the bot's name."""

    async def pairing_instructions(self, code: str) -> PairingInstructions: ...

    async def room_pairing_instructions(self, code: str) -> PairingInstructions:
        """Says how to send `code` from a shared chat. The link is empty if there is none."""

    async def open_direct_chat(self, user: str) -> Sender:
        """Opens a private chat with the account of this id, if bots may write first."""

    async def listen(self, receiver: Receiver) -> None:
        """Passes presses and commands to `receiver`, until cancelled or the connection fails.

        Only the leader calls it. In webhook mode it sets the webhook up and watches over it.
        """

    async def handle_webhook(self, request: WebhookRequest, receiver: Receiver) -> WebhookReply:
        """Checks that the network sent `request`, passes it to `receiver`, and then replies.

        Any process calls it, without `listen`, and for several requests at once. A `HaloError`
        becomes status 503, which asks the network to send the request again.
        """

    async def webhook_status(self) -> WebhookStatus | WebhookNote | None:
        """Asks the network about the webhook, or returns None if it does not tell."""

    async def send(
        self, address: Address, page: Page, token: CardToken, topic: str = ""
    ) -> MessageRef:
        """Posts a page. In a shared chat it goes to `topic`, for as long as that exists."""

    async def edit(
        self, address: Address, message: MessageRef, page: Page, token: CardToken
    ) -> None:
        """Replaces a message's content. An edit that changes nothing succeeds."""

    async def toast(self, press: Press, message: str, *, counted: bool) -> None:
        """Shows `message` to the presser alone. If the press `counted`, the card shows that too."""

    async def tell_presser(self, press: RoomPress, message: str) -> None:
        """Shows the presser alone `message`, of at most 200 characters. An empty one shows nothing.

        Call either this or `lead_to_private_chat`, once for a press and within a few seconds.
        """

    async def lead_to_private_chat(self, press: RoomPress, message: str) -> None:
        """Opens the presser's private chat on their screen, or shows them `message` and the way."""

    async def aclose(self) -> None: ...


@dataclass(frozen=True)
class Credential:
    variable: str  # its name in the environment, and among saved values
    prompt: str
    clean: Callable[[str], str]  # finds it in what was pasted, or raises HaloError


@dataclass(frozen=True)
class NetworkSpec:
    """Describes how to connect a network. The module that defines one must be quick to import."""

    network: Network
    title: str
    guide: tuple[str, ...]  # how to get the credentials, printed a line each
    credentials: tuple[Credential, ...]
    url_variable: str
    default_url: str
    open: Callable[[Mapping[str, str], str], Channel]  # from credentials and the API's URL
    webhook_url: str = ""  # where the network posts its updates, if it is in webhook mode
    optional_credentials: tuple[Credential, ...] = ()  # used if they are there, and never asked for

    @property
    def variables(self) -> str:
        """The variables that the network needs, as a message names them."""
        return " and ".join(credential.variable for credential in self.credentials)
