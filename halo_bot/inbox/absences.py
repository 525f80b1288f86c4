"""Finds the absent people who hold up a waiting ask, so that its asker can be told."""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime

from halo_bot.core import quorum
from halo_bot.core.ids import Person
from halo_bot.core.question import Question
from halo_bot.schemas.asks import Undelivered
from halo_bot.store import people
from halo_bot.store.database import Tx
from halo_bot.store.people import PersonRecord


def find_absent(
    tx: Tx, question: Question, away: Mapping[Person, float], unreachable: Collection[Person]
) -> list[Undelivered]:
    """Returns the approvers who are away, if the ask cannot reach its quorum without them."""
    progress = question.progress
    absent = [slot.of for slot in progress.places if slot.of in away and slot.of not in unreachable]
    if not absent:
        return []
    everyone = people.named(tx, {*absent, *(p for slot in progress.places for p in slot.open_to)})
    present = {name for name, person in everyone.items() if person.chats} - {*away, *unreachable}
    reachable = quorum.most_approvals(progress, present)
    if reachable >= question.quorum:
        return []
    return [
        Undelivered(
            person=name,
            reason=f"They are away until {datetime.fromtimestamp(away[name], UTC):%Y-%m-%d %H:%M} "
            f"UTC, and {_why_no_stand_in(tx, question, everyone[name])}.",
        )
        for name in absent
        if quorum.most_approvals(progress, {*present, name}) > reachable
    ]


def _why_no_stand_in(tx: Tx, question: Question, person: PersonRecord) -> str:
    if not (person.timers.backup and (backup := people.find(tx, person.timers.backup))):
        return "have no backup"
    if backup.name in question.content.requester_names:
        why = "requested it"
    elif not backup.chats:
        why = "has no paired chat"
    elif not quorum.is_asked(question.progress, backup.name):
        why = "may not approve it"
    elif backup.away_until:
        why = "is away too"
    else:
        why = "cannot give another approval"
    return f"their backup {backup.name} {why}"
