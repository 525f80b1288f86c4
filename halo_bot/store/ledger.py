"""The ledger's rows. Nothing here or elsewhere changes or deletes one.

A row's body is the whole event as canonical JSON, and names the hash of the body before it. The
other columns repeat the body, for searching, except `idempotency`, which `keys_hash` covers.
"""

import json
import secrets
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

from sqlalchemy import exists, func, insert, select, update

from halo_bot.core.changes import CHANGES_AGENT, Topic
from halo_bot.core.digest import hash_of
from halo_bot.core.errors import HaloError
from halo_bot.core.ledger_event import Event, Step, iso_timestamp
from halo_bot.core.text import mask
from halo_bot.store import ledger_index, prepared
from halo_bot.store.database import Tx
from halo_bot.store.tables import event_count, events

FIRST_HASH = "0" * 64
# Keeps a transaction short enough that no press waits noticeably behind it.
PAGE_SIZE = 1000
_MAX_PAGE_BYTES = 4_000_000

_LAST_HASHES = [
    select(column).order_by(events.c.number.desc()).limit(1).scalar_subquery()
    for column in (events.c.hash, events.c.keys_hash)
]
_NEXT = (
    update(event_count)
    .values(written=event_count.c.written + 1)
    .returning(event_count.c.written, *_LAST_HASHES)
)
_INSERT = insert(events)
_REQUIRED_KEYS = {"id", "at", "agent", "kind", "summary", "written_by"}
_MASKED_FIELDS = {
    "summary",
    "target",
    "session",
    "asker",
    "note",
    "operation",
    "offered_for_session",
    "allowed_for_session",
    "requester_name",
    "title",
    "asking_agent",
    "project",
    "link",
    "command",
    "feedback",
}


class Row(NamedTuple):
    number: int
    id: str
    agent: str
    session: str
    at: str
    body: str
    hash: str
    idempotency: str | None
    keys_hash: str

    def event(self) -> Event:
        with suppress(ValueError, TypeError):
            event = json.loads(self.body) | {"hash": self.hash}
            if event.keys() >= _REQUIRED_KEYS and Step(event["kind"]):
                return cast(Event, event)
        message = f"Event {self.number} of the ledger is damaged. Run `halo trace verify`."
        raise HaloError(message, "damaged")


ROWS = select(*(events.c[name] for name in Row._fields))


@dataclass(frozen=True)
class Scope:
    """A filter for events. The times are ISO timestamps, and `until` is exclusive."""

    agent: str | None = None
    session: str | None = None
    since: str | None = None
    until: str | None = None


def new_id() -> str:
    return f"evt_{secrets.token_hex(12)}"


def as_stored(event: Event) -> Event:
    """Returns the event without empty fields, and with well-known secrets masked.

    A secret could never be removed later, since that would break the chain.
    """
    kept: dict[str, Any] = {"summary": ""} | {name: value for name, value in event.items() if value}
    for name in kept.keys() & _MASKED_FIELDS:
        kept[name] = mask(kept[name])
    if context := event.get("context"):
        kept["context"] = list(map(mask, context))
    if paths := event.get("paths"):
        kept["paths"] = list(map(mask, paths))
    if files := event.get("files"):
        kept["files"] = [{**file, "path": mask(file["path"])} for file in files]
    if answers := event.get("answers"):
        kept["answers"] = [list(map(mask, picked)) for picked in answers]
    if given := event.get("grant_given"):
        covers = list(map(mask, given["covers"]))
        kept["grant_given"] = {**given, "covers": covers, "project": mask(given["project"])}
    return cast(Event, kept)


def next_keys_hash(previous: str | None, idempotency: str | None) -> str:
    """Returns the hash of the idempotency keys of all events up to one that has `idempotency`.

    Each new body includes it, so its hash also covers the keys of events from before schema 0007,
    whose own bodies do not.
    """
    previous = previous or FIRST_HASH
    return hash_of(previous if idempotency is None else f"{previous}:{idempotency}")


def append(tx: Tx, event_id: str, event: Event, idempotency: str | None = None) -> Event:
    """Adds the event to the end of the hash chain, and returns it as it was stored."""
    number, previous, previous_keys = prepared.one(tx, _NEXT, {})
    event = as_stored(event)
    event.update({"id": event_id, "number": number, "previous": previous or FIRST_HASH})
    event["keys_hash"] = keys_hash = next_keys_hash(previous_keys, idempotency)
    event.setdefault("at", iso_timestamp(tx.now))
    body = json.dumps(event, sort_keys=True, separators=(",", ":"))
    event["hash"] = hash_of(body)
    columns = number, event_id, event["agent"], event.get("session", ""), event["at"]
    row = Row(*columns, body, event["hash"], idempotency, keys_hash)
    prepared.write(tx, _INSERT, row._asdict())
    ledger_index.add(tx, event)
    return event


def numbers(tx: Tx, agent: str, event_ids: Collection[str]) -> dict[str, int]:
    """Returns the number of each of these events that belongs to the agent."""
    query = select(events.c.id, events.c.number, events.c.agent).where(events.c.id.in_(event_ids))
    return {row.id: row.number for row in tx.sql.execute(query) if row.agent == agent}


def get(tx: Tx, number: int) -> Event:
    return Row(*tx.sql.execute(ROWS.where(events.c.number == number)).one()).event()


def find_repeat(tx: Tx, agent: str, idempotency: str) -> Event | None:
    query = ROWS.where(events.c.agent == agent, events.c.idempotency == idempotency)
    row = tx.sql.execute(query).first()
    return Row(*row).event() if row else None


def page(tx: Tx, scope: Scope, after: int | None, limit: int = PAGE_SIZE) -> list[Row]:
    """Returns the rows after the number `after`, or from the lowest if it is None, in order.

    There are fewer than `limit` if they are large, and none only at the end.
    """
    query = ROWS.order_by(events.c.number).limit(limit)
    if after is not None:
        query = query.where(events.c.number > after)
    if scope.agent is not None:
        query = query.where(events.c.agent == scope.agent)
    if scope.session is not None:
        query = query.where(events.c.session == scope.session)
    if scope.since:
        query = query.where(events.c.at >= scope.since)
    if scope.until:
        query = query.where(events.c.at < scope.until)
    rows, size = [], 0
    with tx.sql.execute(query, execution_options={"yield_per": 200}) as result:
        for row in map(Row._make, result):
            rows.append(row)
            if (size := size + len(row.body)) > _MAX_PAGE_BYTES:
                break
    return rows


def has_events(tx: Tx, agent: str) -> bool:
    return bool(tx.sql.scalar(select(exists().where(events.c.agent == agent))))


def last_change(tx: Tx, topic: Topic) -> Event | None:
    """Returns the latest recorded change of this topic."""
    # Within a JSON string the quotes would be escaped, so no text can pass for the field.
    of_topic = events.c.agent == CHANGES_AGENT, events.c.body.contains(f'"change":"{topic}')
    number = tx.sql.scalar(select(func.max(events.c.number)).where(*of_topic))
    return None if number is None else get(tx, number)


def is_count_right(tx: Tx) -> bool:
    """Returns whether the count of events is the number of the last one."""
    return written(tx) == (tx.sql.scalar(select(func.max(events.c.number))) or 0)


def written(tx: Tx) -> int:
    """Returns how many events were ever written.

    The count is kept apart from the chain, so that the loss of the last events shows.
    """
    return tx.sql.scalar(select(event_count.c.written)) or 0
