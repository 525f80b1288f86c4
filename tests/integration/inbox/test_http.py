import asyncio
import json
import re

import httpx
import pytest
from fastapi.routing import iter_route_contexts

from halo_bot.core.durations import DAY, HOUR
from halo_bot.inbox import asks as inbox_asks
from halo_bot.services import pairing
from halo_bot.services.keys import revoke_key
from halo_bot.store import chats, keys
from halo_bot.store.database import DatabaseError
from halo_bot.web import auth
from halo_bot.web.api import build_api
from tests.support.buttons import CONFIRMATION
from tests.support.inbox import BOTH_DATABASES, FORM, end_of, post
from tests.support.world import data_of, eventually


@pytest.mark.parametrize("networks", [["telegram", "slack"]], ids=["both"])
async def test_an_approval_from_ask_to_outcome(served, http):
    ask = await post(http, text="Deploy?", context={"repo": "<b>example.com", "branch": "main"})
    assert (ask["state"], ask["decisions"]) == ("waiting", [])
    waiting = asyncio.create_task(end_of(http, ask))
    card, other = [await served.card("Deploy?", network.ada) for network in served.networks]
    assert "asked by ci\nrepo: <b>example.com · branch: main" in card.text
    assert card.links == other.links == []
    await served.approve(card)

    ended = await waiting
    assert (ended["state"], ended["decided_by"]) == ("approved", "person")
    [decision] = ended["decisions"]
    assert (decision["person"], decision["via"], decision["decision"]) == (
        "me",
        "telegram",
        "approved",
    )
    assert ended["created_at"] < decision["at"] == ended["closed_at"]
    await served.closed(other, "Approved by Ada")


@pytest.mark.parametrize(
    ("body", "labels", "taps", "state", "answers"),
    [
        ({"kind": "offer"}, ["Yes", "No"], ["Yes"], "approved", None),
        ({"kind": "offer"}, ["Yes", "No"], ["No"], "rejected", None),
        (
            {"questions": FORM},
            ["Send answers", "Decline"],
            ["US", "C", "A", "Send answers"],
            "answered",
            [["US"], ["A", "C"]],
        ),
        ({"questions": FORM}, ["Send answers", "Decline"], ["US", "Decline"], "rejected", None),
    ],
)
async def test_offers_and_forms(served, http, body, labels, taps, state, answers):
    ask = await post(http, text="Well?", **body)
    card = await served.card("Well?")
    assert card.labels[-2:] == labels
    await served.tap(card, *taps)
    ended = await end_of(http, ask)
    assert (ended["state"], ended.get("answers")) == (state, answers)
    await served.closed(card, state.capitalize())


async def test_only_the_documented_routes_work_without_a_key(served, http):
    async def ready():
        return (await http.get("/readyz")).is_success

    await eventually(ready)
    del http.headers["Authorization"]
    api = build_api(served.app, served.app.inbox(), a2a=object(), mcp=object())
    routes = {re.sub("{.*?}", "me", route.path) for route in iter_route_contexts(api.routes)}
    assert routes >= {"/v1/asks/me", "/events", "/report", "/metrics", "/mcp"}
    others = {"/a/me/rpc", "/unknown", "/un%0Aknown", "/v1/asks/", "/healthz/"}
    statuses = {
        (method, path): (await http.request(method, path)).status_code
        for path in routes | others
        for method in ("GET", "HEAD", "POST", "DELETE")
    }
    pages = ["/docs", "/redoc", "/openapi.json", "/a/me/.well-known/agent-card.json"]
    expected = {(method, path): 200 for path in pages for method in ("GET", "HEAD")}
    expected[("GET", "/.well-known/jwks.json")] = 200
    for path in ("/healthz", "/readyz"):
        expected |= {("GET", path): 200, ("HEAD", path): 405}
    assert {request: status for request, status in statuses.items() if status != 401} == expected

    spec = (await http.get("/openapi.json")).json()
    assert spec["components"]["securitySchemes"] == {"key": {"type": "http", "scheme": "bearer"}}
    for path, operations in spec["paths"].items():
        for operation in operations.values():
            is_open = ("GET", path) in expected
            assert operation.get("security") == (None if is_open else [{"key": []}])


