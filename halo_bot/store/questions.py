"""The rows of questions. Only `services/questions.py` adds one or changes its progress."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Row, bindparam, insert, select, update

from halo_bot.core.ids import INBOX, Person, QuestionId, SourceId, TaskId
from halo_bot.core.question import AnswerState, ApprovalSlot, Content, Question, State
from halo_bot.store import ledger, prepared
from halo_bot.store.codec import Codec
from halo_bot.store.database import Tx
from halo_bot.store.tables import questions
from halo_bot.store.tables import recipients as recipient_rows

_CONTENT = Codec(Content)
_PROGRESS = Codec(AnswerState)
_LIVE = questions.c.closed_at.is_(None)
_BY_ID = select(questions).where(questions.c.id == bindparam("id"))
_BY_SUBJECT = select(questions).where(
    questions.c.origin == bindparam("origin"), questions.c.subject == bindparam("subject"), _LIVE
)
_INSERT = insert(questions).returning(questions.c.id)
_UPDATE = update(questions).where(
    questions.c.id == bindparam("the_id"), questions.c.state == bindparam("was")
)


def _question(row: Row[Any]) -> Question:
    return Question(
        id=row.id,
        origin=row.origin,
        subject=row.subject,
        version=row.version,
        detail=row.detail,
        content=_CONTENT.load(row.content),
        opened_at=row.opened_at,
        quorum=row.quorum,
        progress=_PROGRESS.load(row.progress),
        closed_at=row.closed_at,
        agent=row.agent,
        session=row.session,
        act_id=row.act_id,
        outcome_id=row.outcome_id,
    )


def get(tx: Tx, question_id: QuestionId) -> Question:
    return _question(prepared.one(tx, _BY_ID, {"id": question_id}))


def live(tx: Tx, origin: SourceId, subject: TaskId) -> Question | None:
    """Returns the task's question that is not closed. There is at most one."""
    row = prepared.first(tx, _BY_SUBJECT, {"origin": origin, "subject": subject})
    return _question(row) if row else None


def live_for(tx: Tx, person: Person | None) -> list[Question]:
    """Returns a person's questions that are not closed, oldest first. None means everyone's."""
    theirs = () if person is None else (_addressed_to(person),)
    rows = tx.sql.execute(select(questions).where(_LIVE, *theirs))
    return sorted(map(_question, rows), key=lambda question: question.id)


def decided(tx: Tx, origins: Collection[SourceId]) -> list[Question]:
    """Returns these sources' questions whose answer is chosen, and not yet posted."""
    waiting = questions.c.origin.in_(origins), questions.c.state == State.DECIDED.value
    return list(map(_question, tx.sql.execute(select(questions).where(_LIVE, *waiting))))


def unfollowed(tx: Tx, followed: set[tuple[Person, SourceId]]) -> list[Question]:
    """Returns the live questions of a source to which none of their recipients has a login."""
    query = select(questions.c.id, questions.c.origin, recipient_rows.c.person).outerjoin(
        recipient_rows
    )
    rows = tx.sql.execute(query.where(_LIVE, questions.c.origin != INBOX)).all()
    kept = {row.id for row in rows if (row.person, row.origin) in followed}
    return [get(tx, question_id) for question_id in sorted({row.id for row in rows} - kept)]


def _addressed_to(person: Person) -> Any:
    # A subquery, not a join, so that the few live questions drive the search and not the
    # person's whole history.
    theirs = recipient_rows.c.question_id == questions.c.id, recipient_rows.c.person == person
    return select(recipient_rows.c.person).where(*theirs).exists()


@dataclass(frozen=True)
class QuestionSummary:
    """The little that a full sync needs to know of a stored question."""

    id: QuestionId
    version: str
    state: State
    reminders: int
    dismissed: bool  # the person is no longer asked


def summaries(tx: Tx, person: Person, origin: SourceId) -> dict[TaskId, QuestionSummary]:
    columns = questions.c.subject, questions.c.id, questions.c.version, questions.c.state
    query = (
        select(
            *columns,
            questions.c.progress,
            recipient_rows.c.reminders,
            recipient_rows.c.stands_in_for,
        )
        .join(recipient_rows)
        .where(questions.c.origin == origin, _LIVE, recipient_rows.c.person == person)
    )
    rows = tx.sql.execute(query).all()
    return {
        subject: QuestionSummary(
            question_id,
            version,
            State(state),
            reminders,
            bool(stands_in_for) and person in _PROGRESS.load(progress).dismissed,
        )
        for subject, question_id, version, state, progress, reminders, stands_in_for in rows
    }


def add(
    tx: Tx,
    origin: SourceId,
    subject: TaskId,
    version: str,
    detail: str,
    content: Content,
    quorum: int = 1,
    *,
    agent: str,
    session: str = "",
    places: tuple[ApprovalSlot, ...] = (),
) -> Question:
    """Inserts a question. `agent` and `session` name its asker in the ledger."""
    progress = AnswerState(places=places)
    names = {"agent": agent, "session": session, "act_id": ledger.new_id()}
    row = {
        "origin": origin,
        "subject": subject,
        "version": version,
        "detail": detail,
        "content": _CONTENT.dump(content),
        "quorum": quorum,
        "opened_at": tx.now,
        "state": State.OPEN,
        "progress": _PROGRESS.dump(progress),
        **names,
    }
    question_id = prepared.one(tx, _INSERT, row).id
    return Question(
        question_id,
        origin,
        subject,
        version,
        detail,
        content,
        tx.now,
        quorum,
        progress,
        None,
        **names,
    )


def complete(tx: Tx, question_id: QuestionId, content: Content, detail: str) -> None:
    """Saves a question's final content and detail. Only the transaction that added it may."""
    values = {"content": _CONTENT.dump(content), "detail": detail}
    tx.sql.execute(update(questions).where(questions.c.id == question_id).values(values))


def update_progress(tx: Tx, question: Question, progress: AnswerState) -> Question | None:
    """Saves new progress and returns the updated question, or None if its state has changed."""
    closed_at = tx.now if progress.state is State.CLOSED else None
    outcome_id = ledger.new_id() if closed_at else ""
    values = {
        "state": progress.state,
        "progress": _PROGRESS.dump(progress),
        "closed_at": closed_at,
        "outcome_id": outcome_id,
        "outcome": progress.ending and progress.ending.outcome,
    }
    where = {"the_id": question.id, "was": question.state}
    if not prepared.write(tx, _UPDATE, where | values):
        return None
    return replace(question, progress=progress, closed_at=closed_at, outcome_id=outcome_id)


def update_closed(tx: Tx, question: Question, progress: AnswerState) -> Question:
    """Saves a closed question's progress, and leaves when and how it closed as they are."""
    values = {"the_id": question.id, "was": State.CLOSED, "progress": _PROGRESS.dump(progress)}
    prepared.write(tx, _UPDATE, values)
    return replace(question, progress=progress)
