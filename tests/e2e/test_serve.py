import json

import httpx
import pytest

from halo_bot import __version__
from halo_bot.demo.fakes.lagrange import approval


async def test_a_question_asked_before_a_kill_is_approved_after_it(world, halo):
    await world.stop()
    first = await halo.serve()
    task = world.send(approval("Deploy 1.4?"))
    card = await world.card("Deploy 1.4?")
    await first.kill()

    await halo.serve()
    await world.approve(card)
    assert (await world.answered(task))["decision"] == "approve"


async def test_a_second_process_stands_by_and_then_takes_over(world, halo):
    second = await halo.serve()
    await second.shows("Standing by")
    address = await second.shows(r"http://127\.0\.0\.1:\d+")
    async with httpx.AsyncClient(trust_env=False, verify=False) as client:
        assert (await client.get(f"{address}/healthz")).json() == {"status": "ok"}
    _, card = await world.ask("First?")
    await world.approve(card)
    await world.closed(card, "Approved")
    assert world.lagrange.streams == 1

    await world.stop()
    _, card = await world.ask("Second?")
    await world.approve(card)
    await world.closed(card, "Approved")
    assert len(world.lagrange.answers) == 2
    assert [call for call in world.network.service.calls if call.status == 409] == []
    second.signal()
    second.signal()
    assert await second.exit_code(within=10) == 0


async def test_a_port_in_use_gets_a_sentence(stopped, halo):
    port = stopped.lagrange.url.rpartition(":")[2]
    assert "Choose another --port" in (await halo.run("serve", expect=1, PORT=port)).err


async def test_status_tells_whether_the_bot_runs_and_what_waits(world, halo):
    await world.ask("\x1b[2JWipe the screen, then deploy?")
    report = json.loads((await halo.run("status", "--json")).out)
    assert (report["running"], report["problems"]) == (True, [])
    assert [question["asker"] for question in report["waiting"]] == ["halo-lead"]

    await world.stop()
    shown = (await halo.run("status")).out
    assert "Bot: not running" in shown
    first_line = "Approval: ⟨U+001B⟩[2JWipe the screen, then deploy? · asked by halo-lead"
    assert f"Waiting, as last seen: 1\n  {first_line}\n" in shown


async def test_init_checks_a_login_and_the_bot_follows_it(stopped, halo):
    server, key = halo.environment.pop("LAGRANGE_SERVER"), halo.environment.pop("LAGRANGE_KEY")
    refused = await halo.run("init", "--server", server, "--key", "lgk_wrong", expect=1)
    assert "does not know this key" in refused.err
    refused = await halo.run("init", "--server", f"{server}/runs", "--key", key, expect=1)
    assert "did not answer as Lagrange does" in refused.err

    await stopped.start(wait=False)
    await stopped.pair()
    typed = f" {server.removeprefix('http://')}/ "
    assert "as ada" in (await halo.run("init", "--server", typed, "--key", f'"{key}"\r')).out
    await stopped.ask()


async def test_init_warns_of_a_viewers_key(stopped, halo):
    key = stopped.lagrange.key("ada", role="viewer")
    assert "viewer's key" in (await halo.run("init", "--key", key)).err


@pytest.mark.parametrize("typed", ["version", "--version"])
async def test_version(halo, typed):
    assert (await halo.run(typed)).out == f"halo-bot {__version__}\n"
