"""The policy file's rules, at work in the inbox."""

import pytest

from halo_bot.core.durations import DAY, HOUR, MINUTE
from halo_bot.services.people import remove_person
from halo_bot.store import asks, keys, people
from halo_bot.store.people import Timers
from tests.support.a2a import approval
from tests.support.inbox import BOTH_DATABASES, FORM, end_of, post
from tests.support.ledger import events
from tests.support.mcp import call, over_http
from tests.support.policy import EXAMPLE, put_in_force, rule
from tests.support.rooms import add_room, confirming_step, told
from tests.support.world import eventually

SHOP = {"project": "laptop:/home/ada/shop", "folder": "/home/ada/shop", "label": "one"}


@pytest.fixture
async def team(served):
    return {"me": served.phone, "bob": await served.join("bob"), "cy": await served.join("cy")}


def ending(ask):
    return ask["state"], ask.get("decided_by"), ask.get("rule")


async def refusal(http, status, **body):
    rehearsed = await post(http, "/v1/rehearsals", status, **body)
    assert await post(http, status=status, **body) == rehearsed
    return rehearsed["error"]["message"]


async def test_rules_deny_and_allow_without_a_card_and_the_ledger_names_them(served, http):
    await put_in_force(served, EXAMPLE)
    for command, state, name in (
        ("cd x && sudo git push origin --force", "denied", "no force pushes"),
        ("pytest -q", "approved", "tests are fine"),
    ):
        rehearsal = await post(http, "/v1/rehearsals", 200, command=command)
        assert rehearsal == {"state": state, "rule": name}
        assert ending(await post(http, command=command)) == (state, "rule", name)
        assert name in [event.get("rule") for event in await events(http)]
    await served.delivered()
    assert served.cards_with("git push") == served.cards_with("pytest") == []


async def test_an_allow_rule_covers_a_plain_gate_which_still_takes_no_grant(served, halo, tmp_path):
    await put_in_force(served, rule("allow", "echo is fine", key="local", command="echo fine *"))
    allowed = await halo.run("ask", "Go?", "--", "echo", "fine", cwd=tmp_path)
    assert (allowed.out, allowed.err) == ("fine\n", "Approved by the rule echo is fine.\n")
    await halo.start("ask", "Go on?", "--", "echo", "other", cwd=tmp_path)
    card = await served.card("Go on?")
    await served.tap(card, "Approve")
    await served.phone.until(lambda: "Yes, approve" in card.labels)
    assert not [label for label in card.labels if label.startswith("Allow")]


async def test_rules_govern_a2a_and_mcp(served, http, team):
    await put_in_force(served, EXAMPLE, rule("ask", "Cy decides", key="ci", to="cy"))

    async def send(message):
        body = {"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": {"message": message}}
        sent = await http.post("/a/me/rpc", json=body, headers={"A2A-Version": "1.0"})
        return sent.json()["result"]["task"]["status"]

    assert "by the rule no force pushes" in str(await send(approval(command="git push -f")))
    await send(approval("Over A2A?"))
    await served.card("Over A2A?", team["cy"])
    assert served.cards_with("Over A2A?") == []

    async with over_http(served, await served.agent_key("model")) as client:
        denied = await call(client, "halo_request_approval", text="Push?", command="git push -f")
    assert ending(denied) == ("denied", "rule", "no force pushes")


@BOTH_DATABASES
async def test_an_ask_rule_replaces_to_and_raises_the_quorum(served, http, team):
    await put_in_force(served, EXAMPLE)
    ask = await post(http, text="Ship?", operation="Deploy.Prod", to=["cy"], quorum=1)
    assert ending(ask) == ("waiting", None, "production takes two")
    await served.approve(await served.card("Ship?"))
    assert (await end_of(http, ask, 0))["state"] == "waiting"
    await served.approve(await served.card("Ship?", team["bob"]), team["bob"])
    assert ending(await end_of(http, ask)) == ("approved", "person", "production takes two")
    assert served.cards_with("Ship?", team["cy"]) == []
    # On an outcome, `rule` would mean that no person decided.
    named = {event["kind"]: event.get("rule") for event in await events(http)}
    assert named == {"act": "production takes two", "outcome": None}


