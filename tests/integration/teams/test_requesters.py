import json

import pytest

from halo_bot.core.durations import MINUTE
from halo_bot.services.aliases import add_alias
from halo_bot.services.people import remove_person
from halo_bot.store import aliases, people
from halo_bot.store.people import Timers
from tests.support.inbox import BOTH_DATABASES, end_of, post
from tests.support.ledger import events
from tests.support.teams import ALL, cards


@BOTH_DATABASES
async def test_an_alias_excludes_its_person_until_it_is_removed(served, http, team, halo):
    logins = "--alias", " @Cy-GH ", "--alias", "Cy@Example.com", "--alias", "cy-gh"
    assert "known as cy-gh, cy@example.com" in (await halo.run("people", "set", "cy", *logins)).out
    await served.db(people.set_timers, "bob", Timers(None, "cy", MINUTE))
    await post(http, text="Deploy?", to=ALL, requested_by="CY-gh")
    assert "Requested by cy\n" in (await served.card("Deploy?", team["bob"])).text
    assert (await events(http))[-1]["requested_by"] == "cy"
    served.clock.jump(MINUTE)
    await served.run_timers()
    assert "Nothing waits" in (await served.reply("waiting", phone=team["cy"])).text

    await halo.run("people", "set", "cy", "--remove-alias", "CY-GH")
    listed = json.loads((await halo.run("people", "list", "--json")).out)
    assert [person["aliases"] for person in listed] == [[], ["cy@example.com"], []]
    await served.db(remove_person, "cy")
    assert await served.db(aliases.by_person) == {}


async def test_an_outsider_is_shown_and_excludes_nobody(served, http, team):
    await post(http, text="Bump?", to=ALL, quorum=3, requested_by="dependabot[bot]")
    for card in await cards(served, team, "Bump?"):
        assert "Requested by dependabot[bot], who is not known here" in card.text


@pytest.mark.parametrize("had_by", [None, "me"], ids=["new", "moved from the wrong person"])
async def test_an_alias_keeps_its_person_from_approving_their_open_asks(served, http, team, had_by):
    await served.db(people.set_timers, "bob", Timers(None, "cy", MINUTE))
    if had_by:
        await served.db(add_alias, had_by, "cy-gh")
    asked = await post(http, text="Asked?", to=ALL, requested_by="cy-gh")
    backed = await post(http, text="Backed?", to=["bob"], requested_by="cy-gh")
    if had_by:
        await served.db(aliases.remove, had_by, "cy-gh")
    assert await served.db(add_alias, "cy", "cy-gh") == 1
    assert (await end_of(http, asked))["state"] == "canceled"
    served.clock.jump(MINUTE)
    await served.run_timers()
    await served.delivered()
    assert served.cards_with("Backed?", team["cy"]) == []
    assert (await end_of(http, backed, 0))["state"] == "waiting"


async def test_no_login_names_two_people(served, team, halo):
    await served.db(add_alias, "cy", "octocat")
    for words, why in [
        (("set", "bob", "--alias", "new", "--alias", "OctoCat"), "already stands for cy"),
        (("set", "bob", "--alias", "Cy"), "already stands for cy"),
        (("add", "octocat"), "is an alias of cy"),
        (("set", "bob", "--remove-alias", "octocat"), "bob has no alias octocat"),
        (("set", "bob", "--alias", ""), "is not a login"),
    ]:
        assert why in (await halo.run("people", *words, expect=1)).err
    assert await served.db(aliases.by_person) == {"cy": ["octocat"]}
