"""Questions: how they are asked, changed and answered."""

import json
import re
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from jsonschema import SchemaError, ValidationError, validate

from halo_bot.demo.fakes.lagrange.ledger import Ledger, Snapshot, Task
from halo_bot.demo.fakes.lagrange.messages import (
    ANSWERED_BY,
    AWAITING,
    compose,
    from_agent,
    from_user,
    parts_of,
    plain,
    summary_of,
)
from halo_bot.demo.fakes.server import Json, Refused

_OUTSIDE_REFERENCE = re.compile(r'"\$(ref|dynamicRef|recursiveRef)": "[^#]')


@dataclass(frozen=True)
class _Accepted:
    handle: str
    parts: list[Json]
    rejects: bool


class Waits(Ledger):
    def __init__(self) -> None:
        super().__init__()
        # Accepted answers stay in flight until `deliver`, as when the agent is offline.
        self.hold_answers = False
        # Older servers do not turn a decision into the data that a schema asks for.
        self.fill_data = True
        self._people: set[str] = set()
        self._in_flight: dict[str, _Accepted] = {}

    def send_to_person(
        self, message: Json, *, to: str = "ada", sender: str = "halo-lead", run: str | None = None
    ) -> str:
        """A new task whose recipient is a person, as Halo's plans and questions are."""
        self._people.add(to)
        task = self._submit(from_user(message), sender, to, run)
        self._log_state(task)
        self._await_recipient(task)
        return task.id

    def ask_back(
        self,
        message: Json,
        *,
        agent: str = "coder",
        sender: str = "ada",
        awaiting: str | None = None,
        run: str | None = None,
        auth: bool = False,
    ) -> str:
        """A new task whose agent stops to ask its sender, or the person it is `awaiting`."""
        task = self._submit(plain("fix the build"), sender, agent, run)
        self._log_state(task)
        self._move(task, "WORKING")
        self._ask(task, message, awaiting, auth)
        return task.id

    def load(self, wait: Json) -> str:
        """Serve an item of `GET /api/waiting` exactly as given."""
        wait = deepcopy(wait)
        task = self._add(Snapshot(wait.pop("task"), wait), wait["runId"])
        self._log_state(task)
        return task.id

    def replace(self, task_id: str, message: Json) -> None:
        """The sender of a task that waits on a person changes the question."""
        task = self._tasks[task_id]
        if not _waits_on_recipient(task):
            raise ValueError(f"task {task_id} is not waiting on its recipient")
        self._take_input(task, task.view["sender"], from_user(message))
        self._await_recipient(task)

    def ask_again(self, task_id: str, message: Json) -> None:
        """The agent asks the same person another question, answered or not."""
        task = self._tasks[task_id]
        asked = (e for e in reversed(task.activity) if e.get("state", "").endswith("_REQUIRED"))
        awaiting = next(asked, {}).get("data", {}).get("awaiting")
        if awaiting == task.view["recipient"]:
            raise ValueError(f"task {task_id} was sent to a person: use replace")
        self._ask(task, message, awaiting, auth=False)

    def answer_as(
        self,
        task_id: str,
        handle: str,
        *,
        text: str | None = None,
        data: Any = None,
        decision: str | None = None,
    ) -> None:
        """An answer given elsewhere. Raises `Refused` if the API would refuse it to anyone."""
        self._accept(
            self._tasks[task_id], handle, {"text": text, "data": data, "decision": decision}
        )

    def deliver(self, task_id: str) -> None:
        """The first answer in flight is taken, by whichever question waits now."""
        task, answer = self._tasks[task_id], self._in_flight.pop(task_id)
        if _waits_on_recipient(task):
            reply = from_agent(compose(answer.parts, {ANSWERED_BY: answer.handle}))
            state = "REJECTED" if answer.rejects else "COMPLETED"
            self._move(task, state, reply, answered_by=answer.handle)
        elif task.now.wait:
            self._move(task, "WORKING")

    def remind(self, task_id: str) -> None:
        wait = self._wait(task_id)
        wait.update(reminders=wait["reminders"] + 1, remindedAt=self._timestamp())
        self.changed()

    def escalate(self, task_id: str, to: str) -> None:
        self._wait(task_id).update(escalatedTo=to, escalatedAt=self._timestamp())
        self.changed()

    def _wait(self, task_id: str) -> Json:
        if not (wait := self._tasks[task_id].now.wait):
            raise ValueError(f"task {task_id} is not waiting")
        return wait

    def _list_waits(self) -> list[Json]:
        waits = [
            {"person": stored.wait["who"] in self._people, **stored.wait, "task": stored.view}
            for task in self._maybe_waiting()
            if (stored := task.read()) and stored.wait
        ]
        return sorted(waits, key=lambda wait: wait["since"])

    def _await_recipient(self, task: Task) -> None:
        person = task.view["recipient"]
        placeholder = compose([{"text": f"Waiting for {person} to answer."}], {AWAITING: person})
        self._move(task, "INPUT_REQUIRED", from_agent(placeholder), awaiting=person)

    def _ask(self, task: Task, message: Json, awaiting: str | None, auth: bool) -> None:
        if awaiting:
            self._people.add(awaiting)
            message = message | {"metadata": message.get("metadata", {}) | {AWAITING: awaiting}}
        state = "AUTH_REQUIRED" if auth else "INPUT_REQUIRED"
        self._move(task, state, from_agent(message), awaiting=awaiting)

    def _take_input(self, task: Task, author: str, message: Json) -> None:
        self._log(task, "input", summary=summary_of(message), data={"from": author})
        self._append_history(task, message)

    def _accept(self, task: Task, handle: str, body: Json) -> None:
        if task.state != "INPUT_REQUIRED":
            raise Refused(409, "the task is not waiting for input")
        text, data, decision = body.get("text") or "", body.get("data"), body.get("decision")
        if not isinstance(text, str) or decision not in (None, "", "approve", "reject"):
            raise Refused(400, "text must be a string, and decision approve or reject")
        if not text.strip() and data is None:
            raise Refused(400, "the answer is empty")

        if schema := task.view.get("input", {}).get("schema"):
            if data is None and decision and self.fill_data and (name := _approval_field(schema)):
                data = {name: decision == "approve"}
            if data is not None:
                _validate(data, schema)

        parts = parts_of(text, data)
        self._take_input(task, handle, compose(parts, {ANSWERED_BY: handle}))
        self._in_flight.setdefault(task.id, _Accepted(handle, parts, decision == "reject"))
        if not self.hold_answers:
            self.deliver(task.id)


