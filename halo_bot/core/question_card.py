"""The card of a question: a pure function of the question and of the copy that shows it."""

from dataclasses import dataclass
from enum import StrEnum

from halo_bot.core import form, press
from halo_bot.core.card import Button, Card, Line, Rows, Span, Tone, bold, foreign, line
from halo_bot.core.press import Draft
from halo_bot.core.question import (
    OUTCOME_OF,
    Content,
    Ending,
    Kind,
    Outcome,
    Question,
    State,
    Verdict,
    Vote,
)

_TITLES = {
    Kind.APPROVAL: "Approval",
    Kind.OFFER: "Offer",
    Kind.FORM: "Question",
    Kind.NOTICE: "Notice",
}
_ICONS = {
    Outcome.APPROVED: "✅",
    Outcome.REJECTED: "⛔",
    Outcome.ANSWERED: "☑️",
    Outcome.CANCELED: "🚫",
    Outcome.EXPIRED: "⌛",
    Outcome.FAILED: "⚠️",
    Outcome.REPLACED: "🔁",
    Outcome.DENIED: "⛔",
    Outcome.PROPOSED: "📝",
}
_APPROVE_OR_REJECT = (
    Button("Approve", press.APPROVE, Tone.YES),
    Button("Reject", press.REJECT, Tone.NO),
)
_YES_OR_NO = (Button("Yes", press.YES, Tone.YES), Button("No", press.REJECT, Tone.NO))
# Back takes Approve's place, so a double tap cannot land on a yes. It starts both rows, since a
# card that grows can move its buttons up as well as down.
_BACK = Button("Back", press.BACK, covers="Approve")
_BACK_OR_CONFIRM = (_BACK, Button("Yes, approve", press.CONFIRM, Tone.YES))
_BACK_OR_ALLOW = (_BACK, Button("Allow for this session", press.ALLOW))
_CONTEXT_ROOM = 260


class Occasion(StrEnum):
    """Why a copy was sent."""

    FIRST = "first"
    REMINDER = "reminder"
    REQUESTED = "requested"
    CORRECTION = "correction"  # an earlier copy could not be edited


@dataclass(frozen=True)
class View:
    """What sets one copy of a question apart from the others."""

    draft: Draft
    occasion: Occasion = Occasion.FIRST
    stands_in_for: str = ""  # whom the question waited on before it was escalated to the viewer
    paired: bool = True


def question_card(question: Question, view: View) -> Card:
    content = question.content
    head = [line(bold(_TITLES[content.kind]), " · asked by ", foreign(content.asker))]
    if view.occasion is Occasion.REMINDER:
        head.insert(0, line("⏰ ", bold("Reminder")))
    if view.stands_in_for:
        head.append(line("Escalated to you from ", foreign(view.stands_in_for)))
    head += _about(content)
    body = "\n\n".join(filter(None, (content.text, form.written_out(content.fields))))
    if not body.strip():
        head.append(line("It came with no text."))

    if not view.paired and question.state is not State.CLOSED:
        return Card(tuple(head), body, (line("This chat is no longer paired."),))
    if question.state is not State.OPEN:
        return Card(tuple(head), body, standing(question))
    foot = [*standing(question), content.note]
    if content.kind is Kind.NOTICE:
        foot.append(line(f"Answer it {content.elsewhere}."))
    elif view.draft.confirming:
        foot.append(line(bold("Approve this?"), " It cannot be taken back."))
        if content.grant:
            covered = foreign(content.grant, 100)
            foot.append(
                line("Allowing it also approves every later ", covered, " in this session.")
            )
    return Card(tuple(head), body, tuple(filter(None, foot)), _buttons(question, view.draft))