async def test_with_a_key_a_request_that_fits_no_route_is_told_why(served, http):
    for method, path, status in [
        ("GET", "/unknown", 404),
        ("PUT", "/v1/asks", 405),
        ("POST", "/healthz", 405),
        ("POST", "/v1/asks/", 307),
    ]:
        assert (await http.request(method, path)).status_code == status


async def test_the_key_is_checked_before_the_body_is_read(served, http):
    for path in ("/v1/asks", "/events", "/a/me/rpc", "/mcp", "/unknown"):
        reader, writer = await asyncio.open_connection(http.base_url.host, http.base_url.port)
        writer.write(f"POST {path} HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\n".encode())
        assert b" 401 " in await asyncio.wait_for(reader.readline(), 10)
        writer.close()
        await writer.wait_closed()
        assert (await http.post(path, content="[" * 33)).status_code == 422


async def test_a_database_error_gives_503_without_its_text(served, http, monkeypatch):
    def fail(*_):
        raise DatabaseError("hunter2")

    message = "The bot's database cannot be reached."
    for module, function in ((inbox_asks, "open_ask"), (keys, "find")):
        monkeypatch.setattr(module, function, fail)
        error = await post(http, "/v1/asks" if module is inbox_asks else "/events", 503, text="?")
        assert error == {"error": {"code": "unavailable", "message": message, "retryable": True}}


async def test_only_creating_an_ask_skips_the_lookup_of_a_known_key(served, http, monkeypatch):
    await post(http, "/v1/sessions")
    monkeypatch.setattr(keys, "find", lambda tx, secret: None)
    await post(http, text="Deploy?")
    await post(http, "/v1/rehearsals", 401, text="Deploy?")


async def test_a_revoked_key_can_do_nothing_more(served, http):
    ask = await post(http, text="Deploy?")
    card = await served.card("Deploy?")
    await served.db(revoke_key, "ci")
    assert (await http.get(f"/v1/asks/{ask['id']}")).status_code == 401
    await post(http, status=401, text="Again?")
    assert (await http.get("/events")).status_code == 401
    await served.closed(card, "revoked")


async def test_a_key_sees_only_its_own_asks_and_no_key_can_answer(served, http):
    ask, other = await post(http, text="Deploy?"), await served.agent_key("other")
    session, path = await post(http, "/v1/sessions"), f"/v1/asks/{ask['id']}"
    other_headers = {"Authorization": f"Bearer {other}"}
    for method in ("GET", "DELETE"):
        assert (await http.request(method, path, headers=other_headers)).status_code == 404
    await post(http, status=422, headers=other_headers, text="Deploy?", session=session["id"])
    for wrong in ("", "Bearer nonsense", f"Bearer halo_{'0' * 48}"):
        refused = await http.get(path, headers={"Authorization": wrong})
        assert (refused.status_code, refused.json()["error"]["code"]) == (401, "unauthorized")

    await post(http, status=422, text="Deploy?", state="approved")
    for headers, status in ((other_headers, 404), ({"Authorization": ""}, 401), ({}, 409)):
        success = {"status": "exited", "code": 0}
        reported = await http.post(f"{path}/result", headers=headers, json=success)
        assert reported.status_code == status
    described = (await http.get("/openapi.json", headers={"Authorization": ""})).json()["paths"]
    writes = {(m, p) for p, methods in described.items() for m in methods if m != "get"}
    assert writes == {
        ("post", "/v1/asks"),
        ("delete", "/v1/asks/{id}"),
        ("post", "/v1/asks/{id}/result"),
        ("post", "/v1/rehearsals"),
        ("post", "/v1/sessions"),
        ("post", "/v1/news"),
        ("post", "/events"),
    }
    assert (await end_of(http, ask, 0))["state"] == "waiting"


