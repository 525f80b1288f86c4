"""Authorises a button press and records its vote, in one transaction."""

from dataclasses import dataclass, replace

from halo_bot.cards.question import why_no_approval
from halo_bot.cards.status import toast
from halo_bot.core import quorum
from halo_bot.core.channel import Press
from halo_bot.core.chat import Chat, display_name
from halo_bot.core.ids import ChatId, Person, QuestionId
from halo_bot.core.press import Draft, PressEffect
from halo_bot.core.press import press as effect_of
from halo_bot.core.question import Question, State, Verdict, Vote
from halo_bot.services.grants import count_covered
from halo_bot.services.questions import count_vote, edit_delay, expire_if_due
from halo_bot.store import chats, copies, questions
from halo_bot.store.copies import Copy
from halo_bot.store.database import Tx


@dataclass(frozen=True)
class PressResult:
    toast: str = ""
    counted: bool = False
    # If the press decided a question, its toast waits for up to `delay` seconds. With none here, it
    # is worded then, since the source has yet to take the answer.
    decided: QuestionId | None = None
    delay: float = 0.0


@dataclass(frozen=True)
class Voter:
    person: Person
    name: str  # as cards show it
    account: str  # the network and the account's id there
    chat_id: ChatId


IGNORED = PressResult()
UNKNOWN_BUTTON = PressResult("This button does nothing any more.")


def record_press(tx: Tx, press: Press, via: str) -> PressResult:
    """Applies a press that came from the network titled `via`. A stranger's is ignored."""
    voter = voter_for(tx, press)
    if voter is None:
        return IGNORED
    copy = authorize_press(tx, press, voter)
    if copy is None:
        return UNKNOWN_BUTTON
    if press.id in copy.presses:  # the network delivered it twice
        return IGNORED
    question = expire_if_due(tx, questions.get(tx, copy.question_id))
    effect = effect_of(quorum.content_for(question, voter.person), copy.draft, press.action)
    if effect is None:
        return UNKNOWN_BUTTON

    if question.state is not State.OPEN:
        draft, result = copy.draft, PressResult(toast(question, counted=False))
    elif refusal := why_not_counted(question, voter, effect):
        draft, result = Draft(), PressResult(refusal)
    else:
        draft, result = effect.draft, apply_effect(tx, question, voter, effect, via)
    if draft.confirming and question.state is State.OPEN:
        draft = replace(draft, settles=count_covered(tx, question, voter.person))
    copies.save_press(tx, copy, press, draft, result.delay)
    return result


def voter_for(tx: Tx, press: Press) -> Voter | None:
    """Returns who pressed, or None if the account is not paired to a person."""
    return voter_in(chats.of_sender(tx, press.sender))


def voter_in(chat: Chat | None) -> Voter | None:
    """Returns the owner of a private chat, or None if it is not paired."""
    if chat is None or chat.person is None:
        return None
    name = display_name(chat.person, [chat])
    return Voter(chat.person, name, f"{chat.network}:{chat.account}", chat.id)


def authorize_press(tx: Tx, press: Press, voter: Voter) -> Copy | None:
    """Returns the pressed copy, if the bot sent that very message to this person in this chat.

    A press can carry any data, so its token is only a claim until this has checked it.
    """
    copy = copies.by_token(tx, press.token)
    if copy is None or (copy.chat_id, copy.person) != (voter.chat_id, voter.person):
        return None
    return copy if copy.may_be(press.message) else None


def why_not_counted(question: Question, voter: Voter, effect: PressEffect) -> str:
    """Returns why the quorum rules refuse this press, or an empty string if they allow it."""
    progress = question.progress
    if not effect.leads_to_approval and quorum.may_vote(progress, voter.person, voter.account):
        return ""
    return why_no_approval(progress, voter.person, voter.account)


def apply_effect(
    tx: Tx, question: Question, voter: Voter, effect: PressEffect, via: str
) -> PressResult:
    """Counts the vote of a press that `why_not_counted` allows, if it has one."""
    if effect.verdict is None:  # it only changed the draft, or could not
        return PressResult(effect.refusal, counted=not effect.refusal)
    if effect.verdict is Verdict.SUBMIT and effect.draft.picks in question.content.excluded:
        return PressResult("The agent's form does not allow these picks together.")
    vote = Vote(
        voter.person,
        voter.name,
        via,
        effect.verdict,
        tx.now,
        effect.draft.picks,
        effect.for_session,
        voter.account,
        for_hour=effect.for_hour,
        feedback=effect.feedback,
    )
    after = count_vote(tx, question, vote)
    if after.state is State.OPEN:
        return PressResult(toast(after, counted=True), counted=True)
    message = toast(after, counted=True) if after.state is State.CLOSED else ""
    return PressResult(message, counted=True, decided=after.id, delay=edit_delay(question, after))
