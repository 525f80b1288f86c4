"""One run: pair, ask while faults are injected, and hold the bot to its promises."""

import asyncio
import os
import time
from collections import Counter
from contextlib import AsyncExitStack

from tests.e2e.faults import checks
from tests.e2e.faults.fixture import Fixture
from tests.e2e.faults.injector import FaultInjector
from tests.e2e.faults.judge import Judge
from tests.e2e.faults.rounds import Batch, write_rounds
from tests.e2e.faults.waiting import PATIENCE, until

MEMORY_SAMPLES = 20


class Run:
    """`folder` gets the bot's logs. `postgres` is a server to restart halfway through."""

    def __init__(self, options, storage, folder, postgres=None):
        self.options = options
        self.injector = FaultInjector(options.seed)
        self._rounds = write_rounds(options.seed, options.questions)
        steps = [step for steps in self._rounds for step in steps]
        self.everything = Batch.of(steps)
        self.begun = 0  # questions
        self.memory = []  # questions begun and the largest replica's megabytes, since the last kill
        self.seconds = self.bot_cpu = self.own_cpu = 0.0
        self._fixture = Fixture(self.injector)
        self.judge = Judge(self._fixture)
        self._storage = storage
        self._folder = folder
        self._postgres = postgres
        last, kills = int(len(steps) * (1 - options.unkilled)), options.kills
        self._kills_after = Counter(max(1, last * n // kills) for n in range(1, kills + 1))
        self._restart_after = len(steps) // 2 if postgres else None
        self._steps_begun = 0

    @property
    def breaches(self):
        return self.judge.breaches

    @property
    def asked(self):
        opened = sum(bool(ask.record.replies) for ask in self.everything.asks)
        return opened + sum(bool(question.record.task) for question in self.everything.questions)

    async def go(self, after_round=lambda run: None):
        began, cpu = time.monotonic(), os.times()
        async with AsyncExitStack() as stack:
            await self._fixture.set_up(
                stack, self.options, self.everything, self._storage, self._folder
            )
            playing = self._fixture.spawn(self._play(after_round))
            await asyncio.wait([playing], timeout=60 * self.options.minutes)
            if not playing.done():
                late = f"it is broken off after {self.options.minutes:g} minutes"
                self.breaches.append(checks.Breach(checks.UNFINISHED, late))
            self.breaches.extend(b for b in self._fixture.failures if b not in self.breaches)
            self.judge.read_logs()
        if self.options.judges_memory and not self.breaches:
            self.breaches.extend(checks.of_memory(self.memory))
        user, system, bot_user, bot_system, _ = (
            b - a for a, b in zip(cpu, os.times(), strict=True)
        )
        self.own_cpu, self.bot_cpu = user + system, bot_user + bot_system
        self.seconds = time.monotonic() - began
        return self

    async def _play(self, after_round):
        for steps in self._rounds:
            await self._play_round(steps)
            if self.breaches:
                return
            self._fixture.forget_traffic(Batch.of(steps))
            after_round(self)
        await self.judge.audit(self.everything)

    async def _play_round(self, steps):
        batch, live = Batch.of(steps), set()
        await self._ask_under_faults(steps, live)
        if await self.judge.settles(batch, lambda: len(live)):
            await self.judge.try_what_is_left(batch)
        self.judge.read_logs()

    async def _ask_under_faults(self, steps, live):
        """Keeps the stories that have begun and not ended in `live`."""
        fixture, window = self._fixture, self.options.in_flight
        self.injector.active = True
        disruptions = fixture.spawn(
            self.injector.disrupt_services(fixture.agents, *fixture.services)
        )
        for step in steps:
            # The load follows the bot. A few stuck stories do not stop the others.
            await until(lambda: len(live) < window or self.judge.failures(), PATIENCE)
            if len(live) >= window or any(bot.died for bot in fixture.bots):
                break
            stories = [fixture.spawn(fixture.agents.play(step.task, fixture.person), step.task[0])]
            stories += [fixture.spawn(fixture.ask_stories.play(ask), ask) for ask in step.asks]
            for story in stories:
                live.add(story)
                story.add_done_callback(live.remove)
            await asyncio.sleep(0.02)
            await self._after_step(len(step.task) + len(step.asks))
        await fixture.crashes.bots_are_up()
        await until(lambda: not live, 1.5)
        self.injector.active = False
        await disruptions

    async def _after_step(self, questions):
        fixture, interval = self._fixture, max(1, self.options.questions // MEMORY_SAMPLES)
        self._steps_begun += 1
        self.begun += questions
        if self.begun % interval < questions and all(bot.serves for bot in fixture.bots):
            self.memory.append((self.begun, max(bot.resident_megabytes() for bot in fixture.bots)))
        for _ in range(self._kills_after[self._steps_begun]):
            await fixture.crashes.kill()
            self.memory.clear()
        if self._steps_begun == self._restart_after:
            await fixture.crashes.restart_database(self._postgres)
