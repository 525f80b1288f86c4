"""The commands and flags that agents use."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperCommand

from halo_bot.cli.arguments.options import EnvFile, JsonFlag, Quorum, seconds_in

if TYPE_CHECKING:
    from halo_bot.client.payloads import AskRequest

Text = Annotated[str, Argument(metavar="TEXT", help="What to show. - reads stdin.")]
To = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="Who gets it. By default, me or the key's approvers."),
]
Room = Annotated[str | None, Option(metavar="NAME", help="Post an approval in this room too.")]


cli = typer.Typer()


class _WithCommand(TyperCommand):
    """Takes only what follows `--` as the command, so that unquoted text cannot become one."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        at = args.index("--") if "--" in args else len(args)
        ctx.meta["command"] = args[at + 1 :] if "--" in args else None
        own = args[:at]
        # Exit code 0 means approved, so a text that happens to be --help must not exit with 0.
        if len(args) > 1 and {"-h", "--help"} & set(own):
            ctx.fail(
                "For help, give --help alone. To ask such a text, send it to `ask -` on stdin."
            )
        if own and re.match(r"-[^=\s]*\s", own[0]):
            own = [*own[1:], "--", own[0]]  # a text such as "- drop the table" is no flag
        return super().parse_args(ctx, own)

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- COMMAND...]"]


@cli.command(cls=_WithCommand)
def ask(
    context: typer.Context,
    text: Text,
    option: Annotated[
        list[str] | None, Option(metavar="LABEL", help="Makes it a form; give 2 to 5.")
    ] = None,
    multi: Annotated[bool, Option("--multi", help="Several options may be picked.")] = False,
    timeout: Annotated[
        str | None, Option(metavar="30m", help="How long to wait. By default there is no limit.")
    ] = None,
    to: To = None,
    quorum: Quorum = None,
    requested_by: Annotated[
        list[str] | None, Option(metavar="NAME", help="Who may not approve; up to 4.")
    ] = None,
    room: Room = None,
    title: Annotated[str | None, Option(metavar="TEXT", help="The card's first line.")] = None,
    text_format: Annotated[
        str, Option("--format", metavar="text|markdown|diff", help="How to show TEXT.")
    ] = "text",
    reason: Annotated[
        list[str] | None, Option(metavar="LABEL", help="A reason to reject it; up to 5.")
    ] = None,
    fact: Annotated[
        list[str] | None,
        Option("--context", metavar="NAME=VALUE", help="A fact to show on the card; up to 6."),
    ] = None,
    operation: Annotated[
        str | None, Option(metavar="NAME", help="Its name for the rules. Allows grants.")
    ] = None,
    label: Annotated[
        str | None, Option(metavar="NAME", help="Its session in the ledger. Allows grants.")
    ] = None,
    link: Annotated[
        str | None, Option(metavar="URL", help="A link for the card, such as the CI run.")
    ] = None,
    file: Annotated[
        list[str] | None,
        Option(metavar="PATH", help="Approve only this file's present bytes; up to 100."),
    ] = None,
    receipt: Annotated[
        Path | None, Option(metavar="OUT", help="Write the approval's signed receipt here.")
    ] = None,
    as_json: JsonFlag = False,
    env_file: EnvFile = None,
) -> None:
    """Ask, and wait. With -- COMMAND, run exactly that once approved."""
    from halo_bot.cli.commands.ask import ask

    command = context.meta["command"]
    limit = None if timeout is None else seconds_in(timeout, "--timeout")
    text_format = text_format.strip().lower()
    requesters = list(dict.fromkeys(requested_by or ()))
    pairs = [given.partition("=") for given in fact or ()]
    facts = {
        name.strip(): value.strip() for name, equals, value in pairs if equals and name.strip()
    }
    for is_wrong, message in (
        (command == [], "Nothing follows --."),
        (
            option and (command or quorum),
            "A form cannot approve: --option takes no command or quorum.",
        ),
        (option and not 2 <= len(option) <= 5, "Give --option 2 to 5 times."),
        (option and room, "A form stays private: --option takes no --room."),
        (option and file, "A form cannot approve: --option takes no --file."),
        (option and receipt, "A form cannot approve: --option takes no --receipt."),
        (multi and not option, "--multi needs --option."),
        (text_format not in ("text", "markdown", "diff"), "--format is text, markdown or diff."),
        (option and (reason or text_format != "text"), "--option takes no --reason or --format."),
        (len(reason or ()) > 5, "Give --reason up to 5 times."),
        (len(facts) < len(pairs), "Give each --context as NAME=VALUE, with a NAME of its own."),
        (len(facts) > 6, "Give --context up to 6 times."),
        (len(requesters) > 4, "Give --requested-by up to 4 times."),
        (limit == 0, "--timeout must be more than 0."),
    ):
        if is_wrong:
            context.fail(message)
    extras: AskRequest = {
        "expires_in": limit,
        "to": to,
        "quorum": quorum,
        "requested_by": requesters[0] if requesters else None,
        "also_requested_by": requesters[1:] or None,
        "room": room,
        "title": title or None,
        "format": None if text_format == "text" else text_format,
        "reasons": reason or None,
        "context": facts,
        "operation": operation,
        "label": label,
        "link": (link or "").strip() or None,
    }
    ask(
        text,
        option or [],
        command or [],
        extras,
        multi=multi,
        files=file or (),
        as_json=as_json,
        receipt=receipt,
        env_file=env_file or context.obj,
    )


