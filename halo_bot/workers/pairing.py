"""The few workers that a command such as `halo connections --pair` runs while no bot does."""

from collections.abc import Mapping, Sequence
from functools import partial

from halo_bot.cards import replies
from halo_bot.core.channel import Channel, NetworkSpec, Role
from halo_bot.core.chat import Chat
from halo_bot.core.health import RELAY, SENDER, STATUS_REPLIES, Component, network_component
from halo_bot.core.ids import Network, Person
from halo_bot.runtime.clock import Clock
from halo_bot.store import outbox
from halo_bot.store.database import Database
from halo_bot.workers.delivery import jobs
from halo_bot.workers.delivery.sender import MessageSender
from halo_bot.workers.incoming.router import IncomingRouter
from halo_bot.workers.incoming.status_requests import reply_to_status_requests
from halo_bot.workers.runner import Worker, run_supervised, worker_context


async def run_pairing_workers(
    database: Database,
    clock: Clock,
    networks: Mapping[Network, NetworkSpec],
    channels: Sequence[Channel],
) -> None:
    """Receives pairing codes, and sends replies and edits, until cancelled.

    It sends no question and no news, since no source is followed to keep them true.
    """

    async def reply_not_serving(chat: Chat, person: Person, command: str) -> None:
        await database.run(outbox.add, chat.id, replies.NOT_RELAYING)

    async with worker_context(database, clock) as context:
        context.health.report(RELAY, "Paused while a command pairs or tests a chat.")
        sender = MessageSender(context, networks, channels, partial(jobs.claim, unprompted=False))
        workers: dict[Component, Worker] = {
            SENDER: sender.run,
            STATUS_REPLIES: partial(reply_to_status_requests, context, reply_not_serving),
        }
        for channel in channels:
            router = IncomingRouter(context, channel, Role.COMMAND)
            workers[network_component(channel.title)] = partial(channel.listen, router)
        await run_supervised(context, workers, [sender.on_signal])
