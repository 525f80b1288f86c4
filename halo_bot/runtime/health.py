"""Tracks the health of the leader's components, and publishes it in the database."""

import asyncio
import logging
from contextlib import suppress
from typing import NoReturn

from halo_bot.core.health import (
    HEALTH_RECORD,
    Component,
    HealthState,
    HealthStatus,
)
from halo_bot.core.ids import ChatId, Person
from halo_bot.core.text import safe_line
from halo_bot.runtime import metrics
from halo_bot.runtime.clock import Clock
from halo_bot.store import health
from halo_bot.store.database import Database

log = logging.getLogger(__name__)


class Health:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._statuses: dict[Component, HealthStatus] = {}
        self._owners: dict[Component, Person] = {}
        self._database = database
        self._clock = clock
        self._changed = asyncio.Event()

    def set_owner(self, component: Component, person: Person) -> None:
        """Notes that the component serves one person, so that only they are shown its problem."""
        self._owners[component] = person

    def report_starting(self, component: Component) -> None:
        """Registers a component, which is not healthy until it has reported so."""
        starting = HealthStatus(HealthState.STARTING, "It is starting.", self._clock.now())
        self._statuses[component] = starting

    def report(
        self,
        component: Component,
        problem: str = "",
        *,
        personal: bool = False,
        blocked_chat: ChatId | None = None,
    ) -> None:
        """Records a problem, or with none that the component is healthy. A change is logged.

        A `personal` problem is one that only the component's owner has, and that only they can fix.
        """
        problem = safe_line(problem, 300)
        if problem:
            metrics.ERRORS.labels(component).inc()
        before = self._statuses.get(component)
        if before and (before.problem, before.blocked_chat) == (problem, blocked_chat):
            return
        if problem:
            log.warning("%s: %s", component, problem)
        elif before and before.state is HealthState.FAILING:
            log.info("%s works again", component)
        self._statuses[component] = HealthStatus(
            HealthState.FAILING if problem else HealthState.HEALTHY,
            problem,
            self._clock.now(),
            self._owners.get(component) if personal else None,
            blocked_chat,
        )
        self._changed.set()

    def forget(self, component: Component) -> None:
        if self._statuses.pop(component, None):
            self._changed.set()

    def remove(self, component: Component) -> None:
        """Forgets a component that has gone for good, with its owner and its count of errors."""
        self.forget(component)
        self._owners.pop(component, None)
        with suppress(KeyError):
            metrics.ERRORS.remove(component)

    def problems_for(self, person: Person) -> dict[str, str]:
        """Returns the problems of the shared components, and of this person's own."""
        return {
            component: status.problem
            for component, status in self._statuses.items()
            if status.problem and self._owners.get(component, person) == person
        }

    def is_healthy(self, component: Component) -> bool:
        status = self._statuses.get(component)
        return status is not None and status.state is HealthState.HEALTHY

    async def publish(self) -> NoReturn:
        """Saves every change in the database, where other processes read it."""
        while True:
            self._changed.clear()
            await self._database.run(health.save, dict(self._statuses))
            self.report(HEALTH_RECORD)
            await self._changed.wait()
