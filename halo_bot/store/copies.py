"""The rows of copies. A copy is a question's card in one chat, sent or still to be sent.

A copy is `due` while its message may differ from its card. Each change of the card raises
`revision`, and a delivery clears `due` only if it showed the latest revision.
"""

import json
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from sqlalchemy import Row, and_, bindparam, case, delete, func, insert, or_, select, update

from halo_bot.core.card import SendReason
from halo_bot.core.channel import Press, RoomPress
from halo_bot.core.ids import CardToken, ChatId, MessageRef, Person, QuestionId
from halo_bot.core.press import Draft
from halo_bot.store import prepared
from halo_bot.store.codec import Codec
from halo_bot.store.database import Tx
from halo_bot.store.outbox import Priority
from halo_bot.store.signals import ChatDue
from halo_bot.store.tables import copies, questions, recipients

# A network can deliver a whole batch of presses again, and its batches hold up to 100.
MAX_PRESS_IDS = 100


class DeliveryState(StrEnum):
    QUEUED = "queued"
    SENDING = "sending"
    SHOWN = "shown"
    UNCONFIRMED = "unconfirmed"  # it may be in the chat; a press on it would tell
    GONE = "gone"  # no longer kept up to date


@dataclass(frozen=True)
class Copy:
    token: CardToken
    question_id: QuestionId
    chat_id: ChatId
    person: Person | None  # None in a room
    occasion: SendReason
    stands_in_for: str
    phase: DeliveryState
    pages_sent: int
    message: MessageRef | None
    draft: Draft
    presses: tuple[str, ...]
    due: Priority | None
    revision: int

    def may_be(self, message: MessageRef) -> bool:
        """Returns whether this copy was sent as `message`, or may have been."""
        return self.phase is not DeliveryState.QUEUED and self.message in (None, message)


_DRAFT = Codec(Draft)
_NO_DRAFT = _DRAFT.dump(Draft())
_COPIES = select(copies, recipients.c.stands_in_for).outerjoin(
    recipients,
    and_(recipients.c.question_id == copies.c.question_id, recipients.c.person == copies.c.person),
)
_BY_TOKEN = _COPIES.where(copies.c.token == bindparam("token"))
_FIRST_DUE = (
    _COPIES.where(
        copies.c.chat_id == bindparam("chat_id"),
        copies.c.due.is_not(None),
        case(
            (copies.c.phase == DeliveryState.SHOWN, bindparam("edits")),
            (copies.c.occasion == SendReason.REQUESTED, bindparam("requested")),
            else_=bindparam("others"),
        )
        == 1,
    )
    .order_by(copies.c.due, copies.c.question_id)
    .limit(1)
)
_FIRST_DUE_EXCEPT = _FIRST_DUE.where(copies.c.question_id.not_in(bindparam("skip", expanding=True)))
_OF_QUESTION = _COPIES.where(copies.c.question_id == bindparam("id"))
_INSERT = insert(copies)
_UPDATE = update(copies).where(copies.c.token == bindparam("the_token"))
_CLEAR_DUE = _UPDATE.values(
    due=case((copies.c.revision == bindparam("shown"), None), else_=copies.c.due)
)
_MAINTAINED = or_(
    *(
        copies.c.phase == phase
        for phase in (DeliveryState.QUEUED, DeliveryState.SENDING, DeliveryState.SHOWN)
    )
)
_LIVE = select(questions.c.id).where(questions.c.closed_at.is_(None))
_STALE = {
    "revision": copies.c.revision + 1,
    "due": func.coalesce(copies.c.due, int(Priority.QUESTION)),
}
_MARK_STALE = (
    update(copies)
    .where(copies.c.question_id == bindparam("question"), _MAINTAINED)
    .values(_STALE)
    .returning(copies.c.chat_id)
)


def _copy(row: Row[Any]) -> Copy:
    return Copy(
        token=row.token,
        question_id=row.question_id,
        chat_id=row.chat_id,
        person=row.person,
        occasion=SendReason(row.occasion),
        stands_in_for=row.stands_in_for or "",  # a removed person is no longer a recipient
        phase=DeliveryState(row.phase),
        pages_sent=row.pages_sent,
        message=row.message,
        draft=_DRAFT.load(row.draft),
        presses=tuple(json.loads(row.presses)),
        due=None if row.due is None else Priority(row.due),
        revision=row.revision,
    )


