"""How questions are found, whatever the events do."""

import json
import threading
from unittest.mock import Mock

import pytest
from aiohttp import web

from halo_bot.core.lifecycle import OVERDUE_AFTER
from halo_bot.demo.fakes.lagrange import approval, with_schema
from halo_bot.demo.fakes.lagrange.messages import ANSWERED_BY
from halo_bot.demo.fakes.server import Drop, Gate, Html, Refused, Status
from halo_bot.lagrange import snapshot
from halo_bot.lagrange import source as lagrange_source
from halo_bot.store import health
from halo_bot.store.database import DatabaseError
from halo_bot.workers.source_sync import outages, tracker
from tests.support.buttons import APPROVAL
from tests.support.inbox import BOTH_DATABASES
from tests.support.world import eventually


async def test_a_task_that_is_stored_after_its_event_is_read_again(world):
    world.lagrange.lag_reads = 3
    task = world.send(approval("One?"))
    first = await world.card("One?")
    world.lagrange.replace(task, approval("Two?"))
    second = await world.card("Two?")
    world.lagrange.cancel(task)
    await world.closed(first, "Replaced")
    await world.closed(second, "Canceled")


async def test_a_question_arrives_and_closes_with_no_event_at_all(world):
    world.lagrange.mute_events = True
    task = world.send(approval("Unannounced?"))
    await world.full_sync()
    card = await world.card("Unannounced?")
    world.lagrange.cancel(task)
    await world.full_sync()
    await world.closed(card, "Canceled")


async def test_a_reconnect_resumes_the_stream_and_reads_everything(world):
    await world.ask()
    last, syncs = str(len(world.lagrange.log)), world.lagrange.count("waiting")
    world.lagrange.drop_streams()
    await world.lagrange.until(lambda: world.lagrange.count("waiting") > syncs)
    assert [c.params for c in world.lagrange.calls if c.name == "events"][-1] == {"since": last}


@pytest.mark.parametrize("fault", [Status(500), Status(404), Status(401), Html(), Drop()], ids=repr)
async def test_a_failed_full_read_is_not_an_empty_list(world, fault):
    _, card = await world.ask()
    world.lagrange.fail("waiting", fault, times=None)
    await world.settle()
    assert await world.problem("Lagrange login of me")
    assert card.labels == APPROVAL


@pytest.mark.parametrize("depth", [0, 810, 50_000, 100_000])
async def test_a_task_that_cannot_be_read_is_a_notice_and_hides_no_other(world, depth, monkeypatch):
    part = {"data": "DEEP"} if depth else {"metadata": []}

    def deepened(data):
        text = json.dumps(data).replace('"DEEP"', "[" * depth + "]" * depth)
        return web.Response(text=text, content_type="application/json")

    monkeypatch.setattr(
        "halo_bot.demo.fakes.lagrange.api.web", Mock(wraps=web, json_response=deepened)
    )
    world.lagrange.mute_events = True
    odd = approval("Odd?")
    odd["parts"].append(part)
    world.send(odd, to="bob")
    mine = world.send(odd)
    world.send(approval("Plain?"))
    await world.full_sync()
    await world.card("Plain?")
    notice = await world.phone.sees("could not be read")
    assert notice.rows == []
    world.lagrange.cancel(mine)
    await world.full_sync()
    await world.closed(notice, "Canceled")


async def test_a_slow_reply_cannot_undo_a_newer_one(world):
    slow = Gate(after=True)
    world.lagrange.fail("task", slow)
    task = world.send(approval("Stale?"))
    await slow.reached.wait()
    world.lagrange.cancel(task)
    await world.ask("Another task is not held up?")
    slow.open()
    await world.lagrange.until(lambda: not any(m.rows for m in world.cards_with("Stale?")))
    await world.settle()
    assert await world.states() == ["open"]
    assert not any(card.rows for card in world.cards_with("Stale?"))


