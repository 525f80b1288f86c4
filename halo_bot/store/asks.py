"""The rows of asks, which add a key, a deadline and a lease to the inbox's questions.

An ask's id is the `subject` of its question.
"""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import bindparam, func, insert, select, update

from halo_bot.core.grants import GrantScope
from halo_bot.core.ids import INBOX, QuestionId
from halo_bot.store import prepared
from halo_bot.store.codec import Codec
from halo_bot.store.database import Tx
from halo_bot.store.signals import TimerSet
from halo_bot.store.tables import asks, keys
from halo_bot.store.tables import questions as question_rows

AT_ONCE = 0.0


@dataclass(frozen=True)
class AskRow:
    id: str
    question_id: QuestionId
    key_id: int
    idempotency: str | None  # a hash of the client's key
    digest: str  # of the request, if it can be repeated
    session_id: str | None
    expires_at: float | None
    lease: float | None
    read_at: float
    scope: str | None = None  # see `dump_scope`
    check_at: float | None = AT_ONCE  # see `ask_checks.py`


_SCOPE = Codec(GrantScope)
_INSERT = insert(asks)
_BY_ID = select(asks).where(asks.c.id == bindparam("id"))
_MARK_READ = update(asks).where(asks.c.id.in_(bindparam("ids", expanding=True)))
_BY_IDEMPOTENCY = select(asks).where(
    asks.c.key_id == bindparam("key_id"), asks.c.idempotency == bindparam("idempotency")
)
# The live questions drive these searches, not the ever-growing asks.
_LIVE_IDS = select(question_rows.c.subject).where(
    question_rows.c.origin == INBOX, question_rows.c.closed_at.is_(None)
)
_OF_QUESTION = asks.c.question_id == question_rows.c.id
# The index has the key's name, which other keys can share. A subquery checks the id, since a join
# would let the database start from all the asks that the key ever made.
_LIVE_OF_KEY = select(question_rows.c.id).where(
    question_rows.c.agent
    == select(keys.c.name).where(keys.c.id == bindparam("key_id")).scalar_subquery(),
    question_rows.c.closed_at.is_(None),
    select(asks.c.key_id).where(_OF_QUESTION).correlate(question_rows).scalar_subquery()
    == bindparam("key_id"),
)
_COUNT_LIVE = _LIVE_OF_KEY.with_only_columns(func.count(question_rows.c.id))
_SCOPES = select(asks.c.question_id, asks.c.scope).where(
    asks.c.question_id.in_(bindparam("ids", expanding=True)),
    asks.c.scope.is_not(None),
    asks.c.expires_at.is_(None) | (asks.c.expires_at > bindparam("now")),
)
_STILL_LIVE = select(question_rows.c.id).where(
    question_rows.c.id.in_(bindparam("ids", expanding=True)),
    func.coalesce(question_rows.c.closed_at, 0) == 0,  # so that the ids drive the search
)


def add(tx: Tx, row: AskRow) -> None:
    prepared.write(tx, _INSERT, vars(row))
    if row.expires_at is not None or row.lease is not None:
        tx.emit(TimerSet(min(filter(None, (row.expires_at, row.lease and tx.now + row.lease)))))


def find(tx: Tx, ask_id: str) -> AskRow | None:
    row = prepared.first(tx, _BY_ID, {"id": ask_id})
    return AskRow(*row) if row else None


def find_repeat(tx: Tx, key_id: int, idempotency: str) -> AskRow | None:
    """Returns the ask that this key already made with this idempotency hash."""
    row = prepared.first(tx, _BY_IDEMPOTENCY, {"key_id": key_id, "idempotency": idempotency})
    return AskRow(*row) if row else None


def count_waiting(tx: Tx, key_id: int) -> int:
    return int(prepared.one(tx, _COUNT_LIVE, {"key_id": key_id})[0])


def still_waiting(tx: Tx, question_ids: Collection[QuestionId]) -> set[QuestionId]:
    """Returns those of these questions that are not closed."""
    return set(tx.sql.scalars(_STILL_LIVE, {"ids": list(question_ids)}))


def newest(tx: Tx) -> int:
    """Returns the highest id of any ask's question, or 0."""
    return tx.sql.scalar(select(func.max(asks.c.question_id))) or 0


def read_after(tx: Tx, time: float) -> list[QuestionId]:
    """Returns the waiting asks that have a deadline, and were opened or read after this time."""
    query = select(asks.c.question_id).where(
        asks.c.id.in_(_LIVE_IDS), asks.c.expires_at.is_not(None), asks.c.read_at > time
    )
    return list(tx.sql.scalars(query))


def mark_read(tx: Tx, ask_ids: Collection[str]) -> None:
    """Renews the leases of these asks."""
    tx.sql.execute(_MARK_READ, {"ids": list(ask_ids), "read_at": tx.now})


def open_question_ids(tx: Tx, key_id: int) -> list[QuestionId]:
    return sorted(tx.sql.scalars(_LIVE_OF_KEY, {"key_id": key_id}))


def dump_scope(scope: GrantScope | None) -> str | None:
    """Returns the stored form of what a grant must hold to settle the ask while it waits."""
    return _SCOPE.dump(scope) if scope else None


def clear_scope(tx: Tx, question_id: QuestionId) -> None:
    """Keeps every grant from settling this ask."""
    tx.sql.execute(update(asks).where(asks.c.question_id == question_id).values(scope=None))


def waiting_scopes(tx: Tx, key_id: int) -> dict[QuestionId, GrantScope]:
    """Returns the scope of each of the key's waiting asks that a grant could settle.

    One that is past its deadline is left out, even if its timer has not yet closed it.
    """
    # Two statements, since Postgres would run a join of them by reading every ask.
    rows = tx.sql.execute(_SCOPES, {"ids": open_question_ids(tx, key_id), "now": tx.now})
    return {row.question_id: _SCOPE.load(row.scope) for row in rows}


def shift_times(tx: Tx, seconds: float, *, keep_from: float, seen: int) -> None:
    """Moves the deadlines and leases of waiting asks, after the clock was set back.

    It leaves those that were opened from `keep_from` until now, unless their question's id
    is at most `seen`, which `newest` returned before the clock changed.
    """
    is_new = question_rows.c.opened_at.between(keep_from, tx.now)
    older = _LIVE_IDS.where(~is_new | (question_rows.c.id <= seen))
    moved = {"expires_at": asks.c.expires_at + seconds, "read_at": tx.now, "check_at": AT_ONCE}
    tx.sql.execute(update(asks).where(asks.c.id.in_(older)).values(moved))
