"""Every command's flags and help. Its work is in a module of its own, imported when it runs."""

from typing import Annotated

import typer

from halo_bot.cli.arguments import (
    agents,
    bot,
    grants,
    ledger,
    policy,
    receipt,
    rooms,
    service,
    team,
)
from halo_bot.cli.arguments.options import EnvFile

cli = typer.Typer(
    help="Puts an AI agent's questions on your phone, with buttons.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
cli.add_typer(bot.cli)
cli.add_typer(agents.cli)
cli.add_typer(service.cli, name="service")
cli.add_typer(team.people, name="people")
cli.add_typer(team.keys, name="keys")
cli.add_typer(rooms.cli, name="rooms")
cli.add_typer(grants.cli, name="grants")
cli.add_typer(policy.cli, name="policy")
cli.add_typer(ledger.trace, name="trace")
cli.add_typer(receipt.cli, name="receipt")


def _print_version(wanted: bool) -> None:
    if wanted:
        bot.version()
        raise typer.Exit


Version = Annotated[
    bool,
    typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True),
]


@cli.callback()
def root(context: typer.Context, env_file: EnvFile = None, version: Version = False) -> None:
    context.obj = env_file
