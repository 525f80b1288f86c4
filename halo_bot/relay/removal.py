"""One transaction that takes a person out of everything that they could answer or allow."""

from dataclasses import dataclass

from halo_bot.core import life, places
from halo_bot.core.chat import Chat
from halo_bot.core.ids import Person
from halo_bot.core.question import Ending, Outcome, Progress, Question
from halo_bot.relay import pairing
from halo_bot.store import chats, invitations, keys, people, questions, recipients
from halo_bot.store.database import Tx


@dataclass(frozen=True)
class Aftermath:
    chats: list[Chat]
    closed_questions: int
    short_keys: list[str]  # bound keys that now have too few approvers
    without_backup: list[Person]


def remove(tx: Tx, person: Person) -> Aftermath:
    their_chats = chats.of_person(tx, person)
    for chat in their_chats:
        pairing.unpair(tx, chat)
    invitations.withdraw(tx, person)
    closed = 0
    for question in questions.live_for(tx, person):
        recipients.remove(tx, question.id, person)
        progress = life.strike(question.progress, person)
        if reason := _why_it_ends(tx, question, progress):
            progress = life.close(progress, Ending(Outcome.CANCELED, reason=reason))
            closed += 1
        questions.advance(tx, question, progress)
    return Aftermath(
        their_chats, closed, keys.strike_approver(tx, person), people.remove(tx, person)
    )


def _why_it_ends(tx: Tx, question: Question, progress: Progress) -> str:
    left = recipients.of(tx, question.id)
    if not question.progress.places:
        elsewhere = (
            question.content.elsewhere and f" It may still wait {question.content.elsewhere}."
        )
        return "" if left else f"The person it waited on was removed.{elsewhere}"
    most = places.most_approvals(
        progress, [person for person in left if chats.of_person(tx, person)]
    )
    if most >= question.quorum:
        return ""
    if not most:
        return "A person was removed, and nobody is left who can answer it."
    return f"A person was removed, so it can get only {most} of its {question.quorum} approvals."