def question_id(task: Task) -> str:
    """The `messageId` of the question, whatever answers are in flight behind it."""
    if not _waits_on_recipient(task):
        return str(task.view["task"]["status"].get("message", {}).get("messageId", ""))
    sent = [message for message in task.history if message.get("role") == "ROLE_USER"]
    asked = [message for message in sent if ANSWERED_BY not in message.get("metadata", {})]
    return str((asked or sent)[-1].get("messageId", ""))


def may_answer(task: Task, handle: str) -> bool:
    """Whether a member may answer. An admin always may."""
    escalated_to = (task.now.wait or {}).get("escalatedTo")
    view = task.view
    return handle in (view["sender"], view["recipient"], view.get("awaiting"), escalated_to)


def _waits_on_recipient(task: Task) -> bool:
    return bool(task.view.get("awaiting") == task.view["recipient"])


def _approval_field(schema: Json) -> str | None:
    """The schema's only boolean property, if no other property is required."""
    booleans = [
        str(name)
        for name, shape in schema.get("properties", {}).items()
        if isinstance(shape, dict) and shape.get("type") == "boolean"
    ]
    if len(booleans) == 1 and set(schema.get("required", [])) <= set(booleans):
        return booleans[0]
    return None


def _validate(data: Any, schema: Json) -> None:
    # jsonschema would fetch such a reference, and a fake must never leave the machine.
    if _OUTSIDE_REFERENCE.search(json.dumps(schema)):
        raise Refused(400, "the schema refers to another document")
    try:
        validate(data, schema)
    except (SchemaError, ValidationError) as error:
        raise Refused(400, f"the answer does not fit the schema: {error.message}") from None
