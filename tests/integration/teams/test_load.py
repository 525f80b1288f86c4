"""What a step costs does not grow with the bot's people or open questions.

The cost is the number of instructions that SQLite runs, so reading a row counts even if the query
does not return it.
"""

from itertools import count

from halo_bot.app import open_app
from halo_bot.cards import replies
from halo_bot.core.channel import ChannelCall, RateLimit
from halo_bot.core.durations import DAY, HOUR
from halo_bot.inbox import asks as inbox_asks
from halo_bot.schemas.asks import AskRequest
from halo_bot.services import escalation
from halo_bot.settings import load_settings
from halo_bot.store import ask_checks, asks, chats, keys, outbox, stats
from halo_bot.workers import deadlines
from halo_bot.workers.delivery.backlog import WAKE_BATCH
from tests.support.crowd import add_asks, add_people
from tests.support.inbox import BOTH_DATABASES, end_of, post
from tests.support.world import eventually


def cost_of(tx, work, *args):
    sqlite, steps = tx.sql.connection.dbapi_connection, count()
    sqlite.set_progress_handler(lambda: next(steps) < 0, 1)
    try:
        work(tx, *args)
    finally:
        sqlite.set_progress_handler(None, 0)
    return next(steps)


async def all_checked(world):
    async def turn():
        await world.run_timers()
        return await world.db(ask_checks.earliest) > world.clock.now()

    await eventually(turn)


async def costs(world, name):
    key = await world.db(keys.find, await world.agent_key(name))
    config, request = world.app.inbox().config, AskRequest(text="Deploy?", lease=HOUR)
    ask = await world.db(inbox_asks.open_ask, config, key, request)
    row = await world.db(asks.find, ask.id)
    await world.delivered()
    await all_checked(world)

    def ask_and_check(tx):
        inbox_asks.open_ask(tx, config, key, request)
        deadlines.run_due(tx, tx.now)

    steps = {
        "no timer is due": (deadlines.run_due, world.clock.now()),
        "an ask and its timers": (ask_and_check,),
        "a read": (inbox_asks.read, key, ask.id),
        "a grant's waiting asks": (asks.waiting_scopes, key.id),
        "a long poll's check": (asks.still_waiting, [row.question_id]),
        "closing": (inbox_asks.withdraw, key, ask.id),
    }
    return {step: await world.db(cost_of, *call) for step, call in steps.items()}


async def test_no_step_reads_the_other_open_asks(served):
    names = await add_people(served, 4)
    few = await costs(served, "first")
    await add_asks(served, names, 400)
    many = await costs(served, "second")
    assert {step: cost for step, cost in many.items() if not 0 < cost < few[step] + 400} == {}


@BOTH_DATABASES
async def test_a_mass_expiry_is_done_in_batches(served):
    await add_asks(served, await add_people(served, 1), 3 * deadlines.CHECK_BATCH)
    await all_checked(served)

    def closed_by_one_turn(tx):
        tx.now += DAY
        before = stats.load(tx).open_questions
        next_due, _ = deadlines.run_due(tx, up_since=0)
        return before - stats.load(tx).open_questions, next_due <= tx.now

    assert await served.db(closed_by_one_turn) == (deadlines.CHECK_BATCH, True)
    served.clock.jump(DAY)
    await eventually(
        lambda: served.db(stats.load),
        until=lambda load: load.open_questions == 36,  # these have no deadline and no lease
    )


@BOTH_DATABASES
async def test_keys_of_one_name_count_their_own_asks(served):
    config, request = served.app.inbox().config, AskRequest(text="Deploy?")
    first, second = [await served.db(keys.find, await served.db(keys.create_local)) for _ in "ab"]
    for key in (first, second, second):
        await served.db(inbox_asks.open_ask, config, key, request)
    assert [await served.db(asks.count_waiting, key.id) for key in (first, second)] == [1, 2]


async def test_an_absence_is_explained_without_reading_everyone(served, http, team):
    await served.db(escalation.set_away, "bob", served.clock.now() + DAY)
    ask = await post(http, text="Deploy?", to=["bob"])
    assert "have no backup" in (await end_of(http, ask, 0))["undelivered"][0]["reason"]
    read = inbox_asks.read, await served.db(keys.named, "ci"), ask["id"]
    few = await served.db(cost_of, *read)
    await add_people(served, 200)
    assert await served.db(cost_of, *read) < few + 200


async def test_the_status_counts_teammates_who_are_paired(unpaired, halo):
    await unpaired.join("bob")
    shown = (await halo.run("status")).out
    assert "Telegram: paired with 1 other person. To pair me too:" in shown
    assert "Slack: not paired" in shown


@BOTH_DATABASES
async def test_another_process_wakes_only_the_queued_chats_whose_work_changed(served, monkeypatch):
    names, turns = await add_people(served, 3 * WAKE_BATCH), []
    await served.stop()
    hourly = RateLimit(frozenset(ChannelCall), per_second=1 / HOUR, burst=1, per_chat=False)
    monkeypatch.setattr(served.network.channel, "rates", (hourly,))
    read_chat = chats.for_sender
    monkeypatch.setattr(chats, "for_sender", lambda tx, c: turns.append(c) or read_chat(tx, c))
    await served.start()
    await served.reply("help")  # uses up the limit
    theirs = {name: (await served.db(chats.of_person, name))[0].id for name in names}

    async def write_and_await_turns(*people):
        async def had_turns():
            return {theirs[name] for name in people} <= set(turns)

        def add(tx):
            for name in people:
                outbox.add(tx, theirs[name], replies.PAIRED_TO_ANOTHER)

        turns.clear()
        async with open_app(load_settings(served.environment)) as other:
            await other.database.run(add)
        await eventually(had_turns)

    await write_and_await_turns(*names)
    await write_and_await_turns(names[-1])
    await write_and_await_turns(names[-2])
    assert set(turns) == {theirs[names[-2]]}
