"""The transactions of an ask: opening, reading and withdrawing it. None of them can answer it."""

import re
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import replace

from halo_bot.core import policy
from halo_bot.core.chat import display_name
from halo_bot.core.command_result import CommandResult
from halo_bot.core.digest import hash_of
from halo_bot.core.errors import RequestError, unauthorized
from halo_bot.core.ids import INBOX, ChatId, TaskId
from halo_bot.core.policy import Evaluation, RuleInput
from halo_bot.core.policy_rules.rule import rule_names
from halo_bot.core.question import ApprovalSlot, Kind, Outcome, Question, Resolution
from halo_bot.core.withdrawal import SENTENCES, Cause
from halo_bot.inbox.addressing import Approvers, check_connected, find_approvers, find_person
from halo_bot.inbox.assessment import Assessment, assess
from halo_bot.inbox.callbacks import add_callback, callback_status, checked_callback_url
from halo_bot.inbox.config import InboxConfig
from halo_bot.inbox.convert import ask_of, content_of
from halo_bot.inbox.policy_checks import check_named, naming_rules
from halo_bot.inbox.rooms import post_in_rooms
from halo_bot.inbox.waiting import current_ask, waiting_ask
from halo_bot.ledger.record import check_act
from halo_bot.schemas.asks import Ask, AskRequest, Rehearsal, ResultRequest
from halo_bot.services import escalation
from halo_bot.services.command_results import report_result
from halo_bot.services.questions import add_recipient, close_question, expire_if_due, open_question
from halo_bot.store import asks, grants, health, keys, questions, sessions
from halo_bot.store.asks import AskRow
from halo_bot.store.database import Tx
from halo_bot.store.keys import Key
from halo_bot.store.outbox import Priority
from halo_bot.store.people import PersonRecord
from halo_bot.store.recipients import Recipient

MAX_OPEN_ASKS = 500
# Once a key has this many open asks, its further cards queue behind those of other agents.
BACKLOG_AFTER = 5
# A read within this many seconds of the last, or of the ask itself, need not renew the lease.
LEASE_PRECISION = 0.05


def open_ask(
    tx: Tx,
    config: InboxConfig,
    key: Key,
    request: AskRequest,
    idempotency_key: str | None = None,
    assessment: Assessment | None = None,
) -> Ask:
    """Opens an ask, which a rule may close at once. A repeat returns the earlier ask."""
    key = reload_key(tx, key)
    idempotency = hash_of(idempotency_key) if idempotency_key else None
    digest = request.digest() if idempotency else ""
    if idempotency and (earlier := asks.find_repeat(tx, key.id, idempotency)):
        if earlier.digest != digest and not _repeats_across_sessions(tx, request, earlier):
            message = "This Idempotency-Key was used for other content. Use a new one."
            raise RequestError("conflict", message)
        return read(tx, key, earlier.id)[0]

    callback_url = checked_callback_url(key, request)
    blocked_chats = health.blocked_chats(tx)
    assessment = assessment or assess(request, config, key.name)
    question, asked = _open_question(tx, config, key, request, assessment, blocked_chats)
    row = AskRow(
        id=question.subject,
        question_id=question.id,
        key_id=key.id,
        idempotency=idempotency,
        digest=digest,
        session_id=request.session,
        expires_at=question.content.expires_at,
        lease=request.lease,
        read_at=tx.now,
        scope=asks.dump_scope(assessment.scope if question.content.offered_grant else None),
    )
    asks.add(tx, row)
    if callback_url:
        add_callback(tx, question, key, callback_url)
    if any(person.away_until for person in asked):
        escalation.call_backups_of_absent(tx, question)
        return current_ask(tx, questions.get(tx, question.id))
    if question.progress.ending or blocked_chats:
        return current_ask(tx, question)
    return waiting_ask(question, undelivered=(), away={})


def rehearse(
    tx: Tx, config: InboxConfig, key: Key, request: AskRequest, assessment: Assessment
) -> Rehearsal:
    """Returns how the ask would start, or raises as `open_ask` would. It asks nobody."""
    checked_callback_url(key, request)
    _, evaluation = _evaluate(tx, config, key, request, assessment)
    if decision := evaluation.decision:
        return Rehearsal(state=decision.outcome.lower(), rule=decision.rule)
    with naming_rules(evaluation):
        approvers = find_approvers(tx, key, evaluation, request.requesters, config.pair_command)
    check_connected(tx, config, approvers.people, health.blocked_chats(tx))
    return Rehearsal(state="waiting", rule=rule_names(evaluation.ask_rules) or None)


def read(tx: Tx, key: Key, ask_id: str) -> tuple[Ask, AskRow]:
    """Returns the ask, and renews its lease."""
    question, row = _find(tx, key, ask_id)
    if question.progress.ending:
        ask = ask_of(question)
        ask.callback = callback_status(tx, question)
        return ask, row
    if row.lease and abs(tx.now - row.read_at) > LEASE_PRECISION:
        asks.mark_read(tx, [row.id])
    return current_ask(tx, question), row


def find_approved(tx: Tx, key: Key, ask_id: str) -> Question:
    """Returns the question of an approved ask, for its receipt. Raises for any other ask."""
    question, _ = _find(tx, key, ask_id)
    if (state := ask_of(question).state) != "approved":
        message = f"Only an approved ask has a receipt, and this one is {state}."
        raise RequestError("conflict", message)
    return question


