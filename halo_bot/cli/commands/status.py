"""`halo status`. It shows what the bot has stored, so it is quick and works during an outage."""

import json
from pathlib import Path

from halo_bot import __version__
from halo_bot.app import App
from halo_bot.autostart.installation import start_command
from halo_bot.cards.headline import headline
from halo_bot.cli.commands.connections_report import (
    WEBHOOK_OFF,
    connection_lines,
    connections_report,
    timestamp,
)
from halo_bot.cli.commands.names import person_named
from halo_bot.core.callbacks import CallbackState
from halo_bot.core.card import plain_text
from halo_bot.core.durations import DAY
from halo_bot.core.health import DATABASE, HealthState, HealthStatus
from halo_bot.core.ids import ME, Person, QuestionId
from halo_bot.core.json_types import Json
from halo_bot.core.question import Question
from halo_bot.core.text import safe_line
from halo_bot.credentials import Connections
from halo_bot.settings import NETWORKS, Settings
from halo_bot.store import callbacks, chats, health, people, questions, recipients, write_check
from halo_bot.store.database import DatabaseError, Tx

MAX_CALLBACKS = 10
# How long a callback that was given up stays in the status.
SHOW_GIVEN_UP_FOR = 7 * DAY


async def status(app: App, typed: str | None, *, as_json: bool) -> None:
    """Prints the status. With nobody named, it has `me`'s connections and everyone's questions."""
    database = app.database
    person = None if typed is None else (await database.run(person_named, typed)).name
    everyone = await database.run(people.everyone)
    first = ME if ME in everyone else next(iter(everyone), ME)
    running = await database.is_led()
    statuses = await database.run(health.load) if running else {}
    try:
        await write_check.check_without_writing(database)
    except DatabaseError as error:  # the bot cannot have stored this problem
        statuses[DATABASE] = HealthStatus(HealthState.FAILING, str(error), app.clock.now())
    live, asked = await database.run(
        lambda tx: (questions.live_for(tx, person), recipients.of_live(tx))
    )
    report = {
        "version": __version__,
        "running": running,
        **await connections_report(app, NETWORKS.values(), person or first),
        "webhooks": _webhooks(app.settings, await app.connections()),
        "muted_until": timestamp(await database.run(chats.muted_until, person or first)),
        "problems": [
            {"part": component, "problem": status.problem, "since": timestamp(status.since)}
            for component, status in statuses.items()
            if status.problem
        ],
        "callbacks": await database.run(_callbacks),
        "waiting": _waiting(live, asked),
    }
    print(json.dumps(report, indent=2) if as_json else "\n".join(_lines(report, app.settings.home)))


def _webhooks(settings: Settings, connections: Connections) -> Json:
    """Returns each connected network's webhook by these settings, if they turn webhook mode on."""
    connected = connections.credentials if settings.public_url else ()
    return {network: settings.networks[network].webhook_url or None for network in connected}


def _callbacks(tx: Tx) -> list[Json]:
    return [
        {
            "ask": callback.ask_id,
            "key": callback.key_name,
            "state": callback.state,
            "attempts": callback.attempts,
            "problem": callback.problem,
        }
        for callback in callbacks.with_problems(tx, tx.now - SHOW_GIVEN_UP_FOR, MAX_CALLBACKS)
    ]


def _waiting(live: list[Question], asked: dict[QuestionId, list[Person]]) -> list[Json]:
    """Describes the questions. That takes longer than reading them, so it holds no transaction."""
    return [
        {
            "id": question.id,
            "kind": question.content.kind,
            "state": question.state,
            "asker": safe_line(question.content.asker, 48),
            "headline": plain_text(headline(question.content)),
            "text": safe_line(question.content.preview, 100),
            "since": timestamp(question.opened_at),
            "to": sorted(asked.get(question.id, ())),
            "quorum": question.quorum,
            "votes": [vote.person for vote in question.progress.votes],
        }
        for question in live
    ]


def _lines(report: Json, home: Path) -> list[str]:
    stopped = f"not running, so nothing is relayed. Start it: {start_command(home)}"
    lines = [f"Bot: {'running' if report['running'] else stopped}", *connection_lines(report)]
    lines.append(f"Database: {report['database']}")
    for network, url in report["webhooks"].items():
        lines.append(f"{NETWORKS[network].title} webhook: {url or WEBHOOK_OFF}")
    if report["muted_until"]:
        lines.append(f"Muted until {report['muted_until']}")
    lines += [f"Problem: {p['part']}: {p['problem']}" for p in report["problems"]]
    for callback in report["callbacks"]:
        state = "given up" if callback["state"] is CallbackState.FAILED else "being retried"
        lines.append(
            f"Callback {state}: {callback['ask']} of {callback['key']}: {callback['problem']}"
        )

    current = report["running"] and not report["problems"]
    lines.append(f"Waiting{'' if current else ', as last seen'}: {len(report['waiting'])}")
    for question in report["waiting"]:
        answered = "" if question["state"] == "open" else " (answered, not yet taken)"
        to = "" if question["to"] == [report["person"]] else f", to {', '.join(question['to'])}"
        count = f" ({len(question['votes'])} of {question['quorum']})" * (question["quorum"] > 1)
        lines.append(f"  {question['headline']}{to}{count}{answered}")
    return lines
