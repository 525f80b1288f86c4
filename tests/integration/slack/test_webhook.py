"""Slack over HTTP: signatures, replays, replicas, and the switch between it and Socket Mode."""

import asyncio
import json
import time
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from urllib.parse import urlsplit

import pytest

from halo_bot.app import open_app
from halo_bot.cli.commands.doctor_result import OK, WARN
from halo_bot.cli.commands.doctor_webhook import check_webhook
from halo_bot.core.ids import ME
from halo_bot.core.question import MAX_BYTES
from halo_bot.demo.fakes.server import Gate, Status
from halo_bot.demo.fakes.slack import Posted
from halo_bot.demo.fakes.slack.sockets import COMMAND, EVENT, PRESS
from halo_bot.runtime.tasks import race
from halo_bot.settings import SLACK, load_settings
from halo_bot.store import chats
from halo_bot.store.database import DatabaseError
from halo_bot.web.api import serve_api
from halo_bot.web.server import bind
from tests.support.buttons import APPROVAL
from tests.support.inbox import BOTH_DATABASES
from tests.support.world import data_of

TIMESTAMP, SIGNATURE = "X-Slack-Request-Timestamp", "X-Slack-Signature"


@pytest.fixture
def webhooks():
    return True


@pytest.fixture
def slack(stopped):
    return stopped.network.service


@asynccontextmanager
async def standby(world):
    """Runs a second replica, which does not lead, and yields its webhook's URL."""
    async with open_app(load_settings(world.environment), world.clock) as app:
        with bind("127.0.0.1", 0) as listener:
            running = asyncio.create_task(race(app.run(), serve_api(app, listener)))
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}/webhooks/slack"
            finally:
                running.cancel()
                await asyncio.wait([running])


def latest(slack, kind):
    return next(request for request in reversed(slack.webhooks.posted) if request.type == kind)


def held_back(slack, act):
    """Returns the payload that `act` causes, and keeps Slack from sending it."""
    deliveries = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(slack, "deliver", deliveries.append)
        act()
    return deliveries[0].payload


async def status_of(slack, request, url=""):
    return (await slack.webhooks.send(replace(request), url)).status


async def begin_post(world, length, body=b"", headers=None):
    """Sends a request's head and the start of its body, and returns the open connection."""
    reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(world.url).port)
    headers = {"Host": "halo", "Content-Length": length, "Expect": "100-continue"} | (headers or {})
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    writer.write(f"POST /webhooks/slack HTTP/1.1\r\n{lines}\r\n".encode())
    assert b" 100 " in await reader.readuntil(b"\r\n\r\n")  # so the route has begun to read
    writer.write(body)
    return reader, writer


async def is_muted(world):
    return bool(await world.db(chats.muted_until, ME))


async def test_slack_can_verify_the_url_and_no_socket_is_opened(unpaired, slack):
    assert await slack.webhooks.verify(slack.webhooks.url)
    unpaired.phone.say(f"pair {await unpaired.code()}")
    await unpaired.phone.sees("Paired.")
    assert slack.count("apps.connections.open") == 0


async def test_a_request_that_slack_did_not_just_sign_changes_nothing(world, slack, caplog):
    task, card = await world.ask()
    good = slack.webhooks.signed(PRESS, held_back(slack, lambda: world.phone.tap(card, "Reject")))
    body, now, sign = good.body, int(time.time()), slack.webhooks.signature
    requests = [
        (body, {}),
        (body, {TIMESTAMP: str(now)}),
        (body, {SIGNATURE: good.headers[SIGNATURE]}),
        (body, good.headers | {SIGNATURE: "v0=" + "0" * 64}),
        (body, good.headers | {SIGNATURE: "v0=é"}),
        (body, sign(body, now) | {TIMESTAMP: str(now + 1)}),
        (body + b"&", good.headers),
        *((body, sign(body, at)) for at in (now - 310, now + 310, 0, -now)),
        *((body, sign(body, at)) for at in ("", "soon", "nan", f"{now}.5", "9" * 400, "9" * 5000)),
        *((junk, good.headers) for junk in (b"", b"{", b"\xff", b"payload=" + b"[" * 100_000)),
        (b'{"type": "url_verification", "challenge": "x"}', {}),
    ]
    statuses = [await status_of(slack, Posted(PRESS, *request)) for request in requests]
    assert statuses == [401] * len(requests)
    assert await status_of(slack, Posted(PRESS, b"ssl_check=1&" + body, {})) == 200
    assert await world.states() == ["open"]
    assert caplog.text.count("webhook was refused") == 2
    assert "not its Client Secret" in caplog.text
    assert "Check this machine's clock" in caplog.text

    # Bolt would skip its listeners for this header, which the signature does not cover.
    good.headers["X-Slack-Bolt-Lazy-Only"] = "1"
    assert await status_of(slack, good) == 200
    assert (await world.answered(task))["decision"] == "reject"


