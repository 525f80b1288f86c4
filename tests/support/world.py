"""The real bot between the fakes, with a clock that a test can move."""

import asyncio
import socket
import time
from contextlib import AsyncExitStack, contextmanager, suppress
from unittest.mock import patch

from halo_bot.app import open_app
from halo_bot.core.chat import code_hash
from halo_bot.core.durations import HOUR
from halo_bot.core.health import HealthState
from halo_bot.core.ids import ME
from halo_bot.demo.fakes.lagrange import approval
from halo_bot.demo.fakes.server import source_of
from halo_bot.runtime.clock import Clock
from halo_bot.services.pairing import new_code
from halo_bot.settings import load_settings
from halo_bot.store import chats, health, keys, pairing_codes, people, questions
from halo_bot.web.api import serve_api
from halo_bot.web.local_discovery import publish_endpoint
from halo_bot.web.server import bind
from halo_bot.workers import deadlines
from halo_bot.workers.delivery import jobs
from halo_bot.workers.source_sync.poller import FULL_SYNC_INTERVAL


class JumpingClock(Clock):
    def __init__(self):
        self._ahead = 0.0
        self._sleepers = set()
        self._extra_sleep = self._paused = self._set_back = 0.0

    def now(self):
        return time.time() + self._ahead - self._set_back

    def monotonic(self):
        return time.monotonic() + self._ahead

    def jump(self, seconds):
        self._ahead += seconds
        for timeout in self._sleepers:
            if not timeout.expired():
                timeout.reschedule(timeout.when() - seconds)

    def pause(self, seconds):
        """Like `jump`, but as if the process was stopped meanwhile, so that sleeps end late."""
        self._paused += seconds
        self.jump(seconds)

    def set_back(self, seconds):
        """Changes only the wall clock."""
        self._set_back += seconds

    @contextmanager
    def timers_stopped(self):
        """Holds back every sleep that begins in the block, to show that nothing waits for one."""
        self._extra_sleep, before = HOUR, set(self._sleepers)
        yield
        self._extra_sleep = 0.0
        for timeout in self._sleepers - before:
            if not timeout.expired():
                timeout.reschedule(timeout.when() - HOUR)

    async def sleep(self, seconds, wake=None):
        paused = self._paused
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds and seconds + self._extra_sleep) as timeout:
                self._sleepers.add(timeout)
                try:
                    await (wake or asyncio.Event()).wait()
                finally:
                    self._sleepers.remove(timeout)
        return max(0.0, self._paused - paused - seconds)


async def eventually(read, within=10.0, *, until=bool, what=""):
    """Returns the first result of the async `read` that satisfies `until`."""
    result = "nothing"
    try:
        async with asyncio.timeout(within):
            while not until(result := await read()):  # noqa: ASYNC110
                await asyncio.sleep(0.01)
    except TimeoutError as error:
        message = f"never saw {what or source_of(read)}; the last result is {result!r}"
        raise TimeoutError(message) from error
    return result


