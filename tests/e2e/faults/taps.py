"""Taps on a copy: doubled, delivered twice, and joined by a stranger's, as the injector decides."""

import asyncio
from functools import partial
from itertools import repeat

from halo_bot.core.ids import ME
from tests.e2e.faults.record import REJECT, YES, Press
from tests.e2e.faults.team import ROOMS
from tests.e2e.faults.waiting import until

MAX_TAPS = 300


def waits():
    """Yields how long to wait after each tap. It grows, so that repeats cannot swamp a slow bot."""
    yield from (0.5, 0.5, 1.0, 1.0, 2.0, 2.0)
    yield from repeat(4.0, MAX_TAPS)


class Taps:
    def __init__(self, chats, injector):
        self._chats = chats
        self._injector = injector

    def tap(self, question, copy, label, data=None, by=ME):
        """With `data`, on a button that the copy showed earlier, as on a phone that lags.

        `by` is who presses if the copy is a room's.
        """
        person = by if copy.person in ROOMS.values() else copy.person
        phone = self._chats[copy.network].phones[person]
        tap = phone.press(copy.message, data or copy.buttons[label])
        copy.presses.append(Press(person, label, copy.ticked, tap))
        question.record.note(f"{person} taps {label!r} on {copy}")
        self._injector.counts["tap"] += 1
        if copy is not question.record.copies_of(copy.person, copy.network)[-1]:
            self._injector.counts["tap on an older copy"] += 1
        if self._injector.injects("repeated update", 0.1):
            again = partial(self._chats[copy.network].network.service.redeliver, tap)
            asyncio.get_running_loop().call_later(question.chance.uniform(0, 0.5), again)

    def tap_once_or_twice(self, question, copy, label, data=None, by=ME):
        self.tap(question, copy, label, data, by)
        if self._injector.injects("double tap", 0.15):
            self.tap(question, copy, label, data, by)

    async def tap_and_watch(self, question, copy, label, within):
        before = copy.buttons
        self.tap_once_or_twice(question, copy, label)
        return await until(lambda: copy.buttons != before, within)

    async def try_out(self, question, copy):
        """Taps the first button, which decides nothing that is open, until the copy changes."""
        for _ in range(MAX_TAPS):
            label = next(iter(copy.buttons), None)
            if label is None or await self.tap_and_watch(question, copy, label, 3.0):
                return

    def stranger(self, question, copy, rate=0.1):
        if copy.buttons and self._injector.injects("stranger's press", rate):
            # Reject or Yes on an approval. On a form, an option that would spoil the answer.
            labels = list(copy.buttons)
            deciding = next((label for label in (YES, REJECT) if label in labels), labels[-1])
            label = question.chance.choice(labels) if question.is_form else deciding
            self._chats[copy.network].network.eve.press(copy.message, copy.buttons[label])
            question.record.note(f"a stranger presses {label!r} on {copy}")
