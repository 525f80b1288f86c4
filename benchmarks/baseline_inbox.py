"""The smallest inbox on the same libraries. It keeps asks in memory, and checks nothing."""

import asyncio
import html
import os
import uuid

import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel
from telegram import InlineKeyboardButton, InlineKeyboardMarkup

from benchmarks.baseline import ADA, telegram_bot

api, bot, pressed = FastAPI(), telegram_bot(), {}


class Question(BaseModel):
    text: str


@api.post("/v1/asks", status_code=201)
async def ask(question: Question):
    ask_id = uuid.uuid4().hex
    pressed[ask_id] = asyncio.Event()
    keyboard = InlineKeyboardMarkup([[InlineKeyboardButton("Reject", callback_data=ask_id)]])
    await bot.send_message(
        ADA, f"<pre>{html.escape(question.text)}</pre>", "HTML", reply_markup=keyboard
    )
    return {"id": ask_id, "state": "waiting"}


@api.get("/v1/asks/{ask_id}")
async def read(ask_id: str):
    await pressed[ask_id].wait()
    return {"id": ask_id, "state": "rejected"}


async def take_presses():
    offset = None
    while True:
        for update in await bot.get_updates(offset, timeout=25, allowed_updates=["callback_query"]):
            offset = update.update_id + 1
            if (press := update.callback_query) and press.data in pressed:
                pressed[press.data].set()


async def main():
    server = uvicorn.Server(uvicorn.Config(api, port=int(os.environ["PORT"]), log_level="error"))
    await asyncio.gather(server.serve(), take_presses())


if __name__ == "__main__":
    asyncio.run(main())
