"""The deploy guide's commands to back up and restore, run as they are written there."""

import re
import shutil
import sys
from pathlib import Path

import pytest

from halo_bot.ledger.verify import verify
from halo_bot.store import people
from tests.integration.grants.helpers import HOUR_LONG, give, rule_for
from tests.support.inbox import BOTH_DATABASES, end_of, post
from tests.support.paths import ROOT
from tests.support.programs import need

GUIDE = (ROOT / "docs/guides/deploy.md").read_text("utf-8")


@pytest.fixture
def migrated(request, stopped, database_kind):
    """Gives the bot a whole Postgres database, as the guide assumes, in place of a schema."""
    if database_kind == "postgres":
        stopped.environment["HALO_DATABASE_URL"] = new_database(request, "original")


def new_database(request, name):
    """The URL of an empty database, whose owner has no rights elsewhere."""
    postgres = request.getfixturevalue("postgres")
    postgres.execute(f"CREATE ROLE {name} LOGIN PASSWORD 'made-up'")
    postgres.execute(f"CREATE DATABASE {name} OWNER {name}")
    return f"postgres://{name}:made-up@127.0.0.1:{postgres.port}/{name}"


@pytest.fixture
def guide(halo, tmp_path):
    """Runs the guide's one line that starts with `program`."""

    async def run(program, **variables):
        need(program)
        [line] = re.findall(rf"^{program} -.*", GUIDE, re.MULTILINE)
        await halo.run("-c", line, program=["sh"], cwd=tmp_path, **variables)

    return run


@BOTH_DATABASES
async def test_a_restore_brings_back_what_the_guide_says(
    served, http, halo, guide, database_kind, request, tmp_path
):
    world, home = served, Path(served.environment["HALO_HOME"])
    await world.join("bob")
    await give(world, http, HOUR_LONG)
    still_open, rejected = await post(http, text="Deploy?"), await post(http, text="Drop it?")
    open_card, rejected_card = await world.card("Deploy?"), await world.card("Drop it?")
    await world.delivered()
    public_key = (await http.get("/.well-known/jwks.json")).json()
    kept = await verify(world.app.database)
    if database_kind == "sqlite":
        await guide("sqlite3", DB=str(home / "halo.db"))
    else:
        await guide("pg_dump", DB=world.environment["HALO_DATABASE_URL"])

    await world.tap(rejected_card, "Reject")
    await world.closed(rejected_card, "Rejected")
    newer = await post(http, text="Newer?")
    newer_card = await world.card("Newer?")
    await halo.run("people", "remove", "bob")
    await halo.run("grants", "revoke", "--all")
    await world.stop()
    await halo.run("keys", "revoke", "ci")

    if database_kind == "sqlite":
        world.environment["HALO_HOME"] = str(tmp_path / "new")
        await guide("mkdir", NEW=world.environment["HALO_HOME"])
        shutil.copy(home / "secret.key", tmp_path / "new")
    else:
        world.environment["HALO_DATABASE_URL"] = new_database(request, "restored")
        await guide("psql", NEW=world.environment["HALO_DATABASE_URL"])
    await halo.run("trace", "verify", kept.last_hash)
    await world.start()

    await world.approve(open_card)
    assert (await end_of(http, still_open))["state"] == "approved"
    assert (await http.get("/.well-known/jwks.json")).json() == public_key
    assert (await world.db(people.everyone))["bob"].chats
    assert await rule_for(http) == "allowed_for_hour"
    assert (await http.get(f"/v1/asks/{newer['id']}")).status_code == 404
    assert "does nothing" in (await world.tap(newer_card, "Approve")).toast
    world.phone.command("waiting")
    await world.tap(await world.card("Drop it?"), "Reject")
    assert (await end_of(http, rejected))["state"] == "rejected"
    await post(http, text="And a new one?")
    assert (await verify(world.app.database, kept.last_hash)).kept_at == kept.length


async def test_the_backup_for_docker_needs_only_python(world, halo, tmp_path):
    home = world.environment["HALO_HOME"]
    [arguments] = re.findall(r"^docker exec halo python (.*)", GUIDE, re.MULTILINE)
    await halo.run("-c", f'"$0" {arguments.replace("/data", home)}', sys.executable, program=["sh"])
    (tmp_path / "new").mkdir()
    shutil.move(Path(home, "backup.db"), tmp_path / "new/halo.db")
    restored = await halo.run("trace", "verify", HALO_HOME=str(tmp_path / "new"))
    assert restored.out.strip() == (await verify(world.app.database)).last_hash
