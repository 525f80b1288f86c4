"""The tools: what a model reads of each, and what each does."""

from abc import abstractmethod
from typing import ClassVar

from pydantic import BaseModel, Field, StrictBool

from halo_bot.inbox.errors import Refusal
from halo_bot.inbox.mcp import waiting
from halo_bot.inbox.mcp.desk import Desk
from halo_bot.inbox.mcp.waiting import Asker
from halo_bot.inbox.models import Ask, AskRequest, Label, NewsRequest, Request, Text, parse

_WHILE_WAITING = (
    f"If nobody answers within {waiting.LONGEST_CALL:g} seconds, `state` is `waiting`: call "
    "halo_wait with the `id`, and again for as long as it is `waiting`. Do not ask a second time. "
    f"The question is canceled if nothing waits for it for {waiting.LEASE / 60:g} minutes."
)


class Told(BaseModel):
    queued: int = Field(description="How many chats will get it. 0 if none takes news.")


class Tool(Request):
    """A subclass is one tool, its fields are the arguments, and an instance is one call."""

    name: ClassVar[str]
    title: ClassVar[str]
    description: ClassVar[str]
    result: ClassVar[type[BaseModel]] = Ask
    read_only: ClassVar[bool] = False

    @abstractmethod
    async def run(self, desk: Desk, asker: Asker) -> BaseModel: ...


class RequestApproval(Tool):
    name = "halo_request_approval"
    title = "Ask for approval"
    description = (
        "Ask the person, on their phone, to approve an action before you take it. Only the `state` "
        "`approved` is a yes. With any other state, or an error, do not take the action. "
        + _WHILE_WAITING
    )

    text: Text = Field(description="Exactly what you will do. The person sees nothing else of it.")

    async def run(self, desk: Desk, asker: Asker) -> Ask:
        return await asker.ask(desk, parse(AskRequest, {"text": self.text}))


class AskChoice(Tool):
    name = "halo_ask_choice"
    title = "Ask for a choice"
    description = (
        "Ask the person, on their phone, to pick from options. When `state` is `answered`, "
        "`answers[0]` lists the picked options; with any other state nothing was picked. A pick is "
        "no approval: only `approved`, from halo_request_approval, is a yes. " + _WHILE_WAITING
    )

    question: Text = Field(description="It must make sense without your conversation.")
    options: list[Text] = Field(min_length=2, max_length=5, description="Short, distinct labels.")
    multi_select: StrictBool = Field(default=False, description="Whether several may be picked.")

    async def run(self, desk: Desk, asker: Asker) -> Ask:
        asked = self.model_dump() | {"options": [{"label": label} for label in self.options]}
        return await asker.ask(desk, parse(AskRequest, {"questions": [asked]}))


class Wait(Tool):
    name = "halo_wait"
    title = "Wait for an answer"
    description = (
        "Go on waiting for the answer to halo_request_approval or halo_ask_choice. Nobody is asked "
        "again. Only the `state` `approved` is a yes; `answered` comes with the picks in "
        "`answers[0]`. " + _WHILE_WAITING
    )
    read_only = True

    id: Label = Field(description="The `id` that the asking tool returned.")

    async def run(self, desk: Desk, asker: Asker) -> Ask:
        return await waiting.wait(desk, self.id)


class Notify(Tool):
    name = "halo_notify"
    title = "Send news"
    description = (
        "Send the person a message on their phone, such as that long work is done. It returns at "
        "once, and they cannot reply to it."
    )
    result = Told

    text: Text = Field(description="The message.")

    async def run(self, desk: Desk, asker: Asker) -> Told:
        if not self.text.strip():
            raise Refusal("invalid", "The request is not valid: the text is empty.")
        return Told(queued=await desk.tell(NewsRequest(text=self.text)))


_ALL: tuple[type[Tool], ...] = (RequestApproval, AskChoice, Wait, Notify)
TOOLS = {tool.name: tool for tool in _ALL}