async def test_a_request_with_no_signature_blames_no_setting(world, slack, caplog):
    assert await status_of(slack, Posted(PRESS, b"", {})) == 401  # as `halo doctor` sends
    assert "refused" not in caplog.text


async def test_stalled_requests_shut_out_no_press(world):
    _, card = await world.ask()
    stalled = [await begin_post(world, MAX_BYTES) for _ in range(9)]
    await world.tap(card, "Approve")
    for _, writer in stalled:
        writer.write(b" " * (MAX_BYTES - 1))
    replies = [asyncio.create_task(reader.readline()) for reader, _ in stalled]
    assert b" 408 " in await next(asyncio.as_completed(replies, timeout=10))
    await world.tap(card, "Yes, approve")
    await world.closed(card, "Approved")
    for _, writer in stalled:
        writer.close()
    await asyncio.gather(*replies, return_exceptions=True)


async def test_a_press_that_is_arriving_when_the_bot_stops_counts(world, slack):
    task, card = await world.ask()
    press = slack.webhooks.signed(PRESS, held_back(slack, lambda: world.phone.tap(card, "Reject")))
    reader, writer = await begin_post(world, len(press.body), headers=press.headers)
    idle_reader, idle_writer = await begin_post(world, 1, b" ")

    async def finish_once_it_stops():
        await idle_reader.read()  # a stop closes the idle connections first
        writer.write(press.body)
        return await reader.readline()

    await idle_reader.readline()
    reply = asyncio.create_task(finish_once_it_stops())
    await world.stop()
    assert b" 200 " in await reply
    writer.close()
    idle_writer.close()
    await world.start()
    assert (await world.answered(task))["decision"] == "reject"


async def test_a_yes_does_not_overtake_the_back_before_it(world, slack):
    _, card = await world.ask()
    await world.tap(card, "Approve")
    await world.delivered()
    back, yes = (
        slack.webhooks.signed(PRESS, held_back(slack, partial(world.phone.tap, card, label)))
        for label in ("Back", "Yes, approve")
    )
    await world.stop()
    gate, lookups = Gate(), slack.count("bots.info")
    slack.fail("bots.info", gate, times=2)
    await world.start()
    await slack.until(lambda: slack.count("bots.info") == lookups + 1)  # made before any press
    first = asyncio.create_task(status_of(slack, back))
    await slack.until(lambda: slack.count("bots.info") == lookups + 2)
    second = asyncio.create_task(status_of(slack, yes))
    await asyncio.wait([second], timeout=0.3)
    gate.open()
    assert await asyncio.gather(first, second) == [200, 200]
    assert await world.states() == ["open"]


async def test_a_signed_request_that_makes_no_sense_is_no_server_error(world, slack):
    ours = {"api_app_id": slack.app_id, "team_id": slack.team_id}
    for body, status in [
        (b"", 403),
        (b"{", 400),
        (b"payload=%5B%5D", 400),
        (json.dumps(ours | {"type": "block_actions", "actions": [{"action_id": "a"}]}), 400),
        (json.dumps(ours | {"type": "event_callback", "event": {"type": "pin_added"}}), 200),
    ]:
        raw = body if isinstance(body, bytes) else body.encode()
        assert await status_of(slack, Posted(EVENT, raw, slack.webhooks.signature(raw))) == status


async def test_a_payload_of_another_app_or_workspace_changes_nothing(world, slack):
    _, card = await world.ask()
    other = {"team": {"id": "T0OTHER"}, "team_id": "T0OTHER", "authorizations": []}
    for kind, act in [
        (PRESS, lambda: world.phone.tap(card, "Reject")),
        (COMMAND, lambda: world.phone.command("mute")),
        (EVENT, lambda: world.phone.say("mute")),
    ]:
        payload = held_back(slack, act)
        elsewhere = {name: other[name] for name in other.keys() & payload.keys()}
        for change in ({"api_app_id": "A0OTHER"}, elsewhere):
            assert await status_of(slack, slack.webhooks.signed(kind, payload | change)) == 403
    assert await world.states() == ["open"]
    assert not await is_muted(world)


@BOTH_DATABASES
async def test_a_standby_takes_presses_and_knows_a_replay(world, slack):
    task, card = await world.ask()
    reject = data_of(card, "Reject")
    await world.tap(card, "Approve")
    replays = [latest(slack, PRESS)]
    await world.tap(card, "Back")
    await world.reply("mute")
    replays.append(latest(slack, COMMAND))
    await world.reply("unmute")
    said = slack.webhooks.signed(EVENT, held_back(slack, lambda: world.phone.say("mute")))
    assert await status_of(slack, said) == 200
    replays.append(said)
    await world.delivered()
    await world.reply("unmute")

    async with standby(world) as url:
        slack.use_http(url)
        shown = len(world.phone.received)
        assert [await status_of(slack, request) for request in replays] == [200] * 3
        await world.delivered()
        assert (card.labels, len(world.phone.received)) == (APPROVAL, shown)
        assert not await is_muted(world)

        assert "1 question" in (await world.reply("status")).text
        await world.approve(card)
        assert (await world.answered(task))["decision"] == "approve"
        await world.closed(card, "Approved")
        late = world.phone.press(card, reject)
        assert "approved" in await slack.until(lambda: late.toast)


