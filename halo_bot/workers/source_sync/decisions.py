"""Notices the decisions that another process has stored, such as a replica that took a press."""

from collections.abc import Collection
from typing import NoReturn

from halo_bot.core.health import DECISIONS
from halo_bot.core.ids import SourceId
from halo_bot.runtime.context import WorkerContext
from halo_bot.store import questions
from halo_bot.store.signals import AnswerReady, DatabaseChanged


async def signal_stored_decisions(
    context: WorkerContext, origins: Collection[SourceId]
) -> NoReturn:
    """Emits `AnswerReady` once for each decision, which would otherwise wait for a full sync."""
    database = context.database
    signalled: set[AnswerReady] = set()
    with database.signals.event_for(DatabaseChanged()) as changed:
        while True:
            changed.clear()
            ready = {
                AnswerReady(decision.person, question.origin, question.subject)
                for question in await database.run(questions.decided, origins)
                if (decision := question.progress.decision)
            }
            database.signals.emit(*ready - signalled)
            signalled = ready
            context.health.report(DECISIONS)
            await changed.wait()
