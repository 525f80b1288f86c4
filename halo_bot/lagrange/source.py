"""Implements the `Source` protocol for Lagrange. The only thing that it writes is an answer."""

import asyncio
import json
from collections.abc import AsyncGenerator
from typing import Any
from urllib.parse import quote

from pydantic import ValidationError

from halo_bot.core.digest import hash_of
from halo_bot.core.durations import MINUTE
from halo_bot.core.ids import SourceId, TaskId
from halo_bot.core.json_types import Json
from halo_bot.core.question import Question
from halo_bot.core.run import Run
from halo_bot.core.source import (
    ChangeHint,
    Connected,
    NotDelivered,
    PermanentSourceError,
    SourceError,
    StoredQuestion,
    TaskSnapshot,
    WaitingTask,
)
from halo_bot.lagrange import models
from halo_bot.lagrange.client import (
    SILENT_STREAM,
    Client,
    NoSuchRoute,
    NotFound,
    UnexpectedResponse,
)
from halo_bot.lagrange.content import has_schema, link_hider
from halo_bot.lagrange.events import hints_of
from halo_bot.lagrange.login import Login
from halo_bot.lagrange.pending_question import question_of
from halo_bot.lagrange.runs import to_run
from halo_bot.lagrange.schema_checker import Checker, SchemaError, in_schema_thread
from halo_bot.lagrange.snapshot import Detail, LagrangeSnapshot, MissingTask

MAX_RUNS = 100
# A task of up to this size is translated on the event loop, since a thread would cost more.
SMALL_TASK_BYTES = 8000
# A cursor beyond the log's end, as after a server's restore, would silence the stream for good.
CURSOR_TIMEOUT = 10.0 * MINUTE
# A busy thread slows every other, so a long list is parsed in batches, with a pause between them.
LIST_BATCH, LIST_PAUSE = 25, 0.002


