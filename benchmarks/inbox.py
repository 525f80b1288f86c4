"""The built-in inbox, and the commands that agents start."""

import asyncio
import json
import resource
import socket
import sys
import time
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp

from benchmarks.figures import SAMPLES, WARM_UP, baseline_limits, compare
from benchmarks.rig import rig
from halo_bot.store import keys
from tests.support.world import eventually

WAITING = 1_000
BASELINE, BOT = ("benchmarks.baseline_inbox",), ("benchmarks.unpaced", "serve")
BARE_SCRIPT = "import httpx, os; httpx.get(os.environ['HALO_URL'] + '/healthz', trust_env=False)"


@asynccontextmanager
async def inbox_rig(program, database_url=None, prepare=None, *, paced=False):
    """Yields a world with `call`, which speaks HTTP as one of five agents, each with its key."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    secrets = []

    async def make_keys(world):
        world.environment |= {"PORT": str(port), "HALO_URL": f"http://127.0.0.1:{port}"}
        del world.environment["LAGRANGE_SERVER"], world.environment["LAGRANGE_KEY"]
        secrets.extend([await world.db(keys.create, f"agent-{number}") for number in range(5)])
        if prepare:
            await prepare(world)

    async with (
        rig(program, paced=paced, database_url=database_url, prepare=make_keys) as (world, bot),
        aiohttp.ClientSession(
            f"http://127.0.0.1:{port}", connector=aiohttp.TCPConnector(limit=0)
        ) as http,
    ):

        async def call(method, path, body=None, agent=0):
            headers = {"Authorization": f"Bearer {secrets[agent]}"}
            async with http.request(method, path, json=body, headers=headers) as response:
                response.raise_for_status()
                return await response.json()

        async def listens():
            with socket.socket() as knock:
                return knock.connect_ex(("127.0.0.1", port)) == 0

        await eventually(listens)
        world.process = bot
        world.call, world.environment["HALO_KEY"] = call, secrets[0]
        yield world


async def wait_for_the_end(world, ask, agent=0):
    while ask["state"] == "waiting":
        ask = await world.call("GET", f"/v1/asks/{ask['id']}?wait=25", agent=agent)
    return time.monotonic()


async def open_ask(world, agent=0):
    """The Ask, and the seconds until its message. It has a lease, as the SDK's asks do."""
    telegram, start = world.network.service, time.monotonic()
    before = len(telegram.calls)
    ask = await world.call("POST", "/v1/asks", {"text": "Deploy 1.4?", "lease": 30}, agent)
    sent = await telegram.until(
        lambda: [c for c in telegram.calls[before:] if c.name == "sendMessage" and c.status]
    )
    return ask, sent[0].at - start


async def one_ask(world):
    ask, to_message = await open_ask(world)
    waiting = asyncio.create_task(wait_for_the_end(world, ask))
    await asyncio.sleep(0.03)
    world.phone.tap(world.phone.messages[-1], "Reject")
    start = time.monotonic()
    to_return = await waiting - start
    await asyncio.sleep(0.05)
    return to_message, to_return


async def asks(new_database):
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 8192), most_files))
    database_url = new_database()
    async with (
        inbox_rig(BASELINE) as baseline,
        inbox_rig(BOT, database_url) as quiet,
        inbox_rig(BOT, new_database()) as crowded,
    ):
        crowd = []
        for number in range(WAITING):
            agent = 1 + number % 4
            ask, _ = await open_ask(crowded, agent)
            crowd.append(asyncio.create_task(wait_for_the_end(crowded, ask, agent)))
        samples = {world: [] for world in (baseline, quiet, crowded)}
        for _ in range(WARM_UP + SAMPLES):
            for world, taken in samples.items():
                taken.append(await one_ask(world))
        assert not any(client.done() for client in crowd), "a client stopped waiting"
        for client in crowd:
            client.cancel()
    to_message, to_return = (
        {world: [pair[leg] for pair in taken[WARM_UP:]] for world, taken in samples.items()}
        for leg in (0, 1)
    )
    limits = baseline_limits(database_url)
    for leg, times in (("Ask to message", to_message), ("Press to return", to_return)):
        compare(f"{leg}, against the baseline", times[quiet], times[baseline], *limits)
    compare(
        f"Press to return, with {WAITING:,} clients waiting",
        to_return[crowded],
        to_return[quiet],
        1.5,
    )


async def agent_commands(new_database):
    halo = Path(sys.executable).with_name("halo")
    event = {
        "hook_event_name": "PermissionRequest",
        "session_id": "s",
        "cwd": "/",
        "tool_name": "Bash",
    }
    event["tool_input"] = {"command": "git push"}
    async with inbox_rig(BOT, new_database()) as world:

        async def seconds(*command, stdin=b""):
            start, pipe = time.monotonic(), asyncio.subprocess.PIPE
            process = await asyncio.create_subprocess_exec(
                *command, stdin=pipe, stdout=pipe, env=world.environment
            )
            printed, _ = await process.communicate(stdin)
            assert process.returncode == 0
            assert b"deny" in printed or not stdin
            return time.monotonic() - start

        async def hook():
            before = len(world.phone.messages)
            running = asyncio.create_task(
                seconds(halo, "hook", "claude-code", stdin=json.dumps(event).encode())
            )
            [card] = await world.phone.until(
                lambda: [m for m in world.phone.messages[before:] if m.rows]
            )
            world.phone.tap(card, "Reject")
            return await running

        rounds = [
            (
                await seconds(sys.executable, "-c", BARE_SCRIPT),
                await seconds(halo, "notify", "Done."),
                await hook(),
            )
            for _ in range(30)
        ]
    bare, notify, hooked = zip(*rounds, strict=True)
    compare("halo notify, against a bare httpx call", notify, bare, 2)
    compare("The hook, answered at once, against a bare httpx call", hooked, bare, 2)
