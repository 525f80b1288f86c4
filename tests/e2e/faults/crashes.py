"""Kills the bot's replicas and restarts its database, mostly in the middle of a call."""

import asyncio
from contextlib import ExitStack, contextmanager, suppress

from tests.e2e.faults.record import stamped
from tests.e2e.faults.waiting import PATIENCE, until

DATABASE_DOWNTIME = 1.0
FOLLOWER_SHARE = 0.3


class Crashes:
    def __init__(self, bots, agents, chats, injector):
        self._bots = bots
        self._agents = agents
        self._chats = chats
        self._injector = injector
        self._chance = injector.chance("kills")
        self._full_syncs = agents.full_syncs

    async def bots_are_up(self):
        """Waits until every replica serves, and one of them has taken up the work."""

        def up():
            syncing = self._agents.full_syncs > self._full_syncs
            return syncing and all(bot.serves for bot in self._bots)

        await until(lambda: up() or any(bot.died for bot in self._bots), 2 * PATIENCE)

    async def kill(self):
        await self.bots_are_up()
        await asyncio.sleep(self._chance.uniform(0, 0.8))
        gate, during = await self._hold_a_call()
        leaders = [bot for bot in self._bots if bot.leads] or self._bots
        followers = [bot for bot in self._bots if bot not in leaders]
        spares_leader = followers and self._chance.random() < FOLLOWER_SHARE
        bot = (followers if spares_leader else leaders)[0]
        if bot.died:
            gate.open()
            return
        with ExitStack() as stack:
            if not spares_leader:
                stack.enter_context(self._leader_is_cut_off(has_successor=bool(followers)))
            await bot.kill()
            self._injector.note("kill", f"of {bot.log.stem} {during}")
            if followers:
                self._injector.counts[f"kill of a {'follower' if spares_leader else 'leader'}"] += 1
            gate.open()
            # Many turns of the loop, so that what the dead process had sent is served first.
            for _ in range(10):
                await asyncio.sleep(0.005)
        await bot.start()
        self._injector.history.append(stamped("restart"))

    async def restart_database(self, postgres):
        await self.bots_are_up()
        gate, during = await self._hold_a_call()
        with self._leader_is_cut_off(has_successor=True):
            await asyncio.to_thread(postgres.stop)
            self._injector.note("database restart", during)
            gate.open()
            await asyncio.sleep(DATABASE_DOWNTIME)
        await asyncio.to_thread(postgres.start)
        self._injector.history.append(stamped("the database is back"))

    async def _hold_a_call(self):
        """The middle of a call is where a crash can do harm. Returns its gate, and its name."""
        chance, networks = self._chance, [chats.network for chats in self._chats]
        sends = [network.send_call for network in networks]
        edits = [network.edit_call for network in networks]
        presses = ["getUpdates", "webhook"]
        calls = chance.choice((sends, sends, ["answer"], ["answer"], edits, presses, []))
        gate = self._injector.hold_next(calls, after=chance.random() < 0.7)
        with suppress(TimeoutError):
            await asyncio.wait_for(gate.reached.wait(), 1.0 if calls else chance.random() / 2)
        return gate, f"during {' or '.join(calls)}" if gate.reached.is_set() else ""

    @contextmanager
    def _leader_is_cut_off(self, *, has_successor):
        with ExitStack() as stack:
            for chats in self._chats:
                stack.enter_context(chats.losing_last_replies(whole_block=has_successor))
            yield
        self._full_syncs = self._agents.full_syncs
