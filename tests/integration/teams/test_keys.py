import asyncio
import json

import pytest

from halo_bot.cli.commands.keys import Changes, change
from halo_bot.core.channel import SharedChat
from halo_bot.core.durations import HOUR
from halo_bot.core.errors import HaloError
from halo_bot.core.policy import KeyBinding
from halo_bot.inbox.long_poll import LongPolls
from halo_bot.services.keys import Ended, change_binding, revoke_key
from halo_bot.store import grants, keys, people, rooms
from halo_bot.store.people import Timers
from tests.integration.grants.helpers import HOUR_LONG, give, rule_for
from tests.integration.grants.helpers import ask as ask_as_hook
from tests.support.a2a import approval
from tests.support.inbox import BOTH_DATABASES, end_of, post
from tests.support.teams import ALL, cards
from tests.support.world import eventually


def use(http, secret):
    http.headers["Authorization"] = f"Bearer {secret.strip()}"


async def rotate(world, grace=0):
    return await world.db(keys.rotate, (await world.db(keys.named, "ci")).id, grace)


async def rebind(world, approvers, quorum=1):
    key = await world.db(keys.named, "ci")
    return await world.db(change_binding, key, KeyBinding(approvers, quorum))


async def listed(halo):
    return {key["name"]: key for key in json.loads((await halo.run("keys", "list", "--json")).out)}


@pytest.fixture
def start_waiting(monkeypatch):
    """Starts a request, and returns its task once the bot holds it as a long poll."""
    registered, register = asyncio.Event(), LongPolls._register
    monkeypatch.setattr(LongPolls, "_register", lambda *args: registered.set() or register(*args))

    async def start(request):
        task = asyncio.create_task(request)
        await asyncio.wait_for(registered.wait(), 10)
        return task

    return start


@BOTH_DATABASES
async def test_a_rotation_ends_the_secret_and_keeps_the_rest(served, http, halo, start_waiting):
    await give(served, http, HOUR_LONG)
    session = (await post(http, "/v1/sessions"))["id"]
    ask = await post(http, text="Deploy?", session=session)
    waiting = await start_waiting(end_of(http, ask, 25))

    rotated = await halo.run("keys", "rotate", "CI")
    assert "Open asks: 1" in rotated.err
    assert "was rotated" in (await asyncio.wait_for(waiting, 10))["error"]["message"]
    await post(http, status=401, text="From the cache?")
    assert (await http.delete(f"/v1/asks/{ask['id']}")).status_code == 401

    use(http, rotated.out)
    assert await rule_for(http) is not None
    await post(http, text="Same session?", session=session)
    await served.approve(await served.card("Deploy?"))
    assert (await end_of(http, ask))["state"] == "approved"


@BOTH_DATABASES
async def test_the_old_secret_lasts_for_its_grace(served, http, halo, start_waiting):
    new = (await halo.run("keys", "rotate", "ci", "--grace", "1h")).out
    assert (await listed(halo))["ci"]["old_secret_until"]
    served.clock.jump(HOUR - 15)
    ask = await post(http, text="Deploy?")
    waiting = await start_waiting(end_of(http, ask, 25))
    with served.clock.timers_stopped():
        served.clock.jump(15)
        assert (await asyncio.wait_for(waiting, 5))["error"]["code"] == "unauthorized"
    await post(http, status=401, text="From the cache?")
    use(http, new)
    assert (await end_of(http, ask, 0))["state"] == "waiting"


async def test_a_wait_in_the_grace_gets_its_answer(served, http, start_waiting):
    waiting = await start_waiting(end_of(http, await post(http, text="Deploy?")))
    await rotate(served, HOUR)
    await served.approve(await served.card("Deploy?"))
    assert (await waiting)["state"] == "approved"


async def test_a_stream_ends_with_its_secret(served, http, start_waiting):
    params = {"message": approval()}
    call = {"jsonrpc": "2.0", "id": 1, "method": "SendStreamingMessage", "params": params}
    stream = await start_waiting(http.post("/a/me/rpc", json=call, headers={"A2A-Version": "1.0"}))
    await rotate(served)
    assert "was rotated" in (await asyncio.wait_for(stream, 10)).text


@BOTH_DATABASES
async def test_a_second_rotation_or_a_revocation_ends_a_grace(served, http):
    await post(http, text="Cached?")
    second, third = await rotate(served, HOUR), await rotate(served, HOUR)
    await post(http, status=401, text="First?")
    assert len(await served.db(keys.hashes)) == 3  # with the local key's
    await served.db(revoke_key, "ci")
    assert [await served.db(keys.find, secret) for secret in (second, third)] == [None, None]


