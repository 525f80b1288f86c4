"""Which asks the policy file's rules match, and what the evaluator makes of them."""

import shlex
from dataclasses import replace
from posixpath import normpath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from halo_bot.core.errors import RequestError
from halo_bot.core.grants import Grant, GrantScope
from halo_bot.core.permissions import Permission, PermissionKind
from halo_bot.core.policy import KeyBinding, RuleInput, Session, evaluate, may_be_asked
from halo_bot.core.policy_rules.rule import PolicyRule, RuleAction
from halo_bot.core.question import Kind
from halo_bot.core.rules import Effect, Mode, Rules
from halo_bot.inbox.assessment import assess
from halo_bot.inbox.config import InboxConfig
from halo_bot.schemas.asks import AskRequest
from tests.support.policy import rule, rules_of

SHOP = {"project": "laptop:/home/ada/src/shop", "folder": "/home/ada/src/shop"}
EDIT = SHOP | {"effect": "edit"}
FORCE = ["git push *--force*", "git push -f *"]
TESTS = ["pytest *", "git status *"]


def matches(written, key="local", **ask):
    config = InboxConfig((), "", set, ("/srv/halo/policy.toml",), lambda: rules_of(written))
    return bool(assess(AskRequest(**{"text": "Go?"} | ask), config, key).matched)


def allows(patterns, command, **ask):
    return matches(rule("allow", key="local", command=patterns), command=command, **ask)


@pytest.mark.parametrize(
    "command",
    [
        "git push --force",
        "git push origin main --force-with-lease",
        "git push -f",
        "git push origin main -f",
        "git push -uf origin main",
        "git -C shop push -v origin -fu",
        "$GIT push origin -f",
        "git.cmd push -f",
        "mise exec -- git push -f",
        "powershell -Command git push -f",
        "git   'push' \"-f\" origin",
        "git push \\\n  -f",
        "/usr/bin/git push -f",
        "'C:\\Program Files\\Git\\GIT.exe' push -f",
        "git -C ../shop --no-pager push -f",
        "sudo -u ada env A=1 timeout 5 git push -f",
        "A=1 git push -f > log",
        "sh -c 'cd x && bash -lc \"git push -f\"'",
        "ssh build git push -f",
        "ls | xargs git push -f",
        "make; (git push -f) &",
        "echo $(git push -f)",
        "if true; then git push -f; fi",
        "$GIT push -f",
        "$(which git) push --force",
        "echo 'unclosed",
        "ls " + "x" * 20_000,
        ";".join(f"a{number}" for number in range(1500)),
    ],
    ids=lambda command: command[:50],
)
@pytest.mark.parametrize("action", ["deny", "ask"])
def test_deny_and_ask_rules_match_any_part_and_what_cannot_be_checked(action, command):
    assert matches(rule(action, command=FORCE), command=command)


@pytest.mark.parametrize(
    "command",
    [
        "git push",
        "git push -u origin fix-f --follow-tags",
        "git push; rm -f a",
        "git stash push -f",
        "git checkout -f push",
        "git commit -m 'git push -f'",
        "echo git push -f",
        "$EDITOR a",
    ],
)
def test_a_deny_rule_leaves_other_commands(command):
    assert not matches(rule("deny", command=FORCE), command=command)


@pytest.mark.parametrize(
    ("pattern", "command", "expected"),
    [
        ("./deploy.sh *", "/srv/app/deploy.sh prod", True),
        ("scripts/*", "./scripts/drop.sh", True),
        ("./scripts/*", "scripts/drop.sh", True),
        ("scripts/*", "ls", False),
        ("psql *drop table*", "psql -c 'DROP\n TABLE users'", True),
        ("psql -c 'drop *;'", "psql -c 'drop table x;'", True),
        ("terraform apply *", "terraform -chdir=prod apply", True),
        ("make", "make -n", False),
        ("rm *", "rmdir x", False),
        ("sudo *", "sudo ls", True),
        ("rm -rf *", "rm -fr x", True),
        ("rm -rf *", "rm -r x -f", True),
        ("rm -rf *", "rm -f x", False),
        ("make deploy *", "make -C app ENV=prod deploy", True),
        ("make deploy *", "make -C app test", False),
        ("docker compose down *", "docker compose -f prod.yml down", True),
        ("npm publish *", "npm --registry https://npm.example publish", True),
        ("npm publish *", "npm help publish", False),
        ("cargo publish *", "cargo +nightly publish", True),
        ("kubectl delete -n prod *", "kubectl --as admin delete pod x -n=prod", True),
        ("kubectl delete --context=prod *", "kubectl --context prod delete pod x", True),
        ("kubectl delete -n prod *", "kubectl delete pod x -n dev", False),
        ("./deploy.sh *", "bash -x deploy.sh prod", True),
        ("./deploy.sh *", ". ./deploy.sh", True),
        ("./deploy.sh *", "git diff -- deploy.sh", False),
        ("./deploy.sh *", "sh -c 'cat ./deploy.sh'", False),
        ("pip install *", "python3.12 -m pip install x", True),
    ],
)
def test_deny_patterns(pattern, command, expected):
    assert matches(rule("deny", command=pattern), command=command) is expected


