"""Decides which messages make a sound, so that a flood of cards rings once."""

from dataclasses import dataclass, field

from halo_bot.core.ids import QuestionId
from halo_bot.core.question import Question, State

# A card that follows another within this many seconds is silent, while one of them still waits.
FLOOD_GAP = 5.0
# A flood that goes on rings again after this many seconds.
MAX_SILENCE = 60.0


@dataclass
class Ringer:
    """The state of one chat. Times are monotonic, and only a card that arrived counts."""

    last_card_at: float = float("-inf")
    last_ring_at: float = float("-inf")
    waiting: set[QuestionId] = field(default_factory=set)  # the open cards of the current flood

    def should_ring(self, question: Question, now: float) -> bool:
        if question.content.risks or question.quorum > 1 or not self.waiting:
            return True
        return now - self.last_card_at > FLOOD_GAP or now - self.last_ring_at > MAX_SILENCE

    def record(self, question: Question, now: float, *, rang: bool) -> None:
        if rang:
            self.last_ring_at = now
        if now - self.last_card_at > FLOOD_GAP:
            self.waiting.clear()
        self.last_card_at = now
        self.waiting.add(question.id)

    def has_expired(self, now: float) -> bool:
        """Returns whether the chat has been quiet for so long that a new `Ringer` would do."""
        return now - self.last_card_at > MAX_SILENCE

    def on_change(self, question: Question) -> None:
        """Forgets an answered card, since its person may have put the phone away."""
        if question.state is not State.OPEN:
            self.waiting.discard(question.id)
