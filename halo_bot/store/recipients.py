"""The people whom a question is put to."""

from dataclasses import dataclass

from sqlalchemy import bindparam, delete, insert, select, update

from halo_bot.core.ids import Person, QuestionId
from halo_bot.store import prepared
from halo_bot.store.database import Tx
from halo_bot.store.tables import questions, recipients

_RECIPIENTS = select(recipients).where(recipients.c.question_id == bindparam("id"))
_ADD_RECIPIENT = insert(recipients)


@dataclass(frozen=True)
class Recipient:
    person: Person
    known_as: str = ""  # their name at the source
    stands_in_for: str = ""  # whom the source asked before it escalated to this person
    reminders: int = 0


def of(tx: Tx, question_id: QuestionId) -> dict[Person, Recipient]:
    return {
        row.person: Recipient(row.person, row.known_as, row.stands_in_for, row.reminders)
        for row in prepared.rows(tx, _RECIPIENTS, {"id": question_id})
    }


def of_live(tx: Tx) -> dict[QuestionId, list[Person]]:
    """Returns the people of every question that is not closed."""
    live = select(questions.c.id).where(questions.c.closed_at.is_(None))
    query = select(recipients.c.question_id, recipients.c.person)
    found: dict[QuestionId, list[Person]] = {}
    for question_id, person in tx.sql.execute(query.where(recipients.c.question_id.in_(live))):
        found.setdefault(question_id, []).append(person)
    return found


def remove(tx: Tx, question_id: QuestionId, person: Person) -> None:
    theirs = recipients.c.question_id == question_id, recipients.c.person == person
    tx.sql.execute(delete(recipients).where(*theirs))


def add(tx: Tx, question_id: QuestionId, recipient: Recipient) -> None:
    row = {"question_id": question_id, "since": tx.now, **vars(recipient)}
    prepared.write(tx, _ADD_RECIPIENT, row)


def set_reminders(tx: Tx, question_id: QuestionId, person: Person, count: int) -> None:
    theirs = recipients.c.question_id == question_id, recipients.c.person == person
    tx.sql.execute(update(recipients).where(*theirs).values(reminders=count))