def _about(content: Content) -> list[Line]:
    lines = []
    if content.context:
        labels = (": ".join(filter(None, label)) for label in content.context)
        spans = [foreign(label, _CONTEXT_ROOM // len(content.context)) for label in labels]
        lines.append(line(*(part for span in spans for part in (" · ", span)))[1:])
    if content.operation or content.effect:
        claims = " · ".join(filter(None, (content.operation, content.effect)))
        lines.append(line("Declared as ", foreign(claims, 120)))
    return lines


def standing(question: Question) -> tuple[Line, ...]:
    """Where a question stands, as every copy tells it."""
    progress = question.progress
    why = (line("Reason: ", foreign(progress.problem, 240)),) if progress.problem else ()
    if progress.state is State.OPEN:
        return (line("⚠️ ", bold("The answer did not go through.")), *why) if why else ()

    ending = progress.ending or progress.rival
    if ending and not ending.ours:
        return _from_elsewhere(question, ending)
    assert progress.decision, "only a decision made here leads to the remaining states"
    vote = progress.decision
    if progress.overdue:
        headline = line("⏳ ", bold("Sent, not yet confirmed"), ": the answer", *_cast_by(vote))
    elif progress.state in (State.DECIDED, State.SENDING):
        headline = line("⏳ ", bold("Sending"), " the answer", *_cast_by(vote))
    else:
        # Sent and closed read alike, so the source's confirmation needs no edit.
        outcome = OUTCOME_OF[vote.verdict]
        headline = line(f"{_ICONS[outcome]} ", bold(outcome), *_cast_by(vote))
    return (headline, *_the_answer(question, vote), *why)


def _from_elsewhere(question: Question, ending: Ending) -> tuple[Line, ...]:
    progress = question.progress
    by = (" by ", foreign(ending.by)) if ending.by else ()
    where = f", in {ending.where}" if ending.where else ""
    if progress.overdue:
        lines = [
            line("⏳ ", bold("Not yet confirmed"), ": an answer", *by, f"{where}."),
            line(
                f"The agent has not taken it for a minute. Check it {question.content.elsewhere}."
            ),
        ]
    else:
        lines = [line(f"{_ICONS[ending.outcome]} ", bold(ending.outcome), *by, f"{where}.")]
    if ending.reason:
        lines.append(line(ending.reason))
    elif progress.may_have_strayed:
        lines.append(_stray_warning(question))
    elif progress.decision:
        lines.append(line(f"The answer from {progress.decision.via} came too late."))
    return tuple(lines)


def _stray_warning(question: Question) -> Line:
    return line(
        "⚠️ ",
        bold("Your answer had already left, and may count for the new question."),
        f" Check it {question.content.elsewhere}.",
    )


def stray_answer_card(question: Question) -> Card:
    asker, gist = foreign(question.content.asker), foreign(question.content.gist, 100)
    return Card((line(asker, " replaced its question: ", gist), _stray_warning(question)))


def _cast_by(vote: Vote) -> tuple[str | Span, ...]:
    return (" by ", foreign(vote.name), f", from {vote.via}.")


def _the_answer(question: Question, vote: Vote) -> tuple[Line, ...]:
    if vote.for_session:
        return (line("Also allowed for the rest of the session."),)
    if vote.verdict is Verdict.SUBMIT:
        labels = form.picked_labels(question.content.fields, vote.picks)
        return (line("Picked: ", foreign(labels, 300)),)
    unconfirmed = question.progress.overdue or question.state in (State.DECIDED, State.SENDING)
    return (line(f"It says: {vote.verdict}."),) if unconfirmed else ()


def _buttons(question: Question, draft: Draft) -> Rows:
    content = question.content
    if content.kind is Kind.APPROVAL and draft.confirming:
        return (_BACK_OR_CONFIRM, _BACK_OR_ALLOW) if content.grant else (_BACK_OR_CONFIRM,)
    if content.kind is Kind.APPROVAL:
        return (_APPROVE_OR_REJECT,)
    if content.kind is Kind.OFFER:
        return (_YES_OR_NO,)
    if content.kind is Kind.FORM:
        return form.buttons(content.fields, draft, declinable=content.declinable)
    return ()


def toast(question: Question, *, counted: bool) -> str:
    """A few words for whoever just pressed. They hold no text but the bot's own."""
    progress = question.progress
    ending = progress.ending or progress.rival
    if ending and not ending.ours:
        if ending.outcome is Outcome.EXPIRED:
            return "Too late: it has expired."
        return f"Too late: it was already {ending.outcome.lower()}."
    if not progress.decision:
        return "The answer did not go through." if progress.problem else "Your vote is counted."
    outcome = OUTCOME_OF[progress.decision.verdict]
    if not counted:
        return f"It was already {outcome.lower()}."
    return f"{outcome}." if progress.state in (State.SENT, State.CLOSED) else "Sending your answer…"
