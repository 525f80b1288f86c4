"""What the fakes and the agents saw of each question. The checks of it read only this."""

import time
from dataclasses import dataclass, field
from datetime import datetime

from halo_bot.demo.fakes.chat import Message, Tap
from halo_bot.demo.fakes.server import Call

YES, REJECT, SEND = "Yes, approve", "Reject", "Send answers"
APPROVE, ALLOW = "Approve", "Allow for this session"
DECIDING = (YES, REJECT, SEND)


@dataclass(frozen=True)
class Press:
    """A tap by someone who was asked. A stranger's or an onlooker's is only in the history."""

    person: str
    label: str
    ticked: tuple[str, ...]  # the options that showed a tick at that moment
    tap: Tap
    at: float = field(default_factory=time.time)


@dataclass(eq=False)
class Copy:
    """The message of a card that has its foot and its buttons."""

    network: str
    person: str  # or a room
    message: Message
    sent_by: Call
    whole: bool  # all of the question's text was in the chat when this arrived
    reminder: bool
    presses: list[Press] = field(default_factory=list)
    # Each foot that it has shown, and from when. The bot's times are by the same wall clock.
    feet: list[tuple[float, str]] = field(default_factory=list)
    _buttons: tuple = (None, None)

    def __str__(self):
        return f"{self.network} message {self.message.id} to {self.person}"

    @property
    def arrived(self):
        return self.feet[0][0]

    @property
    def buttons(self):
        """By label. Every wait asks for them, so they are kept until the next edit."""
        if (rows := self.message.rows) is not self._buttons[0]:
            self._buttons = rows, {b.label.strip(): b.data for row in rows for b in row}
        return self._buttons[1]

    @property
    def ticked(self):
        return tuple(label[2:] for label in self.buttons if label.startswith("✓ "))

    @property
    def foot(self):
        """The bot's own words under the agent's text."""
        return self.message.text.rpartition(self.message.quoted[-1])[2].strip()


@dataclass(frozen=True)
class Answer:
    """One that Lagrange accepted."""

    body: dict
    by: str = ""  # who gave it elsewhere; empty for the bot's
    # The bot's only: the presses made so far that call for this very body, with their copies.
    causes: tuple[tuple[Copy, Press], ...] = ()
    # The bot's only: another answer was waiting, and the bot had read the task since.
    knowingly_second: bool = False


@dataclass(eq=False)
class Trail:
    """What any question leaves in the chats."""

    copies: list[Copy] = field(default_factory=list)
    history: list[str] = field(default_factory=list)

    def note(self, event):
        self.history.append(stamped(event))

    def copies_in(self, network):
        return [copy for copy in self.copies if copy.network == network]

    def presses_by(self, person, network):
        """On their own copies, and on the room's."""
        return [p for copy in self.copies_in(network) for p in copy.presses if p.person == person]

    def copies_of(self, person, network=None):
        return [c for c in self.copies if c.person == person and network in (None, c.network)]


@dataclass(eq=False)
class Record(Trail):
    """A question's history. `ending` is "answered", "canceled" or "replaced" at the end."""

    task: str = ""
    ending: str = ""
    answers: list[Answer] = field(default_factory=list)

    @property
    def open(self):
        return bool(self.task) and not self.ending and not self.answers

    @property
    def decided(self):
        """Whether the bot may hold a decision."""
        return any(press.label in DECIDING for copy in self.copies for press in copy.presses)


@dataclass(eq=False)
class AskRecord(Trail):
    """The history of an ask to the built-in inbox."""

    first_posted: float | None = None
    replies: list[dict] = field(default_factory=list)  # each Ask that the agent was given
    withdrawn: bool = False
    rejected_by_then: float | None = None  # when a Reject was first seen to be acknowledged
    onlookers: set[str] = field(default_factory=set)  # those whose presses the bot acknowledged
    lower_quorum_refused: bool | None = None  # None unless the agent tried that
    removed_by_then: float | None = None
    unmuted_from: float | None = None  # when the muted person first asked to end the mute

    @property
    def latest(self):
        """An end, once there is one: an older reply can overtake it."""
        return next((r for r in self.replies if r["state"] != "waiting"), self.replies[-1])

    @property
    def ending(self):
        return next((r["state"] for r in self.replies if r["state"] != "waiting"), "")

    @property
    def closed(self):
        return seconds(self.latest["closed_at"])

    @property
    def opened(self):
        return seconds(self.replies[0]["created_at"])


def seconds(moment):
    return datetime.fromisoformat(moment).timestamp()


def stamped(event):
    """By the wall clock, to be read beside the bot's log."""
    return f"{datetime.now().astimezone().time().isoformat('milliseconds')} {event}"