@BOTH_DATABASES
async def test_an_idempotency_key_gives_the_same_ask_and_refuses_other_content(served, http):
    idempotent = {"Idempotency-Key": "order-1"}
    asks = await asyncio.gather(
        *(post(http, headers=idempotent, text="amount=5") for _ in range(3))
    )
    assert len({ask["id"] for ask in asks}) == 1
    await served.approve(await served.card("amount=5"))
    assert (await post(http, headers=idempotent, text="amount=5"))["state"] == "approved"
    assert (await post(http, status=409, headers=idempotent, text="amount=500"))["error"][
        "code"
    ] == "conflict"
    assert len(served.cards_with("amount=")) == 1


async def test_withdrawing_closes_the_card_and_cannot_undo_an_answer(served, http):
    first, second = await post(http, text="First?"), await post(http, text="Second?")
    await served.tap(await served.card("Second?"), "Reject")
    card = await served.card("First?")
    states = [
        (await http.delete(f"/v1/asks/{ask['id']}")).json()["state"] for ask in (first, second)
    ]
    assert states == ["canceled", "rejected"]
    await served.closed(card, "Canceled by ci")


async def test_an_ask_that_was_answered_elsewhere_says_so_and_is_canceled(served, http):
    path = f"/v1/asks/{(await post(http, text='Deploy?'))['id']}"
    card = await served.card("Deploy?")
    assert (await http.delete(path, params={"cause": "approved"})).status_code == 422
    ask = (await http.delete(path, params={"cause": "answered_in_editor"})).json()
    assert (ask["state"], ask["reason"]) == ("canceled", "Answered in the editor.")
    await served.closed(card, "Answered in the editor.")
    assert "Canceled" not in card.text


@BOTH_DATABASES
async def test_a_deadline_closes_the_card_and_a_late_press_is_told(served, http):
    ask = await post(http, text="Deploy?", expires_in=200)
    card = await served.card("Deploy?")
    reject = data_of(card, "Reject")
    served.clock.jump(200)
    await served.closed(card, "Expired")
    tap = served.phone.press(card, reject)
    await served.phone.until(lambda: tap.toast)
    assert "expired" in tap.toast
    assert (await end_of(http, ask))["state"] == "expired"


async def test_a_press_after_the_deadline_approves_nothing_though_the_timer_is_late(
    served, http, monkeypatch
):
    ask = await post(http, text="Deploy?", expires_in=200)
    card = await served.card("Deploy?")
    monkeypatch.setattr("halo_bot.store.ask_checks.earliest", lambda tx: float("inf"))
    served.clock.jump(200)
    assert "expired" in (await served.tap(card, "Approve")).toast
    assert (await end_of(http, ask))["state"] == "expired"


async def test_a_lease_counts_only_unread_time_while_the_bot_is_up(served, http):
    ask = await post(http, text="Deploy?", lease=100)
    card = await served.card("Deploy?")
    await served.stop()
    served.clock.jump(12 * HOUR)
    await served.start()
    await served.healthy("Deadlines")
    for _ in range(3):
        served.clock.jump(60)
        await served.reply("help")
        assert (await end_of(http, ask, 0))["state"] == "waiting"
    served.clock.jump(101)
    await served.closed(card, "no longer waiting")


async def test_a_wait_holds_a_short_lease_until_its_client_dies(served, http):
    ask = await post(http, text="Deploy?", lease=2)
    card = await served.card("Deploy?")
    assert (await end_of(http, ask, 2.5))["state"] == "waiting"
    with pytest.raises(httpx.ReadTimeout):
        await http.get(f"/v1/asks/{ask['id']}?wait=25", timeout=0.2)
    await served.closed(card, "Canceled")


@BOTH_DATABASES
async def test_a_wait_at_a_process_that_stands_by_ends_when_the_leader_takes_the_press(
    served, http, halo
):
    standby = await halo.serve()
    url = await standby.shows(r"http://127\.0\.0\.1:\d+")
    await standby.shows("Standing by")
    ask = await post(http, f"{url}/v1/asks", text="Deploy?")
    waiting = asyncio.create_task(http.get(f"{url}/v1/asks/{ask['id']}?wait=25"))
    await served.approve(await served.card("Deploy?"))
    assert (await asyncio.wait_for(waiting, 10)).json()["state"] == "approved"


