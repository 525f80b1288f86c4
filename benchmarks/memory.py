"""Whether one process's memory stays flat while it relays many questions of every kind."""

import asyncio
import sys

import aiohttp

from benchmarks.figures import report
from benchmarks.rig import resident_megabytes, rig
from halo_bot.client.discovery import read_local
from halo_bot.core.form import SEND
from halo_bot.demo.fakes import lagrange
from halo_bot.store import keys
from tests.support.world import eventually

BOT = ("benchmarks.unpaced", "serve", "--port", "0")
QUESTIONS = 20_000
# Every bounded cache must be full by this question.
WARM = 2_000
AT_ONCE, KEYS = 10, 10
PATIENCE = 60


async def memory(new_database):
    if sys.platform != "linux":
        print("      Memory: not measured, since it reads /proc")
        return
    secrets = []

    async def make_keys(world):
        secrets.extend([await world.db(keys.create, f"agent-{number}") for number in range(KEYS)])

    networks, megabytes = ("telegram", "slack"), {}
    async with rig(BOT, networks, database_url=new_database(), prepare=make_keys) as (world, bot):
        local = await eventually(lambda: asyncio.to_thread(read_local, world.app.settings.home))
        async with aiohttp.ClientSession(local.url, raise_for_status=True) as http:
            for first in range(0, QUESTIONS, AT_ONCE):
                done = first + AT_ONCE
                await asyncio.gather(*(_one(world, http, secrets, n) for n in range(first, done)))
                megabytes[done] = resident_megabytes(bot.pid)
                if done == AT_ONCE or done % 1000 == 0:
                    print(f"      After {done:,} questions: {megabytes[done]:.1f} MB", flush=True)
    warm, last = megabytes[WARM], megabytes[done]
    growth = last / warm - 1
    figure = f"{growth:+.1%}, from {warm:.1f} to {last:.1f} MB"
    report(f"Memory from question {WARM:,} to {done:,}", figure, "under 2%", growth < 0.02)


async def _one(world, http, secrets, number):
    """Asks a question that is like no other, answers it on one network, and sees every card end."""
    text = f"Deploy build {number:06}? " + f"It changes `part-{number}`. " * (number % 23)
    phones = [network.ada for network in world.networks]
    marks = [len(phone.messages) for phone in phones]
    ask, body, labels = _kind(number, text)
    headers = {"Authorization": f"Bearer {secrets[number // AT_ONCE % KEYS]}"}
    if ask:
        if "command" in body:
            async with http.post(
                "/v1/sessions", json={"label": f"job-{number}"}, headers=headers
            ) as response:
                body["session"] = (await response.json())["id"]
        once = {"Idempotency-Key": f"ask-{number}"}
        async with http.post("/v1/asks", json=body, headers=headers | once) as response:
            path = f"/v1/asks/{(await response.json())['id']}?wait=25"
        waiting = asyncio.create_task(_wait_for_the_end(http, path, headers))
    else:
        world.send(body)

    cards = [await _card(*pair, f"{number:06}") for pair in zip(phones, marks, strict=True)]
    turn = number // AT_ONCE % len(phones)
    await world.tap(cards[turn], *labels, phone=phones[turn])
    for phone, card in zip(phones, cards, strict=True):
        await phone.until(lambda card=card: not card.rows, PATIENCE)
    if ask:
        await waiting


def _kind(number, text):
    """Returns whether the question is an ask, its body, and the buttons that answer it."""
    approve, reject = ("Approve", "Yes, approve"), ("Reject",)
    options = [{"label": "Blue"}, {"label": f"Green {number}"}]
    form = [{"header": "Slot", "question": "Which slot?", "options": options}]
    schema = {
        "type": "object",
        "properties": {f"go_{number}": {"type": "boolean"}},
        "required": [f"go_{number}"],
    }
    ask = {"text": text, "context": {"pr": str(number)}}
    kinds = (
        (False, lagrange.approval(text), approve),
        (False, lagrange.approval(text), reject),
        (False, lagrange.questions(text, form), ("Blue", SEND)),
        (False, lagrange.with_schema(text, schema), reject),
        (True, ask | {"lease": 60}, approve),
        (True, ask | {"format": "markdown", "expires_in": 3600}, reject),
        (True, ask | {"command": f"make deploy BUILD={number} | tee {number}.log"}, approve),
        (True, ask | {"command": f"rm -rf /srv/{number} && git push --force"}, reject),
        (True, ask | {"paths": [f"/srv/app/part_{number}.py"]}, reject),
        (True, ask | {"questions": form}, ("Blue", SEND)),
    )
    return kinds[number % len(kinds)]


async def _card(phone, mark, tag):
    def find():
        return next((m for m in phone.messages[mark:] if tag in m.text and m.rows), None)

    return await phone.until(find, PATIENCE, what=f"the card of question {tag}")


async def _wait_for_the_end(http, path, headers):
    while True:
        async with http.get(path, headers=headers) as response:
            if (await response.json())["state"] != "waiting":
                return
