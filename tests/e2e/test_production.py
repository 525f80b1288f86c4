"""The bot as it is deployed: on Postgres, with more than one process, and watched."""

import asyncio
import json
import os
import shutil
import signal
import sys
from contextlib import AsyncExitStack
from pathlib import Path

import httpx
import psycopg
import pytest
from prometheus_client.parser import text_string_to_metric_families

from halo_bot.app import open_app
from halo_bot.demo.fakes.lagrange import approval
from halo_bot.demo.fakes.server import Drop, Gate, Html, Status
from halo_bot.settings import load_settings
from halo_bot.store.signals import DatabaseChanged
from tests.support.buttons import APPROVAL
from tests.support.paths import ROOT
from tests.support.postgres import PASSWORD
from tests.support.qr import LINK
from tests.support.world import eventually


@pytest.fixture
def database_kind():
    return "postgres"


@pytest.fixture
async def cleanup(halo):
    async with AsyncExitStack() as stack:
        yield stack


async def get(server, path, key=None):
    port = await server.shows(r"(?<=Listening on http://)[\d.]+:\d+")
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    async with httpx.AsyncClient(trust_env=False, verify=False) as client:
        return await client.get(f"http://127.0.0.1:{port.partition(':')[2]}{path}", headers=headers)


async def readiness(server, failing):
    async def check():
        response = await get(server, "/readyz")
        return response.json()["failing"] == failing and response.status_code

    return await eventually(check, within=20)


async def test_a_deploy_as_heroku_makes_it(stopped, halo, tmp_path, cleanup):
    world, config = stopped, halo.environment
    config["DATABASE_URL"] = config.pop("HALO_DATABASE_URL")
    del config["HALO_HOME"]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    config |= {"HALO_SECRET": "generated", "WEB_CONCURRENCY": "4", "PATH": path}

    async def dyno(name, *command):
        disk = tmp_path / name
        disk.mkdir()
        shutil.copy(ROOT / "Procfile", disk)
        honcho = (sys.executable, "-m", "honcho")
        process = await halo.start(
            *command, program=honcho, cwd=disk, HOME=str(disk), DYNO=name, PORT="0"
        )
        cleanup.push_async_callback(process.kill, signal.SIGTERM)  # so that honcho ends its child
        return process

    old = await dyno("web.1", "start", "web")
    await old.shows("Leading")
    pairing = await dyno("run.1", "run", "python", "-m", "halo_bot", "connections", "--pair")
    link = await pairing.shows(LINK)
    world.phone.open_link(link)
    assert await pairing.exit_code() == 0
    assert await readiness(old, []) == 200
    task, card = await world.ask()

    assert [file.name for file in tmp_path.glob("*.1/**/*")] == ["Procfile"] * 2
    shutil.rmtree(tmp_path / "web.1")
    new = await dyno("worker.1", "start", "worker")
    await new.shows("Standing by")
    old.signal()
    await old.exit_code(within=10)
    assert "stopped (rc=0)" in old.out

    await world.approve(card)
    assert (await world.answered(task))["decision"] == "approve"
    await world.closed(card, "Approved")
    assert world.cards_with("Deploy 1.4?") == [card]
    assert link.partition("=")[2] not in old.text + new.text


async def test_when_the_leader_is_killed_the_other_takes_over(stopped, halo):
    world, leader = stopped, await halo.serve()
    await leader.shows("Leading")
    await world.start(wait=False)
    await world.pair()
    _, card = await world.ask()
    await world.delivered()
    polls = world.network.service.count("setMyCommands")
    assert polls == 1

    await leader.kill()
    await world.phone.until(lambda: world.network.service.count("setMyCommands") > polls, within=5)
    await world.approve(card)
    await world.closed(card, "Approved")


