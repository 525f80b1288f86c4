"""What an earlier schema holds is whole after the migrations."""

import hashlib
import json

from alembic import command
from alembic.config import Config
from sqlalchemy import text

from halo_bot.app import open_app
from halo_bot.core.press import ALLOW, Draft, press
from halo_bot.core.question import Verdict, Vote
from halo_bot.inbox import asks as inbox_asks
from halo_bot.ledger.query import make_report
from halo_bot.schemas.asks import AskRequest
from halo_bot.schemas.events import ReportRequest
from halo_bot.services.questions import count_vote
from halo_bot.settings import load_settings
from halo_bot.store import ask_checks, grants, keys, migrate, people, questions

CONTENT = json.dumps({"kind": "approval", "asker": "ci", "text": "Deploy?"})
OFFERING = json.dumps({"kind": "approval", "asker": "ci", "text": "Tag?", "grant": "git.tag"})
ONCE = hashlib.sha256(b"once").hexdigest()
DIGEST = hashlib.sha256(
    b'{"text":"Deploy?","kind":"approval","questions":null,"context":null,"to":null,"quorum":null,'
    b'"requested_by":null,"expires_in":null,"lease":null,"operation":null,"effect":null,'
    b'"session":null}'
).hexdigest()
ROWS = {
    "keys (id, name, hash, created_at)": "1, 'ci', 'h', 1",
    "sessions": "'ses_1', 1, '', '{}', 1",
    "grants": "'ses_1', 'git.push'",
    "questions": f"1000, 'inbox', 'ask_1', '', 'open', 1, 60, NULL, '{{}}', '', '{CONTENT}'",
    "recipients": "1000, 'me', '', '', 0",
    "asks": f"'ask_1', 1000, 1, '{ONCE}', '{DIGEST}', NULL, NULL, NULL, 60",
}
OPEN_IN_A_SESSION = {
    "questions": f"1001, 'inbox', 'ask_2', '', 'open', 1, 60, NULL, '{{}}', '', '{OFFERING}'",
    "recipients": "1001, 'me', '', '', 0",
    "asks": "'ask_2', 1001, 1, NULL, '', 'ses_1', NULL, NULL, 60",
}


def before_the_ledger(tx):
    config = Config(attributes={"connection": tx.sql})
    config.set_main_option("script_location", str(migrate.SCRIPTS))
    command.upgrade(config, "0003")
    for table, values in (*ROWS.items(), *OPEN_IN_A_SESSION.items()):
        tx.sql.execute(text(f"INSERT INTO halo_{table} VALUES ({values})"))


def allow_for_session(tx, question_id):
    question = questions.get(tx, question_id)
    assert press(question.content, Draft(confirming=True), ALLOW).for_session
    count_vote(tx, question, Vote("me", "Ada", "Slack", Verdict.APPROVE, tx.now, for_session=True))


async def test_an_open_ask_a_grant_and_a_key_from_before_the_ledger(storage):
    async with open_app(load_settings(storage), prepare=False) as app:
        await app.database.run(before_the_ledger)
        await app.prepare()
        inbox, key = app.inbox(), await app.database.run(keys.get, 1)
        assert (key.approvers, list(await app.database.run(people.everyone))) == (None, ["me"])
        assert (await inbox.ask(key, AskRequest(text="Deploy?"), "once")).id == "ask_1"
        push = AskRequest(text="Push?", session="ses_1", operation="git.push")
        assert (await inbox.rehearse(key, push)).rule == "allowed_for_session"
        [listed] = await app.database.run(grants.listed)
        assert (listed.key, listed.session, listed.grant.expires_at) == ("ci", "ses_1", None)

        ended = await app.database.run(inbox_asks.withdraw, key, "ask_1")
        [decided] = (await make_report(app.database, key, ReportRequest())).decisions
        assert (decided.event_id, decided.question.summary) == (ended.event_id, "Deploy?")
        assert decided.question.at == "1970-01-01T00:01:00.000Z"

        await app.database.run(allow_for_session, 1001)
        tag = AskRequest(text="Tag?", session="ses_1", operation="git.tag")
        assert (await inbox.rehearse(key, tag)).rule == "allowed_for_session"


async def test_an_ask_that_an_older_process_adds_after_the_migration_has_its_timers_run(storage):
    def add_as_the_older_process_does(tx):
        tx.sql.execute(text("UPDATE halo_asks SET check_at = NULL"))
        tx.sql.execute(text("DELETE FROM halo_asks WHERE id = 'ask_1'"))
        columns = "id, question_id, key_id, digest, expires_at, read_at"
        tx.sql.execute(text(f"INSERT INTO halo_asks ({columns}) VALUES ('a', 1000, 1, '', 90, 60)"))

    async with open_app(load_settings(storage), prepare=False) as app:
        await app.database.run(before_the_ledger)
        await app.prepare()
        await app.database.run(add_as_the_older_process_does)
        assert await app.database.run(ask_checks.earliest) == ask_checks.AT_ONCE
