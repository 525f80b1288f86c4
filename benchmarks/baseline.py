"""The smallest relay on the same libraries. It stores nothing and checks nothing."""

import asyncio
import html
import json
import os

import httpx
from httpx_sse import aconnect_sse
from telegram import Bot, InlineKeyboardButton, InlineKeyboardMarkup

ADA = 5_000_000_001


async def relay_questions(lagrange, bot):
    async with aconnect_sse(lagrange, "GET", "/api/events") as events:
        async for event in events.aiter_sse():
            entry = json.loads(event.data or "{}")
            if entry.get("state") == "TASK_STATE_INPUT_REQUIRED":
                task = (await lagrange.get(f"/api/tasks/{entry['taskId']}")).json()["task"]
                text = task["task"]["history"][-1]["parts"][0]["text"]
                button = InlineKeyboardButton("Reject", callback_data=task["id"])
                await bot.send_message(
                    ADA,
                    f"<pre>{html.escape(text)}</pre>",
                    parse_mode="HTML",
                    reply_markup=InlineKeyboardMarkup([[button]]),
                )


async def relay_presses(lagrange, bot):
    offset = None
    while True:
        for update in await bot.get_updates(offset, timeout=25, allowed_updates=["callback_query"]):
            offset = update.update_id + 1
            if press := update.callback_query:
                await lagrange.get(f"/api/tasks/{press.data}")
                answer = {"decision": "reject", "text": "Rejected."}
                await lagrange.post(f"/api/tasks/{press.data}/answer", json=answer)


def telegram_bot():
    url = os.environ["TELEGRAM_API_URL"]
    return Bot(os.environ["TELEGRAM_BOT_TOKEN"], f"{url}/bot", f"{url}/file/bot")


async def main():
    bot, headers = telegram_bot(), {"Authorization": f"Bearer {os.environ['LAGRANGE_KEY']}"}
    async with httpx.AsyncClient(
        base_url=os.environ["LAGRANGE_SERVER"], headers=headers, timeout=None
    ) as lagrange:
        await asyncio.gather(relay_questions(lagrange, bot), relay_presses(lagrange, bot))


if __name__ == "__main__":
    asyncio.run(main())