async def test_a_leader_that_loses_its_connection_stops_sending(world, postgres):
    gate = Gate()
    world.lagrange.fail("task", gate)
    world.send(approval("Deploy?"))
    await gate.reached.wait()
    schema = world.environment["HALO_DATABASE_URL"].rpartition("%3D")[2]
    lock = f"hashtext('halo leader'), hashtext('{schema}')"
    async with await psycopg.AsyncConnection.connect(postgres.url, autocommit=True) as other:
        taken = asyncio.create_task(other.execute(f"SELECT pg_advisory_lock({lock})"))
        waiting = "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
        await world.lagrange.until(lambda: postgres.execute(waiting))
        postgres.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory' AND granted"
        )
        await taken
        gate.open()
        await world.lagrange.until(
            lambda: not world.lagrange.streams and not world.network.service.polling
        )
        assert world.cards_with("Deploy?") == []
    await world.card("Deploy?")


async def test_a_database_outage_loses_nothing_and_needs_no_restart(world, halo, postgres):
    task, card = await world.ask()
    await world.stop()
    await asyncio.to_thread(postgres.stop)
    assert "Connection refused" in (await halo.run("status", expect=1)).err
    server = await halo.serve()
    await server.shows("Waiting for the database")
    await asyncio.to_thread(postgres.start)
    assert await readiness(server, []) == 200

    await asyncio.to_thread(postgres.stop)
    world.phone.tap(card, "Reject")
    world.send(approval("During the outage?"))
    assert await readiness(server, ["Database"]) == 503
    assert (await get(server, "/healthz")).status_code == 200
    await server.shows("sending stops")
    await asyncio.to_thread(postgres.start)
    assert (await world.answered(task))["decision"] == "reject"
    await world.card("During the outage?")


async def test_a_leader_whose_connection_hangs_comes_back_by_itself(world, postgres, monkeypatch):
    monkeypatch.setattr("halo_bot.store.postgres.LEADER_TIMEOUT", 1.0)
    [(backend,)] = postgres.execute("SELECT DISTINCT pid FROM pg_locks WHERE locktype = 'advisory'")
    os.kill(backend, signal.SIGSTOP)
    try:
        await world.lagrange.until(lambda: not world.lagrange.streams)
    finally:
        os.kill(backend, signal.SIGCONT)
    _, card = await world.ask()
    assert card.labels == APPROVAL


@pytest.mark.parametrize("role", ["Leading", "Standing by"])
async def test_a_process_leaves_when_a_newer_release_migrates_under_it(stopped, halo, role):
    def migrate(tx):
        tx.sql.exec_driver_sql("UPDATE halo_alembic_version SET version_num = '9999'")
        tx.emit(DatabaseChanged())

    async with open_app(load_settings(stopped.environment)) as newer:
        if role == "Standing by":
            assert await newer.database.leader_lock().try_acquire()
        server = await halo.serve()
        await server.shows(role)
        if role == "Leading":
            await stopped.phone.until(lambda: stopped.network.service.polling)
        await newer.database.run(migrate)
        assert await server.exit_code(within=20) == 1
    assert "newer release" in json.loads(server.err.splitlines()[-1])["message"]


async def test_one_process_leads_whatever_its_search_path(world, postgres):
    postgres.execute("CREATE SCHEMA IF NOT EXISTS first")
    url = world.environment["HALO_DATABASE_URL"].replace("%3D", "%3Dfirst,")
    async with open_app(load_settings(world.environment | {"HALO_DATABASE_URL": url})) as other:
        assert await other.database.is_led()
        assert not await other.database.leader_lock().try_acquire()


async def test_sigterm_twice_ends_it_with_0_though_calls_and_the_database_hang(
    world, halo, postgres
):
    await world.stop()
    server, gate = await halo.serve(), Gate()
    world.network.service.fail("sendMessage", gate)
    world.send(approval("Deploy?"))
    await gate.reached.wait()
    [(backend,)] = postgres.execute("SELECT DISTINCT pid FROM pg_locks WHERE locktype = 'advisory'")
    os.kill(backend, signal.SIGSTOP)
    try:
        server.signal()
        server.signal()
        assert await server.exit_code(within=10) == 0
    finally:
        os.kill(backend, signal.SIGCONT)