@cli.command()
def notify(context: typer.Context, text: Text, to: To = None, env_file: EnvFile = None) -> None:
    """Send a message that needs no answer."""
    from halo_bot.cli.commands.ask import notify

    notify(text, to, env_file or context.obj)


@cli.command()
def mcp(context: typer.Context, env_file: EnvFile = None) -> None:
    """Serve the MCP tools on stdio."""
    from halo_bot.cli.commands.mcp import serve_stdio

    serve_stdio(env_file or context.obj)


class _WithAgent(TyperCommand):
    """Leaves all that follows `--` to the agent."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        at = args.index("--") if "--" in args else len(args)
        ctx.meta["agent"] = args[at + 1 :]
        if not ctx.meta["agent"] and not {"-h", "--help"} & set(args):
            ctx.fail("Give the agent's command after --, as in: acp -- gemini --acp")
        return super().parse_args(ctx, args[:at])

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "-- AGENT..."]


@cli.command(cls=_WithAgent)
def acp(
    context: typer.Context,
    to: To = None,
    quorum: Quorum = None,
    room: Room = None,
    after: Annotated[
        str, Option(metavar="DELAY", help="Wait this long before asking the phone.")
    ] = "0",
    notify: Annotated[
        bool, Option("--notify", help="Tell the phone when the agent is done or stuck.")
    ] = False,
    notify_after: Annotated[
        str | None,
        Option(
            metavar="TIME", help="Report only turns this long; 1m by default. Implies --notify."
        ),
    ] = None,
    env_file: EnvFile = None,
) -> None:
    """Run an editor's ACP agent, and ask on the phone too."""
    from halo_bot.cli.commands.acp import run_proxy
    from halo_bot.coding_agents.options import HookOptions

    options = HookOptions(
        after=seconds_in(after, "--after"),
        env_file=env_file or context.obj,
        to=to or (),
        quorum=quorum or 0,
        notify=notify,
        room=room or "",
    )
    if notify_after is not None:
        shortest = seconds_in(notify_after, "--notify-after")
        options = options._replace(notify=True, notify_after=shortest)
    run_proxy(context.meta["agent"], options)


class _PassThrough(TyperCommand):
    """Leaves every argument, `--help` too, to the command's own parser."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta["arguments"] = list(args)
        return []


@cli.command(cls=_PassThrough)
def hook(context: typer.Context) -> None:
    """Run, install or remove a coding agent's hook."""
    from halo_bot.coding_agents.main import main

    main(context.meta["arguments"], context.obj)