class World:
    """`network` is the first network, and `phone` is Ada's chat on it."""

    def __init__(self, environment, lagrange, fixtures):
        self.lagrange = lagrange
        self.networks = fixtures
        self.network = fixtures[0]
        self.phone = self.network.ada
        self.clock = JumpingClock()
        self.key = lagrange.key("ada")
        self.environment = environment | {"LAGRANGE_SERVER": lagrange.url, "LAGRANGE_KEY": self.key}
        for network in fixtures:
            self.environment |= network.environment
        self.run = lagrange.start_run("Someone else's run", starter="bob")
        self.app = self.url = None
        self._stack = AsyncExitStack()

    async def start(self, *, wait=True):
        settings = load_settings(self.environment)
        self.app = await self._stack.enter_async_context(open_app(settings, self.clock))
        await self.db(health.save, {})
        self._run_until_stop(self.app.run())
        if self.url:
            await self._serve()
        if wait:
            parts = [f"Lagrange {part}" for part in ("login of me", "events for me", "runs of me")]
            parts = parts if "LAGRANGE_KEY" in self.environment else []
            for part in (*parts, *(network.title for network in self.networks)):
                await self.healthy(part)

    def _run_until_stop(self, work):
        running = asyncio.create_task(work)

        async def cancel():
            running.cancel()
            with suppress(asyncio.CancelledError):
                await running

        self._stack.push_async_callback(cancel)

    async def serve(self):
        """From now on the bot also serves HTTP at `url`, across restarts, as `halo serve` does."""
        if not self.url:
            self._reserve_port()
            await self._serve()

    def use_webhooks(self):
        """From its next start, the bot serves HTTP and has that address as its public URL."""
        if not self.url:
            self._reserve_port()
        self.environment["HALO_PUBLIC_URL"] = self.url
        for network in self.networks:
            network.use_webhook(self.environment)

    def _reserve_port(self):
        self._port = socket.socket()  # bound for good, so that no other test is given it meanwhile
        self._port.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._port.bind(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._port.getsockname()[1]}"

    async def _serve(self):
        listener = self._stack.enter_context(bind(*self._port.getsockname()))
        await self._stack.enter_async_context(publish_endpoint(self.app, listener))
        self._run_until_stop(serve_api(self.app, listener))

    async def agent_key(self, name="ci", **options):
        return await self.app.database.run(keys.create, name, **options)

    async def stop(self):
        await self._stack.aclose()

    async def crash(self):
        """Stops without finishing the calls in hand."""
        with patch("halo_bot.runtime.tasks.STOP_GRACE", 0):
            await self.stop()

    async def restart(self):
        await self.stop()
        await self.start()

    async def db(self, query, *args):
        return await self.app.database.run(query, *args)

    async def _health(self, component):
        return (await self.db(health.load)).get(component)

    async def healthy(self, component):
        await eventually(
            lambda: self._health(component),
            until=lambda status: status and not status.problem,
            what=f"{component!r} healthy",
        )

    async def problem(self, component):
        status = await eventually(
            lambda: self._health(component),
            until=lambda status: status and status.problem and status.state is HealthState.FAILING,
            what=f"a problem with {component!r}",
        )
        return status.problem

    async def code(self, network=None, person=ME):
        code = new_code()
        await self.db(pairing_codes.issue, code_hash(code), (network or self.network).name, person)
        return code

    async def pair(self, network=None, phone=None, person=ME):
        network = network or self.network
        phone = phone or network.ada
        before = len(phone.received)
        network.send_code(phone, await self.code(network, person))
        await phone.until(lambda: any("Paired." in m.text for m in phone.received[before:]))

    async def join(self, person, network=None):
        """Adds a person, and returns their paired phone."""
        network = network or self.network
        await self.db(people.add, person)
        await self.pair(network, phone := network.phone_of(person), person)
        return phone

    async def paired(self):
        return [chat.account for chat in await self.db(chats.paired)]

    async def live(self):
        return await self.db(questions.live_for, ME)

    async def states(self):
        return [question.state for question in await self.live()]

    async def reaches(self, *states):
        wanted = list(states)
        await eventually(self.states, until=lambda now: now == wanted, what=f"the states {wanted}")

    def send(self, message, **options):
        return self.lagrange.send_to_person(message, run=self.run, **options)

    def ask_back(self, message, **options):
        return self.lagrange.ask_back(message, run=self.run, **options)

    async def card(self, text, phone=None):
        """The newest message with this text and with buttons."""
        phone = phone or self.phone
        return await phone.until(
            lambda: next((m for m in reversed(phone.received) if text in m.text and m.rows), None),
            what=f"a card with {text!r}",
        )

    async def ask(self, text="Deploy 1.4?"):
        task = self.send(approval(text))
        return task, await self.card(text[-20:])

    async def tap(self, card, *labels, phone=None):
        """Taps each button once it shows, and returns the last tap once it is acknowledged."""
        phone = phone or self.phone
        for label in labels:
            await phone.until(lambda label=label: label in card.labels, what=f"a button {label!r}")
            tap = phone.tap(card, label)
            await phone.until(lambda tap=tap: tap.acknowledged)
        return tap

    async def approve(self, card, phone=None):
        return await self.tap(card, "Approve", "Yes, approve", phone=phone)

    async def closed(self, card, text):
        await self.network.service.until(
            lambda: text in card.text and not card.rows,
            what=f"{text!r} on a card without buttons",
            state=lambda: f"the card is {card.text!r} {card.labels}",
        )

    async def answered(self, task):
        answers = self.lagrange.answers
        found = await self.lagrange.until(lambda: [a for a in answers if a.task_id == task])
        return found[0].body

    async def reply(self, name, argument="", phone=None):
        """Gives a command. Its reply also shows that all sent before it has been handled."""
        phone = phone or self.phone
        before = len(phone.received)
        phone.command(name, argument)
        return (await phone.until(lambda: phone.received[before:]))[0]

    async def full_sync(self):
        """Lets one full read pass from start to end. It moves the clock by up to half a minute."""
        for _ in range(2):
            before = self.lagrange.count("waiting")
            self.clock.jump(FULL_SYNC_INTERVAL)
            await self.lagrange.until(lambda before=before: self.lagrange.count("waiting") > before)

    async def run_timers(self):
        """Takes one turn for the deadline worker, so that what is due has happened on return."""
        await self.db(deadlines.run_due, self.clock.now())

    async def delivered(self):
        await eventually(
            lambda: self.db(jobs.waiting_chats),
            until=lambda waiting: not waiting,
            what="every chat's queue empty",
        )

    async def settle(self):
        """For showing that something does not happen: by now, it would have."""
        await self.full_sync()
        await self.delivered()

    def cards_with(self, text, phone=None):
        return [message for message in (phone or self.phone).received if text in message.text]


def data_of(card, label):
    return next(button.data for row in card.rows for button in row if button.label == label)
