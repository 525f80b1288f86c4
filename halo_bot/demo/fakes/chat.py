"""A chat as a person sees it, whatever the network."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from halo_bot.demo.fakes.server import FakeServer

T = TypeVar("T")
Style = Literal["plain", "bold", "italic", "code", "pre"]


@dataclass(frozen=True)
class Button:
    """A button sends its `data` to the bot, unless it has a `url` to open instead."""

    label: str
    data: str
    style: str | None = None
    url: str | None = None
    # The label with the spaces around it, where they make the button wider.
    padded_label: str = field(default="", compare=False, repr=False)


@dataclass(frozen=True)
class File:
    name: str
    content: bytes = field(repr=False)
    id: str = field(default="", compare=False)


@dataclass(frozen=True)
class Element:
    """A formatted part of a message. A `folded` one is a quotation that opens on a tap."""

    kind: Literal[Style, "quote", "folded", "time", "link"]
    children: "list[Element | str]"
    language: str = ""  # of a `pre`
    # A `time` shows this Unix time in the reader's zone. Its children are the fallback.
    at: int = 0
    with_date: bool = False
    url: str = ""  # of a `link`


Layout = list[Element | str]


@dataclass(eq=False)
class Message:
    """One message on the screen. Edits change it in place, so a test can hold on to it."""

    id: int
    from_bot: bool
    # As displayed: markup removed, and after whatever the network does to characters.
    text: str = ""
    # The contents of the preformatted blocks.
    quoted: list[str] = field(default_factory=list)
    # Everything that the network made tappable: links, mentions and commands.
    links: list[str] = field(default_factory=list)
    rows: list[list[Button]] = field(default_factory=list)
    file: File | None = None
    edits: int = 0
    # As the bot sent it.
    markup: str = field(default="", repr=False)
    # The pieces of `text`, in order.
    spans: list[tuple[Style, str]] = field(default_factory=list, repr=False)
    # Makes the `layout`, which few readers need.
    draw: Callable[[], Layout] = field(default=list, repr=False)
    # Whether the last send or edit left link previews on.
    preview: bool = False
    reply_to: int | None = None
    # Whether it arrived without a sound. Only Telegram lets a bot ask for that.
    silent: bool = False

    @property
    def layout(self) -> Layout:
        """The text with all of its formatting, nested as the network draws it."""
        return self.draw()

    @property
    def labels(self) -> list[str]:
        return [button.label for row in self.rows for button in row]


@dataclass(eq=False)
class Tap:
    """A press, and what the bot has said to it so far."""

    acknowledged: bool = False
    toast: str | None = None
    # Whether the toast stays until it is dismissed.
    alert: bool = False
    # Where the reply takes the presser, or offers to.
    link: str | None = None
    # Whether the network itself told the presser that the press did not get through.
    failed: bool = False


class Phone(ABC):
    """One account's view of one chat."""

    def __init__(self, service: FakeServer) -> None:
        self._service = service

    @property
    @abstractmethod
    def messages(self) -> list[Message]:
        """Both directions, oldest first, without the deleted ones."""

    @abstractmethod
    def say(self, text: str) -> Message: ...

    @abstractmethod
    def command(self, name: str, argument: str = "") -> Message:
        """Give the bot a command, in the way that is usual on this network."""

    @abstractmethod
    def press(self, message: Message, data: str) -> Tap:
        """Send any data, as a modified client can. The message may be in another chat."""

    @abstractmethod
    def delete(self, message: Message) -> None: ...

    @property
    def received(self) -> list[Message]:
        return [message for message in self.messages if message.from_bot]

    def tap(self, message: Message, label: str) -> Tap:
        for row in message.rows:
            for button in row:
                if button.label == label and not button.url:
                    return self.press(message, button.data)
        raise LookupError(f"no button {label!r} to press among {message.labels}")

    async def sees(self, text: str, within: float = 10.0) -> Message:
        """The bot's newest message that contains the text, once there is one."""

        def newest() -> Message | None:
            return next((m for m in reversed(self.messages) if m.from_bot and text in m.text), None)

        return await self.until(newest, within, what=repr(text))

    async def until(
        self, predicate: Callable[[], T | None], within: float = 10.0, *, what: str = ""
    ) -> T:
        """Waits as `FakeServer.until` does. Its `TimeoutError` shows the end of this chat."""
        return await self._service.until(predicate, within, what=what, state=self._latest_messages)

    def _latest_messages(self) -> str:
        return f"the last messages are {[(m.text[:500], m.labels) for m in self.received[-5:]]}"