async def test_what_is_not_committed_is_not_acknowledged(world, slack, monkeypatch):
    task, card = await world.ask()
    slack.webhooks.retry_delays = [0.2, 0.5, 2]

    def disk_full(*_):
        raise DatabaseError("The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr("halo_bot.store.seen_updates.add", disk_full)
        tap = world.phone.tap(card, "Reject")
        world.phone.say("mute")
        message = latest(slack, EVENT)
        await slack.until(lambda: tap.failed and message.status)
    assert (latest(slack, PRESS).status, message.status) == (503, 503)
    await world.phone.sees("Muted")  # Slack sends an event again
    assert await world.states() == ["open"]
    await world.tap(card, "Reject")
    assert (await world.answered(task))["decision"] == "reject"


@pytest.fixture
async def both(stopped, migrated, slack, monkeypatch):
    """A paired bot with a webhook and an app-level token, whose app is still in Socket Mode."""
    monkeypatch.setattr("halo_bot.channels.slack.listener.SPARE_SOCKET_RETRY", 0.05)
    stopped.environment["SLACK_APP_TOKEN"] = slack.app_token
    slack.use_sockets()
    await stopped.start()
    await stopped.pair()
    return stopped


async def turn_socket_mode_off(world, slack):
    sockets = slack.count("socket")
    slack.use_http(f"{world.url}/webhooks/slack")
    await slack.until(lambda: slack.count("socket") > sockets and slack.live_sockets)


async def test_the_switch_can_be_flipped_either_way_between_two_taps(both, slack, caplog):
    task, card = await both.ask()
    await both.tap(card, "Approve")
    assert slack.webhooks.posted == []
    await turn_socket_mode_off(both, slack)
    await both.tap(card, "Back", "Approve")
    slack.use_sockets()
    await both.tap(card, "Yes, approve")
    assert (await both.answered(task))["decision"] == "approve"
    assert [request.type for request in slack.webhooks.posted].count(PRESS) == 2
    assert "Socket Mode" not in caplog.text


async def test_the_doctor_says_how_the_switch_stands(both, slack):
    async def note():
        credentials = (await both.app.connections()).credentials["slack"]
        async with both.app.channel(SLACK, credentials) as channel:
            await channel.check()
            result, _ = await check_webhook(both.app, channel)
        return f"{result.grade} {result.message}"

    on_socket = await note()
    assert on_socket.startswith(f"{WARN} Socket Mode is on")
    assert "request URLs" in on_socket  # without which, turning it off would lose every press
    await turn_socket_mode_off(both, slack)
    assert (await note()).startswith(f"{OK} Socket Mode is off")
    slack.revoke_app_token()
    assert (await note()).startswith(f"{WARN} Slack does not accept the app-level token")


async def test_an_event_that_comes_both_ways_counts_once(both, slack):
    both.phone.say("mute")
    event = slack.envelopes[-1].payload
    await both.phone.sees("Muted")
    await both.reply("unmute")
    assert (
        await status_of(slack, slack.webhooks.signed(EVENT, event), f"{both.url}/webhooks/slack")
        == 200
    )
    assert not await is_muted(both)


async def test_a_failing_socket_is_a_problem_only_while_slack_uses_it(both, slack):
    slack.fail("socket", Status(503), times=None)
    slack.drop_sockets()
    assert "No reply from Slack" in await both.problem("Slack")
    slack.use_http(f"{both.url}/webhooks/slack")
    await both.healthy("Slack")


async def test_the_app_token_can_be_revoked_once_socket_mode_is_off(
    both, slack, monkeypatch, caplog
):
    monkeypatch.setattr("halo_bot.channels.slack.listener.SPARE_SOCKET_LIFETIME", 0.1)
    await turn_socket_mode_off(both, slack)
    slack.revoke_app_token()
    await slack.until(lambda: "No socket is kept" in caplog.text and slack.sockets == 0)
    await both.reply("help")
    await both.healthy("Slack")


async def test_without_the_secret_the_bot_says_that_socket_mode_is_off(stopped, migrated, slack):
    del stopped.environment["SLACK_SIGNING_SECRET"]
    stopped.environment["SLACK_APP_TOKEN"] = slack.app_token
    await stopped.start(wait=False)
    assert "Socket Mode is off" in await stopped.problem("Slack")
    assert not await slack.webhooks.verify(slack.webhooks.url)

    slack.use_sockets()
    await slack.until(lambda: slack.live_sockets or stopped.clock.jump(5))
    await stopped.pair()
