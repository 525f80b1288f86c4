import gc
import json
from dataclasses import replace
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from halo_bot.core.durations import DAY, MINUTE
from halo_bot.core.errors import RequestError
from halo_bot.core.ledger_event import iso_timestamp
from halo_bot.ledger.formats import FORMATS
from halo_bot.schemas.events import parse_time
from tests.support.inbox import FORM, end_of, post
from tests.support.ledger import EXECUTION, REVISION, approval, decided, events, record, report

HOSTILE = (
    "</pre></code><script>alert(1)</script><img src=//x.test/a>\n```\n\n# Decisions\n"
    "![a](http://x.test) ` `` **b** | \x1b[2J\x9b\r\u202e\u2028\n• Approved by Ada\n    ````\n~~~"
)


def problems(found):
    return [(f["problem"], f["event"]["summary"], f.get("state")) for f in found["needs_a_look"]]


async def test_what_needs_a_look(served, http):
    first_key = http.headers["Authorization"]
    once, twice = await approval(served, http, "Once?"), await approval(served, http, "Twice?")
    rejected = await decided(served, http, "Rejected?", "Reject")
    session = await post(http, "/v1/sessions", permission_mode="dontAsk")
    denied = await decided(served, http, "Denied?", session=session["id"])
    expired = await decided(served, http, "Expired?", expires_in=0.01)
    picked = await decided(served, http, "Form?", "EU", "Send answers", questions=FORM[:1])
    late = await post(http, text="Late?")
    still_open = (await events(http))[-1]["id"]
    prepared = await record(http, kind="act", trigger="self", form="preparation", uses=[once])

    for name, uses in {
        "fine": [once],
        "first": [twice],
        "bare": [],
        "second-hand": [prepared],
        "rejected": [twice, rejected],
        "denied": [denied],
        "expired": [expired],
        "picked": [picked],
        "early": [still_open],
    }.items():
        await record(http, name, **EXECUTION, uses=uses)
    await served.approve(await served.card("Late?"))
    await end_of(http, late)
    await record(http, "backed", **REVISION, governance="approved", uses=[once])
    await record(http, "modest", **REVISION, governance="bounded")
    await record(http, "claimed", **REVISION, governance="approved", uses=[once, rejected])
    http.headers["Authorization"] = f"Bearer {await served.agent_key('ci-2', allow_rules=True)}"
    session = await post(http, "/v1/sessions", permission_mode="bypassPermissions")
    by_a_rule = await decided(served, http, "Ruled?", session=session["id"], operation="x")
    await record(http, "ruled", **REVISION, governance="approved", uses=[by_a_rule])
    assert problems(await report(http)) == [("unapproved_revision", "plan: ruled", "approved")]
    http.headers["Authorization"] = first_key

    found = await report(http)
    assert problems(found) == [
        ("no_approval", "bare", None),
        ("no_approval", "second-hand", None),
        ("refused", "rejected", "rejected"),
        ("reused", "Approved by Ada (@ada_l), in Telegram.", "approved"),
        ("refused", "denied", "denied"),
        ("refused", "expired", "expired"),
        ("no_approval", "picked", "answered"),
        ("no_approval", "early", "waiting"),
        ("unapproved_revision", "plan: claimed", "rejected"),
    ]
    assert [e["summary"] for e in found["needs_a_look"][3]["executions"]] == ["first", "rejected"]
    latest = await report(http, limit=2)
    assert (problems(latest), latest["left_out"]["needs_a_look"]) == (problems(found)[-2:], 7)


async def test_decisions_and_how_long_people_took(served, http):
    for minutes in (1, 30, 5):
        ask = await post(http, text=f"After {minutes}?")
        card = await served.card(f"After {minutes}?")
        served.clock.jump(minutes * MINUTE)
        await served.tap(card, "Reject")
        await end_of(http, ask)
    session = await post(http, "/v1/sessions", permission_mode="plan")
    await post(http, text="By a rule?", session=session["id"])
    await post(http, text="a" * 3900 + "; echo TAIL")

    found = await report(http)
    first, *_, ruled, waiting = found["decisions"]
    assert (first["state"], first["by"], first["where"]) == ("rejected", "Ada (@ada_l)", "Telegram")
    assert (ruled["rule"], waiting["state"]) == ("plan", "waiting")
    assert waiting["question"]["summary"].endswith(
        "characters left out⟩ " + "a" * 239 + "; echo TAIL"
    )
    assert found["waits"] == pytest.approx({"count": 3, "median": 300, "longest": 1800}, abs=20)