def by_token(tx: Tx, token: CardToken) -> Copy | None:
    row = prepared.first(tx, _BY_TOKEN, {"token": token})
    return _copy(row) if row else None


def first_due(
    tx: Tx, chat_id: ChatId, skip: Sequence[int], *, edits: bool, requested: bool, others: bool
) -> Copy | None:
    """Returns the chat's most urgent copy among the kinds that are allowed now.

    The kinds are edits, sends that the person asked for with `/waiting`, and all other sends.
    The copies of the questions in `skip` are left out.
    """
    kinds = {"edits": int(edits), "requested": int(requested), "others": int(others)}
    if skip:
        row = tx.sql.execute(_FIRST_DUE_EXCEPT, {"chat_id": chat_id, "skip": skip, **kinds}).first()
    else:
        row = prepared.first(tx, _FIRST_DUE, {"chat_id": chat_id, **kinds})
    return _copy(row) if row else None


def of_question(tx: Tx, question_id: QuestionId) -> list[Copy]:
    return [_copy(row) for row in prepared.rows(tx, _OF_QUESTION, {"id": question_id})]


def waiting_chats(tx: Tx) -> set[ChatId]:
    return set(tx.sql.scalars(select(copies.c.chat_id).where(copies.c.due.is_not(None)).distinct()))


def queue(
    tx: Tx,
    question_id: QuestionId,
    chat_id: ChatId,
    person: Person | None,
    occasion: SendReason = SendReason.FIRST,
    pages_sent: int = 0,
    draft: Draft | None = None,
    due: Priority = Priority.QUESTION,
) -> None:
    row = {
        "token": secrets.token_urlsafe(16),
        "question_id": question_id,
        "chat_id": chat_id,
        "person": person,
        "occasion": occasion,
        "phase": DeliveryState.QUEUED,
        "pages_sent": pages_sent,
        "draft": _DRAFT.dump(draft) if draft else _NO_DRAFT,
        "presses": "[]",
        "due": int(due),
        "revision": 0,
    }
    prepared.write(tx, _INSERT, row)
    tx.emit(ChatDue(chat_id))


def queue_in_place_of(tx: Tx, copy: Copy) -> None:
    """Queues a copy with a new token, which goes on from the same page and step as this one."""
    due = Priority.FEEDBACK if copy.draft.from_room else Priority.QUESTION
    queue(
        tx,
        copy.question_id,
        copy.chat_id,
        copy.person,
        copy.occasion,
        copy.pages_sent,
        copy.draft,
        due,
    )


def _in_chat(tx: Tx, question_id: QuestionId, chat_id: ChatId) -> list[Copy]:
    query = _COPIES.where(
        copies.c.question_id == question_id, copies.c.chat_id == chat_id, _MAINTAINED
    )
    return [_copy(row) for row in tx.sql.execute(query)]


def ensure(tx: Tx, question_id: QuestionId, chat_id: ChatId, person: Person | None) -> None:
    """Queues a copy unless the chat has one."""
    if not any(copy.person == person for copy in _in_chat(tx, question_id, chat_id)):
        queue(tx, question_id, chat_id, person)


def queue_again(
    tx: Tx, question_id: QuestionId, chat_id: ChatId, person: Person, occasion: SendReason
) -> None:
    """Queues one more copy, unless the chat already has one that is not sent yet."""
    unsent = [
        copy for copy in _in_chat(tx, question_id, chat_id) if copy.phase is DeliveryState.QUEUED
    ]
    if not unsent:
        queue(tx, question_id, chat_id, person, occasion)
    elif occasion is SendReason.REQUESTED:
        _update(tx, unsent[0], occasion=occasion)
        tx.emit(ChatDue(chat_id))


def queue_at_step(
    tx: Tx, question_id: QuestionId, chat_id: ChatId, person: Person, draft: Draft
) -> None:
    """Queues a copy that shows `draft`, ahead of other cards and even during a mute.

    It is always a new message, so that it is the last in the chat when the person looks. They may
    look before it arrives, so the chat's other questions leave their confirming step.
    """
    _cancel_confirmations(tx, chat_id, except_for=question_id)
    for copy in _in_chat(tx, question_id, chat_id):
        if copy.phase is not DeliveryState.SHOWN and copy.draft == draft:
            return  # one is on its way
    queue(
        tx, question_id, chat_id, person, SendReason.REQUESTED, draft=draft, due=Priority.FEEDBACK
    )


