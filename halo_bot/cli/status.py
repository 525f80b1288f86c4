"""`halo status`. It shows what the bot has stored, so it is quick and works during an outage."""

import json

from halo_bot import __version__
from halo_bot.app import App
from halo_bot.cli.report import Json, connection_lines, connections_report, timestamp
from halo_bot.core.ids import ME
from halo_bot.core.text import safe_line
from halo_bot.environment import program
from halo_bot.settings import NETWORKS
from halo_bot.store import chats, health, questions


async def status(app: App, *, as_json: bool) -> None:
    database = app.database
    running = await database.is_led()
    parts = await database.run(health.load) if running else {}
    report = {
        "version": __version__,
        "running": running,
        **await connections_report(app, NETWORKS.values()),
        "muted_until": timestamp(await database.run(chats.muted_until, ME)),
        "problems": [
            {"part": part, "problem": condition.problem, "since": timestamp(condition.since)}
            for part, condition in parts.items()
            if condition.problem
        ],
        "waiting": [
            {
                "id": question.id,
                "kind": question.content.kind,
                "state": question.state,
                "asker": safe_line(question.content.asker, 48),
                "text": safe_line(question.content.gist, 100),
                "since": timestamp(question.opened_at),
            }
            for question in await database.run(questions.live_for, ME)
        ],
    }
    print(json.dumps(report, indent=2) if as_json else "\n".join(_lines(report)))


def _lines(report: Json) -> list[str]:
    stopped = f"not running, so nothing is relayed. Start it: {program()} serve"
    lines = [f"Bot: {'running' if report['running'] else stopped}", *connection_lines(report)]
    lines.append(f"Database: {report['database']}")
    if report["muted_until"]:
        lines.append(f"Muted until {report['muted_until']}")
    lines += [f"Problem: {p['part']}: {p['problem']}" for p in report["problems"]]

    current = report["running"] and not report["problems"]
    lines.append(f"Waiting{'' if current else ', as last seen'}: {len(report['waiting'])}")
    for question in report["waiting"]:
        answered = "" if question["state"] == "open" else " (answered, not yet taken)"
        lines.append(f"  {question['asker']}: {question['text']}{answered}")
    return lines
