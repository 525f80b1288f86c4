"""Finds the people and rooms that a waiting ask's card cannot reach, to tell its asker."""

from collections import defaultdict
from collections.abc import Mapping

from halo_bot.core import quorum
from halo_bot.core.ids import ChatId, Person
from halo_bot.core.question import Question
from halo_bot.inbox.absences import find_absent
from halo_bot.schemas.asks import Undelivered
from halo_bot.store import copies, rooms
from halo_bot.store.copies import Copy, DeliveryState
from halo_bot.store.database import Tx

_GIVEN_UP = "The chat network would not take this card. The bot's log says why."


def find_undelivered(
    tx: Tx, question: Question, blocked_chats: Mapping[ChatId, str], away: Mapping[Person, float]
) -> list[Undelivered]:
    """Returns each awaited person whom no card can reach, or whose absence holds up the ask.

    After them come the question's rooms that have no card that works.
    """
    its_copies = copies.of_question(tx, question.id)
    blocked = _find_blocked(question, its_copies, blocked_chats)
    absent = find_absent(tx, question, away, [Person(entry.person) for entry in blocked])
    blocked_rooms = [
        Undelivered(person=f"the room {name}", reason=reason, room=name)
        for name in question.content.rooms
        if (reason := _room_obstacle(tx, name, its_copies, blocked_chats))
    ]
    return blocked + absent + blocked_rooms


def _find_blocked(
    question: Question, its_copies: list[Copy], blocked_chats: Mapping[ChatId, str]
) -> list[Undelivered]:
    """Returns each awaited person who has no card, and to whom none can be sent now."""
    reasons: defaultdict[Person, list[str]] = defaultdict(list)
    for copy in its_copies:
        if copy.person and (reason := _obstacle(copy, blocked_chats)) is not None:
            reasons[copy.person].append(reason)
    return [
        Undelivered(person=person, reason=" ".join(dict.fromkeys(theirs)))
        for person, theirs in sorted(reasons.items())
        if all(theirs) and quorum.awaits(question.progress, person)
    ]


def _room_obstacle(
    tx: Tx, name: str, its_copies: list[Copy], blocked_chats: Mapping[ChatId, str]
) -> str:
    """Returns why the room has no card that works, or "" if it has or will have one."""
    if (room := rooms.find(tx, name)) is None:
        return "It was removed."
    obstacles = [_obstacle(copy, blocked_chats) for copy in its_copies if copy.chat_id == room.id]
    return room.problem or ("" if "" in obstacles else next(filter(None, obstacles), ""))


def _obstacle(copy: Copy, blocked_chats: Mapping[ChatId, str]) -> str | None:
    """Returns why the copy cannot arrive, "" if it has or can, and None if it says nothing."""
    if copy.phase is DeliveryState.SHOWN:
        return ""
    if copy.phase is DeliveryState.GONE:
        return _GIVEN_UP if copy.message is None else None
    if copy.phase is DeliveryState.UNCONFIRMED:
        return None
    return blocked_chats.get(copy.chat_id, "")
