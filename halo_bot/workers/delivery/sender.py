"""Makes every chat show what the database holds. Nothing else sends or edits a card.

Each chat is served on its own, so a slow chat holds up no other. `jobs.py` picks a chat's next
call, `claims.py` hands it over, `pacer.py` keeps it within the rate limits, and `retry.py` handles
its failure.
"""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NoReturn

from halo_bot.cards.pages import paginate
from halo_bot.core.card import Page
from halo_bot.core.channel import Channel, ChannelCall, ChannelError, FailureKind, NetworkSpec
from halo_bot.core.chat import Chat
from halo_bot.core.durations import MINUTE
from halo_bot.core.errors import HaloError
from halo_bot.core.health import SENDER
from halo_bot.core.ids import ChatId, MessageRef, Network
from halo_bot.runtime.context import WorkerContext
from halo_bot.runtime.keyed_worker import KeyedWorker
from halo_bot.runtime.supervisor import describe_error
from halo_bot.runtime.tasks import finish_on_cancel
from halo_bot.store import chats, due_work, rooms
from halo_bot.store.database import DatabaseError
from halo_bot.store.signals import ChatDue, DatabaseChanged, QuestionChanged, Signal
from halo_bot.workers.delivery import jobs, retry
from halo_bot.workers.delivery.backlog import Backlog
from halo_bot.workers.delivery.chat_health import ChatHealth
from halo_bot.workers.delivery.claims import Claim, Claims
from halo_bot.workers.delivery.jobs import Deferred, DeliveryJob
from halo_bot.workers.delivery.pacer import Pacer
from halo_bot.workers.delivery.retry import ChatRetries
from halo_bot.workers.delivery.ringing import Ringer
from halo_bot.workers.delivery.room_health import RoomHealth

log = logging.getLogger(__name__)
# Past this many characters, making a text safe would hold up the event loop.
LONG_TEXT = 20_000