async def test_a_working_runs_chatter_causes_no_request(world):
    mine = world.lagrange.start_run("Mine")
    await world.ask("Warm?")
    await world.reply("status")
    before = len(world.lagrange.calls)
    world.lagrange.noise(mine, 3000)
    world.send(approval("For bob?"), to="bob")
    world.lagrange.report(mine, headline="Mine", progress={"done": 1, "total": 2})
    task, _ = await world.ask("Among the noise?")
    assert [(c.name, c.params["id"]) for c in world.lagrange.calls[before:]] == [("task", task)]


async def test_an_agent_asks_whom_it_names_or_else_its_sender(world):
    world.ask_back(approval("Named me?"), sender="bob", awaiting="ada")
    world.ask_back(approval("Named bob?"), sender="ada", awaiting="bob")
    world.send(approval("Sent by me to bob?"), sender="ada", to="bob")
    await world.settle()
    assert [m.quoted for m in world.phone.received[1:]] == [["Named me?"]]


@BOTH_DATABASES
async def test_a_reminder_is_one_new_message_with_working_buttons(world):
    task, first = await world.ask()
    world.lagrange.remind(task)
    world.lagrange.remind(task)
    await world.settle()
    await world.restart()
    await world.settle()
    [reminder] = world.cards_with("Reminder")

    await world.approve(reminder)
    await world.closed(first, "Approved")


async def test_reminders_from_before_the_first_card_are_not_repeated(world):
    world.lagrange.mute_events = True
    world.lagrange.remind(world.send(approval("Old?")))
    await world.settle()
    await world.settle()
    assert len(world.cards_with("Old?")) == 1


async def test_an_escalation_reaches_me_and_outlasts_the_tasks_own_read(world):
    task = world.send(approval("Refund?"), to="bob")
    world.lagrange.escalate(task, "ada")
    await world.full_sync()
    card = await world.card("Escalated to you from bob")
    world.lagrange.remind(task)
    await world.restart()
    await world.settle()
    assert world.cards_with("Refund?") == [card]

    await world.approve(card)
    await world.closed(card, "Approved by Ada")


async def test_an_escalation_ends_with_its_question(world):
    task = world.send(approval("Refund 10?"), to="bob")
    world.lagrange.escalate(task, "ada")
    await world.full_sync()
    card = await world.card("Refund 10?")
    world.lagrange.replace(task, approval("Refund 1000?"))
    await world.closed(card, "Replaced")
    await world.settle()
    assert world.cards_with("Refund 1000?") == []


async def test_my_question_escalated_to_another_stays_mine(world):
    task, card = await world.ask()
    world.lagrange.escalate(task, "bob")
    await world.settle()
    assert world.phone.received[1:] == [card]
    assert card.labels == APPROVAL


@pytest.mark.parametrize("ask", ["send", "ask_back"])
async def test_an_answer_in_flight_opens_nothing_until_it_has_lasted_a_minute(world, ask):
    world.lagrange.hold_answers = True
    task = getattr(world, ask)(approval("Deploy?"))
    world.lagrange.answer_as(task, "bob", text="Yes.")
    await world.settle()
    assert world.cards_with("Deploy?") == []

    world.clock.jump(OVERDUE_AFTER)
    notice = await world.phone.sees("Deploy?")
    assert notice.rows == []
    assert "Not yet confirmed: an answer by bob" in notice.text
    world.lagrange.deliver(task)
    await world.closed(notice, "Answered by bob")


async def test_a_forged_sign_of_an_answer_cannot_hide_a_question(world):
    task, card = await world.ask("Order 20 desks?")
    forged = approval("Order 200 desks?")
    forged["metadata"][ANSWERED_BY] = "ada"
    world.lagrange.replace(task, forged)
    await world.closed(card, "Replaced")
    world.clock.jump(OVERDUE_AFTER)
    assert (await world.phone.sees("Order 200 desks?")).rows == []


async def test_an_answer_in_flight_takes_the_buttons_even_if_its_event_is_lost(world):
    task = world.ask_back(approval("Deploy?"))
    card = await world.card("Deploy?")
    world.lagrange.hold_answers = world.lagrange.mute_events = True
    world.lagrange.answer_as(task, "bob", text="Yes.")
    await world.full_sync()
    await world.closed(card, "Answered by bob")


