"""Tasks and the activity log, and the gap between them.

Lagrange logs a change before it stores it. So each task here has its true state, and for a few
reads after a change, an older one that readers are still shown.
"""

import time
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from uuid import uuid4

from halo_bot.demo.fakes.lagrange.messages import challenge_of, compact, input_of, summary_of
from halo_bot.demo.fakes.server import Json

STATE = "TASK_STATE_"
WAITING = ("INPUT_REQUIRED", "AUTH_REQUIRED")
ENDED = ("COMPLETED", "FAILED", "CANCELED", "REJECTED")


@dataclass(frozen=True)
class Snapshot:
    """A `TaskView`, and while it waits, the rest of its `Wait`."""

    view: Json
    wait: Json | None = None


@dataclass
class Run:
    """What the log says of a root task and everything under it."""

    id: str
    tasks: list["Task"] = field(default_factory=list)
    entries: list[Json] = field(default_factory=list)
    participants: set[str] = field(default_factory=set)
    report: Json | None = None
    cost: float | None = None
    currency: str | None = None
    plain: bool = False


@dataclass(eq=False)
class Task:
    run: Run
    now: Snapshot
    activity: list[Json] = field(default_factory=list)
    children: list["Task"] = field(default_factory=list)
    # What the next `stale_reads` readers see. None: no such task yet.
    stale: Snapshot | None = None
    stale_reads: int = 0

    @property
    def view(self) -> Json:
        return self.now.view

    @property
    def id(self) -> str:
        return str(self.view["id"])

    @property
    def state(self) -> str:
        return str(self.view["state"]).removeprefix(STATE)

    @property
    def history(self) -> list[Json]:
        return list(self.view["task"].get("history", []))

    @property
    def stored(self) -> Snapshot | None:
        return self.stale if self.stale_reads else self.now

    def read(self) -> Snapshot | None:
        """Like `stored`, but it uses up one of the stale reads."""
        stored = self.stored
        self.stale_reads = max(0, self.stale_reads - 1)
        return stored


class Ledger(ABC):
    def __init__(self) -> None:
        super().__init__()
        # Each later change of state stays unseen by this many reads of its task.
        self.lag_reads = 0
        # An entry's `seq` is its position here, counted from 1.
        self.log: list[Json] = []
        self._tasks: dict[str, Task] = {}
        self._runs: dict[str, Run] = {}
        self._changed_or_waiting: dict[str, Task] = {}
        self._last_time = 0

    @abstractmethod
    def changed(self) -> None: ...

    def state(self, task_id: str) -> str:
        """The true state, without its prefix: "INPUT_REQUIRED", "COMPLETED" and so on."""
        return self._tasks[task_id].state

    def cancel(self, task_id: str) -> None:
        self._move(self._tasks[task_id], "CANCELED")

    def fail_task(self, task_id: str) -> None:
        self._move(self._tasks[task_id], "FAILED")

    def forget(self, task_id: str) -> None:
        """The task is gone without an event, as after a restore from a backup."""
        task = self._tasks.pop(task_id)
        task.run.tasks.remove(task)
        if (parent := self._parent(task)) and task in parent.children:
            parent.children.remove(task)
        self.changed()

    def _maybe_waiting(self) -> list[Task]:
        """The tasks that wait or whose reads lag. Its cost does not grow with the past ones."""
        self._changed_or_waiting = {
            task_id: task
            for task_id, task in self._changed_or_waiting.items()
            if task_id in self._tasks and (task.now.wait or task.stale_reads)
        }
        return list(self._changed_or_waiting.values())

    def _parent(self, task: Task) -> Task | None:
        return self._tasks.get(task.view.get("parentTaskId", ""))

    def _timestamp(self, ago: float = 0.0) -> str:
        """Never the same twice, however coarse the clock."""
        self._last_time = max(time.time_ns(), self._last_time + 1)
        seconds, nanoseconds = divmod(self._last_time - int(ago * 1e9), 10**9)
        return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds)) + f".{nanoseconds:09}Z"

    def _submit(
        self, message: Json, sender: str, recipient: str, parent: str | None, age: float = 0.0
    ) -> Task:
        """A new task. With no parent it is the root of a run of its own."""
        task_id, at = str(uuid4()), self._timestamp(age)
        above = self._tasks.get(parent or "")
        ids = {"id": task_id, "contextId": above.view["contextId"] if above else str(uuid4())}
        status = {"state": STATE + "SUBMITTED", "timestamp": at}
        view = ids | {
            "state": status["state"],
            "sender": sender,
            "recipient": recipient,
            "parentTaskId": parent,
            "summary": summary_of(message),
            "createdAt": at,
            "updatedAt": at,
            "task": ids | {"status": status, "history": [message]},
        }
        return self._add(Snapshot(compact(view)), above.run.id if above else parent or task_id)

    def _add(self, snapshot: Snapshot, run_id: str) -> Task:
        run = self._runs.setdefault(run_id, Run(run_id))
        task = Task(run, snapshot, stale_reads=self.lag_reads)
        self._tasks[task.id] = self._changed_or_waiting[task.id] = task
        run.tasks.append(task)
        if parent := self._parent(task):
            parent.children.append(task)
        run.participants |= {task.view["sender"], task.view["recipient"]}
        return task

    def _move(
        self,
        task: Task,
        state: str,
        message: Json | None = None,
        *,
        awaiting: str | None = None,
        answered_by: str | None = None,
    ) -> None:
        """Change the task's state and status message, and log it."""
        if task.state in ENDED:
            raise ValueError(f"task {task.id} has ended")
        at, waits = self._timestamp(), state in WAITING
        status = compact({"state": STATE + state, "message": message, "timestamp": at})
        view = task.view | {
            "state": status["state"],
            "updatedAt": at,
            "awaiting": awaiting,
            "input": input_of(message) if waits else None,
            "challenge": challenge_of(message) if waits else None,
            "task": task.view["task"] | {"status": status},
        }
        to_person = awaiting == view["recipient"]
        wait = {
            "runId": task.run.id,
            "who": awaiting or view["sender"],
            "asker": view["sender" if to_person else "recipient"],
            "since": at,
            "reminders": 0,
        }
        self._store(task, Snapshot(compact(view), wait if waits else None))
        self._log_state(task, answered_by)

    def _append_history(self, task: Task, message: Json) -> None:
        a2a = task.view["task"] | {"history": [*task.history, message]}
        self._store(task, Snapshot(task.view | {"task": a2a}, task.now.wait))

    def _store(self, task: Task, snapshot: Snapshot) -> None:
        task.stale, task.stale_reads = task.stored, self.lag_reads
        task.now = snapshot
        self._changed_or_waiting[task.id] = task

    def _log_state(self, task: Task, answered_by: str | None = None) -> None:
        self._log(
            task,
            "task",
            state=task.view["state"],
            summary=summary_of(task.view["task"]["status"].get("message")),
            data=compact({"awaiting": task.view.get("awaiting"), "answeredBy": answered_by}),
        )

    def _log(self, task: Task, kind: str, **fields: object) -> None:
        about = ("parentTaskId", "contextId", "sender", "recipient")
        entry = compact(
            {"seq": len(self.log) + 1, "at": self._timestamp(), "kind": kind, "taskId": task.id}
            | {name: task.view.get(name) for name in about}
            | fields
        )
        self.log.append(entry)
        task.activity.append(entry)
        task.run.entries.append(entry)
        self.changed()
