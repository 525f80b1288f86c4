"""Lagrange's routes, and its event stream."""

import json
import re
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from http.client import responses

from aiohttp import web

from halo_bot.demo.fakes.lagrange.ledger import Task
from halo_bot.demo.fakes.lagrange.messages import compact
from halo_bot.demo.fakes.lagrange.runs import Runs, read_run
from halo_bot.demo.fakes.lagrange.waits import Waits, may_answer, question_id
from halo_bot.demo.fakes.server import Call, FakeServer, Json, Refused, Reply, hang_up, web_page

MAX_RUNS = 500

_ROUTES = {
    "me": "GET /api/me",
    "waiting": "GET /api/waiting",
    "task": "GET /api/tasks/(?P<id>[^/]+)",
    "answer": "POST /api/tasks/(?P<id>[^/]+)/answer",
    "runs": "GET /api/runs",
    "run": "GET /api/runs/(?P<id>[^/]+)",
    "events": "GET /api/events",
    "telegram": "GET /api/settings/telegram",
}


@dataclass(frozen=True)
class Answer:
    """A POST that got 202, and the `messageId` of the question that waited at that moment."""

    task_id: str
    handle: str
    body: Json
    message_id: str


@dataclass(frozen=True)
class _Key:
    handle: str
    role: str


class Lagrange(FakeServer, Waits, Runs):
    """A call's `params` are its query, the `id` in its path, and a POST's `body`."""

    def __init__(self) -> None:
        super().__init__()
        self.answers: list[Answer] = []
        # Streams open but carry nothing, as behind a proxy that buffers.
        self.mute_events = False
        self.keepalive = 20.0
        # None: an older server, which lacks the route.
        self.builtin_bot: Json | None = {"connected": False, "paired": False}
        self._keys: dict[str, _Key] = {}
        self._streams: dict[object, web.Request] = {}

    @property
    def streams(self) -> int:
        return len(self._streams)

    def key(self, handle: str, role: str = "member") -> str:
        """A new personal key. The role is "member", "admin" or "viewer"."""
        key = f"lgk_{secrets.token_hex(20)}"
        self._keys[key] = _Key(handle, role)
        self._people.add(handle)
        return key

    def revoke(self, key: str) -> None:
        """Later calls get 401. A stream that is already open stays open."""
        del self._keys[key]

    def drop_streams(self) -> None:
        while self._streams:
            hang_up(self._streams.popitem()[1])
        self.changed()

    async def identify(self, request: web.Request) -> tuple[str, Json]:
        params: Json = dict(request.query)
        if request.method == "POST":
            with suppress(ValueError):
                params["body"] = json.loads(await request.read())
        if "Last-Event-ID" in request.headers:
            params["since"] = request.headers["Last-Event-ID"]
        for name, route in _ROUTES.items():
            if match := re.fullmatch(route, f"{request.method} {request.path}"):
                return name, params | match.groupdict()
        return "other", params | {"method": request.method, "path": request.path}

    def refusal(self, code: int, reason: str | None, retry_after: int | None) -> web.Response:
        return web.json_response(
            {"error": reason or responses.get(code, "error").lower()},
            status=code,
            headers=None if retry_after is None else {"Retry-After": str(retry_after)},
        )

    async def serve(self, call: Call, request: web.Request) -> Reply:
        if call.name == "other" or (call.name == "telegram" and self.builtin_bot is None):
            return web_page()
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme != "Bearer" or not (key := self._keys.get(secret)):
            raise Refused(401, "unknown or revoked key")

        params = call.params
        match call.name:
            case "me":
                return web.json_response(self._me(key))
            case "waiting":
                return web.json_response({"waiting": self._list_waits(), "policy": {}})
            case "task":
                return web.json_response(self._read_task(params["id"]))
            case "answer":
                self._answer(key, params, request.content_type)
                return web.Response(status=202)
            case "runs":
                limit = min(_number(params, "limit", 100), MAX_RUNS)
                runs = self._list_runs(params.get("participant"), limit)
                return web.json_response({"runs": runs})
            case "run":
                return web.json_response(self._read_run(params["id"]))
            case "events":
                return partial(self._stream, request, _number(params, "since", len(self.log)))
            case _:
                return web.json_response(self.builtin_bot)

    def _me(self, key: _Key) -> Json:
        user = {
            "id": f"user-{key.handle}",
            "email": f"{key.handle}@example.com",
            "name": key.handle.title(),
            "handle": key.handle,
        }
        return {"user": user, "key": {"workspace": "demo", "role": key.role}, "publicUrl": self.url}

    def _find(self, task_id: str) -> Task:
        if task_id not in self._tasks:
            raise Refused(404, "no such task")
        return self._tasks[task_id]

    def _read_task(self, task_id: str) -> Json:
        task = self._find(task_id)
        if not (stored := task.read()):
            raise Refused(404, "no such task")
        children = [child.stored.view for child in task.children if child.stored]
        return compact({"task": stored.view, "activity": task.activity, "children": children})

    def _read_run(self, task_id: str) -> Json:
        run = self._runs.get(task_id) or self._find(task_id).run
        # Taken first, because reading the run may be what ends its root's lag.
        tasks = [task.stored.view for task in run.tasks if task.stored and not run.plain]
        if not (described := read_run(run, self._maybe_waiting())):
            raise Refused(404, "no such run")
        return compact({"run": described, "tasks": tasks, "entries": run.entries})

    def _answer(self, key: _Key, params: Json, content_type: str) -> None:
        if key.role == "viewer":
            raise Refused(403, "this key can only read")
        if content_type != "application/json":
            raise Refused(415, "the body must be application/json")
        if not isinstance(body := params.get("body"), dict):
            raise Refused(400, "the body must be a JSON object")
        task = self._find(params["id"])
        # Someone who is too late hears that, though the task no longer names them.
        if task.now.wait and key.role != "admin" and not may_answer(task, key.handle):
            raise Refused(403, "this task is not yours to answer")
        answer = Answer(task.id, key.handle, body, question_id(task))
        self._accept(task, key.handle, body)
        self.answers.append(answer)

    async def _stream(self, request: web.Request, since: int) -> web.StreamResponse:
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        token = object()
        self._streams[token] = request
        self.changed()
        try:
            with suppress(ConnectionError):
                await response.prepare(request)
                await self._follow_log(response, since)
        finally:
            self._streams.pop(token, None)
            self.changed()
        return response

    async def _follow_log(self, response: web.StreamResponse, sent: int) -> None:
        """Ends only with the connection."""
        while self.mute_events:
            await self.next_change(within=self.keepalive)
        await response.write(b"retry: 2000\n\n")
        due = time.monotonic() + self.keepalive
        while True:
            if self.mute_events:
                await self.next_change(within=self.keepalive)
            elif entries := self.log[sent : sent + 1000]:
                sent += len(entries)
                await response.write("".join(map(_frame, entries)).encode())
            elif time.monotonic() >= due:
                due = time.monotonic() + self.keepalive
                await response.write(b": keepalive\n\n")
            else:
                await self.next_change(within=due - time.monotonic())


def _frame(entry: Json) -> str:
    return f"id: {entry['seq']}\nevent: activity\ndata: {json.dumps(entry)}\n\n"


def _number(params: Json, name: str, default: int) -> int:
    value = str(params.get(name, default))
    if not value.isdecimal():
        raise Refused(400, f"{name} must be a number")
    return int(value)