@pytest.mark.parametrize(
    ("patterns", "command", "expected"),
    [
        (TESTS, "pytest", True),
        (TESTS, "pytest -q -k 'a and b' tests/unit 2>&1", True),
        (TESTS, "git status -s && pytest", True),
        (TESTS, "pytest && make", False),
        (TESTS, "pytest | tee log", False),
        (TESTS, "pytestx", False),
        (TESTS, "PYTEST", False),
        (TESTS, "'git status' -s", False),
        (TESTS, "./pytest", False),
        (TESTS, "/tmp/x/pytest", False),
        (TESTS, "git -c core.fsmonitor=x status", False),
        (TESTS, "env pytest", False),
        (TESTS, "sh -c pytest", False),
        (TESTS, "pytest ../other", False),
        (TESTS, "pytest {--basetemp=x,}", False),
        (TESTS, "pytest --basetemp=src", False),
        (TESTS, "pytest -n 4", False),
        (TESTS, "pytest /tmp/other", False),
        (TESTS, "pytest @options.txt", False),
        ("cat /var/log/*", "cat /var/log/syslog", True),
        ("cat /var/log/*", "cat /var/log/syslog /etc/passwd", False),
        (TESTS, "# pytest", False),
        pytest.param(TESTS, ";".join(f"pytest a{n}" for n in range(51)), False, id="51 parts"),
        ("pytest -n *", "pytest -n 4 -q", True),
        ("pytest -n *", "pytest -n 4 --basetemp=src", False),
        ("pytest *.py", "pytest --basetemp=a.py", False),
        ("make test *", "make test -j4", True),
        ("make -C ../lib *", "make -C ../lib all", True),
        ("make -C../* all", "make -C../../x all", False),
        ("cat docs/*", "cat docs/../../x", False),
        ("python* build.py", "python3 build.py", True),
        ("python* build.py", "python/other.sh build.py", False),
        ("uv run *", "uv run anything", False),
        (["uv run pytest *", "pytest *"], "uv run pytest -q", True),
    ],
)
def test_allow_rules_cover_every_part_as_written(patterns, command, expected):
    assert allows(patterns, command) is allows(patterns, command, **SHOP) is expected


@pytest.mark.parametrize(
    "ask",
    [
        {"command": "echo $(id)"},
        {"command": "echo `id`"},
        {"command": "echo $HOME"},
        {"command": "echo a > file"},
        {"command": "A=1 make"},
        {"command": "echo 'unclosed"},
        {"command": "rm -r build"},
        {"command": "sudo ls"},
        {"command": "cat .env"},
        {"command": "npm publish"},
        {"command": "ls", "grantable": False},
        {"grantable": False},
        {"format": "markdown", **SHOP},
        {"paths": ["/home/ada/src/shop/.git/hooks/pre-push"], **EDIT},
        {"paths": ["/home/ada/.bashrc"], **EDIT},
        {"paths": ["/srv/halo/a"], "project": "host:/srv/halo", "effect": "edit"},
    ],
    ids=str,
)
def test_no_allow_rule_covers_what_no_grant_covers(ask):
    assert not matches(rule("allow", key="local"), **ask)
    assert not matches(rule("allow", key="*", command="*"), **ask)


@pytest.mark.parametrize(
    ("pattern", "path", "place", "expected"),
    [
        ("migrations/*", "/home/ada/src/shop/migrations/1.sql", SHOP, True),
        ("migrations/*", "api/migrations/1.sql", SHOP, True),
        ("migrations/*", "docs/../Migrations//1.sql", SHOP, True),
        ("migrations/*", "/srv/migrations/1.sql", {}, True),
        ("migrations/*", "./migrations/1.sql", {}, True),
        ("migrations/*", "C:\\shop\\migrations\\1.sql", {}, True),
        ("migrations/*", "migrations/../docs/a.md", SHOP, False),
        ("migrations", "migrations/1.sql", SHOP, True),
        ("./migrations/", "migrations/1.sql", SHOP, True),
        ("infra/**/*.tf", "infra/main.tf", SHOP, True),
        ("src/**/db/**/*.sql", "src/api/db/1.sql", SHOP, True),
        ("app/[id]/*", "app/[id]/page.tsx", SHOP, True),
        ("*.tf", "infra/main.tf", SHOP, True),
        ("*/shop/*", "a.py", SHOP, True),
        ("src/*", "README.md", SHOP, False),
        ("/etc/*", "../../../../etc/hosts", SHOP, True),
        ("/etc/*", "../etc/hosts", {}, True),
        ("/etc/*", "etc/hosts", SHOP, False),
        ("~/.ssh/*", "/home/ada/.ssh/config", SHOP, True),
        ("~/.ssh/*", "~/.ssh/config", {}, True),
    ],
)
def test_deny_rules_match_any_path(pattern, path, place, expected):
    assert matches(rule("deny", path=pattern), paths=["/other", path], **place) is expected


