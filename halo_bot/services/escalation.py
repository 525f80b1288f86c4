"""Escalates an ask that a person has not answered: first a reminder, then their backup."""

from collections.abc import Collection

from halo_bot.core import lifecycle, policy, quorum
from halo_bot.core.ids import INBOX, Person, QuestionId
from halo_bot.core.question import Outcome, Question, Resolution, State
from halo_bot.services.questions import add_recipient, advance_question
from halo_bot.services.reminders import send_reminder
from halo_bot.store import aliases, asks, escalation_timers, keys, people, questions, recipients
from halo_bot.store.database import Tx
from halo_bot.store.escalation_timers import Timer
from halo_bot.store.people import PersonRecord, Timers
from halo_bot.store.recipients import Recipient
from halo_bot.store.signals import TimerSet

_TOO_FEW = Resolution(
    Outcome.CANCELED, reason="A backup was dismissed, and too few people are left."
)


def start_timers(tx: Tx, person: PersonRecord) -> None:
    """Tells the deadline worker when a question that was just put to this person needs it."""
    if delays := [*filter(None, (person.timers.remind_after, person.timers.backup_after))]:
        tx.emit(TimerSet(tx.now + min(delays)))


def run_due_timers(tx: Tx, question_ids: Collection[QuestionId]) -> list[Timer]:
    """Sends the due reminders and calls the due backups of these open asks.

    Returns the timers that they have afterwards. One whose backup has no chat is still due.
    """
    timers = escalation_timers.running(tx, question_ids)
    due = [timer for timer in timers if timer.due <= tx.now]
    for timer in due:
        if timer.backup is None:
            escalation_timers.stop(tx, timer)
            _remind(tx, questions.get(tx, timer.question_id), timer.person)
        else:
            _run_backup_timer(tx, timer)
    return escalation_timers.running(tx, question_ids) if due else timers


def call_backups_of_absent(tx: Tx, question: Question) -> None:
    """Calls the backups of a new ask's approvers who are away."""
    for slot in question.progress.places:
        if (person := people.find(tx, slot.of)) and person.away_until:
            _run_backup_timer(tx, Timer(question.id, person.name, tx.now, person.timers.backup))


def set_away(tx: Tx, person: Person, until: float | None) -> None:
    """Starts an absence, and calls the backup on open asks. None ends it; a called backup stays."""
    people.set_away(tx, person, until)
    theirs = [each.id for each in questions.live_for(tx, person) if each.origin == INBOX]
    for timer in escalation_timers.running(tx, theirs):
        if timer.person == person and timer.due <= tx.now:
            _run_backup_timer(tx, timer)


def _run_backup_timer(tx: Tx, timer: Timer) -> None:
    """Calls the timer's backup. One who has no chat is called once they have one."""
    if timer.backup and (backup := people.find(tx, timer.backup)) and backup.chats:
        escalation_timers.stop(tx, timer)
        _call_backup(tx, questions.get(tx, timer.question_id), timer.person, backup)


def _remind(tx: Tx, question: Question, person: Person) -> None:
    if question.state is State.OPEN and quorum.awaits(question.progress, person):
        send_reminder(tx, question.id, person)


def _call_backup(tx: Tx, question: Question, person: Person, backup: PersonRecord) -> None:
    """Opens the person's slot to their backup, if that backup may answer this ask."""
    if not _may_stand_in(tx, question, backup.name):
        return
    if quorum.has_voted(question.progress, backup.name):
        return
    progress = lifecycle.set_backup(question.progress, person, backup.name)
    if progress == question.progress:
        return
    advance_question(tx, question, progress)
    if backup.name not in recipients.of(tx, question.id):
        add_recipient(tx, question, Recipient(backup.name), backup.chats)
        start_timers(tx, backup)
    elif not quorum.awaits(question.progress, backup.name):  # they could not approve, and now can
        send_reminder(tx, question.id, backup.name)


def _may_stand_in(tx: Tx, question: Question, backup: Person) -> bool:
    """Returns whether the backup is allowed both by the ask's own terms and by today's.

    Since it was opened, its key may have gained approvers, and the backup a requester's login.
    """
    ask, content = asks.find(tx, question.subject), question.content
    key = ask and keys.get(tx, ask.key_id)
    owners = filter(None, (aliases.owner(tx, name) for name in content.requester_names))
    requesters = {*content.requester_names, *owners}
    return bool(
        key
        and policy.may_be_asked(backup, key.binding, requesters, content.limited_to)
        and (content.bound_to is None or backup in content.bound_to)
    )


def set_timers(tx: Tx, person: PersonRecord, new: Timers) -> None:
    """Changes a person's reminder and backup.

    A backup who is replaced can no longer answer, but an approval that they have given stands.
    """
    people.set_timers(tx, person.name, new)
    if new.backup != person.timers.backup:
        escalation_timers.restart_backups(tx, person.name)
        for question in questions.live_for(tx, person.name):
            _dismiss_backup(tx, question, person.name, replaced=new.backup is not None)


def _dismiss_backup(tx: Tx, question: Question, person: Person, *, replaced: bool) -> None:
    progress = lifecycle.set_backup(question.progress, person, None)
    if progress == question.progress:
        return
    reachable = quorum.most_approvals(progress, recipients.of(tx, question.id))
    if reachable < question.quorum and not replaced:
        progress = lifecycle.close(progress, _TOO_FEW)
    advance_question(tx, question, progress)
