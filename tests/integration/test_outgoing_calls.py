"""A call to Telegram or Lagrange is made once, and counts as not sent only if that is certain."""

import asyncio
import re
import socket
import time
from contextlib import aclosing, asynccontextmanager

import pytest

from halo_bot.channels.telegram import request
from halo_bot.channels.telegram.channel import TelegramChannel
from halo_bot.core.card import Page, line
from halo_bot.core.channel import NO_TOKEN, ChannelError, FailureKind
from halo_bot.core.source import NotDelivered, SourceError
from halo_bot.lagrange import client
from halo_bot.lagrange.login import Login

SECRET = "Maple"
BODY = b'{"ok": true, "result": {"message_id": 1}}'
ACCEPTED = b"HTTP/1.1 202 OK\r\nSet-Cookie: a=%b\r\nContent-Length: %d\r\n\r\n%b" % (
    b"x" * 20_000,
    len(BODY),
    BODY,
)
REDIRECT = b"HTTP/1.1 307 Moved\r\nLocation: /elsewhere\r\nContent-Length: 0\r\n\r\n"
SILENCE = None


@asynccontextmanager
async def server(*replies):
    """Yields its URL and the requests' heads. It hangs up after the last of its replies."""
    heads = []

    async def serve(reader, writer):
        try:
            for reply in replies:
                heads.append(head := await reader.readuntil(b"\r\n\r\n"))
                if length := re.search(rb"Content-Length: (\d+)", head):
                    await reader.readexactly(int(length[1]))
                if reply is SILENCE:
                    await reader.read()
                else:
                    writer.write(reply)
        finally:
            writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as listener:
        yield f"http://localhost:{listener.sockets[0].getsockname()[1]}", heads


@asynccontextmanager
async def telegram(url):
    async with aclosing(TelegramChannel(f"1:{SECRET}", url)) as channel:
        yield lambda: channel.send("1/2", Page((line("Deploy?"),)), NO_TOKEN)


@asynccontextmanager
async def lagrange(url):
    async with aclosing(client.Client(Login(url, f"lgk_{SECRET}"))) as http:
        yield lambda: http.post("/api/tasks/1/answer", {"decision": "approve"})


async def is_safe_to_repeat(post):
    with pytest.raises((ChannelError, SourceError)) as raised:
        await post()
    assert SECRET not in str(raised.value)
    if isinstance(raised.value, ChannelError):
        return raised.value.kind is not FailureKind.UNKNOWN
    return isinstance(raised.value, NotDelivered)


BOTH_SERVICES = pytest.mark.parametrize("service", [telegram, lagrange])


@BOTH_SERVICES
@pytest.mark.parametrize(
    "reply",
    [b"", b"nonsense\r\n\r\n", ACCEPTED[:-5], REDIRECT],
    ids=["none", "not HTTP", "cut short", "redirect"],
)
async def test_a_post_that_arrived_is_never_repeated(service, reply):
    async with server(ACCEPTED, reply) as (url, heads), service(url) as post:
        await post()  # a connection that is used again is where a library would retry
        assert not await is_safe_to_repeat(post)
    assert len(heads) == 2
    assert b"cookie" not in heads[1].lower()


async def test_an_answer_is_not_posted_on_a_connection_that_the_server_may_be_closing(monkeypatch):
    async with server(ACCEPTED, b"") as (url, heads), lagrange(url) as post:
        await post()
        five_seconds_later = time.monotonic() + 5
        monkeypatch.setattr("aiohttp.connector.monotonic", lambda: five_seconds_later)
        await post()
    assert len(heads) == 2


@BOTH_SERVICES
async def test_a_post_that_times_out_may_have_arrived(service, monkeypatch):
    monkeypatch.setattr(request, "READ_TIMEOUT", 0.05)
    monkeypatch.setattr(client, "_POST_TIMEOUTS", client.timeouts(read=0.05))
    async with server(SILENCE) as (url, _), service(url) as post:
        assert not await is_safe_to_repeat(post)


@BOTH_SERVICES
async def test_a_post_without_a_connection_was_not_sent(service):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        async with service(f"http://127.0.0.1:{closed.getsockname()[1]}") as post:
            assert await is_safe_to_repeat(post)


@BOTH_SERVICES
async def test_a_post_whose_handshake_hangs_was_not_sent(service, monkeypatch):
    monkeypatch.setattr("halo_bot.aiohttp_session.ADDRESS_TIMEOUT", 0.05)
    monkeypatch.setattr(client, "_POST_TIMEOUTS", client.timeouts(read=20))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        async with service(f"https://127.0.0.1:{silent.getsockname()[1]}") as post:
            assert await is_safe_to_repeat(post)


@BOTH_SERVICES
async def test_a_mistyped_host_is_named(service):
    async with service("http://bot..localhost") as post:
        with pytest.raises((ChannelError, NotDelivered), match="is not a valid host name"):
            await post()


async def test_a_silent_event_stream_is_reported(monkeypatch):
    monkeypatch.setattr(client, "STREAM_READ_TIMEOUT", 0.05)
    async with (
        server(SILENCE) as (url, _),
        aclosing(client.Client(Login(url, "lgk_key"))) as http,
    ):
        with pytest.raises(SourceError, match="The event stream is silent"):
            async with http.events(""):
                pass
