"""Runs: their start, reports, cost and end, and the chatter in between."""

from halo_bot.demo.fakes.lagrange.ledger import ENDED, STATE, Ledger, Run, Snapshot, Task
from halo_bot.demo.fakes.lagrange.messages import compact, from_agent, plain, text_of
from halo_bot.demo.fakes.server import Json


class Runs(Ledger):
    def start_run(
        self, title: str, *, starter: str = "ada", agent: str = "halo-lead", age: float = 0.0
    ) -> str:
        """A run that has been working for `age` seconds. Its id is its root task's."""
        task = self._submit(plain(title), starter, agent, None, age)
        self._log_state(task)
        self._move(task, "WORKING")
        return task.id

    def report(self, run_id: str, **report: object) -> None:
        root = self._tasks[run_id]
        root.run.report = compact(report)
        self._log(
            root, "artifact", summary=report.get("headline"), data={"report": compact(report)}
        )

    def spend(self, run_id: str, amount: float, currency: str = "USD") -> None:
        root = self._tasks[run_id]
        root.run.cost = (root.run.cost or 0) + amount
        root.run.currency = currency
        self._log(root, "usage", data={"cost": amount, "currency": currency})

    def end_run(self, run_id: str, state: str = "COMPLETED", outcome: str = "") -> None:
        message = from_agent(plain(outcome)) if outcome else None
        self._move(self._tasks[run_id], state.removeprefix(STATE), message)

    def plain_exchange(self, title: str, starter: str = "ada") -> str:
        """A message and its reply, which the list of runs shows in the state "message"."""
        task = self._submit(plain(title), starter, "halo-lead", None)
        task.run.plain = True
        self._log(task, "message", summary=task.view.get("summary"))
        # No task came of it, so only the run can be read.
        del self._tasks[task.id]
        return task.id

    def noise(self, task_id: str, count: int) -> None:
        """Log entries that mean nothing to a person.

        Only a working task makes tool calls: from any other, they would announce a new state.
        """
        task = self._tasks[task_id]
        for index in range(count):
            if index % 3 == 0 and task.state == "WORKING":
                call = {"id": f"call-{len(self.log)}", "title": "Read", "kind": "read"}
                self._log(task, "task", state=STATE + "WORKING", data={"toolCall": call})
            elif index % 3 == 1:
                self._log(task, "artifact", summary="output", data={"append": True})
            else:
                self._log(task, "usage", data={"inputTokens": 1200, "outputTokens": 80})

    def _list_runs(self, participant: str | None, limit: int) -> list[Json]:
        runs = [r for r in self._runs.values() if not participant or participant in r.participants]
        runs.sort(key=lambda run: run.entries[-1]["seq"], reverse=True)
        waiting = self._maybe_waiting()
        return [described for run in runs if (described := read_run(run, waiting))][:limit]


def read_run(run: Run, maybe_waiting: list[Task]) -> Json | None:
    """The API's `Run`, or None while its root task is not stored. It is a read of that task."""
    root = next((task.read() for task in run.tasks if task.id == run.id), None)
    if root is None:
        return None
    view = root.view
    ended = view["state"].removeprefix(STATE) in ENDED
    below = (task for task in maybe_waiting if task.run is run and task.id != run.id)
    stored: list[Snapshot | None] = [root, *(task.stored for task in below)]
    return compact(
        {
            "id": run.id,
            "title": view.get("summary"),
            "starter": view["sender"],
            "recipient": view["recipient"],
            "state": "message" if run.plain else view["state"],
            "waiting": sorted({task.wait["who"] for task in stored if task and task.wait}),
            "participants": sorted(run.participants),
            "startedAt": view["createdAt"],
            "updatedAt": run.entries[-1]["at"],
            "outcome": text_of(view["task"]["status"].get("message")) if ended else None,
            "cost": run.cost,
            "currency": run.currency,
            "report": run.report,
        }
    )
