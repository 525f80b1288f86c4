"""The ledger's commands and flags."""

import io
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from halo_bot.cli.arguments.options import EnvFile, JsonFlag, group, one_of, with_app

trace = group("The ledger: who approved what, and what agents did with it.")
Agent = Annotated[str | None, Argument(help="A key's name, or lagrange:NAME. By default, all.")]
Session = Annotated[str | None, Option(metavar="LABEL", help="Only this session.")]
Since = Annotated[str | None, Option(metavar="TIME", help="A date or time in UTC, or an age: 2h.")]
Until = Annotated[str | None, Option(metavar="TIME", help="As --since. A date counts in full.")]


def _end_quietly_with_the_reader() -> None:
    """Lets the process end without an error when a reader such as `head` closes the pipe."""
    if hasattr(signal, "SIGPIPE"):
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)


@trace.command("list")
def export(
    context: typer.Context,
    agent: Agent = None,
    session: Session = None,
    since: Since = None,
    until: Until = None,
    env_file: EnvFile = None,
) -> None:
    """Print the events as JSON Lines."""
    from halo_bot.cli.commands.trace import export

    _end_quietly_with_the_reader()
    filters: dict[str, object] = {"session": session, "since": since, "until": until}
    with_app(context, env_file, lambda app: export(app, agent, filters))


@trace.command()
def report(
    context: typer.Context,
    agent: Agent = None,
    session: Session = None,
    since: Since = None,
    until: Until = None,
    person: Annotated[
        str | None, Option(metavar="NAME", help="Only questions that this person decided.")
    ] = None,
    operation: Annotated[
        str | None,
        Option(metavar="GLOB", help="Only questions with such an operation or command."),
    ] = None,
    state: Annotated[
        str | None, Option("--state", metavar="STATE", help="Only approved, rejected, waiting…")
    ] = None,
    limit: Annotated[
        int | None, Option(metavar="N", min=1, help="Keep only the latest N entries of each list.")
    ] = None,
    typed: Annotated[
        str, Option("--format", metavar="text|markdown|json|html|csv", help="How to write it.")
    ] = "text",
    as_json: JsonFlag = False,
    env_file: EnvFile = None,
) -> None:
    """Show what needs a look, the decisions, and each session's loop."""
    from halo_bot.cli.commands.trace import report
    from halo_bot.ledger.formats import FORMATS

    name = "json" if as_json else one_of(typed, list(FORMATS), "--format")
    if name != "text" and isinstance(sys.stdout, io.TextIOWrapper):
        # It is a file, whatever the terminal can show, and CSV has its own line ends.
        sys.stdout.reconfigure(encoding="utf-8", newline="" if name == "csv" else None)
    _end_quietly_with_the_reader()
    filters: dict[str, object] = {
        "session": session,
        "since": since,
        "until": until,
        "limit": limit,
        "person": person,
        "operation": operation,
        "state": state,
    }
    with_app(context, env_file, lambda app: report(app, agent, filters, name))


@trace.command()
def changes(
    context: typer.Context,
    since: Since = None,
    until: Until = None,
    as_json: JsonFlag = False,
    env_file: EnvFile = None,
) -> None:
    """Show who could approve, and when: people, pairings, keys, rooms, grants and policy."""
    from halo_bot.cli.commands.trace import changes

    _end_quietly_with_the_reader()
    filters: dict[str, object] = {"since": since, "until": until}
    with_app(context, env_file, lambda app: changes(app, filters, as_json=as_json))


@trace.command()
def verify(
    context: typer.Context,
    kept: Annotated[
        str | None, Argument(metavar="[HASH]", help="A hash that this command printed earlier.")
    ] = None,
    checkpoint: Annotated[
        Path | None, Option(metavar="FILE", help="A saved output of `trace checkpoint`.")
    ] = None,
    jwks: Annotated[
        Path | None, Option(metavar="FILE", help="The checkpoint's key. By default, the bot's.")
    ] = None,
    env_file: EnvFile = None,
) -> None:
    """Name the first event that was changed or removed, or print the last hash."""
    from halo_bot.cli.commands.checkpoint import verify_checkpoint
    from halo_bot.cli.commands.trace import verify

    if checkpoint and kept is not None:
        context.fail("Give a HASH or --checkpoint, not both.")
    if jwks and not checkpoint:
        context.fail("--jwks needs --checkpoint.")
    if checkpoint:
        with_app(context, env_file, lambda app: verify_checkpoint(app, checkpoint, jwks))
    else:
        with_app(context, env_file, lambda app: verify(app, kept))


@trace.command()
def checkpoint(context: typer.Context, env_file: EnvFile = None) -> None:
    """Check the chain, and print its length and last hash as a signed JWT."""
    from halo_bot.cli.commands.checkpoint import checkpoint

    with_app(context, env_file, checkpoint)
