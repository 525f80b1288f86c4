"""When the deadline worker must next check each ask, so that it need not read all that wait.

An ask's `check_at` is never later than its next deadline, end of lease, reminder or backup. It may
be earlier, so neither renewing a lease nor closing an ask has to change it. Whatever can bring a
timer forward sets it to `AT_ONCE`, and the worker works out the real time.
"""

import math
from collections.abc import Mapping

from sqlalchemy import bindparam, func, select, update

from halo_bot.core.ids import INBOX, Person, QuestionId
from halo_bot.store.asks import AT_ONCE, AskRow
from halo_bot.store.database import Tx
from halo_bot.store.tables import asks, questions, recipients

_EARLIEST = select(func.min(asks.c.check_at)).where(asks.c.check_at.is_not(None))
_CLOSED_AT = select(questions.c.closed_at).where(questions.c.id == asks.c.question_id)
_UNTIL = (
    select(asks, _CLOSED_AT.scalar_subquery())
    .where(asks.c.check_at <= bindparam("until"))
    .order_by(asks.c.check_at)
    .limit(bindparam("limit"))
)
_SET = update(asks).where(asks.c.question_id == bindparam("question"))


def earliest(tx: Tx) -> float:
    """Returns when the next check is due, which is infinity if no ask needs one."""
    at: float | None = tx.sql.scalar(_EARLIEST)
    return math.inf if at is None else at


def until(tx: Tx, time: float, limit: int) -> dict[AskRow, bool]:
    """Returns the first `limit` asks to check by then, each with whether it still waits."""
    rows = tx.sql.execute(_UNTIL, {"until": time, "limit": limit})
    return {AskRow(*row): closed_at is None for *row, closed_at in rows}


def schedule(tx: Tx, times: Mapping[QuestionId, float]) -> None:
    """Saves when each of these asks is next checked. Infinity means never."""
    rows = [{"question": q, "check_at": None if math.isinf(at) else at} for q, at in times.items()]
    if rows:
        tx.sql.execute(_SET, rows)


def check_again(tx: Tx, person: Person) -> None:
    """Has the waiting asks that were put to this person checked at once."""
    is_asked = select(recipients.c.person).where(
        recipients.c.question_id == questions.c.id, recipients.c.person == person
    )
    theirs = select(questions.c.id).where(
        questions.c.origin == INBOX, questions.c.closed_at.is_(None), is_asked.exists()
    )
    tx.sql.execute(update(asks).where(asks.c.question_id.in_(theirs)).values(check_at=AT_ONCE))


def restart_future_leases(tx: Tx) -> None:
    """Restarts the leases that were timed by a clock which has since been set back."""
    ahead = (asks.c.read_at > tx.now) | (asks.c.check_at > tx.now + asks.c.lease)
    leased = asks.c.check_at.is_not(None), asks.c.lease.is_not(None)
    tx.sql.execute(update(asks).where(*leased, ahead).values(read_at=tx.now, check_at=AT_ONCE))
