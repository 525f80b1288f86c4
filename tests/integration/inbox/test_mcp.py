import asyncio
import logging
import os
import socket
import sys
from contextlib import suppress
from functools import partial

import pytest
from mcp import Client, StdioServerParameters
from mcp.server import _streamable_http_modern as modern_http

from halo_bot.inbox import asks
from halo_bot.inbox.service import Inbox
from halo_bot.mcp_tools import resumable_ask
from halo_bot.store import chats
from halo_bot.store.database import DatabaseError
from halo_bot.web.mcp import create_app
from tests.support.mcp import as_on_stdio, call, over_http, refusal, start
from tests.support.paths import ROOT
from tests.support.world import eventually

APPROVAL = "halo_request_approval"
# The SDK serves the protocol's versions with and without a handshake by separate code.
BOTH_PROTOCOL_MODES = pytest.mark.parametrize("mode", ["auto", "legacy"])


EVERY_TRANSPORT = pytest.mark.parametrize(
    "connect",
    [over_http, partial(over_http, mode="legacy"), as_on_stdio],
    ids=["http", "http-handshake", "remote"],
)


@pytest.fixture
def until_long_polls(monkeypatch):
    """Returns a function that waits until the bot has `count` long polls open."""
    open_now, read = [], Inbox.read

    async def counted(inbox, *arguments, **options):
        open_now.append(inbox)
        try:
            return await read(inbox, *arguments, **options)
        finally:
            open_now.remove(inbox)

    async def until(count):
        async def check():
            return (
                len(open_now)
                == count
                == sum(len(i._long_polls._all_waiters()) for i in set(open_now))
            )

        await eventually(check)

    monkeypatch.setattr(Inbox, "read", counted)
    return until


@BOTH_PROTOCOL_MODES
async def test_over_http_each_tool_works_under_any_host_name(served, mode):
    key = await served.agent_key()
    async with over_http(served, key, mode, "/mcp/", Host="halo.example") as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert list(tools) == [
            APPROVAL,
            "halo_ask_choice",
            "halo_wait",
            "halo_notify",
            "halo_record",
            "halo_report",
        ]
        for name in list(tools)[:3]:
            assert "`approved`" in tools[name].description
            assert "call halo_wait" in tools[name].description

        asked = start(client, APPROVAL, text="Deploy?")
        await served.approve(await served.card("Deploy?"))
        assert (await asked)["state"] == "approved"

        options = ["EU", "US", "Asia"]
        asked = start(
            client, "halo_ask_choice", question="Where?", options=options, multi_select=True
        )
        card = await served.card("Where?")
        for option in ("EU", "Asia"):
            await served.tap(card, next(label for label in card.labels if option in label))
        await served.tap(card, "Send answers")
        assert (await asked)["answers"] == [["EU", "Asia"]]

        assert await call(client, "halo_notify", text="Shipped") == {"queued": 1}
        await served.phone.until(lambda: served.cards_with("Shipped"))


async def test_after_45_seconds_it_still_waits_and_only_its_own_key_can_go_on(
    served, until_long_polls
):
    key, other = await served.agent_key(), await served.agent_key("other")
    async with over_http(served, key) as client:
        asked = start(client, APPROVAL, text="Deploy?")
        await until_long_polls(1)
        served.clock.jump(45)
        ask = await asked
    assert ask["state"] == "waiting"
    async with over_http(served, other) as client:
        assert "no such ask" in await refusal(client, "halo_wait", id=ask["id"])
    async with over_http(served, key) as client:
        again = start(client, "halo_wait", id=ask["id"])
        await served.tap(await served.card("Deploy?"), "Reject")
        assert (await again)["state"] == "rejected"


async def test_a_card_outlasts_a_models_pause_but_not_a_dead_agent(served, monkeypatch):
    monkeypatch.setattr(resumable_ask, "MAX_CALL_SECONDS", 0.05)
    async with as_on_stdio(served, await served.agent_key()) as client:
        ask = await call(client, APPROVAL, text="Deploy?")
        card = await served.card("Deploy?")
        served.clock.jump(9 * 60)
        await served.reply("help")
        assert (await call(client, "halo_wait", id=ask["id"]))["state"] == "waiting"
    served.clock.jump(10 * 60 + 1)
    await served.closed(card, "Canceled")


@BOTH_PROTOCOL_MODES
async def test_a_reply_starts_before_the_answer_and_names_no_session(served, mode, monkeypatch):
    assert modern_http._SSE_PING_INTERVAL <= 15
    monkeypatch.setattr(modern_http, "_SSE_PING_INTERVAL", 0.05)
    started = asyncio.Event()

    async def on_response(response):
        assert "mcp-session-id" not in response.headers
        if APPROVAL.encode() in response.request.content:
            started.set()

    key = await served.agent_key()
    async with over_http(served, key, mode, on_response=[on_response]) as client:
        asked = start(client, APPROVAL, text="Deploy?")
        await asyncio.wait_for(started.wait(), 10)
        await served.approve(await served.card("Deploy?"))
        assert (await asked)["state"] == "approved"


