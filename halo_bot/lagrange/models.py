"""Lagrange's replies, read leniently: unknown fields are ignored, and empty ones may be missing."""

from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from halo_bot.core import a2a_metadata
from halo_bot.core.json_types import Json

INPUT_REQUIRED = "TASK_STATE_INPUT_REQUIRED"
AUTH_REQUIRED = "TASK_STATE_AUTH_REQUIRED"
COMPLETED = "TASK_STATE_COMPLETED"
FAILED = "TASK_STATE_FAILED"
CANCELED = "TASK_STATE_CANCELED"
REJECTED = "TASK_STATE_REJECTED"
WAITING = (INPUT_REQUIRED, AUTH_REQUIRED)
TERMINAL = (COMPLETED, FAILED, CANCELED, REJECTED)
SUMMARY_LENGTH = 280

_EPOCH = datetime.fromtimestamp(0, UTC)
Time = Annotated[datetime, AfterValidator(lambda at: at if at.tzinfo else at.replace(tzinfo=UTC))]


class Model(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, populate_by_name=True, coerce_numbers_to_str=True
    )

    @model_validator(mode="before")
    @classmethod
    def _null_is_missing(cls, raw: Any) -> Any:
        return {k: v for k, v in raw.items() if v is not None} if isinstance(raw, dict) else raw


# The models of a task use default factories, since pydantic would deep-copy a plain default.
class Part(Model):
    # `fingerprint` hashes these fields, so a change here closes open questions as replaced.
    text: str = ""
    data: Any = None
    url: str = ""
    raw: str = ""
    filename: str = ""
    media_type: str = ""
    metadata: Json = Field(default_factory=dict)


class Message(Model):
    message_id: str = ""
    role: str = ""
    parts: list[Part] = Field(default_factory=list)
    metadata: Json = Field(default_factory=dict)

    @property
    def answered_by(self) -> str:
        return str(self.metadata.get(a2a_metadata.ANSWERED_BY) or "")


class Status(Model):
    message: Message | None = None
    timestamp: str = ""


class Task(Model):
    status: Status = Field(default_factory=Status)
    history: list[Message] = Field(default_factory=list)


class Input(Model):
    json_schema: Any = Field(default=None, alias="schema")


class TaskView(Model):
    id: str
    state: str
    context_id: str = ""
    sender: str = ""
    recipient: str = ""
    awaiting: str = ""
    updated_at: Time = _EPOCH
    input: Input = Field(default_factory=Input)
    challenge: Json = Field(default_factory=dict)
    task: Task = Field(default_factory=Task)


class Entry(Model):
    seq: int = 0
    at: Time = _EPOCH
    kind: str = ""
    state: str = ""
    summary: str = ""  # cut at SUMMARY_LENGTH; assumed to be the text of a state's message
    data: Json = Field(default_factory=dict)

    @property
    def is_wait(self) -> bool:
        return self.kind == "task" and self.state in WAITING


class TaskReply(Model):
    task: TaskView
    activity: list[Entry] = Field(default_factory=list)


class WaitView(Model):
    task: TaskView
    who: str = ""
    reminders: int = 0


class WaitingReply(Model):
    waiting: list[Json] = []


class User(Model):
    handle: str


class Key(Model):
    role: str = ""


class Me(Model):
    user: User
    key: Key = Key()
    public_url: str = ""


class BuiltInBot(Model):
    connected: bool = False
    bot_username: str = ""
    paired: bool = False


class RunView(Model):
    id: str
    title: str = ""
    starter: str = ""
    state: str = ""
    waiting: list[str] = []
    started_at: Time = _EPOCH
    updated_at: Time = _EPOCH
    outcome: str = ""
    cost: float = 0.0
    currency: str = ""
    report: Any = None  # an agent wrote it, so it may have any shape


class RunsReply(Model):
    runs: list[RunView] = []


class RunReply(Model):
    run: RunView


def unreadable_task(raw: Any) -> TaskView | None:
    """Returns a placeholder for a task whose content cannot be parsed, or None.

    It keeps who the task waits on, and has a notice as its message.
    """
    try:
        outline = {key: raw.get(key) for key in ("id", "state", "sender", "recipient", "awaiting")}
        view = TaskView.model_validate(outline)
    except (AttributeError, ValidationError):
        return None
    notice = Message(role="ROLE_USER", parts=[Part(text="⟨a question that could not be read⟩")])
    view.task = Task(status=Status(message=notice), history=[notice])
    return view
