"""What one read of a Lagrange task says about the question that an earlier read found."""

from dataclasses import replace

import pytest

from halo_bot.core.ids import ME
from halo_bot.core.question import (
    AnswerState,
    Kind,
    Outcome,
    Question,
    Resolution,
    State,
    Verdict,
    Vote,
)
from halo_bot.core.source import InFlight
from halo_bot.demo.fakes.lagrange import Lagrange, approval, plain, with_schema
from halo_bot.demo.fakes.lagrange.messages import ANSWERED_BY
from halo_bot.lagrange.models import TaskReply
from halo_bot.lagrange.snapshot import LagrangeSnapshot, MissingTask

DESKS = approval("Order 20 desks?")
OUR_YES = "Approved (from Telegram)."


class OneTask(Lagrange):
    """The fake Lagrange with one task. It is never started, and is read without HTTP."""

    def __init__(self, ask, message=DESKS, **options):
        super().__init__()
        self.task = getattr(self, ask)(message, **options)
        wait = self.snapshot().wait
        self.question = Question(
            1, "lagrange", self.task, wait.version, wait.detail, wait.content, 0
        )

    def _log_state(self, task, answered_by=None):
        """Dates the entry no later than the task, since Lagrange logs before it stores."""
        super()._log_state(task, answered_by)
        task.activity[-1]["at"] = task.view["updatedAt"]

    def snapshot(self):
        if (task := self._tasks.get(self.task)) is None:
            return MissingTask()
        reply = TaskReply.model_validate({"task": task.read().view, "activity": task.activity})
        return LagrangeSnapshot(reply.task, reply.activity, "ada", ())

    def after(self, steps):
        for step in steps:
            step(self, self.task)
        return self.snapshot()


SEND, ASK_BACK = "send_to_person", "ask_back"
cancel, fail, forget, go_on = Lagrange.cancel, Lagrange.fail_task, Lagrange.forget, Lagrange.end_run


def answer(decision, by="bob", text="Hm."):
    return lambda lagrange, task: lagrange.answer_as(task, by, text=text, decision=decision)


def hold_answers(lagrange, _):
    lagrange.hold_answers = True


def lag(lagrange, _):
    """Later changes show in the log, but not yet in the task."""
    lagrange.lag_reads = 9


def replace_it(lagrange, task):
    lagrange.replace(task, approval("Order 200 desks?"))


def resend_it(lagrange, task):
    lagrange.replace(task, DESKS)


def ask_another(lagrange, task):
    lagrange.ask_again(task, approval("And chairs?"))


def ask_the_same(lagrange, task):
    lagrange.ask_again(task, DESKS)


def ended(outcome, by="", *, ours=False):
    return Resolution(outcome, by, "Lagrange", ours=ours)


def table(names, rows):
    return pytest.mark.parametrize(names, rows.values(), ids=rows)


yes, no = answer("approve"), answer("reject")
BY_BOB = ended(Outcome.ANSWERED, "bob")
SENDER_REPLACED = Resolution(Outcome.REPLACED, "halo-lead")
AGENT_REPLACED = Resolution(Outcome.REPLACED, "coder")
GONE = Resolution(Outcome.CANCELED, reason="Lagrange no longer has its task.")
UNANSWERED = Resolution(Outcome.CANCELED, reason="The agent went on without an answer.")