@EVERY_TRANSPORT
async def test_a_call_that_was_cut_off_is_taken_over_once(served, connect, until_long_polls):
    async def cut_off(client):
        asked = start(client, APPROVAL, text="Deploy?")
        await until_long_polls(1)
        asked.cancel()
        with suppress(asyncio.CancelledError):
            await asked

    key = await served.agent_key()
    if connect is not as_on_stdio:
        async with connect(served, key) as client:
            await cut_off(client)
    async with connect(served, key) as client:
        if connect is as_on_stdio:
            await cut_off(client)
        await until_long_polls(0)
        card = await served.card("Deploy?")
        await served.approve(card)
        await served.closed(card, "Approved")

        async with over_http(served, await served.agent_key("other")) as other_client:
            theirs = start(other_client, APPROVAL, text="Deploy?")
            await served.tap(second := await served.card("Deploy?"), "Reject")
            assert (await theirs)["state"] == "rejected"
            await served.closed(second, "Rejected")

        assert (await call(client, APPROVAL, text="Deploy?"))["state"] == "approved"
        assert len(served.cards_with("Deploy?")) == 2
        anew = start(client, APPROVAL, text="Deploy?")
        await served.tap(await served.card("Deploy?"), "Reject")
        assert (await anew)["state"] == "rejected"


@BOTH_PROTOCOL_MODES
async def test_over_http_a_restart_hands_back_the_id_and_nobody_is_asked_twice(
    served, mode, until_long_polls
):
    async with over_http(served, await served.agent_key(), mode) as client:
        await client.list_tools()
        asked = start(client, APPROVAL, text="Deploy?")
        card = await served.card("Deploy?")
        await until_long_polls(1)
        await served.restart()
        ask = await asked
        assert ask["state"] == "waiting"
        again = start(client, "halo_wait", id=ask["id"])
        await served.approve(card)
        assert (await again)["state"] == "approved"
    assert served.cards_with("Deploy?") == [card]


@EVERY_TRANSPORT
async def test_refusals_are_tool_errors_with_their_own_messages(served, connect, monkeypatch):
    async with connect(served, await served.agent_key()) as client:
        for expected, tool, arguments in [
            ("text is empty", APPROVAL, {"text": " "}),
            ("text is empty", "halo_notify", {"text": ""}),
            ("text: Field required", APPROVAL, {}),
            ("state: Extra", APPROVAL, {"text": "Deploy?", "state": "approved"}),
            ("at least 2", "halo_ask_choice", {"question": "Where?", "options": ["EU"]}),
            ("repeated", "halo_ask_choice", {"question": "Where?", "options": ["EU", "eu"]}),
            ("no such ask", "halo_wait", {"id": "ask_0"}),
            ("no such tool", "halo_approve", {}),
        ]:
            assert expected in await refusal(client, tool, **arguments)
        monkeypatch.setattr(asks, "MAX_OPEN_ASKS", 0)
        assert "open asks" in await refusal(client, APPROVAL, text="Deploy?")
        await served.db(chats.unpair, 1)
        assert "--pair" in await refusal(client, APPROVAL, text="Deploy?")


async def test_an_exception_is_logged_and_hidden_from_the_agent(served, monkeypatch, caplog):
    errors = [RuntimeError("hunter2"), DatabaseError("hunter2")]

    def fail(*_):
        raise errors.pop()

    monkeypatch.setattr(asks, "open_ask", fail)
    async with over_http(served, await served.agent_key()) as client:
        for expected in ("database cannot be reached", "failed unexpectedly"):
            error = await refusal(client, APPROVAL, text="Deploy?")
            assert expected in error
            assert "hunter2" not in error
    assert "hunter2" in caplog.text
    caplog.clear()


async def test_while_the_bot_is_away_a_model_is_told_to_keep_waiting(
    served, monkeypatch, until_long_polls
):
    monkeypatch.setattr(resumable_ask, "MAX_CALL_SECONDS", 1.0)
    async with as_on_stdio(served, await served.agent_key()) as client:
        asked = start(client, APPROVAL, text="Deploy?")
        await until_long_polls(1)
        await served.stop()
        ask = await asked
        assert ask["state"] == "waiting"
        monkeypatch.setattr(resumable_ask, "MAX_CALL_SECONDS", 0.05)
        error = await refusal(client, "halo_wait", id=ask["id"])
        assert "halo serve" in error
        assert "call halo_wait again" in error


async def test_creating_the_app_leaves_the_root_logger_alone(served, monkeypatch):
    root = logging.getLogger()
    with monkeypatch.context() as patch:
        patch.setattr(root, "handlers", [])  # with any handler, basicConfig does nothing
        level = root.level
        async with create_app(served.app.inbox()):
            assert (root.level, root.handlers) == (level, [])


async def test_on_stdio_a_wait_survives_a_restart_without_the_bots_libraries(served, tmp_path):
    (folder := tmp_path / "shop").mkdir()
    without = "import sys; sys.modules.update(sqlalchemy=None, fastapi=None, sqlite3=None)"
    halo = StdioServerParameters(
        command=sys.executable,
        args=["-c", f"{without}; from halo_bot.cli import main; main()", "mcp"],
        env={"HALO_HOME": served.environment["HALO_HOME"], "PYTHONPATH": os.fspath(ROOT)},
        cwd=folder,
    )
    stray = []

    async def on_message(message):
        stray.append(message)  # a line that is not the protocol's comes here as an exception

    async with Client(halo, message_handler=on_message) as client:
        asked = start(client, APPROVAL, text="Deploy?")
        card = await served.card("Deploy?")
        assert "shop" in card.text
        assert socket.gethostname()[:20] in card.text
        await served.restart()
        await served.approve(card)
        assert (await asked)["state"] == "approved"
        assert served.cards_with("Deploy?") == [card]
        assert await call(client, "halo_notify", text="Shipped") == {"queued": 1}

        await served.stop()
        assert "halo serve" in await refusal(client, APPROVAL, text="Anyone?")
    assert stray == []


async def test_the_example(served, halo):
    example = await halo.start(program=(sys.executable, "examples/mcp_client.py"), cwd=ROOT)
    await eventually(served.live, within=60)
    await served.approve(await served.card("Deploy 1.4?"))
    assert (await example.exit_code(), example.out, example.err) == (0, "approved\n", "")