def withdraw(
    tx: Tx, key: Key, ask_id: str, outcome: Outcome = Outcome.CANCELED, cause: Cause | None = None
) -> Ask:
    """Closes the ask for its agent. One that has ended stays as it ended."""
    question, _ = _find(tx, key, ask_id)
    reason = SENTENCES[cause] if cause else "The agent withdrew it."
    resolution = Resolution(outcome, key.name, reason=reason, cause=cause or "")
    return ask_of(close_question(tx, question, resolution))


def add_result(tx: Tx, key: Key, ask_id: str, result: ResultRequest) -> Ask:
    """Takes the asker's report of what came of its approval."""
    question, _ = _find(tx, reload_key(tx, key), ask_id)
    if result.about:
        check_act(tx, key, result.about)
    ended = CommandResult(result.status, result.code)
    return ask_of(report_result(tx, question, ended, result.about))


def _open_question(
    tx: Tx,
    config: InboxConfig,
    key: Key,
    request: AskRequest,
    assessment: Assessment,
    blocked_chats: Mapping[ChatId, str],
) -> tuple[Question, Sequence[PersonRecord]]:
    """Returns the ask's new question, and the people to whom it was put."""
    label, evaluation = _evaluate(tx, config, key, request, assessment)
    approvers, priority = Approvers(), Priority.QUESTION
    if not evaluation.decision:
        with naming_rules(evaluation):
            approvers = find_approvers(tx, key, evaluation, request.requesters, config.pair_command)
        check_connected(tx, config, approvers.people, blocked_chats)
        priority = _priority(tx, key)
    content = content_of(key, request, assessment, label, approvers.requesters, evaluation.offer)
    question = open_question(
        tx,
        INBOX,
        TaskId(f"ask_{secrets.token_hex(12)}"),
        replace(
            content,
            expires_at=evaluation.expires_in and tx.now + evaluation.expires_in,
            ask_rules=rule_names(evaluation.ask_rules),
            limited_to=evaluation.limited_to,
            rooms=evaluation.rooms,
        ),
        agent=key.name,
        session=label or request.label or request.session or "",
        quorum=evaluation.quorum,
        slots=tuple(
            ApprovalSlot(person.name, display_name(person.name, person.chats), (person.name,))
            for person in approvers.people
        ),
    )
    if question.content.kind is Kind.NOTICE:
        raise RequestError("too_large", "The question is over 1 MB, so nobody could check it.")
    if decision := evaluation.decision:
        return close_question(tx, question, decision.resolution), ()
    for person in approvers.people:
        add_recipient(tx, question, Recipient(person.name), person.chats, priority)
        escalation.start_timers(tx, person)
    post_in_rooms(tx, question, priority)
    return question, approvers.people


def _repeats_across_sessions(tx: Tx, request: AskRequest, earlier: AskRow) -> bool:
    """Returns whether the request may and does differ only in a session with the same rules.

    An agent that restarts opens a new session, and must still find the ask that it made.
    """
    if not (request.across_sessions and request.session and earlier.session_id):
        return False
    new = sessions.find(tx, earlier.key_id, request.session)
    old = sessions.find(tx, earlier.key_id, earlier.session_id)
    as_before = request.model_copy(update={"session": earlier.session_id})
    return bool(new and old and new.rules == old.rules and as_before.digest() == earlier.digest)


def reload_key(tx: Tx, key: Key) -> Key:
    """Reads the key again, since the server's cached one may be revoked, rotated or changed."""
    if current := keys.find_by_hash(tx, key.secret_hash):
        return current
    raise unauthorized()


def _evaluate(
    tx: Tx, config: InboxConfig, key: Key, request: AskRequest, assessment: Assessment
) -> tuple[str, Evaluation]:
    """Returns the label of the ask's session, and what the rules make of the ask."""
    session = sessions.find(tx, key.id, request.session) if request.session else None
    scope = assessment.scope
    rule_input = RuleInput(
        Kind(str(request.kind)),
        request.operation,
        request.effect,
        request.to or (),
        request.quorum,
        request.requested_by,
        scope,
        room=request.room,
        may_choose_room=key.name == keys.LOCAL,
        expires_in=request.expires_in,
        matched=assessment.matched,
    )
    given = grants.for_session(tx, key.id, scope.session) if scope else ()
    evaluation = policy.evaluate(rule_input, key.binding, session, config.always_denied, given)
    if request.session and session is None:
        message = "This key has no such session. Make one with POST /v1/sessions."
        raise RequestError("invalid", message)
    if evaluation.decision and evaluation.decision.outcome is Outcome.APPROVED:
        for name in evaluation.to:
            find_person(tx, name)  # a rule answers for the people addressed, so they must exist
    check_named(tx, evaluation)
    return session.label if session else "", evaluation


def _priority(tx: Tx, key: Key) -> Priority:
    """Returns the priority of the key's next card. Raises if the key has too many open asks."""
    waiting = asks.count_waiting(tx, key.id)
    if waiting >= MAX_OPEN_ASKS:
        message = f"This key has {MAX_OPEN_ASKS} open asks. Wait, or withdraw some."
        raise RequestError("limit", message)
    return Priority.QUESTION if waiting < BACKLOG_AFTER else Priority.BACKLOG


def _find(tx: Tx, key: Key, ask_id: str) -> tuple[Question, AskRow]:
    row = asks.find(tx, ask_id) if re.fullmatch(r"\w{1,40}", ask_id, re.ASCII) else None
    if row is None or row.key_id != key.id:
        raise RequestError("not_found", "This key has no such ask.")
    return expire_if_due(tx, questions.get(tx, row.question_id), row), row