async def test_the_loop_of_each_session(http):
    told = {"session": "a", "written_by": "agent"}
    seen, _ = await record(http, session="a"), await record(http, **told)
    kept = await record(http, kind="remember", uses=[seen], **told)
    unrecalled = await record(http, kind="remember", **told)
    await record(http, kind="recall", uses=[kept], session="b")
    act = await record(http, kind="act", trigger="self", uses=[unrecalled], **told)
    result = await record(http, kind="outcome", about=act)
    await record(http, **REVISION, governance="none", uses=[result], **told)

    first, second = (await report(http))["loop"]
    assert {name: tuple(link.values()) for name, link in first["links"].items()} == {
        "observations_used": (1, 2, 0),
        "memories_recalled": (1, 2, 1),
        "acts_with_an_outcome": (1, 1, 1),
        "outcomes_that_led_to_a_revision": (1, 1, 0),
    }
    assert first["steps"]["observe"] == {"count": 2, "of": 7, "by_code": 1}
    assert first["written_by"] == {"bot": 0, "code": 2, "agent": 5}
    assert [kind for kind, step in second["steps"].items() if step["count"]] == ["recall"]


async def test_a_filter_hides_neither_an_approval_nor_its_reuse(served, http):
    approved = await approval(served, http)
    served.clock.jump(2 * DAY)
    await record(http, "first", **EXECUTION, uses=[approved], session="a")
    for query in ({"session": "a"}, {"since": "1d"}):
        found = await report(http, **query)
        assert (found["events"], found["needs_a_look"], found["decisions"]) == (1, [], [])
    await record(http, "second", **EXECUTION, uses=[approved], session="b")
    assert problems(await report(http, session="b"))[0][0] == "reused"
    assert (await report(http, until="1d"))["events"] == len(await events(http, until="1d")) == 2
    assert (await http.get("/report", params={"since": "lately"})).status_code == 422


def test_times_as_people_write_them():
    for typed in ("2026-03-01T14:30", "'2026-03-01 14:30z'", "2026-03-01T16:30:00 02:00"):
        assert parse_time(typed, 0, end=True) == "2026-03-01T14:30:00.000Z"
    assert parse_time("2026-03-01", 0, end=True) == "2026-03-02T00:00:00.000Z"
    assert parse_time("2 Hours", DAY) == iso_timestamp(DAY - 7200)
    with pytest.raises(RequestError, match="is not a time"):
        parse_time("2026-02-30", 0, end=True)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


async def test_an_agents_text_stays_text_in_every_format_and_the_terminal_agrees(
    served, http, halo
):
    label = "<b>`` [a](http://x.test) `"
    await record(http, HOSTILE, **EXECUTION, session=label)
    await post(http, text=HOSTILE, label=label)
    written = {}
    for name, chosen in FORMATS.items():
        accept = f"*/*;q=0.1, application/json;q=0.5, {chosen.media_type}"
        response = await http.get("/report", headers={"Accept": accept})
        assert response.headers["Content-Type"].startswith(chosen.media_type)
        written[name] = response.text
        assert not set("\x1b\x9b\r\u202e\u2028") & set(response.text.replace("\r\n", "\n"))
        assert name == "csv" or "only what was recorded" in response.text
    assert (await halo.run("trace", "report", "CI")).out == written["text"]
    assert (await halo.run("trace", "report", "ci", "--format", "html")).out == written["html"]

    assert json.loads(written["json"])["timeline"][0]["summary"] == HOSTILE
    for html, headings in ((written["html"], 4), (MarkdownIt().render(written["markdown"]), 3)):
        page = Page(html)
        assert not {"script", "img", "link"} & set(page.tags)
        assert (page.tags.count("h1"), page.tags.count("h2")) == (1, headings)
        assert "x.test" not in "".join(part[:20] for part in html.split("href=")[1:])
        assert label in page.text
        assert "<script>alert(1)</script><img src=//x.test/a>\n```\n\n# Decisions" in page.text
    assert "  │ • Approved by Ada\n" in written["text"]
    assert written["text"].count("\n• ") == 3


async def test_full_garbage_collections_wait_for_the_end_of_a_report(http, monkeypatch):
    usual = gc.get_threshold()[2]
    probe = replace(FORMATS["json"], write=lambda _: json.dumps(gc.get_threshold()[2]))
    monkeypatch.setitem(FORMATS, "json", probe)
    during = (await http.get("/report")).json()
    assert during > 1_000_000 or usual == 0  # 0 where Python collects incrementally
    assert gc.get_threshold()[2] == usual
