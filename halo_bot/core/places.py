"""Whose approval counts.

A quorum takes that many different people, in that many different places. So a backup has one vote
however many people they stand in for, and they and the person they stand in for are not two.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from halo_bot.core.ids import Person
from halo_bot.core.question import Place, Progress, Verdict, Vote


def open_to(progress: Progress, person: Person) -> list[Place]:
    """Their own first."""
    theirs = [place for place in progress.places if person in place.open_to]
    return sorted(theirs, key=lambda place: place.of != person)


def is_only_a_backup(progress: Progress, person: Person) -> bool:
    return any(place.of != person for place in open_to(progress, person)[:1])


def has_voted(progress: Progress, person: Person, account: str = "") -> bool:
    """An account that has since been paired to someone else has still had its vote."""
    return any(v.person == person or (account and v.account == account) for v in progress.votes)


def awaits(progress: Progress, person: Person) -> bool:
    """Whether an approval by this person would count."""
    trial = Vote(person, "", "", Verdict.APPROVE, 0)
    return with_vote(progress, trial) is not None


def with_vote(progress: Progress, vote: Vote) -> tuple[Vote, ...] | None:
    """The votes with this one last, or None if it does not count. A Reject needs no free place."""
    if has_voted(progress, vote.person, vote.account):
        return None
    if not progress.places:
        return (*progress.votes, vote)
    if not (theirs := open_to(progress, vote.person)):
        return None
    if vote.verdict is not Verdict.APPROVE:
        return (*progress.votes, _in_place(vote, theirs[0].of))

    taken = {cast.on_behalf_of or cast.person: cast.person for cast in progress.votes}
    # A backup's approval may move to another place that they stand in for. Nobody else's moves.
    movable = [vote.person, *(cast.person for cast in progress.votes if cast.on_behalf_of)]
    if not _seat(vote.person, _choices(progress, movable), taken, set()):
        return None
    place_of = {person: place for place, person in taken.items()}
    return tuple(_in_place(cast, place_of[cast.person]) for cast in (*progress.votes, vote))


def most_approvals(progress: Progress, able: Collection[Person]) -> int:
    """How many it can still come to, if these people approve."""
    taken = {cast.on_behalf_of or cast.person: cast.person for cast in progress.votes}
    waiting = [person for person in able if not has_voted(progress, person)]
    backups = [cast.person for cast in progress.votes if cast.on_behalf_of]
    choices = _choices(progress, [*waiting, *backups])
    return len(progress.votes) + sum(_seat(person, choices, taken, set()) for person in waiting)


def _choices(progress: Progress, people: Sequence[Person]) -> dict[Person, list[Person]]:
    return {person: [place.of for place in open_to(progress, person)] for person in people}


def _seat(
    person: Person,
    choices: Mapping[Person, Sequence[Person]],
    taken: dict[Person, Person],
    tried: set[Person],
) -> bool:
    """Gives the person a free place, or else one whose holder can be given another."""
    untried = [place for place in choices.get(person, ()) if place not in tried]
    tried.update(untried)
    for place in sorted(untried, key=taken.__contains__):
        if place not in taken or _seat(taken[place], choices, taken, tried):
            taken[place] = person
            return True
    return False


def _in_place(vote: Vote, place: Person) -> Vote:
    return replace(vote, on_behalf_of=None if place == vote.person else place)


def voter(progress: Progress, vote: Vote) -> str:
    """Who cast it, and for whom. It is not yet safe to show."""
    names = [place.name for place in progress.places if place.of == vote.on_behalf_of]
    return f"{vote.name} in place of {names[0]}" if names else vote.name
