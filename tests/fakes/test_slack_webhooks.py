"""The fake's delivery over HTTP, against Bolt's own server."""

import asyncio
import re

import pytest
from aiohttp.test_utils import TestServer
from slack_bolt.async_app import AsyncApp
from slack_sdk.web.async_client import AsyncWebClient

from halo_bot.demo.fakes.server import NO_REPLY
from halo_bot.demo.fakes.slack import Slack


@pytest.fixture
async def slack():
    async with Slack(rate_limits=False) as slack:
        slack.webhooks.retry_delays = [0, 0, 0]
        yield slack


@pytest.fixture
def client(slack):
    return AsyncWebClient(slack.bot_token, base_url=slack.api_url)


@pytest.fixture
def ada(slack):
    return slack.phone("U0ADA", "Ada")


@pytest.fixture
async def card(slack, client, ada):
    button = {"type": "button", "text": {"type": "plain_text", "text": "Yes"}, "value": "a&b=é"}
    slack.scopes.remove("im:history")  # so that the post makes no event
    await client.chat_postMessage(
        channel=ada.user_id, text="Ship it?", blocks=[{"type": "actions", "elements": [button]}]
    )
    slack.scopes.add("im:history")
    return ada.received[0]


@pytest.fixture
async def heard(slack, client):
    """The bodies that reach the listeners of a Bolt app at the request URL."""
    app, heard = AsyncApp(client=client, signing_secret=slack.signing_secret), asyncio.Queue()

    @app.event("message")
    @app.action(re.compile(""))
    @app.command("/halo")
    async def listen(ack, body):
        await ack("Heard" if "command" in body else "")
        heard.put_nowait(body)

    async with TestServer(app.web_app("/slack")) as server:
        slack.use_http(str(server.make_url("/slack")))
        yield heard


async def test_bolt_accepts_every_kind_of_request(slack, card, heard, ada):
    assert await slack.webhooks.verify(slack.webhooks.url)
    ada.say("hello")
    assert (await heard.get())["event"]["text"] == "hello"
    ada.command("mute", "2h")
    assert (await heard.get())["text"] == "mute 2h"
    assert await ada.until(lambda: ada.ephemerals) == ["Heard"]
    tap = ada.tap(card, "Yes")
    assert (await heard.get())["actions"][0]["value"] == "a&b=é"
    await ada.until(lambda: tap.acknowledged)


async def test_only_an_event_is_retried(slack, card, heard, ada):
    slack.signing_secret = "another"
    assert not await slack.webhooks.verify(slack.webhooks.url)
    tap = ada.tap(card, "Yes")
    ada.command("status")
    ada.say("hello")
    posted = slack.webhooks.posted
    await slack.until(lambda: [request.status for request in posted] == [401] * 6)
    retries = [request.headers.get("X-Slack-Retry-Num") for request in posted]
    assert retries == [None, None, None, "1", "2", "3"]
    assert (tap.failed, tap.acknowledged) == (True, False)
    assert "failed" in ada.ephemerals[0]


async def test_a_late_reply_is_a_failure(slack, card, heard, ada):
    slack.webhooks.reply_window = 0
    tap = ada.tap(card, "Yes")
    await slack.until(lambda: tap.failed)
    assert [(r.status, r.failure) for r in slack.webhooks.posted] == [(NO_REPLY, "http_timeout")]


async def test_a_new_connection_warns_while_socket_mode_is_off(slack, client, heard):
    opened = await client.apps_connections_open(app_token=slack.app_token)
    assert "not turned on" in opened["response_metadata"]["messages"][0]
    slack.use_sockets()
    assert (
        "response_metadata"
        not in (await client.apps_connections_open(app_token=slack.app_token)).data
    )
