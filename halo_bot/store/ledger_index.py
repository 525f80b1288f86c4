"""Writes the ledger's index, which lets a filtered report find its events without reading others.

The index only points at events: all that a report shows, and whether it matches the filters, is
read from their bodies. So a wrong row can hide an event but not alter one, and
`ledger/index_check.py` notices it. A change to what is indexed needs a migration that refills it.
"""

import json
from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Text, bindparam, case, insert, select, update

from halo_bot.core.ledger_event import Event, Step, Writer, deciding_people, links_of
from halo_bot.core.recorded_command import command_of
from halo_bot.store import prepared
from halo_bot.store.database import Tx
from halo_bot.store.tables import decisions, event_terms

WAITING = "waiting"
PERSON = "person:"

_ADD_DECISION, _ADD_TERM = insert(decisions), insert(event_terms)
_AT = bindparam("at", type_=Text)
_END_DECISION = (
    update(decisions)
    .where(decisions.c.id == bindparam("about"))
    .values(
        state=bindparam("ended"),
        first_at=case((decisions.c.first_at > _AT, _AT), else_=decisions.c.first_at),
        last_at=case((decisions.c.last_at < _AT, _AT), else_=decisions.c.last_at),
    )
)


class DecisionRow(NamedTuple):
    id: str
    agent: str
    session: str
    operation: str
    command: str | None
    state: str
    first_at: str
    last_at: str

    def ended_by(self, outcome: Event) -> "DecisionRow":
        first, last = sorted((self.first_at, outcome["at"]))  # the clock may have been set back
        return self._replace(state=outcome["state"], first_at=first, last_at=last)


class Term(NamedTuple):
    event_id: str
    term: str


def is_question(event: Event) -> bool:
    return event["written_by"] == Writer.BOT and event["kind"] == Step.ACT


def is_decision(event: Event) -> bool:
    """Returns whether the event is the bot's record of how a question ended."""
    return event["written_by"] == Writer.BOT and "about" in event and "state" in event


def waiting_row(question: Event) -> DecisionRow:
    command = command_of(question)
    return DecisionRow(
        question["id"],
        question["agent"],
        question.get("session", ""),
        question.get("operation", ""),
        json.dumps(command) if command else None,
        WAITING,
        question["at"],
        question["at"],
    )


def terms_of(event: Event) -> set[Term]:
    """Returns a term for each id that the event links to, and its question's for each decider."""
    terms = {Term(event["id"], link) for link in links_of(event)}
    if is_decision(event):
        terms |= {Term(event["about"], PERSON + person) for person in deciding_people(event)}
    return terms


def add(tx: Tx, event: Event) -> None:
    if is_question(event):
        prepared.write(tx, _ADD_DECISION, waiting_row(event)._asdict())
    elif is_decision(event):
        ending = {"about": event["about"], "ended": event["state"], "at": event["at"]}
        prepared.write(tx, _END_DECISION, ending)
    for term in terms_of(event):
        prepared.write(tx, _ADD_TERM, term._asdict())


def stored(tx: Tx, event_ids: Collection[str]) -> tuple[dict[str, DecisionRow], set[Term]]:
    """Returns what the index holds for these events."""
    columns = (decisions.c[name] for name in DecisionRow._fields)
    rows = tx.sql.execute(select(*columns).where(decisions.c.id.in_(event_ids)))
    found = {row.id: DecisionRow(*row) for row in rows}
    terms = tx.sql.execute(select(event_terms).where(event_terms.c.event_id.in_(event_ids)))
    return found, {Term(row.event_id, row.term) for row in terms}
