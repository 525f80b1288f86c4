"""`halo keys`"""

import re

from halo_bot.app import App
from halo_bot.cli.report import timestamp
from halo_bot.cli.terminal import note
from halo_bot.core.errors import HaloError
from halo_bot.core.urls import unquoted
from halo_bot.environment import program
from halo_bot.store import keys


def _name(typed: str) -> str:
    name = unquoted(typed).lower()
    if not re.fullmatch(r"\w[\w.-]{0,39}", name):
        raise HaloError("A key's name is up to 40 letters, digits, dots, dashes and underscores.")
    return name


async def create(app: App, name: str, *, allow_rules: bool) -> None:
    print(await app.database.run(keys.create, _name(name), allow_rules=allow_rules))
    note(f"The key is shown only this once. Database: {app.database.name}")


async def show(app: App) -> None:
    valid = await app.database.run(keys.valid)
    for key in valid:
        print(f"{key.name}\t{timestamp(key.created_at)}" + "\tallow-rules" * key.allow_rules)
    if not valid:
        note(f"There are no keys. Make one: {program()} keys create NAME")


async def revoke(app: App, name: str) -> None:
    if not await app.database.run(keys.revoke, _name(name)):
        raise HaloError(f"No key is named {_name(name)}. See them all: {program()} keys list")
    note(f"Revoked. Database: {app.database.name}")
