"""The components of the bot whose health is tracked, and the status of one.

A component's name appears in `/readyz`, `halo status`, the metrics and the database, so the names
stay as they are even where the code has another word.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import NewType

from halo_bot.core.ids import ChatId, Person

Component = NewType("Component", str)

SENDER = Component("Courier")
DEADLINES = Component("Deadlines")
CALLBACKS = Component("Callbacks")
STATUS_REPLIES = Component("Status replies")
DECISIONS = Component("Decisions")
RETENTION = Component("Pruning")
HEALTH_RECORD = Component("Health record")
RELAY = Component("Relay")
LEADER = Component("Leader")
DATABASE = Component("Database")
POLICY = Component("Policy")
_ROOM = "Room "


def network_component(title: str) -> Component:
    """Names the connection over which a network's presses and commands arrive."""
    return Component(title)


def chat_component(title: str, person: Person | None) -> Component:
    """Names the delivery to one person's chat on a network."""
    return Component(f"{title} chat of {person}")


def room_component(name: str) -> Component:
    """Names the delivery to a room."""
    return Component(f"{_ROOM}{name}")


def login_component(title: str, person: Person) -> Component:
    return Component(f"{title} login of {person}")


def events_component(title: str, person: Person) -> Component:
    return Component(f"{title} events for {person}")


def runs_component(title: str, person: Person) -> Component:
    return Component(f"{title} runs of {person}")


def is_component_of(component: Component, person: Person) -> bool:
    """Returns whether one of the functions above made this name for `person`."""
    return component.endswith((f" of {person}", f" for {person}"))


class HealthState(StrEnum):
    STARTING = "starting"
    HEALTHY = "healthy"
    FAILING = "failing"


@dataclass(frozen=True)
class HealthStatus:
    state: HealthState
    problem: str  # for people; empty only when it is healthy
    since: float
    person: Person | None = None  # set if the problem is this person's alone, like a revoked login
    blocked_chat: ChatId | None = None  # set if nothing can reach this chat until someone acts


@dataclass(frozen=True)
class Readiness:
    failing: list[Component]
    degraded: list[Component]  # these fail too, but the bot can still do its work


def readiness(statuses: Mapping[Component, HealthStatus], paired: Collection[Person]) -> Readiness:
    """Sorts the problems into those that make the bot unready, and those that do not.

    One person's own problem does not, as long as some paired person has none. A room's never does,
    since the private copies still arrive, nor the policy file's, since its last good rules hold.
    """
    problems = {component: status for component, status in statuses.items() if status.problem}
    minor = [c for c in problems if c == POLICY or c.startswith(_ROOM)]
    problems = {c: status for c, status in problems.items() if c not in minor}
    affected = {status.person for status in problems.values()}
    if affected.issuperset(paired):
        return Readiness(list(problems), minor)
    return Readiness(
        failing=[component for component, status in problems.items() if not status.person],
        degraded=[component for component, status in problems.items() if status.person] + minor,
    )
