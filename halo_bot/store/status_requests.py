"""Commands such as `status` that wait for the leader, which alone knows what to reply."""

from dataclasses import dataclass

from sqlalchemy import delete, insert, select

from halo_bot.core.ids import ChatId
from halo_bot.store.database import Tx
from halo_bot.store.signals import StatusRequested
from halo_bot.store.tables import status_requests

_WAITING = select(status_requests).order_by(status_requests.c.id)


@dataclass(frozen=True)
class StatusRequest:
    id: int
    chat_id: ChatId
    command: str


def add(tx: Tx, chat_id: ChatId, command: str) -> None:
    tx.emit(StatusRequested())
    tx.sql.execute(insert(status_requests).values(chat_id=chat_id, command=command))


def waiting(tx: Tx) -> list[StatusRequest]:
    return [StatusRequest(row.id, row.chat_id, row.command) for row in tx.sql.execute(_WAITING)]


def remove(tx: Tx, request: StatusRequest) -> None:
    tx.sql.execute(delete(status_requests).where(status_requests.c.id == request.id))