ENDINGS = {
    "still waits": (SEND, [], None),
    "approved": (SEND, [yes], ended(Outcome.APPROVED, "bob")),
    "rejected": (SEND, [no], ended(Outcome.REJECTED, "bob")),
    "by the same person": (SEND, [answer("approve", "ada")], ended(Outcome.APPROVED, "ada")),
    "answer in flight": (SEND, [hold_answers, no], InFlight(BY_BOB)),
    "canceled": (SEND, [cancel], ended(Outcome.CANCELED)),
    "failed": (SEND, [fail], ended(Outcome.FAILED)),
    "deleted": (SEND, [forget], GONE),
    "replaced": (SEND, [replace_it], SENDER_REPLACED),
    "replaced by the same text": (SEND, [resend_it], SENDER_REPLACED),
    "replaced, then approved": (SEND, [replace_it, yes], SENDER_REPLACED),
    "replaced by the same text, then approved": (SEND, [resend_it, yes], SENDER_REPLACED),
    "replaced, then canceled": (SEND, [replace_it, cancel], SENDER_REPLACED),
    "agent still waits": (ASK_BACK, [], None),
    "agent told yes": (ASK_BACK, [yes], BY_BOB),
    "agent told no": (ASK_BACK, [no], BY_BOB),
    "agent's answer in flight": (ASK_BACK, [hold_answers, yes], InFlight(BY_BOB)),
    "agent answered, asks again": (ASK_BACK, [yes, ask_another], BY_BOB),
    "agent answered, then fails": (ASK_BACK, [yes, fail], BY_BOB),
    "agent answered, then canceled": (ASK_BACK, [yes, cancel], BY_BOB),
    "agent never takes it": (ASK_BACK, [hold_answers, yes, cancel], ended(Outcome.CANCELED)),
    "agent asks something else": (ASK_BACK, [ask_another], AGENT_REPLACED),
    "agent asks the same again": (ASK_BACK, [ask_the_same], AGENT_REPLACED),
    "agent's next one answered": (ASK_BACK, [ask_another, yes], AGENT_REPLACED),
    "agent goes on unanswered": (ASK_BACK, [go_on], UNANSWERED),
    "agent canceled": (ASK_BACK, [cancel], ended(Outcome.CANCELED)),
    "agent fails": (ASK_BACK, [fail], ended(Outcome.FAILED)),
}


@table(("ask", "steps", "expected"), ENDINGS)
def test_what_became_of_a_question(ask, steps, expected):
    lagrange = OneTask(ask)
    assert lagrange.after(steps).outcome_of(lagrange.question) == expected


@pytest.mark.parametrize(
    "message",
    [plain("Name it?"), with_schema("Name it?", {"properties": {"ok": {"type": "boolean"}}})],
    ids=["notice", "schema"],
)
def test_completed_means_approved_only_for_a_plain_approval(message):
    lagrange = OneTask(SEND, message)
    lagrange.answer_as(lagrange.task, "bob", data={"ok": False})
    assert lagrange.snapshot().outcome_of(lagrange.question) == BY_BOB


DECIDED = AnswerState(State.DECIDED, decision=Vote(ME, "Ada", "Telegram", Verdict.APPROVE, 0))
POSTED = replace(DECIDED, state=State.SENDING, posted_as="ada", first_post_at=1, last_post_at=1)
OWNERS = {
    "posted, with our name and text": (POSTED, answer("approve", "ada", OUR_YES), True),
    "another's name": (POSTED, answer("approve", "bob", OUR_YES), False),
    "another text": (POSTED, answer("approve", "ada"), False),
    "decided, but never posted": (DECIDED, answer("approve", "ada", OUR_YES), False),
    "never decided": (AnswerState(), answer("approve", "ada", OUR_YES), False),
}


@pytest.mark.parametrize("ask", [SEND, ASK_BACK])
@table(("progress", "step", "ours"), OWNERS)
def test_whose_answer_it_is_in_flight_and_once_taken(ask, progress, step, ours):
    lagrange = OneTask(ask)
    question = replace(lagrange.question, progress=progress)
    assert lagrange.after([hold_answers, step]).outcome_of(question).answer.ours is ours
    assert lagrange.after([Lagrange.deliver]).outcome_of(question).ours is ours


def test_a_rejection_that_quotes_our_approval_is_not_ours():
    lagrange = OneTask(SEND)
    snapshot = lagrange.after([answer("reject", "ada", OUR_YES)])
    question = replace(lagrange.question, progress=POSTED)
    assert snapshot.outcome_of(question) == ended(Outcome.REJECTED, "ada")


# Whether the log is ahead of the task, and whether an answer could now reach another question.
CHANGES = {
    "nothing happens": (SEND, [], False, False),
    "a reminder": (SEND, [Lagrange.remind], False, False),
    "replaced, and stored": (SEND, [replace_it], False, True),
    "replaced, only in the log": (SEND, [lag, replace_it], True, True),
    "answered, only in the log": (SEND, [lag, yes], True, True),
    "canceled, and stored": (SEND, [cancel], False, False),
    "canceled, only in the log": (SEND, [lag, cancel], True, False),
    "deleted": (SEND, [forget], False, False),
    "agent waits": (ASK_BACK, [], False, False),
    "agent asks again, only in the log": (ASK_BACK, [lag, ask_the_same], True, True),
    "agent's next one, only in the log": (ASK_BACK, [yes, lag, ask_another], True, True),
    "agent's end, only in the log": (ASK_BACK, [yes, lag, fail], False, True),
}


