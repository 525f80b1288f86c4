"""Hands each chat its jobs, one at a time, in as few transactions as it can.

A send is stored as begun before it is made. For an idle chat, that happens in the very transaction
that gives it the work, which saves a commit between a question and its message.
"""

from collections.abc import Callable, Collection
from functools import partial
from itertools import islice

from halo_bot.core.ids import ChatId, MessageRef
from halo_bot.store import chats
from halo_bot.store.database import Tx
from halo_bot.store.signals import ChatDue
from halo_bot.workers.delivery import jobs
from halo_bot.workers.delivery.jobs import Deferred, DeliveryJob, JobId, Pacing

Claim = Callable[[Tx, ChatId, Pacing, Collection[JobId]], DeliveryJob | Deferred | None]
# A network takes only a few messages at once, so more would just make the transaction longer.
MAX_EARLY_CLAIMS = 4


class Claims:
    """A chat is *idle* if it had no work left when last looked at, and has had no job since.

    Only transactions change which chats are idle, and they run one at a time. So a chat never has
    two jobs at once. A claim whose commit fails is treated as one that a crash interrupted.
    """

    def __init__(self, claim: Claim, pacing: Pacing) -> None:
        self._claim = claim
        self._pacing = pacing
        self._idle: set[ChatId] = set()
        self._early: dict[ChatId, DeliveryJob] = {}

    def claim_early(self, tx: Tx) -> None:
        """Claims a job for the idle chats that this transaction has given work."""
        due = [s.chat for s in tx.signals if isinstance(s, ChatDue) and not s.delay]
        for chat_id in islice(filter(self._idle.__contains__, due), MAX_EARLY_CLAIMS):
            self._idle.remove(chat_id)
            if isinstance(job := self._claim(tx, chat_id, self._pacing, ()), DeliveryJob):
                tx.after_commit.append(partial(self._early.__setitem__, chat_id, job))

    def take_early(self, chat_id: ChatId) -> DeliveryJob | None:
        """Returns the job that `claim_early` has committed for the chat, if there is one."""
        return self._early.pop(chat_id, None)

    def claim(
        self, tx: Tx, chat_id: ChatId, skip: Collection[JobId]
    ) -> DeliveryJob | Deferred | None:
        """Returns the chat's next job, or why it has none."""
        self._idle.discard(chat_id)
        job = self.take_early(chat_id) or self._claim(tx, chat_id, self._pacing, skip)
        if isinstance(job, Deferred) and not (job.calls or job.muted_for or skip):
            self._idle.add(chat_id)
        return job

    def finish(self, tx: Tx, job: DeliveryJob, message: MessageRef, *, last_page: bool) -> bool:
        """Records the job's success, and returns whether its chat has more work."""
        jobs.record_success(tx, job, message, last_page=last_page)
        if chats.has_work(tx, job.chat.id):
            return True
        tx.after_commit.append(partial(self._idle.add, job.chat.id))
        return False
