"""The table of rules, for every combination of what it looks at."""

from itertools import product

import pytest

from halo_bot.core.errors import RequestError
from halo_bot.core.grants import Grant, GrantScope
from halo_bot.core.permissions import Permission, PermissionKind
from halo_bot.core.policy import KeyBinding, RuleInput, Session, evaluate, may_be_asked
from halo_bot.core.question import Kind
from halo_bot.core.rules import Effect, Mode, Rules

BOTH = (False, True)
UNBOUND, BOUND = KeyBinding(), KeyBinding(("ada", "bob", "cy"), 2)


def by_the_book(kind, named, effect, mode, disallowed, denied, allowed, granted, cat, unsandboxed):
    """The documented table, row by row, as (outcome, rule)."""
    approval, dangerous = kind == "approval", effect in ("catastrophic", "unsandboxed")
    permitted = cat if effect == "catastrophic" else unsandboxed
    rows = [
        (named and denied, ("Denied", "HALO_DENY")),
        (named and disallowed, ("Denied", "disallowed_operations")),
        (not approval, "ask"),
        (mode == "plan" and effect != "read", ("Proposed", "plan")),
        (dangerous and not permitted, ("Denied", f"allow_{effect}")),
        (dangerous and mode == "dontAsk", ("Denied", "dontAsk")),
        (dangerous, "ask"),
        (named and granted, ("Approved", "allowed_for_session")),
        (named and allowed, ("Approved", "allowed_operations")),
        (named and mode == "acceptEdits" and effect == "edit", ("Approved", "acceptEdits")),
        (named and mode == "bypassPermissions", ("Approved", "bypassPermissions")),
        (mode == "dontAsk", ("Denied", "dontAsk")),
        (True, "ask and offer to allow" if named else "ask"),
    ]
    return next(result for fits, result in rows if fits)


def scope_of(operation, session="ses_1"):
    return GrantScope((Permission(PermissionKind.OPERATION, operation),), session)


def grant_of(person, *scope):
    return Grant("g1", 1, person, person, scope_of(*scope), "", 0)


PUSH, MY_GRANT = scope_of("git.push"), grant_of("me", "git.push")
OTHER_GRANTS = [
    grant_of("me", "git.*"),
    grant_of("bob", "git.push"),
    grant_of("me", "git.push", "ses_2"),
]


def evaluated(
    kind, named, effect, mode, disallowed, denied, allowed, granted, *dangers, key=UNBOUND, **asked
):
    def patterns(matching):
        return ("git", "git.p", "*.pull", *(["*"] if matching else []))

    rules = Rules(mode, patterns(allowed), patterns(disallowed), *dangers)
    grants = [*OTHER_GRANTS, *[MY_GRANT] * granted]
    operation, scope = ("git.push", PUSH) if named else (None, None)
    request = RuleInput(kind, operation, effect, scope=scope, **asked)
    result = evaluate(request, key, Session("", rules), patterns(denied), grants)
    if result.decision is None:
        return "ask and offer to allow" if result.offer else "ask"
    return result.decision.outcome, result.decision.rule


CASES = list(
    product([Kind.APPROVAL, Kind.OFFER, Kind.FORM], BOTH, [None, *Effect], Mode, *[BOTH] * 6)
)


def test_every_combination_follows_the_table():
    assert len(CASES) == 11_520
    assert [case for case in CASES if evaluated(*case) != by_the_book(*case)] == []


@pytest.mark.parametrize(
    "needs_people", [{"key": KeyBinding(("me",))}, {"quorum": 2}, {"requested_by": "bob"}], ids=str
)
def test_no_rule_approves_what_needs_particular_people(needs_people):
    results = {evaluated(*case, **needs_people) for case in CASES}
    assert {r if r == "ask" else r[0] for r in results} == {"ask", "Denied", "Proposed"}


def test_an_ask_without_a_scope_is_neither_covered_nor_offered_a_grant():
    result = evaluate(RuleInput(Kind.APPROVAL, "git.push"), UNBOUND, None, (), [MY_GRANT])
    assert (result.decision, result.offer) == (None, None)


@pytest.mark.parametrize(
    ("key", "asked", "expected"),
    [
        (UNBOUND, {}, (["me"], 1)),
        (UNBOUND, {"to": ["bob", "cy", "bob"], "quorum": 2}, (["bob", "cy"], 2)),
        (BOUND, {}, (["ada", "bob", "cy"], 2)),
        (BOUND, {"to": ["cy", "ada"]}, (["cy", "ada"], 2)),
        (BOUND, {"quorum": 3}, (["ada", "bob", "cy"], 3)),
    ],
)
def test_who_is_asked_and_how_many_must_approve(key, asked, expected):
    result = evaluate(RuleInput(Kind.APPROVAL, **asked), key, None, ())
    assert (result.to, result.quorum) == expected


@pytest.mark.parametrize(
    ("escape", "message"),
    [
        (RuleInput(Kind.APPROVAL, to=["ada", "eve"]), "cannot address eve"),
        (RuleInput(Kind.APPROVAL, quorum=1), "cannot lower"),
        (RuleInput(Kind.FORM), "a form takes no quorum"),
    ],
)
def test_an_ask_cannot_escape_its_keys_binding(escape, message):
    with pytest.raises(RequestError, match=message):
        evaluate(escape, BOUND, None, ())


def test_neither_the_requester_nor_someone_outside_the_binding_is_asked():
    assert [name for name in ("ada", "bob", "eve") if may_be_asked(name, BOUND, {"bob"})] == ["ada"]
