"""Interprets one read of a task: what it asks now, and how its earlier questions ended."""

import json
from dataclasses import dataclass, replace
from functools import cached_property

from pydantic import BaseModel

from halo_bot.core.question import Content, Kind, Outcome, Question, Resolution, State, Verdict
from halo_bot.core.source import InFlight, PendingQuestion
from halo_bot.core.text import safe_line
from halo_bot.lagrange.answers import AnswerTemplate, carries
from halo_bot.lagrange.content import limited_text, link_hider, translate
from halo_bot.lagrange.models import (
    CANCELED,
    COMPLETED,
    FAILED,
    REJECTED,
    SUMMARY_LENGTH,
    WAITING,
    Entry,
    Message,
    TaskView,
)
from halo_bot.lagrange.pending_question import (
    TaskQuestion,
    fingerprint,
    from_sender,
    question_of,
    sent_question,
)

WHERE = "Lagrange"
_ABORTED = {CANCELED: Outcome.CANCELED, FAILED: Outcome.FAILED}


class Detail(BaseModel):
    """Identifies a question within its task's history, and says how to answer it.

    It is stored as `Question.detail`, so its field names must not change.
    """

    to_person: bool
    fingerprint: str
    mark: int  # the `seq` of the activity entry that logged the question
    messages_before: int  # how many messages the sender had sent; the next is the answer
    recipe: AnswerTemplate  # how to build the answer

    @classmethod
    def of(cls, question: Question) -> "Detail":
        return cls.model_validate(json.loads(question.detail))


class MissingTask:
    """The snapshot of a task that Lagrange does not have, or does not have yet."""

    wait = None
    lagging = False

    def is_changing(self, question: Question) -> bool:
        return False

    def outcome_of(self, question: Question) -> Resolution:
        return Resolution(Outcome.CANCELED, reason="Lagrange no longer has its task.")


