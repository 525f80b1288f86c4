"""What keeps a serving bot's memory small and flat. `benchmarks/memory.py` measures it."""

import json
import platform
import re
import sys
from signal import SIGUSR1

import httpx
import pytest

from tests.support.world import eventually

# A bot on SQLite needs none of these to relay an approval.
UNUSED = """
    a2a acp alembic halo_bot.demo jinja2 jsonschema jwt mcp psycopg qrcode
    sqlalchemy.dialects.postgresql sqlalchemy.orm
"""
# The `halo` command, which describes itself at a signal.
PROGRAM = """
import ctypes, gc, json, signal, sys
from halo_bot.cli import main

def describe(*_):
    getattr(ctypes.CDLL(None), "malloc_stats", list)()  # glibc lists its heaps on stderr
    state = {"modules": list(sys.modules), "frozen": gc.get_freeze_count()}
    print(json.dumps(state | {"threshold": gc.get_threshold()[0]}))

signal.signal(signal.SIGUSR1, describe)
main()
"""


@pytest.fixture
def networks():
    return ["telegram", "slack"]


async def describe(bot):
    async def lines():
        return bot.out.count("\n")

    before = await lines()
    bot.signal(SIGUSR1)
    await eventually(lines, until=lambda count: count > before)
    return json.loads(bot.out.splitlines()[-1])


async def test_a_serving_bot_loads_only_what_it_uses_and_collects_garbage_promptly(world, halo):
    headers = {"Authorization": f"Bearer {await world.agent_key()}"}
    await world.stop()
    bot = await halo.serve(program=(sys.executable, "-c", PROGRAM))
    url = await bot.shows(r"http://127\.0\.0\.1:\d+")
    async with httpx.AsyncClient(base_url=url, headers=headers, trust_env=False) as http:
        await http.post("/v1/asks", json={"text": "Clean up?", "command": "make clean"})
    await world.ask("Deploy?")
    for text, network in zip(("Clean up?", "Deploy?"), world.networks, strict=True):
        card = await world.card(text, network.ada)
        await world.approve(card, network.ada)
        await network.ada.until(lambda card=card: not card.rows)

    state = await eventually(lambda: describe(bot), until=lambda state: state["frozen"] > 10_000)
    assert state["threshold"] <= 2_000
    if platform.libc_ver()[0] == "glibc":
        await bot.shows(r"Total \(incl\. mmap\)")
        assert set(re.findall(r"Arena \d+", bot.err)) == {"Arena 0"}
    assert {"telegram", "slack_bolt", "fastapi"} <= set(state["modules"])
    assert set(UNUSED.split()) & set(state["modules"]) == set()
