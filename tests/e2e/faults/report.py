"""A finished run, in words."""

from bisect import bisect
from collections import Counter

from tests.e2e.faults.injector import CALL_FAULTS
from tests.e2e.faults.record import YES
from tests.e2e.faults.team import ROOMS, STRANGER

MAX_HISTORIES = 3
MAX_LINES = 80


def summary(run):
    records = [question.record for question in run.everything.questions if question.record.task]
    answers = [answer for record in records for answer in record.answers]
    tasks = {record.task for record in records}
    kinds = Counter(question.kind for question in run.everything.questions if question.record.task)
    lines = [
        f"Lagrange's questions: {len(records)} in {len(tasks)} tasks ({_listed(kinds)})",
        f"Endings: {_listed(Counter(record.ending or 'none' for record in records))}",
        f"Answers: {sum(not answer.by for answer in answers)} from the bot, "
        f"{sum(bool(answer.by) for answer in answers)} from elsewhere",
        f"Asks: {sum(bool(ask.record.replies) for ask in run.everything.asks)}",
        *(f"  {count:6} {name}" for name, count in sorted(team_cases(run).items())),
        f"Events in the ledger's chain: {run.judge.events}",
        f"Copies: {sum(len(question.record.copies) for question in run.everything)}",
        f"Unconfirmed copies left stale: {run.judge.unconfirmed}, "
        f"of which a tap fixed {run.judge.fixed}",
        "Faults and events:",
        *(f"  {count:6} {name}" for name, count in sorted(run.injector.counts.items())),
        "Resident memory since the last kill:",
        *(f"  {megabytes:6.1f} MB at question {asked}" for asked, megabytes in run.memory),
        _costs(run),
    ]
    return "\n".join(lines)


def result(run):
    """The summary in a few lines."""
    counts = run.injector.counts
    crashes = Counter({n: c for n, c in counts.items() if n.startswith(("kill", "database"))})
    outages = sum(count for name, count in counts.items() if name.startswith("outage"))
    lines = [
        f"{run.asked} questions, {counts['tap']} taps, {run.judge.events} events in the ledger.",
        f"Crashes: {_listed(crashes) or 'none'}. Outages: {outages}. "
        f"Faults of single calls: {sum(counts[title] for title in CALL_FAULTS)}.",
        f"Unconfirmed copies left stale: {run.judge.unconfirmed}, "
        f"of which a tap fixed {run.judge.fixed}.",
        _costs(run),
    ]
    if run.memory:
        samples = ", ".join(f"{megabytes:.1f} at {asked}" for asked, megabytes in run.memory)
        lines.append(f"Resident MB by question, since the last kill: {samples}.")
    return "\n  ".join(lines)


def _costs(run):
    bot, own = (1000 * seconds / max(1, run.asked) for seconds in (run.bot_cpu, run.own_cpu))
    return (
        f"Time: {run.seconds:.0f} s. CPU per question: {bot:.0f} ms in the bot, with its starts, "
        f"and {own:.0f} ms in the harness and the fakes."
    )


def save(run, folder):
    """Writes every breach, every question's whole story, and the faults that befell them all."""
    breaches = [f"{b.question or 'The run'}: {b.promise}: {b.message}" for b in run.breaches]
    stories = (
        line
        for question in run.everything
        if question.record.history
        for line in (
            f"{question}, {question.plan}",
            *(f"{question.name} {line}" for line in question.record.history),
        )
    )
    files = {
        "report.txt": [str(run.options), summary(run), verdict(run), "", *breaches],
        "stories.log": stories,
        "faults.log": run.injector.history,
    }
    for name, lines in files.items():
        with (folder / name).open("w", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in lines)


def team_cases(run):
    """How many asks had each case, by what was seen and not by what was planned."""
    return Counter(case for ask in run.everything.asks if ask.record.ending for case in _cases(ask))


def _cases(ask):
    plan, record = ask.plan, ask.record
    yeses = {
        (copy.person, copy.network)
        for copy in record.copies
        if any(press.label == YES and press.tap.acknowledged for press in copy.presses)
    }
    willing = {person for person, _ in yeses}
    called = {c.person for c in record.copies if any("As a backup" in f for _, f in c.feet)}
    by_rule = record.latest.get("decided_by") == "rule"
    cases = {
        f"{record.ending}, with a quorum of {plan.quorum}": not by_rule,
        "a requester": plan.requested_by,
        "a reminder": any(copy.reminder for copy in record.copies),
        "one person's Yes on both networks": len(yeses) > len(willing),
        "a backup's vote": any("on_behalf_of" in made for made in record.latest["decisions"]),
        "a Yes from a backup and from their person": any(
            {person, backup} <= willing and backup not in plan.asked
            for person, backup in plan.backups.items()
        ),
        "a Yes from an approver who is also a backup": called & willing & set(plan.asked),
        f"a card in the {plan.room} room": plan.room and record.copies_of(ROOMS[plan.room]),
        "a paired onlooker's press": record.onlookers - {STRANGER},
        "a lower quorum, refused": record.lower_quorum_refused,
        f"{record.ending} by the rule {record.latest.get('rule')}": by_rule,
        "a removal": record.removed_by_then,
        "a card after a mute": record.unmuted_from and record.copies_of(plan.muted),
        "a Yes on an ask that expired": record.ending == "expired" and yeses,
        "a callback": ask.has_callback,
    }
    return [case for case, occurred in cases.items() if occurred]


def verdict(run):
    if not run.breaches:
        return f"PASSED with seed {run.options.seed}: every promise held."
    lines = [
        f"FAILED with seed {run.options.seed}: {_listed(Counter(b.promise for b in run.breaches))}"
    ]
    firsts = {breach.question: breach for breach in reversed(run.breaches)}
    for breach in [b for b in run.breaches if firsts[b.question] is b][:MAX_HISTORIES]:
        lines += ["", f"{breach.promise}: {breach.message}"]
        if question := breach.question:
            lines += [f"{question}, {question.plan}", *_history(run, question)]
    return "\n".join(lines)


def _history(run, question):
    """With the last few things that befell everyone before each step. Lines start with a time."""
    own, faults = question.record.history, run.injector.history
    places = {bisect(faults, line) for line in own}
    shared = [line for at, line in enumerate(faults) if places & {at + 1, at + 2, at + 3}]
    lines = [f"  {line}" for line in sorted(own + shared, key=lambda line: line.split()[0])]
    if len(lines) > MAX_LINES:
        lines[MAX_LINES - 20 : -20] = [f"  ({len(lines) - MAX_LINES} more lines)"]
    return lines


def _listed(counts):
    return ", ".join(f"{name}: {count}" for name, count in counts.most_common())