async def test_with_nobody_paired_the_agent_is_told_how_to_pair(served, http):
    await served.db(pairing.unpair, (await served.db(chats.paired))[0])
    for path in ("/v1/asks", "/v1/news"):
        error = (await post(http, path, 409, text="Anyone?"))["error"]
        assert error["code"] == "not_paired"
        assert error["message"].endswith("connections --pair")


async def test_an_operation_can_be_allowed_for_one_session(served, http):
    session, other = [(await post(http, "/v1/sessions", label="api"))["id"] for _ in range(2)]
    first = await post(http, text="Push?", operation="Git.Push", session=session)
    card = await served.card("Push?")
    assert "asked by ci · api\nDeclared as git.push" in card.text
    served.phone.press(card, data_of(card, "Approve").replace("approve", "allow"))
    await served.tap(card, "Approve")
    await served.phone.until(lambda: "every later git.push in this session" in card.text)
    assert [row[0].label for row in card.rows] == [
        *("Back", "Reject because…"),
        "Yes, approve",
        "Allow for this session",
        *("Back", "Reject because…"),
    ]
    await served.tap(card, "Allow for this session")
    assert (await end_of(http, first))["decided_by"] == "person"

    again = await post(http, text="Again?", operation="git.push", session=session)
    assert (again["state"], again["decided_by"], again["rule"]) == (
        "approved",
        "rule",
        "allowed_for_session",
    )
    for difference in (
        {"operation": "git.push.force"},
        {"session": other},
        {"session": None},
        {"kind": "offer"},
    ):
        body = {"text": "Other?", "operation": "git.push", "session": session} | difference
        assert (await post(http, **body))["state"] == "waiting"
    await served.delivered()
    assert served.cards_with("Again?") == []


async def test_allowing_is_offered_only_with_a_session_and_an_operation(served, http):
    await post(http, text="Push?", operation="git.push")
    card = await served.card("Push?")
    allow = data_of(card, "Approve").replace("approve", "allow")
    await served.tap(card, "Approve")
    served.phone.press(card, allow)
    await served.reply("help")
    await served.delivered()
    assert card.labels == CONFIRMATION


async def test_only_a_trusted_key_makes_rules_that_approve_and_halo_deny_outranks_them(
    served, http
):
    served.environment["HALO_DENY"] = " DB.Drop* , x"
    await served.restart()
    trusted = {"Authorization": f"Bearer {await served.agent_key('mine', allow_rules=True)}"}
    for rules in (
        {"allowed_operations": ["*"]},
        {"permission_mode": "acceptEdits"},
        {"permission_mode": "bypassPermissions"},
    ):
        await post(http, "/v1/sessions", 403, **rules)
        session = (await post(http, "/v1/sessions", headers=trusted, **rules))["id"]
        body = {"text": "Go?", "effect": "edit", "session": session, "headers": trusted}
        assert (await post(http, operation="db.write", **body))["state"] == "approved"
        assert (await post(http, operation="db.drop_all", **body))["rule"] == "HALO_DENY"


async def test_news_and_a_runs_reports(served, http):
    for _ in range(2):
        await post(http, "/v1/news", 202, {"Idempotency-Key": "once"}, text="Built example.com")
    progress = {"headline": "Nightly", "progress": {"done": 1, "total": 3}, "notice": "Halfway"}
    await post(http, "/v1/news", 202, run="n1", report=progress)
    await served.phone.sees("Halfway")
    status = (await served.reply("status")).text
    assert "Nothing waits" in status
    assert "Nightly · 1 of 3" in status
    for _ in range(2):
        await post(http, "/v1/news", 202, run="n1", report=progress | {"outcome": "All green"})
    await served.delivered()
    assert [len(served.cards_with(text)) for text in ("Built", "Halfway", "All green")] == [1, 1, 1]


async def test_an_ask_outlasts_pruning(served, http):
    ask = await post(http, text="Deploy?")
    await served.tap(await served.card("Deploy?"), "Reject")
    served.clock.jump(40 * DAY)
    await served.restart()
    await served.healthy("Pruning")
    assert (await end_of(http, ask))["state"] == "rejected"