class MessageSender:
    """`networks` are all that the bot knows, and `channels` are those that it has tokens for."""

    def __init__(
        self,
        context: WorkerContext,
        networks: Mapping[Network, NetworkSpec],
        channels: Sequence[Channel],
        claim: Claim = jobs.claim,
    ) -> None:
        self._context = context
        self._channels = {channel.network: channel for channel in channels}
        self._claims = Claims(claim, self._pacing)
        self._pacers = {c.network: Pacer(c.rates, c.room_rates) for c in channels}
        self._worker = KeyedWorker(self._serve, context.group, context.clock)
        self._backlog = Backlog(self._worker.wake, context.clock)
        self._retries: defaultdict[ChatId, ChatRetries] = defaultdict(ChatRetries)
        self._ringers: defaultdict[ChatId, Ringer] = defaultdict(Ringer)
        self._chat_health = ChatHealth(context.health, networks)
        self._room_health = RoomHealth(context.health, networks, self._channels)
        self._crashing: dict[ChatId, str] = {}

    async def run(self) -> NoReturn:
        """Wakes every chat that has work, at the start and after another process has written."""
        database = self._context.database
        with (
            database.signals.event_for(DatabaseChanged()) as changed,
            database.before_commit(self._claims.claim_early),
        ):
            while True:
                changed.clear()
                due, paired, without_token, every_room = await database.run(
                    lambda tx: (
                        due_work.by_chat(tx),
                        chats.paired_people(tx),
                        chats.paired_outside(tx, self._channels),
                        rooms.every(tx),
                    )
                )
                self._chat_health.report_missing_tokens(without_token)
                self._chat_health.remove_unpaired(paired)
                self._room_health.set_rooms(every_room)
                self._report_health()
                await self._backlog.wake_chats(due)
                await changed.wait()

    def on_signal(self, signal: Signal) -> None:
        if isinstance(signal, ChatDue) and signal.delay:
            self._worker.wake_later(signal.chat, signal.delay)
        elif isinstance(signal, ChatDue):
            self._worker.wake(signal.chat)
        elif isinstance(signal, QuestionChanged) and signal.to:
            now = self._context.clock.monotonic()
            for chat_id, ringer in list(self._ringers.items()):
                ringer.on_change(signal.to)
                if ringer.has_expired(now):
                    del self._ringers[chat_id]

    async def _serve(self, chat_id: ChatId) -> float | None:
        """Takes one turn for the chat, and reports the sender as failing while turns crash."""
        try:
            delay = await self._take_turn(chat_id)
        except Exception as error:
            self._crashing[chat_id] = message = describe_error(error)
            self._report_health()
            raise HaloError(message) from None  # it has been logged with its traceback
        if self._crashing.pop(chat_id, None):
            self._report_health()
        if delay is None and not self._retries[chat_id].has_failing_jobs:
            del self._retries[chat_id]
        return delay

    def _report_health(self) -> None:
        self._context.health.report(SENDER, next(iter(self._crashing.values()), ""))

    async def _take_turn(self, chat_id: ChatId) -> float | None:
        """Makes at most one call to the network, so that each turn goes to what is most urgent."""
        clock, retries = self._context.clock, self._retries[chat_id]
        self._backlog.rate_limited.discard(chat_id)
        postponed = retries.postponed(clock.monotonic())
        job: DeliveryJob | Deferred | None = self._claims.take_early(chat_id)
        if job is None:
            job = await self._context.database.run(self._claims.claim, chat_id, postponed)
        if job is None:
            return None
        if isinstance(job, DeliveryJob):
            has_work = await self._attempt(job)
            if not has_work:
                retries.on_idle(())
            waits = [0.0] if has_work else []
        else:
            if not job.calls:
                retries.on_idle(postponed)
            elif not job.muted_for:
                self._backlog.rate_limited.add(chat_id)
            waits = [*self._seconds_until_allowed(job), *postponed.values()]
        if not retries.has_failing_jobs:
            self._chat_health.report_healthy(chat_id)
            self._room_health.report_unstuck(chat_id)
        return min(waits, default=None)

    async def _attempt(self, job: DeliveryJob) -> bool:
        """Makes the job's call, stores its result, and returns whether more work may wait."""
        channel, clock = self._channels[job.chat.network], self._context.clock
        try:
            pages = await _pages(job, channel.max_length)
            pacer = self._pacers[channel.network]
            if wait := pacer.reserve(job.chat, job.call, clock.monotonic()):
                await clock.sleep(wait)
            has_work = await finish_on_cancel(self._deliver(channel, job, pages))
        except DatabaseError:
            raise
        except ChannelError as error:
            await self._on_failure(channel, job, error)
        except Exception as error:
            unexpected = ChannelError(FailureKind.UNKNOWN, describe_error(error))
            await self._on_failure(channel, job, unexpected)
        else:
            self._retries[job.chat.id].on_success(job.id)
            return has_work
        return True

    async def _deliver(self, channel: Channel, job: DeliveryJob, pages: list[Page]) -> bool:
        address, row = job.chat.address, job.row
        if row.message is None:
            page = pages[min(row.pages_sent, len(pages) - 1)]
            message = await self._send(channel, job, page)
        else:
            page, message = pages[-1], row.message
            await channel.edit(address, message, page, row.token)
        log.debug("%s shows %s", channel.title, job.name, extra=_log_fields(job))
        last_page = page is pages[-1]
        return await self._context.database.run(
            self._claims.finish, job, message, last_page=last_page
        )

    async def _send(self, channel: Channel, job: DeliveryJob, page: Page) -> MessageRef:
        """Sends a page. Only a card's first page rings, and in a flood only the first card's."""
        clock = self._context.clock
        is_late = job.chat.is_shared and job.question and not job.question.needs_attention
        rings = not (job.row.pages_sent or is_late)
        if rings and job.question:
            rings = self._ringers[job.chat.id].should_ring(job.question, clock.monotonic())
        message = await channel.send(
            job.chat.address, replace(page, silent=not rings), job.row.token, job.chat.topic
        )
        if job.question and not is_late:
            self._ringers[job.chat.id].record(job.question, clock.monotonic(), rang=rings)
        return message

    async def _on_failure(self, channel: Channel, job: DeliveryJob, error: ChannelError) -> None:
        chat, now = job.chat, self._context.clock.monotonic()
        plan = self._retries[chat.id].on_failure(job.id, job.call, error, now)
        if plan.pause:
            self._pacers[chat.network].pause(chat, job.call, now, plan.pause)
        await self._context.database.run(retry.record_failure, job, error, give_up=plan.give_up)
        level, fields = logging.WARNING if plan.give_up else logging.DEBUG, _log_fields(job)
        log.log(level, "%s did not take %s: %s", channel.title, job.name, error, extra=fields)
        if plan.give_up:
            return
        if not chat.is_shared:
            self._chat_health.report_failure(chat, error, stuck=plan.stuck)
        elif plan.stuck or error.kind is FailureKind.BLOCKED:
            self._room_health.report_stuck(chat.id, str(error))

    def _pacing(self, chat: Chat, call: ChannelCall) -> float | None:
        pacer = self._pacers.get(chat.network)
        return pacer.delay(chat, call, self._context.clock.monotonic()) if pacer else None

    def _seconds_until_allowed(self, deferred: Deferred) -> list[float]:
        chat, now = deferred.chat, self._context.clock.monotonic()
        pacer = self._pacers[chat.network]
        waits = [
            (pacer.delay if is_feedback else pacer.line_up)(chat, call, now)
            for call, is_feedback in deferred.calls.items()
        ]
        if deferred.muted_for:
            # A mute ends by the wall clock, which a sleeping laptop's timers fall behind.
            waits.append(min(deferred.muted_for, MINUTE))
        return waits


async def _pages(job: DeliveryJob, max_length: int) -> list[Page]:
    card = job.card()
    if len(card.body) > LONG_TEXT:
        return await asyncio.to_thread(paginate, card, max_length, job.name)
    return paginate(card, max_length, job.name)


def _log_fields(job: DeliveryJob) -> dict[str, object]:
    return {"question": job.question and job.question.id}