async def test_the_only_write_to_lagrange_is_an_answer(world):
    """Promise 7."""
    _, card = await world.ask()
    for command in ("status", "runs", "waiting"):
        await world.reply(command)
    await world.approve(card)
    await world.closed(card, "Approved")
    await world.settle()
    names = {call.name for call in world.lagrange.calls}
    assert names == {"me", "events", "waiting", "task", "runs", "answer"}


async def test_a_schema_is_read_once_and_in_neither_the_loop_nor_a_transaction(world, monkeypatch):
    threads, translate = [], snapshot.translate

    def watched(*arguments):
        threads.append(threading.current_thread().name.partition("_")[0])
        return translate(*arguments)

    monkeypatch.setattr(snapshot, "translate", watched)
    world.send(with_schema("Well?", {"properties": {"ok": {"type": "boolean"}}}))
    card = await world.card("Well?")
    await world.restart()
    await world.settle()
    await world.approve(card)
    await world.closed(card, "Approved")
    assert threads == ["halo-schema"]


@pytest.mark.parametrize("fault", ["read", "store", "list"])
async def test_one_failing_task_is_no_outage_and_stops_no_other(world, monkeypatch, fault):
    def failing(original, is_broken, error):
        def call(*arguments):
            if is_broken(*arguments):
                raise error
            return original(*arguments)

        return call

    world.lagrange.mute_events = True
    task = world.send(approval("Broken?"))
    with monkeypatch.context() as patch:
        if fault == "read":
            broken = failing(world.lagrange._read_task, task.__eq__, Refused(500, "bad row"))
            patch.setattr(world.lagrange, "_read_task", broken)
        elif fault == "store":
            refused = DatabaseError("The row was refused.")
            broken = failing(tracker.reconcile, lambda _, read: read.subject == task, refused)
            patch.setattr(tracker, "reconcile", broken)
        else:
            patch.setitem(world.lagrange._tasks[task].stored.view, "sender", {"odd": 1})
        world.send(approval("Plain?"))
        await world.settle()
        await world.card("Plain?")
        world.clock.jump(outages.REPORT_AFTER)
        await world.settle()
        await world.settle()
        [told] = world.cards_with("could not be read")
        assert task in told.text
        assert task in await world.problem("Lagrange tasks of me")
        assert world.cards_with("cannot be reached") == []
        await world.healthy("Lagrange login of me")
    await world.settle()
    await world.card("Broken?")
    await eventually(lambda: world.db(health.load), until=lambda h: "Lagrange tasks of me" not in h)


async def escalated_to_me(world):
    task = world.send(approval("Refund?"), to="bob")
    world.lagrange.escalate(task, "ada")
    await world.full_sync()
    return task, await world.card("Escalated to you from bob")


async def test_an_escalation_that_moves_on_takes_the_buttons_until_it_comes_back(world):
    task, card = await escalated_to_me(world)
    await world.tap(card, "Approve")
    await world.phone.until(lambda: "Yes, approve" in card.labels)
    world.lagrange.escalate(task, "cy")
    await world.full_sync()
    await world.closed(card, "You are no longer asked.")

    world.lagrange.escalate(task, "ada")
    await world.settle()
    assert [c.labels for c in world.cards_with("Refund?")] == [APPROVAL] * 2
    await world.approve(card)
    await world.closed(card, "Approved by Ada")


async def test_a_press_just_after_an_escalation_moved_on_is_not_posted(world):
    task, card = await escalated_to_me(world)
    await world.settle()
    world.lagrange.escalate(task, "cy")
    await world.approve(card)
    await world.closed(card, "You are no longer asked.")
    assert world.lagrange.count("answer") == 0


async def test_a_full_sync_parses_only_the_entries_that_changed(world, monkeypatch):
    parsed, parse = [], lagrange_source._waiting_task
    monkeypatch.setattr(lagrange_source, "LIST_BATCH", 2)
    monkeypatch.setattr(
        lagrange_source, "_waiting_task", lambda *entry: parsed.append(entry) or parse(*entry)
    )
    for number in range(5):
        await world.ask(f"Deploy {number}?")
    await world.full_sync()
    await world.full_sync()
    assert len(parsed) == len(await world.live()) == 5