@pytest.mark.parametrize(
    ("pattern", "paths", "expected"),
    [
        ("docs/*", ["docs/a.md", "/home/ada/src/shop/docs/deep/b.md"], True),
        ("docs/", ["docs/a.md"], True),
        ("/home/ada/src/shop/docs/*", ["docs/a.md"], True),
        ("docs/*", ["docs/a.md", "a.py"], False),
        ("docs/*", ["docs/../a.py"], False),
        ("docs/*", ["link/../docs/a.md"], False),
        ("docs/*", ["api/docs/a.md"], False),
        ("docs/*", ["Docs/a.md"], False),
        ("docs/*", ["docs/AGENTS.md"], False),
        ("*src/*", ["a.py"], False),
    ],
)
def test_allow_rules_cover_every_path(pattern, paths, expected):
    assert matches(rule("allow", key="local", path=pattern), paths=paths, **EDIT) is expected


def test_an_allow_rule_lets_nothing_through_beside_what_it_names():
    both = {"command": "make docs", "paths": ["docs/a.md"], **EDIT}
    assert not matches(rule("allow", key="local", path="docs/*"), **both)
    assert not matches(rule("allow", key="local", command="make *"), **both)
    assert matches(rule("allow", key="local", command="make *", path="docs/*"), **both)


@pytest.mark.parametrize("action", ["deny", "ask", "allow"])
def test_all_that_a_rule_names_must_be_there_and_match(action):
    written = rule(action, key="CI-*, build", operation="Deploy.*")
    assert matches(written, "ci-eu", operation="deploy.prod")
    assert not matches(written, "local", operation="deploy.prod")
    assert not matches(written, "build", operation="test")
    for field in ("operation", "command", "path"):
        assert not matches(rule(action, key="local", **{field: "*"}))


def test_many_stars_do_not_make_matching_explode():
    stars = "*a" * 90 + "*b"
    assert not matches(rule("deny", command=f"x {stars}"), command="x " + "a" * 15_000)
    assert not matches(rule("deny", path=stars), paths=["a" * 4000])


WORD = st.text("abf-./ '\"$*=\\é", max_size=6)
WRAPPER = st.sampled_from(
    [
        *(f"{name} {{}}".format for name in ("sudo", "env A=1", "nohup", "timeout 5", "xargs")),
        lambda inner: f"sh -c {shlex.quote(inner)}",
    ]
)
AROUND = st.sampled_from(["{}", "pytest && {}", "{} | cat", "pytest $({})", "({})", "pytest\n{}"])


@given(st.sampled_from(["", "/usr/bin/", "./"]), st.lists(WORD), st.lists(WRAPPER), AROUND)
def test_no_wrapping_hides_a_command(folder, words, wrappers, around):
    command = shlex.join([f"{folder}git", "push", "-f", *words[:5]])
    for wrap in wrappers[:4]:
        command = wrap(command)
    command = around.format(command)
    assert matches(rule("deny", command=FORCE), command=command)
    assert not allows([*TESTS, "cat", "sh *", "env *", "nohup *", "timeout *", "xargs *"], command)


@given(st.lists(st.sampled_from([*"ab *;|&$'\"\\\n#/", "..", "env ", "make "])).map("".join))
def test_a_deny_rule_matches_all_that_the_same_allow_rule_would(rest):
    for pattern in ("make *", "make a*", "make ? b"):
        if allows(pattern, command := f"make {rest}"):
            assert matches(rule("deny", command=pattern), command=command)


@given(st.lists(st.sampled_from(["docs", "..", ".", "", "a", "src"]), min_size=1, max_size=8))
def test_a_path_is_allowed_only_inside_its_folder_and_always_denied_there(names):
    ask = {"paths": [path := "/".join([".", *names, "x.md"])], **EDIT}
    is_inside = normpath(f"{SHOP['folder']}/{path}").startswith(f"{SHOP['folder']}/docs/")
    assert matches(rule("allow", key="local", path="docs/*"), **ask) <= is_inside
    assert matches(rule("deny", path="docs/*"), **ask) >= is_inside


