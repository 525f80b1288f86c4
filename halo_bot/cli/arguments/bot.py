"""The commands and flags that set up and run the bot."""

import os
import signal
from typing import Annotated

import typer
from typer import Argument, Option

from halo_bot import __version__
from halo_bot.cli.arguments.options import EnvFile, JsonFlag, one_of, with_app

cli = typer.Typer()
Person = Annotated[str, Option(metavar="NAME", help="The person whom it is for.")]


@cli.command()
def setup(
    context: typer.Context,
    network: Annotated[str | None, Argument(help="telegram, the default, or slack.")] = None,
    env_file: EnvFile = None,
) -> None:
    """Start here: connect your phone and your agents."""
    from halo_bot.cli.commands.setup.wizard import check_terminal, setup
    from halo_bot.core.ids import Network
    from halo_bot.settings import NETWORKS
    from halo_bot.terminal.exit_codes import exit_on_error

    spec = NETWORKS[Network(one_of(network, list(NETWORKS), "NETWORK"))] if network else None
    with exit_on_error():
        check_terminal(env_file or context.obj)
    with_app(context, env_file, lambda app: setup(app, spec, env_file or context.obj))


@cli.command()
def demo(
    auto: Annotated[
        bool, Option("--auto", help="Press the buttons automatically, and print a transcript.")
    ] = False,
) -> None:
    """Try the real bot on local fake services, with no account."""
    from halo_bot.cli.commands.demo import demo
    from halo_bot.cli.commands.runner import run

    run(demo(auto=auto))


@cli.command()
def init(
    context: typer.Context,
    server: Annotated[str | None, Option(metavar="URL", help="Lagrange's address.")] = None,
    key: Annotated[
        str | None, Option(metavar="lgk_…", help="Your API key. Asked for if left out.")
    ] = None,
    person: Person = "me",
    env_file: EnvFile = None,
) -> None:
    """Check and save a Lagrange login."""
    from halo_bot.cli.commands.init import init

    with_app(context, env_file, lambda app: init(app, server, key, person))


@cli.command()
def connections(
    context: typer.Context,
    network: Annotated[str | None, Argument(help="telegram, the default, or slack.")] = None,
    pair: Annotated[bool, Option("--pair", help="Pair a chat by a one-time code.")] = False,
    test: Annotated[bool, Option("--test", help="Send a test message.")] = False,
    level: Annotated[
        str | None,
        Option(metavar="questions|milestones", help="Milestones adds runs' notices and summaries."),
    ] = None,
    disconnect: Annotated[
        bool, Option("--disconnect", help="Forget the chat, and the token if no chat is left.")
    ] = False,
    person: Person = "me",
    as_json: JsonFlag = False,
    env_file: EnvFile = None,
) -> None:
    """Connect, pair and show chats."""
    from halo_bot.cli.commands.connections import ConnectionsOptions, connections
    from halo_bot.core.chat import Level
    from halo_bot.core.ids import Network
    from halo_bot.settings import NETWORKS

    if disconnect and (pair or test or level):
        raise typer.BadParameter(
            "it cannot go with --pair, --test or --level.", None, None, "--disconnect"
        )
    options = ConnectionsOptions(
        NETWORKS[Network(one_of(network, list(NETWORKS), "NETWORK"))] if network else None,
        pair,
        test,
        Level(one_of(level, list(Level), "--level")) if level is not None else None,
        disconnect,
        as_json,
        person,
    )
    with_app(context, env_file, lambda app: connections(app, options))


@cli.command()
def serve(
    context: typer.Context,
    host: Annotated[str, Option(metavar="H", help="Where to listen.")] = "127.0.0.1",
    port: Annotated[
        int | None, Option(metavar="N", min=0, max=65535, help="By default, $PORT or else 8765.")
    ] = None,
    no_http: Annotated[bool, Option("--no-http", help="Serve no HTTP.")] = False,
    env_file: EnvFile = None,
) -> None:
    """Run the bot."""
    # A host may stop the bot while it is still loading.
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    from halo_bot.cli.commands.serve import serve

    with_app(context, env_file, lambda app: serve(app, host, port, http=not no_http), prepare=False)


@cli.command()
def doctor(
    context: typer.Context,
    person: Annotated[
        str | None, Option(metavar="NAME", help="Check only this person's connections.")
    ] = None,
    env_file: EnvFile = None,
) -> None:
    """Check everything, and name the fix for each fault."""
    from halo_bot.cli.commands.doctor import doctor

    with_app(context, env_file, lambda app: doctor(app, person, env_file or context.obj))


@cli.command()
def status(
    context: typer.Context,
    person: Annotated[str | None, Option(metavar="NAME", help="Only this person's.")] = None,
    as_json: JsonFlag = False,
    env_file: EnvFile = None,
) -> None:
    """Show what waits, and whether the bot runs."""
    from halo_bot.cli.commands.status import status

    with_app(context, env_file, lambda app: status(app, person, as_json=as_json))


@cli.command()
def version() -> None:
    """Print the version."""
    print(f"halo-bot {__version__}")
