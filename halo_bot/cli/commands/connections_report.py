"""The bot's connections, as JSON and as text. It holds no secret and calls no network."""

from collections.abc import Iterable
from datetime import UTC, datetime

from halo_bot.app import App
from halo_bot.cli.commands.pair import pair_command
from halo_bot.core.channel import NetworkSpec
from halo_bot.core.ids import ME, Person
from halo_bot.core.json_types import Json
from halo_bot.environment import person_flag, program
from halo_bot.settings import NETWORKS
from halo_bot.store import chats

WEBHOOK_OFF = "Slack stays on its socket, since SLACK_SIGNING_SECRET is not set."


def timestamp(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


async def connections_report(app: App, specs: Iterable[NetworkSpec], person: Person) -> Json:
    connections = await app.connections()
    paired = {chat.network: chat for chat in await app.database.run(chats.of_person, person)}
    login = connections.logins.get(person)
    login_from = connections.login_from if person == ME else "the saved login"
    report: Json = {
        "person": person,
        "database": app.database.name,
        "lagrange": login and {"server": login.server, "from": login_from},
    }
    for spec in specs:
        chat = paired.get(spec.network)
        others = await app.database.run(chats.paired_people, spec.network) - {person}
        report[spec.network] = {
            "has_token": spec.network in connections.credentials,
            "paired": chat is not None,
            "account": chat and chat.account,
            "name": chat and chat.name,
            "level": chat and chat.level,
            "paired_at": chat and timestamp(chat.paired_at),
            "others_paired": len(others),
        }
    return report


def connection_lines(report: Json) -> list[str]:
    lines = []
    for network, spec in NETWORKS.items():
        if (chat := report.get(network)) is None:
            continue
        person, others = report["person"], chat["others_paired"]
        teammates = "1 other person" if others == 1 else f"{others:,} other people"
        no_token = "" if chat["has_token"] else ", but no token is set here"
        if chat["paired"]:
            state = f"paired with {chat['name']}, level {chat['level']}{no_token}"
        elif others:
            state = f"paired with {teammates}{no_token}. "
            state += f"To pair {person} too: {pair_command(spec, person)}"
        else:
            state = f"not paired. Pair it: {pair_command(spec, person)}"
        lines.append(f"{spec.title}: {state}")
    login = report["lagrange"]
    none = f"none. Add one: {program()} init --server URL{person_flag(report['person'])}"
    return [
        *lines,
        f"Lagrange: {login['server']}, from {login['from']}" if login else f"Lagrange: {none}",
    ]
