"""Looks up the people whom an ask or a piece of news addresses, and checks that it can arrive."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from halo_bot.core.chat import display_name
from halo_bot.core.errors import RequestError
from halo_bot.core.ids import ME, ChatId, Person
from halo_bot.core.policy import Evaluation, may_be_asked
from halo_bot.core.question import Requester
from halo_bot.environment import person_flag
from halo_bot.inbox.config import InboxConfig
from halo_bot.store import people
from halo_bot.store.database import Tx
from halo_bot.store.keys import Key
from halo_bot.store.people import PersonRecord


@dataclass(frozen=True)
class Approvers:
    """The people who are asked. One who has no chat yet gets the question on pairing."""

    people: Sequence[PersonRecord] = ()
    requesters: Sequence[Requester] = ()


def find_people(tx: Tx, names: Sequence[Person], pair_command: str) -> list[PersonRecord]:
    """Returns these people. Raises if a name is unknown, or if none of them has a chat."""
    if not names:
        message = "All of this key's approvers were removed. `halo keys set` gives it others."
        raise RequestError("invalid", message)
    found = [find_person(tx, name) for name in names]
    if not any(person.chats for person in found):
        command = pair_command + person_flag(names[0])
        message = f"Nobody is paired to get this. Where the bot runs: {command}"
        raise RequestError("not_paired", message)
    return found


def find_approvers(
    tx: Tx, key: Key, evaluation: Evaluation, requested_by: Sequence[str], pair_command: str
) -> Approvers:
    """Returns the people to ask. Raises unless enough of them could answer now."""
    requesters = {one.name: one for one in (find_requester(tx, login) for login in requested_by)}
    addressed = find_people(tx, evaluation.to, pair_command)
    asked = [person for person in addressed if may_be_asked(person.name, key.binding, requesters)]
    paired = sum(bool(person.chats) for person in asked)
    if paired < evaluation.quorum:
        why = [f"{person.name} has no paired chat" for person in asked if not person.chats][:3]
        why += [f"{person.name} requested it" for person in addressed if person.name in requesters]
        causes = f": {', and '.join(why)}" if why else ". Name more people in `to`"
        message = f"It needs {evaluation.quorum} to answer, but only {paired} could{causes}."
        raise RequestError("invalid", message)
    return Approvers(asked, list(requesters.values()))


def find_requester(tx: Tx, login: str) -> Requester:
    """Returns the person with this name or alias, or else an outsider, who excludes nobody."""
    if person := people.find_by_login(tx, login):
        return Requester(person.name, display_name(person.name, person.chats))
    return Requester(login, login, is_outsider=True)


def check_connected(
    tx: Tx, config: InboxConfig, asked: Sequence[PersonRecord], blocked_chats: Mapping[ChatId, str]
) -> None:
    """Raises if the bot has no token for any chat of these people, so that no card could arrive.

    Both the leader and this process must lack it, since either may have started a moment ago.
    """
    their_chats = [chat for person in asked for chat in person.chats]
    if not all(chat.id in blocked_chats for chat in their_chats):
        return
    if config.connected_networks(tx).isdisjoint(chat.network for chat in their_chats):
        raise RequestError("not_paired", f"No card can arrive. {blocked_chats[their_chats[0].id]}")


def find_person(tx: Tx, name: Person) -> PersonRecord:
    if person := people.find(tx, name):
        return person
    hint = "Say whom to ask, with `to`." if name == ME else "`halo people list` shows who is here."
    raise RequestError("invalid", f"Nobody is named {name}. {hint}")
