import asyncio
import logging
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack

import httpx
import pytest
from hypothesis import HealthCheck, is_hypothesis_test, settings

from halo_bot.app import open_app
from halo_bot.demo.fakes.lagrange import Lagrange
from halo_bot.settings import load_settings
from halo_bot.store.migrate import HEAD, VERSION_TABLE
from halo_bot.store.tables import metadata
from tests.support.fast_database import share_compiled_statements, skip_sqlite_fsync
from tests.support.fast_shutdown import without_shutdown_pause
from tests.support.networks import NETWORK_FIXTURES
from tests.support.paths import ROOT
from tests.support.postgres import PostgresServer
from tests.support.process import Shell
from tests.support.world import World

collect_ignore = ["agents"]  # `make test-agents` runs these

share_compiled_statements()
skip_sqlite_fsync()
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def default_signals_for_children():
    """Lets child processes receive the signals that `nohup` and `&` make this one ignore.

    A child inherits an ignored signal, but not a handler. So a handler that does nothing keeps the
    signal harmless here, and gives every child the default.
    """
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) is signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture
def networks():
    return ["telegram"]


@pytest.fixture
def webhooks():
    """Whether the bot has a public URL."""
    return False


@pytest.fixture(scope="session")
def postgres():
    with PostgresServer() as server:
        yield server


@pytest.fixture
def database_kind():
    return "sqlite"


@pytest.fixture
def storage(request, database_kind, tmp_path):
    """The settings that say where the bot keeps its data."""
    settings = {"HALO_HOME": str(tmp_path / "home")}
    if database_kind == "postgres":
        settings["HALO_DATABASE_URL"] = request.getfixturevalue("postgres").new_schema()
    return settings


def migrate(settings):
    async def make():
        async with open_app(load_settings(settings)):
            pass

    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, make()).result()


@pytest.fixture(scope="session")
def migrated_sqlite(tmp_path_factory):
    """An empty database to copy, which is quicker than migrating one for each test."""
    home = tmp_path_factory.mktemp("migrated")
    migrate({"HALO_HOME": str(home)})
    return home / "halo.db"


@pytest.fixture
def sqlite_home(migrated_sqlite, tmp_path):
    """The test's HALO_HOME, with an empty database that is already migrated."""
    (home := tmp_path / "home").mkdir()
    shutil.copy(migrated_sqlite, home)
    return home


@pytest.fixture(scope="session")
def migrated_postgres(postgres, tmp_path_factory):
    """Likewise a schema to empty: the function does that, and returns its URL."""
    url = postgres.new_schema()
    migrate({"HALO_HOME": str(tmp_path_factory.mktemp("migrated")), "HALO_DATABASE_URL": url})
    statements = [f"DELETE FROM {table.name}" for table in reversed(metadata.sorted_tables)]
    statements += [
        "INSERT INTO halo_people (name) VALUES ('me')",
        "INSERT INTO halo_event_count VALUES (1, 0)",
        f"UPDATE {VERSION_TABLE} SET version_num = '{HEAD}'",
        "SELECT setval(oid, 1, false) FROM pg_class"
        " WHERE relkind = 'S' AND relnamespace = current_schema()::regnamespace",
    ]

    def emptied():
        postgres.execute("; ".join(statements), url)
        return url

    return emptied


@pytest.fixture
async def stopped(request, storage, networks, webhooks, monkeypatch, caplog):
    """The fakes, and a bot that has not started. Only tests marked `paced` have rate limits."""
    paced = request.node.get_closest_marker("paced") is not None
    async with AsyncExitStack() as stack:
        fixtures = [NETWORK_FIXTURES[name](rate_limits=paced) for name in networks]
        for network in fixtures:
            await stack.enter_async_context(network.service)
            if not paced:
                monkeypatch.setattr(network.channel, "rates", ())
                monkeypatch.setattr(network.channel, "room_rates", ())
        world = World(storage, await stack.enter_async_context(Lagrange()), fixtures)
        if webhooks:
            world.use_webhooks()
        yield world
        with without_shutdown_pause():
            await world.crash()
    faults = [r for r in caplog.get_records("call") if r.levelno >= logging.ERROR]
    assert [r.getMessage() for r in faults if r.name.startswith("halo_bot")] == []


@pytest.fixture
def migrated(request, stopped):
    if "HALO_DATABASE_URL" in stopped.environment:
        stopped.environment["HALO_DATABASE_URL"] = request.getfixturevalue("migrated_postgres")()
    else:
        request.getfixturevalue("sqlite_home")


@pytest.fixture
async def unpaired(stopped, migrated):
    await stopped.start()
    return stopped


@pytest.fixture
async def world(unpaired):
    for network in unpaired.networks:
        await unpaired.pair(network)
    return unpaired


@pytest.fixture
async def served(stopped, migrated):
    """A paired bot that serves its inbox, and follows no Lagrange."""
    del stopped.environment["LAGRANGE_SERVER"], stopped.environment["LAGRANGE_KEY"]
    await stopped.start()
    await stopped.serve()
    for network in stopped.networks:
        await stopped.pair(network)
    return stopped


@pytest.fixture
async def http(served):
    """A client of the inbox, with an ordinary key named ci."""
    headers = {"Authorization": f"Bearer {await served.agent_key()}"}
    options = {"trust_env": False, "verify": False, "timeout": 30}
    async with httpx.AsyncClient(base_url=served.url, headers=headers, **options) as client:
        yield client


@pytest.fixture
async def halo(stopped, tmp_path):
    """Runs commands with a HOME of their own, so that none finds a real service or hook."""
    shell = Shell(stopped.environment, tmp_path / "user")
    yield shell
    for process in shell.processes:
        await process.kill()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Marks the tests in e2e/, and starts the long tests first so that none is left for the end."""
    for item in items:
        if item.path.is_relative_to(ROOT / "tests/e2e"):
            item.add_marker("e2e")
    items.sort(
        key=lambda item: not (item.get_closest_marker("e2e") or is_hypothesis_test(item.obj))
    )
