"""Finds events through the ledger's index."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Select, exists, func, select

from halo_bot.core.agent_globs import matches_glob
from halo_bot.store.database import Tx
from halo_bot.store.ledger import ROWS, Row, Scope
from halo_bot.store.ledger_index import PERSON
from halo_bot.store.tables import decisions, event_terms, events

_MAX_PARAMETERS = 500


@dataclass(frozen=True)
class DecisionFilter:
    """Picks questions by who decided them, a glob for their operation or command, and state."""

    person: str | None = None
    operation: str | None = None
    state: str | None = None

    def __bool__(self) -> bool:
        return bool(self.person or self.operation or self.state)

    def matches_operation(self, operation_or_command: str) -> bool:
        if self.operation is None:
            return True
        text = operation_or_command.lower()
        return bool(text) and matches_glob(text, self.operation.lower())


ANY_DECISION = DecisionFilter()


def event_ids(tx: Tx, scope: Scope, limit: int) -> list[str]:
    """Returns the ids of up to `limit` events, for a scope that has a session or a time."""
    query = select(events.c.id).limit(limit)
    if scope.agent is not None:
        query = query.where(_unindexed(events.c.agent) == scope.agent)
    if scope.session is not None:
        query = query.where(events.c.session == scope.session)
    if scope.since:
        query = query.where(events.c.at >= scope.since)
    if scope.until:
        query = query.where(events.c.at < scope.until)
    return list(tx.sql.scalars(query))


def question_ids(tx: Tx, scope: Scope, wanted: DecisionFilter) -> list[str]:
    """Returns the ids of the wanted questions that were open at some time within the scope."""
    query = _within(scope)
    if wanted.state:
        is_narrowest = not (wanted.operation or wanted.person)
        state = decisions.c.state if is_narrowest else _unindexed(decisions.c.state)
        query = query.where(state == wanted.state)
    if wanted.person:
        theirs = select(event_terms.c.event_id).where(event_terms.c.term == PERSON + wanted.person)
        if scope.since or wanted.operation:  # these narrow it down more than a person does
            query = query.where(exists(theirs.where(event_terms.c.event_id == decisions.c.id)))
        else:
            query = query.where(decisions.c.id.in_(theirs))
    if wanted.operation:
        return _of_operation(tx, query, wanted)
    if scope.since and not wanted.state:
        query = query.where(decisions.c.state.in_(_distinct(tx, decisions.c.state)))
    return list(tx.sql.scalars(query))


def _within(scope: Scope) -> Select[tuple[str]]:
    query = select(decisions.c.id)
    if scope.agent is not None:
        query = query.where(decisions.c.agent == scope.agent)
    if scope.session is not None:
        query = query.where(decisions.c.session == scope.session)
    if scope.since:
        query = query.where(decisions.c.last_at >= scope.since)
    if scope.until:
        query = query.where(decisions.c.first_at < scope.until)
    return query


def _of_operation(tx: Tx, query: Select[tuple[str]], wanted: DecisionFilter) -> list[str]:
    """Matches the glob here, since the databases' own patterns differ from it and each other."""
    names = list(filter(wanted.matches_operation, _distinct(tx, decisions.c.operation)))
    found: list[str] = []
    for start in range(0, len(names), _MAX_PARAMETERS):
        named = decisions.c.operation.in_(names[start : start + _MAX_PARAMETERS])
        found += tx.sql.scalars(query.where(named))
    commands = query.where(decisions.c.command.is_not(None)).add_columns(decisions.c.command)
    found += (row.id for row in tx.sql.execute(commands) if _may_match(wanted, row.command))
    return list(dict.fromkeys(found))


def _may_match(wanted: DecisionFilter, stored_command: str) -> bool:
    try:
        return wanted.matches_operation(json.loads(stored_command))
    except (ValueError, AttributeError):
        return True  # the row is damaged, so the event itself must say


def _distinct(tx: Tx, column: ColumnElement[Any]) -> list[str]:
    """Returns an indexed column's values, stepping from each to the next. DISTINCT reads all."""
    values = select(func.min(column).label("value")).cte(recursive=True)
    following = select(func.min(column)).where(column > values.c.value).scalar_subquery()
    values = values.union_all(select(following).where(values.c.value.is_not(None)))
    return list(tx.sql.scalars(select(values.c.value).where(values.c.value.is_not(None))))


def _unindexed(column: ColumnElement[Any]) -> ColumnElement[Any]:
    """Keeps the database from choosing this column's index over one that narrows down more."""
    return column.concat("")


def rows(tx: Tx, ids: Collection[str]) -> list[Row]:
    return list(map(Row._make, tx.sql.execute(ROWS.where(events.c.id.in_(ids)))))


def linking_to(tx: Tx, ids: Collection[str]) -> list[str]:
    """Returns the ids of the events that use one of these, or are about one."""
    return list(tx.sql.scalars(select(event_terms.c.event_id).where(event_terms.c.term.in_(ids))))
