"""Ada, as she answers Lagrange's questions. She taps only buttons that show."""

from tests.e2e.faults.record import REJECT, SEND, YES
from tests.e2e.faults.taps import MAX_TAPS
from tests.e2e.faults.waiting import until


class Person:
    def __init__(self, chats, taps, injector, spawn):
        self._chats = chats
        self._taps = taps
        self._injector = injector
        self._spawn = spawn

    def sees_everywhere(self, question):
        return all(question.record.copies_in(network) for network in self._chats)

    def attend(self, question, chats=None):
        """Starts tapping, in as many chats as the plan says, until the question is settled."""
        chance = question.chance
        networks = chance.sample(list(self._chats), question.plan.chats if chats is None else chats)
        for network, wish in zip(networks, question.wishes(), strict=False):
            self._spawn(self._pursue(question, network, wish))
        if question.plan.outcome == "leave" and chats is None:
            self._spawn(self._hesitate(question, chance.choice(list(self._chats))))

    async def _pursue(self, question, network, wish):
        """A form has one wish for each chat, so no order of its presses ticks anything else."""
        record, chance = question.record, question.chance

        def tappable():
            return [copy for copy in record.copies_in(network) if copy.buttons]

        copy, within = None, 0.5
        for _ in range(MAX_TAPS):
            await until(lambda: tappable() or not record.open)
            if not record.open:
                break
            if copy not in tappable() or chance.random() < 0.15:
                copy = chance.choice(tappable())
            self._taps.stranger(question, copy)
            if await self._taps.tap_and_watch(question, copy, _next_label(copy, wish), within):
                within = 0.5
            else:
                self._injector.counts["tap that showed no effect in time"] += 1
                within = min(2 * within, 2.0)
        if tappable() and self._injector.injects("tap on a settled question", 0.5):
            copy = chance.choice(tappable())
            self._taps.tap(question, copy, _next_label(copy, wish))

    async def _hesitate(self, question, network):
        """Goes as far as the confirmation and no further, while the stranger tries the rest."""
        await until(lambda: question.record.copies_in(network))
        copy = question.record.copies_in(network)[0]
        self._taps.stranger(question, copy, rate=1)
        if self._injector.active and "Approve" in copy.buttons:
            await self._taps.tap_and_watch(question, copy, "Approve", 2.0)
            self._taps.stranger(question, copy, rate=1)


def _next_label(copy, wish):
    if wish == YES:
        return YES if YES in copy.buttons else "Approve"
    if wish == REJECT:
        return REJECT if REJECT in copy.buttons else "Back"
    ticked = set(copy.ticked)
    if missing := wish - ticked:
        return min(missing)
    return f"✓ {min(ticked - wish)}" if ticked - wish else SEND
