"""The timers of reminders and backups, on the inbox's open questions."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import bindparam, case, select, update

from halo_bot.core.ids import INBOX, Person, QuestionId
from halo_bot.store import ask_checks
from halo_bot.store.database import Tx
from halo_bot.store.tables import people, questions, recipients

_LIVE = select(questions.c.id).where(questions.c.origin == INBOX, questions.c.closed_at.is_(None))
_TO_REMIND = people.c.remind_after.is_not(None) & (recipients.c.reminders == 0)
_TO_BACK_UP = people.c.backup != recipients.c.backup
_WAITS = (
    select(recipients.c.question_id, recipients.c.person)
    .join(people)
    .where(recipients.c.question_id.in_(bindparam("ids", expanding=True)))
    .order_by(recipients.c.question_id, recipients.c.person)
)
_REMINDERS = _WAITS.add_columns(recipients.c.since + people.c.remind_after).where(_TO_REMIND)
_BACKUP_DUE = case(
    (people.c.away_until > bindparam("now"), 0.0), else_=recipients.c.since + people.c.backup_after
)
_BACKUPS = _WAITS.add_columns(_BACKUP_DUE, people.c.backup).where(_TO_BACK_UP)


@dataclass(frozen=True)
class Timer:
    question_id: QuestionId
    person: Person
    due: float
    backup: Person | None = None  # to call in; with none, it is for a reminder


def running(tx: Tx, question_ids: Collection[QuestionId]) -> list[Timer]:
    """Returns the timers that have not fired, on these open asks.

    They follow people's present settings, so a change applies to open questions too. The backup of
    someone who is away is due at once.
    """
    ids = {"ids": list(question_ids)}
    rows = *tx.sql.execute(_REMINDERS, ids), *tx.sql.execute(_BACKUPS, ids | {"now": tx.now})
    return [Timer(*row) for row in rows]


def stop(tx: Tx, timer: Timer) -> None:
    """Records that the timer has fired."""
    theirs = recipients.c.question_id == timer.question_id, recipients.c.person == timer.person
    done = {"backup": timer.backup} if timer.backup else {"reminders": 1}
    tx.sql.execute(update(recipients).where(*theirs).values(done))


def restart_backups(tx: Tx, person: Person) -> None:
    """Lets this person's backup be called again on their open questions."""
    theirs = recipients.c.question_id.in_(_LIVE), recipients.c.person == person
    tx.sql.execute(update(recipients).where(*theirs).values(backup=""))
    ask_checks.check_again(tx, person)
