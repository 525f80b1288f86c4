"""Describes an ask that is still waiting: whom it waits for, and whether that has changed."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from halo_bot.core import quorum
from halo_bot.core.digest import hash_of
from halo_bot.core.ids import Person, QuestionId
from halo_bot.core.question import AnswerState, Question
from halo_bot.inbox.convert import ask_of
from halo_bot.inbox.undelivered import find_undelivered
from halo_bot.schemas.asks import Ask, Awaited, Undelivered
from halo_bot.store import health, people, questions
from halo_bot.store.database import Tx


def current_ask(tx: Tx, question: Question) -> Ask:
    """Returns the question as an Ask."""
    if question.progress.ending:
        return ask_of(question)
    away = people.away(tx)
    return waiting_ask(
        question, find_undelivered(tx, question, health.blocked_chats(tx), away), away
    )


def waiting_ask(
    question: Question, undelivered: Sequence[Undelivered], away: Mapping[Person, float]
) -> Ask:
    ask = ask_of(question, undelivered)
    ask.quorum = question.quorum
    ask.waiting_for = _awaited(question.progress, away)
    watched = ask.model_dump_json(include={"decisions", "waiting_for", "undelivered"})
    ask.revision = hash_of(watched)[:16]
    return ask


def revision_of(tx: Tx, question_id: QuestionId) -> str | None:
    return current_ask(tx, questions.get(tx, question_id)).revision


def _awaited(progress: AnswerState, away: Mapping[Person, float]) -> list[Awaited]:
    """Returns each person whose approval would count, with the approvers before the backups."""
    names = {slot.of: slot.name for slot in progress.places}
    everyone = dict.fromkeys([*names, *(one for slot in progress.places for one in slot.open_to)])
    return [
        Awaited(
            person=person,
            name=names.get(person, person),
            backup_for=_covered_by(progress, person) or None,
            away_until=datetime.fromtimestamp(away[person], UTC) if person in away else None,
        )
        for person in everyone
        if quorum.awaits(progress, person)
    ]


def _covered_by(progress: AnswerState, backup: Person) -> list[str]:
    return [slot.of for slot in quorum.open_to(progress, backup) if slot.of != backup]
