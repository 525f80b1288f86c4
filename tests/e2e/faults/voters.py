"""The team, as it votes in its private chats by an ask's plan."""

import asyncio
import time

from tests.e2e.faults.ask_checks import yet_to_come
from tests.e2e.faults.record import APPROVE, REJECT
from tests.e2e.faults.taps import waits
from tests.e2e.faults.team import networks_of
from tests.e2e.faults.waiting import until

EDIT_TIMEOUT = 4.0


class Voters:
    def __init__(self, chats, taps):
        self._chats = chats
        self._taps = taps

    async def attend(self, ask, before_last_presses):
        """Returns when the bot has taken every press of the plan, or can take no more.

        Everyone in a round has their last button before anyone presses it. So the presses that
        must not count are really made, though the bot takes those buttons away.
        """
        if ask.plan.silent:
            await until(lambda: ask.record.ending or not any(yet_to_come(ask, self._chats)))
        for wishes in ask.plan.rounds:
            reaching = [
                self._reach(ask, person, network, label)
                for person, label in wishes.items()
                for network in networks_of(person)
            ]
            ready = [button for button in await asyncio.gather(*reaching) if button]
            ask.chance.shuffle(ready)
            if wishes is ask.plan.rounds[-1]:
                await before_last_presses(ask)
            await asyncio.gather(*(self._press(ask, *button) for button in ready))

    async def _reach(self, ask, person, network, label):
        """A copy that shows this button, with the button's label and data. None after the end."""
        record = ask.record

        def usable():
            copies = record.copies_of(person, network)
            return [copy for copy in copies if copy.buttons.keys() & {label, APPROVE}]

        await until(lambda: usable() or record.ending)
        if record.ending:
            return None
        return await self._go_to(ask, ask.chance.choice(usable()), label)

    async def _go_to(self, ask, copy, label):
        for within in waits():
            self._taps.stranger(ask, copy)
            if label in copy.buttons:
                return copy, label, copy.buttons[label]
            if APPROVE not in copy.buttons:
                break
            await self._taps.tap_and_watch(ask, copy, APPROVE, within)
        return None

    async def _press(self, ask, copy, label, data):
        """Confirms again if the person's Approve in a room, on another ask, took the step back."""
        await self._press_until_taken(ask, copy, label, data)
        while label not in (APPROVE, REJECT):
            # The step can also stay, if an Approve that came late has brought it back.
            await until(lambda: label not in copy.buttons or ask.record.ending, EDIT_TIMEOUT)
            if ask.record.ending or not await self._go_to(ask, copy, label):
                return
            await self._press_until_taken(ask, copy, label, data)

    async def _press_until_taken(self, ask, copy, label, data):
        earlier = len(copy.presses)

        def taken():
            return any(p.label == label and p.tap.acknowledged for p in copy.presses[earlier:])

        for within in waits():
            self._taps.tap_once_or_twice(ask, copy, label, data)
            if await until(taken, within):
                if label == REJECT and not ask.record.rejected_by_then:
                    ask.record.rejected_by_then = time.time()
                return
