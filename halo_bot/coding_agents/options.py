"""The coding agents that `halo hook AGENT` knows, and its flags.

The parser is argparse, not Typer: a hook runs after every tool call, and importing Typer would
take most of its time.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, NoReturn

from halo_bot.core.durations import parse_duration
from halo_bot.core.json_types import Json
from halo_bot.environment import program

if TYPE_CHECKING:
    import argparse

# Each agent's name on the command line, and the module that holds its `ADAPTER`.
AGENTS = {
    "claude-code": "halo_bot.coding_agents.claude_code.adapter",
    "codex": "halo_bot.coding_agents.codex.adapter",
    "gemini": "halo_bot.coding_agents.gemini.adapter",
    "opencode": "halo_bot.coding_agents.opencode.adapter",
    "copilot": "halo_bot.coding_agents.copilot.adapter",
}
NOTIFY_AFTER = 60.0
SUMMARY = "Put a coding agent's permission requests, plans and questions on your phone."


class HookOptions(NamedTuple):
    after: float = 0  # seconds to wait before asking the phone
    env_file: Path | None = None
    to: Sequence[str] = ()
    quorum: int = 0  # 0 if none is given
    wait: float = 0  # seconds until the phone's card is withdrawn; 0 if none is given
    notify: bool = False
    notify_after: float = NOTIFY_AFTER  # the shortest turn, in seconds, whose end is news
    room: str = ""  # empty if none is given


class HookEntry(NamedTuple):
    """One event's hook in a settings file."""

    hook: Json
    matcher: str | None = None  # an installed hook keeps its own, which the user may have narrowed
    replaces: Sequence[str] = ()  # the installed matchers that do give way to this one


class UsageError(Exception):
    """The arguments are wrong."""


def build_parser() -> "argparse.ArgumentParser":
    import argparse  # here, since a hook with no flags needs no parser

    class Parser(argparse.ArgumentParser):
        def error(self, message: str) -> NoReturn:
            """Raises where argparse would exit with 2, which agents read as a refusal."""
            raise UsageError(message)

    parser = Parser(
        prog=f"{program()} hook",
        description=SUMMARY,
        allow_abbrev=False,
        # Without a width, argparse imports shutil to measure the terminal, on every run.
        formatter_class=partial(argparse.HelpFormatter, width=80),
    )
    add = parser.add_argument
    add("agent", metavar="AGENT", choices=AGENTS, help=f"One of: {', '.join(AGENTS)}.")
    add(
        "--after",
        metavar="DELAY",
        type=partial(_seconds, "--after"),
        help="Wait this long before asking the phone.",
    )
    add(
        "--to",
        metavar="NAME",
        action="append",
        help="Who is asked. By default, me or the key's approvers.",
    )
    add("--quorum", metavar="N", type=_count, help="How many must approve.")
    add("--room", metavar="NAME", type=_room, help="Post approvals in this room too.")
    add(
        "--wait",
        metavar="TIME",
        type=partial(_seconds, "--wait"),
        help="Leave it to the terminal if the phone has not answered by then.",
    )
    add("--notify", action="store_true", help="Tell the phone when the agent is done or stuck.")
    add(
        "--notify-after",
        metavar="TIME",
        type=partial(_seconds, "--notify-after"),
        help="Report only turns this long; 1m by default. Implies --notify.",
    )
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--install", action="store_true", help="Add it to the agent's settings.")
    action.add_argument("--uninstall", action="store_true", help="Take it out again.")
    add(
        "--env-file",
        metavar="FILE",
        type=Path,
        help="Read settings from here, not from $HALO_HOME/.env.",
    )
    return parser


def hook_options(parsed: "argparse.Namespace", default_env_file: Path | None = None) -> HookOptions:
    return HookOptions(
        parsed.after or 0,
        parsed.env_file or default_env_file,
        parsed.to or (),
        parsed.quorum or 0,
        parsed.wait or 0,
        parsed.notify or parsed.notify_after is not None,
        NOTIFY_AFTER if parsed.notify_after is None else parsed.notify_after,
        parsed.room or "",
    )


def _seconds(flag: str, typed: str) -> float:
    seconds = float(typed) if typed.strip().isdecimal() else parse_duration(typed)
    if seconds is None:
        raise UsageError(f"{flag}: {typed!r} is not a duration like 90s, 30m or 2h.")
    if flag == "--wait" and not seconds:
        raise UsageError("--wait must be more than 0.")
    return seconds


def _room(typed: str) -> str:
    if not typed.strip():
        raise UsageError("--room needs a room's name.")
    return typed.strip()


def _count(typed: str) -> int:
    if not typed.strip().isdecimal():
        raise UsageError(f"--quorum: {typed!r} is not a number.")
    return int(typed)
