"""The faults of the three services: those of single calls, and those that last a while."""

import asyncio
import random
from collections import Counter
from dataclasses import dataclass

from halo_bot.demo.fakes.server import Drop, Gate, Html, LoseReply, Status
from tests.e2e.faults.record import stamped
from tests.e2e.faults.script import deal

FAULT_RATE = 0.06
MAX_DELAY = 0.15
MAX_DEALS = 10_000


@dataclass(frozen=True)
class LateError:
    """Let the request take effect, then reply 502, as a proxy that lost its upstream does."""


_TITLES = {
    Drop: "dropped connection",
    LoseReply: "lost reply",
    LateError: "5xx after the effect",
    Html: "web page for a reply",
    Gate: "slow call",
}
CALL_FAULTS = ("429", "5xx", *_TITLES.values())


class FaultInjector:
    def __init__(self, seed):
        self.counts = Counter()
        # The faults that affect every question, for a failure's history.
        self.history = []
        self.active = False
        self._seed = seed
        self._chances = {}
        self._held = None

    def chance(self, purpose):
        """One source each, so that the order of events in one place does not shift the others."""
        if purpose not in self._chances:
            self._chances[purpose] = random.Random(f"{self._seed} {purpose}")
        return self._chances[purpose]

    def injects(self, fault, rate):
        """Whether this fault happens now. If so it is counted."""
        injected = self.active and self.chance(fault).random() < rate
        self.counts[fault] += injected
        return injected

    def note(self, fault, detail=""):
        self.counts[fault] += 1
        self.history.append(stamped(f"{fault} {detail}".strip()))

    def hold_next(self, calls, *, after):
        """Holds the next call with one of these names at the gate returned. Open it to give up."""
        gate = Gate(after=after)
        self._held = calls, gate
        return gate

    def fault_for(self, name, planned=None):
        """The fault for a call of this name, if any, and what to call it."""
        if planned:
            fault = planned
        elif self._held and name in self._held[0]:
            (_, gate), self._held = self._held, None
            return gate, "held for a kill"
        elif self.active and self.chance(name).random() < FAULT_RATE:
            fault = self._draw(self.chance(name))
        else:
            return None, ""
        self.counts[_title(fault)] += 1
        return fault, _title(fault)

    def _draw(self, chance):
        if chance.random() < 0.25:
            gate = Gate(after=chance.random() < 0.5)
            asyncio.get_running_loop().call_later(chance.uniform(0, MAX_DELAY), gate.open)
            return gate
        error = Status(chance.choice((500, 502, 503)))
        faults = (Drop(), LoseReply(), error, LateError(), Status(429, retry_after=1), Html())
        return chance.choices(faults, weights=(3, 4, 3, 2, 1, 1))[0]

    def reorder(self, telegram, slack):
        """Telegram's batches come shuffled, and some of Slack's payloads are overtaken."""
        get_updates, deliver = telegram._get_updates, slack.deliver

        async def shuffled(*arguments):
            updates = await get_updates(*arguments)
            if len(updates) > 1 and self.injects("reordered Telegram batch", 0.5):
                updates.reverse()
            return updates

        def delayed(*arguments):
            if self.injects("overtaken Slack payload", 0.1):
                asyncio.get_running_loop().call_later(2 * MAX_DELAY, deliver, *arguments)
            else:
                deliver(*arguments)

        telegram._get_updates, slack.deliver = shuffled, delayed

    async def disrupt_services(self, lagrange, telegram, slack):
        """Disrupts one service after another while `active`. All work again when this returns."""
        chance = self.chance("disruptions")

        def lag(reads):
            lagrange.lag_reads = reads

        def mute(muted):
            lagrange.mute_events = muted
            lagrange.changed()

        disruptions = (
            ("outage of Lagrange", lagrange.stop, lagrange.start),
            ("outage of Telegram", telegram.stop, telegram.start),
            ("outage of Slack", slack.stop, slack.start),
            ("muted event stream", lambda: mute(True), lambda: mute(False)),
            ("lagging reads", lambda: lag(chance.randint(1, 3)), lambda: lag(0)),
            ("dropped event stream", lagrange.drop_streams, None),
            ("dropped Slack socket", slack.drop_sockets, None),
            ("half-open Slack socket", slack.half_open, None),
            ("refreshed Slack socket", slack.refresh, None),
            ("expired Telegram presses", telegram.expire_presses, None),
        )
        if slack.webhooks.url:
            disruptions = [each for each in disruptions if "socket" not in each[0]]
        for name, begin, end in deal(chance, disruptions, MAX_DEALS):
            await asyncio.sleep(chance.uniform(0.1, 0.6))
            if not self.active:
                return
            self.note(name)
            await _call(begin)
            if end:
                await asyncio.sleep(chance.uniform(0.2, 0.6 if "outage" in name else 1.5))
                await _call(end)
                self.history.append(stamped(f"{name} is over"))


def intercept(service, choose, replied=lambda call: None):
    """Like a fake's `chaos`, but `choose` sees the whole call, and `LateError` is known.

    `replied` is told of each call whose own reply went to a connection that was still open.
    """
    reply = service._reply

    async def intercepted(call, request, _):
        fault = choose(call)
        if isinstance(fault, LateError):
            await reply(call, request, None)
            return service.refusal(502, None, None)
        response = await reply(call, request, fault)
        connected = request.transport and not request.transport.is_closing()
        if connected and (fault is None or isinstance(fault, Gate)):
            replied(call)
        return response

    service._reply = intercepted


async def _call(action):
    if (pending := action()) is not None:
        await pending


def _title(fault):
    if isinstance(fault, Status):
        return "429" if fault.code == 429 else "5xx"
    return _TITLES[type(fault)]