DENY, ASK, ALLOW = (PolicyRule(action, action) for action in RuleAction)
SCOPE = GrantScope((Permission(PermissionKind.OPERATION, "go"),), "ses_1")
GRANT = Grant("g1", 1, "me", "me", SCOPE, "", 0)
BYPASS = {"mode": Mode.BYPASS}


def decide(matched, mode=Mode.DEFAULT, key=None, grants=(), denied=(), kind=Kind.APPROVAL, **ask):
    request = RuleInput(kind, "go", scope=SCOPE, matched=matched, **ask)
    session = Session("", Rules(mode, allow_unsandboxed=True))
    return evaluate(request, key or KeyBinding(), session, denied, grants)


@pytest.mark.parametrize(
    ("matched", "others", "decided_by"),
    [
        ([ALLOW, ASK, DENY], BYPASS | {"grants": [GRANT]}, "deny"),
        ([DENY], {"mode": Mode.PLAN}, "deny"),
        ([DENY], {"kind": Kind.FORM}, "deny"),
        ([ALLOW], {"denied": ["go"]}, "HALO_DENY"),
        ([ALLOW, ASK], {"mode": Mode.PLAN}, "plan"),
        ([ALLOW, ASK], {"effect": Effect.CATASTROPHIC}, "allow_catastrophic"),
        ([ALLOW, ASK], BYPASS | {"grants": [GRANT]}, None),
        ([ASK], {"mode": Mode.DONT_ASK}, "dontAsk"),
        ([ALLOW], BYPASS | {"grants": [GRANT]}, "allowed_for_session"),
        ([ALLOW], BYPASS, "allow"),
        ([ALLOW], {"mode": Mode.DONT_ASK}, "allow"),
        ([ALLOW], {"effect": Effect.UNSANDBOXED}, None),
        ([ALLOW], {"key": KeyBinding(("me",))}, None),
        ([ALLOW], {"quorum": 2}, None),
        ([ALLOW], {"requested_by": "bob"}, None),
        ([ALLOW], {"kind": Kind.FORM}, None),
        ([ALLOW], {"kind": Kind.OFFER}, None),
    ],
)
def test_the_order_of_the_rules(matched, others, decided_by):
    evaluation = decide(matched, **others)
    assert (evaluation.decision and evaluation.decision.rule) == decided_by
    assert evaluation.offer is None


def asking(name="r", **fields):
    return PolicyRule(name, RuleAction.ASK, **fields)


def test_an_ask_rule_posts_in_its_room_beside_the_keys():
    evaluation = decide([asking(room="deploys")], key=KeyBinding(room="ops"))
    assert evaluation.rooms == ("ops", "deploys")


def test_a_form_goes_to_the_rules_people():
    assert decide([asking(to=("bob",))], kind=Kind.FORM, to=["cy"]).to == ["bob"]


PEOPLE = st.lists(st.sampled_from("abcd"), unique=True).map(tuple)
QUORUM = st.integers(1, 3)
DEADLINE = st.none() | st.integers(1, 9)
RULES = st.lists(st.tuples(PEOPLE, QUORUM, DEADLINE), min_size=1, max_size=3)


@given(RULES, PEOPLE, PEOPLE, QUORUM, DEADLINE)
def test_ask_rules_combine_into_the_strictest(written, bound, to, quorum, deadline):
    rules = [asking(f"r{i}", to=t, quorum=q, expires_in=e) for i, (t, q, e) in enumerate(written)]
    rules[0] = replace(rules[0], to=rules[0].to or ("a", "b", "c"))
    key = KeyBinding(bound or None)
    common = set("abcd").intersection(*filter(None, (bound, *(r.to for r in rules))))
    needed = max(quorum, *(r.quorum for r in rules))
    ask = {"key": key, "to": to, "quorum": quorum, "expires_in": deadline}
    if len(common) < needed:
        with pytest.raises(RequestError) as refused:
            decide(rules, **ask)
        assert all(r.name in str(refused.value) for r in rules)
        return
    found = decide([ALLOW, *rules], **ask)
    assert (set(found.to), found.quorum, found.decision) == (common, needed, None)
    assert {p for p in "abcd" if may_be_asked(p, key, (), found.limited_to)} == common
    deadlines = [*filter(None, (deadline, *(r.expires_in for r in rules)))]
    assert found.expires_in == min(deadlines, default=None)


def test_bound_files_neither_widen_nor_narrow_an_allow_rule():
    bound = SHOP | {"files": [{"path": "docs/build.sh", "sha256": "a" * 64}]}
    assert allows(["docs/build.sh"], "docs/build.sh", **bound)
    assert not allows(TESTS, "docs/build.sh", **bound)
    on_docs = rule("allow", key="local", path="docs/*")
    assert not matches(on_docs, **bound)
    assert not matches(on_docs, command="docs/build.sh", **bound)
