import asyncio
import socket

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import inspect, select, text

from halo_bot.app import open_app
from halo_bot.core import lifecycle
from halo_bot.core.errors import HaloError
from halo_bot.core.ids import ME
from halo_bot.core.question import Content, Kind, Outcome, Resolution, Verdict, Vote
from halo_bot.services.questions import advance_question, open_question
from halo_bot.settings import load_settings
from halo_bot.store import migrate, questions, tables
from halo_bot.store.database import DatabaseError
from halo_bot.store.signals import DatabaseChanged, QuestionChanged

CONTENT = Content(Kind.APPROVAL, "agent", "NUL \0, half a pair \ud800, '); DROP TABLE x; --")


@pytest.fixture
def opened(storage):
    return lambda **more: open_app(load_settings(storage | more))


@pytest.fixture
async def database(opened):
    async with opened() as app:
        yield app.database


def add(tx):
    return open_question(tx, "origin", "task", CONTENT, agent="ci")


async def test_the_migrations_build_the_schema_that_the_queries_expect(database):
    def differences(tx):
        context = MigrationContext.configure(tx.sql, opts={"version_table": migrate.VERSION_TABLE})
        return compare_metadata(context, tables.metadata), inspect(tx.sql).get_table_names()

    found, names = await database.run(differences)
    assert found == []
    assert all(name.startswith("halo_") for name in names)
    assert ScriptDirectory(str(migrate.SCRIPTS)).get_current_head() == migrate.HEAD


async def test_a_database_from_a_newer_release_is_refused(database, opened):
    newer = text(f"UPDATE {migrate.VERSION_TABLE} SET version_num = '9999'")
    await database.run(lambda tx: tx.sql.execute(newer).close())
    with pytest.raises(HaloError, match="newer release"):
        async with opened():
            pass


async def test_any_text_comes_back_as_it_went_in(database):
    question = await database.run(add)
    assert await database.run(questions.get, question.id) == question


async def test_a_task_has_at_most_one_live_question(database):
    first = await database.run(add)
    with pytest.raises(DatabaseError):
        await database.run(add)
    await database.run(
        advance_question, first, lifecycle.close(first.progress, Resolution(Outcome.REPLACED))
    )
    assert (await database.run(add)).id != first.id


async def test_of_two_moves_from_one_state_the_first_wins(database):
    question = await database.run(add)
    yes, no = (Vote(ME, "Ada", "Chat", verdict, 0) for verdict in (Verdict.APPROVE, Verdict.REJECT))
    for vote in (no, yes):
        stored = await database.run(
            advance_question, question, lifecycle.add_vote(question.progress, vote, 1)
        )
        assert stored.progress.decision == no


async def test_a_failed_transaction_leaves_nothing_and_rings_nothing(database):
    def fail(tx):
        tx.emit(QuestionChanged(add(tx).id))
        raise ZeroDivisionError

    signals = []
    with database.signals.subscribe(signals.append), pytest.raises(ZeroDivisionError):
        await database.run(fail)
    assert await database.run(questions.live, "origin", "task") is None
    assert signals == []


async def test_one_process_leads_at_a_time(database, opened):
    lock = database.leader_lock()
    async with opened() as other:
        assert await lock.try_acquire()
        assert await other.database.is_led()
        await lock.release()
        assert not await other.database.is_led()


async def test_a_wrong_secret_opens_nothing_and_overwrites_nothing(opened):
    async with opened(HALO_SECRET="the right one") as app:
        await app.database.run(app.secret_store.save, "name", {"token": "value"})
    with pytest.raises(HaloError, match="HALO_SECRET is not the one"):
        async with opened(HALO_SECRET="a wrong one") as app:
            await app.database.run(app.secret_store.save, "name", {"token": "other"})
    async with opened(HALO_SECRET="the right one") as app:
        assert (await app.database.run(app.secret_store.load))["name"] == {"token": "value"}


async def test_a_wrong_secret_is_refused_even_with_no_token_saved(opened):
    async with opened(HALO_SECRET="the right one"):
        pass
    for secret in ({"HALO_SECRET": "a wrong one"}, {}):
        with pytest.raises(HaloError, match="HALO_SECRET"):
            async with opened(**secret):
                pass


async def test_a_stray_secret_in_one_shell_locks_nobody_out(opened):
    for secret in ({}, {"HALO_SECRET": "a stray one"}, {}):
        async with opened(**secret) as app:
            assert await app.database.run(app.secret_store.load) == {}


async def test_processes_that_start_together_migrate_once(opened):
    async def people():
        async with opened() as app:
            return await app.database.run(lambda tx: tx.sql.execute(tables.people.select()).all())

    assert await asyncio.gather(people(), people(), people()) == [[("me", *[None] * 6)]] * 3


async def test_a_write_wakes_another_process(database, opened):
    watching = asyncio.create_task(database.watch())
    with database.signals.event_for(DatabaseChanged()) as rung:
        await rung.wait()  # for what may have come before it watched
        rung.clear()
        async with opened() as other:
            await other.database.run(lambda tx: tx.emit(QuestionChanged(add(tx).id)))
        await asyncio.wait_for(rung.wait(), 10)
    watching.cancel()
    assert await database.run(questions.live, "origin", "task")


@pytest.mark.parametrize("database_kind", ["postgres"])
async def test_a_connection_that_breaks_between_statements_leaves_nothing(database):
    def add_and_break(tx):
        question = add(tx)
        with socket.socket(fileno=socket.dup(tx.sql.connection.fileno())) as connection:
            connection.shutdown(socket.SHUT_RDWR)
        questions.get(tx, question.id)

    with pytest.raises(DatabaseError) as raised:
        await database.run(add_and_break)
    assert raised.value.transient
    assert await database.run(questions.live, "origin", "task") is None


async def test_a_streamed_read_and_a_new_table_stay_inside_their_transaction(database):
    def write_and_fail(tx):
        add(tx)
        with tx.sql.execute(select(tables.events), execution_options={"yield_per": 1}) as rows:
            assert len(rows.all()) == 1
        tx.sql.execute(text("CREATE TABLE halo_new (id INTEGER)"))
        raise HaloError("Stop.")

    with pytest.raises(HaloError, match="Stop"):
        await database.run(write_and_fail)
    assert await database.run(questions.live, "origin", "task") is None
    assert not await database.run(lambda tx: inspect(tx.sql).has_table("halo_new"))
