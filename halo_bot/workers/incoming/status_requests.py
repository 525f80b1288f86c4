"""Replies, in the leader, to the status commands that any process has stored."""

import logging
from collections.abc import Awaitable, Callable
from typing import NoReturn

from halo_bot.core.chat import Chat
from halo_bot.core.health import STATUS_REPLIES
from halo_bot.core.ids import Person
from halo_bot.runtime.context import WorkerContext
from halo_bot.runtime.keyed_worker import KeyedWorker
from halo_bot.runtime.supervisor import describe_error
from halo_bot.store import chats, status_requests
from halo_bot.store.database import DatabaseError
from halo_bot.store.signals import DatabaseChanged, StatusRequested
from halo_bot.store.status_requests import StatusRequest

log = logging.getLogger(__name__)
# Replies to the status command of this name.
StatusReply = Callable[[Chat, Person, str], Awaitable[None]]


async def reply_to_status_requests(context: WorkerContext, reply: StatusReply) -> NoReturn:
    """Replies to requests side by side, since each may wait for a slow source."""
    database = context.database

    async def answer(request: StatusRequest) -> None:
        if request not in await database.run(status_requests.waiting):
            return  # it was woken again while its reply was being made
        chat = await database.run(chats.get, request.chat_id)
        try:
            if chat.person:
                await reply(chat, chat.person, request.command)
        except DatabaseError:
            raise
        except Exception as error:
            log.warning("A reply was not made: %s", describe_error(error))
        await database.run(status_requests.remove, request)

    worker = KeyedWorker(answer, context.group, context.clock)
    with database.signals.event_for(StatusRequested(), DatabaseChanged()) as requested:
        while True:
            requested.clear()
            for request in await database.run(status_requests.waiting):
                worker.wake(request)
            context.health.report(STATUS_REPLIES)
            await requested.wait()
