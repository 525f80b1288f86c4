"""The promises, judged from what the fakes saw. Each check yields what is wrong, in words."""

import re
from dataclasses import dataclass

from halo_bot.core.ids import ME
from tests.e2e.faults.record import SEND, YES
from tests.e2e.faults.team import ADA

LOST = "A question is lost"
TWICE = "A question is answered twice"
UNPRESSED = "An answer that nobody pressed"
UNSEEN = "Buttons without the whole text"
LYING = "A known copy is left lying"
MISDIRECTED = "A card for someone who is not entitled"
CRASHED = "The bot failed by itself"
UNEXPECTED = "An agent or a person met something unexpected"
UNFINISHED = "The run takes too long"
GROWS = "Memory is not flat"

WARM_UP = 2000  # questions
MAX_GROWTH = 0.02


@dataclass(frozen=True)
class Breach:
    promise: str
    message: str
    question: object = None


def permanent(question):
    """Yields the breaches that no waiting can fix."""
    record = question.record
    posted = [answer for answer in record.answers if not answer.by]
    if len(posted) > 1:
        yield Breach(TWICE, f"Lagrange accepted {len(posted)} answers from the bot", question)
    elif posted and posted[0].knowingly_second:
        yield Breach(TWICE, "the bot read that an answer was queued, and posted too", question)
    for answer in posted:
        if not answer.causes:
            yield Breach(UNPRESSED, f"no tap on this question calls for {answer.body}", question)
    yield from misdelivered(question, entitled={ME})


def judged(question, judges):
    """Yields a breach for each complaint. `judges` pairs each promise with its function."""
    for promise, judge in judges:
        for message in judge(question):
            yield Breach(promise, message, question)


def misdelivered(question, entitled):
    for copy in question.record.copies:
        if copy.person not in entitled:
            yield Breach(MISDIRECTED, f"{copy} arrived", question)
        if not copy.whole and (copy.buttons or copy.presses):
            yield Breach(UNSEEN, f"{copy} came before the rest of its text", question)


def outstanding(question, chats):
    """What must be over once the faults have stopped and the bot has caught up."""
    record = question.record
    if not record.task:
        return  # its task is stuck at an earlier question, which is reported
    if record.ending:
        for copy in stale(question):
            if not chats[copy.network].may_be_unknown(copy):
                shown = f"{copy} shows {copy.foot!r} {list(copy.buttons)}"
                yield Breach(LYING, f"{shown}, and not {_truths(question)[0]!r}", question)
        return

    for network in chats:
        copies = record.copies_in(network)
        if record.open and not any(copy.buttons or question.kind == "notice" for copy in copies):
            yield Breach(LOST, f"it waits, and {network} shows no card to answer it", question)
    if record.decided:
        yield Breach(LOST, "the person kept answering, and the agent has no answer", question)
    elif question.plan.outcome != "leave":
        yield Breach(LOST, "it still waits, and no tap has got as far as an answer", question)


def in_log(log):
    """Not every traceback: python-telegram-bot logs one for each web page that it is sent."""
    if found := re.search("Unexpected fault|exception was never retrieved", log):
        yield Breach(CRASHED, log[found.start() :][:3000])


def of_memory(samples):
    """`samples` pairs a number of questions with the megabytes at that point."""
    (start, first), *_, (end, last) = (sample for sample in samples if sample[0] >= WARM_UP)
    if last >= first * (1 + MAX_GROWTH):
        yield Breach(GROWS, f"{first:.1f} MB at question {start}, and {last:.1f} MB at {end}")


def stale(question):
    """The copies of a question that is over which do not say how it ended."""
    truths = _truths(question)
    return [
        copy
        for copy in question.record.copies
        if copy.buttons or not any(truth in copy.foot for truth in truths)
    ]


def _truths(question):
    """The ways to say what happened."""
    record = question.record
    if record.ending != "answered":
        return [record.ending.title()]
    answer = record.answers[0]
    if not answer.by:
        return [_ours(copy, press) for copy, press in answer.causes] or ["Answered"]
    # An agent that asks back goes on whatever it is told, so there the decision cannot be seen.
    decision = answer.body.get("decision") if question.to_person else None
    outcomes = {"reject": ["Rejected"], "approve": ["Approved", "Answered"], None: ["Answered"]}
    return [f"{outcome} by {answer.by}, in Lagrange." for outcome in outcomes[decision]]


def _ours(copy, press):
    by = f"by {ADA[copy.network]}, from {copy.network}."
    if press.label != SEND:
        return f"{'Approved' if press.label == YES else 'Rejected'} {by}"
    engine, *scopes = press.ticked
    picked = "; ".join(filter(None, (engine, ", ".join(scopes))))
    return f"Answered {by}\nPicked: {picked}"