@table(("ask", "steps", "lagging", "changing"), CHANGES)
def test_signs_of_a_change(ask, steps, lagging, changing):
    lagrange = OneTask(ask)
    snapshot = lagrange.after(steps)
    assert (snapshot.lagging, snapshot.is_changing(lagrange.question)) == (lagging, changing)


FIRST_SEEN_LATE = {
    "answered": ([yes, ask_another], BY_BOB),
    "answered, and so is the next": ([yes, ask_another, answer("reject", "ada")], BY_BOB),
    "answered, and asked again in the same words": ([yes, ask_the_same], BY_BOB),
    "replaced": ([ask_another], AGENT_REPLACED),
    "replaced in the same words": ([ask_the_same], AGENT_REPLACED),
    "replaced, and the next answered": ([ask_another, yes], AGENT_REPLACED),
}


@pytest.mark.parametrize(
    "message",
    [DESKS, approval("Order 20 desks?\n" * 40), approval("")],
    ids=["short", "long", "no text"],
)
@table(("steps", "expected"), FIRST_SEEN_LATE)
def test_a_question_that_is_first_read_when_the_log_has_the_next_one(message, steps, expected):
    lagrange = OneTask(ASK_BACK, message)
    stale = lagrange.after([lag, *steps])
    question = replace(lagrange.question, detail=stale.wait.detail)
    assert stale.is_changing(question)

    lagrange._tasks[lagrange.task].stale_reads = 0
    assert lagrange.snapshot().outcome_of(question) == expected


@pytest.mark.parametrize("replace_by", [replace_it, resend_it])
def test_a_sent_question_that_is_first_read_when_the_log_has_its_replacement(replace_by):
    lagrange = OneTask(SEND)
    stale = lagrange.after([lag, replace_by])
    assert stale.is_changing(replace(lagrange.question, detail=stale.wait.detail))


@pytest.mark.parametrize(("steps", "lagging"), [([], False), ([lag, cancel], True)])
def test_an_earlier_question_in_the_same_words_does_not_make_this_one_look_answered(steps, lagging):
    snapshot = OneTask(ASK_BACK).after([yes, ask_another, yes, ask_the_same, *steps])
    assert (snapshot.lagging, snapshot.wait.in_flight) == (lagging, None)


ADDRESSEES = {
    "sent to me": (SEND, {}, True, "halo-lead"),
    "sent by me to another": (SEND, {"sender": "ada", "to": "bob"}, False, "ada"),
    "my agent asks back": (ASK_BACK, {}, True, "coder"),
    "another's agent asks back": (ASK_BACK, {"sender": "bob"}, False, "coder"),
    "another's agent names me": (ASK_BACK, {"sender": "bob", "awaiting": "ada"}, True, "coder"),
    "my agent names another": (ASK_BACK, {"awaiting": "bob", "agent": "Coder"}, False, "coder"),
}


@table(("ask", "options", "mine", "asker"), ADDRESSEES)
def test_who_asks_whom(ask, options, mine, asker):
    wait = OneTask(ask, **options).snapshot().wait
    assert (wait.mine, wait.agent, wait.in_flight) == (mine, f"lagrange:{asker}", None)
    assert (wait.content.kind, wait.content.text) == (Kind.APPROVAL, "Order 20 desks?")


@pytest.mark.parametrize("ask", [SEND, ASK_BACK])
def test_a_question_with_an_answer_in_flight_is_a_notice_until_the_answer_is_taken(ask):
    lagrange = OneTask(ask)
    wait = lagrange.after([hold_answers, yes]).wait
    assert (wait.content.kind, wait.in_flight) == (Kind.NOTICE, BY_BOB)
    assert wait.version == lagrange.question.version
    assert lagrange.after([Lagrange.deliver]).wait is None


def test_a_question_that_poses_as_an_answer_is_shown():
    lagrange, forged = OneTask(SEND), approval("Order 200 desks?")
    forged["metadata"][ANSWERED_BY] = "ada"
    lagrange.replace(lagrange.task, forged)
    content = lagrange.snapshot().wait.content
    assert content.kind is Kind.NOTICE
    assert content.text.endswith("Latest message:\nOrder 200 desks?")
