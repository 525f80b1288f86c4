"""Lagrange's side of each question: the agents that ask, and all that settles it elsewhere.

An answer names a task and not a question, so the bot cannot keep one from a question that takes
over between its last read and its post, or while the answer is queued. No agent here asks in that
gap. At every other moment they do, and the checks excuse nothing.
"""

import asyncio

from halo_bot.demo.fakes.lagrange import Lagrange
from halo_bot.demo.fakes.server import Gate
from tests.e2e.faults.injector import intercept
from tests.e2e.faults.record import Answer
from tests.e2e.faults.waiting import until


class Agents(Lagrange):
    def __init__(self, injector):
        super().__init__()
        # Every answer is queued, and `_take` decides for how long.
        self.hold_answers = True
        self._run = self.start_run("A run that sends the person no news", starter="bob")
        self.full_syncs = 0
        self._injector = injector
        self._current = {}  # by task, the question that it asked last
        self._in_gap = set()  # tasks for which a post may follow with no further read
        self._read_since_answer = set()
        self._posted = set()
        self._traps = {}  # by task and call, what happens just before the bot's next such call
        intercept(self, self._choose)

    async def play(self, questions, person):
        """One task from start to end. It returns early if a question is to be left open."""
        task = ""
        for question, successor in zip(questions, [*questions[1:], None], strict=True):
            record = question.record
            if not record.task:
                await self._ask_next(question, task)
            person.attend(question)
            if question.plan.outcome == "leave":
                return
            if question.plan.outcome == "answer":
                await self._maybe_remind(question)
            else:
                await self._interfere(question, successor, person)
            await until(lambda record=record: record.ending)
            # If the person's answer has ended the task, a new one asks the next question.
            task = record.task if self.state(record.task) == "WORKING" else ""

    async def _ask_next(self, question, task):
        if task:
            await asyncio.sleep(question.chance.choice((0, 0, 0.2)))
            await until(lambda: task not in self._in_gap)
            self.ask_again(task, question.message())
        elif question.to_person:
            task = self.send_to_person(question.message(), run=self._run)
        else:
            task = self.ask_back(question.message(), run=self._run)
        self._asked(question, task)

    def _asked(self, question, task):
        self._current[task], question.record.task = question, task
        question.record.note(f"asked by task {task}, with {self.lag_reads} reads of lag")

    async def _maybe_remind(self, question):
        if question.chance.random() < 0.25:
            await until(lambda: question.record.copies)
            if question.record.open:
                self.remind(question.record.task)
                self._happened(question, "reminder")

    async def _interfere(self, question, successor, person):
        record, plan = question.record, question.plan

        def move():
            if plan.outcome == "cancel":
                self._cancel(question)
            elif record.open and plan.outcome == "replace":
                self._replace(question, successor)
            elif record.open:
                self._answer_elsewhere(question)

        if plan.when in ("read", "post"):
            self._traps[record.task, "task" if plan.when == "read" else "answer"] = move
            return
        if plan.when == "seen":
            await until(lambda: person.sees_everywhere(question))
        elif plan.when == "queued":
            await until(lambda: record.answers)
        else:
            await asyncio.sleep(question.chance.uniform(0, 0.8))
        if plan.outcome == "replace":
            await until(lambda: record.task not in self._in_gap)
        move()

    def _cancel(self, question):
        if not question.record.ending:
            self.cancel(question.record.task)
            question.record.ending = "canceled"
            self._happened(question, "canceled elsewhere")

    def _replace(self, question, successor):
        task = question.record.task
        assert task not in self._in_gap
        (self.replace if question.to_person else self.ask_again)(task, successor.message())
        question.record.ending = "replaced"
        self._happened(question, "replaced elsewhere")
        self._asked(successor, task)

    def _answer_elsewhere(self, question):
        # Also by the person herself, whom the bot can tell from itself only by the words.
        by, body = question.chance.choice(("ada", "bob")), {"text": "As we said on the call."}
        if question.kind in ("approval", "switch"):
            body["decision"] = question.chance.choice(("approve", "reject"))
        self.answer_as(question.record.task, by, **body)
        self._happened(question, "answered elsewhere")
        self._take(question, Answer(body, by))

    def _happened(self, question, event):
        self._injector.counts[event] += 1
        question.record.note(event)

    def _take(self, question, answer):
        record = question.record
        record.answers.append(answer)
        record.note(f"Lagrange accepts {answer.body} from {answer.by or 'the bot'}")
        if len(record.answers) > 1:
            return

        def deliver():
            if not record.ending:
                self.deliver(record.task)
                record.ending = "answered"
                record.note("the agent takes the answer")

        if question.plan.held:
            self._happened(question, "held answer")
            asyncio.get_running_loop().call_later(question.plan.held, deliver)
        else:
            deliver()

    def _choose(self, call):
        task = call.params.get("id")
        self.full_syncs += call.name == "waiting"
        if call.name not in ("task", "answer") or task not in self._current:
            return self._injector.fault_for(call.name)[0]
        question, planned = self._current[task], None
        if call.name == "task":
            # A task's visits take turns, so a new read means that the last one led to no post.
            self._in_gap.discard(task)
        elif question not in self._posted:
            self._posted.add(question)
            planned = question.plan.first_post
        if question.record.decided and (trap := self._traps.pop((task, call.name), None)):
            trap()

        fault, title = self._injector.fault_for(call.name, planned)
        if call.name == "answer" and not isinstance(fault, Gate):
            self._in_gap.discard(task)
        if fault:
            question.record.note(f"Lagrange {call.name}: {title}")
        return fault

    async def serve(self, call, request):
        task = call.params.get("id")
        question = self._current.get(task)
        if question and call.name == "task":
            self._reading(question)
        elif question and call.name == "answer":
            self._in_gap.discard(task)
            question.record.note(f"the bot posts {call.params.get('body')}")
        reply = await super().serve(call, request)
        if question and call.name == "answer":
            body = call.params["body"]
            causes = tuple(
                (copy, press)
                for copy in question.record.copies
                for press in copy.presses
                if question.body_for(press, copy.network) == body
            )
            self._take(question, Answer(body, "", causes, question in self._read_since_answer))
        return reply

    def _reading(self, question):
        record = question.record
        if record.answers:
            self._read_since_answer.add(question)
        elif record.open and record.decided:
            self._in_gap.add(record.task)
        stale = self._tasks[record.task].stale_reads
        event = "the bot reads the task" + (", and gets an older state" if stale else "")
        if not record.history[-1].endswith(event):
            record.note(event)
