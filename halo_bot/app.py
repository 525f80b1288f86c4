"""The one place where the parts are wired together."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from halo_bot import logs
from halo_bot.core.callbacks import CallbackFailure
from halo_bot.core.channel import Channel, NetworkSpec, Role
from halo_bot.core.errors import HaloError
from halo_bot.core.ids import ME, Network
from halo_bot.credentials import Connections, resolve
from halo_bot.environment import program
from halo_bot.http_options import set_process_options
from halo_bot.lagrange.login import Login
from halo_bot.ledger.changes import record_policy, record_starting_state
from halo_bot.runtime.clock import Clock
from halo_bot.runtime.leader import RETRY_INTERVAL, lead, lead_temporarily
from halo_bot.runtime.tasks import race
from halo_bot.services.callbacks import Attempt
from halo_bot.settings import NETWORKS, Settings
from halo_bot.store import people
from halo_bot.store.database import Backend, Database, DatabaseError, Tx
from halo_bot.store.migrate import HEAD, migrate, refuse_newer, version
from halo_bot.store.secrets import SecretStore
from halo_bot.store.signals import DatabaseChanged
from halo_bot.store.sqlite import Sqlite
from halo_bot.workers.callbacks import PostCallback
from halo_bot.workers.incoming.webhooks import WebhookDispatcher
from halo_bot.workers.pairing import run_pairing_workers
from halo_bot.workers.start import run_workers

if TYPE_CHECKING:
    from halo_bot.inbox.service import Inbox
    from halo_bot.lagrange.source import Lagrange
    from halo_bot.runtime.policy_file import PolicyFile

SCHEMA_CHECK_INTERVAL = 1.0


@dataclass(frozen=True)
class App:
    settings: Settings
    database: Database
    secret_store: SecretStore
    clock: Clock

    async def prepare(self, *, serving: bool = False) -> None:
        """Migrates the database and checks the secret. If either fails, nothing is changed."""

        def migrate_and_verify(tx: Tx) -> None:
            before = migrate(tx.sql, self.database.name)
            # A stray HALO_SECRET in some shell must not lock the running bot out.
            self.secret_store.verify(tx, pin=serving or before is None)
            record_starting_state(tx)
            if before != HEAD:
                tx.emit(DatabaseChanged())

        await self.database.run(migrate_and_verify)

    async def record_policy(self) -> None:
        """Puts the policy in force into the ledger, unless it is the last one there."""
        policy = self.policy
        await self.database.run(record_policy, str(policy.path), policy.sha256, policy.rules)

    async def connections(self) -> Connections:
        saved, me = await self.database.run(
            lambda tx: (self.secret_store.load(tx), people.find(tx, ME))
        )
        connections = resolve(self.settings, saved, with_me=me is not None)
        logs.register_secrets(*connections.secrets)
        return connections

    def channel(self, spec: NetworkSpec, credentials: Mapping[str, str]) -> aclosing[Channel]:
        logs.register_secrets(*credentials.values())
        url = self.settings.urls.get(spec.url_variable, spec.default_url)
        return aclosing(self.settings.networks[spec.network].open(credentials, url))

    @cached_property
    def policy(self) -> "PolicyFile":
        """The policy file, loaded on first use, so that a broken one stops no other command."""
        from halo_bot.runtime.policy_file import PolicyFile

        return PolicyFile(self.settings.policy_path, required=bool(self.settings.policy_file))

    def inbox(self) -> "Inbox":
        from halo_bot.inbox.config import InboxConfig
        from halo_bot.inbox.service import Inbox

        def connected_networks(tx: Tx) -> set[Network]:
            saved = self.secret_store.load(tx)
            return set(resolve(self.settings, saved, with_me=False).credentials)

        pair_command = f"{program()} connections --pair"
        policy = self.policy
        config = InboxConfig(
            self.settings.always_denied,
            pair_command,
            connected_networks,
            self.settings.protected_folders,
            lambda: policy.rules,
        )
        return Inbox(self.database, self.clock, config)

    async def run(self, *, http: bool = True) -> None:
        """Runs the bot until cancelled, and stands by while another process leads."""
        role = Role.SERVER if http else Role.WORKER
        work = partial(self._with_channels, partial(self._run_workers, role))
        watch_policy = self.policy.watch(self.clock, self.record_policy)
        await race(
            watch_policy, self._watch_schema(), self.database.watch(), lead(self.database, work)
        )

    async def _watch_schema(self) -> None:
        """Raises once a newer release has migrated the database.

        A process that stands by still serves HTTP, and would ignore whatever rules are new.
        """
        with self.database.signals.event_for(DatabaseChanged()) as written:
            while await written.wait():
                written.clear()
                with suppress(DatabaseError):  # the end of an outage signals again
                    current = await self.database.run(lambda tx: version(tx.sql))
                    refuse_newer(current, self.database.name)
                await asyncio.sleep(SCHEMA_CHECK_INTERVAL)

    @cached_property
    def webhooks(self) -> WebhookDispatcher:
        return WebhookDispatcher(self.database, self.clock)

    async def run_webhooks(self) -> None:
        """Keeps channels open for `webhooks`, as the leader or not, until cancelled."""

        async def serve(channels: Sequence[Channel], _: Connections) -> None:
            specs = self.settings.networks
            await self.webhooks.serve([c for c in channels if specs[c.network].webhook_url])

        while self.settings.public_url:
            try:
                await self._with_channels(serve)
            except DatabaseError:  # `run` reports it
                await asyncio.sleep(RETRY_INTERVAL)
        await asyncio.Event().wait()

    async def run_pairing(self) -> None:
        """Runs the pairing workers until cancelled, whenever no bot runs or wants to."""

        async def run(channels: Sequence[Channel], _: Connections) -> None:
            await run_pairing_workers(self.database, self.clock, self.settings.networks, channels)

        work = partial(self._with_channels, run)
        await race(self.database.watch(), lead_temporarily(self.database, work))

    async def _run_workers(
        self, role: Role, channels: Sequence[Channel], connections: Connections
    ) -> None:
        async with AsyncExitStack() as stack:
            sources = {
                person: await stack.enter_async_context(open_lagrange(login))
                for person, login in connections.logins.items()
            }
            post = await stack.enter_async_context(_callback_poster(self.settings))
            await run_workers(
                self.database,
                self.clock,
                self.settings.networks,
                channels,
                sources,
                self.secret_store,
                post,
                self.policy,
                role,
            )

    async def _with_channels(
        self, work: Callable[[Sequence[Channel], Connections], Coroutine[Any, Any, None]]
    ) -> None:
        """Opens the channels and runs `work`, until a token, a login or the schema changes."""
        await self.prepare()  # a newer release may have migrated it while this one stood by
        connections = await self.connections()
        async with AsyncExitStack() as stack:
            channels = [
                await stack.enter_async_context(self.channel(NETWORKS[network], credentials))
                for network, credentials in connections.credentials.items()
            ]
            await race(work(channels, connections), self._until_changed(connections))

    async def _until_changed(self, connections: Connections) -> None:
        with self.database.signals.event_for(DatabaseChanged()) as written:
            while True:
                written.clear()
                # What works now goes on working while the new state cannot be read.
                with suppress(HaloError):
                    migrated = await self.database.run(lambda tx: version(tx.sql) != HEAD)
                    if migrated or await self.connections() != connections:
                        return
                await written.wait()


@asynccontextmanager
async def open_app(
    settings: Settings, clock: Clock | None = None, *, prepare: bool = True
) -> AsyncIterator[App]:
    clock = clock or Clock()
    set_process_options(settings.http)
    logs.register_secrets(settings.slack_signing_secret)
    logs.register_secrets(settings.secret, settings.lagrange_key, *settings.credentials.values())
    async with aclosing(Database(_backend(settings), clock.now)) as database:
        app = App(
            settings, database, SecretStore(settings.secret, settings.home / "secret.key"), clock
        )
        if prepare:
            await app.prepare()
        yield app


def _backend(settings: Settings) -> Backend:
    if not settings.database_url:
        return Sqlite(settings.home / "halo.db")
    from halo_bot.store.postgres import Postgres

    postgres = Postgres(settings.database_url)
    logs.register_secrets(postgres.password)
    return postgres


@asynccontextmanager
async def _callback_poster(settings: Settings) -> AsyncIterator[PostCallback]:
    from halo_bot.callback_http import CallbackClient
    from halo_bot.inbox.callbacks import callback_body

    async def post(attempt: Attempt) -> CallbackFailure | None:
        callback, body = attempt.callback, callback_body(attempt.question)
        return await client.post(callback.url, attempt.secret, callback.ask_id, body)

    async with aclosing(CallbackClient(settings.http)) as client:
        yield post


def open_lagrange(login: Login) -> "aclosing[Lagrange]":
    from halo_bot.lagrange.source import Lagrange

    return aclosing(Lagrange(login))
