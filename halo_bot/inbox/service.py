"""The service behind the HTTP, A2A and MCP APIs. Processes that run it share only the database."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Concatenate, NoReturn, ParamSpec, TypeVar

from halo_bot.core.errors import HaloError
from halo_bot.core.ledger_event import Event
from halo_bot.core.policy_rules.rule import PolicyRule
from halo_bot.core.question import Outcome
from halo_bot.core.withdrawal import Cause
from halo_bot.inbox import asks, news, sessions
from halo_bot.inbox.assessment import Assessment, assess, match_policy
from halo_bot.inbox.config import InboxConfig
from halo_bot.inbox.long_poll import LongPolls
from halo_bot.ledger import query
from halo_bot.ledger.record import record
from halo_bot.runtime.clock import Clock
from halo_bot.schemas.asks import (
    Ask,
    AskRequest,
    NewsRequest,
    Rehearsal,
    ResultRequest,
    SessionRequest,
)
from halo_bot.schemas.events import EventRequest, EventsRequest, ReportRequest
from halo_bot.schemas.report import Report
from halo_bot.store.database import Database, DatabaseError, Tx
from halo_bot.store.failures import Failure
from halo_bot.store.keys import Key
from halo_bot.store.lock_wait import fail_fast_on_lock

P = ParamSpec("P")
T = TypeVar("T")

# `ask` delays its reply by this many seconds, so that the question leaves for the chat first.
SENDER_HEAD_START = 0.001


class UnavailableError(HaloError):
    """What an agent gets in place of a `DatabaseError`, whose text may name hosts and paths."""

    def __init__(self, failure: Failure = Failure.UNREACHABLE) -> None:
        super().__init__(f"The bot's database {failure.value}.", "unavailable", retryable=True)


@contextmanager
def for_agent() -> Iterator[None]:
    """Makes the block's transactions fail fast on a lock, and fail with `UnavailableError`."""
    try:
        with fail_fast_on_lock():
            yield
    except DatabaseError as error:
        raise UnavailableError(error.failure) from error


class Inbox:
    """Does what agents request. Every request can raise `RequestError` or `UnavailableError`."""

    def __init__(self, database: Database, clock: Clock, config: InboxConfig) -> None:
        self.config = config
        self._database = database
        self._clock = clock
        self._long_polls = LongPolls(database, clock)
        # A burst of asks waits here, and not in the database's queue ahead of presses and sends.
        self._ask_slots = asyncio.Semaphore(2)
        self._report_locks: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def run(self) -> NoReturn:
        """Serves the waiting calls of `read`, until cancelled."""
        await self._long_polls.run()

    async def transact(
        self, work: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Runs `work` in one transaction on behalf of an agent."""
        with for_agent():
            return await self._database.run(work, *args, **kwargs)

    async def open_session(self, key: Key, request: SessionRequest) -> str:
        return await self.transact(sessions.open_session, key, request)

    async def ask(self, key: Key, request: AskRequest, idempotency_key: str | None = None) -> Ask:
        async with self._ask_slots:
            assessment = await self._assess(key, request)
            ask = await self.transact(
                asks.open_ask, self.config, key, request, idempotency_key, assessment
            )
        if ask.state == "waiting":
            await self._clock.sleep(SENDER_HEAD_START)
        return ask

    async def read(
        self,
        key: Key,
        ask_id: str,
        wait: float = 0,
        seen: str | None = None,
        *,
        check_key: bool = False,
    ) -> Ask:
        """Returns an ask, after waiting up to `wait` seconds for it to end.

        With `seen`, a revision other than that one ends the wait too.
        With `check_key`, a key that has ended before the read is refused.
        The wait keeps the ask's lease alive. It works only while `run` is running.
        """
        with for_agent():
            return await self._long_polls.read(key, ask_id, wait, seen, check_key=check_key)

    async def rehearse(self, key: Key, request: AskRequest) -> Rehearsal:
        assessment = await self._assess(key, request)
        return await self.transact(asks.rehearse, self.config, key, request, assessment)

    async def match_policy(self, key: Key, request: AskRequest) -> tuple[PolicyRule, ...]:
        """Matches the policy file beforehand, for a caller that opens the ask in a transaction."""
        if request.command or request.paths:
            return await asyncio.to_thread(match_policy, request, self.config, key.name)
        return match_policy(request, self.config, key.name)

    async def _assess(self, key: Key, request: AskRequest) -> Assessment:
        if request.command or request.paths or request.project:
            return await asyncio.to_thread(assess, request, self.config, key.name)
        return assess(request, self.config, key.name)

    async def withdraw(self, key: Key, ask_id: str, cause: Cause | None = None) -> Ask:
        return await self.transact(asks.withdraw, key, ask_id, Outcome.CANCELED, cause)

    async def add_result(self, key: Key, ask_id: str, result: ResultRequest) -> Ask:
        return await self.transact(asks.add_result, key, ask_id, result)

    async def send_news(
        self, key: Key, request: NewsRequest, idempotency_key: str | None = None
    ) -> int:
        """Queues news for the chats, and returns the number of messages queued."""
        return await self.transact(news.send_news, self.config, key, request, idempotency_key)

    async def record(
        self, key: Key, request: EventRequest, idempotency_key: str | None = None
    ) -> Event:
        return await self.transact(record, key, request, idempotency_key)

    async def events(self, key: Key, request: EventsRequest) -> tuple[list[Event], bool]:
        """Returns a page of ledger events, and whether there are more."""
        return await self.transact(query.page, key, request)

    async def report(self, key: Key, request: ReportRequest) -> Report:
        """Builds a report. A key gets one at a time, since each holds all its events in memory."""
        async with self._report_locks[key.id]:
            with for_agent():
                return await query.make_report(self._database, key, request)
