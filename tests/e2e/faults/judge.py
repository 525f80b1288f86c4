"""Holds the bot to its promises, and collects the breaches."""

import asyncio
import time

from tests.e2e.faults import (
    ask_checks,
    checks,
    ledger_checks,
    person_checks,
    room_checks,
    rule_checks,
)
from tests.e2e.faults.checks import Breach
from tests.e2e.faults.waiting import Patience, finish

ASK_CHECKS = (rule_checks, room_checks, person_checks, ask_checks)
REPEATS_AT_ONCE = 4


class Judge:
    def __init__(self, fixture):
        self.breaches = []
        self.unconfirmed = 0  # stale copies that the bot could not know of
        self.fixed = 0  # those of them that had buttons, and were put right by a tap
        self.events = 0  # in the ledger's chain
        self._fixture = fixture

    def failures(self):
        """Of the processes and of the run's own tasks. It is quick, unlike the other checks."""
        died = [bot for bot in self._fixture.bots if bot.died]
        return [
            *(Breach(checks.CRASHED, f"it exited, saying:\n{b.new_log()[-3000:]}") for b in died),
            *self._fixture.failures,
        ]

    def read_logs(self):
        for bot in self._fixture.bots:
            self.breaches += checks.in_log(bot.new_log())

    async def settles(self, batch, unfinished=lambda: 0):
        """Whether the work gets finished with no promise broken. Else it adds to `breaches`.

        It waits for as long as the bot makes progress, and meanwhile looks only at the questions
        that were still wrong. The verdict is always on the whole batch.
        """
        patience, suspects = Patience(), batch
        while not (breaches := self._permanent(suspects)):
            began = time.monotonic()
            breaches = self._outstanding(suspects)
            left = len(breaches) + unfinished()
            if left and patience.lasts(left):
                suspects = suspects.only({breach.question for breach in breaches})
                await asyncio.sleep(max(0.1, min(1.0, 20 * (time.monotonic() - began))))
            elif suspects is not batch:
                suspects = batch
            elif left:
                break
            else:
                return True
        self.breaches += breaches or [Breach(checks.LOST, "the run did not come to an end")]
        return False

    async def try_what_is_left(self, batch):
        """A button shows that it works only when it is tapped, so now each one left is."""
        fixture = self._fixture
        over = [question for question in batch.questions if question.record.ending]
        left = [question for question in batch.questions if question.record.open]
        stale = [(question, copy) for question in over for copy in checks.stale(question)]
        stale += [(ask, copy) for ask in batch.asks for copy in ask_checks.stale(ask)]
        self.unconfirmed += len(stale)
        stale = [(question, copy) for question, copy in stale if copy.buttons]
        waiting = [(question, copy) for question in left for copy in question.record.copies]

        trials = {fixture.spawn(fixture.taps.try_out(*pair)): pair for pair in stale + waiting}
        for question, copy in map(trials.get, await finish(trials)):
            promise = checks.LYING if question.record.ending else checks.LOST
            self.breaches.append(Breach(promise, f"no tap changes {copy}", question))
        if self.breaches:
            return
        for question in left:
            fixture.person.attend(question, chats=1)
        if await self.settles(batch, lambda: sum(not question.record.ending for question in left)):
            self.fixed += len(stale)

    async def audit(self, everything):
        """Last of all, so that the ledger would show whatever the repeats had opened."""
        fixture, turns = self._fixture, asyncio.Semaphore(REPEATS_AT_ONCE)

        async def repeat(ask):
            async with turns:
                await fixture.asker.repeat(ask)

        stuck = await finish(fixture.spawn(repeat(ask), ask) for ask in everything.asks)
        if stuck or await finish([reading := fixture.spawn(fixture.asker.events())]):
            self.breaches.append(Breach(checks.CRASHED, "the inbox no longer answers"))
        elif await self.settles(everything):
            events = reading.result()
            self.breaches += ledger_checks.of_asks(everything.asks, events)
            chain = await ledger_checks.whole_ledger(fixture.environment)
            self.breaches += ledger_checks.of_chain(chain, events)
            self.events = len(chain.events)

    def _permanent(self, batch):
        return self.failures() or [
            *(breach for question in batch.questions for breach in checks.permanent(question)),
            *(b for ask in batch.asks for module in ASK_CHECKS for b in module.permanent(ask)),
            *self._fixture.receiver.permanent(batch.asks),
        ]

    def _outstanding(self, batch):
        chats = self._fixture.chats
        return [
            *(b for question in batch.questions for b in checks.outstanding(question, chats)),
            *(b for ask in batch.asks for b in room_checks.outstanding(ask)),
            *(b for ask in batch.asks for b in person_checks.outstanding(ask, chats)),
            *(b for ask in batch.asks for b in ask_checks.outstanding(ask, chats)),
            *self._fixture.receiver.outstanding(batch.asks),
        ]