def _cancel_confirmations(tx: Tx, chat_id: ChatId, except_for: QuestionId) -> None:
    begun = _COPIES.where(
        copies.c.chat_id == chat_id,
        copies.c.draft != _NO_DRAFT,
        copies.c.question_id.in_(_LIVE),
        copies.c.question_id != except_for,
    )
    tokens = [copy.token for copy in map(_copy, tx.sql.execute(begun)) if copy.draft.confirming]
    confirming = update(copies).where(copies.c.token.in_(tokens))
    tx.sql.execute(confirming.where(_MAINTAINED).values(_STALE))
    tx.sql.execute(confirming.values(draft=_NO_DRAFT))
    tx.emit(ChatDue(chat_id))


def mark_stale(tx: Tx, question_id: QuestionId, delay: float = 0.0) -> None:
    """Queues an edit of every copy of the question, to start after `delay` seconds."""
    for row in prepared.rows(tx, _MARK_STALE, {"question": question_id}):
        tx.emit(ChatDue(row.chat_id, delay))


def mark_chat_stale(tx: Tx, chat_id: ChatId) -> None:
    """Queues an edit of every copy of a live question in this chat."""
    stale = update(copies).where(
        copies.c.chat_id == chat_id, copies.c.question_id.in_(_LIVE), _MAINTAINED
    )
    tx.sql.execute(stale.values(_STALE))
    tx.emit(ChatDue(chat_id))


def clear_drafts(tx: Tx, question_id: QuestionId, person: Person | None = None) -> None:
    """Clears the drafts on one person's copies of the question, or with None on everyone's."""
    theirs = update(copies).where(copies.c.question_id == question_id)
    if person is not None:
        theirs = theirs.where(copies.c.person == person)
    tx.sql.execute(theirs.values(draft=_NO_DRAFT))


def _update(tx: Tx, copy: Copy, **values: object) -> None:
    prepared.write(tx, _UPDATE, {"the_token": copy.token, **values})


def save_press(
    tx: Tx, copy: Copy, press: Press | RoomPress, draft: Draft, delay: float = 0.0
) -> None:
    """Saves the press and the draft, and queues an edit at top priority.

    The press's message id is saved too, since the send may never have been confirmed.
    """
    _update(
        tx,
        copy,
        phase=DeliveryState.SHOWN,
        message=press.message,
        draft=_DRAFT.dump(draft),
        presses=_with_press(copy, press.id),
        due=int(Priority.FEEDBACK),
        revision=copy.revision + 1,
    )
    tx.emit(ChatDue(copy.chat_id, delay))


def save_room_press(tx: Tx, copy: Copy, press: RoomPress) -> None:
    """Saves a press on a room's card. It queues no edit, since a room's rate limit is low.

    If the send was never confirmed, the press shows that it arrived, and the card may be stale.
    """
    if copy.phase is DeliveryState.SHOWN:
        _update(tx, copy, presses=_with_press(copy, press.id))
    else:
        save_press(tx, copy, press, Draft())


def _with_press(copy: Copy, press_id: str) -> str:
    return json.dumps([*copy.presses, press_id][-MAX_PRESS_IDS:])


def mark_sending(tx: Tx, copy: Copy) -> None:
    _update(tx, copy, phase=DeliveryState.SENDING)


def requeue(tx: Tx, copy: Copy, pages_sent: int) -> None:
    """Queues the copy's next page. Its buttons have certainly not left, so it keeps its token."""
    _update(tx, copy, phase=DeliveryState.QUEUED, pages_sent=pages_sent)


def set_priority(tx: Tx, copy: Copy, due: Priority) -> None:
    _update(tx, copy, due=int(due))


def mark_shown(tx: Tx, copy: Copy, message: MessageRef) -> None:
    values = {"phase": DeliveryState.SHOWN, "message": message}
    prepared.write(tx, _CLEAR_DUE, {"the_token": copy.token, "shown": copy.revision, **values})


def retire(tx: Tx, copy: Copy, phase: DeliveryState) -> None:
    """Stops keeping the copy up to date."""
    _update(tx, copy, phase=phase, due=None)


def retire_chat(tx: Tx, chat_id: ChatId) -> None:
    """Stops keeping any copy in the chat up to date."""
    there = update(copies).where(copies.c.chat_id == chat_id, _MAINTAINED)
    tx.sql.execute(there.values(phase=DeliveryState.GONE, due=None))


def remove(tx: Tx, copy: Copy) -> None:
    tx.sql.execute(delete(copies).where(copies.c.token == copy.token))