@BOTH_DATABASES
async def test_bad_input_gets_a_clear_refusal_and_asks_nobody(served, http):
    one_option = [{"question": "Q?", "options": [{"label": "A"}, {"label": " a "}]}]
    for content, status, cause in [
        (json.dumps({"text": "x" * 1_000_000}), 413, "over 1 MB"),
        ('{"text": "x", "context": ' + "[" * 100_000, 422, "nested"),
        ("{", 422, "JSON"),
        (b'{"text": "\xff"}', 422, "pars"),
        ('{"text": "\\ud800"}', 422, "unicode"),
        ('{"text": "x", "\\ud800": 1}', 422, "not valid"),
        ('{"text": " \\n"}', 422, "text is empty"),
        ('{"text": "x", "expires_in": NaN}', 422, "expires_in"),
        ('{"text": "x", "timeout": 5}', 422, "timeout"),
        ('{"text": "x", "session": "\\u0000"}', 422, "printable"),
        ('{"text": "x", "to": ["nobody"]}', 422, "Nobody is named nobody"),
        ('{"text": "x", "quorum": 2}', 422, "only 1 could"),
        ('{"text": "x", "requested_by": "me"}', 422, "only 0 could"),
        ('{"text": "x", "kind": "form"}', 422, "needs `questions`"),
        (json.dumps({"questions": one_option}), 422, "repeated"),
    ]:
        refused = await http.post(
            "/v1/asks", content=content, headers={"Content-Type": "application/json"}
        )
        assert (refused.status_code, cause in refused.json()["error"]["message"]) == (
            status,
            True,
        ), refused.text
    assert (await http.get("/v1/asks/%00")).status_code == 404
    assert await served.states() == []

    await post(http, text="NUL \0 and " + "[" * 100, context=["\0"])
    assert "NUL ⟨U+0000⟩" in (await served.card("NUL")).text


async def test_limits_hold_one_key_and_disturb_no_other(served, http, monkeypatch):
    assert (inbox_asks.MAX_OPEN_ASKS, auth.REQUESTS_PER_SECOND) == (500, 50)
    monkeypatch.setattr(inbox_asks, "MAX_OPEN_ASKS", 2)
    other = {"Authorization": f"Bearer {await served.agent_key('other')}"}
    asks = [await post(http, text="One more?") for _ in range(2)]
    assert (await post(http, status=429, text="One more?"))["error"]["code"] == "limit"
    await post(http, headers=other, text="Mine?")
    await http.delete(f"/v1/asks/{asks[0]['id']}")
    await post(http, text="One more?")

    monkeypatch.setattr(auth, "REQUESTS_PER_SECOND", 0.1)
    monkeypatch.setattr(auth, "REQUEST_BURST", 5)
    await served.restart()
    await http.get("/events", headers=other)  # from now on the key is known, and has its own limit
    flood = [await http.get(f"/v1/asks/{asks[1]['id']}") for _ in range(10)]
    assert (flood[0].status_code, flood[-1].status_code) == (200, 429)
    assert (flood[-1].json()["error"]["retryable"], flood[-1].headers["Retry-After"]) == (True, "1")
    await post(http, headers=other, text="Still mine?")

    newcomer = {"Authorization": f"Bearer {await served.agent_key('newcomer')}"}
    for number in range(10):
        unknown = await http.get("/metrics", headers={"Authorization": f"Bearer halo_{number:048}"})
    assert unknown.status_code == 429
    await post(http, headers=newcomer, text="And mine?")


async def test_one_keys_backlog_starves_no_other_and_goes_with_the_key(served, http):
    await served.reply("mute")
    for number in range(12):
        await post(http, text=f"Backlog {number}?")
    other = {"Authorization": f"Bearer {await served.agent_key('other')}"}
    await post(http, headers=other, text="Urgent?")
    await served.reply("unmute")
    last = await served.card("Backlog 11?")
    assert [m.quoted for m in served.phone.received if m.rows].index(["Urgent?"]) == 5

    await served.db(revoke_key, "ci")
    await served.closed(last, "key was revoked")
    assert await served.states() == ["open"]
