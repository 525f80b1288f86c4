"""Decides what happens to an ask: a rule settles it, or certain people must approve it.

`evaluate` is the only place where that is decided. An operation and its effect are the agent's own
claims, so rules guard against mistakes and not against lies.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from halo_bot.core.agent_globs import matches_glob
from halo_bot.core.errors import RequestError
from halo_bot.core.grants import Grant, GrantScope, covering_grants
from halo_bot.core.ids import ME, Person
from halo_bot.core.policy_rules.rule import PolicyRule, RuleAction, with_action
from halo_bot.core.question import Kind, Outcome, Resolution
from halo_bot.core.rooms import rooms_for
from halo_bot.core.rules import Effect, Mode, Rules

# What an Ask's `rule` holds when no rule of the policy file decided. Those may not use these names.
BUILT_IN_RULES = frozenset(
    {"HALO_DENY", "allowed_for_session", "allowed_for_hour"}
    | {"allowed_operations", "disallowed_operations", "allow_catastrophic", "allow_unsandboxed"}
    | (set(Mode) - {Mode.DEFAULT})
)


@dataclass(frozen=True)
class RuleInput:
    """The parts of an ask that rules look at."""

    kind: Kind
    operation: str | None = None
    effect: Effect | None = None
    to: Sequence[str] = ()
    quorum: int | None = None
    requested_by: str | None = None
    scope: GrantScope | None = None  # None if no grant can cover it
    room: str | None = None
    may_choose_room: bool = False  # only the local key may
    expires_in: float | None = None
    matched: Sequence[PolicyRule] = ()  # the policy file's, from `matching_rules`


@dataclass(frozen=True)
class KeyBinding:
    """What the maker of a key has fixed for all of its asks."""

    approvers: tuple[Person, ...] | None = None  # None unless the key is bound
    quorum: int = 1
    room: str | None = None  # the name of the room that gets its approvals
    link_prefix: str | None = None  # an ask's link must lie under it


@dataclass(frozen=True)
class Session:
    label: str
    rules: Rules


@dataclass(frozen=True)
class RuleDecision:
    outcome: Outcome
    rule: str
    grants: tuple[Grant, ...] = ()  # those that approved it

    @classmethod
    def by_grants(cls, grants: Sequence[Grant]) -> "RuleDecision":
        return cls(Outcome.APPROVED, grants[0].scope.rule, tuple(grants))

    @property
    def resolution(self) -> Resolution:
        givers = ", ".join(dict.fromkeys(grant.name for grant in self.grants))
        ids = tuple(grant.id for grant in self.grants)
        people = tuple(dict.fromkeys(grant.person for grant in self.grants if grant.person))
        return Resolution(self.outcome, by=givers, rule=self.rule, grants=ids, granted_by=people)


@dataclass(frozen=True)
class Evaluation:
    to: list[Person]
    quorum: int
    decision: RuleDecision | None = None  # None if people must answer
    offer: GrantScope | None = None  # what they may also allow beyond this ask
    rooms: tuple[str, ...] = ()  # where it is posted, besides their private chats
    expires_in: float | None = None
    ask_rules: tuple[PolicyRule, ...] = ()  # those of the policy file that it is asked under

    @property
    def limited_to(self) -> tuple[Person, ...] | None:
        """The only people who may answer, backups included, if an ask rule names any."""
        return tuple(self.to) if any(rule.to for rule in self.ask_rules) else None

    def settled(self, decision: RuleDecision) -> "Evaluation":
        """Returns the evaluation of the same ask when a rule decides it, so nobody is asked."""
        return Evaluation(self.to, self.quorum, decision, expires_in=self.expires_in)


def evaluate(
    request: RuleInput,
    key: KeyBinding,
    session: Session | None,
    always_denied: Iterable[str],
    grants: Sequence[Grant] = (),
) -> Evaluation:
    """Returns whom an ask goes to, and the decision of the first rule that matches it.

    `grants` are the key's. Raises RequestError if the ask tries to escape its key's binding, or
    if the ask rules that match it leave too few people.
    """
    ask_rules = with_action(request.matched, RuleAction.ASK)
    chosen = () if any(rule.to for rule in ask_rules) else request.to
    to, quorum = addressees(key, chosen), _quorum(key, request)
    rooms = rooms_for(
        request.kind,
        request.room,
        of_key=key.room,
        may_choose=request.may_choose_room,
        of_rules=[rule.room for rule in ask_rules if rule.room],
    )
    asked = Evaluation(to, quorum, rooms=rooms, expires_in=request.expires_in)
    rules = session.rules if session else Rules()
    if blocked := _blocking_rule(request, rules, always_denied):
        return asked.settled(blocked)
    if ask_rules:
        asked = _under_ask_rules(asked, ask_rules, request.kind, key)
    if request.kind is not Kind.APPROVAL:
        return asked

    needs_people = key.approvers is not None or quorum > 1 or request.requested_by is not None
    dangerous = request.effect in (Effect.CATASTROPHIC, Effect.UNSANDBOXED)
    offer = None
    if not (needs_people or dangerous or ask_rules):
        if request.scope and (used := covering_grants(request.scope, grants, to)):
            return asked.settled(RuleDecision.by_grants(used))
        if allowing := with_action(request.matched, RuleAction.ALLOW):
            return asked.settled(RuleDecision(Outcome.APPROVED, allowing[0].name))
        if request.operation and (rule := _approving_rule(request, rules)):
            return asked.settled(RuleDecision(Outcome.APPROVED, rule))
        offer = request.scope
    if rules.permission_mode is Mode.DONT_ASK:
        return asked.settled(RuleDecision(Outcome.DENIED, Mode.DONT_ASK))
    return replace(asked, offer=offer)


def addressees(key: KeyBinding, to: Sequence[str] | None) -> list[Person]:
    """Returns the people whom a request addresses. A bound key may name only its approvers."""
    names = [Person(name) for name in dict.fromkeys(to or ())]
    if key.approvers is None:
        return names or [ME]
    if other := next((name for name in names if name not in key.approvers), None):
        bound = ", ".join(key.approvers) or "people who were removed"
        message = f"This key is bound to {bound}, so it cannot address {other}."
        raise RequestError("forbidden", message)
    return names or list(key.approvers)


def may_be_asked(
    person: Person,
    key: KeyBinding,
    requesters: Collection[str],
    limited_to: Sequence[Person] | None = None,
) -> bool:
    """Returns whether an ask may be put to this person, whether addressed or as a backup."""
    limits = (key.approvers, limited_to)
    return person not in requesters and all(named is None or person in named for named in limits)


def refusal(rules: Sequence[PolicyRule], cause: str, code: str = "forbidden") -> RequestError:
    """Returns the error for an ask that cannot be put to people as these ask rules demand."""
    names = " and ".join(f'"{rule.name}"' for rule in rules)
    which = f"rules {names} apply" if rules[1:] else f"rule {names} applies"
    return RequestError(code, f"The policy's {which} to this ask. {cause}")


def _under_ask_rules(
    asked: Evaluation, rules: tuple[PolicyRule, ...], kind: Kind, key: KeyBinding
) -> Evaluation:
    """Returns the strictest of all: the people whom all name, top quorum and earliest deadline."""
    to = asked.to
    if named := [rule.to for rule in rules if rule.to]:
        named += [] if key.approvers is None else [key.approvers]
        to = [person for person in named[0] if all(person in others for others in named)]
    quorum = max(asked.quorum, *(rule.quorum for rule in rules))
    if kind is Kind.FORM and quorum > 1:
        raise refusal(rules, f"It needs {quorum} approvals, and a form takes no quorum.")
    if len(to) < quorum:
        who = f"only {', '.join(to)}" if to else "nobody"
        bound = "" if key.approvers is None else " with this bound key"
        raise refusal(rules, f"It needs {quorum} to answer, but {who} may be asked{bound}.")
    deadlines = filter(None, (asked.expires_in, *(rule.expires_in for rule in rules)))
    expires_in = min(deadlines, default=None)
    return replace(asked, to=to, quorum=quorum, expires_in=expires_in, ask_rules=rules)


def _quorum(key: KeyBinding, request: RuleInput) -> int:
    if request.kind is Kind.FORM and key.quorum > 1:
        message = f"This key needs {key.quorum} approvals for each ask, and a form takes no quorum."
        raise RequestError("forbidden", message)
    if request.quorum and request.quorum < key.quorum:
        message = f"This key's quorum is {key.quorum}, and it cannot lower that."
        raise RequestError("forbidden", message)
    return request.quorum or key.quorum


def _blocking_rule(
    request: RuleInput, rules: Rules, always_denied: Iterable[str]
) -> RuleDecision | None:
    """Returns the first rule that ends the ask without approving it."""
    if _matches(request.operation, always_denied):
        return RuleDecision(Outcome.DENIED, "HALO_DENY")
    if denying := with_action(request.matched, RuleAction.DENY):
        return RuleDecision(Outcome.DENIED, denying[0].name)
    if _matches(request.operation, rules.disallowed_operations):
        return RuleDecision(Outcome.DENIED, "disallowed_operations")
    if request.kind is not Kind.APPROVAL:
        return None
    if rules.permission_mode is Mode.PLAN and request.effect is not Effect.READ:
        return RuleDecision(Outcome.PROPOSED, Mode.PLAN)
    if request.effect is Effect.CATASTROPHIC and not rules.allow_catastrophic:
        return RuleDecision(Outcome.DENIED, "allow_catastrophic")
    if request.effect is Effect.UNSANDBOXED and not rules.allow_unsandboxed:
        return RuleDecision(Outcome.DENIED, "allow_unsandboxed")
    return None


def _approving_rule(request: RuleInput, rules: Rules) -> str | None:
    """Returns the name of the first rule that approves."""
    mode = rules.permission_mode
    if _matches(request.operation, rules.allowed_operations):
        return "allowed_operations"
    if mode is Mode.BYPASS or (mode is Mode.ACCEPT_EDITS and request.effect is Effect.EDIT):
        return mode
    return None


def _matches(operation: str | None, patterns: Iterable[str]) -> bool:
    return operation is not None and any(matches_glob(operation, pattern) for pattern in patterns)
