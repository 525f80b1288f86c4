"""Starts the workers of `halo serve`, in the process that leads."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from halo_bot.core.channel import Channel, NetworkSpec, Role
from halo_bot.core.health import (
    CALLBACKS,
    DATABASE,
    DEADLINES,
    DECISIONS,
    POLICY,
    RETENTION,
    SENDER,
    STATUS_REPLIES,
    Component,
    network_component,
)
from halo_bot.core.ids import Network, Person
from halo_bot.core.source import Source
from halo_bot.runtime.clock import Clock
from halo_bot.store.database import Database
from halo_bot.store.secrets import SecretStore
from halo_bot.workers.callbacks import CallbackSender, PostCallback
from halo_bot.workers.deadlines import enforce_deadlines
from halo_bot.workers.delivery.sender import MessageSender
from halo_bot.workers.incoming.commands import StatusCommands
from halo_bot.workers.incoming.router import IncomingRouter
from halo_bot.workers.incoming.status_requests import reply_to_status_requests
from halo_bot.workers.integrity import check_integrity_periodically
from halo_bot.workers.policy import follow_policy
from halo_bot.workers.retention import prune_periodically
from halo_bot.workers.runner import Worker, run_supervised, worker_context
from halo_bot.workers.source_sync.decisions import signal_stored_decisions
from halo_bot.workers.source_sync.poller import SourcePoller
from halo_bot.workers.source_sync.reconcile import close_unfollowed
from halo_bot.workers.source_sync.tracker import TaskLocks

if TYPE_CHECKING:
    from halo_bot.runtime.policy_file import PolicyFile


async def run_workers(
    database: Database,
    clock: Clock,
    networks: Mapping[Network, NetworkSpec],
    channels: Sequence[Channel],
    sources: Mapping[Person, Source],
    secret_store: SecretStore,
    post_callback: PostCallback,
    policy: "PolicyFile",
    role: Role,
) -> None:
    """Runs every worker of the bot, until cancelled."""
    followed = {(person, source.origin) for person, source in sources.items()}
    await database.run(close_unfollowed, followed)

    async with worker_context(database, clock) as context:
        task_locks = TaskLocks()
        pollers = {
            person: SourcePoller(context, person, source, task_locks)
            for person, source in sources.items()
        }
        sender = MessageSender(context, networks, channels)
        callbacks = CallbackSender(context, secret_store, post_callback)
        status = StatusCommands(context, pollers)
        workers: dict[Component, Worker] = {
            SENDER: sender.run,
            CALLBACKS: callbacks.run,
            RETENTION: partial(prune_periodically, context),
            DATABASE: partial(check_integrity_periodically, context),
            DEADLINES: partial(enforce_deadlines, context),
            POLICY: partial(follow_policy, context, policy),
            STATUS_REPLIES: partial(reply_to_status_requests, context, status.reply),
        }
        if origins := {source.origin for source in sources.values()}:
            workers[DECISIONS] = partial(signal_stored_decisions, context, origins)
        for channel in channels:
            router = IncomingRouter(context, channel, role)
            workers[network_component(channel.title)] = partial(channel.listen, router)
        for person, poller in pollers.items():
            for component, worker in poller.workers().items():
                workers[component] = worker
                context.health.set_owner(component, person)

        listeners = [
            sender.on_signal,
            callbacks.on_signal,
            *(poller.on_signal for poller in pollers.values()),
        ]
        await run_supervised(context, workers, listeners)