async def test_a_clock_set_back_does_not_lengthen_a_grace(served, http):
    await rotate(served, 60)
    before = await served.db(keys.named, "ci")
    served.clock.set_back(HOUR)
    served.clock.jump(61)
    await eventually(lambda: served.db(keys.named, "ci"), until=lambda key: key != before)
    await post(http, status=401, text="Deploy?")


@BOTH_DATABASES
async def test_binding_a_key_ends_its_grants_and_its_weaker_asks(served, http, team):
    await give(served, http, HOUR_LONG)
    weaker = [
        await ask_as_hook(http, "make", to=["bob"]),  # it offers a grant
        await post(http, text="Another person?", to=["me", "bob"], quorum=2),
    ]
    alone = await post(http, text="Alone?", to=["bob"])
    strict = await post(http, text="Strict?", to=["bob", "cy"], quorum=2)
    assert await rebind(served, ("bob", "cy")) == Ended(asks=2, grants=1)
    assert await rebind(served, ("bob", "cy"), 2) == Ended(asks=1)
    for ask in (*weaker, alone):
        assert "approvers or quorum changed" in (await end_of(http, ask))["reason"]
    assert (await end_of(http, strict, 0))["state"] == "waiting"
    await post(http, status=403, text="By the cached key?", to=["me"])
    await rebind(served, None)
    assert await served.db(grants.listed) == []


@pytest.mark.parametrize("looser", [tuple(ALL), None])
async def test_a_looser_binding_leaves_open_asks_as_they_were(served, http, team, looser):
    await served.db(people.set_timers, "bob", Timers(None, "me", HOUR))
    await rebind(served, ("bob", "cy"), 2)
    ask = await post(http, text="Deploy?")
    assert await rebind(served, looser) == Ended()
    served.clock.jump(HOUR)
    await served.run_timers()
    await served.approve((await cards(served, team, "Deploy?", ["cy"]))[0], team["cy"])
    assert [one["person"] for one in (await end_of(http, ask, 0))["waiting_for"]] == ["bob"]


async def test_a_binding_is_set_cleared_and_warned_about(served, team, halo):
    await served.db(people.set_timers, "bob", Timers(None, "cy", HOUR))
    await served.db(add_room, "deploys")
    two = "--to", "me", "--to", "Bob", "--quorum", "2"
    made = await halo.run("keys", "create", "ci", *two, "--room", "#Deploys")
    assert "cy, the backup of bob, can never be called for the key ci" in made.err
    assert "keys set ci --to me --to bob --to cy" in made.err

    everyone = "--to", "me", "--to", "bob", "--to", "cy"
    changed = await halo.run("keys", "set", "ci", *everyone, "--link", " HTTPS://CI.example/a/ ")
    assert changed.out.endswith("\t2 of me, bob, cy\troom deploys\tlink https://ci.example/a/\n")
    assert "ci is now weaker: cy can now approve too." in changed.err
    assert "needs everyone it has left (me, bob)" in (await halo.run("people", "remove", "cy")).err

    await served.db(revoke_key, "ci")
    again = await halo.run("keys", "create", "ci", "--to", "me", "--link", "https://ci.example/a")
    assert "weaker than the revoked key ci: its quorum fell from 2 to 1; its app" in again.err
    await halo.run("keys", "set", "ci", "--to", "off", "--room", "off", "--link", "Off")
    key = (await listed(halo))["ci"]
    assert [key[field] for field in ("to", "quorum", "room", "link")] == [None, 1, None, None]


def add_room(tx, name):
    rooms.pair(tx, rooms.add_chat(tx, SharedChat("telegram", "-100")).id, name, name, "")


@pytest.mark.parametrize(
    ("name", "changes", "why"),
    [
        ("bound", Changes(to=["bob"]), "A quorum of 2 takes 2 different people"),
        ("bound", Changes(quorum=3), "A quorum of 3"),
        ("bound", Changes(to=["off", "bob"]), "--to off unbinds"),
        ("bound", Changes(to=["bob", "zed"]), "Nobody is named zed"),
        ("bound", Changes(quorum=1, room="nowhere"), "No room is named nowhere"),
        ("bound", Changes(link=""), "not the start of a URL"),
        ("ci", Changes(quorum=2), "--quorum needs the approvers"),
        ("local", Changes(to=["bob"]), "The local key cannot be changed"),
        ("other", Changes(to=["bob"]), "No key is named other"),
    ],
)
async def test_a_wrong_change_changes_nothing(served, http, name, changes, why):
    await served.db(people.add, "bob")
    await served.agent_key("bound", to=["me", "bob"], quorum=2)
    before = await served.db(keys.valid)
    with pytest.raises(HaloError, match=why):
        await change(served.app, name, changes)
    assert await served.db(keys.valid) == before
