"""Signals that a transaction emits once it has committed, to wake this process's workers."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from halo_bot.core.ids import ChatId, Person, QuestionId, SourceId, TaskId
from halo_bot.core.question import Question


@dataclass(frozen=True)
class ChatDue:
    """A chat has a message to send or to edit."""

    chat: ChatId
    delay: float = 0.0  # seconds to wait first, so that an answer can leave before the edits


@dataclass(frozen=True)
class AnswerReady:
    """A person's answer waits to be posted to its source."""

    person: Person
    origin: SourceId
    subject: TaskId


@dataclass(frozen=True)
class QuestionChanged:
    """A question's cards have changed."""

    question: QuestionId
    to: Question | None = field(default=None, compare=False)  # as it is now, to save a read


@dataclass(frozen=True)
class BlockedChatsChanged:
    """A chat can no longer be reached, or can be again."""


@dataclass(frozen=True)
class TimerSet:
    """An ask's deadline, lease, reminder or backup may be due at this time."""

    due: float


@dataclass(frozen=True)
class CallbackDue:
    """A key has a callback to post."""

    key_id: int


@dataclass(frozen=True)
class StatusRequested:
    """A command waits for the leader's reply."""


@dataclass(frozen=True)
class DatabaseChanged:
    """Anything may have changed: another process wrote, or people or credentials changed."""


Signal = (
    ChatDue
    | AnswerReady
    | QuestionChanged
    | BlockedChatsChanged
    | TimerSet
    | CallbackDue
    | StatusRequested
    | DatabaseChanged
)


class SignalBus:
    def __init__(self) -> None:
        self._listeners: list[Callable[[Signal], None]] = []

    def emit(self, *signals: Signal) -> None:
        for signal in signals:
            for listener in self._listeners[:]:
                listener(signal)

    @contextmanager
    def subscribe(self, listener: Callable[[Signal], None]) -> Iterator[None]:
        """Calls the listener with every signal, until the block ends."""
        self._listeners.append(listener)
        try:
            yield
        finally:
            self._listeners.remove(listener)

    @contextmanager
    def event_for(self, *wanted: Signal) -> Iterator[asyncio.Event]:
        """Yields an event that is set whenever one of these signals is emitted."""
        received = asyncio.Event()
        with self.subscribe(lambda signal: received.set() if signal in wanted else None):
            yield received