@dataclass(frozen=True)
class LagrangeSnapshot:
    view: TaskView
    activity: list[Entry]  # oldest first
    handle: str
    servers: tuple[str, ...]

    @cached_property
    def _current(self) -> TaskQuestion | None:
        return question_of(self.view) if self.view.state in WAITING else None

    def prepared(self, known: Question | None) -> "LagrangeSnapshot":
        """Returns this snapshot with `wait` worked out.

        For a task that is large or has a schema, it must run off the event loop. If the task still
        asks the `known` question, its content is used again.
        """
        if current := self._current:
            if known and known.version == current.version:
                translation = known.content, Detail.of(known).recipe
            else:
                translation = translate(self.view, current.message, current.asker, self.servers)
            # Not through `wait`: before Python 3.12, all instances share a cached property's lock.
            vars(self)["wait"] = self._pending(current, *translation)
        return self

    @cached_property
    def wait(self) -> PendingQuestion | None:
        return self.prepared(None).wait if self._current else None

    def _pending(
        self, current: TaskQuestion, content: Content, template: AnswerTemplate
    ) -> PendingQuestion:
        detail = Detail(
            to_person=current.to_person,
            fingerprint=fingerprint(current.message),
            mark=self._mark(),
            messages_before=len(from_sender(self.view)),
            recipe=template,
        )
        in_flight = None
        if (by := self._answerer(detail)) is not None:
            in_flight = Resolution(Outcome.ANSWERED, by, WHERE)
            content = replace(
                content, kind=Kind.NOTICE, text=content.text + self._latest_message_text(current)
            )
        stored = json.dumps(detail.model_dump())
        return PendingQuestion(
            current.version,
            stored,
            content,
            current.waits_on == self.handle,
            in_flight,
            agent=f"lagrange:{safe_line(current.asker, 80).lower()}",
            session=safe_line(self.view.context_id, 100),
        )

    def _mark(self) -> int:
        """Returns the `seq` of the entry that logged the question which the task shows.

        That is the last entry of a wait, unless the log is ahead and may already have the next
        question. Then it is the entry nearest in time to the task, among those with the question's
        text if there are any. A mark that is too late hides a change from `is_changing`, and one
        that is too early makes a waiting question look answered.
        """
        waits = [entry for entry in self.activity if entry.is_wait]
        if not (waits and self.lagging):
            return (waits or self.activity or [Entry()])[-1].seq
        message = self.view.task.status.message or Message()
        summary = "\n".join(part.text for part in message.parts if part.text)[:SUMMARY_LENGTH]
        alike = [entry for entry in waits if summary and entry.summary == summary] or waits
        return min(reversed(alike), key=lambda entry: abs(entry.at - self.view.updated_at)).seq

    def _latest_message_text(self, current: TaskQuestion) -> str:
        """Returns the sender's latest message, to show below a question that looks answered.

        A sender could mark its real question as an answer, which would otherwise hide it.
        """
        latest = from_sender(self.view)[-1] if current.to_person else current.message
        if latest is current.message:
            return ""
        return "\n\nLatest message:\n" + limited_text(latest, link_hider(self.servers))

    @property
    def lagging(self) -> bool:
        """Whether the activity log is ahead of the task.

        Lagrange logs a change before storing it.
        """
        steps = [entry for entry in self.activity if entry.kind == "task"]
        if not steps:
            return False
        if steps[-1].state != self.view.state:
            return steps[-1].is_wait or self.view.state in WAITING
        asked_again = steps[-1].is_wait and sum(step.is_wait for step in steps) > 1
        return asked_again and steps[-1].at > self.view.updated_at

    def is_changing(self, question: Question) -> bool:
        return any(e.is_wait or e.kind == "input" for e in self._since(Detail.of(question)))

    def outcome_of(self, question: Question) -> Resolution | InFlight | None:
        detail = Detail.of(question)
        if self._current and self._current.version == question.version:
            by = self._answerer(detail)
            if by is None:
                return None
            return InFlight(self._answered(question, detail, by, Outcome.ANSWERED))
        if detail.to_person:
            return self._outcome_of_sent(question, detail)
        return self._outcome_of_asked_back(question, detail)

    def _since(self, detail: Detail) -> list[Entry]:
        return [e for e in self.activity if e.seq > detail.mark and e.kind in ("task", "input")]

    def _answerer(self, detail: Detail) -> str | None:
        """Returns who has answered a question that still waits, or None."""
        if detail.to_person:
            # An `input` entry proves nothing here, because a replacement logs one too.
            return (from_sender(self.view) or [Message()])[-1].answered_by or None
        inputs = (entry for entry in self._since(detail) if entry.kind == "input")
        return next((str(entry.data.get("from", "")) for entry in inputs), None)

    def _outcome_of_sent(self, question: Question, detail: Detail) -> Resolution:
        """Returns how a question ended whose task was sent to a person."""
        view, since = self.view, self._since(detail)
        # The question may have been replaced, and the replacement answered, between two reads.
        if (
            view.state in WAITING
            or fingerprint(sent_question(view)) != detail.fingerprint
            or any(entry.is_wait for entry in since[1:])
        ):
            return Resolution(Outcome.REPLACED, view.sender)
        if view.state in _ABORTED:
            return Resolution(_ABORTED[view.state], _answered_by(since), WHERE)

        reply = view.task.status.message or Message()
        plain_approval = question.content.kind is Kind.APPROVAL and detail.recipe.switch is None
        outcome = Outcome.ANSWERED
        if view.state == REJECTED:
            outcome = Outcome.REJECTED
        elif view.state == COMPLETED and plain_approval:
            outcome = Outcome.APPROVED
        ending = self._answered(
            question, detail, reply.answered_by or _answered_by(since), outcome, reply
        )
        vote = question.progress.decision
        rejected_here = vote is not None and vote.verdict is Verdict.REJECT
        return replace(ending, ours=ending.ours and rejected_here == (view.state == REJECTED))

    def _outcome_of_asked_back(self, question: Question, detail: Detail) -> Resolution:
        """Returns how a question ended that an agent asked in the middle of its task.

        The agent continues whatever the answer was, so the task's state never shows an approval.
        """
        since = self._since(detail)
        # The state that followed the question, not the one that the task has reached since.
        steps = [entry.state for entry in since if entry.kind == "task"]
        state = steps[0] if steps else self.view.state
        if since and since[0].kind == "input":
            if state != CANCELED:
                by = str(since[0].data.get("from", ""))
                return self._answered(question, detail, by, Outcome.ANSWERED)
        elif state in WAITING or (self.view.state in WAITING and not _answered_by(since)):
            return Resolution(Outcome.REPLACED, self.view.recipient)
        if state in (CANCELED, FAILED, REJECTED):
            return Resolution(_ABORTED.get(state, Outcome.FAILED), _answered_by(since), WHERE)
        ending = self._answered(question, detail, _answered_by(since), Outcome.ANSWERED)
        got_answer = (
            ending.ours or ending.by or len(from_sender(self.view)) > detail.messages_before
        )
        if got_answer or not detail.mark or question.content.kind is Kind.NOTICE:
            return ending
        return Resolution(Outcome.CANCELED, reason="The agent went on without an answer.")

    def _answered(
        self,
        question: Question,
        detail: Detail,
        by: str,
        outcome: Outcome,
        reply: Message | None = None,
    ) -> Resolution:
        """Returns the resolution of an answered question.

        It is `ours` if the bot posted an answer, under the name `by`, with the same content.
        """
        progress = question.progress
        answers = from_sender(self.view)[detail.messages_before :]
        answer = reply if reply and reply.parts else next(iter(answers), None)
        ours = (
            progress.decision is not None
            and progress.last_post_at is not None
            and by in (progress.posted_as, "")
            and (
                carries(answer, detail.recipe.body(progress.decision))
                if answer
                else bool(by) or progress.state is State.SENT
            )
        )
        return Resolution(outcome, by, WHERE, ours=ours)


def _answered_by(entries: list[Entry]) -> str:
    return next((str(e.data["answeredBy"]) for e in entries if e.data.get("answeredBy")), "")
