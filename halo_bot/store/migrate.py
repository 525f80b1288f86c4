"""Brings a database to this release's schema."""

from pathlib import Path

from sqlalchemy import Connection, column, inspect, select, table

from halo_bot.core.errors import HaloError

VERSION_TABLE = "halo_alembic_version"
# Named here so that an up-to-date database does not pay for importing Alembic.
HEAD = "0014"
SCRIPTS = Path(__file__).with_name("migrations")


def version(connection: Connection) -> str | None:
    """Returns the schema's version, or None for a database that the bot has never used."""
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    return connection.scalar(select(column("version_num")).select_from(table(VERSION_TABLE)))


def refuse_newer(current: str | None, name: str) -> None:
    """Raises if `current` is the version of a later release's schema."""
    if current is not None and current > HEAD:
        raise HaloError(
            f"The database {name} was written by a newer release of halo-bot, and was left "
            "untouched. Upgrade halo-bot."
        )


def migrate(connection: Connection, name: str) -> str | None:
    """Runs the missing migrations, and returns the version from before them.

    The caller's exclusive transaction makes it all or nothing.
    """
    current = version(connection)
    if current == HEAD:
        return current
    refuse_newer(current, name)

    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(SCRIPTS).replace("%", "%%"))
    command.upgrade(config, HEAD)
    return current
