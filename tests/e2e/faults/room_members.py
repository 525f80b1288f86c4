"""The members of a room, as they press its card: first the onlookers, and then those asked."""

import asyncio
import time
from collections import defaultdict

from tests.e2e.faults.record import APPROVE, REJECT, YES
from tests.e2e.faults.taps import waits
from tests.e2e.faults.team import NETWORKS, ROOMS, STRANGER
from tests.e2e.faults.waiting import until


class RoomMembers:
    def __init__(self, chats, taps):
        self._chats = chats
        self._taps = taps
        # By chat. An Approve in a room takes back the last one's step, so a person takes turns.
        self._turns = defaultdict(asyncio.Lock)

    async def attend(self, ask):
        """Returns when the bot has taken every press that the plan has for the room."""
        plan, record = ask.plan, ask.record
        await until(lambda: record.copies_of(ROOMS[plan.room]) or record.ending)
        if record.ending:
            return
        card = ask.chance.choice(record.copies_of(ROOMS[plan.room]))
        buttons = card.buttons
        members = [STRANGER, *(person for person in NETWORKS if plan.room in NETWORKS[person])]
        onlookers = [person for person in members if person not in plan.entitled]
        await asyncio.gather(*(self._look_on(ask, card, buttons, p) for p in onlookers))
        await asyncio.gather(*(self._vote(ask, card, buttons, p) for p in plan.in_room))

    async def _look_on(self, ask, card, buttons, person):
        phone, taps = self._chats[card.network].phones[person], []

        def taken():
            return {label for label, tap in taps if tap.acknowledged} == buttons.keys()

        for within in waits():
            ask.record.note(f"the onlooker {person} presses each button of {card}")
            taps += [(label, phone.press(card.message, data)) for label, data in buttons.items()]
            if await until(taken, within):
                ask.record.onlookers.add(person)
                return

    async def _vote(self, ask, card, buttons, person):
        record, wish = ask.record, ask.plan.in_room[person]

        def steps():
            return [c for c in record.copies_of(person, card.network) if YES in c.buttons]

        def done():
            if wish == REJECT:
                return any(p.tap.acknowledged for p in record.presses_by(person, card.network))
            counted = any("approval is counted" in c.foot for c in record.copies_of(person))
            return record.ending or (counted if wish == YES else steps())

        label = REJECT if wish == REJECT else APPROVE
        async with self._turns[person, card.network]:
            for within in waits():
                if done():
                    break
                if steps():
                    await self._taps.tap_and_watch(ask, steps()[-1], YES, within)
                else:
                    self._taps.tap_once_or_twice(ask, card, label, buttons[label], person)
                    await until(lambda: done() or steps(), 2 * within)
        if wish == REJECT:
            record.rejected_by_then = time.time()
