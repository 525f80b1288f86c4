"""Finds out which of a person's tasks may have changed, from events and from regular full syncs."""

import asyncio
from collections.abc import Iterable
from contextlib import aclosing
from typing import NoReturn

from halo_bot.core.health import Component, events_component, login_component
from halo_bot.core.ids import Person, SourceId, TaskId
from halo_bot.core.question import State
from halo_bot.core.source import Connected, RunHint, Source, SourceError, TaskHint, WaitingTask
from halo_bot.runtime.context import WorkerContext
from halo_bot.services.reminders import send_reminder
from halo_bot.store import questions, source_cursors
from halo_bot.store.database import Tx
from halo_bot.store.signals import AnswerReady, Signal
from halo_bot.workers.runner import Worker
from halo_bot.workers.source_sync import outages
from halo_bot.workers.source_sync.run_news import RunNews
from halo_bot.workers.source_sync.task_problems import TaskProblems
from halo_bot.workers.source_sync.tracker import TaskLocks, TaskTracker

FULL_SYNC_INTERVAL = 15.0
# An answer in flight does not show in the list, and its event can be lost. So each full sync
# also reads a few tasks that seem unchanged.
SPOT_CHECKS = 25
# Tasks are synced one after another, which keeps the oldest question first and spares the server,
# unless one takes longer than this.
SYNC_HEAD_START = 0.1


class SourcePoller:
    def __init__(
        self, context: WorkerContext, person: Person, source: Source, task_locks: TaskLocks
    ) -> None:
        self.source = source
        self._login_component = login_component(source.title, person)
        self._events_component = events_component(source.title, person)
        self._news = RunNews(context, person, source)
        self._context = context
        self._person = person
        self._tracker = TaskTracker(context, person, source, task_locks)
        self._task_problems = TaskProblems(context, person, source)
        self._reconnected = asyncio.Event()
        self._resumed = False
        self._took_up_stored = False

    def workers(self) -> dict[Component, Worker]:
        return {
            self._login_component: self.poll,
            self._events_component: self.follow_events,
            self._news.component: self._news.run,
        }

    def on_signal(self, signal: Signal) -> None:
        if isinstance(signal, AnswerReady) and (signal.person, signal.origin) == self._login:
            self._tracker.on_decision(signal.subject)

    @property
    def _login(self) -> tuple[Person, SourceId]:
        return self._person, self.source.origin

    async def follow_events(self) -> None:
        """Reads the source's event stream, from the saved cursor, until it ends."""
        if not self._resumed:
            self.source.cursor = (
                await self._context.database.run(source_cursors.get_or_create, *self._login)
            ).cursor
            self._resumed = True
        async with aclosing(self.source.hints()) as hints:
            async for hint in hints:
                match hint:
                    case TaskHint():
                        self._tracker.on_hint(hint)
                    case RunHint():
                        await self._news.on_hint(hint)
                    case Connected():
                        self._context.health.report(self._events_component)
                        self._reconnected.set()
                        self._news.refresh()

    async def poll(self) -> NoReturn:
        """Runs a full sync at intervals and after each reconnect, since events can be lost."""
        database, clock = self._context.database, self._context.clock
        while True:
            self._reconnected.clear()
            began = clock.monotonic()
            try:
                await self.full_sync()
            except SourceError as error:
                await database.run(outages.record, self._person, self.source, error)
                raise
            await database.run(outages.record, self._person, self.source, None)
            await self._sync_in_order(self._tracker.unread_since(began, SPOT_CHECKS))
            if self._resumed:
                await database.run(source_cursors.save_cursor, *self._login, self.source.cursor)
            await clock.sleep(began + FULL_SYNC_INTERVAL - clock.monotonic(), self._reconnected)

    async def full_sync(self) -> list[TaskId]:
        """Syncs the person's questions, and returns the waiting tasks that could not be synced.

        Raises `SourceError` only if the source gives no list. A task that fails is reported alone.
        """
        database, tracker = self._context.database, self._tracker
        if not self._took_up_stored:
            await self._take_up_stored()
        waiting = await tracker.list_waiting()
        changed = await database.run(self._compare, waiting)
        for synced in await self._sync_in_order(changed):
            await synced.wait()
        known = {*waiting, *changed}
        problems = {task: why for task, why in tracker.problems().items() if task in known}
        problems |= {task: entry.problem for task, entry in waiting.items() if entry.problem}
        await self._task_problems.record(problems, waiting)
        self._context.health.report(self._login_component)
        return [task for task in waiting if task in problems]

    async def _take_up_stored(self) -> None:
        """Watches the stored questions, so that their timers run even if the source is down.

        Once is enough, since the tracker itself stores every later one.
        """
        summaries = await self._context.database.run(questions.summaries, *self._login)
        for subject, stored in summaries.items():
            if self._tracker.start_watching(subject) and stored.state is not State.OPEN:
                self._tracker.sync_task(subject)
        self._took_up_stored = True

    def _compare(self, tx: Tx, waiting: dict[TaskId, WaitingTask]) -> list[TaskId]:
        """Queues the reminders that the source asks for, and returns the tasks that need a sync."""
        summaries = questions.summaries(tx, *self._login)
        changed = [subject for subject in summaries if subject not in waiting]
        for subject, waiting_task in waiting.items():
            if waiting_task.problem:
                continue
            stored = summaries.get(subject)
            if (
                stored is None
                or stored.version != waiting_task.version
                or stored.state is not State.OPEN
                or stored.dismissed
            ):
                changed.append(subject)
            elif waiting_task.reminders > stored.reminders:
                send_reminder(tx, stored.id, self._person, waiting_task.reminders)
        return changed

    async def _sync_in_order(self, subjects: Iterable[TaskId]) -> list[asyncio.Event]:
        syncs = []
        for subject in subjects:
            syncs.append(self._tracker.sync_task(subject))
            await self._context.clock.sleep(SYNC_HEAD_START, syncs[-1])
        return syncs
