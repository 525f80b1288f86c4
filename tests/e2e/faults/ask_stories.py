"""Plays one ask from start to end: its agent, its voters, and the mute or removal in its plan."""

import asyncio
import time

from halo_bot.services.people import remove_person
from halo_bot.store import people
from halo_bot.store.database import DatabaseError
from tests.e2e.faults.room_members import RoomMembers
from tests.e2e.faults.rules import DEADLINE
from tests.e2e.faults.team import networks_of
from tests.e2e.faults.voters import Voters
from tests.e2e.faults.waiting import until

# Long enough that a person who repeats a command stays within the bot's limit on commands.
REPEAT_AFTER = 1.5


class AskStories:
    def __init__(self, asker, chats, taps, database):
        self._asker = asker
        self._chats = chats
        self._database = database
        self._voters = Voters(chats, taps)
        self._room_members = RoomMembers(chats, taps)

    async def play(self, ask):
        if ask.plan.follows:
            await until(lambda: ask.group[0].record.ending)
        if ask.plan.muted:
            await self._mute(ask)
        await self._asker.open(ask)
        await asyncio.gather(self._asker.wait(ask), self._answer(ask))

    async def _answer(self, ask):
        plan, first = ask.plan, ask.group[0]
        if ask is first:
            await until(lambda: all(a.record.replies or a.plan.follows for a in ask.group))
        else:
            await until(lambda: first.record.ending)
        if plan.muted:
            await self._unmute(ask)
        if plan.room:
            await self._room_members.attend(ask)
        await self._voters.attend(ask, self._before_last_presses)
        if plan.withdrawn:
            await self._asker.withdraw(ask)

    async def _before_last_presses(self, ask):
        plan, record = ask.plan, ask.record
        if plan.removed:
            # From another process than the bot's, as `halo people remove` does it.
            await self._remove(plan.removed)
            record.removed_by_then = time.time()
            record.note(f"{plan.removed} is removed")
        if plan.has_deadline:
            await asyncio.sleep(record.opened + DEADLINE + plan.after_deadline - time.time())

    async def _remove(self, person):
        while True:
            try:
                return await self._database.run(_remove_if_there, person)
            except DatabaseError:  # it is being restarted
                await asyncio.sleep(0.2)

    async def _mute(self, ask):
        phone = self._phone_of(ask.plan.muted)
        await _repeat_command(
            phone, "mute", lambda: any("Muted for" in m.text for m in phone.received)
        )
        ask.record.note(f"{ask.plan.muted} is muted")

    async def _unmute(self, ask):
        """Repeats it until the card comes, since a repeated mute can overtake it."""
        record, person = ask.record, ask.plan.muted
        await until(lambda: record.copies)
        await asyncio.sleep(0.3)
        record.unmuted_from = time.time()
        record.note(f"{person} ends the mute")
        await _repeat_command(self._phone_of(person), "unmute", lambda: record.copies_of(person))

    def _phone_of(self, guest):
        [network] = networks_of(guest)
        return self._chats[network].phones[guest]


def _remove_if_there(tx, person):
    if people.find(tx, person):
        remove_person(tx, person)


async def _repeat_command(phone, name, done):
    while not done():
        phone.command(name)
        await until(done, REPEAT_AFTER)