class Lagrange:
    title = "Lagrange"

    def __init__(self, login: Login) -> None:
        self.origin = SourceId(login.server)
        self.cursor = ""
        self._client = Client(login)
        self._me: models.Me | None = None
        self._listed: dict[str, WaitingTask] = {}

    async def me(self) -> models.Me:
        if self._me is None:
            self._me = await self._client.get("/api/me", models.Me)
        return self._me

    async def whoami(self) -> str:
        return (await self.me()).user.handle

    async def _servers(self) -> tuple[str, ...]:
        return self.origin, (await self.me()).public_url

    async def built_in_bot(self) -> models.BuiltInBot:
        try:
            return await self._client.get("/api/settings/telegram", models.BuiltInBot)
        except (NoSuchRoute, PermanentSourceError):
            return models.BuiltInBot()  # an older server

    async def check_events(self, seconds: float) -> None:
        """Raises `SourceError` unless the event stream sends a frame within `seconds`.

        Lagrange sends one as soon as the stream opens, but a buffering proxy holds it back.
        """
        try:
            async with asyncio.timeout(seconds), self._client.events("") as events:
                await anext(events)
        except (TimeoutError, StopAsyncIteration):
            raise SourceError(SILENT_STREAM) from None

    async def hints(self) -> AsyncGenerator[ChangeHint, None]:
        handle, hide = await self.whoami(), link_hider(await self._servers())
        async with self._client.events(self.cursor) as events:
            yield Connected()
            timeout = CURSOR_TIMEOUT if self.cursor else None
            while True:
                try:
                    async with asyncio.timeout(timeout):
                        event = await anext(events, None)
                except TimeoutError:
                    self.cursor = ""
                    return
                if event is None:
                    return
                if event.data:
                    for hint in hints_of(event.data, handle, hide):
                        yield hint
                    self.cursor, timeout = event.id if event.id.isdecimal() else self.cursor, None

    async def list_waiting(self) -> list[WaitingTask]:
        handle = await self.whoami()
        try:
            waits = (await self._client.get("/api/waiting", models.WaitingReply)).waiting
        except UnexpectedResponse as error:
            # One agent's odd message must not hide everyone's questions.
            if not (waits := _field(error.data, "waiting")) or not isinstance(waits, list):
                raise
        # The list is the whole workspace's, and an admin's key could answer any of it.
        mine = [raw for raw in waits if handle in (_field(raw, "who"), _field(raw, "escalatedTo"))]
        listed: dict[str, WaitingTask] = {}
        for start in range(0, len(mine), LIST_BATCH):
            await asyncio.sleep(LIST_PAUSE if start else 0)
            listed |= await asyncio.to_thread(self._parse, mine[start : start + LIST_BATCH], handle)
        self._listed = listed
        return list(listed.values())

    def _parse(self, waits: list[Json], handle: str) -> dict[str, WaitingTask]:
        """Parses entries of the list, by their hashes, except those that the last list had too."""
        by_hash = {hash_of(json.dumps(raw)): raw for raw in waits}
        return {
            key: self._listed.get(key) or _waiting_task(w, handle) for key, w in by_hash.items()
        }

    async def read(self, subject: TaskId, stored: StoredQuestion) -> TaskSnapshot:
        handle, servers = await self.whoami(), await self._servers()
        path = _task_path(subject)
        try:
            content = await self._client.get_content(path)
            reply = self._client.parse(path, content, models.TaskReply)
        except NotFound:
            return MissingTask()
        except UnexpectedResponse as error:
            if not (view := models.unreadable_task(_field(error.data, "task"))):
                raise
            return LagrangeSnapshot(view, [], handle, servers)
        activity = sorted(reply.activity, key=lambda entry: entry.seq)
        snapshot = LagrangeSnapshot(reply.task, activity, handle, servers)
        if reply.task.state not in models.WAITING:
            return snapshot
        if has_schema(reply.task):
            return await in_schema_thread(snapshot.prepared, await stored())
        if len(content) <= SMALL_TASK_BYTES:
            return snapshot.prepared(None)
        return await asyncio.to_thread(snapshot.prepared, None)

    async def answer(self, question: Question) -> None:
        assert question.progress.decision
        template = Detail.of(question).recipe
        body = template.body(question.progress.decision)
        if template.json_schema:
            await in_schema_thread(_check_picks, template.json_schema, body["data"])
        try:
            await self._client.post(f"{_task_path(question.subject)}/answer", body)
        except NotFound as error:
            raise NotDelivered(str(error)) from None  # the next read closes the question

    async def runs(self) -> list[Run]:
        handle, hide = await self.whoami(), link_hider(await self._servers())
        reply = await self._client.get(
            "/api/runs", models.RunsReply, participant=handle, limit=MAX_RUNS
        )
        views = [view for view in reply.runs if view.state != "message"]
        return await asyncio.to_thread(lambda: [to_run(view, handle, hide) for view in views])

    async def run(self, run_id: str) -> Run:
        reply = await self._client.get(f"/api/runs/{quote(run_id, safe='')}", models.RunReply)
        handle, hide = await self.whoami(), link_hider(await self._servers())
        return await asyncio.to_thread(to_run, reply.run, handle, hide)

    async def aclose(self) -> None:
        await self._client.aclose()


def _check_picks(schema: Json, data: Json) -> None:
    try:
        if not Checker(schema).accepts(data):
            raise PermanentSourceError("The agent's form does not allow these picks together.")
    except SchemaError as error:
        raise PermanentSourceError(str(error)) from None


def _task_path(subject: TaskId) -> str:
    return f"/api/tasks/{quote(subject, safe='')}"


def _field(raw: object, name: str) -> Any:
    return raw.get(name) if isinstance(raw, dict) else None


def _waiting_task(raw: Json, handle: str) -> WaitingTask:
    try:
        wait = models.WaitView.model_validate(raw)
    except ValidationError:
        if not (view := models.unreadable_task(raw.get("task"))):
            task_id = TaskId(str(_field(raw.get("task"), "id") or ""))
            return WaitingTask(
                task_id, "", problem="Lagrange lists it in a shape that is not known."
            )
        wait = models.WaitView(task=view, who=str(raw.get("who")))
    subject, version = TaskId(wait.task.id), question_of(wait.task).version
    if wait.who == handle:
        return WaitingTask(subject, version, reminders=wait.reminders)
    return WaitingTask(subject, version, stands_in_for=wait.who or "someone")
