"""Everything that takes part in a run: the fakes, the agents, the people and the bot's replicas."""

import asyncio
import traceback
from functools import partial

from halo_bot.app import open_app
from halo_bot.settings import load_settings
from halo_bot.store import chats as stored_chats
from tests.e2e.faults import checks, rules, team
from tests.e2e.faults.agents import Agents
from tests.e2e.faults.ask_stories import AskStories
from tests.e2e.faults.asker import Asker
from tests.e2e.faults.bot import Bot, reserve_port
from tests.e2e.faults.callbacks import FlakyReceiver
from tests.e2e.faults.chats import Chats
from tests.e2e.faults.crashes import Crashes
from tests.e2e.faults.person import Person
from tests.e2e.faults.taps import Taps
from tests.e2e.faults.webhooks import WebhookFaults
from tests.support.networks import SlackNetwork, TelegramNetwork
from tests.support.world import World


class DatabaseInUse(Exception):
    pass


class Fixture:
    def __init__(self, injector):
        self.bots = []
        self.failures = []  # a breach for each of the run's own tasks that raised
        self._injector = injector
        self._tasks = set()

    async def set_up(self, stack, options, everything, storage, folder):
        injector, networks = self._injector, [TelegramNetwork(), SlackNetwork()]
        self.agents = await stack.enter_async_context(Agents(injector))
        self.services = [await stack.enter_async_context(n.service) for n in networks]
        world = World(storage, self.agents, networks)
        guests = [g for ask in everything.asks if (g := ask.plan.muted or ask.plan.removed)]
        phones = {network.title: team.phones_on(network, guests) for network in networks}
        self.receiver = await stack.enter_async_context(FlakyReceiver(injector))
        keys = await _prepare(world, phones, guests, self.receiver)
        self.environment = world.environment

        by_name = {question.name: question for question in everything}
        self.chats = {n.title: Chats(n, phones[n.title], by_name, injector) for n in networks}
        self.taps = Taps(self.chats, injector)
        self.person = Person(self.chats, self.taps, injector, self.spawn)
        reserved = [stack.enter_context(reserve_port()) for _ in range(options.replicas)]
        ports = [socket.getsockname()[1] for socket in reserved]
        urls = [f"http://127.0.0.1:{port}" for port in ports]
        if options.webhooks:
            self.environment["HALO_PUBLIC_URL"] = urls[0]
            for network in networks:
                network.use_webhook(self.environment)
            WebhookFaults(urls, injector, self.spawn).intercept(*self.services)
        for number, port in enumerate(ports, 1):
            self.bots.append(Bot(self.environment, port, folder / f"bot-{number}.log"))
        self.asker = Asker(urls, keys, self.receiver.prefix, injector)
        await stack.enter_async_context(self.asker.session)
        app = await stack.enter_async_context(open_app(load_settings(self.environment)))
        self.ask_stories = AskStories(self.asker, self.chats, self.taps, app.database)
        self.crashes = Crashes(self.bots, self.agents, list(self.chats.values()), injector)
        injector.reorder(*self.services)

        stack.push_async_callback(self._cancel_tasks)
        for bot in self.bots:
            stack.push_async_callback(bot.kill)
            await bot.start()
        await self.crashes.bots_are_up()

    def spawn(self, coroutine, question=None):
        task = asyncio.create_task(coroutine)
        self._tasks.add(task)
        task.add_done_callback(partial(self._on_done, question))
        return task

    def forget_traffic(self, batch):
        """Drops what the fakes keep of a round and no check reads, which is most of the memory."""
        telegram, slack = self.services
        for service in (self.agents, telegram, slack):
            service.calls.clear()
        for sent in (telegram.poster.deliveries, slack.webhooks.posted, slack.envelopes):
            sent.clear()
        slack.interactions._presses.clear()
        slack.socket_mode._unacknowledged.clear()
        for copy in (copy for question in batch for copy in question.record.copies):
            copy.sent_by.params = {}
            if post := slack.workspace.posts.get(copy.message):
                del post.versions[:-1]

    def _on_done(self, question, task):
        self._tasks.remove(task)
        if not task.cancelled() and (error := task.exception()):
            told = "".join(traceback.format_exception(error))
            self.failures.append(checks.Breach(checks.UNEXPECTED, told, question))

    async def _cancel_tasks(self):
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)


async def _prepare(world, phones, guests, receiver):
    """Pairs the team and sets its rules. Returns the agents' keys."""
    async with open_app(load_settings(world.environment)) as app:
        # Its old copies would name messages of this run's, whose ids start again from 1.
        if await app.database.run(stored_chats.paired):
            raise DatabaseInUse("This database has a paired chat. A run needs an empty one.")
    try:
        await world.start()
        await team.gather(world, phones, guests)
        keys = await rules.install(world, receiver)
        await world.delivered()
        return keys
    finally:
        await world.stop()
