"""What agents, `/readyz` and `halo doctor` say when the database is locked, full or damaged."""

import asyncio
import shutil
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg
import pytest

from halo_bot.app import open_app
from halo_bot.cli.commands.doctor import doctor
from halo_bot.core.errors import HaloError
from halo_bot.settings import load_settings
from halo_bot.store import chats
from tests.support.inbox import BOTH_DATABASES, end_of, post
from tests.support.world import eventually


async def execute(world, statement):
    """Runs a statement on the bot's own connection."""
    await world.db(lambda tx: tx.sql.exec_driver_sql(statement).close())


async def becomes(world, http, *, ready):
    async def failing():
        world.clock.jump(5)
        return (await http.get("/readyz")).json()["failing"]

    await eventually(failing, until=lambda parts: parts == [] if ready else "Database" in parts)


async def refusal(http, text="Deploy?"):
    error = (await post(http, status=503, text=text))["error"]
    assert (error["code"], error["retryable"]) == ("unavailable", True)
    return error["message"]


async def doctors_output(app, capsys):
    with pytest.raises(HaloError, match="1 of these failed"):
        await doctor(app)
    return capsys.readouterr().out


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


@contextmanager
def locked(world):
    if url := world.environment.get("HALO_DATABASE_URL"):
        with psycopg.connect(url) as other:
            other.execute("LOCK TABLE halo_questions, halo_health")
            yield
    else:
        with closing(sqlite3.connect(Path(world.environment["HALO_HOME"], "halo.db"))) as other:
            other.execute("BEGIN IMMEDIATE")
            yield


@BOTH_DATABASES
async def test_a_lock_is_named_and_neither_opens_a_refused_ask_nor_loses_a_press(
    served, http, monkeypatch
):
    monkeypatch.setattr("halo_bot.store.lock_wait.FAIL_FAST_AFTER", 0.2)
    ask = await post(http, text="First?")
    card = await served.card("First?")
    await served.delivered()
    with locked(served):
        served.phone.tap(card, "Reject")
        messages = await asyncio.gather(*(refusal(http) for _ in range(8)))
        assert set(messages) == {"The bot's database is locked by another process."}
        await post(http, "/v1/news", 503, text="Done.")
        assert (await http.get("/readyz")).json()["failing"] == ["Database"]
    await served.closed(card, "Rejected")
    assert (await end_of(http, ask))["state"] == "rejected"
    assert await served.live() == []


async def test_a_migration_waits_for_a_short_lock(stopped, sqlite_home):
    with locked(stopped):
        starting = asyncio.create_task(stopped.start(wait=False))
        await asyncio.wait([starting], timeout=0.4)
    await starting


async def test_a_database_that_cannot_grow_is_full_until_it_can(served, http, capsys):
    await execute(served, "PRAGMA max_page_count = 1")  # SQLite takes its present size instead
    assert await refusal(http, "x " * 50_000) == "The bot's database has no space left on its disk."
    await becomes(served, http, ready=False)
    assert "Free some space" in await doctors_output(served.app, capsys)
    await execute(served, "PRAGMA max_page_count = 1000000")
    await becomes(served, http, ready=True)


async def test_a_full_disk_is_seen_before_any_write_fails(served, http, monkeypatch):
    await becomes(served, http, ready=True)
    usage = shutil.disk_usage(".")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=0))
    await becomes(served, http, ready=False)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    await becomes(served, http, ready=True)


@pytest.mark.parametrize("database_kind", ["postgres"])
async def test_a_read_only_session_is_named_and_then_replaced(served, http, monkeypatch, capsys):
    await execute(served, "SET default_transaction_read_only = on")
    await becomes(served, http, ready=False)
    assert "read-only" in await refusal(http)
    assert "Check its permissions" in await doctors_output(served.app, capsys)
    monkeypatch.setattr("halo_bot.store.postgres.READ_ONLY_RECONNECT_AFTER", 0)
    await becomes(served, http, ready=True)


async def test_a_damaged_page_is_found_before_a_query_reads_it(served, http, capsys):
    await served.stop()
    path = Path(served.app.database.name)
    with closing(sqlite3.connect(path)) as other:
        query = "SELECT (rootpage - 1) * page_size FROM sqlite_master, pragma_page_size"
        [(offset,)] = other.execute(f"{query} WHERE name = 'halo_sessions'")
    original = path.read_bytes()[offset : offset + 100]
    overwrite(path, offset, b"\xff" * 100)

    async with open_app(load_settings(served.environment)) as app:
        assert "restore it from a backup" in await doctors_output(app, capsys)
    await served.start()
    assert "It is damaged" in await served.problem("Database")
    await becomes(served, http, ready=False)
    error = (await post(http, "/v1/sessions", 503))["error"]
    assert error["message"] == "The bot's database is damaged."

    overwrite(path, offset, original)
    await post(http, "/v1/sessions")


async def test_the_integrity_check_repeats_and_its_problem_clears(served, http):
    # A row that breaks a constraint is damage that can be made and undone in a live database.
    await execute(served, "CREATE TABLE sample (number CHECK (number > 0))")
    await execute(served, "PRAGMA ignore_check_constraints = ON")
    await execute(served, "INSERT INTO sample VALUES (0)")
    served.clock.jump(300)
    await becomes(served, http, ready=False)
    await execute(served, "DELETE FROM sample")
    await becomes(served, http, ready=True)


async def test_a_flood_of_readyz_makes_few_queries_and_no_write(served, http, monkeypatch):
    await becomes(served, http, ready=True)
    await served.delivered()
    log = Path(f"{served.app.database.name}-wal")
    before, queries, now = log.read_bytes(), [], served.clock.monotonic()
    monkeypatch.setattr(chats, "paired_people", lambda tx: queries.append(tx) or [])
    monkeypatch.setattr(served.clock, "monotonic", lambda: now)
    for _ in range(30):
        assert (await http.get("/readyz")).is_success
    assert 0 < len(queries) <= 20
    assert log.read_bytes() == before