async def test_a_rules_room_gets_the_card_and_only_its_people_answer(served, http, team):
    room = await add_room(served)
    await put_in_force(served, rule("ask", key="ci", to="bob", room="Deploys"))
    ask = await post(http, text="Ship?")
    card = await served.card("Ship?", room)
    await told(room, card, "Reject")
    assert (await end_of(http, ask, 0))["state"] == "waiting"
    step = await confirming_step(served.network.group(team["bob"]), card, team["bob"])
    await served.tap(step, "Yes, approve", phone=team["bob"])
    assert ending(await end_of(http, ask)) == ("approved", "person", "ask")


async def test_the_earlier_deadline_counts(served, http):
    await put_in_force(served, rule("ask", expires_in="2h"))
    made = [await post(http, text="Go?", expires_in=limit) for limit in (MINUTE, DAY, None)]
    served.clock.jump(HOUR)
    assert [(await end_of(http, a, 0))["state"] for a in made] == ["expired", "waiting", "waiting"]
    served.clock.jump(HOUR)
    assert [(await end_of(http, a, 0))["state"] for a in made] == ["expired"] * 3


@pytest.mark.parametrize(("named", "is_called"), [({"to": "bob"}, False), ({}, True)])
async def test_a_backup_outside_the_rules_people_is_not_called(
    served, http, team, named, is_called
):
    await put_in_force(served, rule("ask", **named))
    await served.db(people.set_timers, "bob", Timers(None, "cy", MINUTE))
    await post(http, text="Ship?", to=["bob"])
    await put_in_force(served, "rule = []")
    served.clock.jump(HOUR)
    await served.run_timers()
    await served.delivered()
    assert bool(served.cards_with("Ship?", team["cy"])) is is_called


async def test_an_ask_that_cannot_keep_a_rule_is_refused_with_its_name(served, http, team):
    two = rule("ask", "two", operation="deploy", to=["me", "bob"], quorum=2)
    await put_in_force(served, two, rule("ask", "lost", operation="post", room="gone"))
    deploy = {"text": "Ship?", "operation": "deploy"}
    message = await refusal(http, 422, **deploy, requested_by="bob")
    assert '"two"' in message
    assert "bob requested it" in message
    assert "a form takes no quorum" in await refusal(http, 403, **deploy, questions=FORM)
    message = await refusal(http, 422, text="Post?", operation="post")
    assert '"lost"' in message
    assert "No room is named gone" in message

    await served.db(remove_person, "bob")
    await served.restart()
    message = await refusal(http, 422, **deploy)
    assert '"two"' in message
    assert "Nobody is named bob" in message


@BOTH_DATABASES
async def test_no_grant_settles_an_ask_that_a_rule_governs(served, http):
    earlier = await post(http, command="git status -s", operation="guarded", **SHOP)
    await put_in_force(served, rule("ask", operation="guarded"))
    key = next(key for key in await served.db(keys.valid) if key.name == "ci")
    await eventually(lambda: served.db(asks.waiting_scopes, key.id), until=lambda left: not left)
    later = await post(http, command="git status -b", operation="guarded", **SHOP)
    free = await post(http, command="git status -uno", **SHOP)
    await post(http, command="git status --short", **SHOP)
    await served.tap(await served.card("git status --short"), "Approve", "Allow for this session")

    assert (await end_of(http, free))["rule"] == "allowed_for_session"
    after = await post(http, command="git status", operation="guarded", **SHOP)
    assert [(await end_of(http, a, 0))["state"] for a in (earlier, later, after)] == ["waiting"] * 3
    card = await served.card("git status -b")
    await served.tap(card, "Approve")
    await served.phone.until(lambda: "Yes, approve" in card.labels)
    assert not [label for label in card.labels if label.startswith("Allow")]
