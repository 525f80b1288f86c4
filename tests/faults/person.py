"""The paired person, who taps only buttons that show, and a stranger who taps them too."""

import asyncio
from functools import partial

from tests.faults.record import REJECT, SEND, YES, Press, until

MOST_TAPS = 300


class Person:
    def __init__(self, chats, weather, spawn):
        self._chats = {chat.network: chat for chat in chats}
        self._weather = weather
        self._spawn = spawn

    def sees_everywhere(self, question):
        return all(question.record.copies_in(network) for network in self._chats)

    def attend(self, question, chats=None):
        """Starts tapping, in as many chats as the plan says, until the question is settled."""
        chance = question.chance
        networks = chance.sample(list(self._chats), question.plan.chats if chats is None else chats)
        for network, wish in zip(networks, question.wishes(), strict=False):
            self._spawn(self._pursue(question, network, wish))
        if question.plan.fate == "leave" and chats is None:
            self._spawn(self._hesitate(question, chance.choice(list(self._chats))))

    async def _pursue(self, question, network, wish):
        """A form has one wish for each chat, so no order of its presses ticks anything else."""
        record, chance = question.record, question.chance

        def tappable():
            return [copy for copy in record.copies_in(network) if copy.buttons]

        copy, patience = None, 0.5
        for _ in range(MOST_TAPS):
            await until(lambda: tappable() or not record.open)
            if not record.open:
                break
            if copy not in tappable() or chance.random() < 0.15:
                copy = chance.choice(tappable())
            self._stranger(question, copy)
            if await self._tap_and_watch(question, copy, _next_label(copy, wish), patience):
                patience = 0.5
            else:
                self._weather.counts["tap that showed no effect in time"] += 1
                patience = min(2 * patience, 2.0)
        if tappable() and self._weather.strikes("tap on a settled question", 0.5):
            copy = chance.choice(tappable())
            self._tap(question, copy, _next_label(copy, wish))

    async def _hesitate(self, question, network):
        """Goes as far as the confirmation and no further, while the stranger tries the rest."""
        await until(lambda: question.record.copies_in(network))
        copy = question.record.copies_in(network)[0]
        self._stranger(question, copy, rate=1)
        if self._weather.stormy and "Approve" in copy.buttons:
            await self._tap_and_watch(question, copy, "Approve", 2.0)
            self._stranger(question, copy, rate=1)

    async def try_out(self, question, copy):
        """Taps the first button, which never decides, until the copy changes."""
        for _ in range(MOST_TAPS):
            label = next(iter(copy.buttons), None)
            if label is None or await self._tap_and_watch(question, copy, label, 3.0):
                return

    async def _tap_and_watch(self, question, copy, label, patience):
        before = copy.buttons
        self._tap(question, copy, label)
        if self._weather.strikes("double tap", 0.15):
            self._tap(question, copy, label)
        return await until(lambda: copy.buttons != before, patience)

    def _tap(self, question, copy, label):
        side = self._chats[copy.network].side
        tap = side.ada.press(copy.message, copy.buttons[label])
        copy.presses.append(Press(label, copy.ticked, tap))
        question.record.note(f"the person taps {label!r} on {copy}")
        self._weather.counts["tap"] += 1
        if copy is not question.record.copies_in(copy.network)[-1]:
            self._weather.counts["tap on an older copy"] += 1
        if self._weather.strikes("repeated update", 0.1):
            again = partial(side.service.redeliver, tap)
            asyncio.get_running_loop().call_later(question.chance.uniform(0, 0.5), again)

    def _stranger(self, question, copy, rate=0.1):
        if copy.buttons and self._weather.strikes("stranger's press", rate):
            # Reject or Yes on an approval. On a form, an option that would spoil the answer.
            labels = list(copy.buttons)
            label = question.chance.choice(labels) if question.is_form else labels[-1]
            self._chats[copy.network].side.eve.press(copy.message, copy.buttons[label])
            question.record.note(f"a stranger presses {label!r} on {copy}")


def _next_label(copy, wish):
    if wish == YES:
        return YES if YES in copy.buttons else "Approve"
    if wish == REJECT:
        return REJECT if REJECT in copy.buttons else "Back"
    ticked = set(copy.ticked)
    if missing := wish - ticked:
        return min(missing)
    return f"✓ {min(ticked - wish)}" if ticked - wish else SEND
