"""The commands and flags for people and keys."""

from typing import Annotated

import typer
from typer import Option

from halo_bot.cli.arguments.options import EnvFile, JsonFlag, Quorum, group, seconds_in, with_app
from halo_bot.core.durations import DAY

people = group("The people whom the bot serves.")
keys = group("Agents' keys.")

Remind = Annotated[str | None, Option(metavar="15m|off", help="One reminder, after this long.")]
Backup = Annotated[str | None, Option(metavar="NAME|off", help="Who may answer for them.")]
After = Annotated[str | None, Option(metavar="30m", help="When to ask the backup; 30m by default.")]
SlackUser = Annotated[str | None, Option(metavar="U…", help="Invite this Slack member.")]
AwayUntil = Annotated[
    str | None,
    Option(metavar="DATE|off", help="Their last day away, in this machine's time zone."),
]
Aliases = Annotated[
    list[str] | None, Option(metavar="LOGIN", help="Add a login that --requested-by may give.")
]
RemovedAliases = Annotated[list[str] | None, Option(metavar="LOGIN", help="Remove an alias.")]
Room = Annotated[str | None, Option(metavar="NAME", help="The room that gets its approvals.")]
Link = Annotated[str | None, Option(metavar="PREFIX", help="Its asks may link to pages under it.")]
Callback = Annotated[
    str | None, Option(metavar="PREFIX", help="Outcomes may be posted to URLs under it.")
]


@people.command("add")
def add_person(
    context: typer.Context,
    name: str,
    remind: Remind = None,
    backup: Backup = None,
    after: After = None,
    slack_user: SlackUser = None,
    away_until: AwayUntil = None,
    alias: Aliases = None,
    env_file: EnvFile = None,
) -> None:
    """Add a person."""
    change_person(
        context, name, remind, backup, after, slack_user, away_until, alias, env_file=env_file
    )


@people.command("set")
def change_person(
    context: typer.Context,
    name: str,
    remind: Remind = None,
    backup: Backup = None,
    after: After = None,
    slack_user: SlackUser = None,
    away_until: AwayUntil = None,
    alias: Aliases = None,
    remove_alias: RemovedAliases = None,
    env_file: EnvFile = None,
) -> None:
    """Set a person's reminder, backup, absence or aliases, or invite them again."""
    from halo_bot.cli.commands.names import is_off
    from halo_bot.cli.commands.people import Changes, change

    if remind is not None and is_off(remind):
        remind = "0"
    changes = Changes(
        None if remind is None else seconds_in(remind, "--remind"),
        backup,
        None if after is None else seconds_in(after, "--after"),
        slack_user,
        away_until,
        alias or (),
        remove_alias or (),
    )
    adding = context.info_name == "add"
    if not all(
        1 <= delay <= 365 * DAY
        for delay in (changes.remind or None, changes.after)
        if delay is not None
    ):
        context.fail("A delay is from 1s to 365d.")
    if not adding and changes == Changes():
        context.fail("Give --remind, --backup, --after, --away-until, --alias or --slack-user.")
    with_app(context, env_file, lambda app: change(app, name, changes, adding=adding))


@people.command("list")
def list_people(
    context: typer.Context, as_json: JsonFlag = False, env_file: EnvFile = None
) -> None:
    """List everyone, with their chats, backup, aliases, absence and mute."""
    from halo_bot.cli.commands.people import show

    with_app(context, env_file, lambda app: show(app, as_json=as_json))


@people.command("remove")
def remove_person(context: typer.Context, name: str, env_file: EnvFile = None) -> None:
    """Remove a person. Their buttons stop at once."""
    from halo_bot.cli.commands.people import remove

    with_app(context, env_file, lambda app: remove(app, name))


@keys.command("create")
def create_key(
    context: typer.Context,
    name: str,
    allow_rules: Annotated[
        bool, Option("--allow-rules", help="Let it set rules that approve its own asks.")
    ] = False,
    to: Annotated[
        list[str] | None, Option(metavar="NAME", help="Bind it to these approvers.")
    ] = None,
    quorum: Quorum = None,
    room: Room = None,
    link: Link = None,
    callback: Callback = None,
    env_file: EnvFile = None,
) -> None:
    """Make a key, and print it once."""
    from halo_bot.cli.commands.keys import Changes, create

    if quorum and not to:
        context.fail("--quorum needs the approvers: --to NAME, for each.")
    changes = Changes(to, quorum, room, link, callback)
    with_app(context, env_file, lambda app: create(app, name, changes, allow_rules=allow_rules))


@keys.command("set")
def change_key(
    context: typer.Context,
    name: str,
    to: Annotated[
        list[str] | None, Option(metavar="NAME", help="All of its approvers, from now on.")
    ] = None,
    quorum: Quorum = None,
    room: Room = None,
    link: Link = None,
    callback: Callback = None,
    env_file: EnvFile = None,
) -> None:
    """Change a key's binding, and keep its secret. The value off clears any option but --quorum."""
    from halo_bot.cli.commands.keys import Changes, change

    changes = Changes(to or None, quorum, room, link, callback)
    if changes == Changes():
        context.fail("Give --to, --quorum, --room, --link or --callback.")
    with_app(context, env_file, lambda app: change(app, name, changes))


@keys.command("rotate")
def rotate_key(
    context: typer.Context,
    name: str,
    grace: Annotated[
        str | None, Option(metavar="1h", help="Let the old secret work for this long.")
    ] = None,
    env_file: EnvFile = None,
) -> None:
    """Print a new secret for a key, which keeps everything else."""
    from halo_bot.cli.commands.keys import rotate

    seconds = 0 if grace is None else seconds_in(grace, "--grace")
    if seconds > 30 * DAY:
        context.fail("--grace is at most 30d.")
    with_app(context, env_file, lambda app: rotate(app, name, seconds))


@keys.command("list")
def list_keys(context: typer.Context, as_json: JsonFlag = False, env_file: EnvFile = None) -> None:
    """List the keys, with their bindings and rotations."""
    from halo_bot.cli.commands.keys import show

    with_app(context, env_file, lambda app: show(app, as_json=as_json))


@keys.command("revoke")
def revoke_key(context: typer.Context, name: str, env_file: EnvFile = None) -> None:
    """End a key at once."""
    from halo_bot.cli.commands.keys import revoke

    with_app(context, env_file, lambda app: revoke(app, name))