async def test_readiness_names_what_fails_and_metrics_need_a_key(world, halo):
    await world.stop()
    key = (await halo.run("keys", "create", "Prometheus")).out.removesuffix("\n")
    server = await halo.serve()
    _, card = await world.ask("First?")
    await world.tap(card, "Reject")
    await world.closed(card, "Rejected")
    await world.ask("Second?")
    world.phone.block()
    world.send(approval("Third?"))
    assert await readiness(server, ["Telegram chat of me"]) == 503

    families = text_string_to_metric_families((await get(server, "/metrics", key)).text)
    values = {sample.name: sample.value for family in families for sample in family.samples}
    counts = ("open_questions", "queue_depth", "delivery_seconds_count", "handover_seconds_count")
    assert [values[f"halo_{name}"] for name in counts] == [2, 1, 2, 1]
    assert values["halo_oldest_open_question_seconds"] > 0
    assert values["halo_errors_total"] >= 1

    await halo.run("keys", "revoke", "prometheus")
    for refused in (await get(server, "/metrics"), await get(server, "/metrics", key)):
        assert (refused.status_code, refused.json()["error"]["code"]) == (401, "unauthorized")


@pytest.mark.parametrize("networks", [["telegram", "slack"]], ids=["both"])
async def test_logs_are_json_and_no_output_holds_a_secret(world, halo, postgres):
    """Promise 7, at debug level and through the error paths."""
    await world.stop()
    halo.environment |= {"HALO_LOG_LEVEL": "DEBUG", "HALO_SECRET": "correct horse battery"}
    telegram, slack = (network.service for network in world.networks)
    for fault in (Status(401), Html(), Drop()):
        for call in ("getUpdates", "sendMessage", "editMessageText"):
            telegram.fail(call, fault)
        for call in ("socket", "chat.postMessage", "chat.update"):
            slack.fail(call, fault)
        world.lagrange.fail("events", fault)
    world.lagrange.fail("answer", Status(500))
    server = await halo.serve()
    tokens = [world.key, telegram.token, slack.bot_token, slack.app_token]
    _, card = await world.ask(f"Use {' '.join(tokens)} to deploy to the test cluster?")
    await world.tap(card, "Reject")
    await server.shows("may not have arrived")
    await slack.until(lambda: slack.live_sockets)
    for network in world.networks:
        network.send_code(network.eve, "SECRETC0DE12")
        await network.eve.sees("wrong, used or expired")
    await get(server, "/metrics?key=SECRETC0DE12", "SECRETC0DE12")

    for revoke in (telegram.revoke, slack.revoke, lambda: world.lagrange.revoke(world.key)):
        revoke()
    wrong_password = halo.environment["HALO_DATABASE_URL"].replace(PASSWORD, f"{PASSWORD}x")
    commands = await asyncio.gather(
        halo.run("doctor", expect=1),
        halo.run("status", "--json"),
        halo.run("serve", "--no-http", expect=1, HALO_DATABASE_URL=wrong_password),
    )
    postgres.execute("SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory'")
    await server.shows("sending stops")
    server.signal()
    assert await server.exit_code() == 0

    entries = [json.loads(line) for line in server.err.splitlines()]
    about_it = " ".join(entry["message"] for entry in entries if entry.get("question") == 1)
    assert all(step in about_it for step in ("opened", "shows", "decided", "may not have arrived"))
    chats = (message for network in world.networks for message in network.ada.received)
    said = "".join(shown.text for shown in (server, *commands, *chats))
    secrets = [
        *(token[-20:] for token in tokens),
        PASSWORD,
        "correct horse",
        "SECRETC0DE12",
        "ticket",
    ]
    assert [secret for secret in secrets if secret in said] == []
